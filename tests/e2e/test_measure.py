"""`toolkit measure` as a user meets it. test_measure_timings.py has the cycles."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import checks, cli, firmware, small_models
from support.inputs import inputs_of
from support.measure import assembly_step, compiler_with_steps, measure
from support.model import Model, Subgraph, Tensor, constant
from support.paths import BUILD, EXAMPLE

slow = pytest.mark.slow

CMSIS_NN = Path(os.environ.get("TOOLKIT_CMSIS_NN_INCLUDE", "/absent/Include")).parent


def board(tmp_path, **keys):
    return cli.write_json(tmp_path / "board.json", {"extends": "cortex-m4", **keys})


def complaint(*arguments, exit_code=cli.BAD_INPUT, env=None):
    return cli.toolkit("measure", *arguments, exit_code=exit_code, env=env).stderr


@slow
@pytest.mark.parametrize("core", firmware.BOARDS)
def test_the_figures_are_those_of_the_boards_own_counter(tmp_path, core):
    feed = inputs_of(EXAMPLE)
    np.save(tmp_path / "input.npy", feed[0])
    figures = measure(EXAMPLE, core, "--input", tmp_path / "input.npy")
    checks.schema("measure").validate(figures)
    run = firmware.run_network(firmware.emit(EXAMPLE, core, tmp_path / "out"), core, [feed])
    assert figures["matches"]
    assert figures["timed_as"] == core
    assert figures["instructions"] == run.measurements[0].instructions
    assert figures["stack_bytes"] == run.measurements[0].stack_bytes
    assert figures["ram_bytes"] == run.image.ram_bytes


@slow
def test_the_parts_add_up_and_follow_the_plan():
    figures, plan = measure(EXAMPLE, "stm32l4r5"), cli.plan(EXAMPLE, "stm32l4r5")
    checks.schema("measure").validate(figures)
    steps, functions = figures["steps"], figures["functions"]
    assert [step["kernel"] for step in steps] == [step["kernel"] for step in plan["steps"]]
    assert sum(step["macs"] for step in steps) == plan["macs"]
    for key in ("instructions", "cycles", "flash_stall_cycles"):
        assert sum(step[key] for step in [*steps, figures["between_steps"]]) == figures[key] > 0
        assert sum(function[key] for function in functions) == figures[key]
    assert figures["milliseconds"] == pytest.approx(figures["cycles"] / 120_000)
    assert figures["ram_bytes"] == plan["ram_bytes"]

    symbols = [*functions, *(item for item in figures["data"] if item["memory"] == "flash")]
    padding = figures["flash_bytes"] - sum(symbol["bytes"] for symbol in symbols)
    assert 0 <= padding < 8 * len(symbols)
    assert not [symbol for symbol in symbols if symbol["symbol"].startswith(("rig_", "main"))]


BANKS = [
    {"name": "fast", "size": 600, "section": ".bss.fast"},
    {"name": "code", "size": "1M", "cost": 5, "section": ".sdram", "unaligned_access": False},
]


@slow
@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        (["--stream-input"], {}),
        (["--external-inputs", "--external-scratch"], {}),
        (["--constants-in-arena"], {}),
        ([], {"memories": BANKS}),
    ],
)
def test_it_follows_the_planning_flags(tmp_path, flags, keys):
    assert measure(EXAMPLE, board(tmp_path, **keys), *flags)["matches"]


@slow
def test_a_loops_steps_count_each_turn_and_state_is_kept(tmp_path):
    np.save(tmp_path / "three.npy", np.float32([3]))
    model = small_models.counting().save(tmp_path / "counting.tflite")
    counting = measure(model, "mcu", "--input", tmp_path / "three.npy")
    assert counting["matches"]
    calls = {step["operator"]: step["calls"] for step in counting["steps"]}
    assert calls == {"WHILE": 0, "NOT_EQUAL": 4, "SUB": 3}
    assert measure(small_models.accumulating().save(tmp_path / "sums.tflite"), "mcu")["matches"]


@slow
def test_a_model_may_need_more_ram_than_the_usual_board_has(tmp_path):
    graph = Subgraph()
    x = Tensor([1, 1_200_000], "float32")
    graph.inputs = [x]
    graph.outputs = [graph.add("ADD", [x, constant([2], "float32")], Tensor(x.shape, "float32"))]
    figures = measure(Model([graph]).save(tmp_path / "wide.tflite"), "cortex-m4")
    assert figures["matches"]
    assert figures["ram_bytes"] >= 4_800_000


@slow
def test_a_stored_plan_is_measured_and_the_build_is_kept(tmp_path):
    plan = cli.write_json(tmp_path / "plan.json", cli.plan(EXAMPLE, "stm32h743", "--keep-inputs"))
    kept, figures = tmp_path / "a b,c", tmp_path / "figures.json"
    for _ in range(2):
        flags = ["--plan", plan, "--keep", kept, "--json", figures, "-v"]
        printed = cli.toolkit("measure", EXAMPLE, *flags).stdout
    assert "built and timed as a cortex-m4: the outputs match" in printed
    assert "at 480 MHz" in printed
    assert "net_invoke" in printed
    assert f"{json.loads(figures.read_text())['cycles']:,}" in printed
    assert {"net.c", "image.elf", "image.lst", "image.map"} <= {
        file.name for file in kept.iterdir()
    }


@slow
@pytest.mark.parametrize(
    ("core", "program", "message"),
    [
        ("cortex-m4", "", "differs from the host's in 2 of 2 elements, first at index 0"),
        ("cortex-m0plus", "adds r0, #1; ldr r1, [r0]", "fault at 0x"),
        ("cortex-m4", "no_such_instruction", "the emitted C does not build"),
    ],
)
def test_a_faulty_kernel_fails_the_command(tmp_path, core, program, message):
    model = small_models.chain(1).save(tmp_path / "chain.tflite")
    env = compiler_with_steps(tmp_path, [assembly_step(0, program, "nop")])
    assert message in complaint(model, "--target-profile", core, env=env)


@slow
def test_a_signal_stops_the_emulator_and_leaves_no_files(tmp_path):
    model = small_models.chain(1).save(tmp_path / "chain.tflite")
    (scratch := tmp_path / "scratch").mkdir()
    env = compiler_with_steps(tmp_path, [assembly_step(0, "1: b 1b")]) | {"TMPDIR": str(scratch)}
    command = [BUILD / "bin/toolkit", "measure", model, "--target-profile", "mcu"]
    with subprocess.Popen(command, env=os.environ | env) as process:
        while process.poll() is None and not list(scratch.glob("*/report")):
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("missing", "package"),
    [("arm-none-eabi-gcc", "gcc-arm-none-eabi"), ("qemu-system-arm", "qemu-system-arm")],
)
def test_a_missing_tool_is_named_with_its_package(tmp_path, missing, package):
    for tool in {"arm-none-eabi-gcc", "arm-none-eabi-objdump", "qemu-system-arm"} - {missing}:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    message = complaint(EXAMPLE, "--target-profile", "mcu", env={"PATH": str(tmp_path)})
    assert f"PATH: {missing}\n" in message
    assert f"apt install {package}" in message


def test_what_cannot_be_measured_is_refused(tmp_path):
    for flags, message in [
        (["linux"], "a 64-bit processor"),
        ([board(tmp_path, core="xtensa")], "is for 'xtensa'"),
        (["mcu", "--budget", "10"], "digits_int8.tflite"),
    ]:
        assert message in complaint(EXAMPLE, "--target-profile", *flags, exit_code=3)


def test_no_file_of_the_users_is_replaced(tmp_path):
    (notes := tmp_path / "net.c").write_text("mine")
    assert "not replace" in complaint(EXAMPLE, "--target-profile", "mcu", "--json", notes)
    assert "name a new folder" in complaint(EXAMPLE, "--target-profile", "mcu", "--keep", tmp_path)
    assert list(tmp_path.iterdir()) == [notes]
    assert notes.read_text() == "mine"


def library_only(tmp_path, core):
    plugins = [{"name": "cmsisnn", "options": {"library_only": True}}, "mcu"]
    return board(tmp_path, extends=core, plugins=plugins)


def test_emit_lists_the_librarys_files(tmp_path):
    profile = library_only(tmp_path, "cortex-m4")
    printed = cli.toolkit(
        "emit", EXAMPLE, "--target-profile", profile, "-o", tmp_path / "out"
    ).stdout
    files = printed.partition("Of cmsis-nn, compile these files:")[2].split()
    assert "Source/SoftmaxFunctions/arm_softmax_s8.c" in files
    assert "Source/SoftmaxFunctions/arm_nn_softmax_common_s8.c" in files
    assert not [file for file in files if "svdf" in file]


@slow
@pytest.mark.skipif(not (CMSIS_NN / "Source").is_dir(), reason="CMSIS-NN's sources are not there")
@pytest.mark.parametrize("core", ["cortex-m3", "cortex-m55"])
def test_those_files_are_enough(tmp_path, core):
    figures = measure(EXAMPLE, library_only(tmp_path, core), "--cmsis-nn", CMSIS_NN)
    assert figures["matches"]
    assert "arm_softmax_s8" in [function["symbol"] for function in figures["functions"]]


def test_a_plan_that_calls_cmsis_nn_asks_for_it(tmp_path):
    profile = library_only(tmp_path, "cortex-m4")
    flags, env = ["--target-profile", profile], {"TOOLKIT_CMSIS_NN_INCLUDE": ""}
    message = complaint(EXAMPLE, *flags, env=env)
    assert "give --cmsis-nn" in message
    assert "only plugin is 'mcu'" in message
    assert "Include/arm_nnfunctions.h: no such" in complaint(
        EXAMPLE, *flags, "--cmsis-nn", tmp_path
    )


@pytest.mark.parametrize(
    "clock", [120_000_000, 1.2e8, "120MHz", "120 MHz", "0.12 ghz", "120000000"]
)
def test_a_clock_has_several_spellings(tmp_path, clock):
    profile = board(tmp_path, clock=clock)
    checks.schema("profile").validate(json.loads(profile.read_text()))
    assert '"clock": 120000000' in json.dumps(cli.plan(EXAMPLE, profile))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"clock": "120"}, "clock: expected a frequency"),
        ({"clock": "nan MHz"}, "clock: expected a frequency"),
        ({"clock": 80}, "clock: expected a frequency"),
        ({"flash": {"reserved": "2K"}}, "flash.reserved: needs the flash's"),
        ({"extends": "stm32l4r5", "flash": "64K"}, "that the base profile reserves"),
        ({"clock": 0}, "clock: expected a frequency"),
        ({"flash": {"size": "1K", "reserved": "2K"}}, "flash.reserved: is more than"),
        ({"flash": {"line_bytes": 24}}, "flash.line_bytes: must be a power of two"),
        ({"flash": {"wait_state": 2}}, "did you mean 'wait_states'"),
    ],
)
def test_a_wrong_clock_or_flash_is_refused(tmp_path, keys, message):
    assert message in complaint(EXAMPLE, "--target-profile", board(tmp_path, **keys))
