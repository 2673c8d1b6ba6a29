"""Gives a layer weights of another type: hybrid, int4 or int16."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from support.model import Operator, Quantization, Tensor, constant

Pick = Callable[..., Any]

_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
_HAS_CHOICE_OF_RANGE = ("FULLY_CONNECTED", "BATCH_MATMUL", "SVDF", _LSTM)


def stored_as(values: NDArray[Any], dtype: str, quantization: Quantization | None) -> Tensor:
    """A uint8 tensor holds the bytes of int8 values, as in the oldest hybrid models."""
    if dtype == "int16":
        return constant(values, dtype, quantization)
    data = values.astype("int8").view("uint8").ravel()
    if dtype == "int4":
        halves = np.append(data, np.zeros(data.size % 2, "uint8")) & 15
        data = halves[::2] | halves[1::2] << 4
    return Tensor(values.shape, dtype, quantization, data=data)


def quantized(reals: NDArray[Any], dtype: str, axis: int | None = None) -> Tensor:
    """It is symmetric, with a scale for each position along `axis`."""
    others = tuple(i for i in range(reals.ndim) if i != axis)
    most = {"int4": 7, "int16": 32767}.get(dtype, 127)
    scales = (np.abs(reals).max(others, keepdims=True) / most).astype("float32")
    quantization = Quantization(tuple(scales.ravel().tolist()), (0,) * scales.size, axis or 0)
    return stored_as(np.round(reals / scales), dtype, quantization)


def _channel_axis(op: Operator, weights: Tensor) -> int:
    if op.name == "BATCH_MATMUL":
        return len(weights.shape) - (2 if op.options and op.options.fields["adj_y"] else 1)
    return 3 if op.name == "DEPTHWISE_CONV_2D" else 0


def make_hybrid(op: Operator, dtype: str, pick: Pick, rng: np.random.Generator) -> None:
    """It takes a float32 layer, and draws among the forms that LiteRT has of it."""
    inputs = list(op.inputs)
    x, y = inputs[0], op.outputs[0]
    assert x
    assert op.options
    for slot in {"SVDF": (1, 2), _LSTM: range(1, 9)}.get(op.name, (1,)):
        weights = inputs[slot]
        assert weights
        has_groups = op.name == "CONV_2D" and weights.shape[3] != x.shape[3]
        by_channel = has_groups or op.name in ("DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")
        if op.name not in ("SVDF", _LSTM) and dtype != "uint8":
            by_channel |= pick(False, True)
        reals = rng.uniform(-1, 1, weights.shape) if weights.data is None else weights.data
        inputs[slot] = quantized(reals, dtype, _channel_axis(op, weights) if by_channel else None)
    if op.name.endswith("CONV_2D") and len(inputs) == 2:
        inputs.append(constant(np.zeros(y.shape[3]), "float32"))
    if op.name in _HAS_CHOICE_OF_RANGE:
        op.options.fields["asymmetric_quantize_inputs"] = pick(False, True)
    op.inputs = inputs


def change_weights(op: Operator, dtype: str, rng: np.random.Generator) -> None:
    """It takes an integer layer, and keeps the size of its real weights and bias."""
    x, weights, *rest = op.inputs
    assert weights
    assert weights.quantization
    q = weights.quantization
    bits = {"int4": 4, "int8": 8, "int16": 16}
    growth = 2.0 ** (bits[dtype] - bits[weights.type])
    half = 2 ** (bits[dtype] - 1)
    scales = tuple(scale / growth for scale in q.scales)
    quantization = Quantization(scales, (0,) * len(scales), q.axis)
    changed = stored_as(rng.integers(-half, half, weights.shape), dtype, quantization)
    for bias in filter(None, rest):
        assert bias.data is not None
        assert bias.quantization
        q = bias.quantization
        most = np.iinfo(bias.type).max
        bias.data = np.clip(bias.data * growth, -most, most).astype(bias.type)
        bias.quantization = replace(q, scales=tuple(scale / growth for scale in q.scales))
    op.inputs = [x, changed, *rest]


def shorten_bias(op: Operator, rng: np.random.Generator) -> None:
    """It takes an int16 TRANSPOSE_CONV."""
    for bias in filter(None, op.inputs[3:]):
        bias.type = "int16"
        bias.data = rng.integers(-32768, 32768, math.prod(bias.shape)).astype("int16")
