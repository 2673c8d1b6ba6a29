"""`--tile`: tiles as ordinary operators, on the real TensorFlow Lite Micro."""

import os
import re
from collections import Counter

import numpy as np
import pytest

from support import checks, cli, corpus, litert, small_models, tflm
from support.flatbuffer import operator_names, unpack
from support.float_math import Window
from support.hourglass import hourglass
from support.inputs import lcg_inputs
from support.model import Model, Quantization
from support.network import Network
from support.paths import EXAMPLE
from support.run import run_model

FIRST_SEED, SEEDS = map(int, os.environ.get("TOOLKIT_TILE_SEEDS", "0:30").split(":"))
FLAG_SETS = [
    [],
    ["--overlap"],
    ["--max-recompute", "1.1"],
    ["--overlap", "--max-recompute", "2"],
    ["--rewrite", "--keep-inputs"],
]


def operators_of(plan):
    return Counter(step["operator"] for step in plan["steps"])


@pytest.fixture
def blocks(tmp_path):
    return hourglass(1, "int8", "bottleneck", "bottleneck").save(tmp_path / "blocks.tflite")


@pytest.fixture
def check(planned, host_profile):
    """Returns the plans without tiles and with them, which keeps the promises of a TFLM plan."""

    def check_model(model, *flags):
        whole = cli.plan(model, host_profile, "--runtime", "tflm", *flags)
        tiled = cli.plan(model, host_profile, "-o", planned, "--tile", *flags)
        checks.assert_sound(tiled)
        cli.toolkit("verify", planned)
        limit = float(flags[-1]) if "--max-recompute" in flags else 1
        assert tiled["macs"] <= limit * whole["macs"]
        assert tiled["ram_bytes"] <= whole["ram_bytes"]

        after = tflm.run(planned, (1, 2), arena_bytes=tiled["ram_bytes"])
        assert after.output_bytes == tflm.run(model, (1, 2)).output_bytes
        assert after.head_bytes == tiled["arena_bytes"]
        assert after.head_bytes + after.tail_bytes <= tiled["ram_bytes"]
        return whole, tiled

    return check_model


@pytest.mark.slow
def test_random_networks(check, tmp_path):
    cut = 0
    for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):
        print("seed", seed)
        model = hourglass(seed, "float32" if seed % 3 == 0 else "int8").save(tmp_path / "m.tflite")
        whole, tiled = check(model, *FLAG_SETS[seed % len(FLAG_SETS)])
        cut += tiled["ram_bytes"] < whole["ram_bytes"]
    assert cut > SEEDS / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "operator"),
    [
        ("depthwise", "DEPTHWISE_CONV_2D"),
        ("pool", "MAX_POOL_2D"),
        ("pool", "AVERAGE_POOL_2D"),
        ("transpose", "TRANSPOSE"),
        ("softmax", "SOFTMAX"),
        ("nearest", "RESIZE_NEAREST_NEIGHBOR"),
        ("bilinear", "RESIZE_BILINEAR"),
        ("upconv", "TRANSPOSE_CONV"),
        ("depth_to_space", "DEPTH_TO_SPACE"),
        ("flattened", "RESHAPE"),
        ("gate", "MEAN"),
        ("offset", "ADD"),
    ],
)
def test_each_kind_of_layer_is_cut(kind, operator, check, tmp_path):
    for seed in range(10):
        whole, tiled = check(hourglass(seed, "int8", kind).save(tmp_path / "m.tflite"))
        if operators_of(tiled)[operator] > operators_of(whole)[operator]:
            return
    pytest.fail(f"no {operator} was cut")


def test_int16_activations(check, tmp_path):
    model = hourglass(2, "int8", "bottleneck", "conv")
    for tensor in model.subgraphs[0].tensors():
        q = tensor.quantization
        if tensor.data is None:
            tensor.type, tensor.quantization = "int16", Quantization((q.scales[0] / 128,), (0,))
        elif tensor.type == "int32":
            tensor.type, tensor.data = "int64", tensor.data.astype(np.int64) * 128
            tensor.quantization = Quantization(tuple(s / 128 for s in q.scales), q.zero_points)
    _, tiled = check(model.save(tmp_path / "m.tflite"))
    assert {"SLICE", "PAD", "CONCATENATION"} <= set(operators_of(tiled))


