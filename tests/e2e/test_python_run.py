"""toolkit_nn.run and Session: arrays in and out."""

import copy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import toolkit_nn
from support import cli, small_models, tflm
from support.model import Model, Options, Subgraph, Tensor, constant
from support.paths import EXAMPLE

DIGIT = np.load(EXAMPLE.with_name("digit.npy"))
A, B = np.random.default_rng(0).normal(size=(2, 2, 3)).astype("float32")


def difference_and_product():
    """Its signature has other names than its tensors, as a converter gives them."""
    graph = Subgraph([Tensor((2, 3), name=name) for name in ("a", "b")], signature="main")
    graph.outputs = [
        graph.add(kind, graph.inputs, Tensor((2, 3), name=name), Options(kind.title()))
        for kind, name in (("SUB", "difference"), ("MUL", "product"))
    ]
    content = Model([graph]).to_bytes()
    # The file has each name twice, and the signature's comes first.
    return content.replace(b"\1\0\0\0b\0", b"\1\0\0\0y\0", 1)


@pytest.fixture(params=["run", "session"])
def compute(request):
    model = difference_and_product()
    if request.param == "session":
        return toolkit_nn.Session(model, "mcu").run
    return lambda given: toolkit_nn.run(model, "mcu", input=given)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("profile", ["mcu", "linux", "xnnpack", "cortex-m55"])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_run_equals_the_command_to_the_bit(dtype, profile, tmp_path):
    random = np.random.default_rng(1)
    if dtype == "int8":
        model, samples = EXAMPLE, random.integers(-128, 128, (3, 8, 8, 1), "int8")
    else:
        model = small_models.with_unused_tensor().save(tmp_path / "dense.tflite")
        samples = random.normal(size=(3, small_models.WIDTH)).astype("float32")
    np.save(tmp_path / "x.npy", samples)
    files = ["--input", tmp_path / "x.npy", "--output", tmp_path / "y.npy"]
    printed = cli.toolkit("run", model, "--target-profile", profile, *files)
    expected = np.load(tmp_path / "y.npy")

    outputs = toolkit_nn.run(model, profile, input=samples)
    assert_same_bits(outputs[0], expected)
    assert outputs.summary == printed.stdout
    with toolkit_nn.Session(model.read_bytes(), profile) as session:
        joined = np.concatenate([session.run(sample[None])[0] for sample in samples])
    assert_same_bits(joined, expected)


def test_tensors_go_by_position_or_by_either_name(compute):
    for given in ([A, B], (A, B), {"b": B, "a": A}, {"y": B, "a": A}):
        outputs = compute(given)
        difference, product = outputs
        assert_same_bits(difference, A - B)
        assert outputs["product"] is product
    with pytest.raises(KeyError, match="difference"):
        outputs["sum"]


@pytest.mark.parametrize(
    "stored",
    [
        np.asfortranarray(A),
        np.repeat(A, 2, axis=1)[:, ::2],
        A[::-1].copy()[::-1],
        A.astype(">f4"),
        np.frombuffer(b"\0" + A.tobytes(), "float32", offset=1).reshape(A.shape),
    ],
    ids=["fortran", "strided", "reversed", "big-endian", "read-only and misaligned"],
)
def test_an_array_may_lie_in_memory_in_any_way(compute, stored):
    assert_same_bits(compute([stored, B])[0], A - B)
    np.testing.assert_array_equal(stored, A)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([A, B.astype("float64")], "is given float64"),
        ([A, B.view("int32")], "is given int32"),
        ([A, B.astype(object)], "is given object"),
        ([A, B.tolist()], "needs a NumPy array"),
        ([A, B.T], r"\b3, ?2\b"),
        ([A, B[0]], r"\[3\]|\(3,\)"),
        ([A, np.float32(1)], r"\[\]|\(\)"),
        (A, "2 in all, not 1"),
        ({"a": A}, "is missing"),
        ({"a": A, "b": B, "c": B}, "no input 'c'"),
        ({"a": A, "b": B, "y": B}, "given twice"),
    ],
)
def test_a_wrong_array_is_refused(compute, given, message):
    with pytest.raises(toolkit_nn.InputError, match=message):
        compute(given)
    assert_same_bits(compute([A, B])[0], A - B)


