"""Checks seeded random graphs of all the operators that can be stages, and counts those stages.

PYTHONPATH=tests .venv/bin/python tests/benchmarks/random_stages.py --seeds 0:3000
"""

import argparse
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from support.stage_checks import check_seed


def attempt(c_every: int, seed: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            return check_seed(seed, Path(folder), c_every != 0 and seed % c_every == 0)
        except AssertionError as failure:
            print(f"Seed {seed} fails: {failure}", flush=True)
            return Counter(failures=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", default="0:3000", metavar="FIRST:COUNT")
    parser.add_argument("--c-every", type=int, default=29, help="compile every Nth; 0 for none")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    first, count = map(int, arguments.seeds.split(":"))
    with ProcessPoolExecutor(arguments.jobs) as pool:
        seeds = range(first, first + count)
        stages: Counter[str] = sum(pool.map(partial(attempt, arguments.c_every), seeds), Counter())
    failures = stages.pop("failures", 0)
    print("Stages:", ", ".join(f"{n} {name}" for name, n in stages.most_common()))
    print(f"{count - failures} of {count} graphs pass.")
    sys.exit(failures != 0)


if __name__ == "__main__":
    main()
