"""TFLM_DECODE gives TFLM's values, and its weights stay compressed in flash."""

import numpy as np
import pytest

from support import cli, corpus, tflm
from support.coded_weights import by_huffman, by_lookup, by_pruning, decoding, with_decoded_inputs
from support.emitted import SANITIZED, assert_emitted_gives, run_folder
from support.firmware import emit
from support.firmware_checks import check_on_core
from support.float_math import Window
from support.inputs import inputs_of
from support.model import Model, Quantization, Subgraph, Tensor
from support.network import Network
from support.operator_cases import assert_agree, on_tflm
from support.run import run_model

pytestmark = pytest.mark.slow

TYPES = ("float32", "int8", "int16", "int32", "int64", "bool")


def drawn(cases, dtype, levels):
    """Some levels are far more common than others."""
    shape = [cases.integer(2, 7) for _ in range(cases.integer(1, 4))]
    palette = cases.values[cases.input([levels], dtype)]
    return palette[np.minimum(cases.random.geometric(min(4 / levels, 0.5), shape) - 1, levels - 1)]


def tensor_like(values, axis=None, zero_points=None):
    if axis is None:
        return Tensor(values.shape, values.dtype.name)
    points = (
        (0,) * values.shape[axis] if zero_points is None else tuple(zero_points.ravel().tolist())
    )
    return Tensor(values.shape, values.dtype.name, Quantization((0.5,) * len(points), points, axis))


def assert_decodes(encodings, folder):
    """Each is the codes, the output and its values. An operator decodes up to three."""
    pairs = [(encoded, output) for encoded, output, _ in encodings]
    operators = [decoding(*pairs[first : first + 3]) for first in range(0, len(pairs), 3)]
    model = Model([Subgraph([], [y for _, y in pairs], operators)]).save(folder / "m.tflite")
    expected = [values for _, _, values in encodings]
    assert_agree(tflm.run(model, [None], 1 << 20).outputs[0], expected, 0)
    assert_agree(run_model(model, [], "mcu", "--check"), expected, 0)
    found = run_folder(emit(model, "mcu", folder / "c"), [[]], ["-O0", *SANITIZED[1:]])
    assert found == b"".join(values.tobytes() for values in expected)


def test_look_up_tables(cases, tmp_path):
    encodings = []
    for dtype in TYPES:
        for bits in range(1, 8):
            values = drawn(cases, dtype, 2**bits)
            is_quantised = dtype not in ("float32", "bool")
            axis = (None, 0, values.ndim - 1)[bits % 3] if is_quantised else None
            encodings.append((by_lookup(values, bits, axis), tensor_like(values, axis), values))
    assert_decodes(encodings, tmp_path)


def test_pruning(cases, tmp_path):
    encodings = []
    for dtype in TYPES:
        values = drawn(cases, dtype, 99)
        values[cases.random.random(values.shape) < 0.6] = 0
        encodings.append((by_pruning(values), tensor_like(values), values))
    for is_last in False, True, False, True:
        values = drawn(cases, "int8", 99)
        axis = values.ndim - 1 if is_last else 0
        points = cases.random.integers(-9, 9, values.shape[axis]).astype("int8")
        points = points.reshape([-1 if i == axis else 1 for i in range(values.ndim)])
        values = np.where(cases.random.random(values.shape) < 0.5, points, values)
        encodings.append((by_pruning(values, points), tensor_like(values, axis, points), values))
    values = np.int8([5, -3, 5, 5, 0, 5, 5, 5, 7])
    encodings.append((by_pruning(values, 5), Tensor([9], "int8", Quantization((1,), (5,))), values))
    assert_decodes(encodings, tmp_path)


def test_huffman_codes(cases, tmp_path):
    encodings = []
    for dtype, entry_bytes in ("int8", 2), ("int8", 4), ("int16", 4):
        for first_bits, levels in (1, 1), (1, 30), (2, 5), (3, 200), (5, 60), (9, 200):
            values = drawn(cases, dtype, levels)
            encodings.append(
                (by_huffman(values, first_bits, entry_bytes), tensor_like(values), values)
            )
    assert_decodes(encodings, tmp_path)


