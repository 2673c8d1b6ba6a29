"""The keywords. Each is the flag of that name, so a new flag takes one line here."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from toolkit_nn._results import FilePath, Plan
from toolkit_nn._tensors import Array

Model = FilePath | bytes | bytearray | memoryview
Profile = FilePath | Mapping[str, Any]
Input = Array | np.generic | FilePath
Inputs = Input | Sequence[Input] | Mapping[str, Input]
Shape = str | Sequence[int]
Size = int | str


class PlanningOptions(TypedDict, total=False):
    budget: Size | None
    flash_budget: Size | None
    latency_budget: str | None
    max_gap: str | None
    max_recompute: float | None
    hop: int | None
    hop_axis: int | None
    hop_rate: float | None
    optimize: Literal["size", "speed"] | None
    strategy: Literal["search", "greedy-by-size"] | None
    overlap: bool
    tile: bool
    rewrite: bool | None
    no_rewrite: bool
    io_layout: Literal["nhwc"] | None
    io_type: Literal["int8"] | None
    logits: bool
    time_limit: float | None
    signature: str | None
    input_shape: Shape | Sequence[str] | Mapping[str, Shape] | None
    from_: str | Sequence[str] | None
    to: str | Sequence[str] | None
    allow_unsupported: bool
    keep_inputs: bool
    external_inputs: bool
    stream_input: bool
    stream_output: bool
    constants_in_arena: bool
    external_scratch: bool
    plugin_path: FilePath | Sequence[FilePath] | None


class PlanOptions(PlanningOptions, total=False):
    runtime: Literal["native", "tflm", "luci-interpreter", "onert-micro"] | None
    output: FilePath | None
    json: FilePath | None
    program: FilePath | None
    report: FilePath | None
    header: FilePath | None
    prepared: bool
    verbose: bool


class SessionOptions(PlanningOptions, total=False):
    plan: Plan | FilePath | None
    max_iterations: int | None


class RunOptions(SessionOptions, total=False):
    input: Inputs | None
    output: FilePath | Sequence[FilePath] | None
    dump: FilePath | None
    dequantize: bool
    check: bool
    repeat: int | None
    frame_step: int | None
    reset_state: bool
    profile: bool


class EmitOptions(PlanningOptions, total=False):
    plan: Plan | FilePath | Sequence[Plan | FilePath] | None
    name: str | None
    package: Literal["cmake", "arduino", "esp-idf", "zephyr"] | None
    caller_arena: bool
    hook: bool
    cycles_main: bool
    self_test: bool
    input: Inputs | None
    depfile: FilePath | None


class MeasureOptions(PlanningOptions, total=False):
    plan: Plan | FilePath | None
    input: Inputs | None
    json: FilePath | None
    verbose: bool
    keep: FilePath | None
    cmsis_nn: FilePath | None
