"""TFLM's Signal operators, with their options and output shapes as the files store them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flatbuffers import flexbuffers
from numpy.typing import ArrayLike

from support.model import Operator, Tensor, constant

FFT_TYPES = {"int16": 7, "int32": 2, "float32": 0}  # The option T holds these numbers.


def _signal(
    name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], **options: int
) -> Operator:
    stored = bytes(flexbuffers.Dumps(options))
    return Operator("Signal" + name, inputs, outputs, custom_options=stored)


def _like(x: Tensor, dtype: str = "") -> Tensor:
    return Tensor(x.shape, dtype or x.type)


def window(x: Tensor, weights: ArrayLike, shift: int) -> Operator:
    return _signal("Window", [x, constant(weights, "int16")], [_like(x)], shift=shift)


def framer(x: Tensor, size: int, step: int, prefill: bool) -> Operator:
    outputs = [Tensor([*x.shape[:-1], x.shape[-1] // step, size], "int16"), Tensor([], "bool")]
    return _signal("Framer", [x], outputs, frame_size=size, frame_step=step, prefill=prefill)


def stacker(x: Tensor, left: int, right: int, step: int) -> Operator:
    return _signal(
        "Stacker",
        [x],
        [Tensor([(left + 1 + right) * x.shape[0]], "int16"), Tensor([], "bool")],
        num_channels=x.shape[0],
        stacker_left_context=left,
        stacker_right_context=right,
        stacker_step=step,
    )


def delay(x: Tensor, length: int) -> Operator:
    return _signal("Delay", [x], [_like(x)], delay_length=length)


def overlap_add(x: Tensor, step: int) -> Operator:
    y = Tensor([*x.shape[:-2], x.shape[-2] * step], x.type)
    return _signal("OverlapAdd", [x], [y], T=FFT_TYPES[x.type], frame_step=step)


def auto_scale(x: Tensor) -> Operator:
    return _signal("FftAutoScale", [x], [_like(x), Tensor([], "int32")])


def rfft(x: Tensor, length: int) -> Operator:
    y = Tensor([*x.shape[:-1], length + 2], x.type)
    return _signal("Rfft", [x], [y], T=FFT_TYPES[x.type], fft_length=length)


def irfft(x: Tensor) -> Operator:
    y = Tensor([*x.shape[:-1], x.shape[-1] - 2], x.type)
    return _signal("Irfft", [x], [y], T=FFT_TYPES[x.type], fft_length=y.shape[-1])


def energy(x: Tensor, start: int, end: int) -> Operator:
    y = Tensor([x.shape[0] // 2], "uint32")
    return _signal("Energy", [x], [y], start_index=start, end_index=end)


def filter_bank(x: Tensor, *tables: ArrayLike) -> Operator:
    """The tables are the falling and the rising weights, then each band's bin, weight and width."""
    constants = [constant(table, "int16") for table in tables]
    channels = constants[-1].shape[0] - 1
    y = Tensor([channels], "uint64")
    return _signal("FilterBank", [x, *constants], [y], num_channels=channels)


def triangular_filters(x: Tensor, edges: ArrayLike) -> Operator:
    """Filter i rises from bin edges[i] to the next, and falls until the one after."""
    bins = np.asarray(edges)
    widths = np.diff(bins)
    rising = np.concatenate([4096 * np.arange(width) // width for width in widths])
    return filter_bank(x, 4096 - rising, rising, bins[:-1], bins[:-1] - bins[0], widths)


def square_root(x: Tensor, bits: Tensor) -> Operator:
    return _signal("FilterBankSquareRoot", [x, bits], [_like(x, "uint32")])


def spectral_subtraction(x: Tensor, **options: int) -> Operator:
    fields = {
        "alternate_one_minus_smoothing": 15000,
        "alternate_smoothing": 1384,
        "clamping": False,
        "min_signal_remaining": 800,
        "num_channels": x.shape[0],
        "one_minus_smoothing": 16000,
        "smoothing": 384,
        "smoothing_bits": 10,
        "spectral_subtraction_bits": 14,
        **options,
    }
    return _signal("FilterBankSpectralSubtraction", [x], [_like(x), _like(x)], **fields)


def pcan(x: Tensor, noise: Tensor, gains: ArrayLike, shift: int) -> Operator:
    return _signal("PCAN", [x, noise, constant(gains, "int16")], [_like(x)], snr_shift=shift)


def log(x: Tensor, scale: int, bits: int) -> Operator:
    options = {"input_correction_bits": bits, "output_scale": scale}
    return _signal("FilterBankLog", [x], [_like(x, "int16")], **options)


def signal_samples() -> list[Operator]:
    """There is one of each operator in each type that it takes."""
    sound, bands = Tensor([8], "int16"), Tensor([8], "uint32")
    operators = [
        window(sound, range(8), 3),
        framer(sound, 6, 4, True),
        stacker(sound, 1, 1, 1),
        delay(sound, 3),
        *(overlap_add(Tensor([2, 4], dtype), 2) for dtype in ("int16", "float32")),
        auto_scale(sound),
        *(rfft(Tensor([8], dtype), 8) for dtype in FFT_TYPES),
        *(irfft(Tensor([10], dtype)) for dtype in FFT_TYPES),
        energy(sound, 0, 4),
        triangular_filters(bands, [0, 2, 4, 8]),
        square_root(Tensor([8], "uint64"), constant(1, "int32")),
        spectral_subtraction(bands),
        pcan(bands, replace(bands), range(125), 6),
        log(bands, 64, 3),
    ]
    return [replace(op, inputs=[x and replace(x) for x in op.inputs]) for op in operators]
