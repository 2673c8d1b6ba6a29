"""Prints the planning times of the public models, and how planning scales.

TOOLKIT_SHARED_DIR=../shared PYTHONPATH=tests .venv/bin/python tests/benchmarks/planning.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import TOOLKIT, heading, row

from support import cli, corpus, large_models
from support.paths import SHARED

MODES = {
    "`tflm`": ["--runtime", "tflm"],
    "`tflm --overlap`": ["--runtime", "tflm", "--overlap"],
    "`native`": [],
}


def measure(model: Path, *flags: str) -> tuple[float, int]:
    """The least CPU seconds of three runs of `toolkit plan`, and its peak resident bytes."""
    command = [str(TOOLKIT), "plan", str(model), "--target-profile", "mcu"]
    runs = []
    for _ in range(3):
        child = subprocess.Popen(
            [*command, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit(f"{model.name} did not plan")
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024))
    return min(runs)


def plan_unless_refused(model: Path, *flags: str) -> cli.Plan | None:
    command = [TOOLKIT, "plan", model, "--target-profile", "mcu", "--allow-unsupported", *flags]
    done = subprocess.run([*command, "--json", "-"], capture_output=True)
    if done.returncode == cli.CANNOT_DEPLOY:
        return None
    done.check_returncode()
    return json.loads(done.stdout)


def public_models() -> None:
    heading("Planning time", "Median", "Longest")
    for mode, flags in MODES.items():
        models = [model for model in corpus.TFLITE if plan_unless_refused(model, *flags)]
        times = [measure(model, "--allow-unsupported", *flags)[0] for model in models]
        row(mode, f"{1000 * statistics.median(times):.0f} ms", f"{1000 * max(times):.0f} ms")


def scaling(folder: Path) -> None:
    heading("Graph", "10,000 operators", "100,000", "Ratio", "Memory")
    for make in (large_models.blocks, large_models.tangle, large_models.convolutions):
        (small, _), (large, memory) = (
            measure(make(count).save(folder / "m.tflite")) for count in (10_000, 100_000)
        )
        row(
            make.__name__,
            f"{small:.2f} s",
            f"{large:.2f} s",
            f"{large / small:.1f}",
            f"{memory >> 20} MB",
        )


if __name__ == "__main__":
    if SHARED is None:
        sys.exit("Set TOOLKIT_SHARED_DIR to the folder of public models.")
    public_models()
    print()
    with tempfile.TemporaryDirectory() as name:
        scaling(Path(name))
