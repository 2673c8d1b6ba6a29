"""Makes the lines of a table from samples. docs/reference/estimates.md gives the format."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from costs import solve
from costs.image import Piece, reached, stack_of
from costs.samples import WAIT_STATES, Sample, Samples

_FLASH_TERMS = ("streamed", "table_bytes")
# An error counts against a step's cycles plus these, so that the smallest steps do not rule.
_CYCLES_ADDED = 300
# These cover operands, and instances of a loop, unlike any that were seen.
_SPARE_STEP_BYTES = 4
_SPARE_STACK_BYTES = 16


# A table's lines go by their first two words.
Lines = dict[tuple[str, ...], str]


def _keyed(lines: Iterable[str]) -> Lines:
    return {tuple(line.split()[:2]): line for line in lines}


def _line(*words: object) -> str:
    return " ".join(f"{word:.4g}" if isinstance(word, float) else str(word) for word in words)


def _formula_line(name: str, formula: solve.Formula) -> str:
    return _line("formula", name, *(f"{key} {weight:.3f}" for key, weight in formula.items()))


def _prices(kernel: str, steps: Sequence[Sample], report: list[str]) -> list[object]:
    named = sorted({term for step in steps for term in step.counts})
    terms = [term for term in named if any(step.counts.get(term) for step in steps)]
    counts = np.array([[step.counts.get(term, 0) for term in terms] for step in steps])
    cycles = np.array([step.cycles for step in steps], np.float64)
    stalls = np.array([step.stalls for step in steps], np.float64)
    weight = 1 / (cycles + _CYCLES_ADDED)
    rows = counts * weight[:, None]
    prices = solve.non_negative(rows * [t not in _FLASH_TERMS for t in terms], cycles * weight)
    misses = solve.non_negative(rows, stalls * weight / WAIT_STATES)

    errors = (counts @ prices - cycles) * weight
    with_waits = (counts @ (prices + WAIT_STATES * misses) + _CYCLES_ADDED) / (
        1 / weight + stalls
    ) - 1
    unused = [term for term in named if term not in (*terms, *_FLASH_TERMS)]
    by_rows = sum(step.shape["by_rows"] for step in steps)
    report.append(
        f"{kernel:30} {len(steps):4} steps, {by_rows:3} by rows:"
        f" {errors.min():+4.0%} to {errors.max():+4.0%}, mean {abs(errors).mean():4.1%};"
        f" with wait states {abs(with_waits).mean():4.1%}"
        + (f"; NEVER COUNTED: {' '.join(unused)}" if unused else "")
    )
    return [
        word for row in zip(terms, prices.round(5), misses.round(5), strict=True) for word in row
    ]


def _linear(
    steps: Sequence[Sample], values: Sequence[int], known: str | None
) -> tuple[solve.Formula, solve.Vector]:
    """It returns a formula in the steps' shapes, and how far each value lies above it.

    Each kernel has an offset of its own, which is left in those distances. `known` is the line
    of a formula to keep.
    """
    names = sorted(steps[0].shape)
    rows = np.array([[step.shape[name] for name in names] for step in steps], np.float64)
    wanted = np.array(values, np.float64)
    if known:
        words = known.split()
        formula = dict(zip(words[2::2], map(float, words[3::2]), strict=True))
        return formula, wanted - rows @ [formula[name] for name in names]
    centred, rest = rows.copy(), wanted.copy()
    for kernel in {step.kernel for step in steps}:
        own = np.array([step.kernel == kernel for step in steps])
        centred[own] -= rows[own].mean(axis=0)
        rest[own] -= wanted[own].mean()
    weights = solve.non_negative(centred, rest).round(3)
    # What no kernel's samples vary costs at least a word.
    weights[~centred.any(axis=0)] = 12
    return dict(zip(names, weights, strict=True)), wanted - rows @ weights


def _kernel_lines(steps: Sequence[Sample], known: Lines, report: list[str]) -> Iterator[str]:
    frames = [step.piece.frame for step in steps]
    frame, excess = _linear(steps, frames, known.get(("formula", "step_frame")))
    fixed = max(frame.pop("1", -math.inf), excess.max() + _SPARE_STACK_BYTES)
    yield _formula_line("step_frame", {"1": fixed, **frame})
    sizes = [step.piece.size for step in steps]
    code, excess = _linear(steps, sizes, known.get(("formula", "step_code")))
    yield _formula_line("step_code", code)
    for kernel in sorted({step.kernel for step in steps}):
        own = [i for i, step in enumerate(steps) if step.kernel == kernel]
        whole = [i for i in own if not steps[i].shape["by_rows"]] or own
        size = max(math.ceil(excess[whole].max()), 0)
        if (more := excess[own].max() - size) > 0:
            yield _formula_line(f"step_code_{kernel}", {"by_rows": more})
        size += _SPARE_STEP_BYTES
        yield _line("kernel", kernel, size, *_prices(kernel, [steps[i] for i in own], report))


def _merged(images: Sequence[dict[str, Piece]]) -> dict[str, Piece]:
    pieces: dict[str, Piece] = defaultdict(Piece)
    for image in images:
        for name, piece in image.items():
            known = pieces[name]
            known.size, known.frame = max(known.size, piece.size), max(known.frame, piece.frame)
            known.is_recursive |= piece.is_recursive
            known.calls |= piece.calls
            known.pointers |= piece.pointers
    return dict(pieces)


def _code_lines(samples: Samples) -> Iterator[str]:
    pieces = _merged(samples.images)
    instances: dict[str, dict[tuple[int, ...], str]] = defaultdict(dict)
    helpers: dict[str, set[str]] = defaultdict(set)
    for step in samples.steps:
        for name in step.functions:
            stem = re.sub(r"(_\d+)+$", "", name)
            traits = tuple(map(int, name.removeprefix(stem).split("_")[1:]))
            pattern = stem + "_#" * len(traits)
            instances[pattern][traits] = name
            # A step itself may call the C library.
            helpers[pattern] |= step.piece.uses - step.functions

    needed: set[str] = set()
    for pattern, names in sorted(instances.items()):
        # A name that is no piece is that of a macro or an inline function.
        found = {traits: name for traits, name in names.items() if name in pieces}
        own = set(found.values())
        uses = helpers[pattern] | {used for name in own for used in pieces[name].uses} - own
        closure = reached(pieces, own | uses)
        needed |= closure
        stack = max((stack_of(pieces, name) for name in own | helpers[pattern]), default=0)
        recursive = sum(pieces[name].frame for name in closure if pieces[name].is_recursive)
        if "#" in pattern or not found:
            sizes = {traits: pieces[name].size for traits, name in found.items()}
            yield _formula_line(pattern, solve.size_bound(sizes) if sizes else {"1": 0})
            stack += _SPARE_STACK_BYTES
        else:
            uses = helpers[pattern]
        yield _line("function", pattern, stack, recursive, *sorted(uses))
    for name in sorted(needed):
        yield _line("piece", name, pieces[name].size, *sorted(pieces[name].uses))


def _place(key: tuple[str, ...]) -> tuple[int, str, str]:
    """A formula stands before the kernel or the function that it is for."""
    kind, name = key
    head = ["table", "#", "step_frame", "step_code"]
    if (word := name if kind == "formula" else kind) in head:
        return head.index(word), "", ""
    if kind == "kernel" or name.startswith("step_code_"):
        return 4, name.removeprefix("step_code_"), kind
    return 6 if kind == "piece" else 5, name, kind


def table_text(family: str, core: str, samples: Samples, kept: str = "") -> tuple[str, str]:
    """It returns the table, and a report of each kernel's errors on its samples.

    `kept` is an earlier table. The samples then only add to it, and may enlarge a step's frame.
    """
    report: list[str] = []
    known = _keyed(kept.splitlines())
    lines = [
        f"table {family} {core}",
        "# Generated by scripts/fit_costs.py. Do not edit.",
        *_kernel_lines(samples.steps, known, report),
        *_code_lines(samples),
    ]
    known.pop(("formula", "step_frame"), None)
    merged = _keyed(lines) | known
    return "\n".join(merged[key] for key in sorted(merged, key=_place)) + "\n", "\n".join(report)
