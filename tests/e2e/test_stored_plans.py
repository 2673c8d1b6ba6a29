"""`run` and `emit` take a stored plan as it is, and tell a stale one from a damaged one."""

import base64
import json
import re

import numpy as np
import pytest

from support import checks, cli, corpus, luci, small_models
from support.flatbuffer import pack, tflm_plan_words, unpack
from support.inputs import inputs_of
from support.model import Model, Operator, Options, Subgraph, Tensor, constant
from support.paths import BUILD, EXAMPLE, ROOT

FORMAT_1 = ROOT / "tests" / "stored" / "format1"
TRANSPOSED = FORMAT_1 / "transposed.tflite"
PLANAR = ("--plugin-path", BUILD / "tests" / "plugins" / "planar")


@pytest.fixture
def run(tmp_path):
    """Returns what a checked run prints, and the bytes of its outputs."""

    def run(model, *flags, exit_code=cli.DONE):
        data, output = tmp_path / "input.bin", tmp_path / "output.bin"
        data.write_bytes(b"".join(array.tobytes() for array in inputs_of(model)))
        output.unlink(missing_ok=True)
        command = ["run", model, "--input", data, "--output", output, "--check", *flags]
        result = cli.toolkit(*command, exit_code=exit_code)
        assert output.exists() == (exit_code == cli.DONE)
        return result.stdout + result.stderr, output.read_bytes() if output.exists() else None

    return run


@pytest.fixture
def save(tmp_path):
    return lambda plan: cli.write_json(tmp_path / "plan.json", plan)


def emitted(folder, *arguments):
    cli.toolkit("emit", *arguments, "-o", folder, "--self-test")
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def verdict(*arguments):
    return cli.toolkit("verify", *arguments, exit_code=cli.BAD_INPUT).stderr


def arena_in(printed):
    return int(re.search(r"in an arena of ([\d,]+) byte", printed)[1].replace(",", ""))


@pytest.mark.parametrize(
    ("model", "profile", "flags"),
    [
        (EXAMPLE, "mcu", ["--stream-input"]),
        (TRANSPOSED, "cortex-m55", []),
        (TRANSPOSED, "mcu", ["--io-layout", "nhwc", "--constants-in-arena"]),
        (FORMAT_1 / "layers.tflite", FORMAT_1 / "board.json", ["--keep-inputs"]),
        (FORMAT_1 / "state.tflite", "cortex-m4", ["--optimize", "speed"]),
    ],
)
def test_a_plan_gives_the_c_that_its_flags_gave(model, profile, flags, save, tmp_path):
    plan = cli.plan(model, profile, *flags)
    checks.schema("plan").validate(plan)
    wanted = emitted(tmp_path / "a", model, "--target-profile", profile, *flags)
    assert emitted(tmp_path / "b", model, "--plan", save(plan)) == wanted


def test_several_models_take_a_plan_each(tmp_path):
    models = [EXAMPLE, FORMAT_1 / "state.tflite"]
    a, b = (cli.write_json(tmp_path / f"{m.stem}.json", cli.plan(m, "mcu")) for m in models)
    wanted = emitted(tmp_path / "a", *models, "--target-profile", "mcu")
    assert emitted(tmp_path / "b", *models, "--plan", a, "--plan", b) == wanted
    command = ["emit", *models, "-o", tmp_path / "c", "--plan", a]
    cli.toolkit(*command, exit_code=cli.WRONG_USAGE)
    cli.write_json(b, cli.plan(models[1], "cortex-m4"))
    assert "another profile" in cli.toolkit(*command, "--plan", b, exit_code=cli.BAD_INPUT).stderr


def test_the_depfile_lists_the_plan(save, tmp_path):
    plan, depfile = save(cli.plan(EXAMPLE, "mcu")), tmp_path / "model.d"
    cli.toolkit("emit", EXAMPLE, "--plan", plan, "-o", tmp_path / "c", "--depfile", depfile)
    assert str(plan) in depfile.read_text()


def test_the_offsets_are_the_plans_and_not_a_new_searchs(run, save):
    plan = cli.plan(TRANSPOSED, "mcu")
    for buffer in plan["buffers"]:
        buffer["offset"] += 4096
    plan["arena_bytes"] += 4096
    plan["memories"][0].update(arena_bytes=plan["arena_bytes"], total_bytes=plan["arena_bytes"])
    printed, outputs = run(TRANSPOSED, "--plan", save(plan))
    assert arena_in(printed) == plan["arena_bytes"]
    assert outputs == run(TRANSPOSED, "--target-profile", "mcu", "--no-rewrite")[1]


