"""`toolkit run` and the session library: files, control flow, state and what they refuse."""

import subprocess

import numpy as np
import pytest

from support import checks, cli, corpus, sliding_models, small_models, tflm
from support.inputs import lcg_inputs
from support.model import Model, Subgraph, Tensor
from support.paths import BUILD, EXAMPLE, ROOT
from support.run import run_model
from support.streams import Stream

DIGIT = np.load(EXAMPLE.with_name("digit.npy"))
ROW = np.linspace(-1, 1, small_models.WIDTH, dtype=np.float32)[None]


def run_example(*arguments, exit_code=cli.DONE):
    return cli.toolkit("run", EXAMPLE, "--target-profile", "mcu", *arguments, exit_code=exit_code)


def test_raw_and_npy_files_give_tflms_output(tmp_path):
    expected = tflm.run(EXAMPLE, [[DIGIT]]).output_bytes[0]
    DIGIT.tofile(tmp_path / "in.bin")
    run_example("--input", tmp_path / "in.bin", "--output", tmp_path / "out.bin")
    assert (tmp_path / "out.bin").read_bytes() == expected
    assert run_model(EXAMPLE, [np.asfortranarray(DIGIT)])[0].tobytes() == expected


@pytest.mark.parametrize(
    "wrong", [DIGIT.astype(np.float32), DIGIT[0, 1:], DIGIT.reshape(1, -1), DIGIT.astype(np.uint8)]
)
def test_a_wrong_input_is_refused_with_what_was_expected(wrong, tmp_path):
    np.save(tmp_path / "in.npy", wrong)
    result = run_example(
        "--input", tmp_path / "in.npy", "--output", tmp_path / "out.npy", exit_code=cli.BAD_INPUT
    )
    assert "in.npy" in result.stderr
    assert f"int8[{','.join(map(str, DIGIT.shape))}]" in result.stderr
    assert not (tmp_path / "out.npy").exists()


def test_short_files_are_refused(tmp_path):
    (tmp_path / "in.bin").write_bytes(DIGIT.tobytes()[:-1])
    assert (
        f"expects {DIGIT.size}"
        in run_example("--input", tmp_path / "in.bin", exit_code=cli.BAD_INPUT).stderr
    )
    whole = EXAMPLE.with_name("digit.npy").read_bytes()
    for length in (0, 9, 40, len(whole) - 1):
        (tmp_path / "in.npy").write_bytes(whole[:length])
        assert (
            "in.npy" in run_example("--input", tmp_path / "in.npy", exit_code=cli.BAD_INPUT).stderr
        )


@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (small_models.branching, [ROW, np.float32([1])]),
        (small_models.branching, [ROW, np.float32([-1])]),
        (small_models.looping, None),
    ],
)
def test_control_flow_equals_tflm(make, inputs, tmp_path):
    model = make().save(tmp_path / "m.tflite")
    inputs = inputs or lcg_inputs([(t.shape, t.type) for t in make().subgraphs[0].inputs])
    for actual, wanted in zip(
        run_model(model, inputs, "mcu", "--check"),
        tflm.run(model, [inputs]).outputs[0],
        strict=True,
    ):
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "flag", ["--keep-inputs", "--external-inputs", "--constants-in-arena", "--external-scratch"]
)
@pytest.mark.parametrize("profile", ["mcu", "linux"])
def test_every_switch_runs(flag, profile):
    (output,) = run_model(EXAMPLE, [DIGIT], profile, flag, "--check", "--repeat", 2)
    assert output.tobytes() == tflm.run(EXAMPLE, [[DIGIT]]).output_bytes[0]


def test_the_output_says_when_portable_kernels_stood_in():
    arguments = ["--input", EXAMPLE.with_name("digit.npy"), "--profile"]
    text = cli.toolkit("run", EXAMPLE, "--target-profile", "cortex-m55", *arguments).stdout
    assert "portable kernels stood in" in text
    assert "microseconds" in text


def test_blocks_and_prepared_values_are_in_the_json():
    plan = cli.plan(EXAMPLE, "linux", "--prepared")
    checks.schema("plan").validate(plan)
    dense, softmax = plan["steps"][-2:]
    assert plan["groups"][dense["group"]]["kind"] == "dense_softmax"
    assert softmax["group"] == dense["group"]
    assert all(2**30 <= multiplier < 2**31 for multiplier in dense["prepared"]["multipliers"])


