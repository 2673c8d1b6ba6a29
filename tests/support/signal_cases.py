"""Signal operators with drawn options and inputs, side by side in one model, and TFLM's results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from support import signal_operators as signal
from support import tflm
from support.costs.layers import Layers
from support.model import Model, Operator, Subgraph, Tensor

Array = NDArray[Any]

RUNS = 8
# Between them these have each radix first and last, and odd and even numbers of points.
_FFT_LENGTHS = (4, 6, 8, 10, 16, 18, 30, 50, 64, 120, 256, 400, 512, 2048)


@dataclass
class Case:
    op: Operator
    # It gets a run and TFLM's outputs, and zeroes what TFLM leaves as the arena had it.
    clear_undefined: Callable[[int, Sequence[Array]], None] = lambda run, outputs: None


def _framer(d: Layers) -> Case:
    prefill, step, frames = d.pick(False, True), d.between(1, 6), d.between(1, 3)
    size = d.between(step if prefill else 1, 4 * step)

    def clear(run: int, outputs: Sequence[Array]) -> None:
        incomplete = 0 if prefill else math.ceil(size / step) - 1
        outputs[0][..., : max(incomplete - run * frames, 0), :] = 0

    return Case(signal.framer(_streams(d, [frames * step]), size, step, prefill), clear)


def _stacker(d: Layers) -> Case:
    left, right = d.between(0, 3), d.between(0, 2)

    def clear(_run: int, outputs: Sequence[Array]) -> None:
        outputs[0][:] *= outputs[1]

    x = Tensor([d.between(1, 6)], "int16")
    return Case(signal.stacker(x, left, right, d.between(1, left + 1 + right)), clear)


def _energy(d: Layers) -> Case:
    bins = d.between(1, 20)
    start, end = d.between(0, bins // 2), d.between(bins // 3, bins)

    def clear(_run: int, outputs: Sequence[Array]) -> None:
        outputs[0][:start] = outputs[0][end:] = 0

    return Case(signal.energy(Tensor([2 * bins], "int16"), start, end), clear)


def _streams(d: Layers, shape: list[int], dtype: str = "int16") -> Tensor:
    return Tensor([*(d.between(1, 3) for _ in range(d.between(0, 2))), *shape], dtype)


def _filter_bank(d: Layers) -> Operator:
    bands, bins, weights = d.between(2, 9), d.between(8, 30), d.between(8, 30)
    widths = d.rng.integers(-1, 8, bands)
    starts = [d.rng.integers(0, size - np.maximum(widths, 0) + 1) for size in (bins, weights)]
    slopes = _values(d, Tensor([2, weights], "int16"))
    return signal.filter_bank(Tensor([bins], "uint32"), *slopes, *starts, widths)


def _spectral_subtraction(d: Layers) -> Operator:
    bits = d.between(4, 20)
    keys = "smoothing", "one_minus_smoothing"
    keys_of_shares = *keys, *(f"alternate_{key}" for key in keys), "min_signal_remaining"
    return signal.spectral_subtraction(
        Tensor([d.between(1, 12)], "uint32"),
        clamping=d.pick(False, True),
        smoothing_bits=d.between(0, 14),
        spectral_subtraction_bits=bits,
        **{key: d.between(0, 2**bits) for key in keys_of_shares},
    )


def _plain_operators(d: Layers) -> list[Operator]:
    size = d.between(1, 12)
    bands = [Tensor([120], "uint32") for _ in range(3)]
    weights, gains = (_values(d, Tensor([count], "int16")) for count in (size, 125))
    return [
        signal.window(_streams(d, [size]), weights, d.between(0, 20)),
        signal.delay(_streams(d, [size]), d.pick(0, d.between(1, 30), d.between(1, 8))),
        *(
            signal.overlap_add(_streams(d, [d.between(1, 3), size], dtype), d.between(1, size))
            for dtype in ("int16", "float32")
        ),
        signal.auto_scale(Tensor([size], "int16")),
        _filter_bank(d),
        signal.square_root(Tensor([120], "uint64"), Tensor([], "int32")),
        _spectral_subtraction(d),
        signal.pcan(bands[0], bands[1], gains, d.between(0, 36)),
        signal.log(bands[2], d.pick(1, 64, 1600, 2900, 100_000), d.between(0, 6)),
    ]


def drawn_cases(d: Layers, rounds: int) -> list[Case]:
    cases = []
    for _ in range(rounds):
        cases += [_framer(d), _framer(d), _stacker(d), _energy(d), *map(Case, _plain_operators(d))]
    for length in _FFT_LENGTHS:
        for dtype in signal.FFT_TYPES:
            frames = [d.between(1, 2)] if length < 100 else []
            given = d.pick(length, d.between(1, length))
            cases.append(Case(signal.rfft(Tensor([*frames, given], dtype), length)))
            cases.append(Case(signal.irfft(Tensor([*frames, length + 2], dtype))))
    return cases


def _around_squares(d: Layers, count: int) -> Array:
    """A root's floor changes at r x r, and its rounding after r x r + r."""
    roots = [
        2 ** d.between(0, 32) - 1 if i % 4 == 0 else d.spread(1, 2**32 - 2) for i in range(count)
    ]
    values = [r * r + d.pick(0, r, r + 1, 2 * r, d.between(0, 2 * r)) for r in roots]
    return np.array([min(value, 2**64 - 1) for value in values], "uint64")


