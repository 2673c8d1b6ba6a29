"""Prints the arenas that cascades reach on the public image models, and what they cost in time.

TOOLKIT_SHARED_DIR=../shared PYTHONPATH=tests .venv/bin/python tests/benchmarks/tiling.py
"""

import re
import sys
import tempfile
from pathlib import Path

from measure import heading, row

from support import cli
from support.paths import SHARED

MODELS = [
    "mlperf_vww_int8",
    "mlperf_resnet_int8",
    "mlperf_kws_int8",
    "tflm_person_detect",
    "emza_ssd_slim_int8",
    "tflm_mobilenet_v2_pytorch_int8",
]
EDGES = ["--io-layout", "nhwc"]
WHOLE = ["--optimize", "speed"]


def microseconds(model: Path, image: Path, repeat: int, *flags: str) -> float:
    """The sum over steps of each one's least time."""
    command = [
        "run",
        model,
        "--target-profile",
        "mcu",
        "--input",
        image,
        "--profile",
        "--repeat",
        repeat,
    ]
    return float(re.findall(r"total +([\d.]+)", cli.toolkit(*command, *EDGES, *flags).stdout)[0])


if __name__ == "__main__":
    if SHARED is None:
        sys.exit("Set TOOLKIT_SHARED_DIR to the folder of public models.")
    heading("Model", "Whole operators", "Least", "`--stream-input`", "Time, least over whole")
    for name in MODELS:
        model = SHARED / "models" / f"{name}.tflite"
        plans = [
            cli.plan(model, "mcu", *EDGES, *flags) for flags in (WHOLE, [], ["--stream-input"])
        ]
        size = sum(buffer["size"] for buffer in plans[0]["buffers"] if buffer["role"] == "input")
        repeat = max(2, 200_000_000 // plans[0]["macs"])
        with tempfile.TemporaryDirectory() as folder:
            image = Path(folder) / "image.bin"
            image.write_bytes(bytes(i * 37 % 251 for i in range(size)))
            rounds = [
                [microseconds(model, image, repeat, *flags) for flags in (WHOLE, [])]
                for _ in range(3)
            ]
        whole, least = map(min, zip(*rounds, strict=True))
        row(name, *(plan["arena_bytes"] for plan in plans), f"{least / whole:.2f}")
