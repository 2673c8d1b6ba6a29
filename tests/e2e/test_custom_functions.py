"""A custom operator that the profile gives a C function of the user's."""

import json
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

from support import checks, cli, emitted, firmware, pages, tflm
from support import custom_operators as custom
from support.flatbuffer import pack, unpack
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant
from support.paths import ROOT
from support.run import run_model

SHARPEN = ROOT / "examples" / "sharpen_int8.tflite"
PAGE = "docs/reference/custom-functions.md"
BLOCKS = {block.language: block.text.removeprefix("...\n") for block in pages.blocks(PAGE)}
IMAGE = np.int8(np.arange(48 * 48) ** 2 % 251 - 125).reshape(1, 48, 48, 1)


def profile_with(folder, base="mcu", **entries):
    return cli.write_json(folder / "board.json", {"extends": base, "custom_operators": entries})


@pytest.fixture
def board(tmp_path):
    (tmp_path / "board.json").write_text(BLOCKS["json"])
    return tmp_path / "board.json"


def on_tflm(operators, given, folder):
    """Runs some of the example's operators."""
    model = unpack(SHARPEN.read_bytes())
    graph = model.subgraphs[0]
    graph.operators = graph.operators[operators]
    graph.inputs, graph.outputs = graph.operators[0].inputs[:1], graph.operators[-1].outputs
    model.operatorCodes[1] = model.operatorCodes[0]
    (folder / "part.tflite").write_bytes(pack(model))
    return tflm.run(folder / "part.tflite", [[given]]).outputs[0][0]


def expected_scores(folder):
    x = on_tflm(slice(1), IMAGE, folder).astype(int)
    padded = np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)], "edge")
    sharp = x + np.trunc(3 * (2 * x - padded[:, :-2] - padded[:, 2:]) / 4)
    return on_tflm(slice(2, 4), np.int8(sharp.clip(-128, 127)), folder).ravel().tolist()


def build_and_run(folder, *sources):
    program = folder / "program"
    flags = [*emitted.STRICT, *emitted.SANITIZED, "-I", folder / "out"]
    emitted.call("gcc", *flags, *sources, "-lm", "-o", program)
    return emitted.call(program).decode()


@pytest.mark.slow
def test_the_page_s_example_runs_inside_a_cascade(board, tmp_path):
    [printed] = pages.follow(PAGE, tmp_path)
    assert "Define sharpen, which net.h declares." in printed
    assert list(map(int, BLOCKS["text"].split())) == expected_scores(tmp_path)

    program = cli.toolkit("plan", SHARPEN, "--target-profile", board, "--program", "-").stdout
    assert re.search(r"band of 48 rows[^}]*call Sharpen#1\(t\d+\[", program)
    whole = cli.plan(SHARPEN, profile_with(tmp_path, Sharpen={"function": "sharpen"}))
    assert whole["ram_bytes"] >= 2 * 18_432 > 6 * firmware.macro(tmp_path / "out", "NET_RAM_BYTES")


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["--optimize speed --budget 12K", "--optimize speed --constants-in-arena", "--plan"]
)
def test_the_example_gives_the_same_under_other_plans(flags, board, tmp_path):
    words = flags.split()
    if flags == "--plan":
        plan = cli.plan(SHARPEN, board)
        checks.schema("plan").validate(plan)
        words.append(cli.write_json(tmp_path / "plan.json", plan))
    out = firmware.emit(SHARPEN, board, tmp_path / "out", *words)
    (tmp_path / "main.c").write_text(BLOCKS["c"])
    assert build_and_run(tmp_path, tmp_path / "main.c", out / "net.c") == BLOCKS["text"]


@pytest.mark.parametrize("rows", [{"above": 2, "below": 1}, {"above": 1, "below": 2}])
def test_the_verifier_rejects_rings_that_lack_the_rows_that_it_reads(rows, board, tmp_path):
    plan = cli.plan(SHARPEN, board)
    text = json.dumps(plan)
    assert text.count('"rows": {"above": 1, "below": 1}') == 1
    stored = tmp_path / "plan.json"
    stored.write_text(text.replace('{"above": 1, "below": 1}', json.dumps(rows)))
    result = cli.toolkit("verify", SHARPEN, "--plan", stored, exit_code=cli.BAD_INPUT)
    assert "features" in result.stderr + result.stdout


