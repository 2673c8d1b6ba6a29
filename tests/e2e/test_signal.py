"""TFLM's Signal operators give TFLM's results, to the bit, with their state."""

import wave
from dataclasses import replace

import numpy as np
import pytest
from flatbuffers import flexbuffers

from support import cli, corpus, emitted, firmware, tflm
from support import signal_operators as signal
from support.model import Model, Subgraph, Tensor, constant
from support.run import run_model
from support.signal_cases import SignalModel

UNSHARED = ["--strategy", "greedy-by-size"]
SOUND, BANDS = Tensor([8], "int16"), Tensor([8], "uint32")


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return SignalModel(tmp_path_factory.mktemp("signal") / "m.tflite", seed=0, rounds=8)


def model_of(*operators):
    made = [y for op in operators for y in op.outputs]
    given = [x for op in operators for x in op.inputs if x.data is None and x not in made]
    return Model([Subgraph(given, list(operators[-1].outputs), list(operators))])


@pytest.mark.slow
def test_drawn_operators_on_the_host(drawn):
    assert not drawn.differences(emitted.run_in_toolkit(drawn.path, drawn.feeds, "mcu", *UNSHARED))


@pytest.mark.slow
def test_drawn_operators_as_emitted_c(drawn, tmp_path):
    folder = firmware.emit(drawn.path, "mcu", tmp_path, *UNSHARED)
    assert not drawn.differences(emitted.run_folder(folder, drawn.feeds))


def chain_with_state():
    """Each operator with state is here, and each one that may work in place."""
    operators = [signal.delay(Tensor([12], "int16"), 7)]

    def then(make, *arguments):
        operators.append(make(operators[-1].outputs[0], *arguments))
        return operators[-1].outputs

    then(signal.framer, 10, 4, True)
    then(signal.window, np.arange(10) * 400, 12)
    then(signal.overlap_add, 4)
    then(signal.stacker, 2, 0, 1)
    bits = then(signal.auto_scale)[1]
    then(signal.rfft, 40)
    then(signal.energy, 0, 21)
    then(signal.triangular_filters, [1, 3, 6, 10, 15, 21])
    then(signal.square_root, bits)
    noise = then(signal.spectral_subtraction)[1]
    then(signal.pcan, noise, np.arange(125, 0, -1), 6)
    then(signal.log, 64, 3)
    return model_of(*operators)


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """It gives the model, the inputs of six runs, and TFLM's outputs."""
    model = chain_with_state().save(tmp_path_factory.mktemp("chain") / "m.tflite")
    inputs = np.random.default_rng(0).integers(-9000, 9000, (6, 12)).astype("int16")
    outputs = np.stack([y for (y,) in tflm.run(model, [[x] for x in inputs]).outputs])
    assert len(np.unique(outputs)) > 12
    return model, inputs, outputs


@pytest.mark.parametrize("profile", ["mcu", "cortex-m55", "riscv32", "linux"])
def test_a_chain_in_shared_memory_passes_the_check(chain, profile):
    model, inputs, expected = chain
    (got,) = run_model(model, [inputs], profile, "--repeat", 6, "--check")
    assert got.tolist() == expected.tolist()


def test_a_reset_gives_the_first_run_again(chain):
    model, inputs, expected = chain
    (got,) = run_model(model, [inputs[[3, 0, 5, 0]]], "mcu", "--reset-state")
    assert got[1::2].tolist() == expected[[0, 0]].tolist()


def test_a_stored_plan_has_the_state(chain, tmp_path):
    model, inputs, expected = chain
    plan = cli.write_json(tmp_path / "plan.json", cli.plan(model, "mcu", "--runtime", "native"))
    (got,) = run_model(model, [inputs], "mcu", "--repeat", 6, "--plan", plan)
    assert got.tolist() == expected.tolist()


def test_outputs_without_stored_shapes_get_theirs(chain):
    _, inputs, expected = chain
    model = chain_with_state()
    for op in model.subgraphs[0].operators:
        for y in op.outputs:
            y.shape = []
    assert (
        run_model(model.to_bytes(), [inputs], "mcu", "--repeat", 6)[0].tolist() == expected.tolist()
    )


def with_options(op, **changed):
    options = flexbuffers.Loads(op.custom_options) | changed
    return replace(op, custom_options=bytes(flexbuffers.Dumps(options)))


def bank(bins=(0, 4), weights=(0, 4), widths=(4, 4)):
    return signal.filter_bank(BANDS, range(8), range(8), bins, weights, widths)


UNSAFE = [
    (bank(bins=(0, 5)), "band 1 lies outside"),
    (bank(weights=(-1, 4)), "band 0 lies outside"),
    (bank(bins=[0]), "must have num_channels + 1"),
    (signal.pcan(BANDS, Tensor([7], "uint32"), range(125), 6), "the noise estimate must have 8"),
    (signal.pcan(BANDS, replace(BANDS), range(124), 6), "must have 125 elements"),
    (signal.energy(SOUND, 0, 5), "end_index lies past the end"),
    (signal.rfft(SOUND, 4), "must not be longer than fft_length"),
    (signal.rfft(SOUND, 14), "no prime factor above 5"),
    (with_options(signal.irfft(SOUND), fft_length=8), "must have fft_length + 2"),
    (signal.framer(SOUND, 6, 3, True), "a whole number of frame steps"),
    (signal.framer(SOUND, 3, 4, True), "frame_size is missing or out of range"),
    (signal.stacker(SOUND, 1, 0, 3), "must not exceed the frames"),
    (signal.overlap_add(Tensor([1, 4]), 5), "must not exceed the size of a frame"),
    (signal.delay(SOUND, -1), "delay_length is missing or out of range"),
    (signal.spectral_subtraction(BANDS, num_channels=9), "must have 9 elements"),
]
BEYOND_OURS = [
    (signal.window(SOUND, range(3), 0), "a whole number of windows"),
    (signal.window(SOUND, range(8), 32), "shift must be below 32"),
    (signal.square_root(Tensor([8], "uint64"), constant(-1, "int32")), "from 0 to 31"),
    (signal.rfft(SOUND, 2**17), "at most 65,536"),
]


