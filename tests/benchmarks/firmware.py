"""Prints what `toolkit measure` gives for public models, beside the targets and TFLM's figures.

TOOLKIT_SHARED_DIR=../shared PYTHONPATH=tests .venv/bin/python tests/benchmarks/firmware.py
"""

import argparse
import functools
import statistics
import sys
from collections.abc import Iterable, Sequence

from support import claims, corpus
from support.claims import BOARD, M4, M55, MLPERF
from support.measure import Figures, measure
from support.paths import SHARED

M0PLUS = "cortex-m0plus"

Targets = Sequence[float | None]
NO_TARGETS: Targets = [None] * len(MLPERF)

# Millions of cycles.
CYCLE_TARGETS: dict[str, Targets] = {
    M4: [4.2, 7.5, 15.5, 0.42],
    BOARD: [4.7, 9.0, 17.9, 0.51],
    M55: [1.3, None, None, None],
    M0PLUS: NO_TARGETS,
}
PUBLISHED_CYCLES: dict[str, dict[str, Targets]] = {
    M4: {
        "The best on a Cortex-M4": [5.21, 10.7, 19.9, 0.486],
        "TFLM with CMSIS-NN, STM32L4R5": [12.1, 40.3, 45.1, 1.01],
    },
    M55: {"heliaAOT, Cortex-M55": [2.01, None, None, None]},
    "cortex-m7": {"ST, Cortex-M7": [3.21, 6.84, 11.7, 0.327]},
}
SIZE_OVER_SPEED_TARGET = 1.08
FLASH_TARGETS: Targets = [None, 100_000, None, None]

# Millions of instructions.
RISCV_TARGETS: dict[str, Targets] = {
    "riscv32": [None, None, 45, None],
    "riscv32-vector": [None, None, 7, None],
}
RISCV_PROFILES = [*RISCV_TARGETS, "esp32-c3"]
RISCV_RAM_TARGET = 1.1

# Instructions for each MAC, on the M0+, the M4 and the M55.
MAC_TARGETS: dict[str, Targets] = {
    "mlperf_kws_int8": [6, None, None],
    "swiftnet_uint8": [None, 1.8, 0.5],
    "tflm_mnist_lstm_int8": [None, 4, 2],
    "arm_ds_cnn_16x8": [None, 2.2, 0.7],
    "mlperf_resnet_f32": [None, 2.2, 0.8],
}
POINTWISE_SHARE_TARGET = 0.15

# The most instructions, RAM and flash, as shares of TFLM's.
TFLM_TARGETS: dict[str, dict[str, Targets]] = {
    "speed": {name: [1.0, 1.0, 1.0 if name == "ad" else 0.8] for name in MLPERF},
    "size": {
        "kws": [1.15, 0.50, 0.8],
        "vww": [1.15, 0.40, 0.8],
        "resnet": [1.15, 0.45, 0.8],
        "ad": [1.15, 0.60, 1.0],
    },
}
PORTABLE_TARGETS: Targets = [0.5, None, None]


@functools.cache
def measured(model: str, profile: str, goal: str = "speed") -> Figures:
    """`measure` fails if the outputs differ from the host's."""
    return measure(corpus.shared(f"{model}.tflite"), profile, "--optimize", goal)


def mlperf(name: str, profile: str, goal: str = "speed") -> Figures:
    return measured(f"models/mlperf_{name}_int8", profile, goal)


def against(value: float, target: float | None) -> str:
    text = f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    return text if target is None else f"{text} ({target:,}{'' if value <= target else ', MISSED'})"


