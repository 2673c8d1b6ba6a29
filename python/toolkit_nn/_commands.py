"""The commands, as functions."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from toolkit_nn._arguments import call_command, checked_keywords, items_of
from toolkit_nn._native import text_of
from toolkit_nn._options import (
    EmitOptions,
    MeasureOptions,
    Model,
    PlanOptions,
    Profile,
    RunOptions,
)
from toolkit_nn._results import FilePath, Firmware, Measurement, Plan
from toolkit_nn._tensors import Outputs, Tensors, outputs_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def plan(model: Model, target_profile: Profile, **options: Unpack[PlanOptions]) -> Plan:
    """Plans the order and memory of a model's run. `toolkit plan --help` lists the keywords.

    A plan that does not fit is the attribute `plan` of the TargetError.
    """
    keywords = checked_keywords(options, PlanOptions)
    results = call_command("plan", [model], target_profile, keywords).results
    planned = Plan(results)
    planned.summary = text_of(results["printed"][0])
    return planned


def run(
    model: Model,
    target_profile: Profile | None = None,
    *,
    quantize: bool = False,
    **options: Unpack[RunOptions],
) -> Outputs:
    """Runs a model in exactly the arena of its plan. `toolkit run --help` lists the keywords.

    `input` is an array, or a list or a dict of them. Each must have its input's type, but with
    `quantize` a quantised input also takes real values. A first axis may hold several samples.
    """
    keywords = checked_keywords(options, RunOptions)
    results = call_command("run", [model], target_profile, keywords, quantize).results
    arrays = [np.load(io.BytesIO(file)) for file in results["array"]]
    outputs = outputs_of(arrays, Tensors(results["tensors"][0], "outputs"))
    outputs.summary = text_of(results["printed"][0])
    return outputs


def emit(
    model: Model | Sequence[Model],
    target_profile: Profile | None = None,
    *,
    output: FilePath,
    **options: Unpack[EmitOptions],
) -> Firmware:
    """Writes models as C into the folder `output`. `toolkit emit --help` lists the keywords."""
    models = items_of(model)
    keywords = {**checked_keywords(options, EmitOptions), "output": output}
    results = call_command("emit", models, target_profile, keywords).results
    return Firmware(
        files=tuple(Path(os.fsdecode(output), os.fsdecode(name)) for name in results["file"]),
        plans=tuple(Plan(results, index) for index in range(len(models))),
        summary=text_of(results["printed"][0]),
    )


def measure(
    model: Model, target_profile: Profile | None = None, **options: Unpack[MeasureOptions]
) -> Measurement:
    """Runs a model's C on an emulator. `toolkit measure --help` lists the keywords."""
    keywords = checked_keywords(options, MeasureOptions)
    return Measurement(call_command("measure", [model], target_profile, keywords).results)
