"""What `plan --hop` says, stores and refuses."""

import json
import re

import pytest

from support import checks, cli, firmware
from support.sliding_models import by_width, flat, spotter, two_sensors
from support.streams import Stream

BOARD = "stm32l4r5"  # It runs at 120 MHz.


def summary(model, profile, *flags, exit_code=cli.DONE):
    return cli.toolkit("plan", model, "--target-profile", profile, *flags, exit_code=exit_code)


def test_the_json_describes_the_hop(tmp_path):
    model = spotter(tmp_path).model
    plan = cli.plan(model, BOARD, "--hop", 2, "--hop-rate", 12.5)
    checks.schema("plan").validate(plan)
    hop = plan["hop"]
    assert (hop["frames"], hop["window_frames"], hop["hops_to_fill"]) == (2, 11, 6)
    assert hop["windows"] == [{"shape": [1, 11, 6, 1], "axis": 1}]
    assert hop["whole_macs"] == 11 * 6 * 4 * 9 + 9 * 6 * 4 * 12 + 9 * 6 * 4 * 5
    assert hop["core_share"] == pytest.approx(plan["cycles"] * 12.5 / 120e6)
    assert "hop" not in cli.plan(model, BOARD)


def test_the_summary_sets_a_hop_beside_the_whole_model(tmp_path):
    model = flat(tmp_path).model
    flags = ("--hop", 2, "--hop-rate", 500)
    plan, text = cli.plan(model, BOARD, *flags), summary(model, BOARD, *flags).stdout
    hop = plan["hop"]
    assert "2 new frames of a window of 12. Time is axis 1 of [1,48], where a frame takes 4" in text
    assert re.search(rf"multiply-accumulates +{plan['macs']:,} +{hop['whole_macs']:,} ", text)
    times = re.search(r"estimated milliseconds +([\d.]+) +([\d.]+)", text).groups()
    expected = [plan["milliseconds"], hop["whole_milliseconds"]]
    assert list(map(float, times)) == pytest.approx(expected, rel=0.01)
    assert f"for {hop['kept_layers']} of {hop['layers']} layers" in text
    assert f"the state takes {plan['state_bytes']:,} bytes" in text
    assert f"an estimated {100 * hop['core_share']:.1f}% of the core.\n" in text


@pytest.mark.parametrize(
    ("profile", "rate", "words"),
    [
        (BOARD, 1e6, "CANNOT KEEP UP"),
        ("cortex-m4", 50, 'has no "clock", so the share of the core is unknown'),
        ("linux", 50, "the share of the core is unknown: "),
    ],
)
def test_it_says_when_the_share_is_too_high_or_unknown(profile, rate, words, tmp_path):
    assert words in summary(spotter(tmp_path).model, profile, "--hop", 1, "--hop-rate", rate).stdout


def test_the_latency_budget_is_for_one_hop(tmp_path):
    model = spotter(tmp_path).model
    flags = ("--hop", 1, "--optimize", "speed", "--latency-budget")
    microseconds = 1000 * cli.plan(model, BOARD, *flags, "1s")["milliseconds"]
    assert cli.plan(model, BOARD, *flags, f"{1.01 * microseconds}us")["fits"]
    refusal = summary(model, BOARD, *flags, f"{microseconds / 2}us", exit_code=cli.CANNOT_DEPLOY)
    assert "for a hop; the limit is" in refusal.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--hop 0", "a whole number from 1"),
        ("--hop 1.5", "a whole number from 1"),
        ("--hop 1 --hop-axis 16", "from 0 to 15"),
        ("--hop 1 --hop-rate nan", "hops in a second"),
        ("--hop 1 --hop-rate 0", "hops in a second"),
        ("--hop-rate 50", "--hop-rate needs --hop"),
        ("--hop-axis 1", "--hop-axis needs --hop"),
        ("--hop 1 --runtime tflm", "use --runtime native"),
        ("--hop 1 --stream-input", "--hop excludes --stream-input"),
    ],
)
def test_wrong_flags_are_refused(flags, cause, tmp_path):
    model = spotter(tmp_path).model
    assert cause in summary(model, "mcu", *flags.split(), exit_code=cli.WRONG_USAGE).stderr


