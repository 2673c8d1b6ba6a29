"""Drives Toolkit and each peer at its best, on one model."""

import contextlib
import csv
import itertools
import json
import math
import multiprocessing
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
from ai_edge_litert.interpreter import Interpreter
from ethosu.vela.vela import main as vela_main
from measure import TOOLKIT, Timer, cpu_seconds, in_child, in_process, run_command
from tflite_micro.python.tflite_micro import _runtime, runtime
from tigris.cli import cli as tigris_cli
from tigris.runtime import Session

from support import cli, tflm
from support.run import run_model


class RefusedError(Exception):
    """The engine cannot take the model."""


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: tflm.Arrays
    feed: Path  # the inputs, as one raw file
    folder: Path
    is_timed: bool  # Otherwise only what is the same on any machine is measured.

    def least_seconds(self, work: Callable[[], object]) -> float | None:
        return min(in_process(work)(1) for _ in range(3)) if self.is_timed else None


@dataclass(frozen=True)
class Split:
    """Bytes in a fast and a slow memory, and those read from or written to the slow one."""

    fast: int
    slow: int
    traffic: int


@dataclass
class Result:
    """What an engine does not have stays empty."""

    arena: int | None = None
    other_ram: int = 0
    split: Split | None = None
    file_bytes: int | None = None  # It is the size of the file that the runtime loads.
    npu_cycles: int | None = None
    planning_seconds: float | None = None
    timer: Timer | None = None
    outputs: tflm.Arrays = field(default_factory=list)
    resident_kib: int | None = None


@contextlib.contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """By descriptor, since Vela's compiled core prints too."""
    sys.stdout.flush()
    kept = os.dup(1)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _plan_command(job: Job, profile: cli.Argument, *flags: cli.Argument) -> list[cli.Argument]:
    return [TOOLKIT, "plan", job.model, "--target-profile", profile, *flags]


def _plan(job: Job, profile: cli.Argument, *flags: cli.Argument) -> cli.Plan:
    command = _plan_command(job, profile, *flags, "--json", "-")
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode != cli.DONE:
        raise RefusedError(done.stderr)
    return json.loads(done.stdout)


def toolkit(job: Job, profile: str, *flags: str) -> Result:
    plan = _plan(job, profile, *flags)
    return Result(plan["arena_bytes"], plan["ram_bytes"] - plan["arena_bytes"])


def toolkit_run(job: Job, profile: str) -> Result:
    result = toolkit(job, profile)
    if not job.is_timed:
        return result
    result.planning_seconds = min(cpu_seconds(*_plan_command(job, profile)) for _ in range(3))
    result.timer = in_child(run_command(job.model, job.feed, profile))
    result.outputs = run_model(job.model, job.inputs, profile)
    # Listing the targets loads the plugins, as the import loads LiteRT.
    loaded = _peak_kib(TOOLKIT, "targets")
    result.resident_kib = _peak_kib(*run_command(job.model, job.feed, profile)) - loaded
    return result


def _peak_kib(*command: cli.Argument) -> int:
    """By GNU time, since a direct child's peak would include this process's."""
    done = subprocess.run(["time", "-f", "%M", *map(str, command)], check=True, capture_output=True)
    return int(done.stderr.split()[-1])


def toolkit_split(job: Job, fast_bytes: int) -> Result:
    memories = [
        {"name": "fast", "size": fast_bytes, "cost": 1},
        {"name": "slow", "size": "1024M", "cost": 10},
    ]
    profile = cli.write_json(job.folder / "split.json", {"extends": "mcu", "memories": memories})
    fast, slow = _plan(job, profile)["memories"]
    return Result(split=Split(fast["arena_bytes"], slow["arena_bytes"], slow["traffic_bytes"]))


def toolkit_on_tflm(job: Job) -> Result:
    """Measured by TFLM itself."""
    planned = job.folder / "planned.tflite"
    _plan(job, "mcu", "--overlap", "-o", planned)
    return _allocated_by_tflm(planned, job.inputs)


def _allocated_by_tflm(model: Path, inputs: tflm.Arrays) -> Result:
    try:
        run = tflm.run(model, [inputs])
    except tflm.TflmError as error:
        raise RefusedError(str(error).partition("\n")[2] or error) from None
    return Result(
        run.head_bytes, run.tail_bytes, file_bytes=model.stat().st_size, outputs=run.outputs[0]
    )


def tflite_micro(job: Job) -> Result:
    result = _allocated_by_tflm(job.model, job.inputs)
    data = job.model.read_bytes()
    roomy = 2 * (result.arena + result.other_ram) + (64 << 10)
    interpreter = runtime.Interpreter.from_bytes(data, arena_size=roomy)
    for index, array in enumerate(job.inputs):
        interpreter.set_input(array, index)
    # The public constructor spends most of its time in Python, counting these.
    variables = runtime.count_resource_variables(data)
    config = _runtime.PythonInterpreterConfig.kAllocationRecording
    result.planning_seconds = job.least_seconds(
        lambda: _runtime.InterpreterWrapper(data, [], roomy, variables, config, 0)
    )
    result.timer = in_process(interpreter.invoke)
    return result


def _litert_interpreter(model: Path) -> Interpreter:
    """With its default delegate, XNNPACK."""
    interpreter = Interpreter(str(model), num_threads=1)
    interpreter.allocate_tensors()
    return interpreter


