"""Prints what cascades save on detectors, segmenters and networks over time.

TOOLKIT_SHARED_DIR=../shared PYTHONPATH=tests .venv/bin/python tests/benchmarks/architectures.py
"""

import tempfile
from pathlib import Path

from measure import heading, row

from support import cli
from support.architectures import ARCHITECTURES
from support.paths import SHARED

PUBLIC = [
    "models/tflm_mobilenet_v2_pytorch_int8",
    "models/coral_deeplabv3_uint8",
    "models/arm_ssd_mobilenet_v3_int8",
    "models/portrait_mnv3_unet_int8",
    "models/swiftnet_uint8",
    "models/spotify_basic_pitch_f32",
    "cases/keras/conv1d_4000_samples_i8",
]
STREAMS = ["--stream-input", "--stream-output"]
COLUMNS = {
    "Whole operators": ["--optimize", "speed"],
    "Least": [],
    "`--stream-input`": STREAMS[:1],
    "Both streams": STREAMS,
}


def report(name: str, model: Path) -> None:
    plans = [cli.plan(model, "mcu", "--io-layout", "nhwc", *flags) for flags in COLUMNS.values()]
    row(
        name, *(plan["arena_bytes"] for plan in plans), f"{plans[1]['cost'] / plans[0]['cost']:.2f}"
    )


if __name__ == "__main__":
    heading("Model", *COLUMNS, "Estimated cycles, least over whole")
    for path in PUBLIC if SHARED else []:
        report(Path(path).name, Path(f"{SHARED}/{path}.tflite"))
    with tempfile.TemporaryDirectory() as folder:
        for style, make in ARCHITECTURES.items():
            report(f"generated: {style}", make().save(Path(folder, "model.tflite")))