def test_mobilenet_v2_has_its_sixteen_inverted_residuals():
    plan = cli.plan(corpus.shared("models/tflm_mobilenet_v2_pytorch_int8.tflite"), "linux")
    assert [group["kind"] for group in plan["groups"]].count("uib") == 16


@pytest.mark.slow
def test_an_installed_session_keeps_and_resets_state_and_allocates_nothing(tmp_path):
    def call(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    call("cmake", "--install", BUILD, "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    call(
        "cmake", "-S", ROOT / "tests" / "api", "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    call("cmake", "--build", tmp_path / "b", "--target", "session_user")

    stateful = small_models.accumulating().save(tmp_path / "m.tflite")
    cases = [
        (stateful, "mcu", [ROW * step for step in range(100)], []),
        (EXAMPLE, "linux", [DIGIT], []),
        (EXAMPLE, "mcu", [DIGIT, ~DIGIT], ["stream"]),
    ]
    for model, profile, feeds, mode in cases:
        np.stack(feeds).tofile(tmp_path / "in")
        printed = call(
            tmp_path / "b" / "session_user",
            model,
            profile,
            tmp_path / "in",
            tmp_path / "out",
            *mode,
        )
        plan = cli.plan(model, profile, *["--stream-input"] * len(mode))
        assert printed.split() == [str(plan["arena_bytes"]), "0"]
        expected = np.stack([run[0] for run in tflm.run(model, [[feed] for feed in feeds]).outputs])
        for actual in np.fromfile(tmp_path / "out", expected.dtype).reshape(2, *expected.shape):
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)

    stream = Stream(sliding_models.spotter(tmp_path), 2, 10)
    stream.recording[0].tofile(tmp_path / "in")
    files = [tmp_path / "in", tmp_path / "out"]
    call(tmp_path / "b" / "session_user", stream.slide.model, "mcu", *files, "hop")
    assert (tmp_path / "out").read_bytes() == 2 * stream.expected[0].tobytes()

    graph = Subgraph([Tensor([1, 1], signature=[1, -1])])
    graph.outputs = [graph.add("NEG", graph.inputs, Tensor([1, 1], signature=[1, -1]))]
    free = Model([graph]).save(tmp_path / "free.tflite")
    np.float32([1, 2, 3]).tofile(tmp_path / "in")
    call(tmp_path / "b" / "session_user", free, "mcu", tmp_path / "in", tmp_path / "out", "1x3")
    assert np.fromfile(tmp_path / "out", "float32").tolist() == [-1, -2, -3] * 2

    for name in ("ABS", "NEG", "EXP"):
        output = Tensor([1, 1], name=name, signature=[1, -1])
        graph.outputs = [graph.add(name, graph.outputs, output)]
    Model([graph]).save(free)
    np.float32([1, -2, 3]).tofile(tmp_path / "in")
    call(tmp_path / "b" / "session_user", free, "mcu", *files, "1x3", "ABS", "NEG")
    assert np.fromfile(tmp_path / "out", "float32").tolist() == [-1, 2, -3] * 2

    np.float32([0.5]).tofile(tmp_path / "in")
    endless = small_models.counting().save(tmp_path / "endless.tflite")
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        call(tmp_path / "b" / "session_user", endless, "mcu", tmp_path / "in", tmp_path / "out")
    assert "stopped at the limit of 1,000 iterations" in stopped.value.stderr

    room = cli.plan(EXAMPLE, "mcu", "--optimize", "speed")["ram_bytes"] // 4
    memories = [{"name": "sram", "size": room}]
    small = cli.write_json(tmp_path / "small.json", {"extends": "mcu", "memories": memories})
    refusal = cli.toolkit("plan", EXAMPLE, "--target-profile", small, exit_code=cli.CANNOT_DEPLOY)
    with pytest.raises(subprocess.CalledProcessError) as misfit:
        call(tmp_path / "b" / "session_user", EXAMPLE, small, *files)
    advice = refusal.stderr.splitlines()[-2]  # The last line names the peak that is left.
    assert "--" in advice
    assert advice in misfit.value.stderr
