"""Networks in which large tensors wait: skips, gates, and the rows that windows share."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from support.float_math import Floats, Pair, Window
from support.model import Model, Options, Quantization, constant
from support.network import Network, Value

ONE = (1, 1)
TWO = (2, 2)
THREE = (3, 3)


class Blocks(Network):
    """Its layers have random weights. `image` is its input."""

    def __init__(
        self, shape: tuple[int, int, int], seed: int = 0, dtype: Literal["int8", "float32"] = "int8"
    ) -> None:
        super().__init__(dtype)
        self.rng = np.random.default_rng(seed)
        self.image = self.input(self.rng.uniform(-1, 1, (2, *shape)))

    def finish(self, result: Value) -> Model:
        self.output(result)
        return Model([self.graph])

    def draw(self, x: Value, shape: tuple[int, ...], outputs: int) -> tuple[Floats, Floats]:
        power = max(float(np.mean(x.samples**2)), 1e-3)
        gain = math.sqrt(outputs / math.prod(shape) / power)
        return self.rng.normal(0, gain, shape), self.rng.normal(0.2, 0.1, outputs)

    def mix(self, x: Value, channels: int, taps: Pair = ONE, window: Window | None = None) -> Value:
        weights = self.draw(x, (channels, *taps, x.shape[3]), channels)
        return self.conv(x, *weights, window or Window(), "NONE" if taps == ONE else "RELU")

    def filter(self, x: Value, taps: Pair = THREE, window: Window | None = None) -> Value:
        weights = self.draw(x, (1, *taps, x.shape[3]), x.shape[3])
        return self.depthwise(x, *weights, window or Window(), "RELU6")

    def hard_swish(self, x: Value) -> Value:
        y = x.samples * np.clip(x.samples + 3, 0, 6) / 6
        return self._add("HARD_SWISH", [x.tensor], y, None)

    def doubled(self, x: Value) -> Value:
        y = x.samples.repeat(2, 1).repeat(2, 2)
        inputs = [x.tensor, constant(y.shape[1:3], "int32")]
        options = Options("ResizeNearestNeighbor")
        return self._add("RESIZE_NEAREST_NEIGHBOR", inputs, y, options, x.tensor.quantization)

    def gathered(self, x: Value, rows: Sequence[int]) -> Value:
        inputs = [x.tensor, constant(rows, "int32")]
        y = x.samples.take(rows, 1)
        return self._add("GATHER", inputs, y, Options("Gather", axis=1), x.tensor.quantization)

    def excited(self, x: Value) -> Value:
        logits = self.mix(self.mix(self.mean(x, (1, 2)), 4), x.shape[3])
        samples = 1 / (1 + np.exp(-logits.samples))
        unit = Quantization((1 / 256,), (-128,))
        gate = self._add("LOGISTIC", [logits.tensor], samples, None, unit)
        return self.binary("MUL", x, gate, "NONE")

    def bottleneck(
        self,
        x: Value,
        expanded: int,
        channels: int,
        window: Window | None = None,
        taps: Pair = THREE,
        excites: bool = False,
    ) -> Value:
        """With `excites` it is MobileNetV3's block, and otherwise MobileNetV2's."""
        y = self.mix(x, expanded)
        y = self.filter(self.hard_swish(y) if excites else y, taps, window)
        y = self.mix(self.excited(y) if excites else y, channels)
        return self.binary("ADD", x, y, "NONE") if y.shape == x.shape else y


def random_long_lived(seed: int, dtype: Literal["int8", "float32"]) -> Model:
    """Each part holds the peak about as often as the others, at odd sizes and windows."""
    rng = np.random.default_rng([seed, 1])

    def between(low: int, high: int) -> int:
        return int(rng.integers(low, high + 1))

    def pair(*choices: int) -> Pair:
        return int(rng.choice(choices)), int(rng.choice(choices))

    def window(x: Value, dilations: tuple[int, ...] = (1,)) -> Window:
        if min(x.shape[1:3]) < 10:
            return Window()
        padding: Literal["SAME", "VALID"] = "VALID" if rng.random() < 0.25 else "SAME"
        return Window(pair(1, 1, 2), pair(*dilations), padding)

    def gated(x: Value) -> Value:
        return net.bottleneck(x, between(16, 40), between(2, 4), window(x), pair(3, 5), True)

    def expanded(x: Value) -> Value:
        return net.bottleneck(x, between(40, 90), between(2, 4), window(x), pair(2, 3, 3, 4))

    def skipped(x: Value) -> Value:
        wide = net.mix(x, between(12, 30), pair(1, 1, 3))
        y = net.excited(net.mix(net.filter(wide), 2))
        if rng.random() < 0.5:
            return net.mix(net.concat([y, wide], 3), 3)
        return net.mix(net.binary("ADD", net.mix(y, wide.shape[3]), wide, "RELU"), 3)

    def plain(x: Value) -> Value:
        y = net.mix(x, between(12, 24), pair(1, 3, 4), window(x, (1, 1, 2)))
        y = net.binary("ADD", y, net.filter(y, pair(3, 5)), "NONE")
        y = net.mix(y, between(12, 24), pair(2, 3), window(y))
        if min(y.shape[1:3]) >= 4:
            y = net.pool(y, "MAX" if rng.random() < 0.5 else "AVERAGE", TWO, Window(TWO))
        return net.mix(y, 2)

    net = Blocks((between(12, 24), between(16, 48), between(1, 3)), seed, dtype)
    parts = [gated, expanded, skipped, plain]
    x = parts[seed % len(parts)](net.image)
    for _ in range(between(0, 2)):
        x = parts[between(0, len(parts) - 1)](x)
    return net.finish(x)