def test_a_converted_layout_is_recorded(run, save, tmp_path):
    profile = cli.write_json(tmp_path / "p.json", {"extends": "mcu", "plugins": ["planar", "mcu"]})
    plan = cli.plan(EXAMPLE, profile, *PLANAR)
    assert '"channels_first": true' in json.dumps(plan["graph"])
    checks.schema("plan").validate(plan)
    printed, outputs = run(EXAMPLE, "--plan", save(plan), *PLANAR)
    assert "warning" not in printed
    assert outputs == run(EXAMPLE, "--target-profile", "mcu")[1]


def test_an_unchanged_graph_is_not_recorded_and_no_pass_runs_on_it(save):
    plan = cli.plan(TRANSPOSED, "mcu", "--no-rewrite")
    assert "graph" not in plan
    plan["planned_for"]["rewrite"] = True
    cli.toolkit("verify", TRANSPOSED, "--plan", save(plan))


def test_each_step_goes_to_the_plugin_that_it_names(save):
    plan = cli.plan(EXAMPLE, "mcu")
    plan["planned_for"]["profile"]["plugins"].insert(0, {"name": "cmsisnn"})
    result = cli.toolkit("verify", EXAMPLE, "--plan", save(plan), "-v")
    assert "cmsisnn" not in result.stdout + result.stderr


def test_flags_and_profiles_that_disagree_with_the_plan(run, save, tmp_path):
    plan = save(cli.plan(EXAMPLE, "cortex-m4", "--optimize", "speed"))
    run(EXAMPLE, "--plan", plan, "--target-profile", "cortex-m4")
    board = {"extends": "cortex-m4", "memories": [{"name": "sram", "size": "1M"}]}
    for profile in "cortex-m55", "mcu", cli.write_json(tmp_path / "board.json", board):
        run(EXAMPLE, "--plan", plan, "--target-profile", profile, exit_code=cli.BAD_INPUT)
    for flags in ["--budget", "1M"], ["--no-rewrite"], ["--keep-inputs"]:
        assert flags[0] in run(EXAMPLE, "--plan", plan, *flags, exit_code=cli.WRONG_USAGE)[0]
        command = ["emit", EXAMPLE, "--plan", plan, "-o", tmp_path / "c", *flags]
        cli.toolkit(*command, exit_code=cli.WRONG_USAGE)


def test_a_json_plan_for_tflm_runs_but_is_not_emitted(run, save, tmp_path):
    plan = cli.plan(EXAMPLE, "mcu", "--runtime", "tflm")
    assert arena_in(run(EXAMPLE, "--plan", save(plan))[0]) == plan["arena_bytes"]
    command = ["emit", EXAMPLE, "--plan", save(plan), "-o", tmp_path / "c"]
    assert "--runtime native" in cli.toolkit(*command, exit_code=cli.BAD_INPUT).stderr


def flip_a_constant(graph):
    data = bytearray(base64.b64decode(graph["constants"][0]))
    data[0] ^= 1
    graph["constants"][0] = base64.b64encode(data).decode()


def spelled_out(graph, kind, key):
    return next(item for item in graph["subgraphs"][0][kind] if key in item)


@pytest.mark.parametrize(
    "edit",
    [
        flip_a_constant,
        lambda graph: graph["constants"].pop(),
        lambda graph: graph["constants"].insert(0, "not base64"),
        lambda graph: graph["subgraphs"].clear(),
        lambda graph: graph["subgraphs"][0]["tensors"].append([0, 10**6]),
        lambda graph: graph["subgraphs"][0]["operators"].reverse(),
        lambda graph: spelled_out(graph, "tensors", "shape")["shape"].append(1),
        lambda graph: spelled_out(graph, "tensors", "shape").update(name="renamed"),
        lambda graph: spelled_out(graph, "tensors", "shape").update(scales=[1.0] * 77),
        lambda graph: spelled_out(graph, "operators", "options")["options"].update(stride_w=7),
        lambda graph: spelled_out(graph, "operators", "inputs").update(inputs=[999]),
    ],
)
def test_an_edited_graph_is_refused(edit, run, save):
    plan = cli.plan(TRANSPOSED, "mcu")
    edit(plan["graph"])
    assert "plan.json: graph" in run(TRANSPOSED, "--plan", save(plan), exit_code=cli.BAD_INPUT)[0]


