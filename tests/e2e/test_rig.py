"""The rig's measurements, on programs whose figures are known on paper."""

import struct

import numpy as np
import pytest

from support import firmware

# 2 * n + 6 instructions, and 200 bytes of stack.
COUNTED_LOOP = r"""
#include "rig.h"
uint32_t turns;
__attribute__((naked)) static int loop(void) {
  __asm__("ldr r0, =turns; ldr r0, [r0]; sub sp, #200; str r0, [sp]\n"
          "1: subs r0, #1; bne 1b; add sp, #200; bx lr");
}
int main(void) {
  for (rig_read(&turns, 4); turns > 0; rig_read(&turns, 4)) rig_measure(loop);
  return 0;
}
"""

# Keeps a running sum of its input. Its steps 0 and 2 take 10 and 2 * 30 instructions.
NETWORK = r"""
#include <stddef.h>
#include <stdint.h>
void net_trace(int step);
static volatile uint8_t arena[1000];
static uint32_t sum = 7;
static const uint8_t weights[30000] = {1, 2, 3};
void* net_input(int index) { return (void*)(arena + index); }
size_t net_input_bytes(int index) { return 1 + index; }
const void* net_output(int index) { return &sum + index; }
size_t net_output_bytes(int index) { return 4 + index; }
#define STEP(i, n) net_trace(i); __asm__ volatile(".rept " #n "\nnop\n.endr"); net_trace(-1)
int net_invoke(void) {
  STEP(0, 10); STEP(2, 30); STEP(2, 30);
  sum += weights[arena[0]];
  return 0;
}
"""


def build(tmp_path, text, core):
    (tmp_path / "main.c").write_text(text)
    return firmware.build([tmp_path / "main.c"], core, tmp_path / "main.elf")


@firmware.each_core
def test_instructions_and_stack_are_exact(tmp_path, core):
    turns = [1, 2, 3, 4, 5, 1001, 2_000_003]
    _, measured = firmware.run(build(tmp_path, COUNTED_LOOP, core), struct.pack("<8I", *turns, 0))
    assert [(m.instructions, m.stack_bytes) for m in measured] == [(2 * n + 6, 200) for n in turns]


@firmware.each_core
def test_a_network_reports_outputs_steps_and_sizes(tmp_path, core):
    (tmp_path / "net.c").write_text(NETWORK)
    (tmp_path / "net.h").write_text("#define NET_INPUT_COUNT 1\n#define NET_OUTPUT_COUNT 1\n")
    result = firmware.run_network(tmp_path, core, [[np.uint8([2])], [np.uint8([1])]])
    assert result.outputs == [[struct.pack("<I", 10)], [struct.pack("<I", 12)]]
    for measured in result.measurements:
        assert measured.by_step == pytest.approx({0: 10, 2: 60}, abs=2)
    assert result.image.ram_bytes == 1004
    assert 30_000 < result.image.flash_bytes < 31_500


def test_library_data_counts_as_ram(tmp_path):
    text = "#include <errno.h>\nint main(void) { return errno; }\n"
    assert build(tmp_path, text, "cortex-m4").ram_bytes > 0


@pytest.mark.parametrize(
    ("body", "message"), [("return 3;", "exit code 3"), ("__builtin_trap();", "fault at 0x")]
)
def test_a_failure_is_reported(tmp_path, body, message):
    image = build(tmp_path, f"int main(void) {{ {body} }}\n", "cortex-m55")
    with pytest.raises(firmware.FirmwareError, match=message):
        firmware.run(image)
