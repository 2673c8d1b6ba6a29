"""Runs clang-tidy on the given C and C++ files: tidy.py BUILD_FOLDER FILE...

Most of clang-tidy's time goes to the standard headers, once for each file. So the C++ files that
share a folder and compiler flags are checked as one unit, and need distinct file-local names.
A unit holds their text, not #include lines, since some checks look only at the main file.
Firmware for Cortex-M is checked for each core that it serves, with its headers. That for RISC-V
is checked for its own target, and for the host, where plain C takes the place of its assembly.
"""

import bisect
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

TIDY = [
    "clang-tidy-22",
    "--quiet",
    f"--config-file={ROOT / '.clang-tidy'}",
    "--extra-arg=-fno-caret-diagnostics",
    # Clang finds a deprecated call inside libstdc++ 12's stable_sort; g++ reports our own.
    "--extra-arg=-Wno-deprecated-declarations",
]

# A macro definition makes readability-duplicate-include forget the includes before it.
BEFORE_FILE = "#define TOOLKIT_NEXT_FILE\n#undef TOOLKIT_NEXT_FILE\n#pragma clang diagnostic push\n"
AFTER_FILE = "\n#pragma clang diagnostic pop\n"

# Such a file needs a unit of its own: in a shared one, the header may have been read already.
CONFIGURES_A_HEADER = re.compile(r"^#define .*^#include ", re.MULTILINE | re.DOTALL)

# Each program of a folder needs a unit of its own.
DEFINES_MAIN = re.compile(r"^int main\(", re.MULTILINE)

# It would make names ambiguous in the files that lack it.
USING_DIRECTIVE = re.compile(r"^using namespace .*", re.MULTILINE)

# In a unit, another file's use of the name would hide an unused using-declaration.
USING_DECLARATION = re.compile(r"^using [\w:, ]+;", re.MULTILINE)
UNUSED_NAMES = "--checks=-*,misc-unused-using-decls"

UNITY_MEMBER = re.compile(r'^#include "(.+)"', re.MULTILINE)

# A kernel is emitted after those headers of its folder whose names have its core's endings.
HEADER_ENDINGS = {
    "cortex-m0plus": ("_arm.h",),
    "cortex-m4": ("_dsp.h", "_fpu.h"),
    "cortex-m55": ("_mve.h",),
}
# The other families serve every core.
CORES_OF_FAMILY = {
    "helium": ("cortex-m55",),
    "layers": ("cortex-m4",),
    "recurrent": ("cortex-m4", "cortex-m55"),
    "reductions": ("cortex-m4", "cortex-m55"),
    "thumb": ("cortex-m0plus",),
    "wide": ("cortex-m4", "cortex-m55"),
}
FIRMWARE = (
    "plugins/tuned/*/kernels/*.c",
    "core/testbed/rig/*.c",
    "tests/support/network.c",
    "tests/support/*/*.c",
)
INCLUDED = (".", "core/measure/rig", "sdk/support/include")
ONLY_OUR_HEADERS = "--exclude-header-filter=/include/toolkit/"

RISCV_FIRMWARE = "plugins/riscv/kernels/*.c"
RISCV_TARGET = (
    *("--target=riscv32-unknown-elf", "-march=rv32imc"),
    "-isystem/usr/lib/picolibc/riscv64-unknown-elf/include",
)

# These stand in for the emitted header that it is compiled with.
COPY_HOOKS = "tests/support/dma_hooks.c"
COPY_MACROS = ("-DNET_TILE_CHANNEL=0", "-DNET_WEIGHT_CHANNEL=1", "-DNET_CACHE_LINE=32")

ARDUINO_CORE = "tests/support/sdks/hardware/*/*/cores/*/*.cpp"

Flags = tuple[str, ...]


