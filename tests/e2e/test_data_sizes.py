"""A tensor whose size depends on the data has room and a count. LiteRT gives the true sizes."""

import numpy as np
import pytest

from support import cli, litert
from support.emitted import assert_emitted_gives, run_in_toolkit
from support.keras_loops import recurrent_model
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant
from support.operator_cases import assert_agree

pytestmark = pytest.mark.slow

ROWS = 6


def ints(values):
    return constant(values, "int32")


def free(rank, dtype="float32", quantization=None, name=""):
    """A converter's placeholder."""
    return Tensor([1] * rank, dtype, quantization, name, signature=[-1] * rank)


def run_dumped(model, feed, folder, *flags):
    """The outputs by name."""
    given = folder / "in.bin"
    given.write_bytes(b"".join(array.tobytes() for array in feed))
    command = ["run", model, "--target-profile", "mcu", "--check", "--input", given]
    cli.toolkit(*command, "--dump", folder / "dump", *flags)
    return {path.stem: np.load(path) for path in (folder / "dump").glob("y*.npy")}


def assert_is_literts(graph, feeds, folder):
    for index, output in enumerate(graph.outputs):
        output.name = f"y{index}"
    model = Model([graph]).save(folder / "m.tflite")
    results = []
    for feed in feeds:
        found = run_dumped(model, feed, folder)
        outputs, counts = [], []
        for tensor, expected in zip(graph.outputs, litert.run(model, feed), strict=True):
            outputs.append(ours := found[tensor.name])
            if (count := found.get(f"{tensor.name}_count")) is not None:
                counts.append(count)
                differing = np.flatnonzero(np.array(ours.shape) != expected.shape)
                assert len(differing) <= 1
                if len(differing) == 0:
                    assert count[0] in ours.shape
                for axis in differing:
                    ours, unused = np.split(ours, count, axis)
                    zero = tensor.quantization.zero_points[0] if tensor.quantization else 0
                    assert (unused == zero).all(), tensor.name
            assert ours.shape == np.shape(expected), tensor.name
            if ours.dtype.kind == "f":
                np.testing.assert_allclose(ours, expected, 1e-5, 1e-5, err_msg=tensor.name)
            else:
                assert_agree([ours], [expected], 0)
        results.append(outputs + counts)
    assert_emitted_gives(model, feeds, results)
    return model


def feeds_of(cases, graph, *values):
    """The first feed is that of `cases`. Each other has one value throughout, so a count is at one
    of its ends."""
    first = [cases.values[x] for x in graph.inputs]
    return [first, *([np.full_like(array, value) for array in first] for value in values)]


def test_where_and_unique(cases, tmp_path):
    graph = Subgraph()
    for dtype in "bool", "float32", "int8", "uint8", "int32", "int64":
        for rank in 1, cases.integer(2, 4):
            shape = [cases.integer(2, 5) for _ in range(rank)]
            graph.inputs.append(x := cases.given(cases.random.integers(0, 2, shape), dtype))
            graph.outputs.append(graph.add("WHERE", [x], free(2, "int64")))
    for dtype in "float32", "int8", "uint8", "int16", "int32", "int64":
        for size, index_type, code in (5, "int32", 2), (400, "int64", 4):
            graph.inputs.append(x := cases.input([size], dtype))
            cases.values[x] = cases.random.choice(cases.values[x], size)
            outputs = [free(1, dtype, x.quantization), Tensor([size], index_type)]
            graph.operators.append(
                Operator("UNIQUE", [x], outputs, Options("Unique", idx_out_type=code))
            )
            graph.outputs += outputs
    assert_is_literts(graph, feeds_of(cases, graph, 0, 1), tmp_path)


