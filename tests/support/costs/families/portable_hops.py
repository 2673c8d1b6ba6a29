"""Layers for which --hop keeps rows and sums. No model can hold those kernels' operators."""

from dataclasses import replace

from support.costs.layers import Layers
from support.model import Options

CORES = ("cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55", "rv32imc")
GOALS = ("size",)
FLAGS = ("--hop", 2, "--hop-axis", 2)


def _window(layers: Layers) -> list[int]:
    """The lengths divide each other, so that any of the layers can slide together."""
    channels = layers.channels(32)
    return [1, layers.pick(1, 1, 1, 2, 3), layers.pick(32, 64, 128, 128), channels]


def _pool(layers: Layers, dtype: str) -> None:
    x = layers.tensor(dtype, _window(layers))
    _, blocks, length, channels = x.shape
    taps = layers.between(length // 3, length)
    fields = {"filter_height": 1, "filter_width": taps, "stride_h": 1, "stride_w": length}
    options = Options("Pool2D", padding="VALID", **fields)
    layers.add("AVERAGE_POOL_2D", [x], replace(x, shape=[1, blocks, 1, channels]), options)


def draw(layers: Layers) -> None:
    for _ in range(5):
        for dtype in "int8", "int8", "uint8", "int16":
            _pool(layers, dtype)
            _pool(layers, dtype)
            layers.reduction("MEAN", dtype, shape=_window(layers), axes=layers.pick([2], [1, 2]))
        # A part of more than 256 values needs sums of 32 bits.
        for shape in [1, layers.between(130, 200), 32], [layers.between(2, 3), 130, 32]:
            layers.reduction("MEAN", "int8", shape=[*shape, layers.between(1, 9)])
        for _ in range(3):
            layers.unary("RELU", "int8", shape=_window(layers))
