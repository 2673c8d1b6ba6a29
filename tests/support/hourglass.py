"""Seeded networks with small edges and a large middle, where tiles pay for their bookkeeping."""

import math
from collections.abc import Callable
from typing import Literal

from support.float_math import Window
from support.model import Model, Options, constant
from support.network import Value
from support.random_graph import LAYERS, _Generator, _varies

_FEWEST_ELEMENTS, _MOST_ELEMENTS = 8_000, 60_000


class _Hourglass(_Generator):
    def __init__(self, seed: int, dtype: Literal["int8", "float32"]) -> None:
        super().__init__(seed, dtype)
        shape = (3, self.between(24, 50), self.between(24, 50), 1)
        image = self.net.input(self.numbers.uniform(-1, 1, shape))
        self.values = [self.projected(image, self.between(14, 18))]

    def projected(self, x: Value, channels: int) -> Value:
        weights = self.weights(x, (channels, 1, 1, x.shape[3]), channels)
        return self.net.conv(x, *weights, Window(), "NONE")

    def add(self, kind: str) -> None:
        """The last value stays large. A result that is small is expanded again."""
        operators = self.net.graph.operators
        for _ in range(30):
            before = len(operators)
            x = self.values[-1] if self.random.random() < 0.85 else self.random.choice(self.values)
            results = KINDS[kind](self, x)
            if results and math.prod(results[0].shape) <= _MOST_ELEMENTS and _varies(results[0]):
                y = results[0]
                pixels = y.shape[1] * y.shape[2]
                if pixels >= 200:
                    is_large = math.prod(y.shape) >= _FEWEST_ELEMENTS
                    self.values.append(y if is_large else self.projected(y, 20_000 // pixels))
                    return
            del operators[before:]

    def narrowed(self) -> Model:
        graph = self.net.graph
        read = {tensor for op in graph.operators for tensor in op.inputs}
        graph.inputs = [tensor for tensor in graph.inputs if tensor in read]
        for value in self.values:
            if value.tensor not in read:
                self.net.output(self.projected(value, 1))
        return Model([graph])

    def resize(self, x: Value, kind: str, table: str) -> list[Value]:
        x, (rows, columns) = self.projected(x, 4), self.pair(1, 2, 2, 3, 4)
        y = x.samples.repeat(rows, 1).repeat(columns, 2)
        mode = self.random.choice(["half_pixel_centers", "half_pixel_centers", "align_corners"])
        options = Options(table, **{mode: self.random.random() < 0.5})
        inputs = [x.tensor, constant(y.shape[1:3], "int32")]
        return [self.net._add(kind, inputs, y, options, x.tensor.quantization)]

    def nearest(self, x: Value) -> list[Value]:
        return self.resize(x, "RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")

    def bilinear(self, x: Value) -> list[Value]:
        return self.resize(x, "RESIZE_BILINEAR", "ResizeBilinear")

    def upconv(self, x: Value) -> list[Value]:
        stride = self.pair(1, 2, 2, 3)
        size = stride if self.random.random() < 0.8 else self.pair(2, 3)
        weights = self.weights(x, (4, *size, x.shape[3]), 4)
        window = Window(stride, padding=self.random.choice(("SAME", "VALID")))
        return [self.net.transpose_conv(x, *weights, window)]

    def depth_to_space(self, x: Value) -> list[Value]:
        x = self.projected(x, 16)
        _, rows, columns, _ = x.shape
        blocks = x.samples.reshape(-1, rows, columns, 2, 2, 4).swapaxes(2, 3)
        y = blocks.reshape(-1, 2 * rows, 2 * columns, 4)
        options = Options("DepthToSpace", block_size=2)
        return [self.net._add("DEPTH_TO_SPACE", [x.tensor], y, options, x.tensor.quantization)]

    def flattened(self, x: Value) -> list[Value]:
        flat = self.net.reshape(x, (1, x.shape[1], x.shape[2] * x.shape[3]))
        return [self.net.reshape(self.net.binary("MUL", flat, flat, "NONE"), x.shape)]

    def bottleneck(self, x: Value) -> list[Value]:
        narrow = self.projected(x, 3)
        wide, size = self.projected(narrow, 20), self.pair(3, 3, 5)
        weights = self.weights(wide, (1, *size, 20), 20)
        y = self.projected(self.net.depthwise(wide, *weights, Window(), "RELU6"), 3)
        return [self.net.binary("ADD", narrow, y, "NONE")]

    def gate(self, x: Value) -> list[Value]:
        return [self.net.binary("MUL", x, self.net.mean(x, (3,)), "NONE")]

    def offset(self, x: Value) -> list[Value]:
        shape = [self.random.choice([1, extent]) for extent in x.shape]
        values = self.net.constant(self.numbers.normal(0, 1, shape))
        return [self.net.binary("ADD", x, values, "NONE")]


_SHARED = ("conv", "depthwise", "pool", "pad", "binary", "transpose", "concat", "softmax")
KINDS: dict[str, Callable[[_Hourglass, Value], list[Value]]] = {
    **{name: LAYERS[name] for name in _SHARED},
    **{
        layer.__name__: layer
        for layer in (
            _Hourglass.nearest,
            _Hourglass.bilinear,
            _Hourglass.upconv,
            _Hourglass.depth_to_space,
            _Hourglass.flattened,
            _Hourglass.bottleneck,
            _Hourglass.gate,
            _Hourglass.offset,
        )
    },
}


def hourglass(seed: int, dtype: Literal["int8", "float32"] = "int8", *kinds: str) -> Model:
    """The layers are `kinds`, or else a few that the seed draws from KINDS."""
    net = _Hourglass(seed, dtype)
    mix = [*KINDS, "conv", "depthwise", "depthwise", "pool", "binary"]
    for kind in kinds or net.random.choices(mix, k=net.between(2, 7)):
        net.add(kind)
    return net.narrowed()