@pytest.mark.parametrize(("runtime", "wrong"), [("native", UNSAFE + BEYOND_OURS), ("tflm", UNSAFE)])
def test_what_would_leave_an_operand_is_refused(runtime, wrong, tmp_path):
    operators = [op for op, _ in wrong]
    given = list(dict.fromkeys(x for op in operators for x in op.inputs if x.data is None))
    graph = Subgraph(given, [y for op in operators for y in op.outputs], operators)
    model = Model([graph]).save(tmp_path / "m.tflite")
    plan = cli.plan(model, "mcu", "--runtime", runtime, "--allow-unsupported", *UNSHARED)
    steps = sorted(plan["steps"], key=lambda step: step["index"])
    for step, (_, cause) in zip(steps, wrong, strict=True):
        assert not step["kernel"]
        assert cause in step["fallbacks"][0]["reason"]


def test_run_time_values_that_would_leave_an_operand_fail_the_run(tmp_path):
    starts = Tensor([2], "int16")
    bands = replace(bank(), inputs=[*bank().inputs[:3], starts, *bank().inputs[4:]])
    roots = signal.square_root(Tensor([1], "uint64"), Tensor([], "int32"))
    for op, data in (
        (bands, bytes(32) + np.int16([0, 5]).tobytes()),
        (roots, bytes(8) + b"\x20\0\0\0"),
    ):
        (tmp_path / "in.bin").write_bytes(data)
        arguments = [model_of(op).save(tmp_path / "m.tflite"), "--input", tmp_path / "in.bin"]
        result = cli.toolkit("run", *arguments, "--target-profile", "mcu", exit_code=cli.BAD_INPUT)
        assert "out of range" in result.stderr


SPEECH_MAIN = r"""
#include <string.h>
#include "front.h"
#include "rig.h"
#include "words.h"

static int16_t samples[16000];
static int8_t features[49][40];

int main(void) {
  for (int recording = 0; recording < 4; ++recording) {
    rig_read(samples, sizeof samples);
    front_reset();
    for (int frame = 0; frame < 49; ++frame) {
      memcpy(front_input(0), samples + 320 * frame, front_input_bytes(0));
      if (front_invoke() != FRONT_OK) return 1;
      memcpy(features[frame], front_output(0), sizeof features[frame]);
    }
    memcpy(words_input(0), features, sizeof features);
    if (words_invoke() != WORDS_OK) return 2;
    rig_write(features, sizeof features);
    rig_write(words_output(0), words_output_bytes(0));
  }
  return 0;
}
"""
WORDS = ["silence", "noise", "yes", "no"]  # The model's classes are in this order.


@pytest.fixture(scope="module")
def speech():
    """It gives the two models, and each recording's samples with TFLM's features and scores."""
    front = corpus.shared("models/tflm_audio_preprocessor_int8.tflite")
    words = corpus.shared("models/tflm_micro_speech.tflite")
    recordings = {}
    for word in WORDS:
        path = corpus.shared(f"models/audio/{word}_1000ms.wav")
        with wave.open(str(path)) as file:
            samples = np.frombuffer(file.readframes(16000), "int16")
        frames = [[samples[None, at : at + 480]] for at in range(0, 49 * 320, 320)]
        features = np.stack([y for (y,) in tflm.run(front, frames).outputs])
        ((scores,),) = tflm.run(words, [[features.reshape(1, -1)]]).outputs
        recordings[path] = samples, features, scores
    return front, words, recordings


@pytest.mark.slow
def test_one_image_turns_recordings_into_tflm_s_features_and_answers(speech, tmp_path):
    front, words, recordings = speech
    for name, model in ("front", front), ("words", words):
        cli.toolkit("emit", model, "--target-profile", "cortex-m4", "-o", tmp_path, "--name", name)
    (tmp_path / "main.c").write_text(SPEECH_MAIN)
    sources = [tmp_path / f"{name}.c" for name in ("main", "front", "words")]
    image = firmware.build(sources, "cortex-m4", tmp_path / "speech.elf")
    made, _ = firmware.run(
        image, b"".join(samples.tobytes() for samples, *_ in recordings.values())
    )
    assert made == b"".join(x.tobytes() + y.tobytes() for _, x, y in recordings.values())
    answers = [WORDS[scores.argmax()] for *_, scores in recordings.values()]
    assert answers == ["silence", "silence", "yes", "no"]


def test_run_takes_a_recording_through_the_front_end(speech, tmp_path):
    front, _, recordings = speech
    path, (_, features, _) = list(recordings.items())[WORDS.index("yes")]
    files = ["--input", path, "--output", tmp_path / "features.npy"]
    cli.toolkit("run", front, "--target-profile", "mcu", *files, "--frame-step", 320)
    assert np.load(tmp_path / "features.npy").tolist() == features.tolist()
