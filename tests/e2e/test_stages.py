"""Every local operator can be a stage, on any core, and gives what a real runtime gives."""

import math

import numpy as np
import pytest

from support import cli, corpus, litert, tflm
from support.architectures import ARCHITECTURES
from support.costs.comparison import compare
from support.firmware_checks import check_on_core
from support.float_math import Window
from support.inputs import inputs_of
from support.local_network import LocalNetwork
from support.model import Model
from support.operator_cases import on_tflm
from support.run import run_model
from support.stage_checks import check_seed, stages_of

MARGINS = [(0, 0), (3, 2), (1, 2), (0, 0)]
ALL = (None, None, 1)

# Each takes a tensor of 1 x 24 x 6 x 16. The key's first word is the stage that it must give.
LAYERS = {
    "SLICE": lambda net, x: net.slice(x, (0, 2, 1, 4), (1, 20, 5, 8)),
    "SLICE of a split": lambda net, x: net.binary("ADD", *net.split(x, 2, 3), "NONE"),
    "STRIDED_SLICE": lambda net, x: net.strided_slice(x, [(-22, None, 2), ALL, (None, None, -1)]),
    "TRANSPOSE_CONV": lambda net, x: net.upconv(x, 8, (3, 3), Window((2, 2), padding="SAME")),
    "TRANSPOSE_CONV with gaps": lambda net, x: net.upconv(x, 8, (2, 2), Window((3, 1))),
    "MEAN over channels": lambda net, x: net.binary("SUB", x, net.mean(x, [3]), "NONE"),
    "REDUCE_MAX over channels": lambda net, x: net.largest(x, 3, keep_dims=False),
    "SOFTMAX": lambda net, x: net.softmax(x),
    "DEPTH_TO_SPACE": lambda net, x: net.depth_to_space(x, 2),
    "SPACE_TO_DEPTH": lambda net, x: net.space_to_depth(x, 3),
    "MIRROR_PAD": lambda net, x: net.mirror_pad(x, MARGINS, repeats_edge=False),
    "MIRROR_PAD with the edge": lambda net, x: net.mirror_pad(x, MARGINS, repeats_edge=True),
    "TRANSPOSE": lambda net, x: net.depthwise2d(net.transpose(x, (0, 1, 3, 2))),
    "RESHAPE through rank 5": lambda net, x: net.shuffle(x, 4),
    "RESHAPE to more rows": lambda net, x: net.prelu(net.reshape(x, (1, 144, 16))),
    "RESHAPE to fewer rows": lambda net, x: net.depthwise2d(net.reshape(x, (1, 12, 12, 16))),
    "PACK": lambda net, x: net.pack_twice(x, 3),
    "GATHER": lambda net, x: net.gather(x, [15, 0, 3, 3], 3),
    "GATHER along the rows": lambda net, x: net.gather(x, [r ^ 1 for r in range(2, 24)], 1),
    "FULLY_CONNECTED": lambda net, x: net.dense_on_channels(x, 12),
}


def around(layer, path, dtype="int8"):
    """The edges are small, so the least RAM needs the layer inside a cascade."""
    net = LocalNetwork(dtype)
    x = net.conv2d(net.input(net.numbers.uniform(-1, 1, (2, 24, 6, 1))), 16, 3, after="NONE")
    y = layer(net, x)
    net.output(net.largest(y, 2, keep_dims=True))
    return Model([net.graph]).save(path / "model.tflite")


def side_by_side(names, path):
    """Each layer has a branch of its own, which ends in a few sums of all its results."""
    net = LocalNetwork("int8")
    image = net.input(net.numbers.uniform(-1, 1, (2, 24, 6, 1)))
    for name in names:
        y = LAYERS[name](net, net.conv2d(image, 16, 3, after="NONE"))
        y = net.reshape(y, (1, y.shape[1], 1, math.prod(y.shape[2:])))
        net.output(net.dense(y, *net.drawn(y, (4, math.prod(y.shape)), 4), "NONE"))
    return Model([net.graph]).save(path / "model.tflite")


