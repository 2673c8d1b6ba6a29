"""The fused kernels of `mcu` and `cmsisnn`, and the planner's choice of them."""

import json

import numpy as np
import pytest

from support import checks, cli, emitted, firmware, tflm
from support.bottlenecks import Bottleneck
from support.costs.comparison import compare
from support.float_math import Window
from support.inputs import inputs_of
from support.model import Model
from support.network import Network
from support.paths import EXAMPLE
from support.run import run_model

FIVE = (5, 5)


def blocks_model(folder, shape, *blocks, seed=0, tap=None):
    """`tap` is an operator whose result is an output too."""
    rng = np.random.default_rng(seed)
    network = Network("int8")
    x = network.input(rng.normal(size=(2, *shape)))
    for block in blocks:
        x = block.add_to(network, x, rng)
    network.output(x)
    if tap is not None:
        network.graph.outputs.append(network.graph.operators[tap].outputs[0])
    return Model([network.graph]).save(folder / "blocks.tflite")


def groups_of(plan):
    return [step["custom_name"] for step in plan["steps"] if step["operator"] == "GROUP"]


def assert_runs_as_tflm(model, *flags):
    feed = inputs_of(model)
    expected = tflm.run(model, [feed]).outputs[0]
    for actual, wanted in zip(
        run_model(model, feed, "mcu", "--check", *flags), expected, strict=True
    ):
        np.testing.assert_array_equal(actual, wanted)
    return feed, expected


