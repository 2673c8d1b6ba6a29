"""Whole float networks in ONNX: real files, and the patterns that exporters write."""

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
