"""Puts many small ONNX cases side by side in one model, so that one run compares them all."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from support import cli, onnx_models
from support.onnx_models import Array, floats


class Cases:
    """Each method returns the name of the value that it adds."""

    def __init__(self, opset: int = 21) -> None:
        self.opset = opset
        self.inputs: dict[str, Array] = {}
        self.constants: dict[str, Array] = {}
        self.nodes: list[onnx.NodeProto] = []

    def given(self, array: Array) -> str:
        self.inputs[name := f"x{len(self.inputs)}"] = array
        return name

    def input(self, *shape: int) -> str:
        return self.given(floats(*shape, seed=len(self.inputs)))

    def constant(self, values: Any, dtype: Any = None) -> str:
        self.constants[name := f"c{len(self.constants)}"] = np.asarray(values, dtype)
        return name

    def weights(self, *shape: int, scale: float = 1) -> str:
        return self.constant(floats(*shape, seed=1000 + len(self.constants)) * np.float32(scale))

    def statistics(self, channels: int) -> list[str]:
        """The four constants of a BatchNormalization."""
        variance = self.constant(np.abs(floats(channels)) + np.float32(0.5))
        return [self.weights(channels), self.weights(channels), self.weights(channels), variance]

    def add(self, op_type: str, *inputs: str, results: int = 1, **attributes: Any) -> str:
        """A node's further results are named NAME.1, NAME.2 and so on."""
        name = f"{op_type}{len(self.nodes)}"
        outputs = [name] + [f"{name}.{index}" for index in range(1, results)]
        self.nodes.append(onnx_models.node(op_type, inputs, outputs, **attributes))
        return name

    def model(self, *outputs: str) -> onnx.ModelProto:
        """By default, the outputs are the results that no node reads."""
        read = {name for node in self.nodes for name in node.input}
        unread = [name for node in self.nodes for name in node.output if name not in read]
        return onnx_models.model_of(
            self.nodes, self.inputs, self.constants, outputs or unread, self.opset
        )

    def check(self, *flags: cli.Argument, in_c: bool = False) -> None:
        """Compares with ONNX Runtime."""
        onnx_models.assert_agrees(self.model(), self.inputs, *flags, in_c=in_c)

    def check_by_reference(self) -> None:
        """Compares with the `onnx` package's evaluator, for what ONNX Runtime does not run."""
        expected: Any = ReferenceEvaluator(self.model()).run(None, self.inputs)
        with tempfile.TemporaryDirectory() as folder:
            path = onnx_models.save(self.model(), Path(folder))
            found = onnx_models.run_toolkit(path, self.inputs, len(expected))
        onnx_models.assert_close(found, expected)

    def plan(self, *flags: cli.Argument, outputs: tuple[str, ...] = ()) -> cli.Plan:
        with tempfile.TemporaryDirectory() as folder:
            return cli.plan(onnx_models.save(self.model(*outputs), Path(folder)), "mcu", *flags)

    def operators(self, *flags: cli.Argument) -> list[str]:
        """The planned operators but for the views, with channels-last inputs and outputs."""
        steps = self.plan("--io-layout", "nhwc", *flags)["steps"]
        return [step["operator"] for step in steps if step["operator"] != "RESHAPE"]
