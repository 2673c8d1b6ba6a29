"""Quantised ONNX models: the QDQ and QOperator forms, against ONNX Runtime."""

import numpy as np
import onnx
import pytest

from support import cli, corpus, litert, tflm
from support.firmware_checks import check_on_core
from support.onnx_models import (
    assert_agrees,
    assert_close,
    floats,
    model_of,
    node,
    refusal_of,
    run_onnx_runtime,
    run_toolkit,
    save,
)
from support.onnx_quantised import assert_layers_agree, quantise

F32 = np.float32
WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def levels(*shape, dtype="int8", seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape, dtype)


def summary_of(path):
    return cli.toolkit("plan", path, "--target-profile", "mcu").stdout


def operators_of(path, *flags):
    plan = cli.plan(path, "mcu", *flags)
    return [step["operator"] for step in plan["steps"]]


def assert_stays_in_integers(path):
    assert "stays in float32" not in summary_of(path)
    assert not {"ROUND", "DEQUANTIZE"} & set(operators_of(path, "--io-type", "int8"))


def assert_runtimes_agree(path, inputs, folder, with_tflm=True):
    """LiteRT and TFLM run the rewritten model, and TFLM gives Toolkit's very result."""
    cli.toolkit("rewrite", path, "-o", folder / "m.tflite")
    feed = list(inputs.values())
    [mine] = run_toolkit(path, inputs, 1)
    [theirs] = litert.run(folder / "m.tflite", feed)
    assert (theirs.dtype, theirs.shape) == (mine.dtype, mine.shape)
    np.testing.assert_allclose(theirs, mine, rtol=0, atol=0.05 * np.ptp(mine.astype(F32)))
    if with_tflm:
        np.testing.assert_array_equal(tflm.run(folder / "m.tflite", [feed]).outputs[0][0], mine)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("scale", [0.5, 2 / 255])
def test_halves_go_to_the_even_step(dtype, scale):
    halves = (np.arange(-300, 300, dtype=F32) + F32(0.5)) * F32(scale)
    x = np.concatenate(
        [halves, np.nextafter(halves, 9), np.nextafter(halves, -9), F32([1e9, -1e9])]
    )
    constants = {"s": F32(scale), "z": np.array(7, dtype), "c": x}
    nodes = [node("QuantizeLinear", "x s z", "q"), node("QuantizeLinear", "c s z", "folded")]
    nodes += [node("DequantizeLinear", "q s z", "y")]
    model = model_of(nodes, {"x": x}, constants, ["q", "folded", "y"])
    assert_agrees(model, {"x": x}, profile="cortex-m4")


@pytest.mark.parametrize(
    ("shape", "attributes"), [((6,), {"axis": 1}), ((2, 2, 3), {"axis": -2, "block_size": 4})]
)
def test_an_activation_may_have_several_scales(shape, attributes):
    inputs = {"x": floats(2, 6, 3)}
    constants = {"s": np.abs(floats(*shape)) / 50, "z": levels(*shape, dtype="uint8")}
    nodes = [
        node("QuantizeLinear", "x s z", "q", **attributes),
        node("DequantizeLinear", "q s z", "y", **attributes),
    ]
    assert_agrees(model_of(nodes, inputs, constants, ["q", "y"]), inputs)


def between(nodes, x, scales, constants=None, zeros=(3, -128), opset=21):
    """The nodes take the reals "a" of the integers `x`, and their "y" is quantised again."""
    shift = 128 if x.dtype == np.uint8 else 0
    constants = {**(constants or {}), "s0": F32(scales[0]), "s1": F32(scales[1])}
    constants |= {f"z{i}": np.array(zero + shift, x.dtype) for i, zero in enumerate(zeros)}
    nodes = [
        node("DequantizeLinear", "x s0 z0", "a"),
        *nodes,
        node("QuantizeLinear", "y s1 z1", "q"),
    ]
    return model_of(nodes, {"x": x}, constants, opset=opset)


