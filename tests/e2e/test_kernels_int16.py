"""The int16 functions that only LiteRT has, and what TFLM runs beside its usual operators."""

import numpy as np
import pytest

from support import cli, corpus, litert
from support.flatbuffer import unpack
from support.model import Model, Options, Quantization, Subgraph, Tensor, constant
from support.operator_cases import Cases, on_tflm
from support.operator_samples import sample_model
from support.run import run_model

EVERY_VALUE = np.arange(-32768, 32768)

# For each function: the spans of the input and of the output that are tried.
SPANS = {
    "EXP": [(4, 16), (16, 3000), (8, 2)],
    "GELU": [(3, 3), (16, 16), (40, 8)],
    "LOG": [(4, 16), (200, 20), (1, 4)],
    "RSQRT": [(4, 16), (200, 4), (0.1, 100)],
    "SQRT": [(8, 4), (200, 20), (1, 0.5)],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SPANS)
def test_a_function_matches_litert_on_every_value(name, tmp_path):
    cases = Cases(name, tmp_path)
    values = abs(EVERY_VALUE[1:]) if name.endswith("SQRT") else EVERY_VALUE
    for spans in SPANS[name]:
        for approximate in (False, True) if name == "GELU" else (False,):
            x, y = cases.given(values, "int16"), cases.output(values.shape, "int16", spans[1])
            x.quantization = cases.quantization("int16", spans[0])
            cases.add(
                name, [x], y, options=Options("Gelu", approximate=True) if approximate else None
            )
    cases.check(litert.run)


def test_the_magnitude_of_plain_integers_matches_tflm(tmp_path):
    cases = Cases("ABS", tmp_path)
    x = cases.given(EVERY_VALUE, "int16")
    x.quantization = None
    cases.add("ABS", [x], Tensor(x.shape, "int16"))
    cases.check(on_tflm)


def test_negation_rescales_and_saturates(tmp_path):
    x, y = (Tensor([4], "int16", Quantization((scale,), (0,))) for scale in (0.5, 0.25))
    graph = Subgraph([x], [y, Tensor([4], "int16", x.quantization)])
    for output in graph.outputs:
        graph.add("NEG", [x], output)
    model = Model([graph]).save(tmp_path / "m.tflite")
    doubled, same = run_model(model, [np.array([-32768, -7, 0, 20000], "int16")])
    assert doubled.tolist() == [32767, 14, 0, -32768]
    assert same.tolist() == [32767, 7, 0, -20000]


@pytest.mark.slow
def test_division_matches_litert(tmp_path):
    cases = Cases("int16 pairs", tmp_path)
    for shape in cases.shapes():
        for other in shape, shape[-1:]:
            # LiteRT shifts by more than 31 bits for the tiniest quotients.
            a, b = (
                cases.given(
                    cases.random.integers(500, 32768, s) * cases.random.choice([-1, 1], s), "int16"
                )
                for s in (shape, other)
            )
            cases.add("DIV", [a, b], cases.output(shape, "int16", 16), options=Options("Div"))
    cases.check(litert.run)


def test_ones_dense_layer_with_int16_weights_is_exact():
    model = corpus.shared("models/circle/fc_int16.circle")
    root = unpack(model.read_bytes())
    graph = root.subgraphs[0]
    x, weights, bias, y = (graph.tensors[i] for i in (*graph.operators[0].inputs, *graph.outputs))
    matrix = np.frombuffer(bytes(root.buffers[weights.buffer].data), "int16").reshape(weights.shape)
    given = np.random.default_rng(0).integers(-3000, 3000, x.shape).astype("int16")
    sums = given.astype(int) @ matrix.T + np.frombuffer(
        bytes(root.buffers[bias.buffer].data), "int32"
    )
    x_scale, w_scale, y_scale = (float(t.quantization.scale[0]) for t in (x, weights, y))
    real = np.clip(sums * x_scale * w_scale / y_scale, -32768, 32767)
    # The factor has 15 bits, as in LiteRT.
    np.testing.assert_allclose(run_model(model, [given], "mcu", "--check")[0], real, 2**-15, 0.5)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_common_shapes_match_tflm(dtype, tmp_path):
    cases = Cases(dtype, tmp_path)
    for a, b in ([4, 1, 3], [5, 1]), ([1], [2, 1, 7, 1]), ([6, 0], [6, 1]):
        shapes = [cases.given(a, dtype), constant(b, dtype)]
        cases.add("BROADCAST_ARGS", shapes, Tensor([max(len(a), len(b))], dtype))
    cases.check(on_tflm)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32", "int64", "bool"])
def test_native_has_every_sample_that_tflm_has(dtype, tmp_path):
    model = tmp_path / "samples.tflite"
    model.write_bytes(sample_model(dtype))

    def supported(runtime):
        flags = "--allow-unsupported", "--strategy", "greedy-by-size", "--runtime", runtime
        return {
            (s["index"], s["operator"])
            for s in cli.plan(model, "mcu", *flags)["steps"]
            if s["plugin"]
        }

    assert supported("tflm")
    assert supported("tflm") - supported("native") == set()
