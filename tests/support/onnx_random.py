"""Random ONNX graphs that mix layers, views and arithmetic, and their comparison with ONNX Runtime.

The reader leaves a value in whatever order it lies in memory, and each converter must allow for it.
"""

import math
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from support import cli, onnx_models, onnx_quantised
from support.onnx_cases import Cases
from support.onnx_models import Array, Arrays

OPSETS = (9, 10, 11, 12, 13, 17, 18, 21)
MOST_ELEMENTS = 3000
MOST_AXES = 6


class RandomGraph:
    """Each step reads an earlier value, usually the last, and adds nothing if it does not suit."""

    def __init__(self, seed: int, opsets: Sequence[int] = OPSETS, steps: int = 24) -> None:
        self.random = random.Random(seed)
        self.cases = Cases(self.random.choice(opsets))
        self.shapes: dict[str, list[int]] = {}
        x = self.input(self.random.choice([1, 1, 2]), *self.random.choices([1, 3, 4, 6, 8], k=3))
        while len(self.cases.nodes) < steps:
            if self.chance(0.25):
                x = self.random.choice(list(self.shapes))
            y = self.random.choice(STEPS)(self, x, list(self.shapes[x]))
            x = y if y in self.shapes else x
        results = [node.output[0] for node in self.cases.nodes]
        unread = [output.name for output in self.cases.model().graph.output]
        self.model = self.cases.model(*dict.fromkeys(unread + self.random.sample(results, 2)))

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def input(self, *shape: int) -> str:
        self.shapes[name := self.cases.input(*shape)] = list(shape)
        return name

    def add(self, shape: Sequence[int], op_type: str, *inputs: str, **attributes: Any) -> str:
        """A result that is too large is an output, and no step reads it."""
        name = self.cases.add(op_type, *inputs, **attributes)
        if math.prod(shape) <= MOST_ELEMENTS and len(shape) <= MOST_AXES:
            self.shapes[name] = list(shape)
        return name

    def add_with_lists(
        self, shape: Sequence[int], op_type: str, x: str, since: int, lists: Any, **attributes: Any
    ) -> str:
        """The lists are attributes before the opset `since`, and inputs from then on."""
        if self.cases.opset < since:
            return self.add(shape, op_type, x, **lists, **attributes)
        return self.add(shape, op_type, x, *map(self.cases.constant, lists.values()), **attributes)

    def spelled(self, axis: int, rank: int) -> int:
        return axis - rank if self.cases.opset >= 11 and self.chance(0.3) else axis

    def divisor(self, number: int) -> int:
        return self.random.choice([n for n in range(1, number + 1) if number % n == 0])


Step = Callable[[RandomGraph, str, list[int]], str | None]


