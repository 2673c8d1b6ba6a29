"""Whole float networks in ONNX: real files, and the patterns that exporters write."""

import numpy as np
import onnx
import pytest

from support import cli, corpus, onnx_models
from support.float_math import Window
from support.model import Model
from support.network import Network
from support.onnx_cases import Cases
from support.onnx_models import floats

FLOAT_FILES = [
    corpus.shared("models/onnx") / row["file"]
    for row in corpus.table("models/onnx/models.csv")
    if row["file"].endswith("_f32.onnx")
]


@pytest.mark.slow
@corpus.each_model(FLOAT_FILES)
def test_a_real_model_agrees_with_onnx_runtime(model):
    loaded = onnx.load(model)
    weights = {tensor.name for tensor in loaded.graph.initializer}
    inputs = {
        value.name: floats(*(dim.dim_value or 1 for dim in value.type.tensor_type.shape.dim))
        for value in loaded.graph.input
        if value.name not in weights
    }
    onnx_models.assert_agrees(loaded, inputs, in_c=True)


@pytest.mark.slow
def test_a_real_detector_has_no_layout_copy_and_tiles():
    model = corpus.shared("models/onnx/face_slim_320_f32.onnx")
    plan = cli.plan(model, "mcu", "--io-layout", "nhwc")
    assert "TRANSPOSE" not in [step["operator"] for step in plan["steps"]]
    # The input and the first convolution's result would take this much without tiles.
    assert plan["ram_bytes"] < 4 * (240 * 320 * 3 + 120 * 160 * 16)


