"""Seeded layers whose weights are not of their features' type, and their check."""

import zlib
from collections.abc import Callable
from pathlib import Path

from support import tflm
from support.emitted import assert_emitted_gives
from support.layer_cases import Cases
from support.model import Operator, Subgraph
from support.operator_cases import assert_agree
from support.reweighted import change_weights
from support.run import run_model

LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
DRAWS: dict[str, Callable[[Cases, str], None]] = {
    "CONV_2D": Cases.conv,
    "DEPTHWISE_CONV_2D": Cases.depthwise,
    "TRANSPOSE_CONV": Cases.transpose_conv,
    "FULLY_CONNECTED": Cases.dense,
    "BATCH_MATMUL": Cases.matmul,
    "SVDF": Cases.svdf,
    LSTM: Cases.lstm,
}


def drawn(name: str, features: str, count: int = 24) -> Cases:
    dtype, *bias_type = features.split("/")
    cases = Cases(dtype, zlib.crc32(f"{name} {features}".encode()), *bias_type)
    for _ in range(count):
        DRAWS[name](cases, name)
    return cases


def keep(cases: Cases, is_kept: Callable[[Operator], bool] = lambda _: True) -> Subgraph:
    """It also drops the inputs that have become constants."""
    graph = cases.graph
    graph.operators = list(filter(is_kept, graph.operators))
    graph.inputs = [t for t in graph.inputs if any(t in op.inputs for op in graph.operators)]
    graph.outputs = [op.outputs[0] for op in graph.operators]
    assert graph.operators
    return graph


def changed_cases(name: str, features: str, weights: str, count: int = 24) -> Cases:
    cases = drawn(name, features, count)
    for op in cases.graph.operators:
        change_weights(op, weights, cases.rng)
        if name == "FULLY_CONNECTED" and cases.dtype == "int16":
            assert op.options
            op.options.fields["quantized_bias_type"] = 2 if cases.bias_type == "int32" else 4
    keep(cases)
    return cases


def check(model: Path, feed: tflm.Arrays, expected: tflm.Arrays, share: float = 1e-6) -> None:
    outputs = run_model(model, feed, "mcu", "--check")
    assert_agree(outputs, expected, share)
    assert_emitted_gives(model, [feed], [outputs])
