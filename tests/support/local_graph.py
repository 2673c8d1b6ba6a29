"""Seeded random graphs of all the operators that can be stages, over images or over time."""

import math
import random
from collections.abc import Callable
from typing import Literal

import numpy as np

from support.float_math import Pair, Window
from support.local_network import LocalNetwork
from support.model import Model
from support.network import Value

_MOST_ELEMENTS = 12000


def local_model(seed: int, layers: int = 10) -> Model:
    """A quarter are float32, and a quarter start from a sequence."""
    drawer = _Drawer(seed)
    for _ in range(100 * layers):
        if drawer.layers < layers:
            drawer.try_layer()
    return drawer.finish()


class _Drawer:
    """Each layer method returns its results; none, if the layer does not suit `x`."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.net = LocalNetwork("float32" if self.random.random() < 0.25 else "int8", seed)
        self.layers = 0
        self.is_over_time = self.random.random() < 0.25
        extents = [self.between(24, 400)] if self.is_over_time else [self.between(8, 30), 6]
        shape = (2, *extents, self.between(1, 3))
        x = self.net.input(self.net.numbers.uniform(-1, 1, shape))
        # Rows only pay where the tensors inside are larger than those at the edges.
        first = self.conv1d(x, 12) if self.is_over_time else [self.net.conv2d(x, 12, 3)]
        self.values = first if self.random.random() < 0.8 else [x]
        if self.values is not first:
            self.net.graph.operators.clear()

    def try_layer(self) -> None:
        x = self.values[-1] if self.random.random() < 0.85 else self.random.choice(self.values)
        operators = self.net.graph.operators
        before = len(operators)
        own = _ON_IMAGES if len(x.shape) == 4 else _ON_SEQUENCES * (3 if self.is_over_time else 1)
        results = self.random.choice([*own, *_ON_ANY])(self, x)
        if results and all(self.is_useful(y) for y in results):
            self.values += results
            self.layers += 1
        else:
            del operators[before:]

    @staticmethod
    def is_useful(y: Value) -> bool:
        fits = (
            len(y.shape) in (3, 4) and y.shape[1] > 2 and 0 < math.prod(y.shape) <= _MOST_ELEMENTS
        )
        return fits and bool(y.samples.std() > np.abs(y.samples).max() / 50)

    def finish(self) -> Model:
        read = {tensor for op in self.net.graph.operators for tensor in op.inputs}
        for value in self.values:
            is_input = value.tensor in self.net.graph.inputs
            if value.tensor not in read or (self.random.random() < 0.03 and not is_input):
                self.net.output(self.head(value))
        return Model([self.net.graph])

    def head(self, x: Value) -> Value:
        """An index may differ between runtimes where floats nearly tie."""
        net = self.net
        heads: list[Callable[[], Value]] = [
            lambda: x,
            lambda: net.mean(x, range(1, len(x.shape) - 1), self.toss()),
            lambda: net.largest(x, 1, self.toss()),
            lambda: net.dense(x, *net.drawn(x, (3, math.prod(x.shape)), 3), "NONE"),
        ]
        if net.dtype == "int8":
            heads += [
                lambda: net.arg_max(x, self.random.choice([-1, 2])),
                lambda: net.cast(net.arg_max(x), "float32"),
                lambda: net.dequantize(net.largest(x, -1, True)),
            ]
        return self.random.choice(heads)()

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def toss(self) -> bool:
        return self.random.random() < 0.5

    def pair(self, *choices: int) -> Pair:
        return self.random.choice(choices), self.random.choice(choices)

    def axis(self, x: Value) -> int:
        """It is mostly one within the rows."""
        return 1 if self.random.random() < 0.2 else self.between(2, len(x.shape) - 1)

    def padding(self) -> Literal["SAME", "VALID"]:
        return self.random.choice(("SAME", "VALID"))

    def conv(self, x: Value) -> list[Value]:
        stride = self.random.choice([1, 1, 2])
        return [self.net.conv2d(x, 4 * self.between(1, 4), self.between(1, 3), stride)]

    def depthwise(self, x: Value) -> list[Value]:
        return [self.net.depthwise2d(x)]

    def transpose_conv(self, x: Value) -> list[Value]:
        window = Window(self.pair(1, 2, 2, 3), padding=self.padding())
        return [self.net.upconv(x, self.between(1, 8), self.pair(1, 2, 3, 4, 5), window)]

    def resize(self, x: Value) -> list[Value]:
        size = self.between(3, 3 * x.shape[1]), self.between(2, 9)
        mode = self.random.choice([{}, {"align_corners": True}, {"half_pixel_centers": True}])
        return [self.net.resize(x, size, self.toss(), **mode)]

    def depth_to_space(self, x: Value) -> list[Value]:
        block = self.between(2, 3)
        return [self.net.depth_to_space(x, block)] if x.shape[3] % block**2 == 0 else []

    def space_to_depth(self, x: Value) -> list[Value]:
        block = self.between(2, 3)
        fits = x.shape[1] % block == 0 and x.shape[2] % block == 0
        return [self.net.space_to_depth(x, block)] if fits else []

    def shuffle(self, x: Value) -> list[Value]:
        return [self.net.shuffle(x, 2)] if x.shape[3] % 2 == 0 else []

    def flatten(self, x: Value) -> list[Value]:
        _, rows, columns, channels = x.shape
        shapes = [(1, rows * columns, channels), (1, rows, columns * channels)]
        return [self.net.reshape(x, self.random.choice(shapes))]

    def unpack(self, x: Value) -> list[Value]:
        axis = self.axis(x)
        return self.net.unpack(x, axis) if x.shape[axis] <= 4 else []

    def conv1d(self, x: Value, channels: int = 0) -> list[Value]:
        taps, stride = self.between(1, 5), self.random.choice([1, 1, 2])
        dilation = self.between(1, 3) if stride == 1 else 1
        window = Window((1, stride), (1, dilation), self.padding())
        if x.shape[1] <= taps * dilation:
            return []
        return [self.net.conv1d(x, channels or self.between(2, 16), taps, window)]

    def phased_conv1d(self, x: Value) -> list[Value]:
        return [self.net.phased_conv1d(x, self.between(2, 9), *self.pair(2, 3, 4))]

    def pool1d(self, x: Value) -> list[Value]:
        return [self.net.pool1d(x, self.random.choice(("MAX", "AVERAGE")), self.between(2, 3))]

    def pack(self, x: Value) -> list[Value]:
        return [self.net.pack_twice(x, self.between(1, 3))]

    def regroup(self, x: Value) -> list[Value]:
        """Its rows are a multiple of the input's, or a share, or neither."""
        pixels = math.prod(x.shape[:-1])
        rows = self.random.choice([n for n in range(1, pixels + 1) if pixels % n == 0])
        return [self.net.reshape(x, (1, rows, pixels // rows, x.shape[-1]))]

    def slice(self, x: Value) -> list[Value]:
        starts = [self.between(0, n // 3) * self.toss() for n in x.shape]
        sizes = [
            n - at - self.between(0, n // 4) * self.toss()
            for n, at in zip(x.shape, starts, strict=True)
        ]
        return [self.net.slice(x, starts, sizes)]

    def strided_slice(self, x: Value) -> list[Value]:
        def cut(extent: int) -> tuple[int | None, int | None, int]:
            start = self.random.choice([None, 0, extent // 3, 1 - extent, -extent - 2])
            end = self.random.choice([None, extent, -1, extent + 3])
            forward = start, end, self.random.choice([1, 1, 2, 3])
            return self.random.choice(
                [(None, None, 1), forward, forward, forward, (None, None, -1)]
            )

        return [self.net.strided_slice(x, [cut(extent) for extent in x.shape[1:]])]

    def split(self, x: Value) -> list[Value]:
        axis = self.axis(x)
        if x.shape[axis] < 2:
            return self.net.split(x, 1, axis)
        first = self.between(1, x.shape[axis] - 1)
        even = x.shape[axis] % 2 == 0 and self.toss()
        sizes = first, x.shape[axis] - first
        a, b = self.net.split(x, 2, axis) if even else self.net.split_sizes(x, sizes, axis)
        return [self.net.concat([self.net.prelu(b), a], axis)]

    def concat(self, x: Value) -> list[Value]:
        axis = self.axis(x)

        def suits(shape: tuple[int, ...]) -> bool:
            return shape[:axis] + shape[axis + 1 :] == x.shape[:axis] + x.shape[axis + 1 :]

        others = [y for y in self.values if len(y.shape) == len(x.shape) and suits(y.shape)]
        return [self.net.concat(self.random.sample([x, self.random.choice(others)], 2), axis)]

    def pad(self, x: Value) -> list[Value]:
        margins = [(0, 0), *(self.pair(*range(min(n, 4))) for n in x.shape[1:])]
        if self.random.random() < 0.3:
            return [self.net.pad(x, margins)]
        return [self.net.mirror_pad(x, margins, self.toss())]

    def transpose(self, x: Value) -> list[Value]:
        axes = list(range(len(x.shape)))
        return [self.net.transpose(x, [*axes[:-2], axes[-1], axes[-2]])]

    def rearrange(self, x: Value) -> list[Value]:
        axis = self.axis(x)
        indices = self.random.choices(range(x.shape[axis]), k=self.between(3, 9))
        moves: list[Callable[[], Value]] = [
            lambda: self.net.tile(x, [1 + (i == axis) for i in range(len(x.shape))]),
            lambda: self.net.reverse(x, axis),
            lambda: self.net.gather(x, indices, axis),
        ]
        return [self.random.choice(moves)()]

    def pointwise(self, x: Value) -> list[Value]:
        net = self.net
        return [self.random.choice([net.relu, net.logistic, net.prelu, net.softmax])(x)]

    def dense(self, x: Value) -> list[Value]:
        return [self.net.dense_on_channels(x, self.between(2, 12))]

    def reduce(self, x: Value) -> list[Value]:
        """The result is mostly broadcast back, as in a layer normalisation."""
        axis, keeps = self.axis(x), self.random.random() < 0.7
        y = self.net.mean(x, [axis], keeps) if self.toss() else self.net.largest(x, axis, keeps)
        return [self.net.binary("SUB", x, y, "NONE") if keeps else y]

    def binary(self, x: Value) -> list[Value]:
        other = self.random.choice([y for y in self.values if y.shape == x.shape])
        if self.toss():
            shape = [self.random.choice([1, extent]) for extent in x.shape]
            other = self.net.constant(self.net.numbers.normal(0, 1, shape))
            other.tensor.shape = shape[self.toss() :]
        kind: Literal["ADD", "MUL"] = self.random.choice(("ADD", "MUL"))
        a, b = self.random.sample([x, other], 2)
        return [self.net.binary(kind, a, b, "NONE")]


_Layers = list[Callable[[_Drawer, Value], list[Value]]]
_ON_IMAGES: _Layers = [
    *[_Drawer.conv] * 3,
    _Drawer.depthwise,
    _Drawer.transpose_conv,
    _Drawer.resize,
    _Drawer.depth_to_space,
    _Drawer.space_to_depth,
    _Drawer.shuffle,
    _Drawer.flatten,
    _Drawer.unpack,
]
_ON_SEQUENCES: _Layers = [*[_Drawer.conv1d] * 2, _Drawer.phased_conv1d, _Drawer.pool1d]
_ON_ANY: _Layers = [
    _Drawer.pack,
    _Drawer.regroup,
    _Drawer.slice,
    _Drawer.strided_slice,
    _Drawer.split,
    _Drawer.concat,
    _Drawer.pad,
    _Drawer.transpose,
    _Drawer.rearrange,
    _Drawer.pointwise,
    _Drawer.dense,
    _Drawer.reduce,
    _Drawer.binary,
]
