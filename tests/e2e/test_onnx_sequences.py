"""ONNX's recurrent layers and attention, against ONNX Runtime."""

import numpy as np
import pytest

from support import cli, litert, tflm
from support.onnx_cases import Cases
from support.onnx_models import assert_close, floats, refusal_of, run_onnx_runtime, save

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
UNITS, DEPTH = 4, 3
EACH_LAYER = pytest.mark.parametrize("kind", GATES)


def add_layer(cases, kind, x, *optional, make=None, results=None, **attributes):
    """`optional` are the inputs after the biases."""
    ways, rows = 1 + (attributes.get("direction") == "bidirectional"), GATES[kind] * UNITS
    shapes = (ways, rows, DEPTH), (ways, rows, UNITS), (ways, 2 * rows)
    weights = [(make or cases.weights)(*shape) for shape in shapes]
    results = results or 2 + (kind == "LSTM")
    return cases.add(kind, x, *weights, *optional, results=results, hidden_size=UNITS, **attributes)


@EACH_LAYER
def test_recurrent_layers(kind):
    cases = Cases()
    states = range(1 + (kind == "LSTM"))
    x = cases.input(5, 2, DEPTH)
    add_layer(cases, kind, x)
    add_layer(cases, kind, x, direction="reverse", make=cases.input)
    add_layer(
        cases, kind, cases.input(1, 2, DEPTH), "", *(cases.input(1, 2, UNITS) for _ in states)
    )
    for lengths in (cases.constant([5, 5], "i"), cases.given(np.array([2, 4], "i"))):
        first = [cases.weights(2, 2, UNITS) for _ in states]
        add_layer(cases, kind, x, lengths, *first, direction="bidirectional")
    cases.add(kind, x, *(cases.weights(1, GATES[kind] * 2, n) for n in (DEPTH, 2)), hidden_size=2)
    cases.check()


def test_the_variants_of_the_cells():
    cases = Cases()
    x = cases.input(4, 1, DEPTH)
    add_layer(cases, "GRU", x, linear_before_reset=1, direction="bidirectional")
    add_layer(cases, "LSTM", x, "", "", "", cases.weights(1, 3 * UNITS))
    add_layer(cases, "RNN", x, activations=["Relu", "Tanh"], direction="bidirectional")
    hard = {"activation_alpha": [0.3], "activation_beta": [0.4]}
    add_layer(cases, "LSTM", x, activations=["HardSigmoid", "Relu", "Tanh"], **hard)
    cases.check(in_c=True)


@EACH_LAYER
def test_the_batch_may_come_first(kind):
    cases = Cases()
    add_layer(cases, kind, cases.input(2, 5, DEPTH), layout=1, results=2)
    cases.check_by_reference()


def test_a_layer_of_which_only_the_last_step_is_read_keeps_no_sequence():
    def ram_beside_the_input(steps):
        cases = Cases()
        y = add_layer(cases, "LSTM", cases.input(steps, 1, DEPTH), results=1)
        y = cases.add("Transpose", cases.add("Squeeze", y, cases.constant([1])), perm=[1, 0, 2])
        cases.add("Gather", y, cases.constant(-1), axis=1)
        cases.check()
        return cases.plan()["ram_bytes"] - steps * DEPTH * 4

    assert ram_beside_the_input(400) == ram_beside_the_input(40)


def test_a_rewritten_layer_starts_afresh_on_tflm_and_litert(tmp_path):
    cases = Cases()
    add_layer(cases, "LSTM", cases.input(5, 1, DEPTH), direction="bidirectional", results=1)
    cli.toolkit("rewrite", save(cases.model(), tmp_path), "-o", tmp_path / "model.tflite")
    expected, inputs = run_onnx_runtime(cases.model(), cases.inputs), list(cases.inputs.values())
    assert_close(tflm.run(tmp_path / "model.tflite", [inputs, inputs]).outputs[1], expected)
    assert_close(litert.run(tmp_path / "model.tflite", inputs), expected)


@pytest.mark.parametrize(
    "attribute", [{"clip": 1.5}, {"input_forget": 1}, {"activations": ["Elu", "Tanh", "Tanh"]}]
)
def test_other_cells_are_refused_by_name(attribute):
    cases = Cases()
    add_layer(cases, "LSTM", cases.input(2, 1, DEPTH), **attribute)
    assert f"{next(iter(attribute))} = " in refusal_of(cases.model())


def test_attention():
    cases = Cases(23)
    q, k, v = cases.input(2, 4, 3, 5), cases.input(2, 2, 6, 5), cases.input(2, 2, 6, 4)
    cases.add("Attention", q, k, v)
    cases.add("Attention", q, k, v, is_causal=1, scale=0.3)
    cases.add("Attention", q, k, v, cases.input(3, 6), softcap=2.0)
    cases.add("Attention", q, k, v, cases.given(floats(2, 1, 3, 6) > -1))
    cases.add("Attention", q, k, v, "", cases.input(2, 2, 2, 5), cases.input(2, 2, 2, 4), results=3)
    flat = [cases.input(1, 5, 8) for _ in range(3)]
    cases.add("Attention", *flat, q_num_heads=2, kv_num_heads=2)
    cases.check(in_c=True)


def test_attention_with_windows_and_hidden_keys():
    cases = Cases(25)
    q, k, v = cases.input(2, 2, 3, 5), cases.input(2, 2, 6, 5), cases.input(2, 2, 6, 4)
    blind = np.zeros((3, 6), "f")
    blind[1] = -np.inf
    for mask in (cases.given(blind), cases.constant(blind == 0), cases.input(3, 4)):
        cases.add("Attention", q, k, v, mask)
    cases.add("Attention", q, k, v, left_window_size=1, right_window_size=2)
    cases.add("Attention", q, k, v, "", "", "", cases.given(np.array([2, 5])), is_causal=1)
    cases.check_by_reference()


def test_past_keys_of_a_wrong_rank_are_an_error():
    cases = Cases(23)
    x, past = cases.input(1, 2, 3, 4), cases.input(3, 4)
    cases.add("Attention", x, x, x, "", past, past)
    assert "float32[3,4] must have 4 axes" in refusal_of(cases.model(), cli.BAD_INPUT)
