"""The custom operators that many models have, against LiteRT, TFLM or their definitions."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

from support import cli, emitted, firmware, litert
from support import custom_operators as custom
from support.float_math import Window
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant
from support.network import Network, quantize
from support.run import run_model

TFLM_ABORT = 15


def model_of(operators, path):
    given = [t for op in operators for t in op.inputs if t.data is None]
    made = [t for op in operators for t in op.outputs]
    return Model([Subgraph(given, made, operators)]).save(path)


def drawn_detection(rng, dtype):
    """Returns the operator and its inputs. Few levels of scores make ties, and large boxes make
    the kernel scan more than once."""
    anchors, classes = int(rng.choice([1, 7, 40, 300])), int(rng.integers(1, 6))
    per_box = int(rng.choice([1, 1, 1, 2, 7]))
    shape = 1, anchors, classes + int(rng.integers(2))
    levels = rng.integers(0, rng.choice([4, 20, 256]), shape)
    if per_box > 1:  # LiteRT has no rule for ties within one box.
        levels = rng.permuted(np.tile(np.arange(shape[2]), (1, anchors, 1)), axis=2) + levels[
            ..., :1
        ].clip(0, 240)
    levels = 255 - levels
    offsets = rng.integers(60, 200, (1, anchors, rng.choice([4, 4, 6])))
    tensors = [Tensor(offsets.shape), Tensor(shape)]
    inputs = [np.float32((offsets - 128) * 0.03), np.float32(levels / 256)]
    if dtype == "uint8":
        tensors = [
            Tensor(offsets.shape, dtype, Quantization((0.03,), (128,))),
            Tensor(shape, dtype, Quantization((1 / 256,), (0,))),
        ]
        inputs = [np.uint8(offsets), np.uint8(levels)]
    options = {
        "num_classes": classes,
        "max_detections": int(rng.choice([1, 3, 10, 25])),
        "max_classes_per_detection": per_box,
        "use_regular_nms": bool(rng.integers(2)),
        "nms_score_threshold": float(rng.choice([0, 0.5, 254 / 256, 2])),
        "nms_iou_threshold": float(rng.choice([0.05, 0.3, 0.6, 1])),
    }
    if rng.integers(2):
        options["detections_per_class"] = int(rng.integers(1, 6))
    sized = custom.drawn_anchors(rng, anchors, dtype, float(rng.choice([0.2, 1])))
    return custom.detection(*tensors, sized, **options), inputs, options


def assert_same_detections(found, expected, options):
    """LiteRT leaves the rows past the count as they were, and ours are zero."""
    assert [a.shape for a in found] == [a.shape for a in expected], options
    count = int(expected[3][0])
    assert found[3][0] == count, options
    per_box = 1 if options.get("use_regular_nms") else options.get("max_classes_per_detection", 1)
    rows = np.arange(expected[1].shape[1])
    used = (rows < count * per_box) & (rows % per_box < options["num_classes"])
    for ours, theirs in zip(found[:3], expected[:3], strict=True):
        np.testing.assert_array_equal(ours[0, used], theirs[0, used], str(options))
        assert not ours[0, ~used].any()


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_detection_gives_litert_s_boxes_in_its_order(dtype, tmp_path):
    rng = np.random.default_rng(len(dtype))
    cases = [drawn_detection(rng, dtype) for _ in range(80)]
    model = model_of([op for op, _, _ in cases], tmp_path / "m.tflite")
    inputs = [array for _, arrays, _ in cases for array in arrays]
    found = run_model(model, inputs, "mcu", "--check", "--strategy", "greedy-by-size")
    expected = litert.run(model, inputs)
    assert sum(count[0] > 3 for count in expected[3::4]) > 10
    for i, (_, _, options) in enumerate(cases):
        assert_same_detections(found[4 * i : 4 * i + 4], expected[4 * i : 4 * i + 4], options)


def test_detection_s_scratch_does_not_grow_with_the_anchors(tmp_path):
    anchors = custom.drawn_anchors(np.random.default_rng(0), 2000, "float32")
    op = custom.detection(Tensor([1, 2000, 4]), Tensor([1, 2000, 90]), anchors)
    plan = cli.plan(model_of([op], tmp_path / "m.tflite"), "mcu")
    assert [b["size"] for b in plan["buffers"] if b["role"] == "scratch"] == [10 * 32]


def test_detection_s_results_are_floats_whatever_the_file_says(tmp_path):
    op, inputs, options = drawn_detection(np.random.default_rng(1), "uint8")
    expected = litert.run(model_of([op], tmp_path / "right.tflite"), inputs)
    op.outputs = [Tensor([1, 2], "uint8", Quantization((1.0,), (0,))) for _ in range(4)]
    found = run_model(model_of([op], tmp_path / "m.tflite"), inputs)
    assert_same_detections(found, expected, options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_classes": 5}, "the scores"),
        ({"max_detections": -1}, "max_detections"),
        ({"nms_iou_threshold": 0.0}, "nms_iou_threshold"),
        ({"h_scale": 0.0}, "h_scale"),
        ({"use_regular_nms": True, "detections_per_class": 0}, "detections_per_class"),
    ],
)
def test_a_wrong_detection_is_refused_with_its_cause(change, cause, tmp_path):
    anchors = custom.drawn_anchors(np.random.default_rng(0), 6, "float32")
    op = custom.detection(Tensor([1, 6, 4]), Tensor([1, 6, 2]), anchors, **change)
    arguments = ["plan", model_of([op], tmp_path / "m.tflite"), "--target-profile", "mcu"]
    assert cause in cli.toolkit(*arguments, exit_code=cli.CANNOT_DEPLOY).stderr


def detector(rng, regular):
    """An int8 network as the converter writes one: a body, two heads, and the post-processing."""
    net = Network("int8")
    images = rng.normal(size=(3, 24, 24, 3))

    def conv(x, channels, stride, activation):
        weights = rng.normal(size=(channels, 3, 3, x.shape[3])) / np.sqrt(9 * x.shape[3])
        window = Window(stride=(stride, stride), padding="SAME")
        return net.conv(x, weights, rng.normal(size=channels) / 8, window, activation)

    def rows(head, width):
        shape = [1, 72, width]
        flat = replace(head.tensor, shape=shape)
        return net.graph.add("RESHAPE", [head.tensor, constant(shape, "int32")], flat)

    x = net.input(images)
    body = conv(conv(x, 8, 2, "RELU"), 16, 2, "RELU")
    offsets, logits = rows(conv(body, 8, 1, "NONE"), 4), rows(conv(body, 8, 1, "NONE"), 4)
    chances = Tensor(logits.shape, "int8", Quantization((1 / 256,), (-128,)))
    heads = offsets, net.graph.add("LOGISTIC", [logits], chances)
    real = [net.graph.add("DEQUANTIZE", [head], Tensor(head.shape)) for head in heads]
    options = {"num_classes": 3, "nms_score_threshold": 0.6, "use_regular_nms": regular}
    op = custom.detection(*real, custom.drawn_anchors(rng, 72, "float32"), **options)
    net.graph.operators.append(op)
    net.graph.outputs = list(op.outputs)
    return Model([net.graph]), [[quantize(image[None], x.tensor)] for image in images], options


@pytest.mark.slow
@pytest.mark.parametrize(("core", "regular"), [("cortex-m4", False), ("cortex-m55", True)])
def test_a_detector_gives_litert_s_boxes_on_the_emulator(core, regular, tmp_path):
    network, feeds, options = detector(np.random.default_rng(2), regular)
    model = network.save(tmp_path / "detector.tflite")
    assert "DEQUANTIZE" not in [step["operator"] for step in cli.plan(model, core)["steps"]]
    result = firmware.run_network(firmware.emit(model, core, tmp_path / "out"), core, feeds)
    for feed, outputs in zip(feeds, result.outputs, strict=True):
        expected = litert.run(model, feed)
        assert expected[3][0] >= 5
        found = [
            np.frombuffer(raw, np.float32).reshape(like.shape)
            for raw, like in zip(outputs, expected, strict=True)
        ]
        assert_same_detections(found, expected, options)


def transposed_on_paper(x, weights, bias, stride, padding):
    """Every input adds a scaled filter to the output. SAME then trims it as MediaPipe does."""
    sizes = [
        (n - 1) * s + k for n, s, k in zip(x.shape[1:3], stride, weights.shape[1:3], strict=True)
    ]
    full = np.zeros((len(x), *sizes, len(bias))) + bias
    for row, column in np.ndindex(*x.shape[1:3]):
        top, left = row * stride[0], column * stride[1]
        patch = np.einsum("bi,ohwi->bhwo", x[:, row, column], weights)
        full[:, top : top + patch.shape[1], left : left + patch.shape[2]] += patch
    for axis in (1, 2) if padding == "SAME" else ():
        trim = max(weights.shape[axis] - (x.shape[axis] - 1) % stride[axis - 1] - 1, 0)
        full = full.take(range(trim // 2, full.shape[axis] - (trim - trim // 2)), axis)
    return full


def drawn_transpose(rng):
    x = np.float32(rng.normal(size=rng.integers(1, [3, 7, 7, 5])))
    weights = np.float32(rng.normal(size=(*rng.integers(1, 5, 3), x.shape[3])))
    bias = np.float32(rng.normal(size=len(weights)))
    stride, padding = tuple(map(int, rng.integers(1, 4, 2))), str(rng.choice(["SAME", "VALID"]))
    inputs = [Tensor(x.shape), constant(weights, "float32"), constant(bias, "float32")]
    options = custom.transpose_options(padding, stride)
    op = Operator("Convolution2DTransposeBias", inputs, [Tensor([])], custom_options=options)
    return op, x, (weights, bias, stride, padding)


def test_a_transposed_convolution_without_a_stored_shape_is_mediapipe_s(tmp_path):
    rng = np.random.default_rng(3)
    cases = [drawn_transpose(rng) for _ in range(40)]
    model = model_of([op for op, _, _ in cases], tmp_path / "m.tflite")
    assert {step["operator"] for step in cli.plan(model, "mcu")["steps"]} == {"TRANSPOSE_CONV"}
    found = run_model(model, [x for _, x, _ in cases], "mcu", "--check")
    for ours, (_, x, parameters) in zip(found, cases, strict=True):
        expected = transposed_on_paper(x, *parameters)
        assert ours.shape == expected.shape
        np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_a_transposed_convolution_with_a_stored_shape_is_litert_s(tmp_path):
    rng = np.random.default_rng(4)
    cases = []
    while len(cases) < 20:
        op, x, (weights, _, stride, padding) = drawn_transpose(rng)
        if padding == "SAME" and np.all(np.greater_equal(weights.shape[1:3], stride)):
            op.outputs[0].shape = [len(x), *np.multiply(x.shape[1:3], stride), len(weights)]
            cases.append((op, x))
    model = model_of([op for op, _ in cases], tmp_path / "m.tflite")
    inputs = [x for _, x in cases]
    for ours, theirs in zip(run_model(model, inputs), litert.run(model, inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def padded_windows(image, counts, stride, taps, fill):
    """Returns the image with a margin, where it starts in that, and each window as a view."""
    spans = [(n - 1) * s + k for n, s, k in zip(counts, stride, taps, strict=True)]
    extra = [max(span - size, 0) for span, size in zip(spans, image.shape[1:3], strict=True)]
    margins = [(0, 0), *((e // 2, e - e // 2) for e in extra), (0, 0)]
    padded = np.pad(image, margins, constant_values=fill)
    windows = np.lib.stride_tricks.sliding_window_view(padded, taps, (1, 2), writeable=True)
    return padded, [e // 2 for e in extra], windows[:, :: stride[0], :: stride[1]]


@pytest.mark.slow
def test_pooling_with_indices_and_back_on_paper(tmp_path):
    rng = np.random.default_rng(5)
    graph, inputs, expected = Subgraph(), [], []
    for _ in range(30):
        x = np.float32(rng.integers(-3, 9, rng.integers([1, 3, 3, 1], [3, 9, 9, 4])))
        stride, taps = (tuple(map(int, rng.integers(1, 4, 2))) for _ in range(2))
        padding, clamps = str(rng.choice(["SAME", "VALID"])), bool(rng.integers(2))
        options = custom.pool_options(padding, stride, taps, 3 if clamps else 0)
        pool = custom.pool_with_indices(Tensor(x.shape), options)
        back = custom.unpool(*pool.outputs, options)
        graph.inputs += pool.inputs
        graph.operators += [pool, back]
        graph.outputs += [*pool.outputs, *back.outputs]
        inputs.append(x)

        lost = np.subtract(taps, 1) * (padding == "VALID")
        counts = -((lost - x.shape[1:3]) // stride)
        windows = padded_windows(x, counts, stride, taps, -np.inf)[2][:, : counts[0], : counts[1]]
        flat = windows.reshape(*windows.shape[:4], -1)
        values, places = flat.max(4).clip(*((0, 6) if clamps else (-9, 9))), flat.argmax(4)
        height, width = counts * taps
        large = np.zeros((len(x), height, width, x.shape[3]), np.float32)
        canvas, (top, left), windows = padded_windows(large, counts, stride, taps, 0)
        for at in np.ndindex(*values.shape):
            windows[(*at, *divmod(places[at], taps[1]))] = values[at]
        indices = np.float32(places) + np.float32(0.1)
        expected += [values, indices, canvas[:, top : top + height, left : left + width]]
    model = Model([graph]).save(tmp_path / "m.tflite")
    for ours, right in zip(run_model(model, inputs, "mcu", "--check"), expected, strict=True):
        np.testing.assert_array_equal(ours, right, strict=True)
    emitted.assert_emitted_gives(model, [inputs], [expected])


def test_unpooling_drops_a_value_with_a_wild_index(tmp_path):
    options = custom.pool_options("SAME", (2, 2), (2, 2))
    op = custom.unpool(Tensor([1, 1, 1, 6]), Tensor([1, 1, 1, 6]), options)
    indices = np.float32([[[[3.1, 4.1, -1, 1e30, -np.inf, np.nan]]]])
    inputs = [np.ones((1, 1, 1, 6), np.float32), indices]
    (found,) = run_model(model_of([op], tmp_path / "m.tflite"), inputs, "mcu", "--check")
    assert np.argwhere(found).tolist() == [[0, 1, 1, 0]]


def streaming_model(rng, buffers):
    """Each buffer feeds a convolution over all its rows, which gives the next its row."""
    encoding = Quantization((0.05,), (-7,))
    graph = Subgraph([Tensor([1, 1, 2, 3], "int8", encoding)])
    x = graph.inputs[0]
    for slots, cycles in buffers:
        graph.operators.append(custom.circular_buffer(x, slots, cycles))
        levels = rng.integers(-127, 128, (3, slots, 1, 3))
        weights = constant(levels, "int8", Quantization((0.004 / slots**0.5,), (0,)))
        inputs = [graph.operators[-1].outputs[0], weights, constant([0] * 3, "int32")]
        options = Options("Conv2D", padding="VALID", stride_h=1, stride_w=1)
        x = graph.add("CONV_2D", inputs, replace(x), options)
    graph.outputs = [x]
    return Model([graph])


def held_results_of_tflm(model, feeds):
    """Returns the last result so far for each run, and how many runs gave one."""
    interpreter = runtime.Interpreter.from_bytes(model.read_bytes(), arena_size=1 << 20)
    held, results, count = np.full((1, 1, 2, 3), -7, np.int8), [], 0
    for (x,) in feeds:
        interpreter.set_input(x, 0)
        status = int(interpreter.invoke())
        assert status in (0, TFLM_ABORT)
        if status == 0:
            held, count = np.array(interpreter.get_output(0)), count + 1
        results.append(held)
    return results, count


@pytest.mark.slow
@pytest.mark.parametrize(
    ("buffers", "period"),
    [
        ([(3, 1), (1, 1)], 1),
        ([(4, 3)], 3),
        ([(3, 2), (2, 1), (4, 2), (3, 3)], 12),
        ([(3, None), (4, None), (5, None)], 4),
    ],
)
def test_circular_buffers_give_tflm_s_results_and_hold_them(buffers, period, tmp_path):
    rng = np.random.default_rng(period)
    model = streaming_model(rng, buffers).save(tmp_path / "m.tflite")
    feeds = [[np.int8(rng.integers(-128, 128, (1, 1, 2, 3)))] for _ in range(36)]
    results, count = held_results_of_tflm(model, feeds)
    assert count == 36 // period
    expected = b"".join(result.tobytes() for result in results)
    assert emitted.run_in_toolkit(model, feeds, "cortex-m4", "--check") == expected

    stored = cli.write_json(tmp_path / "plan.json", cli.plan(model, "mcu"))
    out = firmware.emit(model, "mcu", tmp_path / "out", "--plan", stored)
    assert emitted.run_folder(out, feeds, ["-Og"]) == expected


@pytest.mark.slow
def test_a_gated_stream_with_early_outputs_works_with_the_other_commands(tmp_path):
    """The first convolution's result, and the second buffer's rows, are outputs too."""
    rng = np.random.default_rng(0)
    stream = streaming_model(rng, [(3, 2), (2, 2)])
    graph = stream.subgraphs[0]
    graph.outputs += [graph.operators[1].outputs[0], graph.operators[2].outputs[0]]
    model = stream.save(tmp_path / "m.tflite")
    feeds = [[np.int8(rng.integers(-128, 128, (1, 1, 2, 3)))] for _ in range(8)]
    found = emitted.run_in_toolkit(model, feeds, "mcu", "--check", "--dump", tmp_path / "dump")
    last, first, older, newer = np.frombuffer(found, np.int8).reshape(8, 4, 6).swapaxes(0, 1)
    np.testing.assert_array_equal(last, np.reshape(held_results_of_tflm(model, feeds)[0], (8, 6)))
    changes = (first[1:] != first[:-1]).any(axis=1)
    assert changes.tolist() == [True, False] * 3 + [True]
    np.testing.assert_array_equal(newer, first)
    np.testing.assert_array_equal(older[2:], first[:-2])

    cli.plan(model, "mcu", "--report", tmp_path / "report.html")
    assert "outputs match" in cli.toolkit("measure", model, "--target-profile", "cortex-m4").stdout


def test_a_circular_buffer_keeps_its_rows_though_the_file_marks_no_variable(tmp_path):
    op = custom.circular_buffer(Tensor([2, 1, 1, 1], "int16"), 3)
    op.outputs[0].variable = False
    feeds = [[np.int16([run, -run])] for run in (1, 2, 3, 4)]
    found = emitted.run_in_toolkit(model_of([op], tmp_path / "m.tflite"), feeds, "mcu", "--check")
    rows = [[0, 0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 4]]
    expected = itertools.chain.from_iterable([*row, *(-n for n in row)] for row in rows)
    assert np.frombuffer(found, np.int16).tolist() == list(expected)
