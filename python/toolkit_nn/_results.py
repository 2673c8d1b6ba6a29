"""What the commands give. These are plain values, which can be pickled."""

from __future__ import annotations

import html
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolkit_nn._errors import error_for
from toolkit_nn._native import Call, Results, text_of

FilePath = str | os.PathLike[str]


class _Figures:
    """Each key of a command's JSON is an attribute. Those that it may leave out are then None."""

    def __init__(self, text: bytes, summary: bytes) -> None:
        vars(self).update(json.loads(text))
        self._json = text
        self.summary = text_of(summary)
        self._verdict = self.summary.partition("\n")[0]

    def to_dict(self) -> dict[str, Any]:
        """Returns a new copy of what `--json` writes."""
        figures: dict[str, Any] = json.loads(self._json)
        return figures

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._verdict}>"


class Plan(_Figures):
    """A verified plan. `print` shows its summary, and a notebook its report."""

    format: int
    fits: bool
    optimal: bool
    arena_bytes: int
    ram_bytes: int
    state_bytes: int
    kernel_bytes: int
    weights_bytes: int
    baseline_bytes: int
    lower_bound_bytes: int
    lower_bound_scope: str
    shortfall_bytes: int
    flash_bytes: int
    macs: int
    recomputed_macs: int | None = None
    kernel_repeated_macs: int | None = None
    cost: int | None = None
    storage_bytes: int | None = None
    copied_bytes: int | None = None
    code_bytes: int | None = None
    stack_bytes: int | None = None
    cycles: int | None = None
    milliseconds: float | None = None
    longest_gap_cycles: int | None = None
    longest_gap_milliseconds: float | None = None
    timed_core: str | None = None
    padding: dict[str, Any] | None = None
    budgets: dict[str, Any] | None = None
    overruns: dict[str, Any] | None = None
    trade_off: list[Any] | None = None
    groups: list[Any] | None = None
    rewrites: list[Any] | None = None
    edge_changes: list[Any] | None = None
    graph: Any = None
    planned_for: dict[str, Any]
    tflm: dict[str, Any] | None = None
    hop: dict[str, Any] | None = None
    memories: list[dict[str, Any]]
    steps: list[dict[str, Any]]
    buffers: list[dict[str, Any]]
    warnings: list[str]

    def __init__(self, results: Results, index: int = 0) -> None:
        super().__init__(results["plan"][index], results["summary"][index])
        self.program = text_of(results["program"][index])
        self._report = results["report"][index]
        self._planned_model = results["planned model"][index]
        self._refusal = text_of(results["refusal"][index])

    def planned_model(self) -> bytes:
        """Returns the model with this plan in it. Only a runtime other than native has one."""
        if self._refusal:
            exit_code, message = self._refusal.split(" ", 1)
            raise error_for(int(exit_code), message)
        return self._planned_model

    def save(self, path: FilePath) -> None:
        """Writes the plan as JSON, which `plan=` and `--plan` take."""
        _save(path, "plan", self._json)

    def save_model(self, path: FilePath) -> None:
        """Writes the planned model."""
        _save(path, "planned model", self.planned_model())

    def save_report(self, path: FilePath) -> None:
        """Writes the report as an HTML page."""
        _save(path, "report", self._report)

    def _repr_html_(self) -> str:
        # Without a base of its own, the page's links would load the notebook into the frame.
        page = text_of(self._report).replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe title="Memory plan" sandbox="allow-scripts" '
            f'style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(page)}"></iframe>'
        )


def _save(path: FilePath, kind: str, content: bytes) -> None:
    call = Call()
    call.add("operand", os.fsdecode(path))
    call.add("file", kind, content)
    call.run("save")


class Measurement(_Figures):
    """The figures of a run on the emulator. Its cycles are an estimate from the instructions."""

    format: int
    model: str
    profile: str
    timed_as: str
    vector_bits: int | None = None
    hop: dict[str, Any] | None = None
    stops_at: dict[str, Any] | None = None
    matches: bool
    instructions: int
    flash_stall_cycles: int
    cycles: int
    milliseconds: float | None = None
    macs: int
    flash_bytes: int
    code_bytes: int
    ram_bytes: int
    stack_bytes: int
    steps: list[dict[str, Any]]
    between_steps: dict[str, Any]
    functions: list[dict[str, Any]]
    data: list[dict[str, Any]]

    def __init__(self, results: Results) -> None:
        super().__init__(results["measurement"][0], results["printed"][0])
        self.plan = Plan(results)


@dataclass(frozen=True)
class Firmware:
    """The files that `emit` wrote, and a plan for each model."""

    files: tuple[Path, ...]
    plans: tuple[Plan, ...]
    summary: str

    def __str__(self) -> str:
        return self.summary