def test_a_name_that_is_not_utf_8_survives(save, tmp_path):
    model = unpack(TRANSPOSED.read_bytes())
    for tensor in model.subgraphs[0].tensors:
        tensor.name = b"\xff" + (tensor.name or b"")
    path = tmp_path / "m.tflite"
    path.write_bytes(pack(model))
    cli.toolkit("verify", path, "--plan", save(cli.plan(path, "mcu")))


def test_a_model_with_other_options_is_stale(run, save, tmp_path):
    model = unpack(EXAMPLE.read_bytes())
    model.subgraphs[0].operators[0].builtinOptions.fusedActivationFunction ^= 2
    path = tmp_path / "m.tflite"
    path.write_bytes(pack(model))
    plan = save(cli.plan(EXAMPLE, "mcu"))
    assert "other options" in run(path, "--plan", plan, exit_code=cli.BAD_INPUT)[0]


def with_dsp(plan, dsp):
    """The recorded profile then gives other kernels than the plan has, as an upgrade might."""
    plan["planned_for"]["profile"]["plugins"][0]["options"]["dsp"] = dsp
    return plan


def as_format_1(plan):
    plan.pop("graph", None)
    del plan["planned_for"]["model_digest"], plan["planned_for"]["kernels_digest"]
    plan["planned_for"]["format"] = 1
    return plan


@pytest.fixture(params=[as_format_1, dict], ids=["format1", "format2"])
def outdated(request, tmp_path):
    """Makes plans without scratch, for kernels that now need some."""
    plugins = [{"name": "cmsisnn", "options": {"dsp": False, "library_only": True}}, "mcu"]
    profile = cli.write_json(tmp_path / "p.json", {"extends": "cortex-m4", "plugins": plugins})
    return lambda *flags: request.param(with_dsp(cli.plan(EXAMPLE, profile, *flags), True))


def test_a_stale_plan_is_made_again_in_no_more_ram(outdated, run, save):
    plan = outdated("--strategy", "greedy-by-size")
    assert "stale" in verdict(EXAMPLE, "--plan", save(plan))
    printed, outputs = run(EXAMPLE, "--plan", save(plan))
    assert "planned again" in printed
    assert arena_in(printed) <= plan["ram_bytes"]
    assert outputs == run(EXAMPLE, "--target-profile", "mcu")[1]


def test_a_stale_plan_is_refused_if_a_new_one_needs_more(outdated, run, save):
    plan = outdated("--strategy", "greedy-by-size")
    plan["ram_bytes"] = 100
    assert "does not fit" in run(EXAMPLE, "--plan", save(plan), exit_code=cli.CANNOT_DEPLOY)[0]


def test_a_stale_plan_for_a_small_core_is_made_again_as_tightly(run, save):
    plan = as_format_1(cli.plan(EXAMPLE, "cortex-m0plus", "--optimize", "size"))
    plan["planned_for"]["rewritten_hash"] = "0" * 16
    printed, _ = run(EXAMPLE, "--plan", save(plan))
    assert "planned again" in printed
    assert arena_in(printed) == plan["arena_bytes"]


def test_a_plan_whose_profile_has_no_plugins_is_refused(run, save):
    plan = cli.plan(EXAMPLE, "mcu")
    del plan["planned_for"]["profile"]["plugins"]
    printed, _ = run(EXAMPLE, "--plan", save(plan), exit_code=cli.BAD_INPUT)
    assert "planned_for.profile: 'plugins' is missing" in printed


def stack_the_buffers(plan):
    for buffer in plan["buffers"]:
        buffer["offset"] = 0


@pytest.mark.parametrize(
    "damage",
    [
        stack_the_buffers,
        lambda plan: plan["buffers"][1].update(offset=10**6),
        lambda plan: plan["buffers"].pop(1),
        lambda plan: plan["steps"].pop(),
        lambda plan: plan["steps"].reverse(),
        lambda plan: plan["steps"][0].update(scratch_bytes=12345),
    ],
)
def test_a_damaged_plan_is_not_made_again_even_if_it_is_stale(damage, outdated, run, save):
    plan = outdated("--strategy", "greedy-by-size")
    damage(plan)
    assert "stale" not in run(EXAMPLE, "--plan", save(plan), exit_code=cli.BAD_INPUT)[0]