def test_in_place_saves_the_output_s_room(tmp_path):
    graph = Subgraph([Tensor([3, 1000], "int8")])
    graph.outputs = [graph.add("Mine", graph.inputs, Tensor([3, 1000], "int8"))]
    model = Model([graph]).save(tmp_path / "m.tflite")
    apart = cli.plan(model, profile_with(tmp_path, Mine={"function": "mine"}))
    shared = cli.plan(model, profile_with(tmp_path, Mine={"function": "mine", "in_place": True}))
    assert shared["ram_bytes"] < 3016 < 6000 <= apart["ram_bytes"]
    by_rows = cli.plan(model, profile_with(tmp_path, Mine={"function": "mine", "rows": True}))
    assert "runs whole" in by_rows["warnings"][0]


@pytest.mark.slow
def test_a_function_takes_the_steps_of_a_sequence_as_rows(tmp_path):
    graph = Subgraph([Tensor([1, 400, 4], "int8", Quantization((1.0,), (0,)))])
    real = graph.add("DEQUANTIZE", graph.inputs, Tensor([1, 400, 4]))
    late = graph.add("Delay", [real], replace(real))
    graph.outputs = [graph.add("QUANTIZE", [late], replace(graph.inputs[0]))]
    model = Model([graph]).save(tmp_path / "m.tflite")
    profile = profile_with(tmp_path, Delay={"function": "delay", "rows": {"above": 2}})
    out = firmware.emit(model, profile, tmp_path / "out")
    assert firmware.macro(out, "NET_RAM_BYTES") < 400 * 4 * 4
    with (out / "net.c").open("a") as source:
        source.write("""int delay(const tk_custom_call* call) {
          for (int32_t y = call->first_row; y < call->end_row; ++y) {
            memcpy(tk_custom_row(call->outputs, y).f32,
                   tk_custom_row(call->inputs, y < 2 ? 0 : y - 2).f32, call->inputs->row_bytes);
          }
          return 0;
        }
        """)
    x = np.random.default_rng(0).integers(-128, 128, (1, 400, 4), np.int8)
    assert emitted.run_folder(out, [[x]]) == x[:, (np.arange(400) - 2).clip(0)].tobytes()


# It checks what it is given, and adds its input to a sum in its state.
TALLY = r"""
#include <cstdio>
#include <cstring>
#include "a/first.h"
#include "b/second.h"

int tally(const tk_custom_call* call) {
  const tk_custom_tensor *x = &call->inputs[0], *table = &call->inputs[2], *y = call->outputs;
  const bool is_right =
      call->input_count == 3 && call->output_count == 2 && call->inputs[1].data.any == nullptr &&
      x->type == TK_CUSTOM_INT16 && x->rank == 2 && x->shape[0] == 2 && x->shape[1] == 3 &&
      x->elements == 6 && x->rows == 1 && x->row_bytes == 12 && x->scale == 0.25f &&
      table->scale_count == 2 && table->quantized_axis == 1 && table->scales[1] == 3.0f &&
      table->zero_points[1] == -4 && table->data.i8[1] == 9 && y[0].type == TK_CUSTOM_FLOAT32 &&
      y[0].scale_count == 0 && y[1].rank == 0 && call->first_row == 0 && call->end_row == 1 &&
      call->options_size == 3 && std::memcmp(call->options, "a\0b", 3) == 0 &&
      reinterpret_cast<uintptr_t>(call->state) % 8 == 0;
  if (!is_right || x->data.i16[0] < 0) return 7;
  std::memset(call->scratch[0], 1, 5);
  std::memset(call->scratch[1], 1, 100);
  int64_t* sum = static_cast<int64_t*>(call->state);
  *sum += x->data.i16[0];
  y[0].data.f32[0] = static_cast<float>(*sum) * x->scale;
  y[1].data.i32[0] = x->data.i16[5];
  return 0;
}

#define RUN(net, value)                                                        \
  net##_input_0()[0] = net##_input_0()[5] = value;                             \
  if (int status = net##_invoke()) std::printf("status %d;", status);          \
  else std::printf("%g %d;", *net##_output_0(), static_cast<int>(*net##_output_1()));

int main() {
  RUN(first, 4) RUN(first, 8) RUN(second, 40)
  first_reset();
  RUN(first, 2) RUN(second, 4) RUN(first, -1)
}
"""


