"""A model that is a C array is read as it is. Any other file is named for what it is."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pytest

from support import cli, small_models
from support.paths import EXAMPLE

MODEL = EXAMPLE.read_bytes()


def listed(data=MODEL, form="0x{:02x}".format, separator=", "):
    lines = (separator.join(map(form, data[at : at + 12])) for at in range(0, len(data), 12))
    return f"{separator}\n  ".join(lines)


def as_strings(form):
    lines = ("".join(map(form, MODEL[at : at + 16])) for at in range(0, len(MODEL), 16))
    return "const char model[] =\n" + "\n".join(f'  "{line}"' for line in lines) + ";\n"


XXD = f"unsigned char m_tflite[] = {{\n  {listed()}\n}};\nunsigned int m_len = {len(MODEL)};\n"
ARDUINO = f"""/* Copyright: it's {{ours}} */
#include "model.h"
#ifdef __has_attribute
#define ALIGN __attribute__((aligned(4)))
#else
#error Can't align this
#endif
// const unsigned char older[] = {{{listed(MODEL[:40]).replace(chr(10), "")}}};
const float scales[] = {{0.5f, 1e-3}};
const uint8_t labels[] = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
namespace {{
alignas(8) const unsigned char g_model[{len(MODEL)}] ALIGN PROGMEM = {{  // the model
  {listed(form="0X{:02X}U".format, separator=" /* , */,")},
}};
}}
"""

SOURCES = {
    "xxd": XXD.encode(),
    "xxd from a pipe": f"  {listed()}\n".encode(),
    "arduino": ARDUINO.encode(),
    "windows": b"\xef\xbb\xbf" + ARDUINO.replace("\n", "\r\n").encode(),
    "powershell": XXD.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": b"\xfe\xff" + XXD.encode("utf-16-be"),
    "latin-1": b"// \xa9 2024\n" + XXD.encode(),
    "decimal": f"uint8_t m[]={{{listed(form=str, separator=',')}}};".encode(),
    "octal": f"uint8_t m[]={{{listed(form='0{:o}'.format)}}};".encode(),
    "signed": f"int8_t m[] = {{{listed(np.frombuffer(MODEL, np.int8), str)}}};".encode(),
    "casts": f"char m[] = {{{listed(form='(char)0x{:x}'.format)}}};".encode(),
    "characters": ("char m[] = {" + listed(form="'\\x{:x}'".format) + "};").encode(),
    "std::array": f"std::array<uint8_t, {len(MODEL)}> m{{{{{listed()}}}}};".encode(),
    "macro": ("#define M {" + listed().replace("\n", "\\\n") + "}\n").encode(),
    "hex strings": as_strings("\\x{:02x}".format).encode(),
    "mixed strings": as_strings(
        lambda b: chr(b) if bytes([b]).isalnum() else "\\n" if b == 10 else f"\\{b:03o}"
    ).encode(),
    "the same twice": (XXD + XXD).encode(),
}


def planned_for_tflm(model, folder):
    cli.toolkit("plan", model, "--target-profile", "mcu", "-o", folder / "planned.tflite")
    return (folder / "planned.tflite").read_bytes()


@pytest.mark.parametrize("style", SOURCES)
def test_an_array_gives_what_its_file_gives(style, tmp_path):
    (tmp_path / "model.h").write_bytes(SOURCES[style])
    assert planned_for_tflm(tmp_path / "model.h", tmp_path) == planned_for_tflm(EXAMPLE, tmp_path)


def test_emit_leaves_the_header_that_it_reads(tmp_path):
    (tmp_path / "model.h").write_text(XXD)
    flags = ["--target-profile", "mcu", "-o", tmp_path]
    cli.toolkit("emit", tmp_path / "model.h", *flags, exit_code=cli.BAD_INPUT)
    assert (tmp_path / "model.h").read_text() == XXD


@pytest.mark.parametrize(
    "command", [["rewrite"], ["plan", "--target-profile", "mcu", "--runtime", "tflm"]]
)
def test_no_binary_model_replaces_a_source(command, tmp_path):
    source = tmp_path / "model.cc"
    source.write_text(XXD)
    cli.toolkit(*command, source, "-o", source, exit_code=cli.WRONG_USAGE)
    cli.toolkit(*command, EXAMPLE, "-o", source, exit_code=cli.BAD_INPUT)
    assert source.read_text() == XXD


def refusal(path):
    message = cli.toolkit("inspect", path, exit_code=cli.BAD_INPUT).stderr
    assert str(path) in message
    return message


def test_two_models_are_both_named(tmp_path):
    other = small_models.chain(2).save(tmp_path / "other.tflite").read_bytes()
    (tmp_path / "m.cc").write_text(f"char other[] = {{{listed(other)}}};\n{XXD}")
    assert "in the array 'other' on line 1 and the array 'm_tflite'" in refusal(tmp_path / "m.cc")


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, MODEL)
    return content.getvalue()


def tarred():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        archive.add(EXAMPLE, "model.tflite")
    return content.getvalue()


NO_MODELS = {
    "the file ends before it does": XXD[:2000].encode(),
    "line 3 has '0x100' where": XXD.replace(",", ", 0x100,", 13)
    .replace(" 0x100,", "", 12)
    .encode(),
    "where a byte or a comma belongs": XXD.replace(", \n", "\n", 1).encode(),
    "has '#if'": XXD.replace(", \n", ",\n#if A\n", 1).encode(),
    "none of the arrays": b"int a[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};",
    "give the .c, .cc or .cpp": b'#include "tensorflow/x.h"\nextern const unsigned char g_model[];',
    "give that .tflite": b'INCBIN(incbin_learn_5, "tflite-model/learn_5.tflite");',
    "Keras .h5 model, not a .tflite, .circle or .onnx model; conv": b"\x89HDF\r\n\x1a\n"
    + bytes(99),
    "a Keras .keras archive": zipped("metadata.json", "config.json", "model.weights.h5"),
    "a PyTorch file": zipped("model/data.pkl", "model/version"),
    "a zip archive, not": zipped("model.tflite"),
    "a gzip file": gzip.compress(MODEL),
    "a tar archive": tarred(),
    "an ExecuTorch program": b"\x1c\0\0\0ET12" + bytes(99),
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "an HTML page": b"\n\n\n<!DOCTYPE html>\n<html><body>model.tflite</body></html>",
    "the ONNX model has no graph": b"\x08\x08\x12\x07pytorch\x1a\x032.1",
    "expected 'TFL3' or 'CIR0' at byte 4": b"just some words, in a line",
}


@pytest.mark.parametrize("cause", NO_MODELS)
def test_the_refusal_names_the_cause(cause, tmp_path):
    (tmp_path / "model.tflite").write_bytes(NO_MODELS[cause])
    assert cause in refusal(tmp_path / "model.tflite")


def test_folders(tmp_path):
    assert "this is a folder" in refusal(tmp_path)
    (tmp_path / "saved_model.pb").touch()
    assert "from_saved_model" in refusal(tmp_path)
