"""`emit --cycles-main`, on QEMU, where each instruction lasts a known number of ticks."""

import re

import pytest

from support import cli, firmware, small_models
from support.measure import measure
from support.paths import EXAMPLE

pytestmark = pytest.mark.slow

TICKS_PER_INSTRUCTION = 3.2  # 128 ns at 25 MHz


@pytest.mark.parametrize(("core", "counter"), [("cortex-m0plus", "SysTick"), ("cortex-m4", "DWT")])
def test_each_step_gets_its_ticks(tmp_path, core, counter):
    folder = firmware.emit(EXAMPLE, core, tmp_path / "out", "--cycles-main")
    # QEMU's DWT does not count, so the board's own counter stands in for it.
    source = folder / "net_cycles.c"
    source.write_text(source.read_text().replace("0xE0001004u", "0x40028018u"))
    printed = firmware.printed_cycles(folder, core)
    assert printed.startswith(f"net, by {counter}\n")

    rows = re.findall(r"^ +(\d+)  \d+ (\w+) ", printed, re.M)
    steps = measure(EXAMPLE, core)["steps"]
    assert [operator for _, operator in rows] == [
        step.get("custom_name", step["operator"]) for step in steps
    ]
    for (ticks, _), step in zip(rows, steps, strict=True):
        expected = pytest.approx(step["instructions"], rel=0.2, abs=1000)  # the input differs
        assert int(ticks) / TICKS_PER_INSTRUCTION == expected
    assert f" {sum(int(ticks) for ticks, _ in rows)}  in all steps" in printed


@pytest.mark.parametrize(
    "flags",
    [["--stream-input", "--hook"], ["--external-inputs", "--external-scratch", "--caller-arena"]],
)
def test_it_runs_every_model_whatever_the_api(tmp_path, flags):
    models = [EXAMPLE, small_models.accumulating().save(tmp_path / "sums.tflite")]
    output = ["-o", tmp_path / "out", "--name", "net", "--target-profile", "cortex-m4"]
    cli.toolkit("emit", *models, *output, "--cycles-main", *flags)
    titles = re.findall(r"^net.*", firmware.printed_cycles(tmp_path / "out", "cortex-m4"), re.M)
    assert titles == ["net_digits_int8, by SysTick", "net_sums, by SysTick"]

    cli.toolkit("emit", *models, *output)
    assert not (tmp_path / "out/net_cycles.c").exists()


def test_a_call_that_outlasts_systick_is_marked(tmp_path):
    folder = firmware.emit(
        small_models.chain(1).save(tmp_path / "one.tflite"),
        "mcu",
        tmp_path / "out",
        "--cycles-main",
    )
    delay = "TK_STEP net_step_0(void) { for (volatile int i = 0; i < 1500000; ++i) {}"
    source = folder / "net.c"
    source.write_text(source.read_text().replace("TK_STEP net_step_0(void) {", delay))
    assert len(re.findall(r" >\d{8}  ", firmware.printed_cycles(folder, "cortex-m4"))) == 2
