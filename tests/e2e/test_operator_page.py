"""docs/reference/operators.md says what the plugins answer."""

import re

import pytest

from support.paths import ROOT

PAGE = ROOT / "docs/reference/operators.md"


@pytest.mark.parametrize(
    ("column", "sources"), [(1, "portable/**/*.cpp"), (2, "reference/tflm_*.cpp")]
)
def test_no_operator_with_a_kernel_is_missing(column, sources):
    """A new kernel needs a sample in support/operator_samples.py."""
    definitions = (ROOT / "core" / "graph" / "operators.def").read_text()
    builtins = set(re.findall(r"^TOOLKIT_OPERATOR\(-?\d+, (\w+)", definitions, re.M))
    code = "".join(path.read_text() for path in (ROOT / "plugins").glob(sources))
    with_a_record = builtins & set(re.findall(r'"(\w+)"', code)) - {"CUSTOM"}
    assert "CONV_2D" in with_a_record

    section = PAGE.read_text().partition("\n## mcu\n")[2].partition("\n## ")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in section.splitlines()]
    assert {row[0] for row in rows if row and row[column]} & builtins == with_a_record
