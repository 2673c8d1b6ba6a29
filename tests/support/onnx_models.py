"""Builds ONNX models from nodes, and compares Toolkit with ONNX Runtime on them."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from support import cli, emitted
from support.firmware import emit

Array = NDArray[Any]
Arrays = Mapping[str, Array]

TOLERANCE = 1e-4  # It is a share of the largest output.


def node(
    op_type: str, inputs: str | Sequence[str], outputs: str | Sequence[str] = "y", **attributes: Any
) -> onnx.NodeProto:
    """Names may come in one string, as in `node("Add", "x b", "y")`."""
    names = [given.split() if isinstance(given, str) else given for given in (inputs, outputs)]
    return helper.make_node(op_type, names[0], names[1], **attributes)


def floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def value_like(name: str, array: Array) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
    )


def graph_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: Arrays,
    constants: Mapping[str, Any] | None = None,
    outputs: Sequence[str] | None = None,
) -> onnx.GraphProto:
    """The inputs give only types and shapes. By default the outputs are the last node's."""
    return helper.make_graph(
        nodes,
        "main",
        [value_like(name, array) for name, array in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs or nodes[-1].output if name],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )


def model_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: Arrays,
    constants: Mapping[str, Any] | None = None,
    outputs: Sequence[str] | None = None,
    opset: int = 21,
) -> onnx.ModelProto:
    domains = sorted({one.domain for one in nodes} - {""})
    return helper.make_model(
        graph_of(nodes, inputs, constants, outputs),
        ir_version=10,
        opset_imports=[helper.make_opsetid("", opset)]
        + [helper.make_opsetid(domain, 1) for domain in domains],
    )


def save(model: onnx.ModelProto, folder: Path, name: str = "model.onnx") -> Path:
    (folder / name).write_bytes(model.SerializeToString())
    return folder / name


def run_onnx_runtime(model: onnx.ModelProto | Path, inputs: Arrays) -> list[Array]:
    """Runs the nodes as they are written, with no fusion."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    return list(onnxruntime.InferenceSession(source, options).run(None, dict(inputs)))


def run_toolkit(
    model: Path, inputs: Arrays, output_count: int, *flags: cli.Argument, profile: str = "mcu"
) -> list[Array]:
    """Runs `toolkit run --check`. The inputs come in the model's order."""
    with tempfile.TemporaryDirectory() as name:
        command: list[cli.Argument] = ["run", model, "--target-profile", profile, "--check"]
        for index, array in enumerate(inputs.values()):
            np.save(Path(name, f"in{index}.npy"), array)
            command += ["--input", Path(name, f"in{index}.npy")]
        outputs = [Path(name, f"out{index}.npy") for index in range(output_count)]
        cli.toolkit(*command, *flags, "--output", *outputs)
        return [np.load(path) for path in outputs]


def run_emitted(
    model: Path, inputs: Arrays, like: Sequence[Array], *flags: cli.Argument, profile: str = "mcu"
) -> list[Array]:
    """Runs the emitted C on this machine. `like` gives the outputs' types and shapes."""
    with tempfile.TemporaryDirectory() as name:
        folder = emit(model, profile, Path(name), *flags)
        made = emitted.run_folder(folder, [list(inputs.values())], ["-Og"])
    starts = np.cumsum([0, *(array.nbytes for array in like)])
    assert len(made) == starts[-1]
    return [
        np.frombuffer(made, array.dtype, array.size, start).reshape(array.shape)
        for array, start in zip(like, starts, strict=False)
    ]


def assert_close(found: Sequence[Array], expected: Sequence[Array], steps: int = 0) -> None:
    """Floats agree within the tolerance, and integers within `steps`."""
    for mine, theirs in zip(found, expected, strict=True):
        assert (mine.dtype, mine.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(mine, theirs, rtol=0, atol=TOLERANCE * largest)
        else:
            apart = np.abs(mine.astype(np.int64) - theirs.astype(np.int64))
            assert apart.max(initial=0) <= steps, f"{mine} is not {theirs}"


def assert_agrees(
    model: onnx.ModelProto,
    inputs: Arrays,
    *flags: cli.Argument,
    profile: str = "mcu",
    steps: int = 0,
    in_c: bool = False,
) -> list[Array]:
    """Toolkit gives what ONNX Runtime gives. With `in_c`, emitted C gives what Toolkit gives."""
    expected = run_onnx_runtime(model, inputs)
    with tempfile.TemporaryDirectory() as name:
        path = save(model, Path(name))
        found = run_toolkit(path, inputs, len(expected), *flags, profile=profile)
        assert_close(found, expected, steps)
        if in_c:
            assert_close(run_emitted(path, inputs, found, *flags, profile=profile), found)
    return found


def refusal_of(model: onnx.ModelProto, exit_code: int = cli.CANNOT_DEPLOY) -> str:
    """Returns the message with which the reader refuses the model."""
    with tempfile.TemporaryDirectory() as name:
        return cli.toolkit("inspect", save(model, Path(name)), exit_code=exit_code).stderr
