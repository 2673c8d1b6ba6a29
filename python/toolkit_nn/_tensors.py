"""A model's inputs and outputs, and the arrays that go in and come out."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from toolkit_nn._errors import InputError

Array = NDArray[Any]
Value = TypeVar("Value")


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. A quantised value q stands for `scale * (q - zero_point)`."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    signature_name: str | None = None
    scale: float | None = None
    zero_point: int | None = None

    def __str__(self) -> str:
        return f"{self.signature_name or self.name!r} {self.dtype.name} {self.shape}"


class Tensors:
    """The inputs or the outputs of a plan, as the library describes them."""

    def __init__(self, description: bytes, role: str) -> None:
        self.infos = tuple(_info_of(**fields) for fields in json.loads(description)[role])
        self.positions: dict[str, int] = {}
        for position, info in enumerate(self.infos):
            self.positions.setdefault(info.name, position)
        for position, info in enumerate(self.infos):
            if info.signature_name is not None:
                self.positions.setdefault(info.signature_name, position)

    def in_order(self, given: Sequence[Value] | Mapping[str, Value]) -> Sequence[Value]:
        """Returns one value for each input."""
        if not isinstance(given, Mapping):
            if len(given) != len(self.infos):
                raise InputError(
                    f"the model takes {self}: {len(self.infos)} in all, not {len(given)}"
                )
            return given
        ordered: dict[int, Value] = {}
        for name, value in given.items():
            if name not in self.positions:
                raise InputError(f"the model has no input {name!r}; it takes {self}")
            if self.positions[name] in ordered:
                raise InputError(f"the input {name!r} is given twice, under its two names")
            ordered[self.positions[name]] = value
        for position, info in enumerate(self.infos):
            if position not in ordered:
                raise InputError(f"the input {info} is missing")
        return [ordered[position] for position in range(len(self.infos))]

    def __str__(self) -> str:
        return ", ".join(map(str, self.infos)) or "no input"


def _info_of(type: str, shape: list[int], **fields: Any) -> TensorInfo:
    try:
        dtype = np.dtype(type)
    except TypeError:
        raise InputError(f"{fields['name']!r} is {type}, which NumPy lacks") from None
    return TensorInfo(dtype=dtype, shape=tuple(shape), **fields)


def checked_array(value: object, info: TensorInfo, may_quantize: bool = False) -> Array:
    """The byte order is no part of the type."""
    if not isinstance(value, (np.ndarray, np.generic)):
        raise InputError(f"the input {info} needs a NumPy array, not {type(value).__name__}")
    array = np.asarray(value)
    if array.dtype == info.dtype or array.dtype.newbyteorder("=") == info.dtype:
        return array
    remedy = "nothing is cast"
    if info.scale is not None and array.dtype.kind == "f":
        if may_quantize:
            return array
        remedy = (
            f"quantise it with the scale {info.scale:.9g} and the zero point {info.zero_point}, "
            "as toolkit_nn.run does with quantize=True"
        )
    raise InputError(f"the input {info} is given {array.dtype.name}; {remedy}")


class Outputs(tuple[Array, ...]):
    """The caller's own arrays, in the model's order. A name works as an index too."""

    summary = ""
    """What `toolkit run` prints, such as which kernels are not bit-exact. A session gives none."""
    _positions: Mapping[str, int]

    @overload
    def __getitem__(self, key: SupportsIndex | str, /) -> Array: ...
    @overload
    def __getitem__(self, key: slice, /) -> tuple[Array, ...]: ...
    def __getitem__(self, key: SupportsIndex | str | slice, /) -> Array | tuple[Array, ...]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self._positions:
            raise KeyError(f"the model has no output {key!r}, only {list(self._positions)}")
        return super().__getitem__(self._positions[key])


def outputs_of(arrays: list[Array], tensors: Tensors) -> Outputs:
    outputs = Outputs(arrays)
    outputs._positions = tensors.positions
    return outputs
