"""--from and --to. The whole model's inner tensors on LiteRT give the values."""

import json

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support import checks, cli, flatbuffer, litert, small_models, tflm
from support.emitted import run_folder
from support.firmware import emit
from support.model import Model, Options, Subgraph, Tensor, constant
from support.paths import EXAMPLE
from support.run import run_model

DIGIT = np.load(EXAMPLE.with_name("digit.npy"))
ROW = np.linspace(-1, 1, small_models.WIDTH, dtype=np.float32)[None]


def inner_tensors(model, feed):
    """Returns what each operator of subgraph 0 writes, by name and in order."""
    interpreter = Interpreter(
        str(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), feed, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    graph = flatbuffer.unpack(model.read_bytes()).subgraphs[0]
    written = [int(index) for op in graph.operators for index in op.outputs]
    return {graph.tensors[i].name.decode(): interpreter.get_tensor(i) for i in written}


def assert_close(got, expected):
    for a, b in zip(got, expected, strict=True):
        assert a.shape == b.shape
        np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-6)


def assert_cut_gives(model, flags, feed, expected, folder):
    assert_close(run_model(model, feed, "mcu", *flags, "--check"), expected)
    part, planned, plan = (folder / name for name in ("part.tflite", "planned.tflite", "plan.json"))
    cli.toolkit("rewrite", model, "-o", part, *flags)
    assert_close(litert.run(part, feed), expected)
    for outputs in (["-o", planned], []):
        cli.toolkit("plan", model, "--target-profile", "mcu", "--json", plan, *outputs, *flags)
        checks.schema("plan").validate(json.loads(plan.read_text()))
        cli.toolkit("verify", model, "--plan", plan)
    cli.toolkit("verify", planned)
    assert_close(tflm.run(planned, [feed]).outputs[0], expected)


def with_tail(name, output):
    graph = Subgraph([Tensor((1, small_models.WIDTH), name="x")], signature="serve")
    y = graph.add("TANH", graph.inputs, Tensor(ROW.shape, name="net/features"))
    graph.outputs = [graph.add(name, [y], output)]
    return Model([graph], {"TFLITE_METADATA": b"about the outputs", "labels": b"cat"})


def test_parts_of_a_network_give_its_inner_tensors(tmp_path):
    inner = inner_tensors(EXAMPLE, [DIGIT])
    first, second, *_, late, _ = inner
    assert_cut_gives(
        EXAMPLE, ["--to", second, first], [DIGIT], [inner[second], inner[first]], tmp_path
    )
    flags = ["--from", first, "--to", late]
    assert_cut_gives(EXAMPLE, flags, [inner[first]], [inner[late]], tmp_path)
    folder = emit(EXAMPLE, "mcu", tmp_path / "c", *flags)
    assert run_folder(folder, [[inner[first]]], ["-Og"]) == inner[late].tobytes()


@pytest.mark.parametrize("name", ["Postprocess", "RANDOM_UNIFORM"])
def test_a_tail_without_a_kernel_or_a_size_can_be_dropped(name, tmp_path):
    tail = Tensor((1, 2), "int64", signature=(-1, -1))
    model = with_tail(name, tail).save(tmp_path / "m.tflite")
    error = cli.toolkit("plan", model, "--target-profile", "mcu", exit_code=cli.BAD_INPUT).stderr
    assert "cannot be known" in error
    assert_cut_gives(model, ["--to", "net/features"], [ROW], [np.tanh(ROW)], tmp_path)

    part = tmp_path / "part.tflite"
    results = Interpreter(str(part)).get_signature_runner("serve")(x=ROW)
    assert_close([results["net/features"]], [np.tanh(ROW)])
    assert [entry.name for entry in flatbuffer.unpack(part.read_bytes()).metadata] == [b"labels"]