def print_head(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_against(title: str, values: Iterable[float], targets: Targets) -> None:
    print_row(title, *(against(*pair) for pair in zip(values, targets, strict=True)))


def print_cycles() -> None:
    print_head("Millions of cycles (target)", *MLPERF)
    for profile, targets in CYCLE_TARGETS.items():
        cycles = (mlperf(name, profile)["cycles"] / 1e6 for name in MLPERF)
        print_against(f"`{profile}`, estimated", cycles, targets)
    for title, published in PUBLISHED_CYCLES[M4].items():
        print_row(f"{title}, published", *map(str, published))


def print_goals() -> None:
    print_head("Cycles of `size` over `speed` (target)", *MLPERF)
    for profile in (M4, BOARD, M55):
        ratios = (
            mlperf(name, profile, "size")["cycles"] / mlperf(name, profile, "speed")["cycles"]
            for name in MLPERF
        )
        print_against(f"`{profile}`", ratios, [SIZE_OVER_SPEED_TARGET] * len(MLPERF))
    print_head("Bytes of flash on the M4 (target)", *MLPERF)
    for goal in ("speed", "size"):
        flash = (mlperf(name, M4, goal)["flash_bytes"] for name in MLPERF)
        print_against(f"`{goal}`", flash, FLASH_TARGETS)


def print_macs() -> None:
    print_head("Instructions for each MAC (target)", "M0+", "M4", "M55")
    for name, targets in MAC_TARGETS.items():
        cells = []
        for core, target in zip((M0PLUS, M4, M55), targets, strict=True):
            run = measured(f"models/{name}", core) if target or core != M0PLUS else None
            cells.append(against(run["instructions"] / run["macs"], target) if run else "")
        print_row(name, *cells)


def print_pointwise() -> None:
    def share(core: str) -> float:
        run = measured("cases/keras/batch_norm_after_relu_i8", core)
        steps = [step for step in run["steps"] if step["operator"] in ("MUL", "ADD")]
        return float(sum(step["cycles"] for step in steps) / run["cycles"])

    print_head("Share of MUL and ADD in the cycles (target)", "M4", "M55")
    print_against("batch_norm_after_relu_i8", map(share, (M4, M55)), [POINTWISE_SHARE_TARGET] * 2)


def print_beside_tflm(profile: str, goal: str) -> None:
    theirs = "TFLM's reference kernels on an M4" if profile == "mcu" else "TFLM with CMSIS-NN"
    print(f"\nProfile {profile}, --optimize {goal}, against {theirs}")
    columns = [(what, "TFLM", "Ratio (target)") for what in ("Instructions", "RAM", "Flash")]
    print_head("Model", *(title for titles in columns for title in titles))
    ratios = []
    for name in MLPERF:
        baseline = (M4, "reference") if profile == "mcu" else (profile, "cmsis")
        ours, tflm = (
            (run["instructions"], claims.quantity("ram", run), run["flash_bytes"])
            for run in (mlperf(name, profile, goal), claims.of_tflm(name, *baseline))
        )
        targets = PORTABLE_TARGETS if profile == "mcu" else TFLM_TARGETS[goal][name]
        cells = (
            f"{a:,} | {b:,} | {against(a / b, target)}"
            for a, b, target in zip(ours, tflm, targets, strict=True)
        )
        print_row(name, *cells)
        ratios.append(ours[0] / tflm[0])
    target = 0.9 if goal == "speed" and profile != "mcu" else None
    mean = against(statistics.geometric_mean(ratios), target)
    print(f"\nGeometric mean of the instruction ratios: {mean}")


def print_tflm() -> None:
    for profile in (M4, M55, "mcu"):
        for goal in TFLM_TARGETS:
            print_beside_tflm(profile, goal)


def print_steps() -> None:
    for profile in (M4, M55):
        for name in MLPERF:
            print_head(f"{name} on `{profile}`", "Operator", "Kernel", "Instructions", "Cycles")
            for i, step in enumerate(mlperf(name, profile)["steps"]):
                counts = (f"{step[key]:,}" for key in ("instructions", "cycles"))
                print_row(str(i), step["operator"], step["kernel"], *counts)


def print_riscv() -> None:
    """These are with the profiles' own goal, which is size."""
    for key, title, profiles in [
        ("instructions", "Millions of instructions (target)", RISCV_TARGETS),
        ("cycles", "Millions of cycles, estimated", dict.fromkeys(RISCV_PROFILES, NO_TARGETS)),
    ]:
        print_head(title, *MLPERF)
        for profile, targets in profiles.items():
            counts = (mlperf(name, profile, "size")[key] / 1e6 for name in MLPERF)
            print_against(f"`{profile}`", counts, targets)
    print_head("RAM over that of `mcu` (target)", *MLPERF)
    for profile in RISCV_TARGETS:
        ratios = (
            mlperf(name, profile, "size")["ram_bytes"] / mlperf(name, "mcu", "size")["ram_bytes"]
            for name in MLPERF
        )
        print_against(f"`{profile}`", ratios, [RISCV_RAM_TARGET] * len(MLPERF))
    for key in ("flash_bytes", "stack_bytes"):
        print_head(f"`{key}`", *MLPERF)
        for profile in RISCV_TARGETS:
            sizes = (mlperf(name, profile, "size")[key] for name in MLPERF)
            print_against(f"`{profile}`", sizes, NO_TARGETS)


TABLES = {
    "cycles": print_cycles,
    "goals": print_goals,
    "macs": print_macs,
    "pointwise": print_pointwise,
    "tflm": print_tflm,
    "riscv": print_riscv,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--by-step", action="store_true", help="add each step's figures")
    arguments = parser.parse_args()
    if SHARED is None:
        sys.exit("Set TOOLKIT_SHARED_DIR.")
    for table in arguments.tables:
        TABLES[table]()
    if arguments.by_step:
        print_steps()
