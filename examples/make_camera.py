"""Writes camera.tflite beside this file: an untrained image classifier in the style of MobileNet.

Its layers are int8, and it takes and gives floats, as a converted model does by default.
"""

from pathlib import Path

import numpy as np

from support.float_math import Floats, Window
from support.model import Model, Tensor
from support.network import Network


def main() -> None:
    random = np.random.default_rng(0)

    def weights(*shape: int, fan_in: int) -> Floats:
        return random.normal(0, (2 / fan_in) ** 0.5, shape)

    net = Network("int8")
    image = net.input(random.uniform(0, 1, (4, 96, 96, 3)), "image_int8")
    x = net.conv(image, weights(16, 3, 3, 3, fan_in=27), np.zeros(16), Window((2, 2)), "RELU6")
    for channels, stride in (32, 1), (48, 2), (64, 2):
        depth = x.shape[3]
        filters = weights(1, 3, 3, depth, fan_in=9)
        x = net.depthwise(x, filters, np.zeros(depth), Window((stride, stride)), "RELU6")
        filters = weights(channels, 1, 1, depth, fan_in=depth)
        x = net.conv(x, filters, np.zeros(channels), Window(), "RELU6")
    x = net.dense(net.mean(x, (1, 2), False), weights(4, 64, fan_in=64), np.zeros(4), "NONE")
    scores = net.softmax(x).tensor
    scores.name = "scores_int8"

    graph = net.graph
    graph.inputs = [Tensor(list(image.shape), "float32", name="image")]
    graph.add("QUANTIZE", graph.inputs, image.tensor)
    graph.operators.insert(0, graph.operators.pop())
    graph.outputs = [graph.add("DEQUANTIZE", [scores], Tensor([1, 4], "float32", name="scores"))]
    Model([graph]).save(Path(__file__).with_name("camera.tflite"))


if __name__ == "__main__":
    main()
