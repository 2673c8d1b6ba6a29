"""Measures --hop on the public models, or checks it on seeded random networks.

TOOLKIT_SHARED_DIR=../shared PYTHONPATH=tests .venv/bin/python tests/benchmarks/hops.py figures
PYTHONPATH=tests .venv/bin/python tests/benchmarks/hops.py random --seeds 0:1000
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from measure import heading, row

from support import cli, firmware, pushing, sliding_checks, sliding_models
from support.measure import measure
from support.paths import SHARED
from support.sliding_graph import flags_of
from support.streams import Stream

HOPS = range(1, 9)
SEEDS_IN_A_BATCH = 200


def print_figures() -> bool:
    """Each model is also checked on 200 windows."""
    if SHARED is None:
        sys.exit("Set TOOLKIT_SHARED_DIR to the folder of public models.")
    shares = ("`macs`, share", "Cycles", "Whole model's", "Share")
    heading("Model", "Hop", "Core", *shares, "RAM", "Whole model's")
    faults = []
    for name in sliding_models.PUBLIC:
        slide, hop = sliding_models.public(name)
        stream = Stream(slide, hop, sliding_checks.WINDOWS)
        with tempfile.TemporaryDirectory() as folder:
            flags = ("--target-profile", "mcu", *stream.flags, "--check")
            stream.assert_run_gives_expected(Path(folder), *flags)
            for core in firmware.CORES:
                found = pushing.faults_on(core, [stream], Path(folder) / core)
                faults += [f"{name} on {core}: {fault}" for fault in found.values()]
                plan = cli.plan(slide.model, core, *stream.flags)
                one, whole = measure(slide.model, core, *stream.flags), measure(slide.model, core)
                macs = f"{plan['macs'] / plan['hop']['whole_macs']:.3f}"
                cycles = one["cycles"], whole["cycles"], f"{one['cycles'] / whole['cycles']:.3f}"
                row(name, hop, core, macs, *cycles, one["ram_bytes"], whole["ram_bytes"])
    print(*faults, sep="\n")
    return not faults


def faults_of(places: list[str], seeds: list[int]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        return sliding_checks.faults_of(seeds, HOPS, places, Path(folder))


def check_random(seeds: range, places: list[str], jobs: int) -> bool:
    """Each batch prints a line, so a run that is stopped can go on from there."""
    passes = True
    for start in range(0, len(seeds), SEEDS_IN_A_BATCH):
        batch = seeds[start : start + SEEDS_IN_A_BATCH]
        images: dict[object, list[int]] = {}
        for seed in batch:
            images.setdefault(flags_of(seed), []).append(seed)
        with ProcessPoolExecutor(jobs) as pool:
            found = pool.map(partial(faults_of, places), sorted(images.values(), key=len)[::-1])
            faults = [fault for some in found for fault in some]
        total = f"{len(faults)} faults, after {sum(os.times()[:4]):.0f} CPU seconds"
        print(*faults, f"Seeds {batch[0]} to {batch[-1]}: {total}.", sep="\n", flush=True)
        passes = passes and not faults
    return passes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("figures")
    random = commands.add_parser("random")
    places = ["run", *firmware.CORES]
    random.add_argument("--seeds", default="0:1000", metavar="FIRST:COUNT")
    random.add_argument("--on", nargs="+", choices=places, default=places)
    random.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.command == "figures":
        sys.exit(not print_figures())
    first, count = map(int, arguments.seeds.split(":"))
    sys.exit(not check_random(range(first, first + count), arguments.on, arguments.jobs))


if __name__ == "__main__":
    main()
