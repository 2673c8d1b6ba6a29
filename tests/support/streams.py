"""A recording that slides through a model's window, and what the whole model makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from support import cli, tflm
from support.inputs import inputs_of

Array = NDArray[Any]


@dataclass(frozen=True)
class Slide:
    """Says how a model's inputs are windows of frames."""

    model: Path
    window_frames: int
    axis: int = 1
    flags: tuple[cli.Argument, ...] = ()  # Toolkit needs these beside --hop.


def changing(shape: Sequence[int], axis: int, like: Array, rng: np.random.Generator) -> Array:
    """Noise whose level and loudness drift along `axis`. Even noise would give every window
    nearly the same answer."""
    length = shape[axis]
    drifting = [1] * len(shape)
    drifting[axis] = length
    knots = np.linspace(0, length, 2 + 4 * length // like.shape[axis])

    def drift(low: float, high: float) -> Array:
        curve = np.interp(np.arange(length), knots, rng.uniform(low, high, len(knots)))
        return np.reshape(curve, drifting)

    values = np.clip(drift(-0.8, 0.8) + drift(0, 0.8) ** 2 * rng.normal(size=shape), -1, 1)
    if like.dtype.kind != "f":
        limits = np.iinfo(like.dtype)
        values = np.round(limits.min + (values + 1) / 2 * (limits.max - limits.min))
    return np.asarray(values, like.dtype)


class Stream:
    """The hops that give so many windows, and `left_over` frames more."""

    def __init__(self, slide: Slide, hop: int, windows: int, seed: int = 0, left_over: int = 0):
        self.slide, self.hop = slide, hop
        self.flags = ("--hop", hop, *slide.flags)
        self.hops_to_fill = -(-slide.window_frames // hop)
        self.hops = self.hops_to_fill - 1 + windows
        self.frames = self.hops * hop + left_over
        rng = np.random.default_rng(seed)
        self.recording: list[Array] = []
        for window in inputs_of(slide.model):
            shape = list(window.shape)
            shape[slide.axis] = shape[slide.axis] // slide.window_frames * self.frames
            self.recording.append(changing(shape, slide.axis, window, rng))

    def _latest(self, count: int, hop: int) -> list[Array]:
        end, axis = (hop + 1) * self.hop, self.slide.axis
        parts = []
        for array in self.recording:
            positions = array.shape[axis] // self.frames
            parts.append(array.take(np.arange((end - count) * positions, end * positions), axis))
        return parts

    def new_frames(self, hop: int) -> bytes:
        return b"".join(array.tobytes() for array in self._latest(self.hop, hop))

    def windows(self) -> list[list[Array]]:
        hops = range(self.hops_to_fill - 1, self.hops)
        return [self._latest(self.slide.window_frames, hop) for hop in hops]

    @cached_property
    def expected(self) -> list[Array]:
        """Each output of the whole model on TFLM, stacked by window."""
        runs = tflm.run(self.slide.model, self.windows()).outputs
        return [np.stack(values) for values in zip(*runs, strict=True)]

    def save(self, folder: Path) -> list[Path]:
        paths = [folder / f"in{index}.npy" for index in range(len(self.recording))]
        for path, array in zip(paths, self.recording, strict=True):
            np.save(path, array)
        return paths

    def assert_run_gives_expected(self, folder: Path, *arguments: cli.Argument) -> str:
        """`arguments` say how to plan. Returns what `toolkit run` prints."""
        outputs = [folder / f"out{index}.npy" for index in range(len(self.expected))]
        if "--input" not in arguments:
            arguments = (*arguments, "--input", *self.save(folder))
        printed = cli.toolkit("run", self.slide.model, *arguments, "--output", *outputs).stdout
        for path, expected in zip(outputs, self.expected, strict=True):
            np.testing.assert_array_equal(np.load(path), expected, strict=True)
        return printed
