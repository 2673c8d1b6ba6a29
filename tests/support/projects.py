"""Users' CMake projects, and installed copies of Toolkit, outside the checkout."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

from support import cli, tflm
from support.paths import BUILD, EXAMPLE, ROOT

DIGIT = ROOT / "examples" / "digit.npy"
SOURCE_FOLDERS = (
    *("api", "apps", "cmake", "configs", "core", "docs"),
    *("examples", "plugins", "python", "sdk", "tests"),
)
CONTENTS = """
    bin/circle_execution_plan include/toolkit/plugin.h include/toolkit/session.hpp
    lib/libtoolkit_session.so lib/toolkit/plugins/cmsisnn.so share/toolkit/profiles/cortex-m55.json
    share/toolkit/schemas/profile.schema.json share/doc/toolkit/docs/reference/installing.md
    share/man/man1/toolkit.1 share/bash-completion/completions/toolkit
    share/zsh/vendor-completions/_toolkit share/toolkit/template/CMakeLists.txt
    include/toolkit/support/ring.h lib/libtoolkit_support.a lib/toolkit/qemu-counter.so
    lib/toolkit/qemu-watcher.so
"""
CLASSIFIER = """
    toolkit_add_model(net MODEL "my model.tflite" PROFILE mcu)
    add_executable(classify main.c)
    target_link_libraries(classify PRIVATE net)
"""

# Runs the model `net` from standard input to standard output.
MAIN = """\
#include <stdio.h>
#include "net.h"
int main(void) {
  if (fread(net_input(0), net_input_bytes(0), 1, stdin) != 1 || net_invoke() != NET_OK) return 1;
  return fwrite(net_output(0), net_output_bytes(0), 1, stdout) != 1;
}
"""


def call(*command: cli.Argument, folder: Path | None = None, succeeds: bool = True) -> str:
    """Both output streams. The caller's settings of CMake, Git and Toolkit do not reach it."""
    words = list(map(str, command))
    env = {k: v for k, v in os.environ.items() if not k.startswith(("CMAKE_", "GIT_", "TOOLKIT_"))}
    done = subprocess.run(
        words, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (done.returncode == 0) == succeeds, f"{' '.join(words)}\n{done.stdout[-6000:]}"
    return done.stdout


def write_project(folder: Path, commands: str, languages: str = "C") -> Path:
    """With main.c and the example as "my model.tflite"."""
    folder.mkdir(parents=True, exist_ok=True)
    header = f"cmake_minimum_required(VERSION 3.16)\nproject(app {languages})\n"
    (folder / "CMakeLists.txt").write_text(header + commands)
    (folder / "main.c").write_text(MAIN)
    shutil.copy(EXAMPLE, folder / "my model.tflite")
    return folder


def configure(project: Path, *flags: str, generator: str = "Ninja", succeeds: bool = True) -> str:
    """Into build/ of the project. Returns the messages, without CMake's line breaks."""
    command = ["cmake", "-S", str(project), "-B", str(project / "build"), "-G", generator, *flags]
    messages = call(*command, succeeds=succeeds)
    assert "CMake Warning" not in messages, messages
    return " ".join(messages.split())


def build(project: Path, succeeds: bool = True) -> str:
    return call("cmake", "--build", project / "build", "--parallel", 2, succeeds=succeeds)


@functools.cache
def expected_scores() -> bytes:
    """The example's output on TFLM."""
    return tflm.run(EXAMPLE, [[np.load(DIGIT)]]).output_bytes[0]


def assert_classifies(program: Path) -> None:
    """`program` was built from MAIN."""
    image = np.load(DIGIT).tobytes()
    done = subprocess.run([program], input=image, capture_output=True, check=True)
    assert done.stdout == expected_scores()


def assert_plans_runs_and_emits(toolkit: Path, examples: Path, folder: Path) -> None:
    model, image = examples / EXAMPLE.name, examples / DIGIT.name
    planned = call(
        toolkit, "plan", model, "--target-profile", examples / "board.json", folder=folder
    )
    assert "fits on board" in planned

    for profile in ("mcu", "linux"):
        files = ["--input", str(image), "--output", f"{profile}.npy"]
        call(toolkit, "run", model, "--target-profile", profile, *files, folder=folder)
        assert np.load(folder / f"{profile}.npy").tobytes() == expected_scores()

    call(
        toolkit, "emit", model, "--target-profile", "mcu", "-o", "c", "--name", "net", folder=folder
    )
    (folder / "c" / "main.c").write_text(MAIN)
    call("cc", "main.c", "net.c", "-lm", "-o", "classify", folder=folder / "c")
    assert_classifies(folder / "c" / "classify")


def assert_is_complete_and_works(prefix: Path, folder: Path) -> None:
    assert [name for name in CONTENTS.split() if not (prefix / name).exists()] == []
    for file in (prefix / "lib" / "cmake" / "Toolkit").iterdir():
        assert str(ROOT) not in file.read_text()
    assert_plans_runs_and_emits(
        prefix / "bin" / "toolkit", prefix / "share" / "toolkit" / "examples", folder
    )
    project = write_project(folder / "app", "find_package(Toolkit REQUIRED)" + CLASSIFIER)
    configure(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    build(project)
    assert_classifies(project / "build" / "classify")


def install(prefix: Path) -> Path:
    """Installs the build elsewhere, and moves it to `prefix`."""
    first = prefix.with_name("first prefix")
    call("cmake", "--install", BUILD, "--prefix", first)
    return first.rename(prefix)


def repository_of_the_sources(folder: Path) -> str:
    """Commits the checkout's files, as they are now, to a new repository. Returns its URL."""
    # FetchContent can build in this folder only if the clone has it.
    (folder / "build").mkdir(parents=True)
    (folder / "build" / ".keep").touch()
    for path in ROOT.iterdir():
        if path.name in SOURCE_FOLDERS:
            shutil.copytree(path, folder / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        elif path.suffix in (".md", ".toml", ".txt"):
            shutil.copy(path, folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    call("git", "init", "--initial-branch=main", folder=folder)
    call("git", "add", ".", folder=folder)
    call("git", *author, "-c", "commit.gpgsign=false", "commit", "-m", "Sources", folder=folder)
    return folder.as_uri()
