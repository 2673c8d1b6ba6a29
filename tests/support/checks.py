"""Checks of a JSON plan that share no code with the product."""

import json
from collections import defaultdict
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry

from support.cli import Plan
from support.paths import ROOT

Buffer = dict[str, Any]

_VIEWS = {"RESHAPE", "SQUEEZE", "EXPAND_DIMS"}
_PARTS = {"CONCATENATION", "SPLIT", "SPLIT_V"}


@cache
def schema(name: str) -> Any:
    """The validator of configs/schemas/NAME.schema.json."""
    folder = ROOT / "configs" / "schemas"
    schemas = {path.name: json.loads(path.read_text()) for path in folder.glob("*.json")}
    content = schemas[f"{name}.schema.json"]
    Draft202012Validator.check_schema(content)
    return Draft202012Validator(content, registry=Registry().with_contents(schemas.items()))


def _trails(plan: Plan, output: Buffer, source: Buffer) -> bool:
    """One cascade writes `output` whole, from below a `source` that it is the last to read."""
    for loop in plan["groups"]:
        steps = plan["steps"][loop["lower"] : loop["upper"]]
        if (
            loop["kind"] == "cascade"
            and any(output["index"] in step["outputs"] for step in steps)
            and any(source["index"] in step["inputs"] for step in steps)
            and not {output["index"], source["index"]} & {ring["tensor"] for ring in loop["rings"]}
        ):
            return bool(source["upper"] == loop["upper"] and output["offset"] <= source["offset"])
    return False


def _is_last_read_by(plan: Plan, tensor: int, step: dict[str, Any]) -> bool:
    peers = [other for other in plan["steps"] if other["subgraph"] == step["subgraph"]]
    return [other for other in peers if tensor in other["inputs"]][-1] is step


def _may_share(plan: Plan, earlier: Buffer, later: Buffer) -> bool:
    """`shares_with` is only a claim. The earlier tensor must die at the step that writes the later
    one, or a cascade's output must trail its input, or operators that change no byte must connect
    the two, or a loop that starts from a tensor which nothing reads later."""
    if earlier["kind"] != "tensor" or later["kind"] != "tensor":
        return False
    if "slot" in earlier or "slot" in later:  # A store lies only on its own ring.
        return bool(earlier["index"] == later["index"])
    if earlier["upper"] == later["lower"] + 1:
        return True
    if _trails(plan, earlier, later) or _trails(plan, later, earlier):
        return True
    links = [
        {*step["inputs"][: 1 if step["operator"] in _VIEWS else None], *step["outputs"]}
        for step in plan["steps"]
        if step["operator"] in _VIEWS | _PARTS and step["subgraph"] == earlier["subgraph"]
    ]
    links += [
        set(pair)
        for step in plan["steps"]
        if step["operator"] == "WHILE" and step["subgraph"] == earlier["subgraph"]
        for pair in zip(step["inputs"], step["outputs"], strict=True)
        if _is_last_read_by(plan, pair[0], step)
    ]
    connected = {earlier["index"]}
    while more := {t for link in links if link & connected for t in link} - connected:
        connected |= more
    return later["subgraph"] == earlier["subgraph"] and later["index"] in connected


def clashes(plan: Plan) -> list[tuple[int, int]]:
    """The pairs of buffers that hold the same byte at the same step, with no reason to."""
    buffers = plan["buffers"]
    found = []
    live: list[int] = []
    for i in sorted(range(len(buffers)), key=lambda k: (buffers[k]["lower"], buffers[k]["upper"])):
        later = buffers[i]
        if later["lower"] == later["upper"]:
            continue
        live = [j for j in live if buffers[j]["upper"] > later["lower"]]
        for j in live:
            earlier = buffers[j]
            start = max(earlier["offset"], later["offset"])
            end = min(earlier["offset"] + earlier["size"], later["offset"] + later["size"])
            if earlier["memory"] != later["memory"] or start >= end:
                continue
            pinned = earlier.get("pinned") and later.get("pinned")
            declared = j in later.get("shares_with", []) or i in earlier.get("shares_with", [])
            if not pinned and not (declared and _may_share(plan, earlier, later)):
                found.append((j, i))
        live.append(i)
    return found


def assert_sound(plan: Plan) -> None:
    assert clashes(plan) == []
    assert plan["lower_bound_bytes"] <= plan["arena_bytes"] <= plan["ram_bytes"]
    assert plan["optimal"] == (plan["arena_bytes"] == plan["lower_bound_bytes"])
    uses = defaultdict(list)
    for time, step in enumerate(plan["steps"]):
        for tensor in step["inputs"] + step["outputs"]:
            uses[step["subgraph"], tensor].append(time)
    for buffer in plan["buffers"]:
        assert buffer["lower"] <= buffer["upper"] <= max(len(plan["steps"]), 1), buffer
        if buffer["kind"] == "tensor":
            times = uses[buffer["subgraph"], buffer["index"]]
            assert all(buffer["lower"] <= time < buffer["upper"] for time in times), buffer
        else:
            assert buffer["lower"] < buffer["upper"] or not buffer["size"], buffer
        limit = plan["ram_bytes" if buffer["role"] == "state" else "arena_bytes"]
        assert buffer["offset"] + buffer["size"] <= limit, buffer
