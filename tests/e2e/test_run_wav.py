"""`toolkit run` takes a .wav as recorders and converters write it."""

import struct
import wave

import numpy as np
import pytest

from support import cli, wav
from support.model import Model, Options, Quantization, Subgraph, Tensor

# Eight bits hold each of these, so every encoding gives the same numbers.
REAL = np.array([-128, 127, 0, 1, -1, 64, -37, 90, 5]) / 128
PCM = (REAL * 32768).astype("int16")
STEREO = np.stack([REAL, REAL[::-1]], 1)
CLEAN = wav.encode(REAL)


@pytest.fixture
def run(tmp_path):
    """Gives what a model's input got, or else nothing, and all that was printed."""

    def call(content, shape=(1, 9), dtype="int16", scale=None, flags=(), exit_code=cli.DONE):
        quantization = scale and Quantization((scale[0],), (scale[1],))
        graph = Subgraph([Tensor(shape, dtype, quantization)])
        same, options = Tensor(shape, dtype, quantization), Options("Reshape", new_shape=shape)
        graph.outputs = [graph.add("RESHAPE", graph.inputs, same, options)]
        (tmp_path / "in.WAV").write_bytes(content)
        result = cli.toolkit(
            *["run", Model([graph]).save(tmp_path / "m.tflite"), "--target-profile", "mcu", *flags],
            *["--input", tmp_path / "in.WAV", "--output", tmp_path / "out.npy"],
            exit_code=exit_code,
        )
        got = np.load(tmp_path / "out.npy") if exit_code == cli.DONE else None
        return got, result.stdout + result.stderr

    return call


def patched(content, at, form, value):
    return content[:at] + struct.pack(form, value) + content[at + struct.calcsize(form) :]