def test_outputs_are_the_callers_own(compute):
    first = compute([A, B])[0]
    compute([B, A])[0][...] = 0
    assert_same_bits(first, A - B)
    assert first.flags.writeable


def test_only_quantize_lets_real_values_in():
    (info,), (result,) = (session := toolkit_nn.Session(EXAMPLE, "mcu")).inputs, session.outputs
    assert (info.name, info.dtype, info.shape) == ("image", np.int8, (1, 8, 8, 1))
    real = (DIGIT.astype("float32") - info.zero_point) * info.scale
    with pytest.raises(toolkit_nn.InputError, match="quantize=True"):
        toolkit_nn.run(EXAMPLE, "mcu", input=real)
    (scores,) = toolkit_nn.run(EXAMPLE, "mcu", input=real, quantize=True, dequantize=True)
    (expected,) = tflm.run(EXAMPLE, [[DIGIT]]).outputs[0]
    assert_same_bits(scores, (expected.astype("float32") - result.zero_point) * result.scale)


def test_run_still_takes_and_writes_files(tmp_path):
    np.save(tmp_path / "b.npy", B)
    files = [tmp_path / "difference.npy", tmp_path / "product.npy"]
    given = {"b": tmp_path / "b.npy", "a": A}
    toolkit_nn.run(difference_and_product(), "mcu", input=given, output=files, check=True)
    assert_same_bits(np.load(files[1]), A * B)
    with pytest.raises(toolkit_nn.UsageError, match="would replace"):
        toolkit_nn.run(difference_and_product(), "mcu", input=given, output=[given["b"], files[1]])


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_a_tensor_may_be_a_scalar_or_empty(shape):
    graph = Subgraph([Tensor(shape)])
    graph.outputs = [graph.add("NEG", graph.inputs, Tensor(shape))]
    model, x = Model([graph]).to_bytes(), np.full(shape, 2, "float32")[()]
    assert_same_bits(toolkit_nn.run(model, "mcu", input=x)[0], -x)
    assert_same_bits(toolkit_nn.Session(model, "mcu").run(x)[0], -x)


def test_a_session_keeps_its_state_until_a_reset(tmp_path):
    model = small_models.accumulating().save(tmp_path / "sum.tflite")
    x = np.ones((1, small_models.WIDTH), "float32")
    expected = [outputs[0] for outputs in tflm.run(model, [[x]] * 3).outputs]
    assert not np.allclose(expected[0], expected[1])
    with toolkit_nn.Session(model, "mcu") as session:
        for _ in range(2):
            np.testing.assert_allclose([session.run(x)[0] for _ in range(3)], expected, atol=1e-4)
            session.reset()


@pytest.mark.parametrize(
    "keywords", [{"stream_input": True}, {"external_inputs": True}, {"runtime": "tflm"}], ids=str
)
def test_a_session_takes_a_plan_as_it_is(keywords):
    plan = toolkit_nn.plan(EXAMPLE, "mcu", **keywords)
    session = toolkit_nn.Session(EXAMPLE, plan=plan)
    assert session.plan.arena_bytes == plan.arena_bytes
    assert_same_bits(session.run(DIGIT)[0], tflm.run(EXAMPLE, [[DIGIT]]).outputs[0][0])
    with pytest.raises(toolkit_nn.UsageError, match="cannot be used with --plan"):
        toolkit_nn.Session(EXAMPLE, plan=plan, budget="1M")


def sliding_sums():
    """Returns a model on windows of 8 frames, a recording, and the result for each hop of 2."""
    graph = Subgraph([Tensor((1, 8, 1, 2))])
    operands = [
        graph.inputs[0],
        constant(np.ones((1, 3, 1, 2)), "float32"),
        constant([0], "float32"),
    ]
    options = Options("Conv2D", stride_w=1, stride_h=1, padding="VALID")
    graph.outputs = [graph.add("CONV_2D", operands, Tensor((1, 6, 1, 1)), options)]
    recording = np.random.default_rng(3).integers(-9, 9, (1, 14, 1, 2)).astype("float32")
    sums = np.convolve(recording.sum(axis=3).ravel(), np.ones(3), "valid")
    return Model([graph]).to_bytes(), recording, [sums[at : at + 6] for at in range(0, 7, 2)]


