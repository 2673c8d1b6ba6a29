"""Pushes streams through emitted C on an emulated core, many models in one image."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from support import cli, firmware
from support.streams import Stream

OK, FILLING = 0, 5

# The input has a byte before each hop's frames. The output has each status, and after an OK the
# model's outputs.
_MAIN = """#include "net.h"
#include "rig.h"

enum {{ kEnd, kPush, kResetAndPush }};

static uint8_t next_command(void) {{
  uint8_t command = kEnd;
  rig_read(&command, 1);
  return command;
}}

static int is_full(uint8_t status) {{
  rig_write(&status, 1);
  return status == NET_OK;
}}

int main(void) {{
{loops}
  return 0;
}}
"""
_LOOP = """  for (uint8_t command; (command = next_command()) != kEnd;) {{
    {reads}
    if (command == kResetAndPush) {name}_reset();
    if (!is_full({name}_push({inputs}))) continue;
    {writes}
  }}
"""
_END, _PUSH, _RESET_AND_PUSH = b"\0", b"\1", b"\2"


def _main_for(header: str) -> str:
    loops = []
    for name, parameters in re.findall(r"^int (\w+)_push\((.*)\);", header, re.M):
        types = re.findall(r"const (\w+)\*", parameters)
        reads = [
            f"{kind} in{i}[{name.upper()}_INPUT_{i}_ELEMENTS]; rig_read(in{i}, sizeof in{i});"
            for i, kind in enumerate(types)
        ]
        writes = (
            f"for (int i = 0; i < {name.upper()}_OUTPUT_COUNT; ++i)"
            f" rig_write({name}_output(i), {name}_output_bytes(i));"
        )
        inputs = ", ".join(f"in{i}" for i in range(len(types)))
        loops.append(_LOOP.format(name=name, reads=" ".join(reads), inputs=inputs, writes=writes))
    return _MAIN.format(loops="".join(loops))


def _false_start(stream: Stream) -> range:
    """These hops go before a reset. They run backwards, and fill the window with other data."""
    return range(stream.hops - 1, max(stream.hops - stream.hops_to_fill - 3, -1), -1)


def _commands(stream: Stream) -> bytes:
    before = [_PUSH + stream.new_frames(hop) for hop in _false_start(stream)]
    after = [_PUSH + stream.new_frames(hop) for hop in range(1, stream.hops)]
    return b"".join([*before, _RESET_AND_PUSH, stream.new_frames(0), *after, _END])


def _fault(stream: Stream, written: io.BytesIO) -> str:
    size = sum(output[0].nbytes for output in stream.expected)
    faults = []
    for counts, hops in (False, len(_false_start(stream))), (True, stream.hops):
        for hop in range(hops):
            (status,) = written.read(1)
            found = written.read(size if status == OK else 0)
            window = hop + 1 - stream.hops_to_fill
            if status != (OK if window >= 0 else FILLING):
                faults.append(f"hop {hop} returns {status}")
            elif counts and window >= 0:
                expected = b"".join(output[window].tobytes() for output in stream.expected)
                faults += [f"window {window} differs from TFLM's"] * (found != expected)
    return faults[0] if faults else ""


def faults_on(
    core: str, streams: Sequence[Stream], folder: Path, *flags: cli.Argument, level: str = "-O2"
) -> dict[Stream, str]:
    """Returns the first fault of each stream that has one. All must have the same flags."""
    models = [stream.slide.model for stream in streams]
    naming = ("-o", folder, "--name", "net")
    cli.toolkit("emit", *models, "--target-profile", core, *naming, *streams[0].flags, *flags)
    (folder / "main.c").write_text(_main_for((folder / "net.h").read_text()))
    libraries = firmware.cmsis_nn_flags(core) if firmware.cmsis_nn_is_set() else []
    sources = [folder / "main.c", folder / "net.c"]
    image = firmware.build(sources, core, folder / "net.elf", [level, *libraries])
    written = io.BytesIO(firmware.run(image, b"".join(map(_commands, streams)))[0])
    faults = {stream: _fault(stream, written) for stream in streams}
    return {stream: fault for stream, fault in faults.items() if fault}
