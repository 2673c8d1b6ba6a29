"""Writes sharpen_int8.tflite beside this file: an untrained network with a custom operator."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from support.float_math import Window
from support.model import Model
from support.network import Network, Value


def main() -> None:
    random = np.random.default_rng(0)
    net = Network("int8")
    image = net.input(random.uniform(-1, 1, (4, 48, 48, 1)), "image")
    features = net.conv(image, random.normal(0, 0.3, (8, 3, 3, 1)), np.zeros(8), Window(), "NONE")
    features.tensor.name = "features"
    sharp = net.graph.add("Sharpen", [features.tensor], replace(features.tensor, name="sharp"))
    net.graph.operators[-1].custom_options = bytes([3])
    weights = random.normal(0, 0.2, (4, 3, 3, 8))
    x = net.conv(Value(sharp, features.samples), weights, np.zeros(4), Window((2, 2)), "RELU")
    net.output(net.pool(x, "AVERAGE", (24, 24), Window(padding="VALID")), "scores")
    Model([net.graph]).save(Path(__file__).with_name("sharpen_int8.tflite"))


if __name__ == "__main__":
    main()