def test_sizes_that_an_operand_gives(cases, tmp_path):
    x, line, segments = Tensor([ROWS, 3]), Tensor([ROWS]), Tensor([ROWS], "int32")
    k, size, end = Tensor([], "int32"), Tensor([1], "int32"), Tensor([1], "int32")
    graph = Subgraph([x, line, segments, k, size, end, step := Tensor([])])
    graph.operators.append(Operator("TOPK_V2", [x, k], [free(2), free(2, "int32")]))
    bounds = [constant(0.5, "float32"), constant(3, "float32"), step]
    graph.outputs = [
        *graph.operators[0].outputs,
        graph.add("SEGMENT_SUM", [x, segments], free(2)),
        graph.add("RANGE", [ints(0), k, ints(1)], Tensor([5], "int32")),
        graph.add("RANGE", bounds, Tensor([9])),
        graph.add("SLICE", [line, ints([2]), size], free(1)),
    ]
    for begin in 0, 2, -3:
        inputs = [x, ints([begin]), end, ints([1])]
        graph.outputs.append(graph.add("STRIDED_SLICE", inputs, free(2), Options("StridedSlice")))
    feeds = [
        [
            *(cases.random.normal(size=t.shape).astype("float32") for t in (x, line)),
            np.int32(np.arange(ROWS) // run),
            *(np.array(value, "int32") for value in (wanted, [length], [last])),
            np.array(delta, "float32"),
        ]
        for run, wanted, length, last, delta in [
            (1, 3, -1, 99, 0.3),
            (2, 1, 0, -2, 1),
            (9, 2, 3, 1, 7),
            (4, 2, 4, 5, 0.5),
        ]
    ]
    assert_is_literts(graph, feeds, tmp_path)


class Masked:
    """The rows of x where a mask is true, as the converter writes tf.boolean_mask."""

    def __init__(self, dtype="float32", quantization=None):
        self.x, mask = Tensor([ROWS, 4], dtype, quantization), Tensor([ROWS], "bool")
        self.graph = Subgraph([self.x, mask])
        self.places = self.add("WHERE", [mask], 2, "int64")
        self.indices = self.add("RESHAPE", [self.places, ints([-1])], 1, "int64")
        self.rows = self.add("GATHER", [self.x, self.indices], 2, table="Gather")

    def add(self, name, inputs, rank, dtype=None, table="", **fields):
        output = free(rank, dtype) if dtype else free(rank, self.x.type, self.x.quantization)
        return self.graph.add(name, inputs, output, Options(table, **fields) if table else None)

    def feeds(self, masks=((0, 1, 1, 0, 0, 1), (1,) * ROWS, (0,) * ROWS, (0, 0, 0, 0, 1, 0))):
        x = np.random.default_rng(0).uniform(1, 9, self.x.shape).astype(self.x.type)
        return [[x, np.array(mask, bool)] for mask in masks]


def test_operators_carry_the_count(tmp_path):
    m = Masked()
    rows, weights = m.rows, constant(np.arange(12).reshape(3, 4) / 9, "float32")
    shifted = m.add("ADD", [rows, constant([1, 2, 3, 4], "float32")], 2, table="Add")
    whole = m.add("CAST", [rows], 2, "int32")
    later = m.add("SUB", [m.indices, constant(1, "int64")], 1, "int64", "Sub")
    later = m.add("ABS", [m.add("CAST", [later], 1, "float32")], 1)
    turned = m.add("TRANSPOSE", [shifted, ints([1, 0])], 2)
    column = [rows, ints([0, 1]), ints([0, 2]), ints([1, 1])]
    masks = {"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2}
    m.graph.outputs = [
        rows,
        turned,
        m.add("SQUEEZE", [m.places], 1, "int64", "Squeeze", squeeze_dims=[1]),
        m.add("GATHER_ND", [m.x, m.places], 2),
        m.add("GATHER", [m.x, m.add("CAST", [later], 1, "int32")], 2, table="Gather"),
        m.add("GATHER", [rows, ints([3, 0])], 2, table="Gather", axis=1),
        m.add("MUL", [rows, shifted], 2, table="Mul"),
        m.add("RESHAPE", [shifted, ints([-1])], 1),
        m.add("EXPAND_DIMS", [turned, ints(0)], 3),
        m.add("STRIDED_SLICE", column, 1, table="StridedSlice", **masks),
        m.add("CONCATENATION", [rows, shifted], 2, table="Concatenation", axis=1),
        m.add("MEAN", [shifted, ints([1])], 1, table="Reducer"),
        m.add("FULLY_CONNECTED", [shifted, weights, None], 2, table="FullyConnected"),
        m.add("SOFTMAX", [shifted], 2, table="Softmax", beta=1.0),
        m.add(
            "DIV", [ints(100), m.add("SUB", [whole, ints(0)], 2, "int32", "Sub")], 2, "int32", "Div"
        ),
        m.add("SUM", [shifted, ints([0])], 1, table="Reducer"),
        m.add("SCATTER_ND", [m.add("CAST", [m.places], 2, "int32"), shifted, ints([ROWS, 4])], 2),
        m.add("WHERE", [m.add("LESS", [shifted, constant(7, "float32")], 2, "bool")], 2, "int64"),
    ]
    assert_is_literts(m.graph, m.feeds(), tmp_path)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32"])
def test_reductions_leave_the_unused_room_out(dtype, tmp_path):
    m = Masked(dtype, Quantization((0.5,), (-7,)) if dtype == "int8" else None)
    names = ["SUM", "REDUCE_MAX", "REDUCE_MIN", *(["REDUCE_PROD"] if dtype != "int8" else [])]
    m.graph.outputs = [m.add(name, [m.rows, ints([0])], 1, table="Reducer") for name in names]
    small = m.add("LESS", [m.rows, constant(5, dtype, m.x.quantization)], 2, "bool")
    for name in "REDUCE_ANY", "REDUCE_ALL":
        m.graph.outputs.append(m.add(name, [small, ints([0])], 1, "bool", "Reducer"))
    m.graph.outputs.append(m.rows)
    assert_is_literts(m.graph, m.feeds([(0, 1, 1, 0, 0, 1), (0, 0, 0, 0, 1, 0)]), tmp_path)


def test_a_detector_masks_suppresses_and_gathers(tmp_path):
    m = Masked()
    scores = m.add("REDUCE_MAX", [m.rows, ints([1])], 1, table="Reducer")
    chosen, valid = Tensor([4], "int32"), Tensor([], "int32")
    limits = [ints(4), constant(0.1, "float32"), constant(-np.inf, "float32")]
    m.graph.operators.append(
        Operator("NON_MAX_SUPPRESSION_V4", [m.rows, scores, *limits], [chosen, valid])
    )
    size = m.graph.add("RESHAPE", [valid, ints([1])], Tensor([1], "int32"))
    kept = m.add("SLICE", [chosen, ints([0]), size], 1, "int32")
    m.graph.outputs = [m.add("GATHER", [m.rows, kept], 2, table="Gather"), kept]
    model = assert_is_literts(m.graph, m.feeds(), tmp_path)

    plan = cli.write_json(tmp_path / "plan.json", cli.plan(model, "cortex-m55"))
    stored = run_in_toolkit(model, m.feeds(), "cortex-m55", "--plan", plan)
    assert stored == run_in_toolkit(model, m.feeds(), "mcu", "--no-rewrite")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_a_converted_output_has_zeros_in_its_room_with_and_without_io_type(dtype, tmp_path):
    m = Masked("int8", Quantization((0.5,), (-7,)))
    if dtype == "uint8":
        made = m.graph.add("QUANTIZE", [m.rows], free(2, dtype, Quantization((0.5,), (121,))))
    else:
        made = m.add("DEQUANTIZE", [m.rows], 2, dtype)
    m.graph.outputs = [made]
    model = assert_is_literts(m.graph, m.feeds(), tmp_path)
    x, mask = m.feeds()[0]
    expected = np.vstack([x[mask], np.full((3, 4), -7, "int8")]).tobytes() + np.int32(3).tobytes()
    assert run_in_toolkit(model, [[x, mask]], "mcu", "--check", "--io-type", "int8") == expected


def test_an_index_into_the_unused_room_fails_the_run(tmp_path):
    m = Masked()
    m.graph.outputs = [m.add("GATHER", [m.rows, ints([2])], 2, table="Gather")]
    model = assert_is_literts(m.graph, m.feeds()[:2], tmp_path)
    given = tmp_path / "in.bin"
    given.write_bytes(b"".join(array.tobytes() for array in m.feeds()[3]))
    command = ["run", model, "--target-profile", "mcu", "--input", given]
    assert "out of range" in cli.toolkit(*command, exit_code=cli.BAD_INPUT).stderr


REFUSED = {
    "MEAN": lambda m: m.add("MEAN", [m.rows, ints([0])], 1, table="Reducer"),
    "SHAPE": lambda m: m.add("SHAPE", [m.rows], 1, "int32", "Shape", out_type=2),
    "ARG_MIN": lambda m: m.add("ARG_MIN", [m.rows, ints(0)], 1, "int32", "ArgMin", output_type=2),
    "SOFTMAX": lambda m: m.add("SOFTMAX", [m.add("CAST", [m.indices], 1)], 1, table="Softmax"),
    "ADD": lambda m: m.add("ADD", [m.rows, m.x], 2, table="Add"),
    "RESHAPE": lambda m: m.add("RESHAPE", [m.rows, ints([4, -1])], 2),
    "CONCATENATION": lambda m: m.add("CONCATENATION", [m.rows] * 2, 2, table="Concatenation"),
    "REVERSE_V2": lambda m: m.add("REVERSE_V2", [m.rows, ints([0])], 2),
    "GATHER_ND": lambda m: m.add("GATHER_ND", [m.rows, m.places], 2),
    "STRIDED_SLICE": lambda m: m.add(
        "STRIDED_SLICE",
        [m.rows, ints([0]), ints([0]), ints([-1])],
        2,
        table="StridedSlice",
        begin_mask=1,
        end_mask=1,
    ),
    "MUL": lambda m: m.add("MUL", [m.places, m.add("WHERE", [m.indices], 2, "int64")], 2, "int64"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_operator_that_would_read_the_unused_room_is_refused(name, tmp_path):
    m = Masked()
    m.graph.outputs = [REFUSED[name](m)]
    model = Model([m.graph]).save(tmp_path / "m.tflite")
    error = cli.toolkit("plan", model, "--target-profile", "mcu", exit_code=cli.BAD_INPUT).stderr
    assert f"({name}): the size of " in error
    assert "depends on the data" in error


def test_tensor_lists_do_not_hide_the_shape_of_a_counted_tensor(tmp_path):
    x = np.ones((1, 3, 2), "float32")
    model, expected = recurrent_model("rnn", "last", "free", x)
    graph = model.subgraphs[0]
    positive = graph.add("GREATER", [*graph.outputs, constant(0, "float32")], free(2, "bool"))
    graph.outputs = [graph.add("WHERE", [positive], free(2, "int64"))]
    path = model.save(tmp_path / "m.tflite")
    assert run_in_toolkit(path, [[x]], "mcu").endswith(np.int32((expected > 0).sum()).tobytes())

    shape = graph.add("SHAPE", graph.outputs, Tensor([2], "int32"), Options("Shape", out_type=2))
    graph.outputs = [graph.add("CAST", [shape], Tensor([2]))]
    command = ["plan", model.save(path), "--target-profile", "mcu"]
    assert "(SHAPE): the size of " in cli.toolkit(*command, exit_code=cli.BAD_INPUT).stderr


def test_what_has_no_bound_or_no_count_is_refused(tmp_path):
    def refusal(graph, *flags, exit_code=cli.BAD_INPUT):
        model = Model([graph]).save(tmp_path / "m.tflite")
        return cli.toolkit("plan", model, "--target-profile", "mcu", *flags, exit_code=exit_code)

    graph = Subgraph([Tensor([], "int32")])
    graph.outputs = [graph.add("RANGE", [ints(0), graph.inputs[0], ints(1)], free(1, "int32"))]
    assert "values that only the run gives" in refusal(graph).stderr
    m = Masked()
    m.indices.name, m.graph.outputs = "indices", [m.rows]
    assert "cannot be known" in refusal(m.graph, "--runtime", "tflm").stderr
    error = refusal(m.graph, "--from", "indices", exit_code=cli.WRONG_USAGE).stderr
    assert "depends on the data, so it cannot be an input" in error
