"""Hybrid layers and embeddings against LiteRT, alone and among the rewrites and plugins."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support import cli, corpus, emitted, firmware, litert, operator_cases, tflm
from support.emitted import assert_emitted_gives
from support.inputs import inputs_of
from support.layer_cases import Cases
from support.local_network import LocalNetwork
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant
from support.operator_cases import assert_agree
from support.reweighted import make_hybrid, quantized, stored_as
from support.run import run_model
from support.stage_checks import stages_of
from support.weight_cases import DRAWS, LSTM, changed_cases, check, drawn, keep

PROFILES = ["cortex-m0plus", "cortex-m4", "cortex-m55", "riscv32", "linux", "xnnpack"]


def litert_takes(op: Operator) -> bool:
    x, weights = op.inputs[:2]
    assert x
    assert weights
    if op.name == "BATCH_MATMUL":  # With several batch axes it takes another row's scale.
        return max(len(x.shape), len(weights.shape)) <= 3
    if op.name == "CONV_2D" and weights.shape[3] != x.shape[3]:
        return weights.type != "uint8"
    return True


def hybrid_cases(name: str, dtype: str, count: int = 24) -> Cases:
    cases = drawn(name, "float32", count + 6 * (name == "BATCH_MATMUL"))
    for op in cases.graph.operators:
        make_hybrid(op, dtype, cases.pick, cases.rng)
    keep(cases, litert_takes)
    return cases


def varied_feed(cases: Cases) -> tflm.Arrays:
    """Some inputs are all positive, all negative or all zero, and batches differ in range."""
    feed = []
    for array in cases.feed():
        first_axis = [-1, *[1] * (array.ndim - 1)]
        array *= cases.rng.uniform(0.1, 3, array.shape[0]).reshape(first_axis).astype("float32")
        feed.append(cases.pick(array, array, array + 1, abs(array), -abs(array), 0 * array))
    return feed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, "int8") for name in list(DRAWS)[:5]),
        *((name, t) for name in ("CONV_2D", "FULLY_CONNECTED") for t in ("int4", "uint8")),
    ],
)
def test_a_hybrid_layer_matches_litert(name, dtype, tmp_path):
    cases = hybrid_cases(name, dtype)
    model, feed = Model([cases.graph]).save(tmp_path / "m.tflite"), varied_feed(cases)
    check(model, feed, litert.run(model, feed), 1e-5 if name == "TRANSPOSE_CONV" else 1e-6)


@pytest.mark.parametrize("name", ["DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"])
def test_hybrid_int4_weights_that_litert_lacks_act_as_their_int8_twins(name, tmp_path):
    cases = hybrid_cases(name, "int8", 8)
    feed, models = varied_feed(cases), {}
    for dtype in "int8", "int4":
        rng = np.random.default_rng(0)
        for op in cases.graph.operators:
            first, weights, *rest = op.inputs
            values = rng.integers(-8, 8, weights.shape)
            op.inputs = [first, stored_as(values, dtype, weights.quantization), *rest]
        models[dtype] = Model([cases.graph]).save(tmp_path / f"{dtype}.tflite")
    assert_agree(run_model(models["int4"], feed), litert.run(models["int8"], feed), 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SVDF", LSTM])
def test_hybrid_state_matches_litert_over_several_runs(name, tmp_path):
    cases = hybrid_cases(name, "int8", 16)
    model = Model([cases.graph]).save(tmp_path / "m.tflite")
    feeds = [varied_feed(cases) for _ in range(10)]
    reference = Interpreter(str(model), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    reference.allocate_tensors()
    runs = []
    for feed in feeds:
        for details, array in zip(reference.get_input_details(), feed, strict=True):
            reference.set_tensor(details["index"], array)
        reference.invoke()
        runs.append([reference.get_tensor(d["index"]) for d in reference.get_output_details()])
    inputs, expected = ([np.stack(s) for s in zip(*each, strict=True)] for each in (feeds, runs))
    outputs = run_model(model, inputs, "mcu", "--check", "--repeat", len(feeds))
    assert_agree(outputs, expected, 1e-5)
    assert_emitted_gives(model, feeds, list(zip(*outputs, strict=True)))


@pytest.mark.parametrize("name", DRAWS)
def test_only_an_lstm_needs_scratch_and_only_a_byte_for_each_feature(name, tmp_path):
    graph = hybrid_cases(name, "int8", 3).graph
    plan = cli.plan(Model([graph]).save(tmp_path / "m.tflite"), "mcu")
    scratch = [buffer["size"] for buffer in plan["buffers"] if buffer["role"] == "scratch"]
    assert sorted(scratch) == (sorted(x.shape[2] for x in graph.inputs) if name == LSTM else [])


@pytest.mark.slow
def test_inputs_that_no_range_holds_are_harmless(tmp_path):
    cases = hybrid_cases("FULLY_CONNECTED", "int8", 6)
    model = Model([cases.graph]).save(tmp_path / "m.tflite")
    feeds = []
    for odd in np.nan, np.inf, -np.inf, 3e38, 1e-44:
        feeds.append([x * np.float32(abs(odd) > 1) for x in cases.feed()])
        for x in feeds[-1]:
            x.flat[0] = odd
    flags = [*emitted.SANITIZED, "-fsanitize=float-cast-overflow"]
    printed = emitted.run_folder(firmware.emit(model, "mcu", tmp_path / "out"), feeds, flags)
    expected = emitted.run_in_toolkit(model, feeds, "mcu")
    np.testing.assert_array_equal(*(np.frombuffer(x, "float32") for x in (printed, expected)))


@pytest.mark.slow
def test_embeddings_and_stored_weights_match_litert(tmp_path):
    cases = operator_cases.Cases("embeddings", tmp_path)
    for dtype in "int8", "int4", "uint8":
        for by_row in False, True:
            # LiteRT starts every row of int4 values at a whole byte.
            shape = [cases.integer(2, 9), cases.integer(1, 3), 2 * cases.integer(1, 9)]
            reals = cases.random.normal(size=shape)
            indices = cases.given(cases.random.integers(0, shape[0], 5), "int32")
            table = quantized(reals, dtype, 0 if by_row else None)
            cases.add("EMBEDDING_LOOKUP", [indices, table], Tensor([5, *shape[1:]]))
        for axis in range(3):
            weights = quantized(cases.random.normal(size=(3, 5, 7)), dtype, axis)
            points = tuple(cases.integer(0, 5) for _ in weights.quantization.scales)
            weights.quantization = replace(weights.quantization, zero_points=points)
            cases.add("DEQUANTIZE", [weights], Tensor(weights.shape))
    cases.check(litert.run)


@pytest.mark.parametrize("axis", range(4))
def test_a_transpose_after_scales_by_channel_keeps_their_axis(axis, tmp_path):
    scales = (0.5, 1.0, 2.0)
    x = Tensor([3] * 4, "int8", Quantization(scales, (0,) * 3, axis))
    graph = Subgraph([x])
    reals = graph.add("DEQUANTIZE", [x], Tensor(x.shape))
    graph.outputs = [
        graph.add("TRANSPOSE", [reals, constant([0, 3, 1, 2], "int32")], Tensor(x.shape))
    ]
    model = Model([graph]).save(tmp_path / "m.tflite")
    feed = inputs_of(model)
    assert_agree(run_model(model, feed, "mcu", "--check"), litert.run(model, feed), 0)


@pytest.mark.parametrize("axis", [1, 2, 3])
def test_scales_along_any_axis_of_an_image_are_dequantised(axis, tmp_path):
    scales = tuple(np.linspace(0.1, 2, 16).tolist())
    graph = Subgraph([x := Tensor([1, 16, 16, 16], "int8", Quantization(scales, (0,) * 16, axis))])
    reals = graph.add("DEQUANTIZE", [x], Tensor(x.shape))
    inputs = [reals, constant([2, 3], "int32")]
    options = Options("Reducer", keep_dims=True)
    graph.outputs = [graph.add("REDUCE_MAX", inputs, Tensor([1, 16, 1, 1]), options)]
    model = Model([graph]).save(tmp_path / "m.tflite")
    feed = inputs_of(model)
    assert_agree(run_model(model, feed, "mcu", "--check"), litert.run(model, feed), 0)


@pytest.mark.parametrize(
    ("dtype", "scale_axis", "zero_point", "axis", "stays_quantised"),
    [
        ("int8", None, 0, 0, True),
        ("int8", 0, 0, 0, True),
        ("int4", None, 0, 0, True),
        ("int8", 1, 0, 0, False),
        ("int8", None, 3, 0, False),
        ("int8", None, 0, 1, False),
        ("uint8", None, 0, 0, False),
    ],
)
def test_the_converters_embedding_stays_quantised_where_a_lookup_is_exact(
    dtype, scale_axis, zero_point, axis, stays_quantised, tmp_path
):
    rng = np.random.default_rng(0)
    table = quantized(rng.normal(size=(32, 32)), dtype, scale_axis)
    points = (zero_point,) * len(table.quantization.scales)
    table.quantization = replace(table.quantization, zero_points=points)
    graph = Subgraph([Tensor(shape, "int32") for shape in ([1, 5], [3], [])])
    reals = graph.add("DEQUANTIZE", [table], Tensor(table.shape))
    for picks in graph.inputs:
        rows = Tensor([32, *picks.shape] if axis else [*picks.shape, 32])
        graph.outputs.append(
            graph.add("GATHER", [reals, picks], rows, Options("Gather", axis=axis))
        )
    model = Model([graph]).save(tmp_path / "m.tflite")
    assert (cli.plan(model, "mcu")["weights_bytes"] < 2 * 32 * 32) == stays_quantised
    feed = [rng.integers(0, 32, picks.shape, "int32") for picks in graph.inputs]
    assert_agree(run_model(model, feed, "mcu", "--check"), litert.run(model, feed), 0)


def test_a_gather_of_int4_rows_is_dequantised(tmp_path):
    values = np.arange(24).reshape(4, 6) % 16 - 8
    table, indices = stored_as(values, "int4", Quantization((0.5,), (0,))), Tensor([3], "int32")
    graph = Subgraph([indices])
    rows = graph.add("GATHER", [table, indices], Tensor([3, 6], "int4", table.quantization))
    graph.outputs = [graph.add("DEQUANTIZE", [rows], Tensor([3, 6]))]
    model = Model([graph]).save(tmp_path / "m.tflite")
    check(model, [np.array([3, 0, 1], "int32")], [values[[3, 0, 1]].astype("float32") / 2])


@pytest.mark.parametrize("index", [-1, 4])
def test_an_index_outside_the_embedding_is_an_error(index, tmp_path):
    graph = Subgraph([Tensor([1], "int32")])
    inputs = [*graph.inputs, quantized(np.ones((4, 2)), "int8")]
    graph.outputs = [graph.add("EMBEDDING_LOOKUP", inputs, Tensor([1, 2]))]
    np.save(tmp_path / "in.npy", np.array([index], "int32"))
    command = ["run", Model([graph]).save(tmp_path / "m.tflite"), "--target-profile", "mcu"]
    command += ["--input", tmp_path / "in.npy", "--output", tmp_path / "out.npy"]
    assert "out of range" in cli.toolkit(*command, exit_code=cli.BAD_INPUT).stderr


def hybrid_network(hybrid_depthwise: bool, last_scales_equal: bool = False) -> Model:
    """It tempts the rewrites: a PAD, an expanding block, a lone RELU, a flattening, a softmax."""
    rng = np.random.default_rng(5)
    graph = Subgraph([Tensor([1, 12, 12, 4])])

    def layer(name, x, weights, shape, table, **fields):
        bias = constant(rng.normal(size=shape[-1]), "float32")
        return graph.add(name, [x, weights, bias], Tensor(shape), Options(table, **fields))

    def conv(x, weights, shape):
        return layer("CONV_2D", x, weights, shape, "Conv2D", padding="VALID", **strides)

    strides = {"stride_h": 1, "stride_w": 1}
    margins = constant([[0, 0], [1, 1], [1, 1], [0, 0]], "int32")
    x = graph.add("PAD", [graph.inputs[0], margins], Tensor([1, 14, 14, 4]))
    x = conv(x, quantized(rng.normal(size=(4, 3, 3, 4)), "int8", 0), [1, 12, 12, 4])
    x = graph.add("RELU", [x], Tensor(x.shape))
    reals = rng.normal(size=(64, 1, 1, 4))
    if last_scales_equal:
        reals[-8:, 0, 0, 0] = 9
    x = conv(x, quantized(reals, "int8", 0), [1, 12, 12, 64])
    reals = rng.normal(size=(1, 3, 3, 64))
    weights = quantized(reals, "int8", 3) if hybrid_depthwise else constant(reals, "float32")
    fields = {"padding": "SAME", "stride_h": 3, "stride_w": 3, "depth_multiplier": 1}
    x = layer("DEPTHWISE_CONV_2D", x, weights, [1, 4, 4, 64], "DepthwiseConv2D", **fields)
    flat = graph.add("RESHAPE", [x, constant([1, 1024], "int32")], Tensor([1, 1024]))
    weights = quantized(rng.normal(size=(5, 1024)) / 1000, "int8")
    y = layer("FULLY_CONNECTED", flat, weights, [1, 5], "FullyConnected")
    graph.outputs = [x, graph.add("SOFTMAX", [y], Tensor([1, 5]), Options("Softmax", beta=1.0))]
    return Model([graph])


@pytest.mark.parametrize(
    ("hybrid_depthwise", "last_scales_equal", "is_split"),
    [(True, False, False), (False, True, False), (False, False, True)],
)
def test_channels_are_split_only_where_no_range_changes(
    hybrid_depthwise, last_scales_equal, is_split, tmp_path
):
    model = hybrid_network(hybrid_depthwise, last_scales_equal).save(tmp_path / "m.tflite")
    operators = [step["operator"] for step in cli.plan(model, "mcu")["steps"]]
    assert "PAD" not in operators
    assert (operators.count("CONV_2D") > 2) == is_split
    feed = inputs_of(model)
    assert_agree(run_model(model, feed, "mcu", "--check"), litert.run(model, feed), 1e-6)


def test_the_phases_and_steps_of_a_sequence_keep_their_own_ranges(tmp_path):
    net = LocalNetwork("float32")
    x = net.phased_conv1d(net.input(net.numbers.normal(size=(2, 64, 3))), 4, 3, 4)
    net.output(net.dense_on_channels(net.dense_on_channels(x, 64), 2))
    for op in net.graph.operators:
        if op.name in DRAWS:
            make_hybrid(op, "int8", lambda *choices: choices[-1], net.numbers)
    model = Model([net.graph]).save(tmp_path / "m.tflite")
    assert stages_of(cli.plan(model, "mcu")).count("FULLY_CONNECTED") == 2
    feed = inputs_of(model)
    assert_agree(run_model(model, feed, "mcu", "--check"), litert.run(model, feed), 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_no_other_plugin_mistakes_these_weights(profile, tmp_path):
    graphs = [hybrid_cases(name, "int8", 2).graph for name in DRAWS]
    graphs += [
        changed_cases(name, t, "int4", 4).graph
        for name in ("CONV_2D", "FULLY_CONNECTED")
        for t in ("int8", "int16")
    ]
    graphs += [changed_cases("FULLY_CONNECTED", "int16", "int16", 4).graph]
    graphs += [changed_cases("BATCH_MATMUL", "int16", "int8", 6).graph]
    graphs += hybrid_network(True).subgraphs
    parts = (
        [x for g in graphs for x in getattr(g, part)] for part in ("inputs", "outputs", "operators")
    )
    model = Model([Subgraph(*parts)]).save(tmp_path / "m.tflite")
    for step in cli.plan(model, profile)["steps"]:
        if step["operator"] in DRAWS:
            assert re.fullmatch(r"tkp_hybrid_\w+|tkp_\w+_by_\w+|arm_\w+_s4\w*", step["kernel"])
    feed = inputs_of(model)
    assert_agree(run_model(model, feed, profile, "--check"), run_model(model, feed), 1e-6)


@pytest.mark.parametrize(
    ("quantization", "reason"),
    [
        (None, "have no scale"),
        (Quantization((0.1,), (3,)), "zero point of 0"),
        (Quantization((0.1, 0.2), (0, 0)), "one for each output channel"),
    ],
)
def test_hybrid_weights_that_cannot_be_read_are_refused(quantization, reason, tmp_path):
    graph = Subgraph([Tensor([1, 4])])
    inputs = [*graph.inputs, stored_as(np.ones((3, 4)), "int8", quantization)]
    graph.outputs = [graph.add("FULLY_CONNECTED", inputs, Tensor([1, 3]))]
    command = ["plan", Model([graph]).save(tmp_path / "m.tflite"), "--target-profile", "mcu"]
    assert reason in cli.toolkit(*command, exit_code=cli.CANNOT_DEPLOY).stderr


def saving_in(model: Path, *flags: str) -> list[int]:
    summary = cli.toolkit("plan", model, "--target-profile", "mcu", *flags).stdout
    sentence = re.search(r"Full int8 would save an estimated (.*)", summary)
    return (
        [int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", sentence[1])] if sentence else []
    )


def test_the_summary_says_what_full_int8_would_save(tmp_path):
    """The arena has 64 + 32 floats, and the float layer 96 weights. Each would save 3 bytes."""
    graph = Subgraph([Tensor([1, 64])])
    inputs = [*graph.inputs, quantized(np.ones((32, 64)), "int8")]
    x = graph.add("FULLY_CONNECTED", inputs, Tensor([1, 32]))
    inputs = [x, constant(np.ones((3, 32)), "float32"), constant(np.ones(3), "float32")]
    graph.outputs = [graph.add("FULLY_CONNECTED", inputs, Tensor([1, 3]))]
    assert saving_in(Model([graph]).save(tmp_path / "hybrid.tflite")) == [288, 288]
    graph.operators[0].inputs = [*graph.inputs, constant(np.ones((32, 64)), "float32")]
    assert saving_in(Model([graph]).save(tmp_path / "float.tflite")) == []


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["mcu", "cortex-m55"])
@pytest.mark.parametrize(
    "name",
    [
        "cases/keras/dense_hybrid",
        "cases/keras/activations_16x8",
        "cases/keras/conv3d_f32",
        "models/dtln_hybrid",
        "models/mlperf_kws_f32",
    ],
)
def test_the_converters_files_match_litert(name, profile, tmp_path):
    model = corpus.shared(f"{name}.tflite")
    feed = inputs_of(model)
    expected = litert.run(model, feed)
    outputs = run_model(model, feed, profile, "--check")
    assert_agree(outputs, expected, 1e-4)
    if profile == "mcu":
        assert_emitted_gives(model, [feed], [outputs])
        return
    (printed,) = firmware.run_network(
        firmware.emit(model, profile, tmp_path), profile, [feed]
    ).outputs
    assert_agree(
        [np.frombuffer(b, y.dtype) for b, y in zip(printed, expected, strict=True)], expected, 1e-4
    )