def test_run_takes_a_whole_recording():
    model, recording, expected = sliding_sums()
    (sums,) = toolkit_nn.run(model, "mcu", input=recording, hop=2, hop_axis=1, check=True)
    np.testing.assert_array_equal(sums, np.reshape(expected, (4, 1, 6, 1, 1)))


def test_a_session_takes_a_sliding_window_hop_by_hop():
    model, recording, expected = sliding_sums()
    session = toolkit_nn.Session(model, "mcu", hop=2, hop_axis=1)
    assert session.inputs[0].shape == (1, 2, 1, 2)
    for _ in range(2):
        results = []
        for frames in np.split(recording, 7, axis=1):
            (sums,) = session.run(frames)
            if session.has_full_window:
                results.append(sums.ravel())
        np.testing.assert_array_equal(results, expected)
        session.reset()


def test_a_session_must_fit():
    with pytest.raises(toolkit_nn.TargetError, match="It would fit with"):
        toolkit_nn.Session(EXAMPLE, "mcu", budget=1000)


def test_a_session_goes_on_after_a_run_that_fails():
    session = toolkit_nn.Session(small_models.counting().to_bytes(), "mcu", max_iterations=10)
    with pytest.raises(toolkit_nn.InputError, match=r"<model>: .*10"):
        session.run(np.float32([0.5]))
    assert session.run(np.float32([3]))[0] == 0


def test_a_closed_session_refuses_and_its_outputs_stay():
    with toolkit_nn.Session(difference_and_product(), "mcu") as session:
        outputs = session.run([A, B])
        with pytest.raises(TypeError, match="cannot be copied"):
            copy.copy(session)
    session.close()
    for use in (lambda: session.run([A, B]), session.reset, lambda: session.has_full_window):
        with pytest.raises(toolkit_nn.UsageError, match="closed"):
            use()
    assert_same_bits(outputs[0], A - B)


def test_threads_take_turns_in_a_session_until_one_closes_it():
    images = np.random.default_rng(2).integers(-128, 128, (4, 1, 8, 8, 1), "int8")
    images[0] = DIGIT
    expected = [outputs[0] for outputs in tflm.run(EXAMPLE, [[x] for x in images]).outputs]
    session = toolkit_nn.Session(EXAMPLE, "mcu")

    def work(index):
        try:
            for turn in range(10_000):
                assert_same_bits(session.run(images[index])[0], expected[index])
                if turn == 50:
                    session.close()
        except toolkit_nn.UsageError as error:
            return str(error)

    with ThreadPoolExecutor(len(images)) as pool:
        assert set(pool.map(work, range(len(images)))) == {"the session is closed"}


def test_threads_plan_their_own_bytes():
    """They all lend their model under one name."""
    models = [small_models.chain(length).to_bytes() for length in (3, 5, 7, 9)] * 2
    with ThreadPoolExecutor(4) as pool:
        plans = pool.map(lambda model: toolkit_nn.plan(model, "mcu", rewrite=False), models)
        assert [len(plan.steps) for plan in plans] == [3, 5, 7, 9] * 2


def test_a_run_releases_the_gil():
    """With so long an interval, a thread runs only where the other gives way by itself."""
    session = toolkit_nn.Session(small_models.counting().to_bytes(), "mcu")
    turns, results = np.float32([200_000]), []
    runner = threading.Thread(target=lambda: results.extend(session.run(turns) for _ in range(3)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        runner.start()
        finished_meanwhile = len(results)
        runner.join()
    finally:
        sys.setswitchinterval(interval)
    assert finished_meanwhile < len(results) == 3


@pytest.mark.parametrize("truth", [np.True_, np.False_])
def test_a_truth_value_is_an_input_and_no_switch(truth):
    graph = Subgraph([Tensor((), "bool")])
    graph.outputs = [graph.add("LOGICAL_NOT", graph.inputs, Tensor((), "bool"))]
    (result,) = toolkit_nn.run(Model([graph]).to_bytes(), "mcu", input=truth)
    assert_same_bits(result, np.asarray(~truth))
