import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import cli  # noqa: E402
from support.operator_cases import Cases  # noqa: E402
from support.paths import BUILD  # noqa: E402

sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture
def planned(tmp_path: Path) -> Path:
    """Where a test writes its planned model."""
    return tmp_path / "planned.tflite"


@pytest.fixture
def host_profile(tmp_path: Path) -> Path:
    """Describes the TFLM that the tests run: reference kernels and 64-bit pointers."""
    return cli.write_json(tmp_path / "host.json", {"extends": "mcu", "pointer_bits": 64})


@pytest.fixture
def cases(request: pytest.FixtureRequest, tmp_path: Path) -> Cases:
    return Cases(request.node.name, tmp_path)