def test_time_as_the_width(check, tmp_path):
    """A Conv1D as Keras exports it. The result needs two joins, since TFLM's take 10 inputs."""
    numbers, net = np.random.default_rng(0), Network("int8")
    x = net.input(numbers.uniform(-1, 1, (2, 4000, 1)))
    for channels in (64, 1):
        image = net.reshape(x, (1, 1, *x.shape[1:]))
        weights = numbers.normal(0, 0.3, (channels, 1, 5, x.shape[2]))
        y = net.conv(image, weights, np.zeros(channels), Window(), "NONE")
        x = net.reshape(y, (1, *y.shape[2:]))
    net.output(x)
    whole, tiled = check(Model([net.graph]).save(tmp_path / "m.tflite"), "--max-recompute", "1.1")
    assert whole["ram_bytes"] > 4000 * 64
    assert tiled["ram_bytes"] < whole["ram_bytes"] / 4
    assert operators_of(tiled)["CONV_2D"] > 2 * 10


@pytest.mark.slow
def test_mobilenet_v2(check):
    model = corpus.shared("models/tflm_mobilenet_v2_pytorch_int8.tflite")
    _, tiled = check(model, "--overlap", "--max-recompute", "1.3")
    assert tiled["ram_bytes"] <= 700_000


def test_the_bookkeeping_of_added_operators_is_counted(blocks, planned, host_profile):
    plan = cli.plan(blocks, host_profile, "-o", planned, "--tile")
    before, after = tflm.run(blocks), tflm.run(planned)
    assert after.tail_bytes > 2 * before.tail_bytes
    assert after.tail_bytes <= plan["ram_bytes"] - plan["arena_bytes"] < 1.15 * after.tail_bytes


def test_only_a_higher_limit_recomputes(blocks):
    whole = cli.plan(blocks, "mcu", "--runtime", "tflm")
    kept = cli.plan(blocks, "mcu", "--runtime", "tflm", "--tile")
    patches = cli.plan(blocks, "mcu", "--runtime", "tflm", "--tile", "--max-recompute", "1.5")
    assert whole["macs"] == kept["macs"] < patches["macs"] <= 1.5 * whole["macs"]
    assert patches["recomputed_macs"] == patches["macs"] - whole["macs"]
    assert whole["ram_bytes"] > kept["ram_bytes"] > patches["ram_bytes"]


def test_tiles_share_their_weights(blocks, planned):
    cli.plan(blocks, "mcu", "-o", planned, "--tile")

    def weights(path):
        graph = unpack(path.read_bytes()).subgraphs[0]
        return [t.buffer for t in graph.tensors if t.buffer and t.quantization]

    assert len(weights(planned)) == len(weights(blocks))


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["size", "speed"])
def test_a_larger_budget_takes_fewer_operators(goal, blocks):
    flags = ["--runtime", "tflm", "--tile"]
    whole, least = cli.plan(blocks, "mcu", *flags[:2]), cli.plan(blocks, "mcu", *flags)
    budgets = np.linspace(least["ram_bytes"], whole["ram_bytes"], 6).astype(int)
    plans = [cli.plan(blocks, "mcu", *flags, "--optimize", goal, "--budget", b) for b in budgets]
    steps = [len(plan["steps"]) for plan in plans]
    assert steps == sorted(steps, reverse=True)
    assert steps[0] > steps[-2] > steps[-1] == len(whole["steps"])


def test_a_flash_budget_takes_fewer_tiles(blocks):
    flags = ["--runtime", "tflm", "--tile"]
    whole, least = cli.plan(blocks, "mcu", *flags[:2]), cli.plan(blocks, "mcu", *flags)
    plan = cli.plan(blocks, "mcu", *flags, "--flash-budget", least["flash_bytes"] - 1)
    assert least["ram_bytes"] < plan["ram_bytes"] < whole["ram_bytes"]


@pytest.mark.parametrize("flags", ["--tile", "--tile --max-recompute 1.25"])
def test_a_missed_budget_suggests_it(flags, blocks):
    least = cli.plan(blocks, "mcu", "--runtime", "tflm", *flags.split())["ram_bytes"]
    command = ["plan", blocks, "--target-profile", "mcu", "--runtime", "tflm", "--budget", least]
    advice = cli.toolkit(*command, exit_code=cli.CANNOT_DEPLOY).stderr
    assert re.findall(r"^  (--tile.*)$", advice, re.M) == [flags]


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ([], "native runs tiles in loops"),
        (["--runtime", "luci-interpreter"], "for --runtime tflm"),
        (["--runtime", "tflm", "--strategy", "greedy-by-size"], "needs a search"),
    ],
)
def test_wrong_usage(flags, why):
    command = ["plan", EXAMPLE, "--target-profile", "mcu", "--tile", *flags]
    assert why in cli.toolkit(*command, exit_code=cli.WRONG_USAGE).stderr


