"""Compiles every tuned kernel with the flags that SDKs use for release and for debugging.

Usage: PYTHONPATH=tests .venv/bin/python tests/benchmarks/sdk_flags.py [FAMILY...]
"""

import importlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support import sdks
from support.costs import models
from support.costs.layers import Layers
from support.paths import ROOT

FRAMES = "-fno-omit-frame-pointer"
# Each profile has a release build, and two that leave inline assembly the fewest registers.
BUILDS = {
    "cortex-m0plus": [sdks.M0PLUS] * 3,
    "cortex-m3": [sdks.M4_SOFT] * 3,
    "cortex-m4": [sdks.M4_SOFTFP, sdks.M7, sdks.M4_SOFT],
    "cortex-m55": [sdks.M55] * 3,
    "riscv32": [sdks.RV32] * 3,
}
LEVELS = ["-Os -std=gnu11", f"-Og {FRAMES} -std=gnu17", f"-O0 {FRAMES} -std=gnu2x"]
RISCV_FAMILIES = ("layers", "reductions", "elementwise")
MACROS = [
    sdks.HERE / "hardware/standin/mbed/cores/rig/Arduino.h",
    sdks.HERE / "zephyr/include/zephyr/sys_util.h",
]


def sources_with_new_kernels(family: str, profile: str, folder: Path) -> Iterator[Path]:
    layers = Layers(seed=0)
    importlib.import_module(f"support.costs.families.{family}").draw(layers)
    whole = ["--optimize", "speed", "--strategy", "greedy-by-size"]
    forms = [(model, whole) for model in models.whole_models(layers.operators)]
    forms += [(model, ["--optimize", "size"]) for model in models.row_models(layers.operators)]
    seen: set[str] = set()
    for model, flags in forms:
        path = model.save(folder / "m.tflite")
        out = sdks.emit("zephyr", path, profile, folder / "net", "--no-rewrite", *flags)
        text = (out / "src/net_kernels.h").read_text()
        files = set(re.findall(r"^/\* (tk[tr]_\w+\.c) \*/$", text, re.M))
        if files - seen:
            yield out / "src/net.c"
        seen |= files


def failures(source: Path, profile: str) -> int:
    count = 0
    for index, (chip, level) in enumerate(zip(BUILDS[profile], LEVELS, strict=True)):
        flags = f"{chip.flags} {level} -ffunction-sections -Wall -Wextra -Wdouble-promotion -Werror"
        headers = [f"-I{source.parents[1]}/include", f"-include{MACROS[index % 2]}"]
        command = [f"{chip.tools}-gcc", *flags.split(), *headers, "-c", source.name]
        count += subprocess.run(command, cwd=source.parent).returncode != 0
    return count


def main() -> int:
    paths = sorted((ROOT / "tests/support/costs/families").glob("[a-z]*.py"))
    tuned = [path.stem for path in paths if (ROOT / "plugins/tuned" / path.stem).is_dir()]
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for family in sys.argv[1:] or tuned:
            profiles = [*importlib.import_module(f"support.costs.families.{family}").CORES]
            for profile in profiles + ["riscv32"] * (family in RISCV_FAMILIES):
                sources = sources_with_new_kernels(family, profile, Path(folder))
                counts = [failures(source, profile) for source in sources]
                print(f"{family} for {profile}: {len(counts)} models, {sum(counts)} builds failed")
                failed += sum(counts)
    return int(failed != 0)


if __name__ == "__main__":
    sys.exit(main())
