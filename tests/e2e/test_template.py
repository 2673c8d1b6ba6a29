"""The template plugin, built outside the checkout with an installed Toolkit alone."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from support import cli, tflm
from support.model import Model, Quantization, Subgraph, Tensor, constant
from support.paths import BUILD, EXAMPLE, ROOT

pytestmark = pytest.mark.slow

DIGIT = EXAMPLE.with_name("digit.npy")
WARNINGS = "-Wall -Wextra -Wpedantic -Werror"


def call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def assert_self_test_passes(folder):
    """The folder was emitted with --name net --self-test."""
    (folder / "main.c").write_text('#include "net.h"\nint main(void) { return net_self_test(); }\n')
    call("cc", "-std=c99", *WARNINGS.split(), *folder.glob("*.c"), "-lm", "-o", folder / "program")
    call(folder / "program")


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_the_template_plans_runs_and_emits(language, tmp_path):
    call("cmake", "--install", BUILD, "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    toolkit, build = prefix / "bin" / "toolkit", tmp_path / "build"
    source = shutil.copytree(prefix / "share" / "toolkit" / "template", tmp_path / "acme")
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DACME_LANGUAGE={language}"]
    settings.append(f"-DCMAKE_{language}_FLAGS={WARNINGS}")
    call("cmake", "-S", source, "-B", build, "-G", "Ninja", *settings)
    call("cmake", "--build", build)
    assert str(ROOT / "sdk") not in (build / "build.ninja").read_text()

    def dense_step(profile, *flags):
        printed = call(toolkit, "plan", EXAMPLE, "--target-profile", profile, "--json", "-", *flags)
        (step,) = (
            step
            for step in json.loads(printed)["steps"]
            if step.get("members", [step])[0]["operator"] == "FULLY_CONNECTED"
        )
        return step

    step = dense_step("acme-board", "--plugin-path", build)
    assert (step["kernel"], step["scratch_bytes"]) == ("acme_dense", 2 * 4 * 4 * 16)

    report = call(toolkit, "check-plugin", build / "acme.so", "--model", EXAMPLE, "--json", "-")
    passed = {entry["name"] for entry in json.loads(report)["checks"] if entry["verdict"] == "pass"}
    assert {"options", "malformed", "results", "scratch", "networks"} <= passed

    # Once it is installed beside Toolkit, it needs no flag. A user's profile extends its own.
    call("cmake", "--install", build, "--prefix", prefix)
    shutil.rmtree(build)
    assert "acme-board" in call(toolkit, "targets")
    plugins = [{"name": "acme", "options": {"max_depth": 8}}, "mcu"]
    narrow = cli.write_json(tmp_path / "narrow.json", {"extends": "acme-board", "plugins": plugins})
    assert dense_step(narrow)["fallbacks"][0]["reason"] == "a row is longer than max_depth"

    mine = cli.write_json(tmp_path / "mine.json", {"extends": "acme-board", "alignment": 8})
    job = [EXAMPLE, "--target-profile", mine, "--input", DIGIT]
    call(toolkit, "run", *job, "--check", "--output", tmp_path / "scores.npy")
    (expected,) = tflm.run(EXAMPLE, [[np.load(DIGIT)]]).outputs[0]
    np.testing.assert_array_equal(np.load(tmp_path / "scores.npy"), expected)

    call(toolkit, "emit", *job, "-o", tmp_path / "out", "--name", "net", "--self-test")
    assert "acme_dense(&layer" in (tmp_path / "out" / "net.c").read_text()
    assert_self_test_passes(tmp_path / "out")


def test_a_plugin_built_on_the_frozen_headers_still_emits(tmp_path):
    graph, scale = Subgraph(), Quantization((0.5,), (0,))
    graph.inputs.append(x := Tensor([1, 2, 3, 4], "int8", scale))
    shape = constant([6, 4], "int32")
    graph.outputs.append(graph.add("RESHAPE", [x, shape], Tensor([6, 4], "int8", scale)))
    model = Model([graph]).save(tmp_path / "reshape.tflite")
    profile = cli.write_json(tmp_path / "old.json", {"plugins": ["faulty"]})
    flags = ["--plugin-path", BUILD / "tests" / "plugins" / "faulty", "--external-inputs"]
    flags += ["-o", tmp_path / "out", "--name", "net", "--self-test", "--no-rewrite"]
    cli.toolkit("emit", model, "--target-profile", profile, *flags)
    assert "/* from ABI 1 */" in (tmp_path / "out" / "net.c").read_text()
    assert_self_test_passes(tmp_path / "out")
