"""Measures every figure that is the same on any machine, and writes the tables of the docs.

TOOLKIT_SHARED_DIR=../shared scripts/benchmark.sh
"""

import sys
from collections.abc import Callable, Iterable
from importlib.metadata import version

import firmware
import peers
from planning import MODES, plan_unless_refused

from support import claims, corpus, tables
from support.claims import BOARD, M4, M55, MLPERF
from support.tables import Table

BUILDS = [
    *((p, goal) for p in (firmware.M0PLUS, M4, BOARD, M55, "mcu") for goal in ("size", "speed")),
    *((profile, "size") for profile in firmware.RISCV_PROFILES),
]
BASELINES = {
    "Cortex-M4": (M4, "cmsis"),
    "Cortex-M55": (M55, "cmsis"),
    "Cortex-M4, reference kernels": (M4, "reference"),
}

Comparisons = dict[str, peers.Comparison]


def short_row(label: str, values: Iterable[float | None]) -> list[object]:
    def cell(value: float | None) -> object:
        return f"{value:#.3g}" if isinstance(value, float) else value or ""

    return [label, *map(cell, values)]


def short_tables(found: Comparisons) -> dict[str, Table]:
    def ours(table: str, profile: str) -> list[object]:
        (claim,) = (c for c in claims.CLAIMS if (c.table, c.profile) == (table, profile))
        runs = (firmware.mlperf(name, profile, claim.goal) for name in MLPERF)
        return short_row(claim.label, (claims.quantity(table, run) for run in runs))

    def beside_tflm(table: str, core: str) -> list[list[object]]:
        theirs = (claims.quantity(table, claims.of_tflm(name, core)) for name in MLPERF)
        return [ours(table, core), short_row(f"TFLM with CMSIS-NN, {core.title()}", theirs)]

    def peer(name: str, label: str, figure: Callable[[peers.Result], float]) -> list[object]:
        return short_row(label, (figure(found[claims.stem_of(m)].results[name]) for m in MLPERF))

    def published(core: str) -> list[list[object]]:
        records = firmware.PUBLISHED_CYCLES[core].items()
        return [short_row(f"{title}: published", cycles) for title, cycles in records]

    return {
        "ram": [
            ["Bytes of RAM", *MLPERF],
            *beside_tflm("ram", M4),
            *beside_tflm("ram", M55),
            peer("TiGrIS", "TiGrIS, without its stack", lambda r: r.arena + r.other_ram),
            peer("Vela", "Vela, without its runtime", lambda r: r.arena),
        ],
        "instructions": [
            ["Millions of instructions", *MLPERF],
            *beside_tflm("instructions", M4),
            *beside_tflm("instructions", M55),
        ],
        "cycles": [
            ["Millions of cycles", *MLPERF],
            ours("cycles", BOARD),
            *published(M4),
            ours("cycles", M55),
            *published(M55),
            *published("cortex-m7"),
            peer("Vela", "Vela, Ethos-U55-256: its own estimate", lambda r: r.npu_cycles / 1e6),
        ],
        "flash": [
            ["Bytes of flash", *MLPERF],
            *beside_tflm("flash", M4),
            peer("TiGrIS", "TiGrIS, without code", lambda r: r.file_bytes),
            peer("Vela", "Vela, without code", lambda r: r.file_bytes),
            peer("TFLM", "LiteRT, without code: the model file", lambda r: r.file_bytes),
        ],
    }


def firmware_table() -> Table:
    rows: list[list[object]] = [["Model", "Profile", "Goal", *claims.FIRMWARE_COLUMNS]]
    for name in MLPERF:
        print(f"Measuring the firmware of {name}", file=sys.stderr)
        for profile, goal in BUILDS:
            run = firmware.mlperf(name, profile, goal)
            cells = (run[key] for key in claims.FIRMWARE_COLUMNS.values())
            rows.append([claims.stem_of(name), f"`{profile}`", goal, *cells])
    return rows


def baseline_table() -> Table:
    rows = (
        [claims.stem_of(name), title, *claims.of_tflm(name, *build).values()]
        for name in MLPERF
        for title, build in BASELINES.items()
    )
    return [["Model", "Build", "Instructions", "Arena", "Stack", "Flash"], *rows]


def types_table() -> Table:
    rows: list[list[object]] = [["Instructions for each MAC", "Cortex-M4", "Cortex-M55"]]
    for name in firmware.MAC_TARGETS:
        runs = (firmware.measured(f"models/{name}", core, "speed") for core in (M4, M55))
        rows.append([name, *(f"{run['instructions'] / run['macs']:.2f}" for run in runs)])
    return rows


def arenas_table() -> Table:
    rows: list[list[object]] = [["Model", "TFLM alone", "Live peak", *MODES]]
    for model, known in zip(corpus.TFLITE, corpus.TFLITE_ROWS, strict=True):
        recorded = (
            known[key] and int(known[key]) for key in ("tflm_head_bytes", "live_peak_bytes")
        )
        plans = (plan_unless_refused(model, *flags) for flags in MODES.values())
        cells = (f"{p['arena_bytes']:,}{'*' * p['optimal']}" if p else "refused" for p in plans)
        rows.append([model.stem, *recorded, *cells])
    return rows


def main() -> None:
    found = {model.stem: peers.compare(model, is_timed=False) for model in peers.public_models()}
    full = {
        "versions": [["Package", "Version"], *([f"`{p}`", version(p)] for p in peers.PACKAGES)],
        **{name: table.rows(found.values()) for name, table in peers.SIZE_TABLES.items()},
        "firmware": firmware_table(),
        "baseline": baseline_table(),
        "types": types_table(),
        "arenas": arenas_table(),
    }
    for page, content in (claims.SHORT_PAGE, short_tables(found)), (claims.FULL_PAGE, full):
        tables.write(page, content)
        print(f"Wrote the tables of {page}")


if __name__ == "__main__":
    main()