def dequantised(name, axis=0):
    return node("DequantizeLinear", f"{name}_q {name}_s", name, axis=axis)


CONSTANTS = {
    "w_q": levels(4, 4, 3, 3),
    "w_s": F32([0.001, 0.002, 0.0005, 0.001]),
    "m_q": levels(6, 5),
    "m_s": F32([0.001, 0.002, 0.003, 0.001, 0.002]),
    "t_q": levels(5, 6),
    "t_s": F32([0.001, 0.002, 0.003, 0.001, 0.002]),
    "b": floats(4),
    "row": floats(5),
    "zero": F32(0),
    "six": F32(6),
    "low": F32(-0.73),
    "high": F32(1.21),
    "pads": [0, 0, 1, 2, 0, 0, 2, 1],
    "twice": F32([1, 1, 2, 2]),
    "flat": [1, -1],
    "space": [2, 3],
    "last": [3],
    "mask": levels(6) > 0,
}
CONV = [dequantised("w"), node("Conv", "a w b", "c", pads=[1, 0, 1, 0])]
POOL = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}

# Each has its nodes, the scale and zero point of its result, and the operator that does the work.
PATTERNS = {
    "conv_relu": ([*CONV, node("Relu", "c")], 0.02, -20, "CONV_2D"),
    "conv_relu6": ([*CONV, node("Clip", "c zero six")], 0.06, -20, "CONV_2D"),
    "conv_clip": ([*CONV, node("Clip", "c low high")], 0.02, 0, "CONV_2D"),
    "conv_moved": (
        [*CONV, node("Transpose", "c", "d"), node("Reshape", "d flat")],
        0.04,
        0,
        "CONV_2D",
    ),
    "transposed": (
        [dequantised("w", 1), node("ConvTranspose", "a w b", strides=[2, 2])],
        0.03,
        0,
        "TRANSPOSE_CONV",
    ),
    "matmul_add": (
        [dequantised("m", 1), node("MatMul", "a m", "p"), node("Add", "row p")],
        0.03,
        0,
        "FULLY_CONNECTED",
    ),
    "turned_weights": (
        [dequantised("t"), node("Transpose", "t", "m"), node("MatMul", "a m")],
        0.03,
        0,
        "FULLY_CONNECTED",
    ),
    "attention": ([node("MatMul", "a a")], 0.2, 0, "BATCH_MATMUL"),
    "relu": ([node("Relu", "a")], 0.03, -100, "RELU"),
    "clip": ([node("Clip", "a low high")], 0.01, 0, "MINIMUM"),
    "sigmoid": ([node("Sigmoid", "a")], 1 / 255, -128, "LOGISTIC"),
    "fine_sigmoid": ([node("Sigmoid", "a")], 1 / 1500, -128, "LOGISTIC"),
    "tanh": ([node("Tanh", "a")], 2 / 255, 0, "TANH"),
    "lopsided_tanh": ([node("Tanh", "a")], 1.2 / 255, -86, "TANH"),
    "softmax": ([node("Softmax", "a", axis=1)], 1 / 255, -128, "SOFTMAX"),
    "fine_softmax": ([node("Softmax", "a")], 1 / 1500, -128, "SOFTMAX"),
    "hard_swish": ([node("HardSwish", "a")], 0.01, -90, "HARD_SWISH"),
    "hard_sigmoid": ([node("HardSigmoid", "a", alpha=1 / 6)], 1 / 200, -110, "ADD"),
    "leaky_relu": ([node("LeakyRelu", "a", alpha=0.1)], 0.02, -100, "LEAKY_RELU"),
    "elu": ([node("Elu", "a")], 0.02, -70, "ELU"),
    "less_one_number": ([node("Sub", "high a")], 0.04, 0, "SUB"),
    "over_one_number": ([node("Div", "a low")], 0.04, 0, "MUL"),
    "average": ([node("AveragePool", "a", **POOL)], 0.022, 0, "AVERAGE_POOL_2D"),
    "fine_average": ([node("AveragePool", "a", **POOL)], 0.005, 0, "AVERAGE_POOL_2D"),
    "padded_average": (
        [node("AveragePool", "a", count_include_pad=1, **POOL)],
        0.01,
        0,
        "DEPTHWISE_CONV_2D",
    ),
    "max_pool": ([node("MaxPool", "a", **POOL)], 0.02, -128, "MAX_POOL_2D"),
    "mean": ([node("ReduceMean", "a space")], 0.004, 0, "MEAN"),
    "sum": ([node("ReduceSum", "a space")], 0.2, 0, "SUM"),
    "global_average": ([node("GlobalAveragePool", "a")], 0.004, 0, "MEAN"),
    "pad": ([node("Pad", "a pads zero")], 0.04, 3, "PAD"),
    "pad_with_value": ([node("Pad", "a pads high")], 0.01, 0, "PADV2"),
    "nearest": ([node("Resize", ["a", "", "twice"])], 0.01, 0, "RESIZE_NEAREST_NEIGHBOR"),
    "bilinear": ([node("Resize", ["a", "", "twice"], mode="linear")], 0.04, 3, "RESIZE_BILINEAR"),
    "concat": (
        [node("Sigmoid", "a", "g"), node("Concat", "a g", axis=1)],
        0.03,
        0,
        "CONCATENATION",
    ),
    "greater_one": ([node("Max", "a low")], 0.03, 0, "MAXIMUM"),
    "where": ([node("Where", "mask a low")], 0.03, 0, "SELECT_V2"),
    "greatest": ([node("ReduceMax", "a last")], 0.03, -100, "REDUCE_MAX"),
    "halves": (
        [node("Split", "a", "l r", axis=1, num_outputs=2), node("Concat", "r l", axis=1)],
        0.03,
        0,
        "CONCATENATION",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_runs_in_integers(name, tmp_path):
    nodes, scale, zero, operator = PATTERNS[name]
    inputs = {"x": levels(1, 4, 6, 6, dtype="uint8" if len(name) % 2 else "int8")}
    model = between(nodes, inputs["x"], (0.04, scale), CONSTANTS, (3, zero))
    [found] = assert_agrees(model, inputs, steps=1)
    assert len(np.unique(found)) > 3
    path = save(model, tmp_path)
    operators = operators_of(path)
    assert operator in operators
    assert "DEQUANTIZE" not in operators
    if name.startswith(("conv_relu", "matmul_add")):
        assert not {"RELU", "RELU6", "ADD"} & set(operators)
    cli.toolkit("rewrite", path, "-o", tmp_path / "m.tflite")
    assert_close(litert.run(tmp_path / "m.tflite", [inputs["x"]]), [found], steps=1)
    cli.plan(tmp_path / "m.tflite", "mcu", "--runtime", "tflm")


@pytest.mark.parametrize(
    ("nodes", "sentence"),
    [
        ([node("Conv", "a f")], "Conv 'y' stays in float32: its weights are not quantised."),
        ([node("Neg", "a")], "Neg 'y' stays in float32: Toolkit has no integer form of it."),
        ([*CONV, node("Neg", "c")], "Conv 'c' stays in float32: its result is not quantised"),
        ([dequantised("w", 1), node("Conv", "a w")], "scales along another axis than the outputs"),
    ],
)
def test_the_summary_says_what_stays_in_float(nodes, sentence, tmp_path):
    inputs = {"x": levels(1, 4, 6, 6)}
    constants = {**CONSTANTS, "f": floats(2, 4, 3, 3) / 9}
    model = between(nodes, inputs["x"], (0.04, 0.05), constants, (3, 0))
    assert_agrees(model, inputs, steps=1)
    assert sentence in summary_of(save(model, tmp_path))


def test_a_result_that_the_caller_also_gets_is_not_rounded():
    inputs = {"x": levels(1, 4, 6, 6)}
    model = between([*CONV, node("Relu", "c")], inputs["x"], (0.04, 0.05), CONSTANTS)
    model.graph.output.add(name="c")
    assert_agrees(model, inputs, steps=1)


def test_a_result_that_gets_two_scales_suits_both():
    inputs = {"x": levels(1, 4, 6, 6)}
    nodes = [*CONV, node("QuantizeLinear", "c s0 z0", "other"), node("Identity", "c")]
    model = between(nodes, inputs["x"], (0.04, 0.005), CONSTANTS, (3, 0))
    model.graph.output.add(name="other")
    assert_agrees(model, inputs, steps=1)


@pytest.mark.parametrize("zeros", [[90], [90, 128, 0, 255]])
@pytest.mark.parametrize(
    ("layer", "shape", "axis"),
    [
        (node("ConvTranspose", "a w b"), (4, 4, 3, 3), 1),
        (node("Conv", "a w", dilations=[2, 1]), (4, 4, 3, 3), 0),
        (node("Conv", "a w b", group=4), (4, 1, 3, 3), 0),
        (node("MatMul", "a w"), (6, 4), 1),
    ],
)
def test_weights_may_have_zero_points(layer, shape, axis, zeros, tmp_path):
    inputs = {"x": levels(1, 4, 6, 6)}
    constants = {"w_q": levels(*shape, dtype="uint8"), "w_z": np.uint8(zeros), "b": floats(4)}
    constants["w_q"].flat[::5] = 255  # Above a zero point of 0, that takes three int8.
    constants["w_s"] = CONSTANTS["w_s"][: len(zeros)]
    nodes = [node("DequantizeLinear", "w_q w_s w_z", "w", axis=axis), layer]
    model = between(nodes, inputs["x"], (0.04, 0.06), constants, (3, 0))
    assert_agrees(model, inputs, steps=1)
    assert "DEQUANTIZE" not in operators_of(save(model, tmp_path))


@pytest.mark.parametrize("alpha", [1.0, 0.5])
@pytest.mark.parametrize("is_quantised", [True, False])
def test_qgemm_scales_its_bias_by_alpha(alpha, is_quantised):
    inputs = {"x": levels(6, 2, dtype="uint8")}
    constants = {**CONSTANTS, "s": F32(0.04), "z": np.uint8(99), "wz": np.zeros(5, np.int8)}
    constants["c"] = levels(5, dtype="int16").astype(np.int32)
    operands = "x s z m_q m_s wz c" + " s z" * is_quantised
    layer = node("QGemm", operands, domain="com.microsoft", alpha=alpha, transA=1)
    assert_agrees(model_of([layer], inputs, constants), inputs, steps=1)


def test_a_class_is_chosen_among_integers(tmp_path):
    inputs = {"x": levels(3, 9)}
    nodes = [node("DequantizeLinear", "x s", "a"), node("ArgMax", "a", axis=1)]
    model = model_of(nodes, inputs, {"s": F32(0.1)})
    assert_agrees(model, inputs)
    assert "DEQUANTIZE" not in operators_of(save(model, tmp_path))


def test_qlinear_where_rescales_both_sides():
    inputs = {"x": levels(6, dtype="uint8"), "v": levels(6, dtype="uint8", seed=1)}
    constants = {**CONSTANTS, "s": F32(0.04), "t": F32(0.03), "z": np.uint8(99), "u": np.uint8(9)}
    layer = node("QLinearWhere", "mask x s z v t u t z", domain="com.microsoft")
    assert_agrees(model_of([layer], inputs, constants), inputs, steps=1)


def test_a_cast_to_the_same_type_costs_nothing(tmp_path):
    inputs = {"x": levels(1, 4, 6, 6, dtype="uint8")}
    nodes = [
        *CONV,
        node("QuantizeLinear", "c s0 z0", "bytes"),
        node("Cast", "bytes", "again", to=onnx.TensorProto.UINT8),
        node("DequantizeLinear", "again s0 z0", "reals"),
        node("Conv", "reals w"),
    ]
    path = save(between(nodes, inputs["x"], (0.04, 0.05), CONSTANTS), tmp_path)
    assert operators_of(path, "--io-type", "int8", "--io-layout", "nhwc") == ["CONV_2D"] * 2


def test_an_edge_that_changes_its_type_and_its_layout_gives_its_scale(tmp_path):
    image = levels(1, 4, 6, 6, dtype="uint8")
    nodes = [dequantised("w"), node("Conv", "a w")]
    path = save(between(nodes, image, (0.04, 0.05), CONSTANTS), tmp_path)
    plan = cli.plan(path, "mcu", "--io-type", "int8", "--io-layout", "nhwc")
    assert "is int8[1,6,6,4] (scale 0.04, zero point " in plan["edge_changes"][0]


def test_16_bit_activations_stay_in_float(tmp_path):
    inputs = {"x": levels(1, 4, 6, 6, dtype="int16")}
    model = between([*CONV, node("Relu", "c")], inputs["x"], (1e-4, 1e-3), CONSTANTS)
    assert_agrees(model, inputs, steps=1)
    assert "Conv 'c' stays in float32: its input 0 is int16" in summary_of(save(model, tmp_path))


def test_int4_weights_run_in_integers(tmp_path):
    inputs = {"x": levels(1, 4, 6, 6)}
    nodes = [node("DequantizeLinear", "nibbles w_s", "w", axis=0), node("Conv", "a w")]
    model = between(nodes, inputs["x"], (0.04, 0.002), CONSTANTS, (3, 0))
    model.graph.initializer.append(
        onnx.helper.make_tensor("nibbles", onnx.TensorProto.INT4, (4, 4, 3, 3), levels(144) // 16)
    )
    assert_agrees(model, inputs, steps=1)
    assert "DEQUANTIZE" not in operators_of(save(model, tmp_path))


def network():
    """It has most of the operators that ONNX Runtime's quantiser knows."""
    nodes = [
        node("Conv", "x w1 b1", "c1", pads=[1, 1, 1, 1], strides=[2, 2]),
        node("Relu", "c1", "r1"),
        node("Conv", "r1 w2 b1", "c2", pads=[1, 1, 1, 1], group=8),
        node("Clip", "c2 zero six", "r2"),
        node("GlobalAveragePool", "r2", "mean"),
        node("Conv", "mean w3", "c3"),
        node("Sigmoid", "c3", "gate"),
        node("Mul", "r2 gate", "gated"),
        node("Add", "gated r1", "sum"),
        node("MaxPool", "sum", "most", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "most w3 b1", "c4"),
        node("LeakyRelu", "c4", "leaked"),
        node("Resize", ["leaked", "", "twice"], "large"),
        node("Concat", "large r1", "both", axis=1),
        node("Pad", "both pads", "padded"),
        node("AveragePool", "padded", "small", kernel_shape=[3, 3], strides=[3, 3]),
        node("Flatten", "small", "flat"),
        node("Gemm", "flat w4 b4", "dense", transB=1),
        node("MatMul", "dense w5", "product"),
        node("Add", "product b5", "logits"),
        node("Softmax", "logits"),
    ]
    shapes = {"w1": (8, 3, 3, 3), "w2": (8, 1, 3, 3), "w3": (8, 8, 1, 1), "w4": (12, 144)}
    shapes |= {"w5": (12, 5), "b1": (8,), "b4": (12,), "b5": (5,)}
    constants = {
        name: floats(*shape) / np.sqrt(F32(shape[-1] * 3)) for name, shape in shapes.items()
    }
    constants |= {name: CONSTANTS[name] for name in ("zero", "six", "twice", "pads")}
    inputs = {"x": floats(1, 3, 12, 12)}
    return model_of(nodes, inputs, constants, opset=17), inputs


@pytest.mark.slow
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("types", ["int8 int8", "uint8 int8", "uint8 uint8"])
def test_what_onnx_runtime_quantises_runs_in_integers(form, per_channel, types, tmp_path):
    model, inputs = network()
    path = quantise(model, inputs, tmp_path, form, *types.split(), per_channel=per_channel)
    assert_layers_agree(path, inputs, tmp_path)
    assert_stays_in_integers(path)
    has_uint8_layers = types == "uint8 uint8" and not per_channel
    assert ("is a uint8 layer" in summary_of(path)) == has_uint8_layers
    assert_runtimes_agree(path, inputs, tmp_path, with_tflm=not has_uint8_layers)


KWS = pytest.mark.parametrize("name", ["kws_qdq", "kws_qoperator"])


def keyword_spotter(name):
    path = corpus.shared(f"models/onnx/{name}.onnx")
    return path, {onnx.load(path).graph.input[0].name: 2 * floats(1, 1960)}


@pytest.mark.slow
@KWS
def test_a_real_model_agrees_with_the_runtimes(name, tmp_path):
    path, inputs = keyword_spotter(name)
    assert_layers_agree(path, inputs, tmp_path)
    assert_stays_in_integers(path)
    assert_runtimes_agree(path, inputs, tmp_path)
    assert f"Float inputs or outputs take {4 * 1960:,} bytes there." in summary_of(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "core"), [("kws_qdq", "cortex-m4"), ("kws_qoperator", "cortex-m55")]
)
def test_a_real_model_runs_on_tuned_kernels(name, core, tmp_path):
    path, inputs = keyword_spotter(name)
    plan = check_on_core(path, [list(inputs.values())], core, tmp_path, core)
    kernels = [step["kernel"] for step in plan["steps"] if step["operator"] in WEIGHTED]
    assert len(kernels) >= 6
    assert all(kernel.startswith("tkt_") for kernel in kernels)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_io_type_leaves_the_rounding_to_the_caller(dtype, tmp_path):
    x = levels(1, 4, 6, 6, dtype=dtype)
    inner = between([*CONV, node("Relu", "c")], x, (0.04, 0.05), CONSTANTS)
    nodes = [node("QuantizeLinear", "reals s0 z0", "x"), *inner.graph.node]
    nodes += [node("DequantizeLinear", "q s1 z1", "result")]
    whole = model_of(nodes, {"reals": x.astype(F32)})
    whole.graph.initializer.extend(inner.graph.initializer)
    path = save(whole, tmp_path)

    def as_int8(array):
        return (array.astype(np.int32) - (dtype == "uint8") * 128).astype(np.int8)

    flags = ("--io-type", "int8", "--io-layout", "nhwc")
    given = {"x": as_int8(x).transpose(0, 2, 3, 1).copy()}
    found = run_toolkit(path, given, 1, *flags)
    assert_close(found, [as_int8(run_onnx_runtime(inner, {"x": x})[0]).transpose(0, 2, 3, 1)], 1)
    assert operators_of(path, *flags) == ["CONV_2D"]


def test_a_dynamically_quantised_model_is_exact():
    inputs = {"x": floats(1, 4, 6, 6)}
    nodes = [
        node("DynamicQuantizeLinear", "x", "q s z"),
        node("ConvInteger", "q w z wz", "sums", pads=[1, 1, 1, 1]),
        node("MatMulInteger", "q m_q z", "products"),
    ]
    constants = {**CONSTANTS, "w": levels(3, 4, 3, 3, dtype="uint8"), "wz": np.uint8(99)}
    assert_agrees(model_of(nodes, inputs, constants, ["q", "s", "z", "sums", "products"]), inputs)


def test_sums_that_float32_cannot_hold_are_refused():
    model = model_of([node("MatMulInteger", "x w")], {"x": levels(1, 2000)}, {"w": levels(2000, 2)})
    assert "its sums may pass 2^24" in refusal_of(model)
