"""Builds C for Cortex-M with the rig of `toolkit measure`, and runs it on QEMU."""

import functools
import io
import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from numpy.typing import NDArray

from support import cli
from support.paths import ROOT

RIG = ROOT / "core" / "measure" / "rig"
NETWORK_MAIN = ROOT / "tests" / "support" / "network.c"


@dataclass(frozen=True)
class Board:
    machine: str
    flags: tuple[str, ...]
    counter_hertz: int
    script: str
    float_abi: str = "hard"
    step_overhead: int = 9  # the end of one rig_step, and the call and start of the next


# By core. Each is also the name of a built-in profile.
BOARDS = {
    "cortex-m4": Board(
        "mps2-an386", ("-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"), 25_000_000, "mps2-an386.ld"
    ),
    "cortex-m55": Board("mps3-an547", ("-mcpu=cortex-m55",), 20_000_000, "mps3-an547.ld"),
    "cortex-m0plus": Board(
        "mps2-an385", ("-mcpu=cortex-m0plus",), 25_000_000, "mps2-an386.ld", "soft"
    ),
    "cortex-m3": Board("mps2-an385", ("-mcpu=cortex-m3",), 25_000_000, "mps2-an386.ld", "soft"),
}
CORES = ["cortex-m4", "cortex-m55"]  # most tests run on these
each_core = pytest.mark.parametrize("core", CORES)

_FLAGS = "-mthumb -O2 -DNDEBUG -ffunction-sections -fdata-sections"
_WARNINGS = "-std=c99 -Wall -Wextra -pedantic -Werror"
_LINK_FLAGS = "--specs=nano.specs -nostartfiles -Wl,--gc-sections -lm"

# An instruction lasts 2**7 ns, which is over two ticks of the counter: rounding gives it exactly.
_QEMU_FLAGS = (
    "-nic none -display none -serial none -monitor none"
    " -semihosting-config enable=on,target=native -icount shift=7,align=off,sleep=off"
)
_INSTRUCTION_SECONDS = 128e-9
_CALL_OVERHEAD = 2  # see rig_timed_call


@dataclass(frozen=True)
class Image:
    core: str
    path: Path
    ram_bytes: int  # all writable sections, less the rig's own data and the stack
    flash_bytes: int  # with the rig, about 1 KB


@dataclass(frozen=True)
class Measurement:
    """One call of rig_measure."""

    instructions: int
    stack_bytes: int
    by_step: dict[int, int]


@dataclass(frozen=True)
class NetworkRun:
    image: Image
    outputs: list[list[bytes]]  # by run, then by output
    measurements: list[Measurement]  # by run


class FirmwareError(Exception):
    """The program did not build, or did not end with status 0."""


def cmsis_nn_is_set() -> bool:
    return all(os.environ.get(f"TOOLKIT_CMSIS_NN_{name}") for name in ("INCLUDE", "LIBS"))


needs_cmsis_nn = pytest.mark.skipif(
    not cmsis_nn_is_set(), reason="TOOLKIT_CMSIS_NN_INCLUDE and TOOLKIT_CMSIS_NN_LIBS are not set"
)


def cmsis_nn_flags(core: str) -> list[cli.Argument]:
    """What builds against the user's CMSIS-NN."""
    include = Path(os.environ["TOOLKIT_CMSIS_NN_INCLUDE"]).resolve()
    libraries = Path(os.environ["TOOLKIT_CMSIS_NN_LIBS"]).resolve()
    return ["-isystem", include, libraries / core / "libcmsis-nn.a"]


