"""Prints the instructions, RAM and flash of emitted firmware beside TFLM's, with the targets.

TOOLKIT_SHARED_DIR=../shared TOOLKIT_CMSIS_NN_INCLUDE=... TOOLKIT_CMSIS_NN_LIBS=... \\
    PYTHONPATH=tests .venv/bin/python tests/benchmarks/firmware.py
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from support import cli, corpus, firmware
from support.firmware_checks import host_output
from support.inputs import inputs_of
from support.paths import SHARED

# The most RAM under --optimize size, and the most flash, as shares of TFLM's.
TARGETS = {"kws": (0.50, 0.80), "vww": (0.40, 0.80), "resnet": (0.45, 0.80), "ad": (0.60, 1.0)}
GOALS = ["speed", "size"]


def baseline(name: str, core: str, portable: bool) -> tuple[int, int, int]:
    """TFLM's instructions, RAM with stack, and flash with the model."""
    (row,) = (
        row
        for row in corpus.table("facts/cortex_m_baseline.csv")
        if (row["model"], row["core"]) == (f"mlperf_{name}_int8", core)
        and ("reference" in row["kernels"]) == portable
    )
    ram = int(row["arena_total"]) + int(row["stack_bytes"])
    return int(row["instructions"]), ram, int(row["flash_incl_model"])


def measure(model: Path, profile: str, core: str, goal: str, trace: bool) -> firmware.NetworkRun:
    runs = [inputs_of(model)]
    with tempfile.TemporaryDirectory() as name:
        emitted = firmware.emit(model, profile, Path(name) / "emitted", "--optimize", goal)
        result = firmware.run_network(emitted, core, runs, trace=trace)
        if b"".join(result.outputs[0]) != host_output(model, runs, Path(name)):
            sys.exit(f"{model.name} on {core} differs from the host")
    return result


def step_table(model: Path, profile: str, core: str, goal: str) -> str:
    steps = cli.plan(model, profile, "--optimize", goal)["steps"]
    counts = measure(model, profile, core, goal, trace=True).measurements[0].by_step
    rows = [
        f"| {i} | {steps[i]['operator']} | {steps[i]['kernel']} | {count:,} |"
        for i, count in counts.items()
    ]
    return "\n".join(
        [f"\n| {model.stem} | Operator | Kernel | Instructions |", "|---" * 4 + "|", *rows]
    )


def against(ratio: float, target: float | None) -> str:
    if target is None:
        return f"{ratio:.3f}"
    return f"{ratio:.3f} ({target:.2f}{'' if ratio <= target else ', MISSED'})"


def print_table(names: list[str], profile: str, core: str, goal: str, by_step: bool) -> None:
    portable = profile == "mcu"
    theirs = "TFLM's reference kernels" if portable else "TFLM with CMSIS-NN"
    print(f"\nProfile {profile} on {core}, --optimize {goal}, against {theirs}\n")
    titles = (f"{what} | TFLM | Ratio (target)" for what in ("Instructions", "RAM", "Flash"))
    print(f"| Model | {' | '.join(titles)} |\n{'|---' * 10}|")
    ratios, steps = [], []
    for name in names:
        model = corpus.shared(f"models/mlperf_{name}_int8.tflite")
        result = measure(model, profile, core, goal, trace=False)
        (run,) = result.measurements
        ours = run.instructions, result.image.ram_bytes + run.stack_bytes, result.image.flash_bytes
        tflm = baseline(name, core, portable)
        targets = (1.0, 1.0, TARGETS[name][1]) if goal == "speed" else (1.15, *TARGETS[name])
        cells = (
            f"{a:,} | {b:,} | {against(a / b, target)}"
            for a, b, target in zip(
                ours, tflm, (0.5, None, None) if portable else targets, strict=True
            )
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        ratios.append(ours[0] / tflm[0])
        if by_step:
            steps.append(step_table(model, profile, core, goal))
    target = 0.90 if goal == "speed" and not portable else None
    mean = against(statistics.geometric_mean(ratios), target)
    print(f"\nGeometric mean of the instruction ratios: {mean}", *steps, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--models", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--goals", nargs="+", choices=GOALS, default=GOALS)
    parser.add_argument(
        "--profiles",
        nargs="+",
        choices=[*firmware.CORES, "mcu"],
        default=[*firmware.CORES, "mcu"],
        help="mcu runs on the Cortex-M4",
    )
    parser.add_argument("--by-step", action="store_true", help="add each step's instructions")
    arguments = parser.parse_args()
    if SHARED is None:
        sys.exit("Set TOOLKIT_SHARED_DIR.")
    if arguments.profiles != ["mcu"] and not firmware.cmsis_nn_is_set():
        sys.exit("Set TOOLKIT_CMSIS_NN_INCLUDE and TOOLKIT_CMSIS_NN_LIBS, or pass --profiles mcu.")
    for profile in arguments.profiles:
        core = "cortex-m4" if profile == "mcu" else profile
        for goal in arguments.goals:
            print_table(arguments.models, profile, core, goal, arguments.by_step)
