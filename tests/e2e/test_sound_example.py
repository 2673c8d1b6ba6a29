"""The commands of docs/reference/sound.md take the example's recording to TFLM's answers."""

import wave
from types import SimpleNamespace

import numpy as np
import pytest

from support import pages, tflm
from support.paths import ROOT

pytestmark = pytest.mark.slow

FOLDER = ROOT / "examples" / "sound"
PAGE = "docs/reference/sound.md"
CLASSES = ["background", "rising whistle", "falling whistle", "knocking"]


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """It gives the folder in which the page was followed, and what its blocks printed."""
    folder = tmp_path_factory.mktemp("sound")
    run, emit, measure = pages.follow(PAGE, folder)
    return SimpleNamespace(folder=folder, run=run, emit=emit, measure=measure)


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


def test_two_runs_give_tflm_s_features_and_probabilities(followed, on_tflm):
    features, probabilities = on_tflm
    assert "On 169 windows, every output equals" in followed.run
    assert np.load(followed.folder / "out/features.npy").tolist() == features.tolist()
    scores = np.loadtxt(followed.folder / "out/scores.csv", "float32", delimiter=",")
    assert scores.tolist() == probabilities.tolist()


def test_the_main_hears_each_sound_when_tflm_does(followed, on_tflm):
    changes = [(0.0, "background")]
    for window, label in np.argwhere(on_tflm[1] > 0.9):
        if CLASSES[label] != changes[-1][1]:
            changes.append(((window + 32) / 50, CLASSES[label]))
    heard = [change for change in changes if change[1] != "background"]
    assert [name for _, name in heard] == CLASSES[1:]
    for (time, _), start in zip(heard, (0.7, 1.9, 3.1), strict=True):
        assert start < time < start + 0.5

    lines = "".join(f"{time:.2f} s: {name}\n" for time, name in changes[1:])
    assert followed.emit.endswith(lines)


def test_both_models_give_the_host_s_results_on_the_emulated_board(followed):
    assert followed.measure.count("on QEMU: the outputs match the host's") == 2
