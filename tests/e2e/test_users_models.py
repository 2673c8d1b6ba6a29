"""Every public .tflite and every file of the Keras converter runs and is emitted, on `mcu` and
`cortex-m55`. test_run_corpus.py runs the public ones, and test_emit.py emits them for `mcu`."""

import numpy as np
import pytest

from support import corpus, emitted, firmware, litert
from support.flatbuffer import pack, unpack
from support.inputs import inputs_of
from support.operator_cases import assert_agree
from support.run import run_model

pytestmark = pytest.mark.slow

# test_kernels_hybrid.py has these.
ELSEWHERE = ("dense_hybrid", "activations_16x8", "conv3d_f32")
CONVERTED = sorted(corpus.shared("cases/keras").glob("*.tflite")) if corpus.TFLITE else []


def reference(model, folder):
    """Returns the flags that the model needs, inputs, and LiteRT's or Keras's outputs for them."""
    if model.with_suffix(".input.npy").exists():
        given, made = (np.load(model.with_suffix(f".{side}.npy")) for side in ("input", "output"))
        return [], [given], [made]
    flags = []
    if model.stem == "free_height_and_width_i8":
        resized = unpack(model.read_bytes())
        image = resized.subgraphs[0].tensors[resized.subgraphs[0].inputs[0]]
        image.shape = [1, 32, 32, image.shape[3]]
        flags = ["--input-shape", "x".join(map(str, image.shape))]
        model = folder / "resized.tflite"
        model.write_bytes(pack(resized))
    inputs = inputs_of(model)
    return flags, inputs, litert.run(model, inputs)


@pytest.mark.parametrize("profile", ["mcu", "cortex-m55"])
@corpus.each_model([model for model in CONVERTED if model.stem not in ELSEWHERE])
def test_a_converted_model_gives_the_reference_s_values(model, profile, tmp_path):
    flags, inputs, expected = reference(model, tmp_path)
    assert_agree(run_model(model, inputs, profile, "--check", *flags), expected, 1e-4)

    out = firmware.emit(model, profile, tmp_path / "out", *flags)
    if profile == "mcu":
        emitted.call("g++", *emitted.AS_CPP, "-fsyntax-only", out / "net.c")
        printed = emitted.run_folder(out, [inputs], ["-Og"])
    else:
        (printed,) = firmware.run_network(out, profile, [inputs]).outputs[0]
    assert_agree([np.frombuffer(printed, expected[0].dtype)], expected, 1e-4)


@corpus.each_model(corpus.RUNNABLE)
def test_a_public_model_is_emitted_for_cortex_m55(model, tmp_path):
    out = firmware.emit(model, "cortex-m55", tmp_path)
    board = firmware.BOARDS["cortex-m55"]
    compiler = ["arm-none-eabi-g++", *board.flags, f"-mfloat-abi={board.float_abi}", "-mthumb"]
    emitted.call(*compiler, *emitted.AS_CPP, "-fsyntax-only", out / "net.c")