def test_the_header_names_the_axis_of_tables_without_scales(cases, tmp_path):
    """TFLM's compressor writes these, and its kernel would take the first table for all."""
    values = cases.random.normal(size=(3, 2, 4)).astype("float32")
    pairs = [(by_lookup(values, 3, axis), tensor_like(values)) for axis in (0, 2)]
    model = Model([Subgraph([], [y for _, y in pairs], [decoding(*pairs)])])
    assert_agree(run_model(model.to_bytes(), []), [values, values], 0)


def compressed_network(folder):
    """Returns the model with plain weights, and with compressed ones."""
    random = np.random.default_rng(0)

    def weights(*shape):
        return random.choice([-1, -0.3, 0, 0, 0, 1], shape)

    network = Network("int8")
    x = network.input(random.normal(size=(1, 8, 8, 8)))
    x = network.conv(x, weights(32, 3, 3, 8), random.normal(size=32), Window(), "RELU")
    x = network.conv(x, weights(16, 1, 1, 32), random.normal(size=16), Window((2, 2)), "RELU")
    network.output(network.dense(x, weights(64, 256), random.normal(size=64), "NONE"))
    graph = network.graph
    plain = Model([graph]).save(folder / "plain.tflite")
    first, second, dense = graph.operators
    graph.operators = [
        *with_decoded_inputs(first, {1: by_huffman(first.inputs[1].data, 4, 2)}),
        *with_decoded_inputs(second, {i: by_pruning(second.inputs[i].data) for i in (1, 2)}),
        *with_decoded_inputs(dense, {1: by_lookup(dense.inputs[1].data, 2)}),
    ]
    return plain, Model([graph]).save(folder / "compressed.tflite")


@pytest.mark.parametrize("profile", ["mcu", "cortex-m55"])
def test_layers_read_weights_that_stay_compressed(profile, tmp_path):
    plain, model = compressed_network(tmp_path)
    inputs = inputs_of(model)
    expected = on_tflm(model, inputs)
    assert_agree(on_tflm(plain, inputs), expected, 0)
    assert_agree(run_model(model, inputs, profile, "--check"), expected, 0)
    # The dense layer's 16,384 weights alone go from 8 bits to 2.
    saved = cli.plan(plain, profile)["flash_bytes"] - cli.plan(model, profile)["flash_bytes"]
    assert saved > 10_000
    if profile == "mcu":
        assert_emitted_gives(model, [inputs], [expected])
    else:
        check_on_core(model, [inputs], profile, tmp_path, profile)


@pytest.mark.parametrize("profile", ["mcu", "cortex-m55"])
def test_a_model_from_tflms_compressor(profile, tmp_path):
    model = corpus.shared("cases/other/tflm_decode.tflite")
    inputs = inputs_of(model)
    assert_agree(run_model(model, inputs, profile, "--check"), on_tflm(model, inputs), 0)
    assert "tkp_decompress(" in (emit(model, profile, tmp_path) / "net.c").read_text()


@pytest.mark.parametrize("method", ["lookup", "pruning", "huffman"])
@pytest.mark.parametrize("part", [0, 1])
def test_codes_or_a_table_cut_short_are_refused(method, part, tmp_path):
    values = np.arange(1, 65, dtype="int8")
    encodings = {
        "lookup": by_lookup(values, 6),
        "pruning": by_pruning(values),
        "huffman": by_huffman(values, 3, 2),
    }
    short = encodings[method][part]
    short.data = short.data[:-6]
    short.shape = short.data.shape
    op = decoding((encodings[method], tensor_like(values)))
    model = Model([Subgraph([], list(op.outputs), [op])]).save(tmp_path / "m.tflite")
    error = cli.toolkit("plan", model, "--target-profile", "mcu", exit_code=cli.BAD_INPUT).stderr
    assert "TFLM_DECODE" in error
    assert "codes" in error