def test_a_plan_that_suits_the_changed_kernels_is_kept(run, save):
    plan = cli.plan(EXAMPLE, "cortex-m4")
    plan["planned_for"]["kernel_libraries"]["cmsisnn"] = "CMSIS-NN 1.0"
    printed, _ = run(EXAMPLE, "--plan", save(plan))
    assert "CMSIS-NN 1.0" in printed
    assert "Used the plan" in printed


def test_a_format_1_plan_whose_passes_changed_is_made_again(run, save):
    plan = json.loads((FORMAT_1 / "transposed.m55.plan.json").read_text())
    plan["planned_for"]["rewritten_hash"] = "0" * 16
    assert "stale" in verdict(TRANSPOSED, "--plan", save(plan))
    printed, _ = run(TRANSPOSED, "--plan", save(plan))
    assert "planned again" in printed
    assert arena_in(printed) <= plan["ram_bytes"]


@pytest.mark.parametrize("convert", [as_format_1, dict], ids=["format1", "format2"])
@pytest.mark.parametrize("rewritten", [False, True])
def test_an_accumulator_follows_its_operator_to_another_place(convert, rewritten, save, tmp_path):
    graph = Subgraph([Tensor((1, 32, 8, 1)), Tensor((1, 4))])
    window = Options("Conv2D", stride_h=1, stride_w=1)
    weights, bias = constant(np.ones((16, 1, 1, 1)), "float32"), constant(np.ones(16), "float32")
    wide = graph.add("CONV_2D", [graph.inputs[0], weights, bias], Tensor((1, 32, 8, 16)), window)
    axes = constant([1, 2], "int32")
    mean = graph.add("MEAN", [wide, axes], Tensor((1, 16)), Options("Reducer"))
    graph.outputs = [mean, graph.add("NEG", [graph.inputs[1]], Tensor((1, 4)))]
    if rewritten:
        graph.add("ABS", [graph.inputs[1]], Tensor((1, 4)))
    path = Model([graph]).save(tmp_path / "m.tflite")
    plan = convert(cli.plan(path, "mcu"))
    assert "accumulator" in {buffer["kind"] for buffer in plan["buffers"]}
    assert bool(plan["rewrites"]) == rewritten

    model = unpack(path.read_bytes())
    operators = model.subgraphs[0].operators
    operators.insert(0, operators.pop(2))
    path.write_bytes(pack(model))
    assert not cli.toolkit("verify", path, "--plan", save(plan)).stderr


def reading_then_writing(path):
    """No data flow orders the last two operators."""
    graph = Subgraph([Tensor((1, 8))])
    options = Options("VarHandle", container="", shared_name="v")
    handle = graph.add("VAR_HANDLE", [], Tensor((), "resource"), options)
    graph.outputs = [graph.add("READ_VARIABLE", [handle], Tensor((1, 8)))]
    graph.operators.append(Operator("ASSIGN_VARIABLE", [handle, graph.inputs[0]], []))
    return Model([graph]).save(path)


def repack(path, edit):
    model = unpack(path.read_bytes())
    edit(model)
    path.write_bytes(pack(model))


def swap_the_last_two(model):
    operators = model.subgraphs[0].operators
    operators[-2:] = operators[:-3:-1]


def make_the_record_format_1(model):
    (buffer,) = (model.buffers[m.buffer] for m in model.metadata if m.name == b"ToolkitPlan")
    record = as_format_1({"planned_for": json.loads(bytes(buffer.data))})["planned_for"]
    buffer.data = np.frombuffer(json.dumps(record).encode(), np.uint8)


def test_a_read_and_a_write_that_changed_places(planned, save, tmp_path):
    model = reading_then_writing(tmp_path / "m.tflite")
    plan = cli.plan(model, "mcu", "--keep-inputs", "-o", planned)
    repack(planned, lambda model: None)
    cli.toolkit("verify", planned)
    for path in planned, model:
        repack(path, swap_the_last_two)
    assert "another order" in verdict(planned)
    assert "another order" in verdict(model, "--plan", save(plan))
    assert "uses variable 'v'" in verdict(model, "--plan", save(as_format_1(plan)))
    repack(planned, make_the_record_format_1)
    assert "format 1 cannot show" in verdict(planned)


