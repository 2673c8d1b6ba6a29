"""Prints the CPU time and the result of `toolkit pack`, beside MiniMalloc's if it is given.

PYTHONPATH=tests python tests/benchmarks/packing.py [--minimalloc PROGRAM] [PROBLEM.csv ...]

A file named NAME.CAPACITY.csv is fitted into that capacity; any other is minimised.
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import TOOLKIT, cpu_seconds

from support.packing import checked_height, columns, load, read_rows
from support.paths import SHARED


def capacity_of(problem: Path) -> int | None:
    ending = problem.stem.rpartition(".")[2]
    return int(ending) if ending.isdigit() else None


def compare_fits(problems: list[Path], minimalloc: Path | None, solution: Path) -> None:
    print("| Problem | Buffers | Toolkit, s | MiniMalloc, s |\n|---|---|---|---|")
    totals = [0.0, 0.0]
    for problem in problems:
        capacity = capacity_of(problem) or 0
        commands = [(TOOLKIT, "pack", problem, "-o", solution)]
        if minimalloc:
            commands.append((minimalloc, "--input", problem, "--output", solution))
        cells = ["", ""]
        for i, command in enumerate(commands):
            solution.unlink(missing_ok=True)
            seconds = cpu_seconds(*command, f"--capacity={capacity}")
            assert checked_height(problem, solution) <= capacity
            totals[i] += seconds
            cells[i] = f"{seconds:.3f}"
        print(f"| {problem.name} | {len(read_rows(problem))} | {' | '.join(cells)} |", flush=True)
    theirs = f"{totals[1]:.3f}" if minimalloc else ""
    print(f"| Total | | {totals[0]:.3f} | {theirs} |\n")


def generate(folder: Path) -> Iterator[Path]:
    rng = random.Random(1)
    lifetimes: dict[str, Callable[[int], int]] = {
        "chain": lambda _: 2,
        "residual": lambda i: 4 if i % 3 == 0 else 2,
        "crowded": lambda _: rng.randint(2, 6000),
    }
    for name, lifetime in lifetimes.items():
        for count in (30_000, 300_000):
            rows = (f"{i},{i},{i + lifetime(i)},{16 * rng.randint(1, 200)}\n" for i in range(count))
            path = folder / f"{name}.csv"
            path.write_text("id,lower,upper,size\n" + "".join(rows))
            yield path


def minimise(problem: Path, solution: Path) -> None:
    seconds = cpu_seconds(TOOLKIT, "pack", problem, "-o", solution)
    offset, size = columns(read_rows(solution), "offset", "size")
    ratio = (offset + size).max() / load(problem)
    print(f"| {problem.name} | {len(size):,} | {seconds:.2f} | {ratio:.4f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", type=Path, help="default: the shared problems")
    parser.add_argument("--minimalloc", type=Path, help="MiniMalloc's program")
    arguments = parser.parse_args()
    problems = arguments.problems or (sorted(SHARED.glob("packing/*.csv")) if SHARED else [])
    with tempfile.TemporaryDirectory() as folder:
        solution = Path(folder) / "solution.csv"
        compare_fits(
            [path for path in problems if capacity_of(path)], arguments.minimalloc, solution
        )
        print("| Problem | Buffers | Toolkit, s | Height / load |\n|---|---|---|---|")
        for problem in problems:
            if not capacity_of(problem):
                minimise(problem, solution)
        for problem in generate(Path(folder)):
            minimise(problem, solution)


if __name__ == "__main__":
    main()
