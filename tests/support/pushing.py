"""Pushes streams through emitted C on an emulated core, many models in one image."""

import io
import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from support import cli, firmware
from support.streams import Array, Stream

OK, FILLING = 0, 5

# For each model the input has three counts, and then the frames of all hops. The output has the
# status of each hop and the model's outputs. Each call to the host is slow, so both go whole.
_MAIN = """#include <string.h>
#include "net.h"
#include "rig.h"

static uint8_t given[1 << 19] __attribute__((aligned(16))), made[1 << 19], *end;

static void put(const void* data, size_t bytes) {{
  if (bytes > (size_t)(made + sizeof made - end)) rig_exit(1);
  memcpy(end, data, bytes);
  end += bytes;
}}

static void push_all(void (*push)(const uint8_t*), void (*reset)(void)) {{
  struct {{ uint32_t hops, hop_bytes, reset_before; }} job;
  rig_read(&job, sizeof job);
  if (job.hops * job.hop_bytes > sizeof given) rig_exit(1);
  rig_read(given, job.hops * job.hop_bytes);
  end = made;
  for (uint32_t hop = 0; hop < job.hops; ++hop) {{
    if (hop == job.reset_before) reset();
    push(given + hop * job.hop_bytes);
  }}
  rig_write(made, (size_t)(end - made));
}}
{pushes}
int main(void) {{
{calls}  return 0;
}}
"""
_PUSH = """
static void push_{name}(const uint8_t* frames) {{
  const uint8_t status = (uint8_t){name}_push({inputs});
  put(&status, 1);
  for (int i = 0; i < {macro}_OUTPUT_COUNT; ++i) put({name}_output(i), {name}_output_bytes(i));
}}
"""


def _main_for(header: str) -> str:
    pushes, calls = "", ""
    for name, parameters in re.findall(r"^int (\w+)_push\((.*)\);", header, re.M):
        sizes = [f" + {name.upper()}_INPUT_{i}_BYTES" for i in range(parameters.count("*"))]
        inputs = [f"(const void*)(frames{''.join(sizes[:i])})" for i in range(len(sizes))]
        pushes += _PUSH.format(name=name, macro=name.upper(), inputs=", ".join(inputs))
        calls += f"  push_all(push_{name}, {name}_reset);\n"
    return _MAIN.format(pushes=pushes, calls=calls)


def _false_start(stream: Stream) -> int:
    """So many hops go before a reset. They run backwards, and fill the window with other data."""
    return min(stream.hops_to_fill + 2, stream.hops)


def _job(stream: Stream) -> bytes:
    frames, before = stream.frames_by_hop, _false_start(stream)
    counts = struct.pack("<3I", before + stream.hops, frames.shape[1], before)
    return counts + frames[::-1][:before].tobytes() + frames.tobytes()


def _fault(stream: Stream, written: io.BytesIO) -> str:
    expected: Array = np.hstack([a.reshape(len(a), -1).view(np.uint8) for a in stream.expected])
    hops = np.concatenate([np.arange(_false_start(stream)), np.arange(stream.hops)])
    size = 1 + expected.shape[1]
    found = np.frombuffer(written.read(len(hops) * size), np.uint8).reshape(len(hops), size)
    statuses = np.where(hops + 1 < stream.hops_to_fill, FILLING, OK)
    if (wrong := np.flatnonzero(found[:, 0] != statuses)).size:
        return f"hop {hops[wrong[0]]} returns {found[wrong[0], 0]}"
    wrong = np.flatnonzero((found[-len(expected) :, 1:] != expected).any(1))
    return f"window {wrong[0]} differs from TFLM's" if wrong.size else ""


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
    written = io.BytesIO(firmware.run(image, b"".join(map(_job, streams)))[0])
    faults = {stream: _fault(stream, written) for stream in streams}
    return {stream: fault for stream, fault in faults.items() if fault}