@pytest.mark.slow
def test_two_models_share_a_function_in_cpp_and_each_has_its_state(tmp_path):
    x = Tensor([2, 3], "int16", Quantization((0.25,), (0,)))
    table = constant([[7, 9]], "int8", Quantization((2.0, 3.0), (1, -4), 1))
    outputs = [Tensor([1]), Tensor([], "int32")]
    op = Operator("Tally */", [x, None, table], outputs, custom_options=b"a\0b")
    model = Model([Subgraph([x], outputs, [op])]).save(tmp_path / "m.tflite")
    entry = {"function": "tally", "scratch": [5, 100], "persistent": 8}
    keys = {"extends": "mcu", "alignment": 1, "custom_operators": {op.name: entry}}
    profile = cli.write_json(tmp_path / "board.json", keys)
    as_cpp = ["-x", "c++", "-std=c++17", *emitted.STRICT[1:]]
    for folder, name, language in ("a", "first", emitted.STRICT), ("b", "second", as_cpp):
        out = tmp_path / folder
        cli.toolkit("emit", model, "--target-profile", profile, "-o", out, "--name", name)
        compile_only = ["-c", out / f"{name}.c", "-o", tmp_path / f"{name}.o"]
        emitted.call("gcc", *language, *emitted.SANITIZED, *compile_only)
    (tmp_path / "main.cpp").write_text(TALLY)
    sources = [tmp_path / name for name in ("main.cpp", "first.o", "second.o")]
    flags = [*as_cpp[2:], "-Wold-style-cast", *emitted.SANITIZED]
    emitted.call("g++", *flags, *sources, "-o", tmp_path / "program")
    assert emitted.call(tmp_path / "program") == b"1 4;3 8;10 40;0.5 2;11 4;status 1;"


def test_a_function_comes_before_toolkit_s_kernel(tmp_path):
    graph = Subgraph([Tensor([1, 6, n], "int8", Quantization((0.1,), (0,))) for n in (4, 2)])
    real = [graph.add("DEQUANTIZE", [x], Tensor(x.shape)) for x in graph.inputs]
    anchors = custom.drawn_anchors(np.random.default_rng(0), 6, "float32")
    ops = [custom.detection(*real, anchors), custom.circular_buffer(Tensor([1, 1, 1, 2]), 3, 2)]
    graph.inputs += ops[1].inputs
    graph.operators += ops
    graph.outputs = [t for op in ops for t in op.outputs]
    profile = profile_with(tmp_path, **{op.name: {"function": "mine"} for op in ops})
    steps = cli.plan(Model([graph]).save(tmp_path / "m.tflite"), profile)["steps"]
    assert sorted(step["plugin"] for step in steps) == ["mcu", "mcu", "profile", "profile"]


@pytest.mark.parametrize(
    "name", ["", "2fast", "a-b", "f(); int g", "class", "tk_mine", "_Mine", "é", "net_invoke"]
)
def test_a_name_that_c_cannot_take_is_refused(name, tmp_path):
    profile = profile_with(tmp_path, Sharpen={"function": name})
    arguments = ["emit", SHARPEN, "--target-profile", profile, "--name", "net", "-o"]
    result = cli.toolkit(*arguments, tmp_path / "out", exit_code=cli.BAD_INPUT)
    assert "function" in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_refusal_gives_the_lines_that_lift_it(tmp_path):
    def emit(profile, **keywords):
        return cli.toolkit("emit", SHARPEN, "--target-profile", profile, "-o", out, **keywords)

    out = tmp_path / "out"
    message = emit("cortex-m4", exit_code=cli.CANNOT_DEPLOY).stderr
    (base,) = re.findall(r'"extends": "[^"]*"', message)
    (lines,) = re.findall(r'^  "custom_operators".*?^  }', message, re.M | re.S)
    (tmp_path / "new.json").write_text(f"{{{base}, {lines}}}")
    assert "Define run_sharpen" in emit(tmp_path / "new.json").stdout

    bare = emit(profile_with(tmp_path, Sharpen={"scratch": 8}), exit_code=cli.CANNOT_DEPLOY)
    assert 'no "function"' in bare.stderr
    assert "microcontroller" not in bare.stderr


def test_vela_s_refusal_has_no_advice_on_kernels_of_one_s_own(tmp_path):
    graph = Subgraph([Tensor([8], "int8")])
    graph.outputs = [graph.add("ethos-u", graph.inputs, Tensor([8], "int8"))]
    offsets = np.int32([0, 0, 2, 0, 16]).tobytes()
    model = Model([graph], {"OfflineMemoryAllocation": offsets}).save(tmp_path / "m.tflite")
    result = cli.toolkit("plan", model, "--target-profile", "mcu", exit_code=cli.CANNOT_DEPLOY)
    assert "ethos-u55" in result.stderr
    assert "custom_operators" not in result.stderr
    assert "--allow-unsupported" not in result.stderr


