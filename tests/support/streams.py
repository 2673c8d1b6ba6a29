"""A recording that slides through a model's window, and what the whole model makes of it."""

import math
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


def _recording(slide: Slide, frames: int, seed: int) -> list[Array]:
    rng = np.random.default_rng(seed)
    recording = []
    for window in inputs_of(slide.model):
        shape = list(window.shape)
        shape[slide.axis] = shape[slide.axis] // slide.window_frames * frames
        recording.append(changing(shape, slide.axis, window, rng))
    return recording


class Stream:
    """The hops that give so many windows, and `left_over` frames more."""

    def __init__(self, slide: Slide, hop: int, windows: int, seed: int = 0, left_over: int = 0):
        self.slide, self.hop = slide, hop
        self.flags = ("--hop", hop, *slide.flags)
        self.hops_to_fill = -(-slide.window_frames // hop)
        self.hops = self.hops_to_fill - 1 + windows
        self.frames = self.hops * hop + left_over
        self.recording = self._record(seed)

    def _record(self, seed: int) -> list[Array]:
        return _recording(self.slide, self.frames, seed)

    def _latest(self, count: int, hop: int) -> list[Array]:
        end, axis = (hop + 1) * self.hop, self.slide.axis
        parts = []
        for array in self.recording:
            positions = array.shape[axis] // self.frames
            parts.append(array.take(np.arange((end - count) * positions, end * positions), axis))
        return parts

    @cached_property
    def frames_by_hop(self) -> Array:
        """Each row has the bytes that one hop takes."""
        parts = []
        for array in self.recording:
            used = array.shape[self.slide.axis] // self.frames * self.hop * self.hops
            whole_hops = array.take(np.arange(used), self.slide.axis)
            outer = math.prod(array.shape[: self.slide.axis])
            by_hop = whole_hops.reshape(outer, self.hops, -1).swapaxes(0, 1)
            parts.append(np.ascontiguousarray(by_hop).reshape(self.hops, -1).view(np.uint8))
        return np.hstack(parts)

    def new_frames(self, hop: int) -> bytes:
        return bytes(self.frames_by_hop[hop])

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


class Loop:
    """A recording that repeats, so that TFLM runs once for the windows of all hops. Its length is
    a prime, so a stream of any hop still has that many windows before one comes again."""

    FRAMES = 211

    def __init__(self, slide: Slide, seed: int):
        self.slide = slide
        self.recording = _recording(slide, self.FRAMES, seed)
        windows = [self.cut(end - slide.window_frames, end) for end in range(self.FRAMES)]
        runs = tflm.run(slide.model, windows, arena_bytes=1 << 20).outputs
        self.outputs_by_end = [np.stack(values) for values in zip(*runs, strict=True)]

    def cut(self, first: int, end: int) -> list[Array]:
        parts = []
        for array in self.recording:
            positions = array.shape[self.slide.axis] // self.FRAMES
            taken = np.arange(first * positions, end * positions)
            parts.append(array.take(taken, self.slide.axis, mode="wrap"))
        return parts


class LoopedStream(Stream):
    def __init__(self, loop: Loop, hop: int, windows: int):
        self.loop = loop
        super().__init__(loop.slide, hop, windows)

    def _record(self, seed: int) -> list[Array]:
        return self.loop.cut(0, self.frames)

    @cached_property
    def expected(self) -> list[Array]:
        ends = np.arange(self.hops_to_fill, self.hops + 1) * self.hop
        return [values[ends % Loop.FRAMES] for values in self.loop.outputs_by_end]
