"""The package's commands, and the plugins that other packages bring."""

import os
import shutil
import signal
import subprocess
import sys
import tomllib

import pytest

from support import cli
from support.paths import BUILD, EXAMPLE, ROOT
from support.python import environment, python

PLAN = f"""if True:
    import sys, toolkit_nn
    plan = toolkit_nn.plan({str(EXAMPLE)!r}, sys.argv[1])
    print(*sorted({{step["plugin"] for step in plan.steps}}))
"""


def add_distribution(site, name, groups):
    """Writes what pip would, of a distribution with these entry points."""
    folder = site / f"{name}-1.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    lines = [
        line
        for group, entries in groups.items()
        for line in (f"[{group}]", *map(" = ".join, entries.items()))
    ]
    (folder / "entry_points.txt").write_text("\n".join(lines))


def test_the_command_is_the_program(tmp_path):
    arguments = ["plan", EXAMPLE, "--target-profile", "mcu", "--budget", 1000]
    expected = cli.toolkit(*arguments, exit_code=3)
    done = python("-m", "toolkit_nn", *arguments, folder=tmp_path, exit_code=3)
    assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)
    script = "import toolkit_nn.__main__ as m, sys; assert 'numpy' not in sys.modules; "
    done = python("-c", script + "m.circle_execution_plan()", "--help", folder=tmp_path)
    assert done.stdout == cli.toolkit("--help", program="circle_execution_plan").stdout


def test_the_command_ends_quietly_when_its_reader_has():
    command = [sys.executable, "-m", "toolkit_nn", "--man-page"]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, env=environment(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.stderr, done.returncode) == (b"", -signal.SIGPIPE)


def test_a_broken_entry_point_gives_a_warning_and_hides_nothing(tmp_path):
    entries = {"gone": "no.such.package", "odd": "json:loads"}
    add_distribution(tmp_path, "vendor", {"toolkit_nn.plugins": entries})
    for arguments in (["-c", PLAN, "mcu"], ["-m", "toolkit_nn", "targets"]):
        done = python(*arguments, folder=tmp_path, path=(tmp_path,))
        assert "mcu" in done.stdout
        assert all(f"the plugin {name!r} is left out" in done.stderr for name in entries)


@pytest.mark.slow
def test_the_template_is_a_wheel_that_the_command_and_the_functions_find(tmp_path):
    site = tmp_path / "site packages"
    package = shutil.copytree(ROOT / "python" / "toolkit_nn", site / "toolkit_nn")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", package / "prefix"], check=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    add_distribution(site, "toolkit_nn", project["entry-points"])

    def call(*arguments):
        return python(*arguments, folder=tmp_path, path=(site,)).stdout

    assert call("-m", "toolkit_nn", "--prefix") == f"{package / 'prefix'}\n"
    cmake_dir = call("-m", "toolkit_nn", "--cmake-dir").rstrip("\n")
    assert (site / cmake_dir / "ToolkitConfig.cmake").is_file()
    shutil.copytree(package / "prefix" / "share" / "toolkit" / "template", tmp_path / "acme")
    call("-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "--no-index", "./acme")
    (wheel,) = tmp_path.glob("toolkit_nn_acme-*-py3-none-*.whl")
    call("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)

    assert "acme-board" in call("-m", "toolkit_nn", "targets")
    assert "acme" in call("-c", PLAN, "acme-board").split()