class TwinNetwork:
    """Builds each layer as PyTorch exports it, and as Keras's converter writes it."""

    def __init__(self, size):
        self.cases, self.network = Cases(17), Network("float32")
        self.image = (
            self.cases.input(1, 3, size, size),
            self.network.input(floats(1, size, size, 3)),
        )

    def conv(self, x, filters, taps=1, stride=1, is_depthwise=False, clamps=True):
        cases, depth = self.cases, x[1].shape[3]
        inputs = 1 if is_depthwise else depth
        window = {"strides": [stride] * 2, "pads": [taps // 2] * 4, "group": depth // inputs}
        y = cases.add("Conv", x[0], cases.weights(filters, inputs, taps, taps, scale=0.3), **window)
        y = cases.add("BatchNormalization", y, *cases.statistics(filters))
        if clamps:
            y = cases.add("Clip", y, cases.constant(0, "f"), cases.constant(6, "f"))
        layer = self.network.depthwise if is_depthwise else self.network.conv
        weights = floats(1 if is_depthwise else filters, taps, taps, depth)
        activation = "RELU6" if clamps else "NONE"
        return y, layer(x[1], weights, floats(filters), Window((stride, stride)), activation)

    def bottleneck(self, x, expansion, filters, stride):
        wide = x[1].shape[3] * expansion
        y = self.conv(self.conv(x, wide) if expansion > 1 else x, wide, 3, stride, True)
        y = self.conv(y, filters, clamps=False)
        if y[1].shape != x[1].shape:
            return y
        return self.cases.add("Add", x[0], y[0]), self.network.binary("ADD", x[1], y[1], "NONE")

    def classify(self, x, classes):
        cases, network, depth = self.cases, self.network, x[1].shape[3]
        features = cases.add("Flatten", cases.add("GlobalAveragePool", x[0]))
        cases.add("Gemm", features, cases.weights(classes, depth), cases.weights(classes), transB=1)
        means = network.mean(x[1], (1, 2), keep_dims=False)
        network.output(network.dense(means, floats(classes, depth), floats(classes), "NONE"))


@pytest.mark.slow
def test_a_mobilenet_needs_the_ram_of_its_tflite_twin(tmp_path):
    twins = TwinNetwork(96)
    x = twins.conv(twins.image, 16, 3, 2)
    for block in [(1, 8, 1), (6, 8, 2), (6, 8, 1), (6, 16, 2), (6, 16, 1), (6, 24, 2)]:
        x = twins.bottleneck(x, *block)
    twins.classify(twins.conv(x, 64), 10)
    twins.cases.check()
    tflite = Model([twins.network.graph]).save(tmp_path / "model.tflite")
    for flags in ([], ["--stream-input"]):
        ram = twins.cases.plan("--io-layout", "nhwc", *flags)["ram_bytes"]
        assert ram == pytest.approx(cli.plan(tflite, "mcu", *flags)["ram_bytes"], rel=0.05)


@pytest.mark.parametrize("exporter", ["tf2onnx", "torch"])
def test_an_upsampling_that_is_spelled_as_a_broadcast_tiles(exporter):
    cases, size = Cases(), 16
    y = cases.add("Conv", cases.input(1, 1, size, size), cases.weights(16, 1, 3, 3), pads=[1] * 4)
    if exporter == "torch":
        y = cases.add("Unsqueeze", y, cases.constant([3, 5]))
        y = cases.add("Expand", y, cases.constant([1, 16, size, 3, size, 2]))
        y = cases.add("Reshape", y, cases.constant([1, 16, 3 * size, 2 * size]))
    else:
        y = cases.add("Transpose", y, perm=[0, 2, 3, 1])
        for axis, times, columns in ((2, 3, size), (3, 2, 2 * size)):
            y = cases.add("Unsqueeze", y, cases.constant([axis]))
            y = cases.add("Tile", y, cases.constant([times if i == axis else 1 for i in range(5)]))
            y = cases.add("Reshape", y, cases.constant([1, 3 * size, columns, 16]))
        y = cases.add("Transpose", y, perm=[0, 3, 1, 2])
    cases.add("Conv", y, cases.weights(1, 16, 1, 1))
    cases.check()
    assert set(cases.operators()) == {"CONV_2D", "RESIZE_NEAREST_NEIGHBOR"}
    assert cases.plan()["ram_bytes"] < 4 * (3 * size) * (2 * size) * 16 / 4


def test_a_channel_shuffle_is_one_copy_and_tiles():
    cases, size = Cases(), 48
    y = cases.add("Conv", cases.input(1, 1, size, size), cases.weights(16, 1, 3, 3), pads=[1] * 4)
    y = cases.add("Reshape", y, cases.constant([1, 2, 8, size, size]))
    y = cases.add("Transpose", y, perm=[0, 2, 1, 3, 4])
    y = cases.add("Reshape", y, cases.constant([1, 16, size, size]))
    half = cases.add("Split", y, axis=1, num_outputs=2, results=2)
    y = cases.add("Concat", half, cases.add("Conv", f"{half}.1", cases.weights(8, 8, 1, 1)), axis=1)
    cases.add("Conv", y, cases.weights(1, 16, 1, 1))
    cases.check()
    assert cases.operators().count("TRANSPOSE") == 1
    assert cases.plan()["ram_bytes"] < 4 * size * size * 16 / 2


def test_self_attention_as_pytorch_exports_it():
    steps, heads, size = 5, 2, 4
    cases = Cases(17)

    def reshape(x, *shape):
        return cases.add("Reshape", x, cases.constant(shape))

    x = cases.input(1, steps, heads * size)
    packed = cases.add(
        "MatMul", cases.add("Transpose", x, perm=[1, 0, 2]), cases.weights(8, 24, scale=0.3)
    )
    packed = reshape(cases.add("Add", cases.weights(24), packed), 1, steps, 1, 3, heads * size)
    packed = cases.add(
        "Squeeze", cases.add("Transpose", packed, perm=[3, 1, 2, 0, 4]), cases.constant([3])
    )
    q, k, v = (
        cases.add(
            "Transpose",
            reshape(cases.add("Gather", packed, cases.constant(i)), steps, heads, size),
            perm=order,
        )
        for i, order in enumerate([[1, 0, 2], [1, 2, 0], [1, 0, 2]])
    )
    mask = cases.constant(np.triu(np.full((steps, steps), -np.inf, "f"), 1))
    shares = cases.add("Softmax", cases.add("Add", cases.add("MatMul", q, k), mask))
    y = reshape(cases.add("Transpose", cases.add("MatMul", shares, v), perm=[1, 0, 2]), steps, 8)
    y = cases.add("Add", x, cases.add("Gemm", y, cases.weights(8, 8), cases.weights(8), transB=1))
    cases.add("LayerNormalization", y, cases.weights(8), cases.weights(8))
    cases.check(in_c=True)
