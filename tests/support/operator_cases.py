"""Operators with seeded inputs, and their comparison with a real runtime."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from support import litert, tflm
from support.emitted import assert_emitted_gives
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor
from support.run import run_model

Reference = Callable[[Path, tflm.Arrays], tflm.Arrays]

QUANTISED = ("int8", "uint8", "int16")


def on_tflm(model: Path, inputs: tflm.Arrays) -> tflm.Arrays:
    return tflm.run(model, [inputs], 4 << 20).outputs[0]


def reference_for(dtype: str, in_tflm: bool = True) -> Reference:
    return on_tflm if in_tflm and dtype != "uint8" else litert.run


def assert_agree(actual: tflm.Arrays, expected: tflm.Arrays, share_of_range: float) -> None:
    """Integers must be equal."""
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert (ours.dtype, ours.size) == (theirs.dtype, theirs.size)
        tolerance = 0.0
        if theirs.dtype.kind == "f":
            finite = theirs[np.isfinite(theirs)]
            tolerance = share_of_range * float(np.ptp(finite) or np.abs(finite).max())
        ours, theirs = ours.ravel(), theirs.ravel()
        if tolerance:
            np.testing.assert_allclose(ours, theirs, 0, tolerance, err_msg=f"output {index}")
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=f"output {index}")


class Cases:
    """Operators that do not depend on one another. The seed is the test's name."""

    def __init__(self, name: str, folder: Path) -> None:
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self.folder = folder
        self.operators: list[Operator] = []
        self.values: dict[Tensor, NDArray[Any]] = {}

    def integer(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def shapes(self) -> list[list[int]]:
        drawn = [[self.integer(1, 5) for _ in range(rank)] for rank in (1, 2, 3, 4, 4)]
        return [[1, 3, 2, 255], [1, 2, 3, 256], [2, 1, 2, 257], *drawn]

    def quantization(self, dtype: str, span: float = 8) -> Quantization | None:
        """Half of the scales are powers of two, which makes results tie when they are rounded."""
        if dtype not in QUANTISED:
            return None
        scale = span / 2 ** np.iinfo(dtype).bits * 2 ** self.integer(0, 1)
        scale *= self.random.uniform(0.6, 1) if self.integer(0, 1) else 1
        zero = 0 if dtype == "int16" else self.integer(-40, 40) + 128 * (dtype == "uint8")
        return Quantization((scale,), (zero,))

    def output(self, shape: Sequence[int], dtype: str, span: float = 8) -> Tensor:
        return Tensor(shape, dtype, self.quantization(dtype, span))

    def given(self, values: ArrayLike, dtype: str, like: Tensor | None = None) -> Tensor:
        array = np.asarray(values, dtype)
        tensor = self.output(array.shape, dtype)
        if like:
            tensor.quantization = like.quantization
        self.values[tensor] = array
        return tensor

    def input(self, shape: Sequence[int], dtype: str, like: Tensor | None = None) -> Tensor:
        if dtype.startswith("float"):
            return self.given(self.random.uniform(-8, 8, shape), dtype)
        least, most = (0, 1) if dtype == "bool" else (-1000, 1000)
        if dtype in QUANTISED:
            least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        return self.given(self.random.integers(least, most + 1, shape), dtype, like)

    def add(
        self,
        name: str,
        inputs: Sequence[Tensor],
        *outputs: Tensor,
        options: Options | None = None,
    ) -> None:
        self.operators.append(Operator(name, inputs, outputs, options))

    def save(self, operators: list[Operator]) -> tuple[Path, tflm.Arrays]:
        inputs = [t for op in operators for t in op.inputs if t and t in self.values]
        inputs = list(dict.fromkeys(inputs))
        graph = Subgraph(inputs, [t for op in operators for t in op.outputs], operators)
        return Model([graph]).save(self.folder / "cases.tflite"), [self.values[t] for t in inputs]

    def check(self, reference: Reference) -> None:
        """Runs all without sharing and with it, and the first alone, where sharing always pays."""
        model, inputs = self.save(self.operators)
        expected = reference(model, inputs)
        assert_agree(
            run_model(model, inputs, "mcu", "--strategy", "greedy-by-size"), expected, 1e-5
        )
        outputs = run_model(model, inputs, "mcu", "--check")
        assert_agree(outputs, expected, 1e-5)
        assert_emitted_gives(model, [inputs], [outputs])
        alone = run_model(*self.save(self.operators[:1]))
        assert_agree(alone, expected[: len(alone)], 1e-5)