@pytest.mark.parametrize("name", LAYERS)
def test_a_local_operator_is_a_stage(name, tmp_path):
    model = around(LAYERS[name], tmp_path, "float32")
    assert name.split()[0] in stages_of(cli.plan(model, "mcu"))
    inputs = inputs_of(model)
    (expected,) = litert.run(model, inputs)
    (found,) = run_model(model, inputs, "mcu", "--check")
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("name", LAYERS)
def test_no_tuned_kernel_cuts_a_cascade(name, tmp_path):
    assert name.split()[0] in stages_of(cli.plan(around(LAYERS[name], tmp_path), "cortex-m55"))


@pytest.mark.parametrize("name", LAYERS)
def test_verify_refuses_a_stage_that_runs_ahead_of_its_input(name, tmp_path):
    model = around(LAYERS[name], tmp_path)
    plan = cli.plan(model, "mcu")
    steps = [step["operator"] for step in plan["steps"]]
    (loop,) = [group for group in plan["groups"] if group["kind"] == "cascade"]
    stage = steps.index(name.split()[0]) - loop["lower"]
    for pace in loop["paces"][:stage]:
        pace["start"] += loop["band"] * pace["ticks"]
    loop["turns"] += 8
    path = cli.write_json(tmp_path / "plan.json", plan)
    result = cli.toolkit("verify", model, "--plan", path, exit_code=cli.BAD_INPUT)
    assert "the plan is wrong" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "cortex-m55"])
def test_stages_run_on_a_core_within_their_estimates(core, tmp_path):
    # CMSIS-NN has the whole transposed convolution, so that one has no estimate.
    names = [name for name in LAYERS if not name.startswith("TRANSPOSE_CONV")]
    comparison = compare(side_by_side(names, tmp_path), core)
    assert {name.split()[0] for name in names} <= set(stages_of(comparison.planned))
    assert comparison.measured["matches"]
    for key in "cycles", "flash_bytes", "stack_bytes":
        assert comparison.holds(key), (key, comparison.ratio(key), comparison.worst_steps())


@pytest.mark.slow
def test_a_transposed_convolution_in_a_cascade_needs_no_library(tmp_path):
    model = around(LAYERS["TRANSPOSE_CONV"], tmp_path)
    check_on_core(model, [inputs_of(model)], "cortex-m4", tmp_path, "cortex-m4")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_random_graphs_of_local_operators(seed, tmp_path):
    """tests/benchmarks/random_stages.py takes thousands."""
    check_seed(seed, tmp_path, as_c=seed % 10 == 0)


@pytest.mark.slow
@pytest.mark.parametrize("style", ARCHITECTURES)
def test_an_architecture_gains_and_equals_a_real_runtime(style, tmp_path):
    model = ARCHITECTURES[style](512 if style == "temporal" else 96).save(tmp_path / "m.tflite")
    flags = "--stream-input", "--stream-output"
    whole = cli.plan(model, "mcu", "--optimize", "speed")
    least = cli.plan(model, "mcu", *flags)
    assert least["arena_bytes"] < whole["arena_bytes"] / 3
    assert least["macs"] <= whole["macs"]
    assert not any("--stream-input" in warning for warning in least["warnings"])
    cli.toolkit("verify", model, "--plan", cli.write_json(tmp_path / "plan.json", least))
    inputs = inputs_of(model)
    found = run_model(model, inputs, "mcu", "--check", *flags)
    # TFLM differs from LiteRT on the phases of a dilated convolution.
    expected = (litert.run if style == "temporal" else on_tflm)(model, inputs)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags", "limit"),
    [
        ("models/coral_deeplabv3_uint8", [], 2_400_000),
        ("models/coral_deeplabv3_uint8", ["--stream-input", "--stream-output"], 800_000),
        ("models/arm_ssd_mobilenet_v3_int8", ["--stream-input"], 240_000),
        ("models/swiftnet_uint8", ["--stream-input"], 100_000),
        ("models/spotify_basic_pitch_f32", [], 1_700_000),
        ("cases/keras/conv1d_4000_samples_i8", [], 5_120),
    ],
)
def test_public_models_reach_their_limits(name, flags, limit):
    plan = cli.plan(corpus.shared(f"{name}.tflite"), "mcu", "--io-layout", "nhwc", *flags)
    assert plan["arena_bytes"] <= limit


