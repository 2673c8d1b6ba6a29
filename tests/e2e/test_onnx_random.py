"""Random ONNX graphs against ONNX Runtime. scripts/onnx_graphs.py runs more seeds."""

import pytest

from support import onnx_random


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_a_float_graph_agrees(seed, tmp_path):
    onnx_random.check_float(seed, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_a_quantised_graph_agrees(seed, tmp_path):
    onnx_random.check_quantised(seed, tmp_path)