def firmware_flags(file: Path) -> list[Flags]:
    """Returns the flags for each core, or none if the file is not firmware."""
    if file.match(COPY_HOOKS):
        return [("-std=c99", *COPY_MACROS)]
    if file.match(ARDUINO_CORE):
        return [("-std=c++11", f"-isystem{ROOT / 'core/measure/rig'}")]
    if file.match(RISCV_FIRMWARE):
        host = ("-std=c99", "-DTKR_IN_PLUGIN", *(f"-I{ROOT / name}" for name in INCLUDED))
        return [host, (*RISCV_TARGET, *host)]
    if not any(file.match(pattern) for pattern in FIRMWARE):
        return []
    flags = []
    for core in CORES_OF_FAMILY.get(file.parents[1].name, tuple(HEADER_ENDINGS)):
        headers = [
            h for h in sorted(file.parent.iterdir()) if h.name.endswith(HEADER_ENDINGS[core])
        ]
        flags.append(
            (
                *("--target=arm-none-eabi", f"-mcpu={core}", "-mfloat-abi=softfp", "-std=c99"),
                *("-isystem/usr/include/newlib", *(f"-I{ROOT / name}" for name in INCLUDED)),
                *(f"-include{header}" for header in headers),
            )
        )
    return flags


def compiler_flags(build: Path) -> dict[Path, Flags]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        source = Path(entry["file"])
        members = UNITY_MEMBER.findall(source.read_text()) if source.parent.name == "Unity" else []
        for file in members or [source]:
            flags[Path(file).resolve()] = tuple(words[1 : words.index("-o")])
    return flags


def group(files: list[Path], flags: dict[Path, Flags]) -> list[list[Path]]:
    """The largest first, so that no core is left with a long one at the end."""
    units: dict[object, list[Path]] = {}
    with_main: set[object] = set()
    for file in sorted(files):
        text = file.read_text()
        key: object = file
        if file.suffix == ".cpp" and file in flags and not CONFIGURES_A_HEADER.search(text):
            key = (file.parent, flags[file], *USING_DIRECTIVE.findall(text))
        if DEFINES_MAIN.search(text):
            key = file if key in with_main else key
            with_main.add(key)
        units.setdefault(key, []).append(file)
    return sorted(units.values(), key=lambda unit: -sum(file.stat().st_size for file in unit))


def may_leave_a_name_unused(text: str) -> bool:
    names = re.findall(r"(\w+)[,;]", " ".join(USING_DECLARATION.findall(text)))
    code = re.sub(r'//.*|"(?:\\.|[^"\\\n])*"', "", USING_DECLARATION.sub("", text))
    return not set(names) <= set(re.findall(r"(?<![\w.])(?<!::)(?<!->)\w+", code))


def tidy(*arguments: str | Path) -> tuple[bool, str]:
    done = subprocess.run(
        [*TIDY, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done.returncode == 0, done.stdout


def tidy_as_one(files: list[Path], flags: Flags) -> tuple[bool, str]:
    text = ""
    lines_before = []
    for file in files:
        text += BEFORE_FILE
        lines_before.append(text.count("\n"))
        text += file.read_text() + AFTER_FILE

    def origin(place: re.Match[str]) -> str:
        line = int(place[1])
        index = bisect.bisect_left(lines_before, line) - 1
        return f"{files[index]}:{line - lines_before[index]}"

    with tempfile.TemporaryDirectory() as folder:
        unit = Path(folder) / "unit.cpp"
        unit.write_text(text)
        passed, output = tidy(unit, "--", *flags, "-iquote", files[0].parent)
    output = re.sub(r"^ +\d+ \|", "      |", output, flags=re.MULTILINE)  # the unit's line numbers
    output = re.sub(rf"{re.escape(str(unit))}:(\d+)", origin, output)
    return passed, output.replace(str(unit), f"the files of {files[0].parent} as one unit")


def main(build: Path, files: list[Path]) -> int:
    flags = compiler_flags(build)

    def tidy_alone(file: Path, *options: str) -> tuple[bool, str]:
        if file.suffix == ".cpp" and file in flags:
            return tidy(*options, file, "--", *flags[file])
        return tidy("-p", build, *options, file)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = []
        for unit in group(files, flags):
            if cores := firmware_flags(unit[0]):
                jobs += [pool.submit(tidy, ONLY_OUR_HEADERS, unit[0], "--", *c) for c in cores]
                continue
            if len(unit) == 1:
                jobs.append(pool.submit(tidy_alone, unit[0]))
                continue
            jobs.append(pool.submit(tidy_as_one, unit, flags[unit[0]]))
            for file in unit:
                if may_leave_a_name_unused(file.read_text()):
                    jobs.append(pool.submit(tidy_alone, file, UNUSED_NAMES))
        for job in jobs:
            print(job.result()[1], end="", flush=True)
    return 0 if all(job.result()[0] for job in jobs) else 1


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]]))
