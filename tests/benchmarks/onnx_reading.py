"""Prints how the time to read an ONNX model grows from 10,000 nodes to 100,000.

PYTHONPATH=tests .venv/bin/python tests/benchmarks/onnx_reading.py
"""

import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx
from measure import heading, row

from support import cli
from support.onnx_models import floats, model_of, node, save

COUNTS = (10_000, 100_000)
ROUNDS = 2
MOST_RATIO = 15  # Linear growth gives 10, and quadratic growth 100.
INPUTS = {"t0": floats(1, 2, 3, 3)}


def blocks(count: int) -> onnx.ModelProto:
    """Each has weights of its own, a skip connection and some shape arithmetic."""
    nodes, weights = [], {}
    for i in range(count // 5):
        weights[f"w{i}"] = floats(2, 2, 1, 1, seed=i)
        nodes += [
            node("Conv", f"t{i} w{i}", f"c{i}"),
            node("Relu", f"c{i}", f"r{i}"),
            node("Shape", f"t{i}", f"s{i}"),
            node("Reshape", f"r{i} s{i}", f"v{i}"),
            node("Add", f"v{i} t{i}", f"t{i + 1}"),
        ]
    return model_of(nodes, INPUTS, weights)


def reversed_chain(count: int) -> onnx.ModelProto:
    nodes = [node("Relu", f"t{i}", f"t{i + 1}") for i in reversed(range(count))]
    return model_of(nodes, INPUTS, outputs=[f"t{count}"])


def fan(count: int) -> onnx.ModelProto:
    nodes = [node("Relu", "t0", f"r{i}") for i in range(count - 1)]
    return model_of([*nodes, node("Concat", [one.output[0] for one in nodes], axis=1)], INPUTS)


FORMS: dict[str, Callable[[int], onnx.ModelProto]] = {
    "Residual blocks": blocks,
    "A chain, stored backwards": reversed_chain,
    "One input that every node reads": fan,
}


def seconds_to_read(model: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cli.toolkit("inspect", model)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    heading("Model", *(f"CPU seconds for {count:,} nodes" for count in COUNTS), "Ratio")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for name, form in FORMS.items():
            paths = [save(form(count), Path(folder), f"{count}.onnx") for count in COUNTS]
            small, large = (min(seconds_to_read(path) for _ in range(ROUNDS)) for path in paths)
            ratios.append(large / small)
            row(name, f"{small:.2f}", f"{large:.2f}", f"{ratios[-1]:.1f}")
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
