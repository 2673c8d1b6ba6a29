"""`run --hop` on recordings, against the whole model on TFLM."""

import json

import numpy as np
import pytest

from support import cli, sliding_models, wav
from support.sliding_models import by_width, flat, planar, spotter, two_sensors
from support.streams import Stream

MCU = ("--target-profile", "mcu")
each_model = pytest.mark.parametrize("build", sliding_models.QUANTISED)


def run(stream, *flags, exit_code=cli.DONE):
    return cli.toolkit("run", stream.slide.model, *MCU, *stream.flags, *flags, exit_code=exit_code)


def assert_takes(stream, *files):
    return stream.assert_run_gives_expected(files[0].parent, *MCU, *stream.flags, "--input", *files)


@each_model
@pytest.mark.parametrize("hop", [1, 3, 8])
def test_each_window_gives_the_whole_models_outputs(build, hop, tmp_path):
    stream = Stream(build(tmp_path), hop, 200, left_over=hop - 1)
    assert len(np.unique(stream.expected[-1], axis=0)) > 100
    printed = stream.assert_run_gives_expected(tmp_path, *MCU, *stream.flags, "--check")
    assert "On 200 windows, every output equals the whole model's." in printed
    assert ("of an unfinished hop" in printed) == (hop > 1)


def test_it_says_which_frames_make_each_window(tmp_path):
    stream = Stream(spotter(tmp_path), 3, 20, left_over=2)
    printed = run(stream, "--input", *stream.save(tmp_path)).stdout
    assert "for 23 hops of 3 frames" in printed
    assert "has 71 frames, which give 20 windows of 11. It ends with 2 frames" in printed
    rows = [line.split() for line in printed.splitlines() if line.startswith("  frames")]
    assert [(row[1], row[3]) for row in (rows[0], rows[-1])] == [("1", "11"), ("58", "68")]
    assert list(map(int, rows[-1][4:9])) == stream.expected[0][-1, 0].tolist()
    assert len(rows) == 10


def test_a_single_window_is_stacked_too(tmp_path):
    stream = Stream(spotter(tmp_path), 11, 1)
    assert stream.expected[0].shape == (1, 1, 5)
    stream.assert_run_gives_expected(tmp_path, *MCU, *stream.flags, "--check")


def quantization_of(stream, folder, name):
    run(stream, "--dump", folder / "dump")
    tensors = json.loads((folder / "dump" / "index.json").read_text())["tensors"]
    return next((t["scale"], t["zero_point"]) for t in tensors if t["name"] == name)


@pytest.mark.parametrize("build", [spotter, by_width, flat])
def test_every_form_of_a_recording_gives_the_same(build, tmp_path):
    stream = Stream(build(tmp_path), 2, 6)
    scale, zero = quantization_of(stream, tmp_path, "frames")
    (stored,) = stream.recording
    real = (stored.astype("float64") - zero) * scale
    by_frames = np.moveaxis(real, stream.slide.axis, 0).reshape(stream.frames, -1)
    arrays = [stored.squeeze(), real, np.asfortranarray(stored)]
    for array in arrays + [by_frames] * (build is flat):
        np.save(tmp_path / "in.npy", array)
        assert_takes(stream, tmp_path / "in.npy")
    for table in [by_frames] + [real.ravel()] * (build is flat):
        np.savetxt(tmp_path / "in.csv", table, delimiter=",")
        assert_takes(stream, tmp_path / "in.csv")


@each_model
def test_a_raw_file_holds_one_hop_after_another(build, tmp_path):
    stream = Stream(build(tmp_path), 2, 6)
    path = tmp_path / "in.bin"
    path.write_bytes(b"".join(map(stream.new_frames, range(stream.hops))))
    assert_takes(stream, path)
    path.write_bytes(path.read_bytes()[:-1])
    refusal = run(stream, "--input", path, exit_code=cli.BAD_INPUT).stderr
    assert "in.bin: it holds" in refusal
    assert "no whole number of" in refusal