def test_a_new_input_has_its_inferred_shape_and_needs_no_shape_arithmetic(tmp_path):
    def dynamic(name):
        return Tensor((1, 1), name=name, signature=(1, -1))

    graph = Subgraph([x := dynamic("x")])
    shape = graph.add("SHAPE", [x], Tensor([2], "int32"), Options("Shape", out_type=2))
    y = graph.add("ABS", [graph.add("NEG", [x], dynamic("negated"))], dynamic("y"))
    swapped = graph.add("REVERSE_V2", [shape, constant([0], "int32")], Tensor([2], "int32"))
    graph.outputs = [graph.add("RESHAPE", [y, swapped], Tensor((1, 1), signature=(-1, -1)))]
    model = Model([graph]).save(tmp_path / "m.tflite")
    flags = ["--input-shape", f"x=1x{ROW.size}", "--from", "negated"]
    assert_cut_gives(model, flags, [ROW], [abs(ROW).T], tmp_path)
    arguments = ["rewrite", model, "-o", tmp_path / "r.tflite", *flags[:-1], "@1"]
    assert "shapes and constants alone" in cli.toolkit(*arguments, exit_code=cli.WRONG_USAGE).stderr


@pytest.mark.parametrize("make", [small_models.looping, small_models.two_signatures])
def test_other_subgraphs_go_or_stay_as_they_are_used(make, tmp_path):
    model = make().save(tmp_path / "m.tflite")
    name, value = next(iter(inner_tensors(model, [ROW]).items()))
    assert_cut_gives(model, ["--to", name], [ROW], [value], tmp_path)
    kept = flatbuffer.unpack((tmp_path / "part.tflite").read_bytes()).subgraphs
    assert len(kept) == (2 if make is small_models.two_signatures else 1)


def test_an_emptied_subgraph_still_loads(tmp_path):
    whole = small_models.looping()
    whole.subgraphs += small_models.two_signatures().subgraphs[1:]
    whole.subgraphs[0].operators[0].outputs[0].name = "kept"
    model = whole.save(tmp_path / "m.tflite")
    value = inner_tensors(small_models.looping().save(tmp_path / "loop.tflite"), [ROW])
    assert_cut_gives(model, ["--to", "kept"], [ROW], list(value.values())[:1], tmp_path)


def test_state_is_still_updated(tmp_path):
    whole = small_models.accumulating()
    read = next(op for op in whole.subgraphs[0].operators if op.name == "READ_VARIABLE")
    read.outputs[0].name = "sum so far"
    model, part = whole.save(tmp_path / "m.tflite"), tmp_path / "part.tflite"
    cli.toolkit("plan", model, "--target-profile", "mcu", "--to", "sum so far", "-o", part)
    start = np.ones((1, 8)) @ whole.subgraphs[1].operators[0].inputs[1].data.T
    sums = [outputs[0] for outputs in tflm.run(part, [[ROW]] * 3).outputs]
    assert_close(sums, [start + runs * ROW for runs in range(3)])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "Features"], "the nearest names are:\n  'net/features'\n"),
        (["--from", "@2", "--to", "net/features"], "no tensor of --to depends on tensor 2"),
        (["--to", "x"], "keeps no operator"),
    ],
)
def test_a_wrong_cut_is_named(flags, message, tmp_path):
    model = with_tail("NEG", Tensor(ROW.shape)).save(tmp_path / "m.tflite")
    output = tmp_path / "part.tflite"
    result = cli.toolkit("rewrite", model, "-o", output, *flags, exit_code=cli.WRONG_USAGE)
    assert message in result.stderr
    assert not output.exists()


def test_a_build_config_takes_the_names(tmp_path):
    with_tail("NEG", Tensor(ROW.shape)).save(tmp_path / "m.tflite")
    config = {"format": 1, "models": ["m.tflite"], "targets": ["mcu"], "outputs": ["tflite"]}
    config["options"] = {"from": "x", "to": ["net/features"]}
    checks.schema("build").validate(config)
    cli.toolkit("build", cli.write_json(tmp_path / "build.json", config))
    (built,) = (tmp_path / "out").rglob("*.tflite")
    assert_close(litert.run(built, [ROW]), [np.tanh(ROW)])
