"""Chains of operators that run a few rows at a time."""

import json

import numpy as np
import pytest

from support import checks, claims, cli, corpus, tables, tflm
from support.float_math import Window
from support.inputs import inputs_of, lcg_inputs
from support.model import Model, Options, Quantization, Subgraph, Tensor, constant
from support.network import Network
from support.paths import EXAMPLE
from support.random_graph import random_model
from support.run import run_model

CLAIMED = {row["Model"]: row for row in tables.read(claims.FEATURES_PAGE, "cascades")}


def edge(plan, role):
    return next(buffer for buffer in plan["buffers"] if buffer["role"] == role)


@pytest.mark.slow
@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("name", CLAIMED)
def test_public_models_take_the_claimed_arenas(name, streamed, tmp_path):
    model = corpus.shared(f"models/{name}.tflite")
    flags = ["--io-layout", "nhwc", *["--stream-input"] * streamed]
    plan = cli.plan(model, "mcu", *flags)
    column = "`--stream-input`" if streamed else "Least"
    claims.assert_near(plan["arena_bytes"], CLAIMED[name][column], f"{column} of {name}")
    assert plan["macs"] <= cli.plan(model, "mcu", "--strategy", "greedy-by-size")["macs"]
    assert plan["warnings"] == []
    checks.assert_sound(plan)
    checks.schema("plan").validate(plan)
    cli.toolkit("verify", model, "--plan", cli.write_json(tmp_path / "plan.json", plan))

    (image,) = inputs_of(model)
    expected = tflm.run(model, [[image]]).outputs[0]
    if plan.get("edge_changes"):
        image = np.ascontiguousarray(image.transpose(0, 2, 3, 1))
    for actual, wanted in zip(
        run_model(model, [image], "mcu", "--check", *flags), expected, strict=True
    ):
        np.testing.assert_array_equal(actual, wanted)


@pytest.mark.slow
@corpus.each_model(corpus.RUNNABLE)
def test_public_models_pass_the_check_at_budgets_in_between(model):
    least = cli.plan(model, "mcu")
    claimed = claims.full_row("arenas", model.stem)["`native`"]
    claims.assert_near(least["arena_bytes"], claimed, f"The arena of {model.stem}")
    whole = cli.plan(model, "mcu", "--optimize", "speed")
    costs = [least["cost"]]
    for third in (1, 2) if least["ram_bytes"] < whole["ram_bytes"] else ():
        budget = least["ram_bytes"] + (whole["ram_bytes"] - least["ram_bytes"]) * third // 3
        flags = ["--optimize", "speed", "--budget", budget]
        costs.append(cli.plan(model, "mcu", *flags)["cost"])
        run_model(model, inputs_of(model), "mcu", *flags, "--check")
    # Whole operators may leave more of the input to be filled at the end than a cascade does.
    if whole["cost"] > costs[-1]:
        costs.append(sum(step["cycles"] for step in whole["steps"]))
    assert costs == sorted(costs, reverse=True)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("seed", range(200, 225))
def test_random_graphs_equal_tflm(seed, dtype, tmp_path):
    graph = random_model(seed, dtype, layers=10)
    model = graph.save(tmp_path / "m.tflite")
    inputs = lcg_inputs([(t.shape, t.type) for t in graph.subgraphs[0].inputs])
    profile = "cortex-m4" if seed % 3 == 0 else "mcu"
    outputs = run_model(model, inputs, profile, "--check", *["--stream-input"] * (seed % 2))
    for actual, wanted in zip(outputs, tflm.run(model, [inputs]).outputs[0], strict=True):
        tolerance = 1e-4 * np.abs(wanted).max() if dtype == "float32" else 0
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=tolerance)


def test_a_wide_and_low_block_is_split_by_channels(tmp_path):
    random = np.random.default_rng(0)
    net = Network("int8")
    x = net.input(random.uniform(-1, 1, (4, 6, 6, 8)).astype(np.float32))
    x = net.conv(x, random.normal(size=(96, 1, 1, 8)), random.normal(size=96), Window(), "RELU6")
    halving = Window(stride=(2, 2), padding="SAME")
    x = net.depthwise(x, random.normal(size=(1, 5, 5, 96)), random.normal(size=96), halving, "NONE")
    net.output(
        net.conv(x, random.normal(size=(8, 1, 1, 96)), random.normal(size=8), Window(), "NONE")
    )
    model = Model([net.graph]).save(tmp_path / "m.tflite")

    plan = cli.plan(model, "mcu")
    unsplit = cli.plan(model, "mcu", "--no-rewrite")
    assert "blocks split by channels" in [change["what"] for change in plan["rewrites"]]
    assert plan["arena_bytes"] < 5 * 6 * 96 <= unsplit["arena_bytes"]
    assert plan["macs"] == unsplit["macs"]
    cli.toolkit("verify", model, "--plan", cli.write_json(tmp_path / "plan.json", plan))
    inputs = lcg_inputs([((1, 6, 6, 8), "int8")])
    np.testing.assert_array_equal(
        run_model(model, inputs, "mcu", "--check")[0], tflm.run(model, [inputs]).outputs[0][0]
    )


def test_a_streamed_input_is_never_whole():
    whole, streamed = (
        edge(cli.plan(EXAMPLE, "mcu", *flags), "input") for flags in ([], ["--stream-input"])
    )
    assert streamed["size"] < whole["size"]


def test_verify_refuses_a_loop_that_was_tampered_with(tmp_path):
    plan = cli.plan(EXAMPLE, "mcu")
    loop = next(group for group in plan["groups"] if group["kind"] == "cascade")
    max(loop["rings"], key=lambda ring: ring["rows"])["rows"] -= 1
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    result = cli.toolkit(
        "verify", EXAMPLE, "--plan", tmp_path / "plan.json", exit_code=cli.BAD_INPUT
    )
    assert "cannot hold rows" in result.stderr or "overwrites" in result.stderr


@pytest.mark.parametrize("profile", ["mcu", "cortex-m4"])
def test_an_operand_of_lower_rank_that_has_the_rows(profile, tmp_path):
    def tensor(*shape):
        return Tensor(shape, "int8", Quantization((0.5,), (0,)))

    graph = Subgraph([tensor(1, 16, 4, 1), tensor(16, 4, 8)])
    margins = constant([[0, 0], [0, 0], [0, 0], [3, 4]], "int32")
    wide = graph.add("PAD", [graph.inputs[0], margins], tensor(1, 16, 4, 8))
    total = graph.add("ADD", [wide, graph.inputs[1]], tensor(1, 16, 4, 8), Options("Add"))
    axes = constant([1, 2], "int32")
    graph.outputs = [graph.add("MEAN", [total, axes], tensor(1, 8), Options("Reducer"))]
    model = Model([graph]).save(tmp_path / "m.tflite")
    (output,) = run_model(model, inputs_of(model), profile, "--check")
    np.testing.assert_array_equal(output, tflm.run(model).outputs[0][0])


def test_a_stream_that_cannot_be_names_its_obstacle():
    model = corpus.shared("models/tflm_mobilenet_v2_pytorch_int8.tflite")
    assert "try --io-layout nhwc" in cli.plan(model, "mcu", "--stream-input")["warnings"][0]
