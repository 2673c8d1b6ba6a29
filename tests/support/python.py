"""Runs Python in a process of its own, with the package of the build tree."""

import os
import subprocess
import sys
from pathlib import Path

from support.paths import BUILD


def environment(*folders: Path) -> dict[str, str]:
    """`folders` come before the build tree on the module path."""
    inherited = {key: value for key, value in os.environ.items() if key != "TOOLKIT_PLUGIN_PATH"}
    return {**inherited, "PYTHONPATH": os.pathsep.join(map(str, (*folders, BUILD / "python")))}


def python(
    *arguments: object, folder: Path, path: tuple[Path, ...] = (), exit_code: int = 0
) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=folder, env=environment(*path), capture_output=True, text=True, timeout=300
    )
    assert done.returncode == exit_code, f"{command}\n{done.stdout}{done.stderr}"
    return done