@pytest.mark.parametrize("start", [None, FIVE])
def test_a_block_needs_its_edges_and_a_quarter_of_an_expanded_tensor(start, tmp_path):
    model = blocks_model(tmp_path, (7, 7, 96), Bottleneck(576, 96, start, FIVE))
    plan = cli.plan(model, "mcu")
    assert plan["ram_bytes"] <= 2 * 7 * 7 * 96 + 7 * 7 * 576 // 4
    assert groups_of(plan) == ["uib"]
    assert [group["kind"] for group in plan["groups"]] == ["uib"]
    assert plan["macs"] == cli.plan(model, "mcu", "--no-rewrite")["macs"]
    # Bands of one row expand 3 + 4 + 5 + 5 + 5 + 4 + 3 rows for the block's 7.
    assert plan["kernel_repeated_macs"] == (29 - 7) * 7 * 96 * 576
    checks.schema("plan").validate(plan)
    assert_runs_as_tflm(model)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_drawn_blocks_are_exact_when_run_and_emitted(seed, tmp_path):
    rng = np.random.default_rng(seed)

    def pair(*choices):
        return tuple(int(n) for n in rng.choice(choices, 2))

    channels = int(rng.integers(1, 12))
    window = Window(pair(1, 1, 2), pair(1, 1, 2), "VALID" if seed % 5 == 4 else "SAME")
    block = Bottleneck(
        expanded=int(rng.integers(150, 250)),
        channels=channels if seed % 3 else int(rng.integers(1, 12)),
        start=pair(1, 3, 5) if seed % 2 else None,
        middle=pair(2, 3) if seed % 8 != 7 else None,
        window=window if seed % 4 < 2 else Window(),
        projection_first=seed % 4 == 3,
    )
    model = blocks_model(tmp_path, (*pair(5, 6, 9), channels), block, seed=seed)
    least = cli.plan(model, "mcu")
    assert groups_of(least) == ["uib"]
    feed, expected = assert_runs_as_tflm(model)
    emitted.assert_emitted_gives(model, [feed], [expected])
    assert_runs_as_tflm(model, "--optimize", "speed", "--budget", least["ram_bytes"] * 3 // 2)
    assert_runs_as_tflm(model, "--keep-inputs", "--constants-in-arena")


def test_a_block_is_fused_only_where_that_lowers_the_peak(tmp_path):
    wide, narrow = Bottleneck(576, 24, middle=FIVE), Bottleneck(32, 24, middle=(3, 3))
    model = blocks_model(tmp_path, (7, 7, 24), narrow, wide, narrow)
    least = cli.plan(model, "mcu")
    assert [step["operator"] for step in least["steps"]].index("GROUP") == 4
    assert groups_of(least) == ["uib"]
    assert groups_of(cli.plan(model, "mcu", "--optimize", "speed")) == []
    assert groups_of(cli.plan(model, "mcu", "--no-rewrite")) == []
    # The operators belong to the plugin that comes before `mcu`.
    assert groups_of(cli.plan(model, "cortex-m4")) == []


def test_a_budget_gets_the_block_that_expands_the_fewest_rows_again(tmp_path):
    model = blocks_model(tmp_path, (8, 7, 32), Bottleneck(576, 32, middle=FIVE))
    least = cli.plan(model, "mcu")
    roomy = cli.plan(model, "mcu", "--optimize", "speed", "--budget", 2 * least["ram_bytes"])
    assert groups_of(roomy) == ["uib"]
    assert roomy["fits"]
    assert roomy["cycles"] < 0.7 * least["cycles"]


@pytest.mark.parametrize("profile", ["cortex-m4", "riscv32"])
@pytest.mark.parametrize("goal", ["size", "speed"])
def test_tuned_kernels_give_way_to_a_budget_that_nothing_else_meets(profile, goal, tmp_path):
    model = blocks_model(tmp_path, (7, 7, 24), Bottleneck(576, 24, middle=FIVE))
    flags = ["--optimize", goal, "--budget", "6K"]
    plan = cli.plan(model, profile, *flags)
    assert groups_of(plan) == ["uib"]
    cli.toolkit("verify", model, "--plan", cli.write_json(tmp_path / "plan.json", plan))
    feed = inputs_of(model)
    np.testing.assert_equal(
        run_model(model, feed, profile, "--check", *flags), tflm.run(model, [feed]).outputs[0]
    )


def test_the_summary_shows_what_a_fused_block_costs(tmp_path):
    model = blocks_model(tmp_path, (7, 7, 24), Bottleneck(576, 24, middle=FIVE))
    plan = cli.plan(model, "mcu")
    apart, *_, fused = plan["trade_off"]
    assert apart["cost"] == cli.plan(model, "mcu", "--optimize", "speed")["cost"]
    assert (fused["ram_bytes"], fused["cost"]) == (plan["ram_bytes"], plan["cost"])
    assert plan["lower_bound_scope"].endswith("given its fused kernels")


def test_a_block_never_stops_the_input_from_streaming(tmp_path):
    model = blocks_model(tmp_path, (7, 7, 8), Bottleneck(200, 8, middle=FIVE))
    assert groups_of(cli.plan(model, "mcu")) == ["uib"]
    streamed = cli.plan(model, "mcu", "--stream-input")
    assert streamed["warnings"] == []
    assert streamed["groups"][0]["streams"]


def test_a_block_stays_apart_where_its_code_passes_the_flash_budget(tmp_path):
    model = blocks_model(tmp_path, (7, 7, 8), Bottleneck(200, 8, middle=FIVE))
    apart = cli.plan(model, "mcu", "--no-rewrite")
    plan = cli.plan(model, "mcu", "--flash-budget", apart["flash_bytes"] + 200)
    assert plan["fits"]
    assert groups_of(plan) == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_larger_budget_never_gives_a_slower_plan(seed, tmp_path):
    rng = np.random.default_rng(seed)
    blocks = [
        Bottleneck(int(rng.integers(40, 200)), 6, middle=(3, 3), window=Window((stride, stride)))
        for stride in rng.permutation([1, 2]).tolist()
    ]
    model = blocks_model(tmp_path, (int(rng.integers(4, 9)), 5, 6), *blocks)
    least = cli.plan(model, "mcu")["ram_bytes"]
    cycles = [
        cli.plan(model, "mcu", "--optimize", "speed", "--budget", int(least * 1.15**step))["cycles"]
        for step in range(10)
    ]
    assert cycles == sorted(cycles, reverse=True)
    assert cycles[0] > cycles[-1]


def test_a_tensor_that_is_read_elsewhere_stays_outside(tmp_path):
    model = blocks_model(tmp_path, (5, 5, 8), Bottleneck(200, 8, middle=FIVE), tap=0)
    assert groups_of(cli.plan(model, "mcu")) == []
    assert_runs_as_tflm(model)


@pytest.mark.parametrize("profile", ["mcu", "cortex-m4", "cortex-m55"])
def test_the_example_has_one_call_for_its_dense_layer_and_softmax(profile, tmp_path):
    plan = cli.plan(EXAMPLE, profile)
    members = [member["operator"] for member in plan["steps"][-1]["members"]]
    assert members == ["FULLY_CONNECTED", "SOFTMAX"]
    assert plan["ram_bytes"] <= cli.plan(EXAMPLE, profile, "--no-rewrite")["ram_bytes"]
    source = (firmware.emit(EXAMPLE, profile, tmp_path) / "net.c").read_text()
    assert "dense_softmax" in source
    assert "SOFTMAX" not in source
    if profile == "mcu":
        assert source.count("tkp_dense_softmax(&params") == 1


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("shape", [(12,), (5, 3, 2)])
def test_a_dense_layer_with_its_softmax_gives_what_they_give_apart(dtype, shape, tmp_path):
    rng = np.random.default_rng(1)
    network = Network(dtype)
    x = network.input(rng.normal(size=(4, *shape)))
    logits = network.dense(x, rng.normal(size=(7, np.prod(shape))), rng.normal(size=7), "NONE")
    network.output(network.softmax(logits))
    model = Model([network.graph]).save(tmp_path / "head.tflite")
    assert groups_of(cli.plan(model, "mcu")) == ["dense_softmax"]
    feed = inputs_of(model)
    (fused,) = run_model(model, feed, "mcu", "--check", "--stream-input")
    np.testing.assert_array_equal(fused, run_model(model, feed, "mcu", "--no-rewrite")[0])
    np.testing.assert_allclose(fused, tflm.run(model, [feed]).outputs[0][0], rtol=1e-4)


def test_a_dump_has_the_tensors_inside_a_group(tmp_path):
    feed = ["--input", EXAMPLE.with_name("digit.npy")]
    cli.toolkit("run", EXAMPLE, "--target-profile", "mcu", *feed, "--dump", tmp_path / "dump")
    assert (tmp_path / "dump" / "fully_connected_5.npy").exists()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({}, None),
        ({"first": 4, "count": 9}, "count"),
        ({"first": 4, "count": 2}, "no such operator"),
        ({"name": "uib"}, "plan the model again"),
        ({"plugin": "linux"}, "has no kernel now"),
    ],
)
def test_a_stored_group_is_checked(edit, cause, tmp_path):
    plan = cli.plan(EXAMPLE, "mcu")
    plan["graph"]["subgraphs"][0]["groups"][0].update(edit)
    stored = tmp_path / "plan.json"
    stored.write_text(json.dumps(plan))
    result = cli.toolkit("verify", EXAMPLE, "--plan", stored, exit_code=1 if cause else 0)
    assert (cause or "") in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "cortex-m55", "rv32imc"])
@pytest.mark.parametrize(("start", "count"), [((3, 3), 1), (None, 5)])
def test_the_estimates_of_blocks_hold(core, start, count, tmp_path):
    blocks = [Bottleneck(200, 8 - i % 2 * 4, start, (3, 3)) for i in range(count)]
    model = blocks_model(tmp_path, (4, 3, 8), *blocks)
    profile = cli.write_json(tmp_path / "plain.json", {"extends": "mcu", "core": core})
    comparison = compare(model, profile)
    assert groups_of(comparison.planned) == ["uib"] * count
    assert comparison.measured["matches"]
    for key in "cycles", "flash_bytes", "stack_bytes":
        assert comparison.holds(key), (key, comparison.ratio(key))