def test_a_repacked_format_1_file_verifies_if_data_flow_orders_its_variables(planned, tmp_path):
    model = small_models.accumulating()
    del model.subgraphs[0].operators[0], model.subgraphs[1]
    cli.plan(model.save(tmp_path / "m.tflite"), "mcu", "-o", planned)
    repack(planned, make_the_record_format_1)
    cli.toolkit("verify", planned)


def test_the_reported_swap():
    assert "stale" in verdict(corpus.shared("cases/other/variable_read_and_write_swapped.tflite"))


@pytest.mark.parametrize("host", ["mcu", "linux", "cortex-m4"])
@pytest.mark.parametrize("flags", [[], ["--overlap"]], ids=["apart", "overlapped"])
def test_a_planned_model_runs_at_its_offsets(host, flags, planned, run):
    plan = cli.plan(EXAMPLE, "mcu", *flags, "-o", planned)
    printed, outputs = run(planned, "--target-profile", host)
    assert "Used the model's plan for tflm" in printed
    assert plan["arena_bytes"] <= arena_in(printed) <= plan["arena_bytes"] + 64
    assert outputs == run(EXAMPLE, "--target-profile", host)[1]
    if host == "mcu":
        assert f"{len(plan['buffers'])} buffers at its offsets." in printed


def test_a_planning_flag_plans_anew(planned, run):
    cli.plan(EXAMPLE, "mcu", "-o", planned)
    printed, _ = run(planned, "--target-profile", "mcu", "--optimize", "size")
    assert "Planned anew" in printed
    assert arena_in(printed) == cli.plan(EXAMPLE, "mcu")["arena_bytes"]


def test_a_planned_model_that_changed_is_planned_anew(planned, run):
    cli.plan(EXAMPLE, "mcu", "-o", planned)
    repack(planned, lambda model: setattr(model.subgraphs[0].tensors[0], "name", b"renamed"))
    assert "stale" in run(planned, "--target-profile", "mcu")[0]
    assert "--target-profile" in run(planned, exit_code=cli.WRONG_USAGE)[0]


def test_a_corrupt_plan_does_not_run(planned, run):
    def stack(model):
        offsets = tflm_plan_words(model)[3:]
        offsets[offsets > 0] = 0

    cli.plan(EXAMPLE, "mcu", "-o", planned)
    repack(planned, stack)
    assert "the plan is wrong" in run(planned, "--target-profile", "mcu", exit_code=1)[0]


def test_a_batch_matmuls_scratch_comes_from_ones_table(run, tmp_path):
    graph = Subgraph([Tensor((2, 4)), Tensor((4, 16))])
    options = Options("BatchMatMul")
    graph.outputs = [graph.add("BATCH_MATMUL", graph.inputs, Tensor((2, 16)), options)]
    path = tmp_path / "m.circle"

    def with_scratch_at(left, right):
        table = {0: [0, 0], 1: [1, 32], 2: [2, 288, left, right], 3: [3, 0]}
        path.write_bytes(Model([graph], {luci.PLAN: luci.encode(table)}).to_bytes("circle"))
        return path

    printed, outputs = run(with_scratch_at(1024, 2048))
    assert arena_in(printed) == 2048 + 4 * 16 * 4
    a, b = inputs_of(path)
    np.testing.assert_allclose(np.frombuffer(outputs, np.float32), (a @ b).ravel(), atol=1e-4)
    assert "scratch" in run(with_scratch_at(1024, 1040), exit_code=cli.BAD_INPUT)[0]


@pytest.mark.parametrize("form", ["luci", "micro"])
@pytest.mark.parametrize("name", ["conv2d_int8", "numbers_classification"])
def test_ones_own_plans_run(name, form, run):
    folder = corpus.shared("models/circle")
    printed, outputs = run(folder / "planned-by-one" / f"{name}.{form}.circle")
    assert "Used the model's plan" in printed
    profile = "linux" if form == "luci" else "mcu"
    assert outputs == run(folder / f"{name}.circle", "--target-profile", profile)[1]