def sequence_model(path):
    """Its layers take each of the Helium kernels' ways, with padding and without."""
    net = LocalNetwork("int8")
    x = net.conv1d(
        net.input(net.numbers.uniform(-1, 1, (2, 1500, 1))), 16, 9, Window(padding="VALID")
    )
    x = net.conv1d(x, 16, 3, Window((1, 1), (1, 3), "SAME"))
    x = net.conv1d(net.pool1d(x, "MAX", 3), 6, 1, Window())
    x = net.conv1d(x, 20, 4, Window((1, 1), (1, 2), "SAME"))
    row = net.reshape(net.conv1d(x, 24, 5, Window((1, 2), padding="SAME")), (1, 1, 249, 24))
    row = net.depthwise(row, *net.drawn(row, (1, 1, 3, 24), 24), Window(padding="SAME"), "RELU")
    for kind in "AVERAGE", "MAX":
        row = net.pool(row, kind, (1, 3), Window(padding="SAME"))
    net.output(net.mean(row, [1, 2]))
    return Model([net.graph]).save(path / "sequence.tflite")


@pytest.mark.slow
@pytest.mark.parametrize("core", ["cortex-m4", "cortex-m55"])
def test_a_sequence_runs_in_bands_on_a_core(core, tmp_path):
    comparison = compare(sequence_model(tmp_path), core)
    assert comparison.planned["planned_for"]["time_as_rows"]
    assert comparison.planned["arena_bytes"] < 1500 * 16 / 4
    assert comparison.measured["matches"]
    for key in "cycles", "flash_bytes", "stack_bytes":
        assert comparison.holds(key), (key, comparison.ratio(key), comparison.worst_steps())


@pytest.mark.slow
def test_bands_of_a_sequence_take_little_more_time_on_helium():
    model = corpus.shared("cases/keras/conv1d_4000_samples_i8.tflite")
    least, whole = (compare(model, "cortex-m55", "--optimize", goal) for goal in ("size", "speed"))
    assert least.planned["arena_bytes"] <= 5_120
    assert least.measured["matches"]
    assert least.measured["cycles"] <= 1.1 * whole.measured["cycles"]


def test_a_dilated_convolution_is_restored_from_its_phases():
    model = corpus.shared("cases/keras/dilated_conv1d_i8.tflite")
    steps = [step["operator"] for step in cli.plan(model, "mcu", "--optimize", "speed")["steps"]]
    assert "SPACE_TO_BATCH_ND" not in steps
    inputs = inputs_of(model)
    as_given = run_model(model, inputs, "mcu", "--no-rewrite")
    np.testing.assert_array_equal(run_model(model, inputs, "mcu", "--check"), as_given)


def whole_plan(net, path):
    model = Model([net.graph]).save(path / "model.tflite")
    inputs = inputs_of(model)
    found = run_model(model, inputs, "mcu", "--check", "--optimize", "speed")
    np.testing.assert_array_equal(found, tflm.run(model, [inputs]).outputs[0])
    return cli.plan(model, "mcu", "--optimize", "speed")


def test_flattened_heads_are_made_in_their_concatenation(tmp_path):
    net = LocalNetwork("int8")
    x = net.input(net.numbers.uniform(-1, 1, (2, 8, 8, 1)))
    heads = [net.reshape(net.conv2d(x, 32, 1, n), (1, 256 // n**2, 8)) for n in (1, 2)]
    net.output(net.concat(heads, 1))
    assert whole_plan(net, tmp_path)["arena_bytes"] <= (64 + 16) * 32 + 64


def test_a_slice_of_rows_stays_in_its_input(tmp_path):
    net = LocalNetwork("int8")
    x = net.input(net.numbers.uniform(-1, 1, (2, 16, 4, 4)))
    net.output(net.slice(x, (0, 3, 0, 0), (1, 12, 4, 4)))
    assert whole_plan(net, tmp_path)["arena_bytes"] == 16 * 16


def test_a_slice_that_reverses_all_of_its_input_stays(tmp_path):
    net = LocalNetwork("int8")
    x = net.relu(net.input(net.numbers.uniform(-1, 1, (2, 4, 3, 5))))
    net.output(net.relu(net.strided_slice(x, [ALL, ALL, (None, None, -1)])))
    steps = whole_plan(net, tmp_path)["steps"]
    assert "STRIDED_SLICE" in [step["operator"] for step in steps]