@pytest.mark.parametrize("name", ["features", "image", "it's"])
def test_run_names_the_cuts_that_it_can_run(name, board, tmp_path):
    """The second name is the input's too, and the third would end a shell's quotes."""
    renamed = unpack(SHARPEN.read_bytes())
    graph = renamed.subgraphs[0]
    graph.tensors[graph.operators[0].outputs[0]].name = name
    model = tmp_path / "m.tflite"
    model.write_bytes(pack(renamed))
    np.save(tmp_path / "in.npy", IMAGE)
    arguments = ["run", model, "--target-profile", board, "--input", tmp_path / "in.npy"]
    message = cli.toolkit(*arguments, exit_code=cli.CANNOT_DEPLOY).stderr
    assert "function sharpen" in message
    before, after = (shlex.split(words) for words in re.findall(r"add (--.*)", message))
    assert (before[0], after) == ("--to", ["--from", "sharp"])
    (features,) = run_model(model, [IMAGE], board, *before, "--check")
    np.testing.assert_array_equal(features, on_tflm(slice(1), IMAGE, tmp_path))


def self_test_status(out, function):
    source = f'#include <stdio.h>\n#include "net.h"\n{function}\n'
    (out / "main.c").write_text(source + 'int main(void) { printf("%d", net_self_test()); }\n')
    return int(build_and_run(out.parent, out / "main.c", out / "net.c", out / "net_self_test.c"))


@pytest.mark.slow
def test_the_self_test_checks_the_steps_before_it(board, tmp_path):
    out = tmp_path / "out"
    arguments = ["emit", SHARPEN, "--target-profile", board, "-o", out, "--name", "net"]
    assert "stops at step 1, which calls" in cli.toolkit(*arguments, "--self-test").stdout
    assert "step 1, which calls your function sharpen" in (out / "net.h").read_text()
    assert firmware.macro(out, "NET_RAM_BYTES") == cli.plan(SHARPEN, board)["ram_bytes"]
    idle = "int sharpen(const tk_custom_call* call) { return call == NULL; }"
    assert self_test_status(out, idle) == 0

    constants = (out / "net_constants.h").read_text()
    damaged = re.sub(r"(int8\[8,3,3,1\].*?= \{\s*)-?\d+", r"\g<1>0", constants, count=1, flags=re.S)
    assert damaged != constants
    (out / "net_constants.h").write_text(damaged)
    assert self_test_status(out, idle) == 100


@pytest.mark.slow
def test_the_self_test_stops_at_a_branch_that_calls_it_and_feeds_back(tmp_path):
    def branch(name):
        graph = Subgraph([Tensor([4])])
        graph.outputs = [graph.add(name, graph.inputs, Tensor([4]))]
        return graph

    x, kept = Tensor([4]), Tensor([4], variable=True)
    graph = Subgraph([x])
    total = graph.add("ADD", [x, kept], replace(x), Options("Add"))
    options = Options("If", then_subgraph_index=1, else_subgraph_index=2)
    chosen = graph.add("IF", [constant([True], "bool"), total], replace(x), options)
    graph.add("NEG", [chosen], kept)
    graph.outputs = [chosen]
    model = Model([graph, branch("Mine"), branch("ABS")]).save(tmp_path / "m.tflite")
    profile = profile_with(tmp_path, Mine={"function": "mine"})
    out = firmware.emit(model, profile, tmp_path / "out", "--self-test")
    assert "step 1, which calls" in (out / "net.h").read_text()
    mine = "int mine(const tk_custom_call* call) { call->outputs->data.f32[0] = 9; return 0; }"
    assert self_test_status(out, mine) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "flags"), [("cortex-m55", "--optimize speed"), ("riscv32", "--stream-input")]
)
def test_measure_checks_and_counts_the_steps_before_it(base, flags, tmp_path):
    profile = profile_with(tmp_path, base, **json.loads(BLOCKS["json"])["custom_operators"])
    arguments = ["measure", SHARPEN, "--target-profile", profile, *flags.split()]
    summary = cli.toolkit(*arguments, "--json", tmp_path / "figures.json").stdout
    assert "It stops at step 1, which calls your function sharpen" in summary
    figures = json.loads((tmp_path / "figures.json").read_text())
    checks.schema("measure").validate(figures)
    assert figures["matches"]
    assert figures["stops_at"] == {"step": 1, "function": "sharpen"}
    assert [step["macs"] for step in figures["steps"]] == [figures["macs"]] == [48 * 48 * 8 * 9]
    assert figures["steps"][0]["cycles"] > 0.8 * figures["cycles"]
    assert figures["ram_bytes"] == cli.plan(SHARPEN, profile, *flags.split())["ram_bytes"]
