"""The right outputs of a draw, and how far a kernel may be from them."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support import isolated
from support.draws.draw import Array, Draw, model_of
from support.flatbuffer import pack, unpack
from support.model import Options, Subgraph, Tensor

Runs = list[list[Array]]  # the outputs of each invocation

# Steps by which integers may differ from LiteRT's. An operator that is missing here must be exact.
FROM_LITERT: dict[str, float] = {"FULLY_CONNECTED": 1}  # LiteRT rounds once, and TFLM twice

# Steps by which integers may differ from real arithmetic, where that is more than rounding.
ROUNDING = 1.5
FROM_REAL: dict[str, float] = {
    "UNIDIRECTIONAL_SEQUENCE_LSTM": 32,  # of int16: one step of the coarsest cell state drawn
    "SignalFilterBankLog": 4,  # from a table, with up to 1,600 steps to the unit
    "SignalIrfft": 6,  # each stage of these rounds
    "SignalRfft": 6,
}

# Floats may differ by this share of the largest output, since sums are taken in another order.
FLOAT_SHARE = 2e-5


@dataclass(frozen=True)
class Reference:
    source: str
    runs: Runs
    steps: float


def _on_litert(draw: Draw) -> Runs:
    model = model_of([draw])
    if draw.name == "BROADCAST_TO":  # LiteRT knows no version 1 of it
        unpacked = unpack(model)
        unpacked.operatorCodes[0].version = 2
        model = pack(unpacked)
    interpreter = Interpreter(
        model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()

    def read(details: dict[str, int]) -> Array:
        empty = 0 in interpreter._get_tensor_details(details["index"], 0)["shape"]
        return np.empty(0) if empty else np.array(interpreter.get_tensor(details["index"]))

    runs = []
    for feed in draw.feeds:
        for details, array in zip(inputs, feed, strict=True):
            if array.size:
                interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        runs.append([read(details) for details in outputs])
    return runs


def _encoding(tensor: Tensor) -> tuple[Array, Array]:
    """The scales and zero points, shaped to broadcast."""
    q = tensor.quantization
    assert q
    shape = [-1 if axis == q.axis else 1 for axis in range(len(tensor.shape))]
    return np.reshape(q.scales, shape), np.reshape(q.zero_points, shape)


def _real(tensor: Tensor, values: Array) -> Array:
    if not tensor.quantization:
        return values
    if tensor.type == "int4":
        nibbles = np.stack([values & 15, values >> 4], -1).ravel().astype(int)
        values = ((nibbles ^ 8) - 8)[: np.prod(tensor.shape)].reshape(tensor.shape)
    scales, zero_points = _encoding(tensor)
    return np.asarray((values - zero_points) * scales, "float32")


def _quantised(tensor: Tensor, reals: Array) -> Array:
    if not tensor.quantization:
        return reals
    scales, zero_points = _encoding(tensor)
    limits = np.iinfo(tensor.type)
    steps = reals.reshape(tensor.shape).astype(float) / scales + zero_points
    return np.asarray(np.clip(steps, limits.min, limits.max))


def _in_real_arithmetic(draw: Draw) -> Runs:
    """Runs the same operator in float32, on the numbers that the integers stand for."""
    twins = {
        t: replace(t, type="float32", quantization=None) if t.quantization else t
        for t in draw.graph.tensors()
    }
    for tensor, twin in twins.items():
        twin.data = None if tensor.data is None else _real(tensor, tensor.data)
    real = copy.copy(draw)
    real.feeds = [list(map(_real, draw.graph.inputs, feed)) for feed in draw.feeds]
    real.graph = Subgraph([twins[t] for t in draw.graph.inputs])
    real.graph.outputs = [twins[t] for t in draw.graph.outputs]
    for op in draw.graph.operators:
        inputs, outputs = [t and twins[t] for t in op.inputs], [twins[t] for t in op.outputs]
        if op.name in ("QUANTIZE", "DEQUANTIZE"):
            op, inputs = replace(op, name="MAXIMUM"), inputs * 2
        if op.name in ("CONV_2D", "DEPTHWISE_CONV_2D") and not any(
            inputs[2:]
        ):  # LiteRT needs a bias
            inputs[2:] = [Tensor(outputs[0].shape[3:], data=np.zeros(outputs[0].shape[3], "f"))]
        if op.name == "SVDF" and op.options and op.outputs[0].quantization:
            # LiteRT's integer kernel leaves its ReLU to the range of the output.
            op = replace(op, options=Options("SVDF", rank=op.options.fields["rank"]))
        real.graph.operators.append(replace(op, inputs=inputs, outputs=outputs))
    return [list(map(_quantised, draw.graph.outputs, run)) for run in _on_litert(real)]


def _steps_from_real(draw: Draw) -> float:
    (op, *_), steps = draw.graph.operators, FROM_REAL.get(draw.name, ROUNDING)
    if draw.name == "SQUARED_DIFFERENCE" and op.outputs[0].type == "int16":
        # The difference is taken in units of two input steps, and may be off by one.
        *inputs, output = (float(_encoding(t)[0].max()) for t in (*op.inputs, *op.outputs) if t)
        unit = 2 * max(inputs)
        steps += (2 * math.sqrt(32767 * output) * unit + unit**2) / output
    if draw.name == "UNIDIRECTIONAL_SEQUENCE_LSTM" and op.outputs[0].type == "int8":
        return 3
    return steps


def _reference(attempt: tuple[Draw, bool]) -> Reference:
    draw, in_reals = attempt
    if draw.expected is not None:
        return Reference("NumPy", draw.expected, FROM_REAL.get(draw.name, 0))
    if all(0 in tensor.shape for tensor in draw.graph.outputs):
        return Reference(
            "NumPy", [[np.empty(0) for _ in draw.graph.outputs] for _ in draw.feeds], 0
        )
    if in_reals:
        return Reference("real arithmetic", _in_real_arithmetic(draw), _steps_from_real(draw))
    return Reference("LiteRT", _on_litert(draw), FROM_LITERT.get(draw.name, 0))


def _litert_is_unfit(draw: Draw) -> bool:
    """Where LiteRT is at fault, agreeing with it would prove nothing."""
    first, *others = draw.graph.operators[0].inputs or [None]
    if not first or not first.quantization:
        return False
    if draw.name == "DEPTHWISE_CONV_2D" and first.type == "int16":  # it takes int4 for int8
        return any(t and t.type == "int4" for t in others)
    if draw.name == "SVDF":  # it takes any state for int16
        return any(t and t.variable and t.type == "int8" for t in others)
    if draw.graph.outputs[0].type == "bool":  # comparisons overflow, or drop bits of int16
        scales = [t.quantization.scales[0] for t in (first, *others) if t and t.quantization]
        return max(scales) >= 1 or first.type == "int16"
    if draw.name.endswith("SOFTMAX"):  # it shifts too far, and then its sum overflows
        return first.shape[-1] >= 512 and first.type != "int16"
    return draw.name in ("DIV", "SQRT")  # one shifts too far, and the other truncates


def references(batch: Sequence[Draw]) -> dict[Draw, Reference | isolated.Failure]:
    """By LiteRT's reference kernels, and in real arithmetic where they refuse a draw."""
    attempts = [(draw, _litert_is_unfit(draw)) for draw in batch]
    found = dict(zip(batch, isolated.each(_reference, attempts), strict=True))
    again = [draw for draw in batch if isinstance(found[draw], isolated.Failure)]
    found.update(zip(again, isolated.each(_reference, [(d, True) for d in again]), strict=True))
    return found


def difference(draw: Draw, actual: Runs, reference: Reference) -> str:
    """Empty if they agree. `actual` may stop after the first run."""
    for run, pair in enumerate(zip(actual, reference.runs, strict=False)):
        for index, (ours, right) in enumerate(zip(*map(draw.defined, pair), strict=True)):
            where = f"run {run}, output {index}"
            if ours.size != right.size:
                return f"{where} has {ours.size} values, and {reference.source} {right.size}"
            got, wanted = ours.ravel().astype(float), right.ravel().astype(float)
            allowed = 0 if ours.dtype == bool else reference.steps
            if ours.dtype.kind == "f":
                allowed = FLOAT_SHARE * np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            wrong = np.flatnonzero(~np.isclose(got, wanted, 0, allowed, equal_nan=True))
            if wrong.size:
                worst = wrong[np.argmax(np.abs(got[wrong] - wanted[wrong]))]
                return (
                    f"{where}: {wrong.size} of {got.size} differ, such as {got[worst]:g} "
                    f"where {reference.source} gives {wanted[worst]:g}"
                )
    return ""
