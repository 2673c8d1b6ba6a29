"""Prints what --max-recompute saves on public and generated models, and what it costs.

TOOLKIT_SHARED_DIR=../shared PYTHONPATH=tests .venv/bin/python tests/benchmarks/recomputation.py
"""

import sys
import tempfile
from pathlib import Path

from measure import heading, row

from support import cli
from support.float_math import Window
from support.long_lived import THREE, TWO, Blocks
from support.model import Model
from support.paths import SHARED

STREAMS = ["--stream-input", "--stream-output"]
PUBLIC = [
    ("tflm_mobilenet_v2_pytorch_int8", STREAMS[:1]),
    ("tflm_mobilenet_v2_pytorch_int8", ["--external-inputs"]),
    ("portrait_mnv3_unet_int8", STREAMS),
]


def unet() -> Model:
    net = Blocks((96, 96, 3))
    x, skips = net.image, []
    for channels in 8, 16, 32:
        skips.append(net.mix(net.mix(x, channels, THREE), channels, THREE))
        x = net.pool(skips[-1], "MAX", TWO, Window(TWO))
    x = net.mix(net.mix(x, 64, THREE), 64, THREE)
    for skip in reversed(skips):
        x = net.concat([net.doubled(x), skip], 3)
        x = net.mix(net.mix(x, skip.shape[3], THREE), skip.shape[3], THREE)
    return net.finish(net.mix(x, 2))


def mobilenet_v3() -> Model:
    net = Blocks((128, 128, 3))
    x = net.hard_swish(net.mix(net.image, 16, THREE, Window(TWO)))
    for expanded, channels, stride in (
        (16, 16, 2),
        (72, 24, 1),
        (96, 40, 2),
        (240, 40, 1),
        (240, 80, 2),
        (480, 80, 1),
        (480, 112, 1),
    ):
        x = net.bottleneck(x, expanded, channels, Window((stride, stride)), excites=True)
    return net.finish(net.mix(net.mean(net.mix(x, 576), (1, 2)), 10))


def compare(model: Path, flags: list[str]) -> None:
    plain, plan = (
        cli.plan(model, "mcu", "--io-layout", "nhwc", *flags, "--max-recompute", limit)
        for limit in (1, 1.25)
    )
    ratios = [f"{plan[key] / plain[key]:.2f}" for key in ("macs", "cycles")]
    row(model.stem, f"`{' '.join(flags)}`", plain["arena_bytes"], plan["arena_bytes"], *ratios)


if __name__ == "__main__":
    if SHARED is None:
        sys.exit("Set TOOLKIT_SHARED_DIR to the folder of public models.")
    heading("Model", "Flags", "Without", "With", "MACs", "Estimated cycles")
    for name, given in PUBLIC:
        compare(SHARED / "models" / f"{name}.tflite", given)
    with tempfile.TemporaryDirectory() as folder:
        compare(unet().save(Path(folder) / "generated_unet.tflite"), STREAMS)
        compare(mobilenet_v3().save(Path(folder) / "generated_mobilenet_v3.tflite"), STREAMS[:1])
