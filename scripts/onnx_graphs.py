"""Compares random ONNX graphs with ONNX Runtime, and prints the seeds that fail.

PYTHONPATH=tests .venv/bin/python scripts/onnx_graphs.py [--quantised] FIRST END
"""

import argparse
import tempfile
from pathlib import Path

from support.onnx_random import check_float, check_quantised


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="the seed after the last")
    parser.add_argument("--quantised", action="store_true", help="quantise each graph first")
    options = parser.parse_args()
    seeds, failures = range(options.first, options.end), 0
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            try:
                (check_quantised if options.quantised else check_float)(seed, Path(folder))
            except Exception as error:
                print(f"Seed {seed}: {type(error).__name__}: {error}", flush=True)
                failures += 1
    print(f"{failures} of {len(seeds)} graphs fail.")
    return int(failures != 0)


if __name__ == "__main__":
    raise SystemExit(main())
