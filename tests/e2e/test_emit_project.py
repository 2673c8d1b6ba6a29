"""The emitted folder as part of someone's project."""

import numpy as np
import pytest

from support import cli, small_models
from support.emitted import SANITIZED, STRICT, call, run_in_toolkit
from support.firmware import emit, macro, ram_bytes_of
from support.inputs import inputs_of
from support.model import Model, Subgraph, Tensor
from support.paths import EXAMPLE

ALTERNATE = r"""
#include <stdio.h>
#include "net.h"
#define RUN(model) \
  if (fread(model##_input(0), 1, model##_input_bytes(0), stdin) == 0) return 0; \
  if (model##_invoke() != NET_OK) return 1; \
  fwrite(model##_output(0), 1, model##_output_bytes(0), stdout);
int main(void) {
  for (int turn = 0;; ++turn) {
    if (turn == 3) net_sum_reset();
    RUN(net_sum) RUN(net_digits_int8) RUN(net_other)
  }
}
"""


def emit_all(models, folder, *flags, exit_code=cli.DONE):
    arguments = ["emit", *models, "--target-profile", "mcu", "-o", folder, "--name", "net", *flags]
    return cli.toolkit(*arguments, exit_code=exit_code)


@pytest.fixture
def three_models(tmp_path):
    return [
        small_models.accumulating().save(tmp_path / "sum.tflite"),
        EXAMPLE,
        small_models.accumulating().save(tmp_path / "other.tflite"),
    ]


@pytest.mark.slow
def test_models_share_one_arena_and_keep_their_state(three_models, tmp_path):
    out = tmp_path / "out"
    emit_all(three_models, out)
    plans = [cli.plan(model, "mcu") for model in three_models]
    state = sum(ram_bytes_of(plan) - plan["arena_bytes"] for plan in plans)
    assert state > 0
    assert macro(out, "NET_RAM_BYTES") == max(plan["arena_bytes"] for plan in plans) + state

    feeds = [
        [inputs_of(model, turn + 9 * i) for turn in range(5)]
        for i, model in enumerate(three_models)
    ]
    alone = [run_in_toolkit(m, feed, "mcu") for m, feed in zip(three_models, feeds, strict=True)]
    alone[0] = b"".join(
        run_in_toolkit(three_models[0], part, "mcu") for part in (feeds[0][:3], feeds[0][3:])
    )
    (out / "main.c").write_text(ALTERNATE)
    call("gcc", *STRICT, *SANITIZED, *out.glob("*.c"), "-lm", "-o", out / "program")
    given = b"".join(feed[turn][0].tobytes() for turn in range(5) for feed in feeds)
    expected = np.hstack([np.frombuffer(made, np.uint8).reshape(5, -1) for made in alone])
    assert call(out / "program", given=given) == expected.tobytes()


def test_a_budget_counts_the_state_of_all_the_models(three_models, tmp_path):
    whole = cli.plan(EXAMPLE, "mcu", "--optimize", "speed")["ram_bytes"]
    emit_all(three_models, tmp_path / "tiled", "--optimize", "speed", "--budget", whole)
    assert macro(tmp_path / "tiled", "NET_ARENA_BYTES") <= whole

    least = cli.plan(EXAMPLE, "mcu")["ram_bytes"]
    result = emit_all(three_models, tmp_path / "no", "--budget", least, exit_code=cli.CANNOT_DEPLOY)
    assert "do not fit together" in result.stderr
    assert not (tmp_path / "no").exists()


def test_models_do_not_share_an_arena_that_keeps_inputs(three_models, tmp_path):
    result = emit_all(three_models, tmp_path / "out", "--keep-inputs", exit_code=cli.WRONG_USAGE)
    assert "one by one" in result.stderr


@pytest.mark.slow
def test_cmake_links_two_emitted_folders_into_a_cpp_program(tmp_path):
    project = tmp_path / "projet à part"
    for name, flags in ("one", []), ("two", ["--caller-arena", "--stream-input"]):
        arguments = ["--target-profile", "mcu", "-o", project / name, "--name", name]
        cli.toolkit("emit", EXAMPLE, *arguments, "--self-test", *flags)
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(app CXX)\n"
        "add_subdirectory(one)\nadd_subdirectory(two)\nadd_executable(app app.cpp)\n"
        "target_compile_options(app PRIVATE -Wall -Wextra -Wold-style-cast -pedantic -Werror)\n"
        "target_link_libraries(app one two)\n"
    )
    (project / "app.cpp").write_text(
        '#include "one.h"\n#include "two.h"\n'
        "alignas(TWO_ARENA_ALIGNMENT) static char arena[TWO_ARENA_BYTES];\n"
        "constexpr int kShape[] = ONE_INPUT_0_SHAPE;\n"
        'static_assert(kShape[1] == 8 && ONE_OUTPUT_0_ELEMENTS == 10, "");\n'
        "static int refuse(void*, int, int row, void*) { return row == 3; }\n"
        "int main() {\n"
        "  one_input_0()[0] = ONE_INPUT_0_ZERO_POINT;\n"
        "  if (one_input(1) || two_invoke(arena, refuse, nullptr) != TWO_STOPPED) return 2;\n"
        "  return one_self_test() || two_self_test(arena);\n}\n"
    )
    call("cmake", "-S", project, "-B", project / "build", "-G", "Ninja")
    call("cmake", "--build", project / "build")
    call(project / "build" / "app")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["int8", "float32"])