def transpose(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    order = g.random.sample(range(len(shape)), len(shape))
    if len(shape) == 4 and g.chance(0.4):
        order = g.random.choice([[0, 2, 3, 1], [0, 3, 1, 2]])
    return g.add([shape[axis] for axis in order], "Transpose", x, perm=order)


def reshape(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    first = g.random.randrange(len(shape))
    end = g.random.randint(first + 1, len(shape))
    left, parts = math.prod(shape[first:end]), []
    for _ in range(g.random.choice([0, 1, 1, 2])):
        parts.append(g.divisor(left))
        left //= parts[-1]
    shape[first:end] = [*parts, left]
    asked = [0] * first + shape[first:] if g.chance(0.3) else list(shape)
    asked[g.random.randrange(len(asked))] = -1
    return g.add(shape, "Reshape", x, g.cases.constant(asked))


def as_image(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if len(shape) == 4:
        return None
    left, sides = math.prod(shape), [1]
    for _ in range(2):
        sides.append(g.divisor(left))
        left //= sides[-1]
    return g.add([*sides, left], "Reshape", x, g.cases.constant([*sides, left]))


def flatten(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    axis = g.random.choice([1, g.random.randint(0, len(shape))])
    y = g.add([math.prod(shape[:axis]), math.prod(shape[axis:])], "Flatten", x, axis=axis)
    return dense(g, y, list(g.shapes[y])) if g.chance(0.6) else y


def squeeze(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    axis = g.random.randrange(len(shape))
    if shape[axis] == 1 and len(shape) > 1:
        axes = {"axes": [g.spelled(axis, len(shape))]}
        return g.add_with_lists(shape[:axis] + shape[axis + 1 :], "Squeeze", x, 13, axes)
    shape.insert(axis := axis + g.chance(0.5), 1)
    return g.add_with_lists(shape, "Unsqueeze", x, 13, {"axes": [g.spelled(axis, len(shape))]})


def window(g: RandomGraph, sides: list[int], dilates: bool) -> tuple[list[int], dict[str, Any]]:
    """Returns the sides of the result, and the attributes."""
    taps = [g.random.randint(1, min(side, 3)) for side in sides]
    strides = [g.random.choice([1, 1, 2]) for _ in sides]
    attributes: dict[str, Any] = {"kernel_shape": taps, "strides": strides}
    if g.chance(0.2) and all(tap >= stride for tap, stride in zip(taps, strides, strict=True)):
        attributes["auto_pad"] = g.random.choice(["SAME_UPPER", "SAME_LOWER"])
        return [-(-side // stride) for side, stride in zip(sides, strides, strict=True)], attributes
    spans = taps
    if dilates and g.chance(0.3) and min(sides) >= 5:
        attributes["dilations"] = [2] * len(sides)
        spans = [2 * tap - 1 for tap in taps]
    pads = attributes["pads"] = [g.random.randrange(tap) for tap in taps * 2]
    return [
        (side + sum(pads[i :: len(sides)]) - spans[i]) // strides[i] + 1
        for i, side in enumerate(sides)
    ], attributes


def convolution(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if not 3 <= len(shape) <= 5 or shape[1] > 64:
        return None
    sides, attributes = window(g, shape[2:], dilates=True)
    groups = g.random.choice([1, 1, shape[1], g.divisor(shape[1])])
    filters = groups * g.random.randint(1, 6 if groups == 1 else 2)
    each = [shape[1] // groups, *attributes["kernel_shape"]]
    weights = [g.cases.weights(filters, *each, scale=math.prod(each) ** -0.5)]
    weights += [g.cases.weights(filters)] * g.chance(0.7)
    return g.add([shape[0], filters, *sides], "Conv", x, *weights, group=groups, **attributes)


def transposed_convolution(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if len(shape) not in (3, 4):
        return None
    groups, each = g.random.choice([1, g.divisor(shape[1])]), g.random.randint(1, 3)
    taps = [g.random.randint(2, 3) for _ in shape[2:]]
    strides = [g.random.randint(1, 2) for _ in taps]
    pads = [g.random.randrange(2) for _ in taps] + [0] * len(taps)
    sides = [(side - 1) * strides[i] + taps[i] - pads[i] for i, side in enumerate(shape[2:])]
    weights = g.cases.weights(shape[1], each, *taps, scale=(2 * shape[1] / groups) ** -0.5)
    made = [shape[0], groups * each, *sides]
    return g.add(made, "ConvTranspose", x, weights, group=groups, strides=strides, pads=pads)


def pool(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if not 3 <= len(shape) <= 5:
        return None
    kind = g.random.choice(["MaxPool", "AveragePool"])
    if g.chance(0.2):
        return g.add(shape[:2] + [1] * len(shape[2:]), "Global" + kind, x)
    sides, attributes = window(g, shape[2:], dilates=kind == "MaxPool" and g.cases.opset >= 10)
    if kind == "AveragePool":
        attributes["count_include_pad"] = g.random.randrange(2)
    return g.add(shape[:2] + sides, kind, x, **attributes)


def dense(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    units, scale = g.random.choice([1, 4, 6, 12]), shape[-1] ** -0.5
    if len(shape) == 2 and g.chance(0.6):
        weights = g.cases.weights(units, shape[1], scale=scale), g.cases.weights(units)
        return g.add([shape[0], units], "Gemm", x, *weights, transB=1)
    return g.add([*shape[:-1], units], "MatMul", x, g.cases.weights(shape[-1], units, scale=scale))


def product_with_itself(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if not 2 <= len(shape) <= 5 or max(shape[-2:]) > 24:
        return None
    *batch, rows, columns = shape
    bounded = g.add(shape, "Tanh", x)
    order = [*range(len(batch)), len(batch) + 1, len(batch)]
    swapped = g.add([*batch, columns, rows], "Transpose", bounded, perm=order)
    if g.chance(0.5):
        return g.add([*batch, rows, rows], "MatMul", bounded, swapped)
    return g.add([*batch, columns, columns], "MatMul", swapped, bounded)


def normalisation(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if len(shape) < 2:
        return None
    # A large epsilon keeps rounding errors from growing where all values are alike.
    if g.chance(0.3) and len(shape) > 2:
        affine = g.cases.weights(shape[1]), g.cases.weights(shape[1])
        return g.add(shape, "InstanceNormalization", x, *affine, epsilon=0.1)
    if g.chance(0.4) and g.cases.opset >= 17:
        axis = g.random.randrange(len(shape))
        factors = g.cases.weights(*shape[axis:])
        return g.add(shape, "LayerNormalization", x, factors, axis=axis, epsilon=0.1)
    return g.add(shape, "BatchNormalization", x, *g.cases.statistics(shape[1]))


def activation(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    kind = g.random.choice(["Relu", "Relu", "Clip", "Sigmoid", "Tanh", "LeakyRelu", "Abs", "PRelu"])
    if kind == "Clip":
        low, high = np.array(g.random.choice([(0, 6), (-1, 1), (-0.5, 2)]), np.float32)
        return g.add_with_lists(shape, kind, x, 11, {"min": low, "max": high})
    slopes = [g.cases.weights(*stretched(g, shape))] if kind == "PRelu" else []
    return g.add(shape, kind, x, *slopes)


def stretched(g: RandomGraph, shape: list[int]) -> list[int]:
    """Returns a shape that broadcasts to this one."""
    return [side if g.chance(0.5) else 1 for side in shape[g.random.randint(0, len(shape)) :]]


def broadcast(a: Sequence[int], b: Sequence[int]) -> list[int] | None:
    pairs = zip(a[::-1], b[::-1], strict=False)
    suits = all(m == n or 1 in (m, n) for m, n in pairs)
    return list(np.broadcast_shapes(a, b)) if suits else None


def arithmetic(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    partners = {
        name: both
        for name, other in g.shapes.items()
        if name != x and (both := broadcast(shape, other)) and math.prod(both) <= MOST_ELEMENTS
    }
    if partners and g.chance(0.65):
        other = g.random.choice(list(partners))
        shape = partners[other]
    else:
        other = g.cases.weights(*stretched(g, shape) or [1])
    operands = g.random.sample([x, other], 2)
    kind = g.random.choice(["Add", "Add", "Sub", "Mul", "Max", "Min", "Where"])
    if kind != "Where":
        return g.add(shape, kind, *operands)
    mask = onnx_models.floats(*stretched(g, shape) or [1]) > 0
    return g.add(shape, kind, g.cases.constant(mask), *operands)


def second_input(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    return g.add(shape, "Add", x, g.input(*shape))


def reduction(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    axes = g.random.sample(range(len(shape)), g.random.randint(1, min(len(shape), 2)))
    keeps = len(axes) == len(shape) or g.chance(0.6)
    kind = g.random.choice(["ReduceMean", "ReduceMax", "ReduceMin", "ReduceSum"])
    left = [1 if i in axes else side for i, side in enumerate(shape) if keeps or i not in axes]
    lists = {"axes": [g.spelled(axis, len(shape)) for axis in axes]}
    return g.add_with_lists(left, kind, x, 13 if kind == "ReduceSum" else 18, lists, keepdims=keeps)


def softmax(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    axis = g.spelled(g.random.randrange(len(shape)), len(shape))
    return g.add(shape, g.random.choice(["Softmax", "Softmax", "LogSoftmax"]), x, axis=axis)


def concatenation(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    axis = g.random.randrange(len(shape))
    suitable = [
        name
        for name, other in g.shapes.items()
        if len(other) == len(shape) and all(other[i] == n for i, n in enumerate(shape) if i != axis)
    ]
    parts = [x, *g.random.choices(suitable, k=g.random.randint(1, 2))]
    shape[axis] = sum(g.shapes[part][axis] for part in parts)
    return g.add(shape, "Concat", *parts, axis=g.spelled(axis, len(shape)))


def part(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    axis = g.random.randrange(len(shape))
    side = shape[axis]
    if side > 1 and g.chance(0.3):
        shape[axis] = g.random.randrange(1, side)
        sizes = {"split": [shape[axis], side - shape[axis]]}
        return g.add_with_lists(shape, "Split", x, 13, sizes, axis=axis, results=2)
    if g.chance(0.3):
        indices = g.random.choices(range(side), k=g.random.randint(1, 4))
        shape[axis] = len(indices)
        return g.add(shape, "Gather", x, g.cases.constant(indices), axis=axis)
    start, step = g.random.randrange(side), 1
    lists = {"starts": [start - side * g.chance(0.3)], "ends": [side], "axes": [axis]}
    if g.cases.opset >= 10:
        step = g.random.choice([1, 2, -1, -2])
        lists |= {"ends": [9999 * step], "steps": [step]}
    shape[axis] = len(range(side)[start::step])
    return g.add_with_lists(shape, "Slice", x, 10, lists)


def pad(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    pads = [g.random.randrange(min(side, 3)) * g.chance(0.5) for side in shape * 2]
    padded = [side + sum(pads[i :: len(shape)]) for i, side in enumerate(shape)]
    mode = g.random.choice(["constant", "constant", "reflect", "edge"])
    return g.add_with_lists(padded, "Pad", x, 11, {"pads": pads}, mode=mode)


def repetition(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if g.chance(0.5) and len(shape) < MOST_AXES:
        shape.insert(axis := g.random.randint(1, len(shape)), 1)
        x = g.add_with_lists(shape, "Unsqueeze", x, 13, {"axes": [axis]})
    times = [g.random.choice([1, 2, 3]) if side == 1 else 1 + g.chance(0.1) for side in shape]
    times[0] = 1
    repeated = [side * n for side, n in zip(shape, times, strict=True)]
    if broadcast(shape, repeated) and g.chance(0.5):
        return g.add(repeated, "Expand", x, g.cases.constant(repeated))
    return g.add(repeated, "Tile", x, g.cases.constant(times))


def resize(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if len(shape) != 4:
        return None
    scales = [1, 1, g.random.randint(1, 2), g.random.randint(2, 3)]
    inputs = [x, g.cases.constant(scales, np.float32)]
    if g.cases.opset >= 11:
        inputs.insert(1, g.cases.constant([], np.float32))
    resized = [side * n for side, n in zip(shape, scales, strict=True)]
    kind = "Upsample" if g.cases.opset < 10 else "Resize"
    return g.add(resized, kind, *inputs, mode=g.random.choice(["nearest", "linear"]))


def blocks(g: RandomGraph, x: str, shape: list[int]) -> str | None:
    if len(shape) != 4:
        return None
    batch, depth, rows, columns = shape
    if depth % 4 == 0:
        mode = {"mode": g.random.choice(["DCR", "CRD"])} if g.cases.opset >= 11 else {}
        spread = [batch, depth // 4, 2 * rows, 2 * columns]
        return g.add(spread, "DepthToSpace", x, blocksize=2, **mode)
    if rows % 2 or columns % 2:
        return None
    return g.add([batch, 4 * depth, rows // 2, columns // 2], "SpaceToDepth", x, blocksize=2)


STEPS: list[Step] = [
    *[convolution, arithmetic] * 5,
    *[transpose, reshape] * 3,
    *[activation, as_image, concatenation, normalisation, part, pool] * 2,
    *[blocks, dense, flatten, pad, product_with_itself, reduction, repetition, resize],
    *[second_input, softmax, squeeze, transposed_convolution],
]


def run_channels_last(path: Path, inputs: Arrays, count: int, profile: str) -> list[Array]:
    """Runs under `--io-layout nhwc`, but takes and gives ONNX's layout."""
    flags = "--io-layout", "nhwc"
    summary = cli.toolkit("plan", path, "--target-profile", profile, *flags).stdout
    given = {
        name: array.transpose(0, 2, 3, 1).copy() if f"Now input {i} " in summary else array
        for i, (name, array) in enumerate(inputs.items())
    }
    found = onnx_models.run_toolkit(path, given, count, *flags, profile=profile)
    return [
        array.transpose(0, 3, 1, 2) if f"Now output {i} " in summary else array
        for i, array in enumerate(found)
    ]


def assert_runs_give(
    path: Path, inputs: Arrays, expected: Sequence[Array], profile: str = "mcu"
) -> None:
    for found in (
        onnx_models.run_toolkit(path, inputs, len(expected), profile=profile),
        run_channels_last(path, inputs, len(expected), profile),
    ):
        for mine, theirs in zip(found, expected, strict=True):
            # Terms may cancel, so a small output gets the tolerance of its operands.
            tolerance = onnx_models.TOLERANCE * np.abs(theirs).max(initial=1)
            np.testing.assert_allclose(mine, theirs, rtol=0, atol=tolerance, strict=True)


def check_float(seed: int, folder: Path) -> None:
    graph = RandomGraph(seed)
    inputs = graph.cases.inputs
    expected = onnx_models.run_onnx_runtime(graph.model, inputs)
    profile = graph.random.choice(["mcu", "cortex-m4"])
    assert_runs_give(onnx_models.save(graph.model, folder), inputs, expected, profile)


def check_quantised(seed: int, folder: Path) -> None:
    """Each layer is within a step, and the results are the same when no layer is an output."""
    graph = RandomGraph(seed, opsets=(13, 17, 18, 21), steps=14)
    inputs, choose = graph.cases.inputs, graph.random.choice
    form = choose(["QDQ", "QDQ", "QOperator"])
    options: Any = {"activations": choose(["int8", "uint8"]), "per_channel": graph.chance(0.5)}
    try:
        path = onnx_quantised.quantise(graph.model, inputs, folder, form, **options)
    except RuntimeError:  # In the QOperator form, the quantiser loses some graphs' values.
        path = onnx_quantised.quantise(graph.model, inputs, folder, "QDQ", **options)
    expected = onnx_quantised.assert_layers_agree(path, inputs, folder)
    assert_runs_give(path, inputs, expected)
