"""Layers for the portable kernels of the Signal operators."""

import numpy as np

from support import signal_operators as signal
from support.costs.layers import Layers
from support.model import Operator, Tensor, constant

CORES = ("cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55", "rv32imc")
GOALS = ("size",)

_POWERS_OF_TWO = (16, 32, 64, 128, 256, 512)
_MIXED_LENGTHS = (20, 24, 60, 80, 96, 120, 160, 200, 240, 400)


def _framing(layers: Layers) -> list[Operator]:
    def sound(*shape: int) -> Tensor:
        return Tensor([layers.pick(1, 1, 2, 3), *shape], "int16")

    step, frames = layers.spread(8, 320), layers.pick(1, 1, 2, 4)
    size = step + layers.spread(1, 3 * step)
    return [
        signal.window(sound(size), layers.rng.integers(0, 4096, size), 12),
        signal.framer(sound(frames * step), size, step, True),
        signal.stacker(Tensor([layers.spread(8, 80)], "int16"), layers.between(1, 8), 0, 1),
        signal.delay(sound(step), layers.spread(20, 500)),
        signal.overlap_add(sound(frames, size), step),
        signal.overlap_add(Tensor([frames, size]), step),
    ]


def _features(layers: Layers) -> list[Operator]:
    def bands(dtype: str = "uint32") -> Tensor:
        """They are constants, since made-up inputs of these types are zeros, which are quicker."""
        most_bits = 44 if dtype == "uint64" else 24
        return constant(2 ** layers.rng.uniform(4, most_bits, channels), dtype)

    bins, channels = layers.spread(33, 513), layers.spread(8, 80)
    edges = np.cumsum(layers.rng.integers(1, layers.between(3, 16), layers.spread(8, 60)))
    return [
        signal.auto_scale(Tensor([2 * bins], "int16")),
        signal.energy(Tensor([2 * bins], "int16"), layers.between(0, 8), layers.between(16, bins)),
        signal.triangular_filters(Tensor([int(edges[-1])], "uint32"), edges),
        signal.square_root(bands("uint64"), constant(2, "int32")),
        signal.spectral_subtraction(bands()),
        signal.pcan(bands(), bands(), layers.rng.integers(0, 900, 125), 6),
        signal.log(bands(), 64, 3),
    ]


def draw(layers: Layers) -> None:
    for turn in range(10):
        layers.operators += _framing(layers) + _features(layers)
        lengths = _MIXED_LENGTHS[turn], *_POWERS_OF_TWO[turn : turn + 1]
        for length, dtype in ((n, t) for n in lengths for t in signal.FFT_TYPES):
            frames = layers.pick(1, 2, 3) if length < 100 else 1
            given = length - layers.between(0, length // 8)
            layers.operators.append(signal.rfft(Tensor([frames, given], dtype), length))
            layers.operators.append(signal.irfft(Tensor([frames, length + 2], dtype)))
