"""The commands of docs/sound.md take the example's recording to TFLM's answers."""

import json
import os
import re
import subprocess
import wave

import numpy as np
import pytest

from support import tflm
from support.paths import BUILD, ROOT

pytestmark = pytest.mark.slow

FOLDER = ROOT / "examples" / "sound"
PAGE = (ROOT / "docs" / "sound.md").read_text()
RUN, EMIT, MEASURE = re.findall(r"^```sh\n(.*?)^```", PAGE, re.M | re.S)
CLASSES = ["background", "rising whistle", "falling whistle", "knocking"]


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "examples").symlink_to(FOLDER.parent)
    env = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}

    def call(commands):
        command = ["bash", "-eo", "pipefail", "-c", commands]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    return call


@pytest.fixture(scope="module")
def on_tflm():
    """It gives each frame's features, and each full window's probabilities."""
    with wave.open(str(FOLDER / "sounds.wav")) as file:
        steps = np.frombuffer(file.readframes(file.getnframes()), "int16").reshape(200, 160)
    frames = tflm.run(FOLDER / "front_end.tflite", [[step] for step in steps]).outputs
    features = np.stack([y for (y,) in frames])
    windows = [[features[None, at : at + 32, None]] for at in range(169)]
    scores = tflm.run(FOLDER / "sounds_int8.tflite", windows).outputs
    return features, (np.concatenate([y for (y,) in scores]) + 128.0) / 256


def test_two_runs_give_tflm_s_features_and_probabilities(shell, on_tflm, tmp_path):
    features, probabilities = on_tflm
    assert "On 169 windows, every output equals" in shell(RUN)
    assert np.load(tmp_path / "out/features.npy").tolist() == features.tolist()
    scores = np.loadtxt(tmp_path / "out/scores.csv", "float32", delimiter=",")
    assert scores.tolist() == probabilities.tolist()


def test_the_main_hears_each_sound_when_tflm_does(shell, on_tflm):
    changes = [(0.0, "background")]
    for window, label in np.argwhere(on_tflm[1] > 0.9):
        if CLASSES[label] != changes[-1][1]:
            changes.append(((window + 32) / 50, CLASSES[label]))
    heard = [change for change in changes if change[1] != "background"]
    assert [name for _, name in heard] == CLASSES[1:]
    for (time, _), start in zip(heard, (0.7, 1.9, 3.1), strict=True):
        assert start < time < start + 0.5

    lines = "".join(f"{time:.2f} s: {name}\n" for time, name in changes[1:])
    assert shell(EMIT).endswith(lines)
    assert f"```text\n{lines}```" in PAGE


def test_both_models_give_the_host_s_results_on_the_emulated_board(shell):
    for command in MEASURE.splitlines():
        assert json.loads(shell(command + " --json -"))["matches"] is True
