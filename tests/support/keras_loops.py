"""Recurrent layers as the converter writes them, and their values by NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant

Array = NDArray[Any]

GATES = {"rnn": 1, "gru": 3, "lstm": 4}
STATE_CODES = Quantization((1 / 128,), (0,))
INPUT_CODES = Quantization((1 / 100,), (7,))


def ints(values: ArrayLike) -> Tensor:
    return constant(values, "int32")


def scalar(dtype: str = "int32") -> Tensor:
    return Tensor((), dtype)


def add_while(
    model: Model, caller: Subgraph, initial: Sequence[Tensor], body: Subgraph, turns: int
) -> list[Tensor]:
    """Returns the results. Value 0 counts the turns."""
    test = Subgraph([replace(value) for value in body.inputs])
    test.outputs = [test.add("LESS", [test.inputs[0], ints(turns)], scalar("bool"))]
    first = len(model.subgraphs)
    model.subgraphs += [test, body]
    options = Options("While", cond_subgraph_index=first, body_subgraph_index=first + 1)
    results = [replace(value) for value in body.inputs]
    caller.operators.append(Operator("WHILE", list(initial), results, options))
    return results


def add_one(graph: Subgraph, counter: Tensor, step: int = 1) -> Tensor:
    return graph.add("ADD", [counter, ints(step)], scalar(), Options("Add"))


def splice(graph: Subgraph, whole: Tensor, item: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """Returns whole[:start] + [item] + whole[end:]."""

    def corner(first: Tensor, rest: int) -> Tensor:
        vector = graph.add("RESHAPE", [first, ints([1])], Tensor([1], "int32"))
        parts = [vector, ints([rest, rest])]
        return graph.add("CONCATENATION", parts, Tensor([3], "int32"), Options("Concatenation"))

    def part(begins: Tensor, sizes: Tensor) -> Tensor:
        piece = replace(whole, shape=[1, 1, 1], signature=[-1, -1, -1])
        return graph.add("SLICE", [whole, begins, sizes], piece)

    shape = [1, *item.shape]
    row = graph.add("RESHAPE", [item, ints(shape)], replace(item, shape=shape, signature=None))
    parts = [part(ints([0] * 3), corner(start, -1)), row, part(corner(end, 0), ints([-1] * 3))]
    return graph.add("CONCATENATION", parts, replace(whole), Options("Concatenation"))


def _sigmoid(x: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-x))
    return result


class Cell:
    """The gates are in Keras's order."""

    def __init__(self, kind: str, depth: int, units: int, rng: np.random.Generator) -> None:
        self.kind, self.units = kind, units
        rows = GATES[kind] * units
        self.weights = [rng.normal(0, n**-0.5, (rows, n)) for n in (depth, units)]
        self.biases = [rng.normal(0, 0.3, rows) for _ in range(2)]
        self.states = 2 if kind == "lstm" else 1

    def sequence(self, steps: Array) -> Array:
        """Both are time-major."""
        h = c = np.zeros((steps.shape[1], self.units))
        outputs = []
        for step in steps:
            a, b = (
                np.split(v @ w.T + bias, GATES[self.kind], 1)
                for v, w, bias in zip((step, h), self.weights, self.biases, strict=True)
            )
            if self.kind == "rnn":
                h = np.tanh(a[0] + b[0])
            elif self.kind == "gru":
                update, reset = _sigmoid(a[0] + b[0]), _sigmoid(a[1] + b[1])
                h = update * h + (1 - update) * np.tanh(a[2] + reset * b[2])
            else:
                c = _sigmoid(a[1] + b[1]) * c + _sigmoid(a[0] + b[0]) * np.tanh(a[2] + b[2])
                h = _sigmoid(a[3] + b[3]) * np.tanh(c)
            outputs.append(h)
        return np.array(outputs)

    def add_step(self, graph: Subgraph, x: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        h = states[0]

        def each(name: str, *inputs: Tensor) -> Tensor:
            options = Options(name.title()) if len(inputs) == 2 else None
            return graph.add(name, inputs, replace(h), options)

        def gates(vector: Tensor, index: int) -> list[Tensor]:
            stored = [constant(v[index], "float32") for v in (self.weights, self.biases)]
            rows = len(self.biases[index])
            wide = Tensor([1, rows], signature=h.signature and [-1, rows])
            graph.add("FULLY_CONNECTED", [vector, *stored], wide, Options("FullyConnected"))
            parts = [replace(h) for _ in range(GATES[self.kind])]
            options = Options("Split", num_splits=len(parts))
            graph.operators.append(Operator("SPLIT", [ints(1), wide], parts, options))
            return parts

        a, b = gates(x, 0), gates(h, 1)

        def gate(index: int, activation: str = "LOGISTIC") -> Tensor:
            return each(activation, each("ADD", a[index], b[index]))

        if self.kind == "rnn":
            return [gate(0, "TANH")]
        if self.kind == "gru":
            update = gate(0)
            candidate = each("TANH", each("ADD", a[2], each("MUL", gate(1), b[2])))
            rest = each("SUB", constant(1, "float32"), update)
            return [each("ADD", each("MUL", update, h), each("MUL", rest, candidate))]
        c = each("ADD", each("MUL", gate(1), states[1]), each("MUL", gate(0), gate(2, "TANH")))
        return [each("MUL", gate(3), each("TANH", c)), c]


@dataclass(frozen=True)
class Export:
    """How the converter writes a layer."""

    lists: bool  # The batch is free, and the outputs go into a tensor list.
    prefix: str = "Flex"
    list_type: str = "variant"
    reads_list: bool = False  # The input is a list too, as in older files.
    keeps_all: bool = False  # Older Keras collects all outputs, even to return the last.
    quantized: bool = False  # The loop quantises what it reads, and dequantises what it writes.


EXPORTS = {
    "free": Export(lists=True),
    "old_free": Export(lists=True, list_type="int32", reads_list=True, keeps_all=True),
    "custom": Export(lists=True, prefix="", reads_list=True),
    "fixed": Export(lists=False),
    "old_fixed": Export(lists=False, keeps_all=True),
    "quantized": Export(lists=False, quantized=True),
}


class Recurrent:
    """Builds a model of layers on time-major sequences."""

    def __init__(self, export: Export, steps: int, depth: int) -> None:
        self.export, self.steps = export, steps
        self.graph = Subgraph([self.batched([1, steps, depth], 0)])
        self.model = Model([self.graph])
        self.input = self.transposed(self.graph.inputs[0], 1)
        self.reserved: dict[tuple[int, int], Tensor] = {}  # The converter merges equal ones.

    def batched(self, shape: Sequence[int], axis: int) -> Tensor:
        signature = [-1 if i == axis else extent for i, extent in enumerate(shape)]
        return Tensor(shape, signature=signature if self.export.lists else None)

    def transposed(self, x: Tensor, batch_axis: int) -> Tensor:
        shape = [x.shape[1], x.shape[0], x.shape[2]]
        name, operand = ("TRANSPOSE", [1, 0, 2]) if self.export.lists else ("RESHAPE", shape)
        return self.graph.add(name, [x, ints(operand)], self.batched(shape, batch_axis))

    def reversed(self, x: Tensor) -> Tensor:
        return self.graph.add("REVERSE_V2", [x, ints([0])], replace(x))

    def joined(self, a: Tensor, b: Tensor) -> Tensor:
        whole = self.batched([*a.shape[:-1], a.shape[-1] + b.shape[-1]], len(a.shape) - 2)
        return self.graph.add("CONCATENATION", [a, b], whole, Options("Concatenation", axis=-1))

    def layer(self, cell: Cell, x: Tensor, sequences: bool) -> Tensor:
        export, main = self.export, self.graph
        length = self.steps if sequences or export.keeps_all else 1
        whole, state = self.batched([length, 1, cell.units], 1), self.batched([1, cell.units], 0)
        source = x
        if export.reads_list:
            source = self._list(main, "FromTensor", [x, ints([-1, x.shape[2]])])
        collected = scalar(export.list_type) if export.lists else replace(whole)
        states = [replace(state) for _ in range(cell.states)]
        body = Subgraph([scalar(), collected, replace(source), *states])
        following = add_one(body, body.inputs[0])
        states = cell.add_step(body, self._read(body, x.shape[2]), states)
        collected = self._write(body, states[0], following, length)
        body.outputs = [following, collected, body.inputs[2], *states]

        initial = [ints(0), self._empty(length, cell.units), source]
        initial += [self._zeros(state)] * cell.states
        outputs = add_while(self.model, main, initial, body, self.steps)[1]
        if export.lists:
            outputs = self._list(main, "Stack", [outputs, ints([-1, cell.units])], whole)
        if sequences:
            return outputs
        bounds = [ints([-1, 0, 0]), ints([0, 0, cell.units]), ints([1, 1, 1])]
        options = Options("StridedSlice", begin_mask=6, end_mask=6, shrink_axis_mask=1)
        return main.add("STRIDED_SLICE", [outputs, *bounds], replace(state), options)

    def _list(
        self, graph: Subgraph, name: str, inputs: Sequence[Tensor], output: Tensor | None = None
    ) -> Tensor:
        name = f"{self.export.prefix}TensorList{name}"
        return graph.add(name, inputs, output or scalar(self.export.list_type))

    def _empty(self, length: int, units: int) -> Tensor:
        if not self.export.lists:
            return constant(np.zeros((length, 1, units)), "float32")
        if (length, units) not in self.reserved:
            operands = [ints([-1, units]), ints(length)]
            self.reserved[length, units] = self._list(self.graph, "Reserve", operands)
        return self.reserved[length, units]

    def _zeros(self, state: Tensor) -> Tensor:
        if not self.export.lists:
            return constant(np.zeros(state.shape), "float32")
        add = self.graph.add
        shape = add("SHAPE", self.graph.inputs, Tensor([3], "int32"), Options("Shape", out_type=2))
        first = Options("StridedSlice", shrink_axis_mask=1)
        batch = add("STRIDED_SLICE", [shape, ints([0]), ints([1]), ints([1])], scalar(), first)
        pair = Options("Pack", values_count=2)
        extents = add("PACK", [batch, ints(state.shape[1])], Tensor([2], "int32"), pair)
        return add("FILL", [extents, constant(0, "float32")], replace(state))

    def _read(self, body: Subgraph, depth: int) -> Tensor:
        counter, _, source = body.inputs[:3]
        item = self.batched([1, depth], 0)
        if self.export.reads_list:
            return self._list(body, "GetItem", [source, counter, ints([-1, depth])], item)
        if not self.export.quantized:
            return body.add("GATHER", [source, counter], item, Options("Gather"))
        codes = [_quantize(body, source, INPUT_CODES), counter]
        row = body.add("GATHER", codes, Tensor(item.shape, "int8", INPUT_CODES), Options("Gather"))
        return body.add("DEQUANTIZE", [row], item)

    def _write(self, body: Subgraph, item: Tensor, following: Tensor, length: int) -> Tensor:
        counter, collected = body.inputs[:2]
        if self.export.lists:
            return self._list(
                body, "SetItem", [collected, counter if length > 1 else ints(0), item]
            )
        if length == 1:
            return body.add("RESHAPE", [item, ints(collected.shape)], replace(collected))
        if not self.export.quantized:
            return splice(body, collected, item, counter, following)
        whole, row = (_quantize(body, real, STATE_CODES) for real in (collected, item))
        return body.add(
            "DEQUANTIZE", [splice(body, whole, row, counter, following)], replace(collected)
        )


def _quantize(graph: Subgraph, real: Tensor, codes: Quantization) -> Tensor:
    return graph.add("QUANTIZE", [real], Tensor(real.shape, "int8", codes))


def recurrent_model(
    kind: str, form: str, export: str, x: Array, units: int = 5
) -> tuple[Model, Array]:
    """Returns a model for inputs like `x`, and its output by NumPy in floats.

    `form` is last, sequences, stacked or bidirectional.
    """
    rng = np.random.default_rng(1)
    net = Recurrent(EXPORTS[export], *x.shape[1:])
    cell, steps = Cell(kind, x.shape[2], units, rng), x.transpose(1, 0, 2)
    y, expected = net.layer(cell, net.input, form != "last"), cell.sequence(steps)
    if form == "stacked":
        cell = Cell(kind, units, 4, rng)
        y, expected = net.layer(cell, y, False), cell.sequence(expected)
    if form == "bidirectional":
        cell = Cell(kind, x.shape[2], units, rng)
        y = net.joined(y, net.reversed(net.layer(cell, net.reversed(net.input), True)))
        expected = np.concatenate([expected, cell.sequence(steps[::-1])[::-1]], 2)
    if form in ("last", "stacked"):
        net.graph.outputs = [y]
        return net.model, expected[-1]
    net.graph.outputs = [net.transposed(y, 0)]
    return net.model, expected.transpose(1, 0, 2)
