"""The plan's cycles, flash and stack, against the costs that tests/plugins/timed.c states."""

import json
import re
from pathlib import Path

import pytest

from support import checks, cli, small_models, timed
from support.model import Model, Operator, Options, Subgraph, Tensor, constant
from support.paths import EXAMPLE

SPEED = ("--optimize", "speed")
A_CALL = 40  # The host takes fewer cycles for one.


@pytest.fixture
def model(tmp_path: Path) -> Path:
    """Its steps have 8,192, 512 and 512 outputs, and 128 and 256 bytes of weights."""
    return timed.chain(tmp_path / "m.tflite", [1, 32, 2], "ABS")


def test_cycles_add_up(model: Path, tmp_path: Path) -> None:
    plan = timed.plan(model, timed.profile(tmp_path), *SPEED, "--keep-inputs")
    checks.assert_sound(plan)
    kernels = [8192 * 50, 512 * 50, 512 * 30]
    for step, cycles in zip(plan["steps"], kernels, strict=True):
        assert cycles <= step["cycles"] < cycles + A_CALL
    assert [step["macs"] for step in plan["steps"]] == [8192, 16384, 0]
    assert sum(kernels) < plan["cycles"] < sum(kernels) + 4 * A_CALL
    assert plan["cost"] == plan["cycles"]
    assert plan["milliseconds"] == pytest.approx(plan["cycles"] / 1000)
    assert kernels[0] < plan["longest_gap_cycles"] < kernels[0] + 2 * A_CALL
    assert plan["timed_core"] == "cortex-m4"


def test_wait_states_reach_the_plugin(model: Path, tmp_path: Path) -> None:
    plan = timed.plan(model, timed.profile(tmp_path, flash={"wait_states": 3}), *SPEED)
    assert 8192 * 53 <= plan["steps"][0]["cycles"] < 8192 * 53 + A_CALL


def test_each_band_is_a_further_call(model: Path, tmp_path: Path) -> None:
    plan = timed.plan(model, timed.profile(tmp_path))
    assert [(group["band"], group["turns"]) for group in plan["groups"]] == [(1, 16)]
    kernel = 8192 * 100 + 15 * 200
    assert kernel < plan["steps"][0]["cycles"] < kernel + 16 * A_CALL
    assert 512 * 100 < plan["longest_gap_cycles"] < 512 * 100 + 200 + 2 * A_CALL


def test_flash_has_each_table_and_piece_once(model: Path, tmp_path: Path) -> None:
    plan = timed.plan(model, timed.profile(tmp_path), *SPEED)
    assert plan["flash_bytes"] - plan["code_bytes"] == 4 * (128 + 256)
    assert 1500 + 3 * 40 < plan["code_bytes"] < 1500 + 3 * 40 + 400
    assert 1000 < plan["stack_bytes"] < 1100


