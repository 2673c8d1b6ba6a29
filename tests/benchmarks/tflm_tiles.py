"""Prints the head and the tail that the real TFLM takes for models planned with `--tile`.

TOOLKIT_SHARED_DIR=../shared PYTHONPATH=tests .venv/bin/python tests/benchmarks/tflm_tiles.py
"""

import sys
import tempfile
from pathlib import Path

from measure import heading, row

from support import cli, tflm
from support.paths import SHARED

MODELS = [
    "mlperf_vww_int8",
    "mlperf_resnet_int8",
    "tflm_person_detect",
    "emza_ssd_slim_int8",
    "arm_ssd_mobilenet_v3_int8",
    "portrait_mnv3_unet_int8",
    "tflm_mobilenet_v2_pytorch_int8",
]
FLAGS = [[], ["--tile"], ["--tile", "--max-recompute", "1.3"]]


def figures(model: Path, folder: Path) -> list[str]:
    profile = cli.write_json(folder / "host.json", {"extends": "mcu", "pointer_bits": 64})
    planned, expected = folder / "planned.tflite", tflm.run(model).output_bytes
    plans, cells = [], []
    for flags in FLAGS:
        plans.append(cli.plan(model, profile, "-o", planned, "--overlap", *flags))
        run = tflm.run(planned, arena_bytes=plans[-1]["ram_bytes"])
        if run.output_bytes != expected:
            sys.exit(f"{model.name} gives another output with {flags}.")
        cells.append(f"{run.head_bytes:,} + {run.tail_bytes:,}")
    whole, last = plans[0], plans[-1]
    operators = f"{len(whole['steps'])} to {len(last['steps'])}"
    return [*cells, operators, f"{last['macs'] / whole['macs']:.3f}"]


if __name__ == "__main__":
    if SHARED is None:
        sys.exit("Set TOOLKIT_SHARED_DIR to the folder of public models.")
    heading("Model", "Whole", "`--tile`", "and `--max-recompute 1.3`", "Operators", "MACs")
    for name in MODELS:
        with tempfile.TemporaryDirectory() as temporary:
            row(name, *figures(SHARED / "models" / f"{name}.tflite", Path(temporary)))
