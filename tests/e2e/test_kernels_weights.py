"""Integer layers with int4 or int16 weights, or an int16 bias, against LiteRT and TFLM."""

import numpy as np
import pytest

from support import cli, litert
from support.layer_cases import Cases
from support.model import Model, Options
from support.operator_cases import assert_agree, on_tflm
from support.reweighted import change_weights, shorten_bias
from support.run import run_model
from support.weight_cases import changed_cases, check, drawn, keep


@pytest.mark.slow
@pytest.mark.parametrize("features", ["int8", "int16", "int16/int32"])
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
def test_int4_weights_act_as_their_int8_twins_on_tflm(name, features, tmp_path):
    cases = changed_cases(name, features, "int4")
    keep(cases, lambda op: name != "DEPTHWISE_CONV_2D" or len(op.inputs) == 3)
    model, feed = Model([cases.graph]).save(tmp_path / "int4.tflite"), cases.feed()
    for op in cases.graph.operators:
        weights = op.inputs[1]
        halves = np.stack([weights.data & 15, weights.data >> 4], -1).ravel().astype("int8")
        weights.type, weights.data = "int8", ((halves ^ 8) - 8)[: np.prod(weights.shape)]
    twin = Model([cases.graph]).save(tmp_path / "int8.tflite")
    # No runtime has a depthwise that sums int16 in 32 bits.
    is_ours_alone = (name, features) == ("DEPTHWISE_CONV_2D", "int16/int32")
    check(model, feed, run_model(twin, feed) if is_ours_alone else on_tflm(twin, feed))
    if features == "int8" and name != "FULLY_CONNECTED":
        assert_agree(on_tflm(model, feed), on_tflm(twin, feed), 0)


@pytest.mark.slow
def test_int4_layers_run_in_a_cascade_and_match_tflm(tmp_path):
    cases = Cases("int8", 4)
    graph, x = cases.graph, cases.input([1, 24, 5, 3])
    fields = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    for name, filters in ("CONV_2D", 15), ("DEPTHWISE_CONV_2D", 15), ("CONV_2D", 7):
        weights, options = cases.filter(name, [3, 3], x.shape[3], filters, fields)
        inputs = [x, weights, cases.bias(filters, x, weights)]
        x = graph.add(name, inputs, cases.features([1, 24, 5, filters]), options)
    weights = cases.weights([5, 24 * 35], 24 * 35)
    inputs = [x, weights, cases.bias(5, x, weights)]
    cases.add("FULLY_CONNECTED", inputs, cases.features([1, 5]), Options("FullyConnected"))
    for op in graph.operators:
        change_weights(op, "int4", cases.rng)
    model, feed = Model([graph]).save(tmp_path / "m.tflite"), cases.feed()
    # The first layer's output alone has so many bytes.
    assert cli.plan(model, "mcu")["arena_bytes"] < 24 * 5 * 15
    check(model, feed, on_tflm(model, feed))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "features", "weights"),
    [
        ("FULLY_CONNECTED", "int16", "int16"),
        ("FULLY_CONNECTED", "int16/int32", "int16"),
        ("BATCH_MATMUL", "int16", "int8"),
    ],
)
def test_int16_with_other_weights_matches_litert(name, features, weights, tmp_path):
    cases = changed_cases(name, features, weights)
    model, feed = Model([cases.graph]).save(tmp_path / "m.tflite"), cases.feed()
    check(model, feed, litert.run(model, feed))


@pytest.mark.slow
def test_a_transposed_convolution_with_an_int16_bias_matches_tflm(tmp_path):
    cases = drawn("TRANSPOSE_CONV", "int16", 12)
    for op in cases.graph.operators:
        shorten_bias(op, cases.rng)
    model, feed = Model([cases.graph]).save(tmp_path / "m.tflite"), cases.feed()
    check(model, feed, on_tflm(model, feed))
