"""Prints the RAM, planning time and run time of Toolkit beside its peers, on the same models.

scripts/benchmark.sh --timings [MODEL.tflite ...]

Without models it takes public models from TOOLKIT_SHARED_DIR, or else the example.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

import engines
import numpy as np
from engines import Job, RefusedError, Result
from measure import heading, milliseconds, row

from support.inputs import inputs_of
from support.paths import EXAMPLE, SHARED

PUBLIC_MODELS = [
    "mlperf_ad_int8",
    "mlperf_kws_int8",
    "mlperf_resnet_int8",
    "mlperf_vww_int8",
    "tflm_person_detect",
    "mcunet_vww",
    "netkit_mobilenetv4_small_int8",
    "tflm_mobilenet_v2_pytorch_int8",
]
PACKAGES = ["tflite-micro", "tigris-ml", "ethos-u-vela", "ai-edge-litert"]

ENGINES: dict[str, Callable[[Job], Result]] = {
    "TFLM": engines.tflite_micro,
    "TiGrIS": engines.tigris,
    "Vela": engines.vela,
    "TFLM, planned": engines.toolkit_on_tflm,
    "`mcu`": partial(engines.toolkit_run, profile="mcu"),
    "`mcu`, streamed": lambda job: engines.toolkit(job, "mcu", "--stream-input"),
    "`cortex-m55`": partial(engines.toolkit, profile="cortex-m55"),
}
HOST_ENGINES: dict[str, Callable[[Job], Result]] = {
    "LiteRT": engines.litert,
    "`linux`": partial(engines.toolkit_run, profile="linux"),
    "`xnnpack`": partial(engines.toolkit_run, profile="xnnpack"),
}
SPLIT = "`mcu`, two memories"


@dataclass
class Comparison:
    model: str
    results: dict[str, Result] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    run_milliseconds: dict[str, float] = field(default_factory=dict)

    def attempt(self, name: str, engine: Callable[[Job], Result], job: Job) -> None:
        try:
            self.results[name] = engine(job)
        except RefusedError as error:
            self.refusals[name] = " ".join(str(error).split())[:200]


def compare(model: Path, is_timed: bool) -> Comparison:
    print(f"Measuring {model.name}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return run_engines(Job(model, inputs_of(model), folder / "inputs.bin", folder, is_timed))


def run_engines(job: Job) -> Comparison:
    job.feed.write_bytes(b"".join(array.tobytes() for array in job.inputs))
    found = Comparison(job.model.stem)
    for name, engine in (ENGINES | HOST_ENGINES if job.is_timed else ENGINES).items():
        found.attempt(name, engine, job)
    if tigris := found.results.get("TiGrIS"):
        found.attempt(SPLIT, partial(engines.toolkit_split, fast_bytes=tigris.split.fast), job)
    if not job.is_timed:
        return found
    timers = {name: result.timer for name, result in found.results.items() if result.timer}
    found.run_milliseconds = dict(zip(timers, milliseconds(list(timers.values())), strict=True))
    return found


def three_digits(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def ram(found: Comparison, name: str) -> str:
    result = found.results[name]
    return f"{result.arena:,}" + (f" + {result.other_ram:,}" if result.other_ram else "")


def split(found: Comparison, name: str) -> str:
    memories = found.results[name].split
    return f"{memories.fast:,} + {memories.slow:,}; {memories.traffic:,}"


def difference(found: Comparison, name: str) -> str:
    if "TFLM" not in found.results:
        return "-"
    pairs = zip(found.results[name].outputs, found.results["TFLM"].outputs, strict=True)
    gaps = (np.abs(a.ravel().astype(float) - b.ravel()).max(initial=0) for a, b in pairs)
    return f"{max(gaps):.3g}"


@dataclass(frozen=True)
class Table:
    title: str
    legend: str
    columns: list[str]
    cell: Callable[[Comparison, str], object]

    def rows(self, comparisons: Iterable[Comparison]) -> list[list[object]]:
        """The first is the head."""
        rows: list[list[object]] = [["Model", *self.columns]]
        for found in comparisons:
            cells = (self.cell(found, c) if c in found.results else "-" for c in self.columns)
            rows.append([found.model, *cells])
        return rows


SIZE_TABLES = {
    "peers": Table(
        "RAM, bytes",
        """Activations and scratch, inputs and outputs included; then + all other RAM. No stack.
