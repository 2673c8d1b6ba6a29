"""Small models over a window of time, and the public ones."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from support import corpus
from support.float_math import Floats, Window
from support.model import Model
from support.network import Network, Value
from support.streams import Slide

Type = Literal["int8", "float32"]

# Each has the frames of its window, and the hop of its figures.
PUBLIC = {
    "mlperf_kws_int8": (49, 2),
    "mlperf_streaming_ww_int8": (30, 1),
    "tflm_micro_speech": (49, 2),
    "silabs_kws_pacman_int8": (98, 8),
}


def public(name: str) -> tuple[Slide, int]:
    frames, hop = PUBLIC[name]
    return Slide(corpus.shared(f"models/{name}.tflite"), frames), hop


class _Builder(Network):
    def __init__(self, dtype: Type) -> None:
        super().__init__(dtype)
        self.rng = np.random.default_rng(0)

    def noise(self, *shape: int) -> Floats:
        return self.rng.uniform(-1, 1, shape)

    def window(self, *shape: int, name: str = "frames") -> Value:
        return self.input(self.noise(32, *shape), name)

    def layer(self, x: Value, size: tuple[int, int], window: Window) -> Value:
        return self.conv(x, self.noise(4, *size, x.shape[3]), self.noise(4), window, "RELU")

    def save(self, x: Value, path: Path, softmax: bool = False) -> Path:
        scores = self.dense(x, self.noise(5, x.samples[0].size), self.noise(5), "NONE")
        self.output(self.softmax(scores) if softmax else scores, "scores")
        return Model([self.graph]).save(path)


def spotter(folder: Path, dtype: Type = "int8", frames: int = 11) -> Slide:
    """Time is the height of [1,frames,6,1]."""
    net = _Builder(dtype)
    x = net.layer(net.window(frames, 6, 1), (3, 3), Window())
    x = net.layer(x, (3, 1), Window(padding="VALID"))
    return Slide(net.save(x, folder / f"spotter{frames}.tflite"), frames)


def classifier(folder: Path) -> Slide:
    """It has the spotter's input, and ends in a softmax."""
    net = _Builder("int8")
    x = net.layer(net.window(11, 6, 1), (3, 3), Window())
    return Slide(net.save(x, folder / "classifier.tflite", softmax=True), 11)


def by_width(folder: Path) -> Slide:
    """Time is the width of [1,5,9,2]."""
    net = _Builder("int8")
    x = net.layer(net.window(5, 9, 2), (3, 3), Window())
    return Slide(net.save(x, folder / "by_width.tflite"), 9, 2, ("--hop-axis", 2))


def flat(folder: Path, dtype: Type = "int8") -> Slide:
    """A RESHAPE makes 12 frames of [1,48]."""
    net = _Builder(dtype)
    x = net.layer(net.reshape(net.window(48), (1, 12, 4, 1)), (3, 2), Window(padding="VALID"))
    return Slide(net.save(x, folder / "flat.tflite"), 12)


def planar(folder: Path) -> Slide:
    """Two channels of 10 samples lie one after the other, in [1,2,10,1]."""
    net = _Builder("float32")
    x = net.layer(net.window(2, 10, 1), (2, 3), Window(padding="VALID"))
    return Slide(net.save(x, folder / "planar.tflite"), 10, 2, ("--hop-axis", 2))


def two_sensors(folder: Path) -> Slide:
    """The second of [1,8,1,3] and [1,16,1,2] has twice the rate. There are two outputs."""
    net = _Builder("int8")
    slow = net.layer(net.window(8, 1, 3, name="slow"), (3, 1), Window())
    fast = net.layer(net.window(16, 1, 2, name="fast"), (2, 1), Window(stride=(2, 1)))
    both = net.binary("ADD", slow, fast, "NONE")
    net.output(both, "features")
    return Slide(net.save(both, folder / "two_sensors.tflite"), 8)


QUANTISED: list[Callable[[Path], Slide]] = [spotter, by_width, flat, two_sensors]
