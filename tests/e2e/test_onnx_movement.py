"""ONNX's operators that pick or rearrange elements, and its control flow, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto

from support import cli, litert, tflm
from support.onnx_models import (
    assert_agrees,
    assert_close,
    floats,
    graph_of,
    model_of,
    node,
    refusal_of,
    run_onnx_runtime,
    run_toolkit,
    save,
)
from support.onnx_movement_cases import CASES, IMAGE, Case, calling_functions, single

INDEXED = [name for name, case in CASES.items() if case.indices]
NOT_IN_TFLM = {"top_k", "bottom_k", "reverse_sequence"}


@pytest.mark.parametrize("name", CASES)
def test_an_image_that_is_held_channels_last(name):
    assert_agrees(*CASES[name].held_channels_last())


@pytest.mark.parametrize("name", CASES)
def test_constants_alone(name):
    assert_agrees(CASES[name].all_constant(), {})


@pytest.mark.parametrize("name", INDEXED)
def test_indices_that_the_run_gives(name):
    assert_agrees(*CASES[name].with_input(computed_indices=True))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_converted_file_runs_in_litert_and_tflm(name, tmp_path, planned):
    model, inputs = CASES[name].with_input(computed_indices=False)
    cli.toolkit("rewrite", save(model, tmp_path), "-o", planned)
    expected = run_onnx_runtime(model, inputs)
    assert_close(litert.run(planned, [IMAGE]), expected)
    if name not in NOT_IN_TFLM:
        assert_close(tflm.run(planned, [[IMAGE]]).outputs[0], expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["if_True", "scatter_elements"])
def test_emitted_c(name):
    assert_agrees(*CASES[name].with_input(computed_indices=True), in_c=True)


def test_a_flatten_after_a_convolution_keeps_the_order_of_channels_first():
    inputs = {"x": floats(1, 3, 5, 4)}
    nodes = [node("Conv", "x w", "c"), node("Flatten", "c")]
    assert_agrees(model_of(nodes, inputs, {"w": floats(2, 3, 2, 2)}), inputs)


def test_local_functions_are_inlined():
    assert_agrees(calling_functions(), {"x": IMAGE})


def test_shape_arithmetic_leaves_no_operator(tmp_path):
    model, _ = CASES["shape_arithmetic"].with_input(computed_indices=False)
    assert ": 1 operator," in cli.toolkit("inspect", save(model, tmp_path)).stdout


def test_plain_integers_are_padded_with_0_and_not_with_a_zero_point():
    nodes = [node("QuantizeLinear", "x scale zero", "q"), node("Pad", "q pads")]
    constants = {"scale": np.float32(0.25), "zero": np.int8(7), "pads": [1, 2]}
    inputs = {"x": np.float32([1, -2, 3])}
    assert_agrees(model_of(nodes, inputs, constants), inputs)


def test_a_pad_may_cut_off_what_the_other_side_adds(tmp_path):
    inputs = {"x": np.float32([1, 2])}
    model = model_of(
        [node("Pad", "x pads seven")], inputs, {"pads": [-3, 4], "seven": np.float32(7)}
    )
    assert run_toolkit(save(model, tmp_path), inputs, 1)[0].tolist() == [7, 7, 7]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_the_smallest_integers_include_the_ends_of_their_type(dtype):
    ends = np.iinfo(dtype)
    inputs = {"x": np.array([5, ends.max, ends.min, 5, 1], dtype)}
    assert_agrees(model_of([node("TopK", "x k", "y i", largest=0)], inputs, {"k": [5]}), inputs)


@pytest.mark.parametrize("name", ["gather", "gather_elements", "gather_nd", "scatter_nd"])
def test_an_index_outside_its_axis_is_an_error(name, tmp_path):
    case = CASES[name]
    outside = np.array(case.indices["i"])
    outside.flat[-1] = 4
    wrong = Case(case.nodes, case.constants, {"i": outside})
    model, _ = wrong.with_input(computed_indices=False)
    assert "an index is outside" in refusal_of(model, cli.BAD_INPUT)

    model, inputs = wrong.with_input(computed_indices=True)
    for key, array in inputs.items():
        np.save(tmp_path / key, array)
    files = [tmp_path / f"{key}.npy" for key in inputs]
    run = ["run", save(model, tmp_path), "--target-profile", "mcu", "--input", *files]
    assert "index" in cli.toolkit(*run, exit_code=cli.BAD_INPUT).stderr


def test_what_only_the_run_could_decide_is_refused():
    sides = {
        f"{side}_branch": graph_of([node(op_type, "x", side)], {})
        for side, op_type in (("then", "Identity"), ("else", "Flatten"))
    }
    inputs = {"x": IMAGE, "go": np.array(True), "i": np.int64([[0]])}
    body = graph_of([node("Identity", "on", "again")], {"n": np.array(0), "on": np.array(True)})
    body.output.add(name="x").type.tensor_type.elem_type = TensorProto.FLOAT
    nodes = [
        node("If", "go", "a", **sides),
        node("Loop", ["", "go"], "b", body=body),
        node("ScatterND", "x i x", "c", reduction="max"),
        node("NonZero", "x", "d"),
        node("Dropout", ["x", "", "yes"], "e"),
    ]
    lines = refusal_of(model_of(nodes, inputs, {"yes": True}, list("abcde"))).splitlines()
    assert lines[1:-1] == [
        "  If 'a': its condition is computed, and its branches give different shapes or types",
        "  Loop 'b': its condition is computed, so the number of its turns is not fixed",
        "  ScatterND 'c': a reduction other than add needs constant indices",
        "  NonZero 'd': input 0 must be a constant, but is computed",
        "  Dropout 'e': training mode is not supported",
    ]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (single("Split", [1, 2], outputs="a b", axis=1), "its sizes do not split 4 into 2 parts"),
        (single("Pad", [1, 1]), "it needs two pads for each axis"),
        (single("Tile", [1, 1, 1, -1]), "a dimension of -1"),
        (single("TopK", [7], outputs="y i"), "its k does not suit axis 3"),
        (single("DepthToSpace", blocksize=3), "DepthToSpace 'y'"),
    ],
)
def test_a_wrong_node_is_named(case, cause):
    assert cause in refusal_of(case.with_input(computed_indices=False)[0], cli.BAD_INPUT)
