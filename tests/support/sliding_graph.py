"""Seeded random int8 networks over a window of time. They are tiny, so that thousands are cheap."""

import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from support import cli
from support.float_math import Pair, Window
from support.local_network import LocalNetwork
from support.model import Model
from support.network import Value
from support.streams import Slide

# Time is the height, the width, the rows that a RESHAPE makes, or axis 1 between Keras's views.
_FORMS = ("height", "width", "flat", "sequence")


def flags_of(seed: int) -> tuple[cli.Argument, ...]:
    """Half of each form is planned for speed, which keeps phases."""
    axis = ("--hop-axis", 2) if _FORMS[seed % 4] == "width" else ()
    return (*axis, "--optimize", "speed" if seed // 4 % 2 else "size")


def sliding_model(seed: int) -> Model:
    return _Drawer(seed).draw()


def random_slide(seed: int, folder: Path) -> Slide:
    drawer = _Drawer(seed)
    path = drawer.draw().save(folder / f"seed{seed}.tflite")
    return Slide(path, drawer.frames, drawer.axis, flags_of(seed))


class _Drawer:
    """Each layer method returns its result; None, if the layer does not suit `x`."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.net = LocalNetwork("int8", seed)
        self.form = _FORMS[seed % 4]
        self.axis = 2 if self.form == "width" else 1
        self.frames = self.between(12, 36)

    def draw(self) -> Model:
        net = self.net
        x = self.window()
        values: list[Value] = []
        layers = self.random.choice([1, 2, 2, 2, 3, 4])
        for _ in range(100):
            before = len(net.graph.operators)
            y = self.random.choice(_LAYERS)(self, x) if values else self.conv(x)
            if y is None or y.shape[self.axis] < 3 or y.samples.std() < abs(y.samples).max() / 30:
                del net.graph.operators[before:]
                continue
            values.append(x := y)
            if len(values) == layers:
                break
        if len(values) > 1 and self.random.random() < 0.15:
            net.output(self.random.choice(values[:-1]))
        net.output(self.head(x))
        return Model([net.graph])

    def window(self) -> Value:
        across, channels = self.between(1, 3), self.between(1, 3)
        shape = {
            "height": (self.frames, across, channels),
            "width": (across, self.frames, channels),
            "flat": (self.frames * (across + 1),),
            "sequence": (self.frames, channels),
        }[self.form]
        levels = np.linspace(-0.6, 0.6, 6).reshape(-1, *[1] * len(shape))
        x = self.net.input(levels + self.net.numbers.uniform(-0.4, 0.4, (6, *shape)))
        return self.net.reshape(x, (1, self.frames, across + 1, 1)) if self.form == "flat" else x

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def toss(self) -> bool:
        return self.random.random() < 0.5

    def pair(self, along: int, across: int) -> Pair:
        """Orders them as height and width."""
        return (along, across) if self.form in ("height", "flat") else (across, along)

    def on_image(self, x: Value, layer: Callable[[Value], Value]) -> Value:
        if len(x.shape) == 4:
            return layer(x)
        y = layer(self.net.reshape(x, (1, 1, *x.shape[1:])))
        return self.net.reshape(y, (1, *y.shape[2:]))

    def across(self, x: Value) -> int:
        return x.shape[3 - self.axis] if len(x.shape) == 4 else 1

    def geometry(self, x: Value, dilates: bool) -> tuple[Pair, Window] | None:
        taps, stride = self.between(1, 5), self.random.choice([1, 1, 1, 1, 2, 2, 3])
        dilation = self.random.choice([1, 1, 2, 3]) if dilates and stride == 1 else 1
        if (taps - 1) * dilation >= x.shape[self.axis]:
            return None
        strides = self.pair(stride, self.random.choice([1, 1, 2]))
        window = Window(strides, self.pair(dilation, 1), self.random.choice(("SAME", "VALID")))
        return self.pair(taps, self.between(1, self.across(x))), window

    def mix(self, x: Value, channels: int, size: Pair, window: Window) -> Value:
        weights = self.net.drawn(x, (channels, *size, x.shape[-1]), channels)
        after: Literal["RELU", "NONE"] = self.random.choice(("RELU", "NONE"))
        return self.on_image(x, lambda image: self.net.conv(image, *weights, window, after))

    def conv(self, x: Value) -> Value | None:
        drawn = self.geometry(x, dilates=True)
        return drawn and self.mix(x, self.random.choice([2, 3, 4, 4, 8]), *drawn)

    def depthwise(self, x: Value) -> Value | None:
        if not (drawn := self.geometry(x, dilates=True)):
            return None
        size, window = drawn
        weights = self.net.drawn(x, (1, *size, x.shape[-1]), x.shape[-1])
        return self.on_image(x, lambda image: self.net.depthwise(image, *weights, window, "NONE"))

    def pooled(self, x: Value, size: Pair, window: Window) -> Value:
        kind: Literal["MAX", "AVERAGE"] = self.random.choice(("MAX", "AVERAGE"))
        return self.on_image(x, lambda image: self.net.pool(image, kind, size, window))

    def pool(self, x: Value) -> Value | None:
        drawn = self.geometry(x, dilates=False)
        return drawn and self.pooled(x, *drawn)

    def padded(self, x: Value, before: int, after: int) -> Value:
        margins = [(before, after) if i == self.axis else (0, 0) for i in range(len(x.shape))]
        return self.net.pad(x, margins)

    def pad(self, x: Value) -> Value:
        return self.padded(x, self.between(0, 3), self.between(0, 3))

    def rows(self, x: Value, first: int, count: int) -> Value:
        starts = [first * (i == self.axis) for i in range(len(x.shape))]
        sizes = [count if i == self.axis else n for i, n in enumerate(x.shape)]
        return self.net.slice(x, starts, sizes)

    def thinned(self, x: Value) -> Value:
        cut = self.between(0, 2), self.random.choice([None, -1]), self.between(1, 3)
        cuts = [cut if i == self.axis else (None, None, 1) for i in range(1, len(x.shape))]
        return self.net.strided_slice(x, cuts) if x.shape[self.axis] > 3 else self.pad(x)

    def branch(self, x: Value) -> Value | None:
        """The branch is padded on both sides or only before, or the skip is cut to its length."""
        taps, kind = self.between(2, 3), self.random.choice(["same", "causal", "cut"])
        window = Window(padding="SAME" if kind == "same" else "VALID")
        start = self.padded(x, taps - 1, 0) if kind == "causal" else x
        y = self.mix(start, x.shape[-1], self.pair(taps, 1), window)
        skip = self.rows(x, self.between(0, taps - 1), y.shape[self.axis]) if kind == "cut" else x
        join: Literal["ADD", "MUL"] = self.random.choice(("ADD", "ADD", "MUL"))
        if self.random.random() < 0.25:
            return self.net.concat([y, skip], len(x.shape) - 1)
        return self.net.binary(join, y, skip, "NONE")

    def pointwise(self, x: Value) -> Value:
        return self.random.choice([self.net.relu, self.net.logistic, self.net.prelu])(x)

    def dense(self, x: Value) -> Value:
        return self.net.dense_on_channels(x, self.between(2, 6))

    def centred(self, x: Value) -> Value:
        """Every row then depends on the whole window."""
        return self.net.binary("SUB", x, self.net.mean(x, [self.axis]), "NONE")

    def head(self, x: Value) -> Value:
        net, rows = self.net, x.shape[self.axis]
        whole = self.pair(rows - self.toss(), self.random.choice([1, self.across(x)]))
        heads: list[Callable[[], Value]] = [
            lambda: x,
            lambda: x,
            lambda: net.mean(x, range(1, len(x.shape) - 1), self.toss()),
            lambda: net.mean(x, [self.axis], self.toss()),
            lambda: net.largest(x, self.axis, self.toss()),
            lambda: self.pooled(x, whole, Window(self.pair(rows, 1), padding="VALID")),
            lambda: self.rows(x, rows - 1, 1),
        ]
        y = self.random.choice(heads)()
        return net.dense(y, *net.drawn(y, (4, math.prod(y.shape)), 4), "NONE") if self.toss() else y


_LAYERS: list[Callable[[_Drawer, Value], Value | None]] = [
    *[_Drawer.conv] * 5,
    *[_Drawer.depthwise, _Drawer.branch] * 3,
    *[_Drawer.pool] * 2,
    _Drawer.pad,
    _Drawer.thinned,
    _Drawer.pointwise,
    _Drawer.dense,
    _Drawer.centred,
]