def test_it_says_why_it_changes_nothing(blocks, tmp_path):
    def warnings(model, *flags):
        command = ["plan", model, "--target-profile", "mcu", "--runtime", "tflm", "--tile"]
        return cli.toolkit(*command, *flags).stderr

    assert "fits without tiles" in warnings(blocks, "--optimize", "speed")
    assert "save more than they cost" in warnings(
        small_models.looping().save(tmp_path / "m.tflite")
    )
    assert "2,000 operators" in warnings(small_models.chain(2001).save(tmp_path / "long.tflite"))
    assert warnings(blocks) == ""


def test_a_model_from_vela_is_left_alone():
    model = corpus.shared("models/tflm_person_detect_vela.tflite")
    command = ["plan", model, "--target-profile", "ethos-u55", "--runtime", "tflm", "--tile"]
    assert "fixes the offsets" in cli.toolkit(*command).stderr


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize("seed", range(3))
def test_plans_for_cmsis_nn(profile, seed, planned, tmp_path):
    """The wheel has no CMSIS-NN, so it shows the graph right, and `verify` the plan."""
    model = hourglass(seed, "int8", "conv", "bottleneck", "pool").save(tmp_path / "m.tflite")
    plan = cli.plan(model, profile, "-o", planned, "--tile", "--optimize", "size")
    checks.assert_sound(plan)
    cli.toolkit("verify", planned)
    assert operators_of(plan)["SLICE"] > 0
    assert {s["plugin"] for s in plan["steps"] if "CONV" in s["operator"]} == {"cmsisnn"}
    assert tflm.run(planned).output_bytes == tflm.run(model).output_bytes


def test_tiles_that_the_library_computes_wrongly_are_passed_over(tmp_path):
    """A tile of one row would get CMSIS-NN's 1xN kernel, which fails at this stride on Helium."""
    numbers, net = np.random.default_rng(0), Network("int8")
    x = net.input(numbers.uniform(-1, 1, (2, 2, 1000, 1)))
    x = net.conv(x, numbers.normal(0, 1, (16, 1, 1, 1)), np.zeros(16), Window(), "NONE")
    net.output(
        net.conv(x, numbers.normal(0, 1, (1, 1, 5, 16)), np.zeros(1), Window((1, 2)), "NONE")
    )
    model = Model([net.graph]).save(tmp_path / "m.tflite")

    def heights(profile):
        planned = tmp_path / f"{profile}.tflite"
        cli.plan(model, profile, "-o", planned, "--tile", "--budget", "28K")
        graph = unpack(planned.read_bytes()).subgraphs[0]
        return {graph.tensors[op.outputs[0]].shape[1] for op in graph.operators[:-1]}

    assert heights("cortex-m4") == {1}
    assert heights("cortex-m55") == {2}


def test_the_other_commands_take_the_result(blocks, planned, tmp_path):
    stored, header = tmp_path / "plan.json", tmp_path / "net.h"
    outputs = ["-o", planned, "--json", stored, "--header", header, "--report", tmp_path / "r.html"]
    cli.toolkit("plan", blocks, "--target-profile", "mcu", "--tile", *outputs)
    for method in ("AddSlice", "AddPad", "AddConcatenation"):
        assert method in header.read_text()
    for model in (blocks, planned):
        assert cli.toolkit("verify", model, "--plan", stored).stderr == ""

    shape = unpack(blocks.read_bytes()).subgraphs[0].tensors[0].shape.tolist()
    inputs = lcg_inputs([(shape, np.int8)], 1)
    expected = tflm.run(blocks, [inputs]).outputs[0]
    np.testing.assert_array_equal(run_model(planned, inputs), expected)
    # LiteRT, unlike TFLM, checks the versions of operators and infers their shapes.
    np.testing.assert_array_equal(litert.run(planned, inputs), litert.run(blocks, inputs))


def test_a_build_config_takes_it(blocks, tmp_path):
    config = {
        "models": [blocks.name],
        "targets": ["mcu"],
        "options": {"tile": True},
        "outputs": ["tflite"],
    }
    checks.schema("build").validate(config)
    cli.toolkit("build", cli.write_json(tmp_path / "build.json", config))
    (planned,) = (tmp_path / "out").rglob("*.tflite")
    assert "SLICE" in operator_names(unpack(planned.read_bytes()))
    checks.schema("plan").validate(cli.plan(blocks, "mcu", "--runtime", "tflm", "--tile"))
