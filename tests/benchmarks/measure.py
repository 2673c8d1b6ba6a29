"""CPU times and Markdown rows, for all the benchmarks."""

import math
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from support.paths import BUILD
from support.tables import line_of

TOOLKIT = BUILD / "bin" / "toolkit"
ROUNDS, ROUND_SECONDS = 5, 0.3

Timer = Callable[[int], float]  # the CPU seconds of so many runs, with any fixed cost


def cpu_seconds(*command: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def in_process(invoke: Callable[[], object]) -> Timer:
    def timer(runs: int) -> float:
        start = time.process_time()
        for _ in range(runs):
            invoke()
        return time.process_time() - start

    return timer


def run_command(model: Path, feed: Path, profile: str) -> list[str | Path]:
    return [TOOLKIT, "run", model, "--target-profile", profile, "--input", feed]


def in_child(command: list[str | Path]) -> Timer:
    return lambda runs: cpu_seconds(*command, "--repeat", runs)


def milliseconds(timers: list[Timer]) -> list[float]:
    """The mean of a run, in the best of several rounds in which the timers take turns.

    The time of one run is taken off that of many, and with it loading and planning.
    """
    fixed = [min(timer(1) for _ in range(3)) for timer in timers]
    counts = []
    for timer, cost in zip(timers, fixed, strict=True):
        count = 1
        while (seconds := timer(1 + count) - cost) < max(ROUND_SECONDS / 5, cost):
            count *= 4
        counts.append(math.ceil(count * max(ROUND_SECONDS, 3 * cost) / seconds))
    rounds = [[t(1 + n) for t, n in zip(timers, counts, strict=True)] for _ in range(ROUNDS)]
    return list(1000 * (np.min(rounds, 0) - fixed) / counts)


def row(*cells: object) -> None:
    print(line_of(cells), flush=True)


def heading(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))
