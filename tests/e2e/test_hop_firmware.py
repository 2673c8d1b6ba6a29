"""The emitted C of --hop, here and on emulated cores, against the whole model on TFLM."""

import re

import numpy as np
import pytest

from support import checks, cli, emitted, firmware, pushing, sliding_models
from support.measure import compiler_with_steps, measure
from support.sliding_models import by_width, flat, spotter, two_sensors
from support.streams import Stream

pytestmark = pytest.mark.slow


@firmware.each_core
def test_small_models_give_the_whole_models_outputs_after_a_reset(core, tmp_path):
    together = [Stream(build(tmp_path), 3, 200) for build in (spotter, flat, two_sensors)]
    assert pushing.faults_on(core, together, tmp_path / "together") == {}
    alone = Stream(by_width(tmp_path), 1, 200)
    assert pushing.faults_on(core, [alone], tmp_path / "alone", "--optimize", "speed") == {}


# All get 200 windows on each core in tests/benchmarks/hops.py.
@pytest.mark.parametrize(
    ("name", "windows", "cores"),
    [
        ("mlperf_kws_int8", 12, ["cortex-m4"]),
        ("mlperf_streaming_ww_int8", 100, ["cortex-m55"]),
        ("tflm_micro_speech", 30, []),
        ("silabs_kws_pacman_int8", 4, []),
    ],
)
def test_public_models_give_the_whole_models_outputs(name, windows, cores, tmp_path):
    stream = Stream(*sliding_models.public(name), windows)
    assert len(np.unique(stream.expected[0], axis=0)) > max(windows // 8, 1)
    stream.assert_run_gives_expected(tmp_path, "--target-profile", "mcu", *stream.flags, "--check")
    for core in cores:
        assert pushing.faults_on(core, [stream], tmp_path / core) == {}


def program_of(folder, source, compiler=("gcc", *emitted.STRICT, *emitted.SANITIZED)):
    (folder / "main.c").write_text(source)
    emitted.call(*compiler, *sorted(folder.glob("*.c")), "-lm", "-o", folder / "program")
    return folder / "program"


# Two streams take turns, each in an arena of its own. The second is stopped once, in hop 7.
TWO_STREAMS = r"""
#include <stdio.h>
#include <string.h>
#include "net.h"

static int stop_if(void* context, int step) { return step > 0 && *(const int*)context; }

int main(void) {
  __attribute__((aligned(16))) static uint8_t arenas[2][(NET_ARENA_BYTES + 15) / 16 * 16];
  __attribute__((aligned(16))) int8_t frames[NET_INPUT_0_BYTES + 16];
  memset(arenas, 0xA5, sizeof arenas);
  if (net_self_test(arenas[0]) != 0) return 1;
  net_reset(arenas[1]);
  for (int hop = 0; fread(frames, 1, NET_INPUT_0_BYTES, stdin) != 0; ++hop) {
    for (int side = 0; side < 2; ++side) {
      int stops = side == 1 && hop == 7;
      const int status = net_push(arenas[side], frames, stop_if, &stops);
      printf("%d", status);
      for (int i = 0; status == NET_OK && i < NET_OUTPUT_0_ELEMENTS; ++i)
        printf(" %d", net_output_0(arenas[side])[i]);
      printf("\n");
    }
  }
  return 0;
}
"""
STOPPED = 2


@pytest.mark.parametrize("flags", [[], ["--external-inputs"], ["--keep-inputs"]], ids=str)
def test_each_of_a_callers_arenas_has_its_own_window(flags, tmp_path):
    stream = Stream(spotter(tmp_path), 2, 20)
    options = ["--caller-arena", "--hook", "--self-test", *stream.flags, *flags]
    folder = firmware.emit(stream.slide.model, "mcu", tmp_path / "out", *options)
    given = b"".join(map(stream.new_frames, range(stream.hops)))
    as_cpp = [("g++", *emitted.AS_CPP)] * (flags == ["--keep-inputs"])
    lines = emitted.call(program_of(folder, TWO_STREAMS, *as_cpp), given=given).splitlines()
    found = [list(map(int, line.split())) for line in lines]

    filling = [[pushing.FILLING]] * 5
    unbroken = filling + [[pushing.OK, *scores] for scores in stream.expected[0][:, 0].tolist()]
    assert found[0::2] == unbroken
    assert found[1::2] == [*unbroken[:7], [STOPPED], *filling, *unbroken[13:]]


def test_the_header_has_the_figures_and_a_loop_that_compiles(tmp_path):
    slide = two_sensors(tmp_path)
    folder = firmware.emit(slide.model, "mcu", tmp_path / "out", "--hop", 3)
    names = ["HOP_FRAMES", "WINDOW_FRAMES", "HOPS_TO_FILL", "INPUT_1_TIME_AXIS", "INPUT_1_BYTES"]
    assert [firmware.macro(folder, f"NET_{name}") for name in names] == [3, 8, 3, 1, 12]
    plan = cli.plan(slide.model, "mcu", "--hop", 3)
    assert firmware.macro(folder, "NET_RAM_BYTES") == firmware.ram_bytes_of(plan)

    loop = "\n".join(re.findall(r"^ \*   (.*)", (folder / "net.h").read_text(), re.M))
    source = f"""#include <stdlib.h>
        #include <string.h>
        #include "net.h"
        static int reads;
        static void read_new_frames(int8_t* to, size_t count) {{ memset(to, ++reads, count); }}
        static void use(const int8_t* output) {{ exit(output != NULL ? reads : 0); }}
        int main(void) {{ int8_t input_0[9], input_1[12]; {loop} }}
    """
    emitted.call(program_of(folder, source), exit_code=2 * 3)


def test_the_self_test_takes_a_recording_and_sees_a_wrong_weight(tmp_path):
    stream = Stream(by_width(tmp_path), 2, 40)
    flags = ["--self-test", "--input", *stream.save(tmp_path), *stream.flags]
    folder = firmware.emit(stream.slide.model, "mcu", tmp_path / "out", *flags)
    source = '#include "net.h"\nint main(void) { return net_self_test() >= NET_WRONG_STEP; }\n'
    quick = ("gcc", *emitted.STRICT)
    emitted.call(program_of(folder, source.replace(">= NET_WRONG_STEP", "!= 0"), quick))
    constants = folder / "net_constants.h"
    weights = re.compile(r"(int8_t \w+\[72\] = \{)[^}]*")
    text, count = weights.subn(r"\g<1>1", constants.read_text())
    assert count != 0
    constants.write_text(text)
    emitted.call(program_of(folder, source, quick), exit_code=1)


def test_measure_counts_one_hop_within_the_plans_bounds(tmp_path):
    model = spotter(tmp_path).model
    flags = ("--hop", 2, "--hop-rate", 100)
    plan, figures = cli.plan(model, "stm32l4r5", *flags), measure(model, "stm32l4r5", *flags)
    checks.schema("measure").validate(figures)
    assert figures["matches"]
    assert figures["hop"] == {
        "frames": 2,
        "compared_windows": 16,
        "core_share": pytest.approx(figures["milliseconds"] / 10),
    }
    assert figures["cycles"] == pytest.approx(plan["cycles"], rel=0.25)
    assert figures["flash_bytes"] <= plan["flash_bytes"]
    assert figures["stack_bytes"] <= plan["stack_bytes"]
    assert figures["ram_bytes"] == pytest.approx(firmware.ram_bytes_of(plan), abs=8)


def test_measure_names_the_first_wrong_window(tmp_path):
    stream = Stream(spotter(tmp_path), 2, 3)
    env = compiler_with_steps(
        tmp_path, [f"TK_STEP net_step_{step}(void) {{ return 0; }}" for step in range(50)]
    )
    command = ["measure", stream.slide.model, "--target-profile", "cortex-m4", *stream.flags]
    flags = ["--optimize", "speed", "--input", *stream.save(tmp_path)]
    result = cli.toolkit(*command, *flags, env=env, exit_code=cli.BAD_INPUT)
    assert "one hop of 2 frames, and the outputs were compared on 3 windows" in result.stdout
    assert "on frames 1 to 11, output 0 ('scores') differs" in result.stderr


def test_cycles_main_times_one_hop(tmp_path):
    model = spotter(tmp_path).model
    folder = firmware.emit(model, "cortex-m4", tmp_path / "out", "--hop", 2, "--cycles-main")
    printed = firmware.printed_cycles(folder, "cortex-m4")
    assert printed.startswith("net, one hop, by SysTick\n")
    assert int(re.search(r"(\d+)  in all steps", printed)[1]) > 1000