@pytest.mark.parametrize("flags", [(), SPEED, ("--constants-in-arena",)], ids=str)
@pytest.mark.parametrize("profile", ["mcu", "cortex-m4"])
def test_constants_are_those_that_emit_writes(
    profile: str, flags: tuple[str, ...], tmp_path: Path
) -> None:
    plan = cli.plan(EXAMPLE, profile, *flags)
    cli.toolkit("emit", EXAMPLE, "--target-profile", profile, *flags, "-o", tmp_path, "--name", "n")
    text = (tmp_path / "n_constants.h").read_text()
    arrays = re.findall(r"\((\d+)\) static const (?:float|u?int(\d+)_t) \w+\[(\d+)\]", text)
    written = sum(int(bits or 32) // 8 * int(count) for _, bits, count in arrays)
    padding = sum(max(int(alignment), 4) for alignment, _, _ in arrays)
    assert written <= plan["flash_bytes"] - (plan["code_bytes"] or 0) <= written + padding


def test_a_kernel_without_a_cost_leaves_the_constants(tmp_path: Path) -> None:
    model, board = timed.chain(tmp_path / "m.tflite", [1, 32], "NEG"), timed.profile(tmp_path)
    plan = timed.plan(model, board, *SPEED)
    checks.assert_sound(plan)
    assert [step["cycles"] is None for step in plan["steps"]] == [False, True]
    for key in ("cycles", "milliseconds", "longest_gap_cycles", "stack_bytes", "code_bytes"):
        assert plan[key] is None
    assert plan["flash_bytes"] == 4 * 128
    summary = timed.run("plan", model, board).stdout
    assert "the code is unknown" in summary
    assert "'timed' gives no cost for operator 1 (NEG)" in summary


def test_the_summaries_call_it_an_estimate(model: Path, tmp_path: Path) -> None:
    board = timed.profile(tmp_path, core="cortex-m7")
    plan = timed.plan(model, board)
    sentence = rf"an estimated \d+ ms \({plan['cycles']:,} cycles at 1 MHz\)"
    report = tmp_path / "report.html"
    for text in (
        timed.run("plan", model, board, "--report", report).stdout,
        timed.run("emit", model, board, "-o", tmp_path / "out").stdout,
        report.read_text(),
    ):
        assert re.search(sentence, text)
        assert "by the timings of cortex-m4" in text
        assert f"{plan['flash_bytes']:,}" in text


def test_without_a_clock_there_are_only_cycles(model: Path, tmp_path: Path) -> None:
    plan = timed.plan(model, timed.profile(tmp_path, clock=None))
    assert plan["cycles"] > 0
    assert "milliseconds" not in plan


def test_tflm_has_the_size_of_its_file(tmp_path: Path) -> None:
    plan = cli.plan(EXAMPLE, "cortex-m4", "-o", tmp_path / "planned.tflite")
    assert plan["flash_bytes"] == (tmp_path / "planned.tflite").stat().st_size
    assert plan["cycles"] is None


def counted_loop(turns: int) -> Model:
    def values() -> list[Tensor]:
        return [Tensor([], "int32"), Tensor([1, 100])]

    test, body = Subgraph(inputs=values()), Subgraph(inputs=values())
    test.outputs = [
        test.add("LESS", [test.inputs[0], constant(turns, "int32")], Tensor([], "bool"))
    ]
    count, x = body.inputs
    body.outputs = [
        body.add("ADD", [count, constant(1, "int32")], Tensor([], "int32"), Options("Add")),
        body.add("ABS", [x], Tensor(x.shape)),
    ]
    main = Subgraph(inputs=[Tensor([1, 100])])
    results = values()
    options = Options("While", cond_subgraph_index=1, body_subgraph_index=2)
    main.operators.append(
        Operator("WHILE", [constant(0, "int32"), main.inputs[0]], results, options)
    )
    main.outputs = results[1:]
    return Model([main, test, body])


def test_a_counted_loop_runs_its_body_so_often(tmp_path: Path) -> None:
    plan = timed.plan(counted_loop(7).save(tmp_path / "m.tflite"), timed.profile(tmp_path))
    (step,) = (step for step in plan["steps"] if step["operator"] == "ABS")
    assert 7 * 3000 <= step["cycles"] < 7 * (3000 + A_CALL)
    assert plan["cycles"] > step["cycles"]
    assert plan["longest_gap_cycles"] < plan["cycles"] / 4


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["mcu", "cortex-m0plus"])
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("chain", ()),
        ("chain", ("--stream-input",)),
        ("chain", ("--constants-in-arena", *SPEED)),
        ("looping", ()),
        ("accumulating", ()),
    ],
    ids=str,
)
def test_the_hosts_code_is_within_its_bounds(
    name: str, flags: tuple[str, ...], profile: str, tmp_path: Path
) -> None:
    model = tmp_path / "net.tflite"
    if name == "chain":
        timed.chain(model, [1, 19, 16, 13, 19, 16, 13, 19, 16, 1], side=6)
    else:
        getattr(small_models, name)().save(model)
    board = cli.write_json(tmp_path / "board.json", {"extends": profile, "plugins": ["mcu"]})
    plan = cli.plan(model, board, *flags)
    result = cli.toolkit("measure", model, "--target-profile", board, *flags, "--json", "-")
    measured = json.loads(result.stdout)
    assert measured["flash_bytes"] <= plan["flash_bytes"] <= 1.05 * measured["flash_bytes"]
    assert measured["stack_bytes"] <= plan["stack_bytes"]
    assert plan["cycles"] == pytest.approx(measured["cycles"], rel=0.15)


def test_other_estimates_leave_a_stored_plan_good(model: Path, tmp_path: Path) -> None:
    board = timed.profile(tmp_path)
    plan = timed.plan(model, board, "--latency-budget", "1s")
    plan["planned_for"]["profile"]["flash"] = {"wait_states": 50}
    stored = cli.write_json(tmp_path / "plan.json", plan)
    verified = cli.toolkit("verify", model, "--plan", stored, *timed.PLUGIN_PATH)
    assert verified.stderr == ""
    emitted = cli.toolkit("emit", model, "--plan", stored, "-o", tmp_path / "c", *timed.PLUGIN_PATH)
    assert "by today's estimates, the plan takes an estimated" in emitted.stderr


def test_a_plugins_error_names_the_operator(model: Path, tmp_path: Path) -> None:
    board = timed.profile(tmp_path, plugins=[{"name": "timed", "options": {"fault": "error"}}])
    error = timed.run("plan", model, board, exit_code=cli.BAD_INPUT).stderr
    assert "operator 0 (CONV_2D): plugin timed: the table of costs is missing" in error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("none", "estimated but not measured"),
        ("error", "the table of costs is missing"),
        ("nameless", "has no name"),
        ("unstable", "another cost the second time"),
        ("free", "takes 0 cycles"),
        ("long_call", "call_cycles is above cycles"),
    ],
)
def test_check_plugin_finds_wrong_costs(fault: str, reason: str) -> None:
    flags = ["--check", "cost", "--option", f"fault={fault}", "--json", "-"]
    code = cli.DONE if fault == "none" else cli.BAD_INPUT
    result = cli.toolkit("check-plugin", timed.FOLDER / "timed.so", *flags, exit_code=code)
    assert reason in json.loads(result.stdout)["checks"][-1]["reason"]
