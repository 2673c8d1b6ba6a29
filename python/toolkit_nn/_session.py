"""The C++ session, with NumPy's arrays."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from toolkit_nn._arguments import call_command, checked_keywords
from toolkit_nn._errors import InputError, UsageError
from toolkit_nn._native import library, memory_at
from toolkit_nn._options import Model, Profile, SessionOptions
from toolkit_nn._results import Plan
from toolkit_nn._tensors import Array, Outputs, TensorInfo, Tensors, checked_array, outputs_of

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Session:
    """Plans a model once, and runs it many times in exactly that arena, keeping its state.

    Threads may share a session, and then take turns. Different sessions run at the same time.
    """

    def __init__(
        self, model: Model, target_profile: Profile | None = None, **options: Unpack[SessionOptions]
    ) -> None:
        keywords = checked_keywords(options, SessionOptions)
        self._call = call_command("session", [model], target_profile, keywords)
        self._lock = threading.Lock()
        self.plan = Plan(self._call.results)
        (description,) = self._call.results["tensors"]
        self._inputs = Tensors(description, "inputs")
        self._outputs = Tensors(description, "outputs")
        self._invoke = library().toolkit_private_invoke
        # These lie in the arena, so none may be used without the lock, or leave this object.
        self._input_views = self._views(self._inputs, library().toolkit_private_input)
        self._output_views = self._views(self._outputs, library().toolkit_private_output)

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        """With `hop`, these are the new frames of one hop."""
        return self._inputs.infos

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._outputs.infos

    @property
    def has_full_window(self) -> bool:
        """With `hop`: whether the outputs are yet those of the whole model on the latest window."""
        with self._lock:
            return bool(library().toolkit_private_has_full_window(self._open_handle()))

    def run(
        self,
        input: Array
        | np.generic
        | Sequence[Array | np.generic]
        | Mapping[str, Array | np.generic] = (),
    ) -> Outputs:
        """Takes an array, or a list or a dict of them, in exactly the inputs' types and shapes."""
        given = input if isinstance(input, (list, tuple, Mapping)) else (input,)
        arrays = []
        for value, info in zip(self._inputs.in_order(given), self._inputs.infos, strict=True):
            array = checked_array(value, info)
            if array.shape != info.shape:
                raise InputError(f"the input {info} is given the shape {array.shape}")
            arrays.append(array)
        with self._lock:
            handle = self._open_handle()
            for index, array in enumerate(arrays):
                self._input_views[index][...] = array
            self._call.check(self._invoke(handle))
            return outputs_of([view.copy() for view in self._output_views], self._outputs)

    def reset(self) -> None:
        """Returns the state to what it was before the first run, and empties a sliding window."""
        with self._lock:
            self._call.check(library().toolkit_private_reset(self._open_handle()))

    def close(self) -> None:
        """Frees the arena, once any run has ended. Earlier outputs stay valid."""
        with self._lock:
            self._input_views = self._output_views = []
            self._call.delete()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Session cannot be copied or pickled; pass its plan to a new one")

    def _open_handle(self) -> int:
        if not self._call.delete.alive:
            raise UsageError("the session is closed")
        return self._call.handle

    def _views(self, tensors: Tensors, address_of: Callable[[int, int], int | None]) -> list[Array]:
        views: list[Array] = []
        for index, info in enumerate(tensors.infos):
            size = math.prod(info.shape) * info.dtype.itemsize
            memory = memory_at(address_of(self._call.handle, index), size)
            views.append(np.ndarray(info.shape, info.dtype, memory))
        return views
