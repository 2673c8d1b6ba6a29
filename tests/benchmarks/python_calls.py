"""Prints what a run of a Python session costs beyond one of the C++ session, in microseconds.

PYTHONPATH=tests:build/python .venv/bin/python tests/benchmarks/python_calls.py
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import heading, in_process, row

import toolkit_nn
from support.model import Model, Options, Subgraph, Tensor
from support.paths import BUILD, EXAMPLE

PROFILE = "linux"
ROUNDS, ROUND_SECONDS = 9, 0.05
MOST_MICROSECONDS = 50


def sums(count: int, shape: tuple[int, ...], dtype: str) -> Model:
    graph = Subgraph([Tensor(shape, dtype) for _ in range(count)])
    graph.outputs = [
        graph.add("ADD", [x, x], Tensor(shape, dtype), Options("Add")) for x in graph.inputs
    ]
    return Model([graph])


def models(folder: Path) -> Iterator[tuple[str, Path]]:
    yield "The example", EXAMPLE
    yield "1 input and 1 output of 16 bytes", sums(1, (1, 4), "float32").save(folder / "a.tflite")
    yield "8 and 8 of 16 bytes", sums(8, (1, 4), "float32").save(folder / "b.tflite")
    yield "1 and 1 of 108 KiB", sums(1, (1, 96, 96, 3), "float32").save(folder / "c.tflite")


def microseconds(model: Path) -> tuple[float, float]:
    """The mean of a run in C++ and in Python, in the best of rounds in which they take turns."""

    def in_cpp(runs: int) -> float:
        command = [BUILD / "bin" / "session_repeater", model, PROFILE, str(runs)]
        return float(subprocess.check_output(command))

    with toolkit_nn.Session(model, PROFILE) as session:
        inputs = {info.name: np.full(info.shape, 0, info.dtype) for info in session.inputs}
        in_python = in_process(lambda: session.run(inputs))
        runs = max(10, int(10 * ROUND_SECONDS / in_python(10)))
        cpp, python = np.min([(in_cpp(runs), in_python(runs)) for _ in range(ROUNDS)], axis=0)
    return 1e6 * cpp / runs, 1e6 * python / runs


def main() -> None:
    build = ["cmake", "--build", BUILD, "--target", "session_repeater"]
    subprocess.run(build, check=True, stdout=sys.stderr)
    heading("Model", "C++", "Python", "More")
    most = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, model in models(Path(folder)):
            cpp, python = microseconds(model)
            row(name, f"{cpp:.1f}", f"{python:.1f}", f"{python - cpp:.1f}")
            most = max(most, python - cpp)
    if most >= MOST_MICROSECONDS:
        sys.exit(f"A call costs {most:.0f} microseconds more; the limit is {MOST_MICROSECONDS}.")


if __name__ == "__main__":
    main()