def _values(d: Layers, tensor: Tensor) -> Array:
    """They are of every magnitude, and often at the ends of their range."""
    shape, dtype = tensor.shape, tensor.type
    if not shape:
        return np.array(d.pick(0, 0, d.between(0, 31)), dtype)
    if dtype == "uint64":
        return _around_squares(d, shape[0])
    if dtype == "float32":
        return np.asarray((d.rng.normal(size=shape) * d.pick(0, 1, 1, 1, 3e4)).astype(dtype))
    limits = np.iinfo(dtype)
    values = d.rng.integers(limits.min, limits.max, shape, endpoint=True)
    spare = d.pick(0, d.between(0, limits.bits - 1), d.rng.integers(0, limits.bits, shape))
    ends = d.rng.choice([limits.min, limits.max], shape)
    at_an_end = d.rng.random(shape) < d.pick(0, 0, 0.2, 1)
    return np.asarray(np.where(at_an_end, ends, values >> spare), dtype)


class SignalModel:
    """It holds the cases, the inputs of each run, and what TFLM gives for them."""

    def __init__(self, path: Path, seed: int, rounds: int) -> None:
        d = Layers(seed)
        self.cases = drawn_cases(d, rounds)
        operators = [case.op for case in self.cases]
        inputs = [x for op in operators for x in op.inputs if x and x.data is None]
        outputs = [y for op in operators for y in op.outputs]
        self.path = Model([Subgraph(inputs, outputs, operators)]).save(path)
        self.feeds = [[_values(d, x) for x in inputs] for _ in range(RUNS)]
        self.expected: list[list[list[Array]]] = []  # It is by run, case and output.
        for run, arrays in enumerate(tflm.run(self.path, self.feeds).outputs):
            rest = iter(arrays)
            self.expected.append([[next(rest) for _ in op.outputs] for op in operators])
            for case, results in zip(self.cases, self.expected[-1], strict=True):
                case.clear_undefined(run, results)

    def differences(self, made: bytes, runs: Sequence[int] = range(RUNS)) -> list[str]:
        """`made` is all the outputs of these runs, in order."""
        found, at = [], 0
        for run in runs:
            for index, (case, arrays) in enumerate(
                zip(self.cases, self.expected[run], strict=True)
            ):
                right = b"".join(array.tobytes() for array in arrays)
                if made[at : at + len(right)] != right:
                    y = case.op.outputs[0]
                    found.append(
                        f"run {run}: operator {index}, {case.op.name} to {y.type}{y.shape}"
                    )
                at += len(right)
        assert at == len(made)
        return found
