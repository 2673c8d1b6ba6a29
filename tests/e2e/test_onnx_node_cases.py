"""ONNX's own cases for each operator. scripts/onnx_cases.py runs some of them, and says more."""

import pytest

from support.onnx_node_cases import Verdict, all_cases, outcomes_of


@pytest.mark.slow
def test_every_case_passes_or_is_refused_by_name():
    outcomes = outcomes_of(all_cases())
    failures = {name: one.reason for name, one in outcomes.items() if one.verdict is Verdict.FAILED}
    assert failures == {}
    verdicts = [one.verdict for one in outcomes.values()]
    assert verdicts.count(Verdict.PASSED) >= 600
