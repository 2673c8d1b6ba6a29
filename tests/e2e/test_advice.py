"""The verdict comes first, and each flag that a misfit advises makes the plan fit."""

import re

import pytest

from support import cli, corpus, timed
from support.paths import EXAMPLE

BOARD = "stm32l4r5"


def misfit(model, profile, *flags):
    command = ["plan", model, "--target-profile", profile, *flags]
    return cli.toolkit(*command, exit_code=cli.CANNOT_DEPLOY)


def follow(advice, given):
    """Returns the flags of a user who had given these, and does as advised."""
    added, *removed = re.split(r",? ?without ", advice)
    flags = dict(given)
    for flag, value in re.findall(r"(--\S+)(?: ([^-]\S*))?", added):
        flags[flag] = value
    for flag in removed:
        del flags[flag]
    return flags


def words(flags):
    return [word for pair in flags.items() for word in pair if word != ""]


def check_advice(model, profile, given):
    """Plans with each piece of advice, holds its figures to that plan, and returns them all."""
    missed = cli.plan(model, profile, *words(given), exit_code=cli.CANNOT_DEPLOY)
    error = misfit(model, profile, *words(given)).stderr
    options = dict(re.findall(r"^  (\S.*)\n((?:      .*\n?)+)", error, re.M))
    for advice, text in options.items():
        plan = cli.plan(model, profile, *words(follow(advice, given)))
        assert plan["fits"]
        if missed["shortfall_bytes"]:
            assert f"It then takes {plan['ram_bytes']:,} bytes of RAM" in text
        if missed["cycles"] and plan["cycles"]:
            percent = 100 * (plan["cycles"] / missed["cycles"] - 1)
            assert percent < 0.05 or f"{percent:.1f}% more time" in text
            assert ("% more time" in text) == (percent > 0)
            more = plan["flash_bytes"] - missed["flash_bytes"]
            assert (f"{more:,} more bytes of flash" in text) == (more > 0)
        else:
            assert "The change in time" in text
    return options


def test_the_verdict_and_the_three_needs_come_first():
    plan = cli.plan(EXAMPLE, BOARD, "--budget", "2K", "--flash-budget", "64K")
    flags = ["--budget", "2K", "--flash-budget", "64K", "--latency-budget", "10ms"]
    lines = cli.toolkit("plan", EXAMPLE, "--target-profile", BOARD, *flags).stdout.splitlines()
    assert lines[:5] == [
        f"{EXAMPLE.name} fits on {BOARD}.",
        f"  RAM    It needs {plan['ram_bytes']:,} bytes of the 2,048 available. "
        f"The stack takes at most another {plan['stack_bytes']:,}.",
        f"  Time   A run takes an estimated {plan['cycles'] / 120_000:.2f} ms "
        f"({plan['cycles']:,} cycles at 120 MHz), within the 10.0 ms allowed.",
        f"  Flash  It needs an estimated {plan['flash_bytes']:,} bytes of the 65,536 available.",
        "",
    ]


def test_a_misfit_says_what_it_takes_too_much_of(tmp_path):
    model = timed.chain(tmp_path / "m.tflite", [1, 32, 16, 1])
    flags = [*timed.PLUGIN_PATH, "--flash-budget", "1K", "--latency-budget", "1ms"]
    result = misfit(model, timed.profile(tmp_path), *flags)
    verdict, ram, time, flash = result.stdout.splitlines()[:4]
    assert verdict == "m.tflite does not fit on board: it takes too much time and flash."
    assert "more than" not in ram
    assert time.endswith("which is over the 1.00 ms allowed.")
    assert flash.endswith("more than the 1,024 available.")
    # The layers have 8,192, 4,096 and 256 outputs, and 128, 2,048 and 64 bytes of weights.
    assert "No flag makes it fit. The least reached is " in result.stderr
    assert "The largest layer is operator 1 (CONV_2D)" in result.stderr
    assert "The slowest layer is operator 0 (CONV_2D)" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "needed"),
    [
        ({}, "--stream-input"),
        ({}, "--external-inputs"),
        ({"--runtime": "tflm"}, "--overlap"),
        ({"--keep-inputs": "", "--no-rewrite": ""}, "--stream-input, without --keep-inputs"),
    ],
)
def test_each_advised_flag_meets_the_budget(given, needed, tmp_path):
    model, profile = timed.chain(tmp_path / "m.tflite", [8, 8, 1]), BOARD
    if "--runtime" in given:
        model, profile = EXAMPLE, "mcu"
    budget = cli.plan(model, profile, *words(follow(needed, given)))["ram_bytes"]
    options = check_advice(model, profile, given | {"--budget": budget})
    assert re.search("Your code|must be built", options[needed])


@pytest.mark.slow
def test_a_pair_is_advised_where_no_flag_is_enough(tmp_path):
    """The input and the output take 8,192 bytes each, and a row of either 512."""
    model = timed.chain(tmp_path / "m.tflite", [8, 4, 8])
    options = check_advice(model, BOARD, {"--budget": "4K"})
    assert list(options) == ["--stream-output --stream-input", "--stream-output --external-inputs"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("onnx/netkit_uib_skip_f32.onnx", "--io-layout nhwc --stream-output --external-inputs"),
        (None, "--max-recompute 1.25"),
    ],
)
def test_a_changed_model_has_the_advised_figures(name, needed):
    model = corpus.shared(f"models/{name}") if name else EXAMPLE
    budget = cli.plan(model, BOARD, *needed.split())["ram_bytes"]
    assert needed in check_advice(model, BOARD, {"--budget": budget})


@pytest.mark.slow
def test_the_least_that_was_reached_can_be_planned(tmp_path):
    model = timed.chain(tmp_path / "m.tflite", [8, 4, 8])
    error = misfit(model, BOARD, "--budget", 64).stderr
    least, flags, rest = re.search(
        r"reached is (\S+) bytes of RAM, with (.*)\.\n(.*)", error
    ).groups()
    assert f"{cli.plan(model, BOARD, *flags.split())['ram_bytes']:,}" == least
    assert "The peak is at operator " in rest


@pytest.mark.parametrize("command", ["plan", "run", "emit", "measure"])
def test_the_help_begins_with_the_common_flags(command):
    groups = cli.toolkit(command, "--help").stdout.split("\n\n")[2:-1]
    assert groups[0].startswith("Common flags:\n  --target-profile ")
    assert "--budget " in groups[0]
    assert len(re.findall(r"^  -", groups[0], re.M)) <= 12
    assert groups[1].startswith("To use less RAM:")
    assert "--strategy " in groups[-1]
