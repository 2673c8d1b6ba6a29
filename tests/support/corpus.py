"""The public models and measurements under TOOLKIT_SHARED_DIR. Without it, their tests skip."""

import csv
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from support.paths import SHARED

Row = dict[str, str]

_UNSET = "TOOLKIT_SHARED_DIR is not set"

if SHARED is None and os.environ.get("CI") == "true":
    raise RuntimeError(f"{_UNSET}, and CI must not skip tests")


def shared(name: str) -> Path:
    if SHARED is None:
        pytest.skip(_UNSET)
    return SHARED / name


def table(name: str) -> list[Row]:
    if SHARED is None:
        return []
    with (SHARED / name).open(newline="") as file:
        return list(csv.DictReader(file))


def each(argument: str, values: list[Any], label: Callable[[Any], str]) -> pytest.MarkDecorator:
    """Parametrizes a test over values that come from the shared folder."""
    if SHARED is None:
        return pytest.mark.skip(_UNSET)
    if not values:
        raise RuntimeError(f"{SHARED} has no case for {argument}")
    return pytest.mark.parametrize(argument, values, ids=label)


def _models(folder: str, rows: list[Row]) -> list[Path]:
    return [shared(folder) / row["file"] for row in rows]


TFLITE_ROWS = table("models/models.csv")
TFLITE = _models("models", TFLITE_ROWS)
CIRCLE = _models("models/circle", table("models/circle/models.csv"))
RUN_BY_TFLM = _models("models", [row for row in TFLITE_ROWS if not row["tflm_refusal"]])

# Their second signature asks for scratch, which TFLM leaves uninitialised whatever kernels it has.
UNSAFE_ON_TFLM = [m for m in TFLITE if m.stem in ("aiedge_toy_llm_2sig", "lyra_quantizer_2sig")]
PLANNED_FOR_TFLM = [model for model in TFLITE if model not in UNSAFE_ON_TFLM]

# What `toolkit run` refuses, each with an operator that the refusal must name.
REFUSED = {
    "tflm_person_detect_vela": "ethos-u",
}
RUNNABLE = [model for model in TFLITE if model.stem not in REFUSED]


def each_model(models: list[Path]) -> pytest.MarkDecorator:
    return each("model", models, lambda path: path.stem)
