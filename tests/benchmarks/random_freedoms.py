"""Checks seeded random graphs under all of the planner's freedoms together, and counts those.

PYTHONPATH=tests .venv/bin/python tests/benchmarks/random_freedoms.py --seconds 300
"""

import argparse
import os
import shutil
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from support.freedoms import check_seed
from support.paths import BUILD

Tally = tuple[Counter[str], list[int]]  # It has what the plans used, and the seeds that failed.


def check_until(deadline: float, kept: Path, seeds: range) -> Tally:
    counts: Counter[str] = Counter()
    failed = []
    for seed in seeds:
        if time.monotonic() > deadline:
            break
        folder = kept / f"seed{seed}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        counts["graphs"] += 1
        try:
            counts += check_seed(seed, folder)
        except Exception as failure:
            failed.append(seed)
            (folder / "failure.txt").write_text(traceback.format_exc())
            print(f"Seed {seed} fails; see {folder}\n{str(failure)[:1000]}", flush=True)
        else:
            shutil.rmtree(folder)
    return counts, failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", default="0:1000000", metavar="FIRST:COUNT")
    parser.add_argument("--seconds", type=float, default=300, help="start no seed after this time")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--keep", type=Path, default=BUILD / "failures", metavar="DIR")
    arguments = parser.parse_args()
    first, count = map(int, arguments.seeds.split(":"))
    shares = [range(first + job, first + count, arguments.jobs) for job in range(arguments.jobs)]
    check = partial(check_until, time.monotonic() + arguments.seconds, arguments.keep.resolve())
    with ProcessPoolExecutor(arguments.jobs) as pool:
        tallies = list(pool.map(check, shares))

    counts: Counter[str] = sum((counts for counts, _ in tallies), Counter())
    failed = sorted(seed for _, seeds in tallies for seed in seeds)
    graphs = counts.pop("graphs", 0)
    print("Plans with:", ", ".join(f"{name} {times}" for name, times in counts.most_common()))
    print(f"{graphs - len(failed)} of {graphs} graphs pass, from seed {first}.")
    if failed:
        print("Failing seeds, of which --seeds SEED:1 repeats one:", *failed)
    sys.exit(bool(failed) or graphs == 0)


if __name__ == "__main__":
    main()
