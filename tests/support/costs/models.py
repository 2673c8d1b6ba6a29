"""Puts generated layers into models, so that each runs whole or by rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from support.model import Model, Operator, Options, Subgraph, Tensor, constant

_MOST_OPERATORS = 250
_MOST_BY_ROWS = 20
_LEAST_ROWS = 6
_MOST_ROWS = 200
_FEATURES = ("float32", "int8", "uint8", "int16")
_WEIGHTED = (
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "FULLY_CONNECTED",
    "TRANSPOSE_CONV",
    "CONV_3D",
    "CONV_3D_TRANSPOSE",
)
_BY_ROWS = """ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEQUANTIZE FULLY_CONNECTED
    HARD_SWISH LEAKY_RELU LOGISTIC MAXIMUM MAX_POOL_2D MEAN MINIMUM MUL PAD PRELU QUANTIZE
    REDUCE_MAX RELU RELU6 RESIZE_BILINEAR SUB SUM TANH TRANSPOSE_CONV"""
_CIRCLE_ONLY = ("BCQ_FULLY_CONNECTED", "BCQ_GATHER", "INSTANCE_NORM")
_POSITIVE = ("LOG", "POW", "RSQRT", "SQRT")


def _is_given(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.data is None and not tensor.variable


def _is_tall(tensor: Tensor) -> bool:
    is_image = tensor.type in _FEATURES and len(tensor.shape) == 4 and tensor.shape[0] == 1
    return is_image and tensor.shape[1] >= _LEAST_ROWS


def _source(graph: Subgraph, tensor: Tensor, by_rows: bool) -> Tensor:
    """By rows, the tensor grows from a small input, so that it need never be whole."""
    if not by_rows or not _is_tall(tensor):
        graph.inputs.append(replace(tensor))
        return graph.inputs[-1]
    graph.inputs.append(replace(tensor, shape=[1, 2, 1, tensor.shape[3]]))
    inputs = [graph.inputs[-1], constant(tensor.shape[1:3], "int32")]
    options = Options("ResizeNearestNeighbor")
    return graph.add("RESIZE_NEAREST_NEIGHBOR", inputs, replace(tensor), options)


def _typical(graph: Subgraph, op: Operator, x: Tensor) -> Tensor:
    """The time of floats in software depends on the data: most layers read what a RELU gave."""
    if x.type == "float32" and op.name in _WEIGHTED:
        return graph.add("RELU", [x], replace(x))
    if x.type == "float32" and op.name in _POSITIVE:
        return graph.add("ABS", [x], replace(x))
    return x


def _sink(graph: Subgraph, tensor: Tensor, by_rows: bool) -> None:
    if by_rows and _is_tall(tensor):
        small = replace(tensor, shape=[1, 1, 1, tensor.shape[3]])
        inputs = [tensor, constant([1, 2], "int32")]
        tensor = graph.add("REDUCE_MAX", inputs, small, Options("Reducer", keep_dims=True))
    graph.outputs.append(tensor)


def _model(operators: Sequence[Operator], by_rows: bool) -> Model:
    graph = Subgraph()
    for op in operators:
        inputs = [
            _typical(graph, op, _source(graph, x, by_rows)) if x and _is_given(x) else x
            for x in op.inputs
        ]
        graph.operators.append(replace(op, inputs=inputs))
        for y in op.outputs:
            _sink(graph, y, by_rows)
    return Model([graph])


def _parts(operators: Sequence[Operator], count: int) -> Iterator[Sequence[Operator]]:
    size = max(math.ceil(len(operators) / count), 1)
    return (operators[first : first + size] for first in range(0, len(operators), size))


def whole_model(operators: Sequence[Operator]) -> Model:
    return _model(operators, by_rows=False)


def whole_models(operators: Sequence[Operator]) -> list[Model]:
    count = math.ceil(len(operators) / _MOST_OPERATORS)
    return [whole_model(part) for part in _parts(operators, count)]


def saved(model: Model, folder: Path) -> Path:
    is_circle = any(op.name in _CIRCLE_ONLY for op in model.subgraphs[0].operators)
    return model.save(folder / ("layers.circle" if is_circle else "layers.tflite"))


def _row_bytes(tensor: Tensor) -> int:
    return math.prod(tensor.shape[2:]) * np.dtype(tensor.type).itemsize


def _images(op: Operator) -> list[Tensor]:
    return [t for t in (*op.inputs, *op.outputs) if t and _is_given(t) and _is_tall(t)]


def _option(op: Operator, name: str) -> int:
    return int(str(op.options.fields.get(name, 1))) if op.options else 1


def _takes_rows(op: Operator) -> bool:
    x, y = op.inputs[2 if op.name == "TRANSPOSE_CONV" else 0], op.outputs[0]
    if op.name not in _BY_ROWS.split() or not x or not _is_tall(x):
        return False
    if op.name in _WEIGHTED and x.type == "float32" and op.inputs[1] and op.inputs[1].quantization:
        return False  # It is hybrid.
    if op.name == "CONCATENATION":
        return x.shape[1] == y.shape[1]
    is_reduction = op.options is not None and op.options.table == "ReducerOptions"
    return math.prod(y.shape[:-1]) == 1 or (_is_tall(y) and not is_reduction)


def _ring_bytes(op: Operator) -> int:
    """It is about what the layer needs by rows."""
    taps = _option(op, "filter_height") if op.outputs[0].shape[1] > 1 else 1
    if op.name.endswith("CONV_2D") and op.inputs[1]:
        taps = op.inputs[1].shape[1] * _option(op, "dilation_h_factor")
    sums = 4 * op.outputs[0].shape[-1]
    return sum(map(_row_bytes, _images(op))) + (taps + 1) * _row_bytes(_images(op)[0]) + 2 * sums


def _heightened(op: Operator, least_bytes: int) -> Operator:
    """It adds rows until an image has so many bytes, where no constant depends on their number."""
    y, images = op.outputs[0], _images(op)
    if y not in images or op.name in ("RESIZE_BILINEAR", "TRANSPOSE_CONV"):
        return op
    if any(x and x.data is not None and _is_tall(x) for x in op.inputs if "CONV" not in op.name):
        return op
    stride = _option(op, "stride_h")
    row_bytes = max(_row_bytes(t) * (1 if t is y else stride) for t in images)
    more = max(min(math.ceil(least_bytes / row_bytes), _MOST_ROWS) - y.shape[1], 0)

    def taller(t: Tensor, rows: int) -> Tensor:
        return replace(t, shape=[1, t.shape[1] + rows, *t.shape[2:]])

    inputs = [taller(x, more * stride) if x and x in images else x for x in op.inputs]
    return replace(op, inputs=inputs, outputs=[taller(y, more)])


def row_models(operators: Sequence[Operator]) -> list[Model]:
    """A layer runs by rows only if that lowers the peak. So each model has layers of about one
    width, which are made so tall that none of them fits whole where the widest fits by rows."""
    tall = sorted(filter(_takes_rows, operators), key=_ring_bytes)
    models = []
    for part in _parts(tall, max(2, math.ceil(len(tall) / _MOST_BY_ROWS))):
        least_bytes = 3 * _ring_bytes(part[-1]) // 2 + 800
        models.append(_model([_heightened(op, least_bytes) for op in part], by_rows=True))
    return models
