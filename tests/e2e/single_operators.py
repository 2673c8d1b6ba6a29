"""A small model for each operator and type, taken from the cases of the kernel tests."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import test_kernels_elementwise
import test_kernels_layers
import test_kernels_movement

from support.model import Model, Operator, Subgraph
from support.operator_cases import Cases


class _Unchecked(Cases):
    def check(self, reference):
        pass


def _arguments(test) -> Iterator[dict[str, object]]:
    axes = []
    for mark in getattr(test, "pytestmark", []):
        names, rows = mark.args
        if isinstance(names, str):
            axes.append([{names: row} for row in rows])
        else:
            axes.append([dict(zip(names, getattr(r, "values", r), strict=True)) for r in rows])
    for parts in itertools.product(*axes):
        yield {name: value for part in parts for name, value in part.items()}


def _operators() -> Iterator[Operator]:
    for module in (test_kernels_elementwise, test_kernels_movement):
        for name, test in vars(module).items():
            if name.startswith("test_") and "check" in test.__code__.co_names:
                for arguments in _arguments(test):
                    cases = _Unchecked(name, Path())
                    test(cases, **arguments)
                    yield from cases.operators
    for name, types in test_kernels_layers.VARIANTS:
        yield from test_kernels_layers.cases_of(name, types, 5).graph.operators


def _oddness(op: Operator) -> tuple[bool, bool, int]:
    """Least for a small case whose output has several axes and elements."""
    shape = op.outputs[0].shape
    elements = sum(math.prod(t.shape) for t in (*op.inputs, *op.outputs) if t)
    return math.prod(shape) < 4, len(shape) < 2, elements


def single_operator_models() -> dict[tuple[str, str], Model]:
    """By operator, and the types of its operands."""
    models = {}
    for op in sorted(_operators(), key=_oddness):
        operands = [t for t in (*op.inputs, *op.outputs) if t]
        inputs = [t for t in dict.fromkeys(op.inputs) if t and t.data is None and not t.variable]
        key = op.name, "-".join(dict.fromkeys(t.type for t in operands))
        models.setdefault(key, Model([Subgraph(inputs, list(op.outputs), [op])]))
    return models