@pytest.mark.parametrize("build", [by_width, two_sensors])
def test_a_stored_plan_verifies_runs_and_emits(build, tmp_path):
    stream = Stream(build(tmp_path), 3, 20)
    model, flags = stream.slide.model, (*stream.flags, "--hop-rate", 50)
    path = cli.write_json(tmp_path / "plan.json", cli.plan(model, BOARD, *flags))
    cli.toolkit("verify", model, "--plan", path)
    printed = stream.assert_run_gives_expected(tmp_path, "--plan", path, "--check")
    assert "On 20 windows, every output equals" in printed

    fresh = firmware.emit(model, BOARD, tmp_path / "fresh", *flags)
    stored = tmp_path / "stored"
    printed = cli.toolkit("emit", model, "--plan", path, "-o", stored, "--name", "net").stdout
    assert "At 50 hops a second" in printed
    for name in ("net.h", "net.c", "net_constants.h"):
        assert (stored / name).read_text() == (fresh / name).read_text()


def shorter_window(plan):
    plan["hop"]["window_frames"] = plan["hop"]["windows"][0]["shape"][1] = 8


def without_hop(plan):
    del plan["hop"], plan["planned_for"]["hop"]


def other_shift(plan):
    plan["graph"]["subgraphs"][0]["operators"][0]["options"]["shift"] = 1


def state_read_early(plan):
    plan["steps"][:2] = plan["steps"][1::-1]


EDITS = {
    "'hop' is missing": lambda plan: plan.pop("hop"),
    "the plan was made for 0": lambda plan: plan["planned_for"].pop("hop"),
    "the plan was made for 2": lambda plan: plan["hop"].update(frames=1),
    "the plan has 1 input": lambda plan: plan["hop"].update(windows=[]),
    "does not slide by the plan's input": lambda plan: plan["hop"]["windows"][0].update(axis=2),
    "have been edited": shorter_window,
    "is missing": without_hop,
    "changed after the plan was made": other_shift,
    "after 0 writes, but in the model after 1": state_read_early,
}


def assert_is_refused(model, plan, cause, folder):
    path = cli.write_json(folder / "plan.json", plan)
    for command, *flags in ["verify"], ["run"], ["emit", "-o", folder / "out"]:
        refusal = cli.toolkit(command, model, "--plan", path, *flags, exit_code=cli.BAD_INPUT)
        assert cause in refusal.stderr
    assert not (folder / "out").exists()


@pytest.mark.parametrize("cause", EDITS)
def test_an_edited_hop_is_refused(cause, tmp_path):
    model = spotter(tmp_path).model
    plan = cli.plan(model, "mcu", "--hop", 2)
    EDITS[cause](plan)
    assert_is_refused(model, plan, cause, tmp_path)


def test_the_hop_of_another_plan_is_refused(tmp_path):
    """Its frames are alike, but its window is shorter, so outputs would come too early."""
    model, shorter = spotter(tmp_path).model, spotter(tmp_path, frames=8).model
    plan, other = (cli.plan(one, "mcu", "--hop", 2) for one in (model, shorter))
    assert_is_refused(model, plan | {"hop": other["hop"]}, "another plan's", tmp_path)
    assert_is_refused(model, other, "the plan is stale", tmp_path)


def test_a_plan_without_its_graph_is_made_again_as_a_hop(tmp_path):
    stream = Stream(spotter(tmp_path), 2, 20)
    plan = cli.plan(stream.slide.model, "mcu", *stream.flags) | {"graph": None}
    path = cli.write_json(tmp_path / "plan.json", plan)
    assert "Used a new plan" in stream.assert_run_gives_expected(tmp_path, "--plan", path)


def test_a_build_config_takes_the_flags(tmp_path):
    config = {
        "models": [by_width(tmp_path).model.name],
        "targets": [BOARD],
        "options": {"hop": 3, "hop_axis": 2, "hop_rate": 12.5},
        "outputs": ["json", "c"],
    }
    checks.schema("build").validate(config)
    cli.toolkit("build", cli.write_json(tmp_path / "build.json", config))
    (path,) = tmp_path.glob("out/**/plan.json")
    hop = json.loads(path.read_text())["hop"]
    assert (hop["frames"], hop["windows"][0]["axis"], hop["rate"]) == (3, 2, 12.5)
    assert "int by_width_push(" in path.with_name("by_width.h").read_text()