def _litert_growth(model: Path) -> int:
    """KiB, in a fresh process that has imported LiteRT."""

    def status(name: str) -> int:
        return int(re.findall(name + r":\s*(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of the imports
    before = status("VmRSS")
    _litert_interpreter(model).invoke()
    return status("VmHWM") - before


def litert(job: Job) -> Result:
    try:
        interpreter = _litert_interpreter(job.model)
        for details, array in zip(interpreter.get_input_details(), job.inputs, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
    except (RuntimeError, ValueError) as error:
        raise RefusedError(error) from None
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        growth = fresh.apply(_litert_growth, [job.model])
    return Result(
        planning_seconds=job.least_seconds(lambda: _litert_interpreter(job.model)),
        timer=in_process(interpreter.invoke),
        outputs=[interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()],
        resident_kib=growth,
    )


def _tigris_compile(job: Job, budget: int) -> Path:
    plan = job.folder / "plan.tgrs"
    arguments = ["compile", str(job.model), "--mem", str(budget), "--xip", "-o", str(plan)]
    with _output_to(job.folder / "tigris.log"):
        try:
            tigris_cli.main(arguments, standalone_mode=False)
        except click.ClickException as error:
            raise RefusedError(error.message) from None
    return plan


def _tigris_at(job: Job, budget: int) -> Result:
    """The arenas are the peaks that its runtime saw, which can be less than the budget."""
    plan = _tigris_compile(job, budget)
    try:
        session = Session(plan)
        feed = {d["name"]: array for d, array in zip(session.inputs, job.inputs, strict=True)}
        outputs = list(session.run(feed).values())
    except ValueError as error:
        raise RefusedError(error) from None
    memory, moved = session.memory, session.counters
    fast, slow = memory["fast_peak_bytes"], memory["slow_peak_bytes"]
    return Result(
        fast + slow,
        memory["executor_workspace_bytes"],
        Split(fast, slow, moved["load_bytes"] + moved["spill_bytes"]),
        file_bytes=plan.stat().st_size,
        timer=in_process(lambda: session.run(feed)),
        outputs=outputs,
    )


def tigris(job: Job) -> Result:
    """The plan with the least RAM in all, and the split at the tightest budget.

    A budget limits only the fast arena, and the sum of both arenas jumps up and down with it. So
    this bisects for the tightest, then tries 32 budgets to an octave until they pass the best sum.
    """
    best_budget = 1 << 28
    best = tightest = _tigris_at(job, best_budget)
    refused, accepted = 0, best.split.fast
    while (middle := (refused + accepted) // 2) > refused:
        try:
            tightest, accepted = _tigris_at(job, middle), middle
        except RefusedError:
            refused = middle

    budget = accepted
    while budget < best.arena:
        with contextlib.suppress(RefusedError):
            other = _tigris_at(job, budget)
            if other.arena + other.other_ram < best.arena + best.other_ram:
                best, best_budget = other, budget
        budget = math.ceil(budget * 2 ** (1 / 32))

    seconds = job.least_seconds(lambda: _tigris_compile(job, best_budget))
    return replace(best, split=tightest.split, planning_seconds=seconds)


# One NPU of each family. With Sram_Only, weights are read in place and never staged in the arena.
_VELA_SYSTEMS = {
    "ethos-u55-256": "Ethos_U55_High_End_Embedded",
    "ethos-u65-256": "Ethos_U65_Embedded",
    "ethos-u85-256": "Ethos_U85_SYS_Flash_High",
}
_VELA_MODES = ["Shared_Sram", "Sram_Only"]


def _vela_compile(job: Job, npu: str, mode: str, goal: str = "Size") -> Result:
    folder = job.folder / f"{npu}-{mode}"
    arguments = [str(job.model), "--optimise", goal, "--output-dir", str(folder)]
    arguments += ["--config", "Arm/vela.ini", "--accelerator-config", npu]
    arguments += ["--system-config", _VELA_SYSTEMS[npu], "--memory-mode", mode]
    log = job.folder / "vela.log"
    with _output_to(log):
        status = vela_main(arguments)
    if status != 0:
        raise RefusedError(log.read_text()[-200:])
    if "NPU operators = 0 " in log.read_text():
        raise RefusedError("no operator goes to the NPU")
    (summary,) = csv.DictReader(next(folder.glob("*.csv")).read_text().splitlines())
    return Result(
        round(1024 * float(summary["sram_memory_used"])),
        file_bytes=next(folder.glob("*.tflite")).stat().st_size,
        npu_cycles=round(float(summary["cycles_total"])),
    )


def vela(job: Job) -> Result:
    """The least SRAM and the least file of any configuration, and its estimate of the cycles on an
    Ethos-U55 when it optimises for speed. Its output needs an NPU, so nothing runs."""
    results, refusal = {}, None
    for configuration in itertools.product(_VELA_SYSTEMS, _VELA_MODES):
        try:
            results[configuration] = _vela_compile(job, *configuration)
        except RefusedError as error:
            refusal = error
    if not results:
        raise refusal
    best = min(results, key=lambda configuration: results[configuration].arena)
    cycles = None
    with contextlib.suppress(RefusedError):
        cycles = _vela_compile(job, "ethos-u55-256", "Shared_Sram", "Performance").npu_cycles
    return Result(
        results[best].arena,
        file_bytes=min(result.file_bytes for result in results.values()),
        npu_cycles=cycles,
        planning_seconds=job.least_seconds(lambda: _vela_compile(job, *best)),
    )
