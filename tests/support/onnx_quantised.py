"""Quantises ONNX models with ONNX Runtime, and compares Toolkit with it layer by layer."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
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
    onnxruntime.set_default_logger_severity(3)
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


def _rounds(node: onnx.NodeProto) -> bool:
    """In the QOperator form, a Resize works on plain integers, which the quantiser names so."""
    resizes_integers = node.op_type == "Resize" and node.output[0].endswith("_quantized")
    return resizes_integers or node.op_type.startswith("Q")


def _layer_results(model: onnx.ModelProto) -> list[str]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [
        node.output[0]
        for node in model.graph.node
        if _rounds(node) and not constants.issuperset(node.input)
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


def assert_layers_agree(
    path: Path, inputs: Arrays, folder: Path, profile: str = "mcu"
) -> list[Array]:
    """Each layer is within one step, both on ONNX Runtime's input to it and on Toolkit's.

    Returns the outputs that ONNX Runtime makes of Toolkit's layers.
    """
    model = onnx.load(path)
    layers = _layer_results(model)
    # The outputs stay, since they decide which operators stay in float.
    outputs = [output.name for output in model.graph.output]
    names = list(dict.fromkeys(layers + outputs))
    shown = _showing(model, names)

    def by_toolkit(form: onnx.ModelProto, feed: Arrays) -> list[Array]:
        file = onnx_models.save(form, folder, "layers.onnx")
        return onnx_models.run_toolkit(file, feed, len(names), profile=profile)

    runs = (onnx_models.run_onnx_runtime, by_toolkit)
    for run_whole, run_apart in (runs, runs[::-1]):
        whole = dict(zip(layers, run_whole(shown, inputs), strict=False))
        feed = {**inputs, **{f"{name}/given": array for name, array in whole.items()}}
        apart = dict(zip(names, run_apart(_taken_apart(shown, whole), feed), strict=True))
        for name, array in whole.items():
            assert (apart[name].dtype, apart[name].shape) == (array.dtype, array.shape), name
            steps = np.abs(apart[name].astype(np.int32) - array).max()
            assert steps <= 1, f"{name} is {steps} steps from ONNX Runtime's"
    return [whole.get(name, apart[name]) for name in outputs]
