"""Runs the node test cases of the `onnx` package. scripts/onnx_cases.py is the command."""

import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from support import isolated
from support.paths import BUILD

sys.path.insert(0, str(BUILD / "python"))

import toolkit_nn

Array = NDArray[Any]
Runner = Callable[[bytes, dict[str, Array]], Sequence[Array]]

REFUSAL = "Toolkit cannot convert all of this ONNX model:"

# The cases give every operand as an input. These are the operands that exporters write as
# constants: shapes, axes, bounds, indices, scales and weights. All others are data.
PARAMETERS: dict[str, Collection[int]] = {
    **dict.fromkeys(
        """AffineGrid BatchNormalization CausalConvWithState CenterCropPad Clip Col2Im Compress Conv
        ConvInteger ConvTranspose CumProd CumSum DFT DequantizeLinear Dropout Expand Gather
        GatherElements GatherND Gemm GroupNormalization InstanceNormalization LayerNormalization
        MatMulInteger OneHot PRelu Pad QLinearConv QLinearMatMul QuantizeLinear RMSNormalization
        ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
        ReduceSum ReduceSumSquare Reshape Resize ReverseSequence RotaryEmbedding STFT Slice Split
        Squeeze Tile TopK Trilu Unsqueeze Upsample""".split(),  # noqa: SIM905
        range(1, 9),
    ),
    **dict.fromkeys(
        """BlackmanWindow ConstantOfShape HammingWindow HannWindow MelWeightMatrix
        Range""".split(),  # noqa: SIM905
        range(5),
    ),
    **dict.fromkeys(["GRU", "LSTM", "RNN"], (1, 2, 3, 4, 7)),
    **dict.fromkeys(["Scatter", "ScatterElements", "ScatterND"], (1,)),
    "Loop": (0, 1),
    "NonMaxSuppression": (2, 3, 4),
    "TensorScatter": (2,),
}
# These read only the shape of their input.
SHAPE_READERS = {"EyeLike", "Shape", "Size"}
# These rescale with a fixed-point multiplier, where ONNX does in float.
WITHIN_A_STEP = {"QLinearConv", "QLinearMatMul"}


class Verdict(Enum):
    PASSED = "pass as they are"
    PASSED_WITH_PARAMETERS = "pass once their shapes, axes and weights are constants"
    PASSED_WITHOUT_DATA = "pass, and have no data to run"
    REFUSED = "are refused by name"
    FAILED = "fail"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str = ""


@dataclass(frozen=True)
class Case:
    name: str
    operator: str
    """An expanded case has the body of this operator's function."""
    model: onnx.ModelProto
    inputs: dict[str, Any]
    outputs: list[Any]
    parameters: set[str]
    rtol: float
    atol: float


def as_array(value: Any) -> Any:
    """A sequence or an absent optional stays as it is."""
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def all_cases() -> list[Case]:
    with warnings.catch_warnings(action="ignore"):
        given: dict[str, Any] = {case.name: case for case in collect_testcases()}
    cases = []
    for name, case in given.items():
        node = given.get(name.split("_expanded")[0], case).model.graph.node[-1]
        ((inputs, outputs),) = case.data_sets
        names = [info.name for info in case.model.graph.input]
        positions = PARAMETERS.get(node.op_type, ())
        cases.append(
            Case(
                name.removeprefix("test_"),
                node.op_type,
                case.model,
                dict(zip(names, map(as_array, inputs), strict=True)),
                [as_array(output) for output in outputs],
                {name for i, name in enumerate(node.input) if i in positions and name in names},
                case.rtol,
                case.atol,
            )
        )
    return cases


def model_with(case: Case, constants: Collection[str]) -> bytes:
    """Its other inputs get the sizes of the case's arrays."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for info in list(model.graph.input):
        array = case.inputs[info.name]
        if info.name in constants:
            model.graph.input.remove(info)
            model.graph.initializer.append(numpy_helper.from_array(array, info.name))
        elif info.type.HasField("tensor_type"):
            element = info.type.tensor_type.elem_type
            info.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, array.shape))
    return bytes(model.SerializeToString())


def run_in_session(model: bytes, inputs: dict[str, Array]) -> Sequence[Array]:
    with toolkit_nn.Session(model, "mcu") as session:
        return session.run(inputs)


def difference(case: Case, outputs: Sequence[Array]) -> str:
    """It is empty if the outputs are right."""
    for index, (ours, theirs) in enumerate(zip(outputs, case.outputs, strict=True)):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return f"output {index} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
        if ours.dtype.kind == "f":
            right = np.isclose(ours, theirs, case.rtol, case.atol, equal_nan=True)
        elif case.operator in WITHIN_A_STEP:
            right = abs(ours.astype(int) - theirs) <= 1
        else:
            right = ours == theirs
        if not right.all():
            return f"output {index} has {ours[~right][:4]} for {theirs[~right][:4]}"
    return ""


def attempt(case: Case, constants: Collection[str], run: Runner = run_in_session) -> Outcome:
    inputs = {name: array for name, array in case.inputs.items() if name not in constants}
    try:
        outputs = run(model_with(case, constants), inputs)
    except toolkit_nn.Error as error:
        _, is_listed, lines = str(error).partition(REFUSAL)
        if not is_listed:
            return Outcome(Verdict.FAILED, " ".join(str(error).split()))
        return Outcome(Verdict.REFUSED, "; ".join(map(str.strip, lines.splitlines()[1:-1])))
    if reason := difference(case, outputs):
        return Outcome(Verdict.FAILED, reason)
    if case.operator in SHAPE_READERS or not any(array.size for array in inputs.values()):
        return Outcome(Verdict.PASSED_WITHOUT_DATA)
    return Outcome(Verdict.PASSED_WITH_PARAMETERS if constants else Verdict.PASSED)


def judge(case: Case, run: Runner = run_in_session) -> Outcome:
    outcome = attempt(case, (), run)
    if outcome.verdict is Verdict.REFUSED and case.parameters:
        return attempt(case, case.parameters, run)
    return outcome


def judge_folded(case: Case) -> Outcome:
    """Every tensor is a constant here, so that the reader works out the result."""
    tensors = [info.name for info in case.model.graph.input if info.type.HasField("tensor_type")]
    return attempt(case, tensors)


def outcomes_of(
    cases: Sequence[Case], judge_one: Callable[[Case], Outcome] = judge
) -> dict[str, Outcome]:
    """A crash fails only its own case."""
    batch = 100  # A child has little CPU time.
    run_each = partial(isolated.each, judge_one)
    results = [one for i in range(0, len(cases), batch) for one in run_each(cases[i : i + batch])]
    return {
        case.name: result if isinstance(result, Outcome) else Outcome(Verdict.FAILED, result.text)
        for case, result in zip(cases, results, strict=True)
    }
