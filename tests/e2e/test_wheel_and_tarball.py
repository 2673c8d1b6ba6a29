"""What scripts/package.sh makes, used away from the checkout. tests/release has costlier checks."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from support import installed_wheel, projects
from support.paths import ROOT
from support.projects import call

pytestmark = pytest.mark.slow

C_LIBRARY = re.compile(r"ld-linux.*|lib(c|m|dl|pthread)\.so\.\d")


def assert_needs_only_the_c_library(prefix):
    bundled = {path.name for path in (prefix / "lib/toolkit/bundled").iterdir()}
    binaries = [*prefix.glob("bin/*"), *prefix.glob("lib/**/*.so*")]
    needs = {}
    for binary in binaries:
        names = re.findall(r"\(NEEDED\).*\[(.+)\]", call("readelf", "--dynamic", binary))
        if others := {name for name in names if not C_LIBRARY.fullmatch(name)} - bundled:
            needs[binary.name] = others
    # The C++ library shares its caller's runtime, since strings and exceptions pass between them.
    runtime = {"libstdc++.so.6", "libgcc_s.so.1"}
    assert needs == {"libtoolkit_session.so": runtime, "libtoolkit_session.so.0": runtime}


def check_the_tarball(tarball, folder):
    prefix = folder / "some where"
    prefix.mkdir(parents=True)
    call("tar", "-xf", tarball, "--strip-components=1", "-C", prefix)
    assert_needs_only_the_c_library(prefix)
    assert (
        "Redistribution" in (prefix / "share/doc/toolkit/licenses/libxnnpack-dev.txt").read_text()
    )
    toolkit = prefix / "bin" / "toolkit"
    assert f"toolkit-{call(toolkit, '--version').split()[1]}-linux-" in tarball.name
    plan = [toolkit, "plan", prefix / "share/toolkit/examples/digits_int8.tflite"]
    call(*plan, "--target-profile", "xnnpack")

    [library] = prefix.glob("lib/toolkit/bundled/libXNNPACK*")
    library.unlink()
    assert library.name in call(*plan, "--target-profile", "xnnpack", succeeds=False)
    projects.assert_is_complete_and_works(prefix, folder)


def check_the_wheel(wheel, folder):
    venv = folder / "my venv"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    # With the NumPy of the tests, pip downloads nothing.
    [site] = venv.glob("lib/python*/site-packages")
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (site / path.name).symlink_to(path)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    call(*pip, "install", "--no-index", wheel)
    installed_wheel.assert_follows_the_manual(venv, folder / "work")
    assert (site / "toolkit_nn" / "py.typed").is_file()


def test_the_wheel_and_the_tarball_work_anywhere(tmp_path):
    """One test, so that no two processes build in the checkout at once."""
    call(ROOT / "scripts" / "package.sh", "my packages", folder=tmp_path)
    tarball, wheel = sorted((tmp_path / "my packages").iterdir())
    version = tarball.name.split("-")[1]
    assert wheel.name.startswith(f"toolkit_nn-{version}-py3-none-manylinux_2_35_")
    check_the_tarball(tarball, tmp_path / "tarball")
    check_the_wheel(wheel, tmp_path / "wheel")


def test_pip_names_every_library_that_is_missing(tmp_path):
    settings = [f"build-dir={tmp_path}", "cmake.define.TOOLKIT_PROTOZERO_DIR=OFF"]
    for package in ("Boost", "FlatBuffers", "nlohmann_json"):
        settings.append(f"cmake.define.CMAKE_DISABLE_FIND_PACKAGE_{package}=ON")
    pip = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", ROOT]
    flags = [f"--config-settings={setting}" for setting in settings]
    message = call(*pip, *flags, folder=tmp_path, succeeds=False).partition("cannot be built")[2]
    for name in ("libboost-dev", "flatbuffers-compiler", "nlohmann-json3-dev", "libprotozero-dev"):
        assert name in message
