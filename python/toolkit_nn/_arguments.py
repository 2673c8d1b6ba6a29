"""Turns keywords into a command's flags, and objects into files that it reads from memory."""

import difflib
import io
import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from toolkit_nn._errors import TargetError, ToolkitWarning
from toolkit_nn._installation import plugin_dirs
from toolkit_nn._native import Call, c_text, text_of
from toolkit_nn._options import Model, Profile
from toolkit_nn._results import Plan
from toolkit_nn._tensors import Tensors, checked_array


def checked_keywords(given: Mapping[str, object], known: type) -> dict[str, Any]:
    for keyword in sorted(given.keys() - known.__annotations__.keys()):
        nearest = difflib.get_close_matches(keyword, known.__annotations__, n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise TypeError(f"unexpected keyword argument {keyword!r}{hint}")
    return dict(given)


def call_command(
    action: str,
    models: Sequence[Model],
    profile: Profile | None,
    keywords: dict[str, Any],
    may_quantize: bool = False,
) -> Call:
    """A public function calls this directly, so that warnings name the line of its caller."""
    call = Call()
    for folder in plugin_dirs():
        call.add("package", str(folder))
    for number, model in enumerate(models, 1):
        call.add("operand", _model_path(call, model, f" {number}" if len(models) > 1 else ""))
    if isinstance(profile, Mapping):
        profile = _lend(call, "<profile>", json.dumps(profile, default=_json_value).encode())
    inputs = keywords.get("input")
    for keyword, value in {"target_profile": profile, **keywords}.items():
        _add_flag(call, keyword, value)

    def add_inputs(description: bytes) -> None:
        for path in _input_paths(call, inputs, description, may_quantize):
            call.add("input", path)

    try:
        call.run(action, None if inputs is None else add_inputs)
    except TargetError as error:
        if action == "plan" and call.results["plan"]:
            error.plan = Plan(call.results)
        raise
    finally:
        for warning in call.results["warning"]:
            warnings.warn(text_of(warning), ToolkitWarning, stacklevel=3)
    return call


def _lend(call: Call, name: str, content: bytes) -> str:
    call.add("file", name, content)
    return name


def _is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def items_of(value: Any) -> list[Any]:
    is_one = isinstance(value, (str, bytes, bytearray, memoryview))
    return list(value) if isinstance(value, Sequence) and not is_one else [value]


def _model_path(call: Call, model: Model, number: str) -> str:
    if isinstance(model, (bytes, bytearray, memoryview)):
        return _lend(call, f"<model{number}>", bytes(model))
    if not _is_path(model):
        raise TypeError(f"a model is a path or the bytes of a file, not {type(model).__name__}")
    return os.fsdecode(model)


def _json_value(value: Any) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    if not _is_path(value):
        raise TypeError(f"a profile holds no value of type {type(value).__name__}")
    return os.fsdecode(value)


def _shape_text(shape: Any) -> str:
    if not isinstance(shape, Iterable):
        raise TypeError(f"a shape is text or a list of sizes, not {type(shape).__name__}")
    return shape if isinstance(shape, str) else "x".join(map(str, shape))


def _flag_values(call: Call, keyword: str, value: Any) -> list[Any]:
    if keyword == "input_shape":
        if isinstance(value, Mapping):
            return [f"{name}={_shape_text(shape)}" for name, shape in value.items()]
        if isinstance(value, np.ndarray) or not any(map(_is_path, items_of(value))):
            return [_shape_text(value)]
    if keyword == "input":
        # The command checks early that it replaces no input. Arrays are put in order later.
        given = value.values() if isinstance(value, Mapping) else items_of(value)
        return [item if _is_path(item) else "<input>" for item in given]
    return [
        _lend(call, f"<plan {number}>", item._json) if isinstance(item, Plan) else item
        for number, item in enumerate(items_of(value), 1)
    ]


def _add_flag(call: Call, keyword: str, value: Any) -> None:
    flag = keyword.rstrip("_").replace("_", "-")
    # A truth value may also be what a model takes as its input.
    if keyword != "input" and isinstance(value, (bool, np.bool_)):
        if value:
            call.add("switch", flag)
        elif keyword == "rewrite":
            call.add("switch", "no-rewrite")
        else:
            call.add("off", flag)
    elif value is not None:
        for item in _flag_values(call, keyword, value):
            if not _is_path(item) and not isinstance(item, (int, float, np.number)):
                raise TypeError(f"{keyword} takes no value of type {type(item).__name__}")
            call.add("value", flag, c_text(os.fsdecode(item) if _is_path(item) else str(item)))


def _input_paths(call: Call, inputs: Any, description: bytes, may_quantize: bool) -> list[str]:
    given = inputs if isinstance(inputs, Mapping) else items_of(inputs)
    if not isinstance(given, Mapping) and all(map(_is_path, given)):
        return [os.fsdecode(path) for path in given]
    tensors = Tensors(description, "inputs")
    paths = []
    for position, value in enumerate(tensors.in_order(given)):
        if _is_path(value):
            paths.append(os.fsdecode(value))
            continue
        array = checked_array(value, tensors.infos[position], may_quantize)
        file = io.BytesIO()
        np.save(file, array.astype(array.dtype.newbyteorder("<"), order="C", copy=False))
        paths.append(_lend(call, f"<input {position}>.npy", file.getvalue()))
    return paths
