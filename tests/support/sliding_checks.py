"""Checks --hop on random networks against TFLM: under `run --check`, and on emulated cores."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from support import firmware, pushing
from support.sliding_graph import random_slide
from support.streams import Loop, LoopedStream

WINDOWS = 200


def faults_of(
    seeds: Sequence[int], hops: Iterable[int], places: Iterable[str], folder: Path
) -> list[str]:
    """A place is "run" or a core. The seeds of a core share an image, and so their flags."""
    loops = [Loop(random_slide(seed, folder), seed) for seed in seeds]
    faults = []
    for hop in hops:
        streams = [LoopedStream(loop, hop, WINDOWS) for loop in loops]
        for place in places:
            found = _on_host(streams, folder) if place == "run" else _on(place, streams, folder)
            faults += [f"--hop {hop}, {place}: {fault}" for fault in found]
    return faults


def _on_host(streams: Sequence[LoopedStream], folder: Path) -> list[str]:
    faults = []
    for stream in streams:
        try:
            stream.assert_run_gives_expected(
                folder, "--target-profile", "mcu", *stream.flags, "--check"
            )
        except AssertionError as failure:
            faults.append(f"{stream.slide.model.stem}: {failure}")
    return faults


def _on(core: str, streams: Sequence[LoopedStream], folder: Path) -> list[str]:
    try:
        faults = pushing.faults_on(core, streams, folder / core, level="-Og")
    except (AssertionError, firmware.FirmwareError) as failure:
        return [str(failure)]
    return [f"{stream.slide.model.stem}: {fault}" for stream, fault in faults.items()]