@pytest.mark.parametrize("channels", [1, 2])
def test_a_wav_is_a_recording(channels, tmp_path):
    slide = flat(tmp_path, "float32") if channels == 1 else planar(tmp_path)
    stream = Stream(slide, 3, 20)
    samples = stream.recording[0].reshape(channels, -1).T
    path, made = tmp_path / "in.wav", tmp_path / "out.npy"
    path.write_bytes(wav.encode(np.concatenate([samples, samples[:2]]), "float32"))
    printed = run(stream, "--input", path, "--output", made, "--check").stdout
    np.testing.assert_allclose(np.load(made), stream.expected[0], rtol=1e-5, atol=1e-5)
    assert ("2 values of an unfinished frame" if channels == 1 else "unfinished hop") in printed

    path.write_bytes(wav.encode(samples[:8], "float32"))
    assert "the first output needs 12" in run(stream, "--input", path, exit_code=1).stderr


def test_outputs_can_be_real_values_in_a_table(tmp_path):
    stream = Stream(spotter(tmp_path), 2, 7)
    scale, zero = quantization_of(stream, tmp_path, "scores")
    made = tmp_path / "out.csv"
    run(stream, "--input", *stream.save(tmp_path), "--output", made, "--dequantize")
    expected = (stream.expected[0][:, 0].astype(int) - zero) * scale
    np.testing.assert_allclose(np.loadtxt(made, delimiter=","), expected, rtol=1e-6)


def test_a_dump_is_of_the_last_hop(tmp_path):
    stream = Stream(spotter(tmp_path), 2, 7, left_over=1)
    run(stream, "--input", *stream.save(tmp_path), "--dump", tmp_path / "dump")
    assert np.load(tmp_path / "dump" / "frames.npy").tobytes() == stream.new_frames(stream.hops - 1)
    assert (np.load(tmp_path / "dump" / "scores.npy") == stream.expected[0][-1]).all()


def test_without_input_it_makes_up_a_changing_recording(tmp_path):
    stream = Stream(spotter(tmp_path), 2, 1)
    printed = run(stream, "--check", "--repeat", 30, "--output", tmp_path / "out.npy").stdout
    assert "made up" in printed
    assert "On 30 windows, every output equals" in printed
    assert len(np.unique(np.load(tmp_path / "out.npy"), axis=0)) == 30


def test_the_check_fails_where_the_hops_are_not_the_models(tmp_path):
    """A plan that says that its model has no softmax is right in itself."""
    slide = sliding_models.classifier(tmp_path)
    plan = cli.plan(slide.model, "mcu", "--hop", 2, "--logits")
    plan["planned_for"]["logits"] = False
    path = cli.write_json(tmp_path / "plan.json", plan)
    cli.toolkit("run", slide.model, "--plan", path)
    made = tmp_path / "out.npy"
    failed = cli.toolkit(
        "run", slide.model, "--plan", path, "--check", "--output", made, exit_code=cli.BAD_INPUT
    )
    assert "on frames 1 to 11, output 'scores' differs from the whole model's" in failed.stderr
    assert not made.exists()


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((10, 6), "it holds 10 frames, and the first output needs 12: the window has 11"),
        ((11, 6), "fills by whole hops of 2"),
        ((0, 6), "it holds 0 frames"),
        ((6, 40), "a recording for 'frames' is int8[1,FRAMES,6,1]"),
        ((4, 11, 6), "one unbroken series"),
    ],
)
def test_a_wrong_recording_is_refused(shape, cause, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros(shape, "int8"))
    stream = Stream(spotter(tmp_path), 2, 1)
    refusal = run(stream, "--input", tmp_path / "in.npy", exit_code=cli.BAD_INPUT).stderr
    assert "in.npy: " in refusal
    assert cause in refusal


def test_inputs_must_be_as_long_as_each_other(tmp_path):
    stream = Stream(two_sensors(tmp_path), 1, 5)
    stream.recording[1] = stream.recording[1][:, 2:]
    refusal = run(stream, "--input", *stream.save(tmp_path), exit_code=cli.BAD_INPUT).stderr
    assert "in1.npy: it holds 11 frames, where" in refusal


@pytest.mark.parametrize(
    "flags", [["--reset-state"], ["--repeat", 2], ["--frame-step", 2]], ids=str
)
def test_flags_that_mean_nothing_for_a_recording_are_refused(flags, tmp_path):
    stream = Stream(spotter(tmp_path), 2, 2)
    refusal = run(stream, "--input", *stream.save(tmp_path), *flags, exit_code=cli.WRONG_USAGE)
    assert f"{flags[0]} cannot be used with --hop" in refusal.stderr
