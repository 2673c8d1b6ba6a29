"""Starts the bundled programs, with the plugins that other packages have installed."""

import os
import signal
import sys
import warnings
from typing import NoReturn

from toolkit_nn._installation import cmake_dir, plugin_dirs, prefix_dir


def _become(program: str) -> NoReturn:
    with warnings.catch_warnings(record=True) as problems:
        warnings.simplefilter("always")
        folders = [os.environ.get("TOOLKIT_PLUGIN_PATH", ""), *map(str, plugin_dirs())]
    for problem in problems:
        print(f"{program}: warning: {problem.message}", file=sys.stderr, flush=True)
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = prefix_dir() / "bin" / program
    environment = {**os.environ, "TOOLKIT_PLUGIN_PATH": ":".join(filter(None, folders))}
    os.execve(path, [str(path), *sys.argv[1:]], environment)


def main() -> None:
    """The command `toolkit`. It answers `--prefix` and `--cmake-dir` itself."""
    folders = {"--prefix": prefix_dir(), "--cmake-dir": cmake_dir()}
    if len(sys.argv) == 2 and sys.argv[1] in folders:
        print(folders[sys.argv[1]])
    else:
        _become("toolkit")


def circle_execution_plan() -> None:
    """The command `circle_execution_plan`."""
    _become("circle_execution_plan")


if __name__ == "__main__":
    main()