def run_tool(*command: cli.Argument, folder: Path | None = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(
        words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
    )
    if done.returncode != 0:
        raise FirmwareError(f"{' '.join(words)}\nexit code {done.returncode}\n{done.stderr[:4000]}")
    return done.stdout


def compiler_flags(core: str) -> list[str]:
    board = BOARDS[core]
    return [*board.flags, f"-mfloat-abi={board.float_abi}", *_FLAGS.split(), *_WARNINGS.split()]


def _compiler(core: str) -> list[cli.Argument]:
    return ["arm-none-eabi-gcc", *compiler_flags(core)]


def _alias_regions(folder: Path) -> None:
    """Makes the rig's BANK of each region that an emitted linker fragment names."""
    if (fragment := folder / "net.ld").exists():
        regions = sorted(set(re.findall(r"ORIGIN\((\w+)\)", fragment.read_text())) - {"RAM"})
        aliases = [f'REGION_ALIAS("{region}", BANK)\n' for region in regions]
        (folder / "regions.ld").write_text("".join(aliases))


@functools.cache
def _rig_objects(core: str) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    sources = [RIG / "core.S", RIG / "rig.c", NETWORK_MAIN]
    run_tool(
        *_compiler(core),
        "-Os",
        "-ffreestanding",
        "-I",
        RIG,
        "-c",
        *sources,
        folder=Path(folder.name),
    )
    return folder


def build(
    sources: Sequence[Path], core: str, path: Path, flags: Sequence[cli.Argument] = ()
) -> Image:
    """Links `sources`, which define main and may include rig.h. `flags` may name libraries.

    An emitted linker fragment is taken from beside `path`.
    """
    _alias_regions(path.parent)
    rig = Path(_rig_objects(core).name)
    script = ["-L", str(path.parent), "-L", str(RIG), "-T", BOARDS[core].script]
    inputs = [rig / "core.o", rig / "rig.o", *sources]
    run_tool(
        *_compiler(core), "-I", RIG, *script, *inputs, *flags, *_LINK_FLAGS.split(), "-o", path
    )

    ram = flash = 0
    sections = run_tool("arm-none-eabi-objdump", "--section-headers", "--wide", path)
    for name, size, traits in re.findall(r"^ *\d+ (\S+) +(\w+) (.*ALLOC.*)$", sections, re.M):
        if "READONLY" not in traits and not name.startswith(".rig"):
            ram += int(size, 16)
        if "LOAD" in traits:
            flash += int(size, 16)
    return Image(core, path, ram, flash)


def _measurements(report: bytes, board: Board) -> list[Measurement]:
    def instructions(ticks: int) -> int:
        return round(ticks / board.counter_hertz / _INSTRUCTION_SECONDS)

    found = []
    stream = io.BytesIO(report)
    while record := stream.read(16):
        ticks, centiseconds, stack, step_count = struct.unpack("<4I", record)
        wraps = round((centiseconds * board.counter_hertz / 100 - ticks) / 2**32)
        steps = struct.iter_unpack("<2I", stream.read(8 * step_count))
        by_step = {
            step: instructions(step_ticks) - calls * board.step_overhead
            for step, (step_ticks, calls) in enumerate(steps)
            if calls
        }
        total = instructions(ticks + wraps * 2**32) - _CALL_OVERHEAD
        found.append(Measurement(total, stack, by_step))
    return found


def emulate(image: Image, folder: Path) -> None:
    qemu = ["qemu-system-arm", "-machine", BOARDS[image.core].machine, *_QEMU_FLAGS.split()]
    run_tool(*qemu, "-kernel", image.path.resolve(), folder=folder)


def run(image: Image, data: bytes = b"") -> tuple[bytes, list[Measurement]]:
    """Gives `data` to rig_read. Returns what went to rig_write, and what rig_measure saw."""
    board = BOARDS[image.core]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "input").write_bytes(data)
        emulate(image, folder)
        report = (folder / "report").read_bytes()
        return (folder / "output").read_bytes(), _measurements(report, board)


def printed_cycles(folder: Path, core: str) -> str:
    """What the main of `emit --cycles-main` prints."""
    (folder / "print.c").write_text(
        '#include "rig.h"\n'
        "void print(const char* text) { for (; *text != 0; ++text) rig_write(text, 1); }\n"
    )
    image = build(sorted(folder.glob("*.c")), core, folder / "a.elf", ["-DNET_PRINT=print"])
    return run(image)[0].decode()


def emit(model: Path, profile: cli.Argument, folder: Path, *flags: cli.Argument) -> Path:
    cli.toolkit("emit", model, "--target-profile", profile, "-o", folder, "--name", "net", *flags)
    return folder


def macro(folder: Path, name: str) -> int:
    """An integer that the emitted header defines."""
    found = re.search(rf"^#define {name} +\(?(\d+)", (folder / "net.h").read_text(), re.M)
    assert found, f"net.h does not define {name}"
    return int(found[1])


def ram_bytes_of(plan: cli.Plan) -> int:
    """All the RAM of the plan's firmware: one with state has a byte that marks the first run."""
    return int(plan["ram_bytes"]) + any(buffer["role"] == "state" for buffer in plan["buffers"])


def run_network(
    folder: Path,
    core: str,
    runs: Sequence[Sequence[NDArray[Any]]],
    *,
    trace: bool = False,
    flags: Sequence[cli.Argument] = (),
) -> NetworkRun:
    """Builds what `emit` wrote, with CMSIS-NN if it is set, and invokes it on each list of inputs.

    `trace` fills `by_step`, by index in the plan's steps, and adds its own cost to the totals.
    """
    flags = [*flags, *(["-DNET_TRACE"] if trace else [])]
    flags += cmsis_nn_flags(core) if cmsis_nn_is_set() and core in CORES else []
    sources = [Path(_rig_objects(core).name) / "network.o", folder / "net.c"]
    image = build(sources, core, folder / f"{core}.elf", flags)

    output_count = macro(folder, "NET_OUTPUT_COUNT")
    request = struct.pack("<3i", len(runs), macro(folder, "NET_INPUT_COUNT"), output_count)
    tensors = [struct.pack("<I", array.nbytes) + array.tobytes() for feed in runs for array in feed]
    written, measurements = run(image, request + b"".join(tensors))

    stream = io.BytesIO(written)
    outputs = [
        [stream.read(int.from_bytes(stream.read(4), "little")) for _ in range(output_count)]
        for _ in runs
    ]
    return NetworkRun(image, outputs, measurements)
