"""What the manual promises of a virtual environment that has the wheel."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np

from support.pages import code_blocks
from support.projects import call, expected_scores


def shell(venv: Path, commands: str, folder: Path) -> str:
    activate = f"unset PYTHONPATH; source {shlex.quote(str(venv / 'bin' / 'activate'))}\n"
    return call("bash", "-ec", activate + commands, folder=folder)


def assert_follows_the_manual(venv: Path, folder: Path) -> None:
    """Runs the README's commands, the first example in Python and the plugin tutorial's build."""
    folder.mkdir()
    prefix = Path(shell(venv, "toolkit --prefix", folder).rstrip("\n"))
    assert prefix.is_relative_to(venv)
    shutil.copytree(prefix / "share" / "toolkit" / "examples", folder / "examples")
    lines = "".join(code_blocks("README.md", "sh")).splitlines()
    commands = [line for line in lines if line.startswith("toolkit ")]
    assert {line.split()[1] for line in commands} >= {"plan", "measure", "emit", "run", "build"}
    assert " on stm32l4r5" in shell(venv, "\n".join(commands), folder)
    assert "Usage: circle_execution_plan" in shell(venv, "circle_execution_plan --help", folder)

    (folder / "example.py").write_text(code_blocks("docs/reference/python.md", "python")[0])
    digit = np.frombuffer(expected_scores(), np.int8).argmax()
    assert shell(venv, "python example.py", folder).splitlines()[-1] == str(digit)
    assert (folder / "out" / "digits.c").is_file()

    tutorial = code_blocks("docs/writing-a-plugin.md", "sh")
    [check] = re.findall(r"^toolkit check-plugin .*\n", "".join(tutorial), re.MULTILINE)
    assert " 0 failed" in shell(venv, tutorial[0] + check, folder)
