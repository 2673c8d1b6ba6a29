"""Every command from the README to the plugin guide works, and prints what its page quotes."""

import re

import numpy as np
import pytest

from support import onnx_models, pages, projects
from support.onnx_models import floats, node
from support.paths import ROOT
from support.random_graph import random_model

PATH = [
    "README.md",
    "docs/tutorial.md",
    "docs/does-not-fit.md",
    "docs/your-firmware.md",
    "docs/how-it-works.md",
    "docs/writing-a-plugin.md",
]
README, TUTORIAL, BUDGETS, FIRMWARE, METHOD, PLUGIN = PATH


@pytest.mark.slow
@pytest.mark.parametrize("page", [README, BUDGETS, METHOD])
def test_a_page_that_needs_only_the_examples(page, tmp_path):
    pages.follow(page, tmp_path)


@pytest.mark.slow
def test_the_tutorial_takes_the_readers_models_to_the_emulator(tmp_path):
    random_model(seed=1, kinds=["conv", "depthwise", "pad"]).save(tmp_path / "model.tflite")
    layers = [node("Conv", "x w", "c"), node("Relu", "c", "y")]
    model = onnx_models.model_of(layers, {"x": floats(1, 3, 12, 12)}, {"w": floats(4, 3, 3, 3)})
    onnx_models.save(model, tmp_path)
    printed = "".join(pages.follow(TUTORIAL, tmp_path))
    for name in ("model.tflite", "model.onnx"):
        assert f"Measured {name} for my-board on QEMU: the outputs match" in printed


@pytest.mark.slow
def test_the_readers_main_gives_tflms_answer_on_the_host_and_the_emulator(tmp_path):
    scores = np.frombuffer(projects.expected_scores(), np.int8)
    answer = f"It is a {scores.argmax()}, with probability {(int(scores.max()) + 128) / 256:.3f}.\n"
    assert "".join(pages.follow(FIRMWARE, tmp_path)).count(answer) == 2


@pytest.mark.slow
def test_the_plugin_guide_needs_only_an_installation(tmp_path):
    prefix = projects.install(tmp_path / "my prefix")
    pages.follow(PLUGIN, tmp_path, prefix / "bin")


def test_the_plugin_guide_quotes_the_template():
    source = (ROOT / "sdk/template/acme.c").read_text()
    excerpts = pages.code_blocks(PLUGIN, "c")
    assert excerpts
    for excerpt in excerpts:
        assert " ".join(excerpt.split()) in " ".join(source.split())


def test_the_packages_to_install_are_those_that_the_tests_run_with():
    commands = "".join(block for page in PATH for block in pages.code_blocks(page, "sh"))
    wanted = " ".join(re.findall(r"^sudo apt install (.*)", commands, re.M)).split()
    installed = re.split(r"[\s()]+", (ROOT / "scripts/common.sh").read_text())
    assert wanted
    assert set(wanted) <= set(installed)


def test_each_page_ends_by_pointing_to_the_next():
    for page, following in zip(PATH, [*PATH[1:], "docs/reference/README.md"], strict=True):
        last_section = (ROOT / page).read_text().rpartition("\n## ")[2]
        link = re.search(r"\]\((.*?)\)", last_section)[1]
        assert (ROOT / page).parent / link == ROOT / following


def test_a_quote_may_leave_out_only_what_it_marks():
    for quote in ("a\nb\nc\n", "a\n...\n", "...\nb\n...\n"):
        assert pages.is_quoted_from(quote, "a\nb\nc\n")
    for quote in ("a\nc\n", "b\n...\n", "...\nb\n", "...\n.\n"):
        assert not pages.is_quoted_from(quote, "a\nb\nc\n")