def test_the_self_test_notices_wrong_weights(kind, tmp_path):
    model = EXAMPLE if kind == "int8" else small_models.looping().save(tmp_path / "m.tflite")
    out = emit(model, "mcu", tmp_path / "out", "--self-test", "--external-inputs")
    (out / "main.c").write_text('#include "net.h"\nint main(void) { return net_self_test(); }\n')
    build = ["clang-19", *STRICT, *out.glob("*.c"), "-lm", "-o", out / "program"]
    call(*build)
    call(out / "program")
    constants = out / "net_constants.h"
    constants.write_text(constants.read_text().replace(",-", ","))
    call(*build)
    steps = cli.plan(model, "mcu", "--external-inputs")["steps"]
    weighted = ("CONV_2D", "FULLY_CONNECTED")
    first = next(i for i, step in enumerate(steps) if step["operator"] in weighted)
    call(out / "program", exit_code=macro(out, "NET_WRONG_STEP") + first)


def test_names_from_the_model_stay_in_comments(tmp_path):
    hostile = '*/ #error "x" /* ??/\n\\\n \u202e 名前 \\'
    graph = Subgraph([Tensor((1, 4), name=hostile)])
    graph.outputs = [graph.add("TANH", graph.inputs, Tensor((1, 4), name=hostile + "/"))]
    model = Model([graph]).save(tmp_path / "3 *é.tflite")
    cli.toolkit("emit", model, "--target-profile", "mcu", "-o", tmp_path / "out")
    for compiler in "gcc", "clang-19":
        call(compiler, *STRICT, "-fsyntax-only", tmp_path / "out" / "model_3.c")


def test_a_section_cannot_leave_its_string(tmp_path):
    memories = [{"name": "ram", "section": '.bss"))) int x; //'}]
    profile = cli.write_json(tmp_path / "p.json", {"extends": "mcu", "memories": memories})
    arguments = ["emit", EXAMPLE, "--target-profile", profile, "-o", tmp_path / "out"]
    assert "section" in cli.toolkit(*arguments, exit_code=cli.BAD_INPUT).stderr


@pytest.mark.parametrize(
    "name", ["9lives", "my-net", "string", "tk_x", "tkt_f32", "test", "../up", ""]
)
def test_a_name_that_c_cannot_take_is_refused(name, tmp_path):
    arguments = ["emit", EXAMPLE, "--target-profile", "mcu", "-o", tmp_path, "--name", name]
    cli.toolkit(*arguments, exit_code=cli.WRONG_USAGE)
    assert list(tmp_path.iterdir()) == []


def test_the_users_own_files_are_never_replaced(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(mine)\n")
    result = emit_all([EXAMPLE], tmp_path, exit_code=cli.BAD_INPUT)
    assert "CMakeLists.txt: Toolkit did not write this file" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["project(mine)\n"]


def test_a_second_emit_gives_the_same_bytes(tmp_path):
    def files():
        emit_all([EXAMPLE], tmp_path, "--self-test")
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    assert files() == files()


def test_a_plugin_that_cannot_write_c_is_named(tmp_path):
    arguments = ["emit", EXAMPLE, "--target-profile", "linux", "-o", tmp_path / "out"]
    assert "'linux' cannot write C" in cli.toolkit(*arguments, exit_code=cli.CANNOT_DEPLOY).stderr


def test_emitting_again_leaves_nothing_stale_unsaid(tmp_path):
    emit_all([EXAMPLE], tmp_path, "--self-test")
    assert emit_all([EXAMPLE], tmp_path).stderr == ""
    assert [path.name for path in tmp_path.glob("*.c")] == ["net.c"]
    result = cli.toolkit("emit", EXAMPLE, "--target-profile", "mcu", "-o", tmp_path)
    assert "now builds digits_int8 alone" in result.stderr


def test_a_symbolic_link_in_the_folder_stays(tmp_path):
    out, kept = tmp_path / "out", tmp_path / "kept.h"
    emit_all([EXAMPLE], out)
    (out / "net.h").rename(kept)
    (out / "net.h").symlink_to(kept)
    emit_all([EXAMPLE], out, "--self-test")
    assert (out / "net.h").is_symlink()
    assert "net_self_test" in kept.read_text()
    assert not list(out.glob(".*"))
