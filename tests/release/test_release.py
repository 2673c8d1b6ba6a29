"""Checks that download much or build everything again. scripts/test_release.sh runs them."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from support import installed_wheel, pages, projects
from support.paths import ROOT
from support.projects import call


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The tarball and the wheel."""
    folder = tmp_path_factory.mktemp("packages")
    call(ROOT / "scripts" / "package.sh", folder)
    return sorted(folder.iterdir())


def inside(root, *command):
    """The programs find themselves through /proc."""
    (root / "proc").mkdir(exist_ok=True)
    return call("unshare", "--pid", "--fork", "--mount-proc", f"--root={root}", *command)


def assert_runs_on_every_host_plugin(root, toolkit, prefix):
    examples = f"{prefix}/share/toolkit/examples"
    run = [toolkit, "run", f"{examples}/digits_int8.tflite", "--input", f"{examples}/digit.npy"]
    expected = np.frombuffer(projects.expected_scores(), np.int8).astype(int)
    for profile, tolerance in {"mcu": 0, "cortex-m4": 0, "linux": 0, "xnnpack": 1}.items():
        inside(root, *run, "--target-profile", profile, "--output", f"/{profile}.npy")
        assert abs(np.load(root / f"{profile}.npy").ravel() - expected).max() <= tolerance
    assert inside(root, toolkit, "targets").count("\n") == call(
        root / prefix.lstrip("/") / "bin" / "toolkit", "targets"
    ).count("\n")


def test_the_tarball_works_in_a_root_that_has_only_the_c_library(packages, tmp_path):
    wanted = re.compile(r"ld-linux.*|lib(c|m|pthread)\.so\.\d")
    for file in map(Path, call("dpkg-query", "--listfiles", "libc6").splitlines()):
        if wanted.fullmatch(file.name):
            copy = tmp_path / file.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    (tmp_path / "opt").mkdir()
    call("tar", "-xf", packages[0], "--strip-components=1", "-C", tmp_path / "opt")
    assert_runs_on_every_host_plugin(tmp_path, "/opt/bin/toolkit", "/opt")


def test_the_wheel_works_in_a_minimal_debian(packages, tmp_path):
    root, wheel = tmp_path / "root", packages[1]
    call("debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", root)
    assert not re.search("boost|flatbuffers|xnnpack", inside(root, "dpkg-query", "--show"))
    call(sys.executable, "-m", "pip", "download", "--dest", root / "wheels", wheel)
    inside(root, "python3", "-m", "venv", "/venv")
    inside(root, "/venv/bin/pip", "install", "--no-index", "--find-links=/wheels", "toolkit-nn")
    prefix = inside(root, "/venv/bin/toolkit", "--prefix").rstrip("\n")
    assert_runs_on_every_host_plugin(root, "/venv/bin/toolkit", prefix)
    example = pages.code_blocks("docs/reference/python.md", "python")[0]
    digit = np.frombuffer(projects.expected_scores(), np.int8).argmax()
    assert inside(root, "/venv/bin/python", "-c", example).splitlines()[-1] == str(digit)


def test_pip_installs_from_a_git_url(tmp_path):
    url = projects.repository_of_the_sources(tmp_path / "toolkit")
    venv = tmp_path / "venv"
    call(sys.executable, "-m", "venv", venv)
    # With the compiler's arguments of the preset, ccache has the objects.
    cached = ["env", "CC=cc", "CXX=c++", f"TMPDIR={tmp_path}", f"CCACHE_BASEDIR={tmp_path}"]
    cached += [f"CMAKE_{language}_COMPILER_LAUNCHER=ccache" for language in ("C", "CXX")]
    cached += ["SKBUILD_BUILD_DIR=build", "SKBUILD_CMAKE_DEFINE=TOOLKIT_WERROR=ON"]
    call(*cached, venv / "bin" / "pip", "install", f"git+{url}")
    installed_wheel.assert_follows_the_manual(venv, tmp_path / "work")


def test_the_source_builds_with_the_newest_clang_and_libraries(tmp_path):
    tools, build = tmp_path / "tools", tmp_path / "build"
    newest = ("clangxx", "cmake", "flatbuffers", "libboost-devel", "nlohmann_json")
    call("micromamba", "create", "--yes", "--prefix", tools, "--channel", "conda-forge", *newest)
    # conda-forge lacks protozero, and its compiler does not search the system's folders.
    shutil.copytree("/usr/include/protozero", tools / "include" / "protozero")
    settings = {
        "CMAKE_C_COMPILER": tools / "bin" / "clang",
        "CMAKE_CXX_COMPILER": tools / "bin" / "clang++",
        "CMAKE_PREFIX_PATH": tools,
        "CMAKE_BUILD_TYPE": "Unoptimised",
        "TOOLKIT_BUILD_TESTS": "OFF",
        "TOOLKIT_PRECOMPILE": "ON",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    cmake = tools / "bin" / "cmake"
    assert "CMake Warning" not in call(cmake, "-S", ROOT, "-B", build, "-G", "Ninja", *flags)
    call(cmake, "--build", build, "--parallel", len(os.sched_getaffinity(0)))
    projects.assert_plans_runs_and_emits(build / "bin" / "toolkit", ROOT / "examples", tmp_path)
