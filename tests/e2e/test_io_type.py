"""--io-type int8: the conversions at a model's edges are left to the caller."""

import numpy as np
import pytest

from support import cli, litert
from support.firmware import emit
from support.keras_loops import recurrent_model
from support.model import Model, Options, Quantization, Subgraph, Tensor, constant
from support.paths import EXAMPLE
from support.run import run_model

SHAPE = (1, 16, 16, 4)
INSIDE = Quantization((0.25,), (-3,))
AS_BYTES = Quantization((0.25,), (125,))
FLAG = ("--io-type", "int8")


def converting(folder, outer="float32", transposes=False, second_scale=None):
    """A sum of the input with itself, in int8 between two conversions."""

    def outside():
        return Tensor(SHAPE, outer, AS_BYTES if outer == "uint8" else None)

    def turned(tensor):
        order = constant([0, 2, 1, 3], "int32")
        return graph.add("TRANSPOSE", [tensor, order], outside()) if transposes else tensor

    graph = Subgraph([outside()])
    x = turned(graph.inputs[0])
    terms = [graph.add("QUANTIZE", [x], Tensor(SHAPE, "int8", INSIDE))] * 2
    if second_scale:
        terms[1] = graph.add("QUANTIZE", [x], Tensor(SHAPE, "int8", second_scale))
    total = graph.add("ADD", terms, Tensor(SHAPE, "int8", INSIDE), Options("Add"))
    back = graph.add("QUANTIZE" if outer == "uint8" else "DEQUANTIZE", [total], outside())
    graph.outputs = [turned(back)]
    return Model([graph]).save(folder / "m.tflite")


def as_given(levels, outer):
    wide = levels.astype(np.int32)
    return ((wide + 3) * 0.25 if outer == "float32" else wide + 128).astype(outer)


@pytest.mark.parametrize("outer", ["float32", "uint8"])
@pytest.mark.parametrize("transposes", [False, True])
@pytest.mark.parametrize("second_scale", [None, INSIDE])
def test_the_levels_stand_for_the_models_own_values(outer, transposes, second_scale, tmp_path):
    model = converting(tmp_path, outer, transposes, second_scale)
    levels = np.random.default_rng(1).integers(-128, 128, SHAPE, dtype=np.int8)
    (expected,) = litert.run(model, [as_given(levels, outer)])
    (found,) = run_model(model, [levels], "mcu", "--check", *FLAG)
    assert found.dtype == np.int8
    np.testing.assert_array_equal(as_given(found, outer), expected)

    cli.toolkit("rewrite", model, "-o", tmp_path / "int8.tflite", *FLAG)
    np.testing.assert_array_equal(litert.run(tmp_path / "int8.tflite", [levels])[0], found)


def test_an_input_with_two_scales_stays_float(tmp_path):
    model = converting(tmp_path, second_scale=Quantization((0.5,), (0,)))
    (change,) = cli.plan(model, "mcu", *FLAG)["edge_changes"]
    assert change.startswith("output 0")


def test_the_header_gives_the_scale(tmp_path):
    header = (emit(converting(tmp_path), "mcu", tmp_path / "out", *FLAG) / "net.h").read_text()
    assert "#define NET_INPUT_0_SCALE 0.25f\n#define NET_INPUT_0_ZERO_POINT (-3)" in header
    assert "int8_t net_input_0_quantize(float value)" in header


def test_the_summary_suggests_it_where_floats_are_the_peak(tmp_path):
    def summary(model, *flags):
        return cli.toolkit("plan", model, "--target-profile", "mcu", *flags).stdout

    assert "--io-type int8" in summary(converting(tmp_path))
    assert "--io-type" not in summary(converting(tmp_path), *FLAG)
    assert "--io-type" not in summary(EXAMPLE)


def test_conversions_that_rewriting_takes_out_of_a_loop_go_too(tmp_path):
    levels = np.random.default_rng(1).integers(-128, 128, (1, 20, 16), dtype=np.int8)
    real = np.float32((levels.astype(np.int32) - 7) / 100)
    model = recurrent_model("rnn", "sequences", "quantized", real, 16)[0].save(
        tmp_path / "m.tflite"
    )
    assert len(cli.plan(model, "mcu", *FLAG)["edge_changes"]) == 2
    (found,) = run_model(model, [levels], "mcu", "--check", *FLAG)
    np.testing.assert_array_equal(found / 128, litert.run(model, [real])[0])


def test_a_missed_budget_names_it(tmp_path):
    flags = ["--target-profile", "mcu", "--budget", 2 * 16 * 16 * 4]
    result = cli.toolkit("plan", converting(tmp_path), *flags, exit_code=cli.CANNOT_DEPLOY)
    assert "--io-type int8" in (result.stdout + result.stderr).partition("It would fit with")[2]


def test_a_model_without_conversions_gets_a_warning():
    assert cli.plan(EXAMPLE, "mcu", *FLAG)["warnings"][0].startswith("--io-type changes nothing")
