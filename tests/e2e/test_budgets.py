"""Budgets steer kernels, tiles and memories. tests/plugins/timed.c gives the costs."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support import checks, cli, timed
from support.model import Model, Options, Subgraph, Tensor, constant
from support.paths import EXAMPLE

SPEED = ("--optimize", "speed")
MISFIT = cli.CANNOT_DEPLOY


@pytest.fixture
def model(tmp_path: Path) -> Path:
    """Its layers have 8,192, 4,096 and 256 outputs, and 128, 2,048 and 64 bytes of weights."""
    return timed.chain(tmp_path / "m.tflite", [1, 32, 16, 1])


@pytest.fixture
def board(tmp_path: Path) -> Path:
    return timed.profile(tmp_path)


def kernels(plan: cli.Plan) -> list[str]:
    return [step["kernel"] for step in plan["steps"]]


def cascades(plan: cli.Plan) -> list[tuple[int, int, int]]:
    """The first step, the end and the band of each."""
    groups = [group for group in plan["groups"] if group["kind"] == "cascade"]
    return [(group["lower"], group["upper"], group["band"]) for group in groups]


def test_constants_that_pass_the_flash_do_not_fit(model: Path, tmp_path: Path) -> None:
    board = timed.profile(tmp_path, flash={"size": "4K", "reserved": "2K"})
    plan = timed.plan(model, board, exit_code=MISFIT)
    checks.assert_sound(plan)
    assert (plan["fits"], plan["shortfall_bytes"]) == (False, 0)
    assert plan["overruns"]["flash_bytes"] == plan["flash_bytes"] - 2048
    error = timed.run("emit", model, board, "-o", tmp_path / "out", exit_code=MISFIT).stderr
    assert "of flash and has 2,048" in error
    assert "No flag makes it fit" in error
    assert not (tmp_path / "out").exists()


def test_a_planned_model_must_fit_the_flash(tmp_path: Path) -> None:
    flags = ["--flash-budget", EXAMPLE.stat().st_size, "-o", tmp_path / "planned.tflite"]
    cli.plan(EXAMPLE, "cortex-m4", *flags, exit_code=MISFIT)
    assert not (tmp_path / "planned.tflite").exists()


def test_speed_fits_whatever_size_fits(model: Path, board: Path) -> None:
    least = timed.plan(model, board)
    budgets = ["--budget", least["ram_bytes"], "--flash-budget", least["flash_bytes"]]
    plan = timed.plan(model, board, *SPEED, *budgets)
    assert kernels(plan)[1] == "small"
    assert plan["steps"][1]["kernel_goal"] == "size"
    assert plan["planned_for"]["profile"]["optimize"] == "speed"
    assert plan["cycles"] <= least["cycles"]


def test_flash_goes_to_the_layers_that_gain_most(model: Path, board: Path) -> None:
    # All small kernels take 2,240 + 1,000 bytes and the host's code. Fast ones add 1,500 once,
    # and 384, 6,144 and 192.
    plan = timed.plan(model, board, *SPEED, "--flash-budget", 7000)
    assert kernels(plan) == ["fast", "small", "fast"]
    assert kernels(timed.plan(model, board, *SPEED, "--flash-budget", 4000)) == ["small"] * 3
    assert kernels(timed.plan(model, board, *SPEED, "--flash-budget", "12K")) == ["fast"] * 3


def test_a_stored_plan_keeps_its_kernels(model: Path, board: Path, tmp_path: Path) -> None:
    flags = [*SPEED, "--flash-budget", 7000]
    stored = cli.write_json(tmp_path / "plan.json", timed.plan(model, board, *flags))
    timed.run("emit", model, board, *flags, "-o", tmp_path / "a")
    assert timed.run("emit", model, board, "--plan", stored, "-o", tmp_path / "b").stderr == ""
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()
    tables = re.findall(
        r"packed_\d+\[(\d+)\]", (tmp_path / "b" / "model_m_constants.h").read_text()
    )
    assert tables == ["512", "2048", "256"]


def test_size_takes_the_least_ram_that_is_in_time(model: Path, board: Path) -> None:
    # The small kernels take 1,254,400 cycles, and bands of 1, 2 or 4 rows add 45, 21 or 9 calls
    # of 200 and the host's share. The fast ones take half of that, and 2,048 bytes of scratch.
    least = timed.plan(model, board)
    assert cascades(least) == [(0, 3, 1)]
    assert timed.plan(model, board, "--latency-budget", "2s")["steps"] == least["steps"]
    hurried = timed.plan(model, board, "--latency-budget", "700ms")
    assert kernels(hurried)[:2] == ["fast", "fast"]
    assert cascades(hurried) == [(0, 3, 1)]
    assert least["ram_bytes"] < hurried["ram_bytes"] <= least["ram_bytes"] + 2048
    assert cascades(timed.plan(model, board, "--latency-budget", "633ms")) == [(0, 3, 2)]
    assert cascades(timed.plan(model, board, "--latency-budget", "630500us")) == [(0, 3, 4)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--latency-budget", "0.5s"], "the limit is 500,000 cycles (500 ms)"),
        (["--flash-budget", "1K"], "of flash and has 1,024"),
        (["--max-gap", "1ms"], "at operator 0 (CONV_2D)"),
        (["--latency-budget", "630ms", "--budget", "8K"], "--budget"),
    ],
)
def test_the_advice_fits(model: Path, board: Path, flags: list[str], words: str) -> None:
    error = timed.run("plan", model, board, *flags, exit_code=MISFIT).stderr
    assert words in error
    advised = re.findall(r"^  (--\S+ \d\S*)", error.partition("It would fit with")[2], re.M)
    assert advised
    for advice in advised:
        changed = dict(zip(flags[::2], flags[1::2], strict=True)) | dict([advice.split()])
        timed.plan(model, board, *(word for pair in changed.items() for word in pair))


@pytest.mark.parametrize("flag", ["--latency-budget", "--max-gap"])
def test_a_time_needs_a_unit_a_clock_and_costs(flag: str, model: Path, tmp_path: Path) -> None:
    def error(path: Path, board: Path, time: str) -> str:
        return timed.run("plan", path, board, f"{flag}={time}", exit_code=cli.WRONG_USAGE).stderr

    for time in ("50", "0ms", "-1s", "nans", "5 minutes", ""):
        assert flag in error(model, timed.profile(tmp_path), time)
    assert f"{flag} needs a clock" in error(model, timed.profile(tmp_path, clock=None), "1s")
    untimed = timed.chain(tmp_path / "neg.tflite", [1, 2], "NEG")
    assert "no cost for operator 1 (NEG)" in error(untimed, timed.profile(tmp_path), "1s")


def test_long_operators_run_by_rows(model: Path, board: Path, tmp_path: Path) -> None:
    # A row of each layer takes 25,600, 12,800 and 800 cycles.
    plan = timed.plan(model, board, *SPEED, "--max-gap", "110ms")
    checks.assert_sound(plan)
    assert cascades(plan) == [(0, 1, 4), (1, 2, 8)]
    assert 102_400 < plan["longest_gap_cycles"] < 103_000
    stored = cli.write_json(tmp_path / "plan.json", plan)
    cli.toolkit("verify", model, "--plan", stored, *timed.PLUGIN_PATH)
    assert not cascades(timed.plan(model, board, *SPEED, "--max-gap", "410ms"))


def test_an_operator_without_rows_is_named(board: Path, tmp_path: Path) -> None:
    model = timed.chain(tmp_path / "abs.tflite", [1, 32], "ABS")
    error = timed.run("plan", model, board, "--max-gap", "100ms", exit_code=MISFIT).stderr
    assert re.search(r"gap of 245,7\d\d cycles \(246 ms\) at operator 1 \(ABS\)", error)


def test_a_gap_changes_no_result(tmp_path: Path) -> None:
    board = cli.write_json(tmp_path / "b.json", {"extends": "mcu", "clock": "1 MHz"})
    whole = cli.plan(EXAMPLE, board, *SPEED)
    flags = [*SPEED, "--max-gap", f"{whole['longest_gap_cycles'] // 2}us"]
    assert cascades(cli.plan(EXAMPLE, board, *flags))
    image = tmp_path / "image.npy"
    np.save(image, np.random.default_rng(0).integers(-128, 128, (1, 8, 8, 1), dtype=np.int8))
    cli.toolkit("run", EXAMPLE, "--target-profile", board, *flags, "--input", image, "--check")


def two_memories(folder: Path, cost: float) -> Path:
    memories = [{"name": "sram", "size": "40K"}, {"name": "psram", "size": "8M", "cost": cost}]
    return timed.profile(folder, memories=memories)


def test_speed_tiles_rather_than_use_a_slow_memory(model: Path, tmp_path: Path) -> None:
    plan = timed.plan(model, two_memories(tmp_path, 10), *SPEED)
    assert cascades(plan)
    assert plan["memories"][1]["total_bytes"] == 0
    barely_slower = timed.plan(model, two_memories(tmp_path, 1.001), *SPEED)
    assert not cascades(barely_slower)


def test_a_memory_adds_its_cost_for_each_word(tmp_path: Path) -> None:
    model = timed.chain(tmp_path / "abs.tflite", [64], "ABS")  # Each tensor has 16,384 words.
    plan = timed.plan(model, two_memories(tmp_path, 4), *SPEED)
    assert 16384 * (30 + 2 * 3) <= plan["steps"][0]["cycles"] < 16384 * (30 + 2 * 3) + 40


def test_a_gap_counts_the_slow_memory(tmp_path: Path) -> None:
    model = timed.chain(tmp_path / "wide.tflite", [64, 64])
    plan = timed.plan(model, two_memories(tmp_path, 26), *SPEED, "--max-gap", "250ms")
    ((_, _, band),) = cascades(plan)
    assert band <= 2  # A row takes 51,200 cycles, and as many again in the memory.
    assert plan["longest_gap_cycles"] > band * 102_400


def test_speed_keeps_no_slower_rewrite(board: Path, tmp_path: Path) -> None:
    graph = Subgraph(inputs=[Tensor([1, 9, 9, 2])])
    margins = constant([[0, 0], [2, 0], [0, 3], [0, 0]], "int32")
    padded = graph.add("PAD", [graph.inputs[0], margins], Tensor([1, 11, 12, 2]))
    graph.outputs = [timed.convolve(graph, padded, 4, 5, "VALID")]
    model = Model([graph]).save(tmp_path / "padded.tflite")
    assert [step["operator"] for step in timed.plan(model, board)["steps"]] == ["CONV_2D"]
    plan = timed.plan(model, board, *SPEED)
    assert [step["operator"] for step in plan["steps"]] == ["PAD", "CONV_2D"]


@pytest.mark.slow
def test_speed_splits_channels_only_for_room(tmp_path: Path) -> None:
    graph = Subgraph(inputs=[Tensor([1, 6, 6, 8])])
    wide = timed.convolve(graph, graph.inputs[0], 128)
    weights = constant(np.random.default_rng(0).uniform(1, 2, (1, 5, 5, 128)), "float32")
    options = Options("DepthwiseConv2D", stride_w=2, stride_h=2, depth_multiplier=1, padding="SAME")
    small = graph.add("DEPTHWISE_CONV_2D", [wide, weights, None], Tensor([1, 3, 3, 128]), options)
    graph.outputs = [timed.convolve(graph, small, 8)]
    model = Model([graph]).save(tmp_path / "block.tflite")
    assert cli.plan(model, "mcu")["planned_for"]["channel_splits"]
    budget = cli.plan(model, "mcu", *SPEED)["ram_bytes"] - 4
    given = cli.plan(model, "mcu", *SPEED, "--budget", budget, "--no-rewrite")
    assert cli.plan(model, "mcu", *SPEED, "--budget", budget)["cost"] <= given["cost"]


def test_models_share_the_flash(model: Path, board: Path, tmp_path: Path) -> None:
    other = timed.chain(tmp_path / "other.tflite", [3, 12, 40])
    flags = [other, *SPEED, "-o", tmp_path / "out", "--flash-budget"]
    assert "kernels of --optimize size" in timed.run("emit", model, board, *flags, "16K").stdout
    error = timed.run("emit", model, board, *flags, "5K", exit_code=MISFIT).stderr
    assert "do not fit together" in error


@pytest.mark.slow
def test_a_build_config_takes_the_budgets(model: Path, board: Path, tmp_path: Path) -> None:
    options = {"optimize": "speed", "plugin_path": [str(timed.FOLDER)], "max_gap": "1s"}
    targets = [
        {"name": "roomy", "profile": board.name, "options": {"flash_budget": 7000}},
        {"name": "late", "profile": board.name, "options": {"latency_budget": "1ms"}},
    ]
    content = {"models": [model.name], "targets": targets, "options": options, "outputs": ["c"]}
    config = cli.write_json(tmp_path / "build.json", content | {"output_folder": "out"})
    result = cli.toolkit("build", config, "--json", "-", exit_code=MISFIT)
    roomy, late = json.loads(result.stdout)["entries"]
    plan = timed.plan(model, board, *SPEED, "--flash-budget", 7000)
    for key in ("cycles", "milliseconds", "flash_bytes", "stack_bytes", "fits"):
        assert roomy[key] == plan[key]
    assert (late["fits"], late["exit_code"]) == (False, MISFIT)
