"""Runs a model on LiteRT's reference kernels."""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

from support.tflm import Arrays


def _invoked(model: Path, inputs: Arrays, preserve: bool = False) -> Any:
    # Only the default delegate has MediaPipe's transposed convolution.
    is_delegated = b"Convolution2DTransposeBias" in model.read_bytes()
    resolver = OpResolverType.AUTO if is_delegated else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(
        str(model),
        experimental_op_resolver_type=resolver,
        experimental_preserve_all_tensors=preserve,
    )
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return interpreter


def run(model: Path, inputs: Arrays) -> Arrays:
    interpreter = _invoked(model, inputs)
    return [
        interpreter.get_tensor(d["index"]) if all(d["shape"]) else np.empty(d["shape"], d["dtype"])
        for d in interpreter.get_output_details()
    ]


def inner_tensors(model: Path, inputs: Arrays) -> dict[int, tuple[dict[str, Any], NDArray[Any]]]:
    """The details and values of subgraph 0's inputs and of its operators' outputs, by index."""
    interpreter = _invoked(model, inputs, preserve=True)
    indices = {details["index"] for details in interpreter.get_input_details()}
    indices.update(int(i) for op in interpreter._get_ops_details() for i in op["outputs"])
    return {
        details["index"]: (details, interpreter.get_tensor(details["index"]))
        for details in interpreter.get_tensor_details()
        if details["index"] in indices
    }
