"""Quantises ONNX models with ONNX Runtime, and compares Toolkit with it layer by layer."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization

from support import onnx_models
from support.onnx_models import Array, Arrays

EIGHT_BIT = {"int8": quantization.QuantType.QInt8, "uint8": quantization.QuantType.QUInt8}


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Arrays) -> None:
        self._feeds = iter([dict(inputs)])

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(
    model: onnx.ModelProto,
    inputs: Arrays,
    folder: Path,
    form: str = "QDQ",
    activations: str = "int8",
    weights: str = "int8",
    **options: Any,
) -> Path:
    """Calibrates on the inputs. `options` are those of `quantize_static`."""
    del model.graph.output[:]
    model.graph.output.add(name=model.graph.node[-1].output[0])
    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            onnx_models.save(onnx.shape_inference.infer_shapes(model), folder, "float.onnx"),
            folder / "quantised.onnx",
            _Samples(inputs),
            quant_format=quantization.QuantFormat[form],
            activation_type=EIGHT_BIT[activations],
            weight_type=EIGHT_BIT[weights],
            **options,
        )
    finally:
        logging.disable(logging.NOTSET)
    return folder / "quantised.onnx"


def _layer_results(model: onnx.ModelProto) -> list[str]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [
        node.output[0]
        for node in model.graph.node
        if node.op_type.startswith("Q") and not constants.issuperset(node.input)
    ]


def _showing(model: onnx.ModelProto, names: Sequence[str]) -> onnx.ModelProto:
    shown = copy.deepcopy(model)
    del shown.graph.output[:]
    shown.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return shown


def _taken_apart(shown: onnx.ModelProto, given: Arrays) -> onnx.ModelProto:
    """Each layer reads inputs of the model, in place of the results of the layers before it."""
    apart = copy.deepcopy(shown)
    for node in apart.graph.node:
        node.input[:] = [f"{name}/given" if name in given else name for name in node.input]
    apart.graph.input.extend(onnx_models.value_like(f"{n}/given", a) for n, a in given.items())
    return apart


def assert_layers_agree(path: Path, inputs: Arrays, folder: Path, profile: str = "mcu") -> None:
    """Each layer is within one step, both on ONNX Runtime's input to it and on Toolkit's."""
    names = _layer_results(onnx.load(path))
    shown = _showing(onnx.load(path), names)

    def by_toolkit(model: onnx.ModelProto, feed: Arrays) -> list[Array]:
        file = onnx_models.save(model, folder, "layers.onnx")
        return onnx_models.run_toolkit(file, feed, len(names), profile=profile)

    runs = (onnx_models.run_onnx_runtime, by_toolkit)
    for run_whole, run_apart in (runs, runs[::-1]):
        whole = dict(zip(names, run_whole(shown, inputs), strict=True))
        feed = {**inputs, **{f"{name}/given": array for name, array in whole.items()}}
        for name, apart in zip(names, run_apart(_taken_apart(shown, whole), feed), strict=True):
            assert (apart.dtype, apart.shape) == (whole[name].dtype, whole[name].shape), name
            steps = np.abs(apart.astype(np.int32) - whole[name]).max()
            assert steps <= 1, f"{name} is {steps} steps from ONNX Runtime's"