TFLM: reference kernels; head + tail, with this host's pointers. Planned: the same, with --overlap.
TiGrIS: reference kernels; fast and slow arena at the budget with the least sum, + its workspace.
  It keeps a float input or output of an int8 model outside the arenas.
Vela: SRAM on the best Ethos-U under --optimise Size, without TFLM's tail and the NPU's own buffers.
Toolkit: emitted C. Streamed: --stream-input, so only some rows of the input count.""",
        ["TFLM", "TiGrIS", "Vela", "TFLM, planned", "`mcu`", "`cortex-m55`", "`mcu`, streamed"],
        ram,
    ),
    "split": Table(
        "The least fast memory that TiGrIS accepts, bytes",
        """Fast + slow memory; then the bytes read from and written to slow memory in a run.
TiGrIS counts the tiles that it copies. Toolkit counts its copies, and kernels' use in place.""",
        ["TiGrIS", SPLIT],
        split,
    ),
    "files": Table(
        "The file that each runtime loads, bytes",
        "TFLM and LiteRT load the model itself. No figure includes the runtime's code.",
        ["TFLM", "TiGrIS", "Vela", "TFLM, planned"],
        lambda found, name: found.results[name].file_bytes,
    ),
}
HOST_TABLES = [
    Table(
        "Planning, CPU milliseconds",
        """The least of three. TFLM and LiteRT: making an interpreter, which they do at every start.
TiGrIS and Vela: one compilation, without starting Python. Toolkit: all of `toolkit plan`.""",
        ["TFLM", "LiteRT", "TiGrIS", "Vela", "`mcu`", "`linux`"],
        lambda found, name: three_digits(1000 * found.results[name].planning_seconds),
    ),
    Table(
        "A run on this host, CPU milliseconds",
        """One thread. TFLM, TiGrIS and `mcu`: portable kernels, in the plans of the first table.
LiteRT: its XNNPACK delegate. The peers are called from Python. Vela's output needs an NPU.""",
        ["TFLM", "TiGrIS", "`mcu`", "LiteRT", "`linux`", "`xnnpack`"],
        lambda found, name: three_digits(found.run_milliseconds[name]),
    ),
    Table(
        "Resident memory on this host, KiB",
        "The growth of the peak from loaded libraries to the end of a run, with the weights.",
        ["LiteRT", "`linux`", "`xnnpack`"],
        lambda found, name: found.results[name].resident_kib,
    ),
    Table(
        "The largest difference from TFLM's output",
        "For one input of noise.",
        ["TiGrIS", "LiteRT", "TFLM, planned", "`mcu`", "`linux`", "`xnnpack`"],
        difference,
    ),
]


def report(comparisons: list[Comparison]) -> None:
    print(", ".join(f"{package} {version(package)}" for package in PACKAGES))
    for table in (*SIZE_TABLES.values(), *HOST_TABLES):
        print(f"\n### {table.title}\n\n{table.legend}\n")
        head, *rows = table.rows(comparisons)
        heading(*head)
        for cells in rows:
            row(*cells)
    print()
    for found in comparisons:
        for name, reason in found.refusals.items():
            print(f"- {name} refuses {found.model}: {reason}")


def public_models() -> list[Path]:
    return [SHARED / "models" / f"{name}.tflite" for name in PUBLIC_MODELS] if SHARED else []


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark.sh", description=__doc__.partition("\n")[0])
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL.tflite")
    parser.add_argument("--timings", action="store_true", help="print, and write no page")
    models = parser.parse_args().models or public_models() or [EXAMPLE]
    for model in models:
        if not model.is_file() or model.read_bytes()[4:8] != b"TFL3":
            parser.error(f"{model} is not a .tflite file")
    report([compare(model, is_timed=True) for model in models])


if __name__ == "__main__":
    main()