def test_a_file_of_python_s_own_writer_gives_its_numbers_and_its_rate(run, tmp_path):
    with wave.open(str(tmp_path / "python.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((PCM + 3).tobytes())
    got, printed = run((tmp_path / "python.wav").read_bytes())
    assert got.tolist() == [(PCM + 3).tolist()]
    assert "9 samples at 8,000 Hz" in printed
    assert "arning" not in printed


RF64 = wav.encode(
    REAL,
    before=wav.chunk(b"ds64", struct.pack("<QQQI", 0, 18, 9, 0)),
    after=wav.chunk(b"LIST", bytes(30)),
    open_size=0xFFFFFFFF,
)
TAGS = wav.chunk(b"LIST", b"INFO" + wav.chunk(b"ISFT", b"a recorder"))
PIPED = wav.encode(REAL, open_size=0x7FFF0000)
FORMS = {
    **{encoding: wav.encode(REAL, encoding) for encoding in wav.ENCODINGS},
    **{f"extensible {e}": wav.encode(REAL, e, extensible=True) for e in ("pcm24", "float32")},
    "more chunks": wav.encode(
        REAL, "pcm8", before=wav.chunk(b"LIST", b"odd"), after=wav.chunk(b"id3 ", bytes(40))
    ),
    "no padding": wav.encode(REAL, before=wav.chunk(b"LIST", b"odd", 3)),
    "a space for padding": wav.encode(REAL, before=wav.chunk(b"LIST", b"odd ", 3)),
    "piped without padding": wav.encode(REAL, before=wav.chunk(b"LIST", b"odd", 3), open_size=0),
    "piped with tags": PIPED + TAGS,
    "piped with the header again": PIPED + wav.chunk(b"cue ", bytes(4)) + TAGS + CLEAN[:44],
    "an id3v1 tag": CLEAN + b"TAG" + b" " * 125,
    "zeros to the end of a sector": CLEAN.ljust(512, b"\0"),
    "data first": CLEAN[:12] + CLEAN[36:] + CLEAN[12:36],
    "rf64": b"RF64" + RF64[4:],
    **{f"piped {n:x}": wav.encode(REAL, open_size=n) for n in (0, 0x7FFFF000, 0xFFFFFFFF)},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_samples(run, form):
    got, printed = run(FORMS[form])
    assert got.tolist() == [PCM.tolist()]
    assert "holds 9 samples" in printed
    assert "arning" not in printed


@pytest.mark.parametrize(
    ("dtype", "scale", "expected"),
    [
        ("float32", None, REAL),
        ("int32", None, REAL * 2**31),
        ("uint8", None, REAL * 128 + 128),
        ("int16", (1.0, 0), PCM),
        ("int16", (2**-14, 0), REAL * 2**14),
        ("int8", (1 / 64, 3), np.trunc(REAL * 64 + np.sign(REAL) / 2) + 3),
    ],
)
def test_the_input_s_type_sets_the_scale(run, dtype, scale, expected):
    assert run(CLEAN, [9], dtype, scale)[0].tolist() == expected.tolist()


def test_finer_samples_are_rounded_and_louder_ones_clamped(run):
    got, printed = run(wav.encode(np.array([0.6 / 32768, -1.4 / 32768, 1, -1.5]), "float32"), [4])
    assert got.tolist() == [1, -1, 32767, -32768]
    assert "1 of 4 samples lie outside -1 to 1" in printed


def test_floats_on_the_scale_of_integers_get_a_warning(run):
    got, printed = run(wav.encode(PCM, "float32"), dtype="float32")
    assert got.tolist() == [PCM.tolist()]
    assert "8 of 9 samples lie outside -1 to 1" in printed


def test_samples_that_spell_a_chunk_s_name_stay_samples(run):
    spelled = b"LIST" + struct.pack("<I", 2) + bytes([1, 2, 3, 4])
    got = run(PIPED + spelled, [15])[0]
    assert got.tobytes() == PCM.tobytes() + spelled


@pytest.mark.parametrize(("more", "count"), [(PCM.tobytes(), 18), (CLEAN, 62)])
def test_sound_that_the_header_does_not_count_gets_a_warning(run, more, count):
    got, printed = run(CLEAN + more)
    assert got.tolist() == [PCM.tolist()]
    assert f"goes on for {count} bytes after the size" in printed


def test_channels_go_where_the_input_has_them(run):
    file = wav.encode(STEREO)
    assert run(file, [1, 9, 2], "float32")[0].tolist() == [STEREO.tolist()]
    got = run(file, [1, 2, 5], "float32", flags=["--frame-step", 4])[0]
    assert got.tolist() == [STEREO[:5].T.tolist(), STEREO[4:].T.tolist()]
    got, printed = run(file, [9, 1], "float32")
    assert got.ravel().tolist() == STEREO.mean(1).tolist()
    assert "gets the mean of 2" in printed


def test_a_recording_is_cut_into_frames(run):
    got, printed = run(CLEAN, [1, 4])
    assert got.tolist() == PCM[:8].reshape(2, 4).tolist()
    assert "2 frames of 4, one every 4, which leaves the last 1." in printed
    got, printed = run(CLEAN, [1, 5], flags=["--frame-step", 2])
    assert got.tolist() == [PCM[at : at + 5].tolist() for at in (0, 2, 4)]
    assert "3 frames of 5, one every 2." in printed


def test_a_file_that_is_cut_short_is_filled_up_with_warnings(run):
    got, printed = run(CLEAN[:-3])
    assert got.tolist() == [[*PCM[:7].tolist(), 0, 0]]
    assert "ends before the size that its header gives" in printed
    assert "the last 2 are silence" in printed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"ID3\4" + bytes(60), "an MP3 file"),
        (b"\0\0\0\x18ftypM4A " + bytes(60), "an MP4 or M4A file; convert it"),
        (PCM.tobytes(), "If it is bare samples, name it .bin"),
        (CLEAN[:30], "'fmt' chunk is too short"),
        (CLEAN[:36], "no 'data' chunk"),
        (patched(CLEAN, 20, "<H", 7), "mu-law"),
        (patched(CLEAN, 22, "<H", 0), "no channels"),
        (patched(CLEAN, 32, "<H", 4), "4 bytes for 1 channel of 16 bits"),
        (wav.encode(REAL[:0], after=wav.chunk(b"LIST", bytes(40))), "holds no samples"),
        (wav.encode(np.array([0, np.nan]), "float32"), "sample 1 is nan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named_with_the_cause(run, content, cause):
    printed = run(content, exit_code=cli.BAD_INPUT)[1]
    assert "in.WAV: " in printed
    assert cause in printed


@pytest.mark.parametrize(("shape", "scale"), [([1, 3, 3], (0.01, 0)), ([1, 9], (0.1, -128))])
def test_a_model_that_takes_features_refuses_samples(run, shape, scale):
    assert "run their front end first" in run(CLEAN, shape, "int8", scale, exit_code=1)[1]
