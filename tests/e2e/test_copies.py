"""Tiles and weights come into fast memory through the copy hooks."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import checks, cli, corpus, firmware, small_models, tflm
from support.emitted import SANITIZED, STRICT, call, run_folder, run_in_toolkit
from support.float_math import Window
from support.inputs import inputs_of
from support.model import Model
from support.network import Network
from support.paths import EXAMPLE, ROOT
from support.random_graph import random_model

SPEED = ("--optimize", "speed")
STORAGE = {"size": "1M", "start_cycles": 100, "cycles_per_byte": 2}
SLOW_FLASH = {"wait_states": 40, "line_bytes": 32, "code_cache": "4K", "data_cache": 256}
DEVICE_FAILED = 4


def board(folder, fast, base="mcu", cost=20, **keys):
    memories = [{"name": "fast", "size": fast}, {"name": "slow", "size": "8M", "cost": cost}]
    return cli.write_json(folder / "board.json", {"extends": base, "memories": memories, **keys})


def stored(folder, base="mcu", **keys):
    return cli.write_json(folder / "stored.json", {"extends": base, "storage": STORAGE, **keys})


def layers(folder, dtype="int8", shape=(23, 29, 8), windows=((3, 1), (5, 2), (2, 1))):
    """A convolution and a depthwise one for each filter size and stride."""
    rng = np.random.default_rng(3)
    network = Network(dtype)
    x = network.input(rng.uniform(-1, 2, (4, *shape)))
    depth = shape[2]
    for size, stride in windows:
        weights = rng.normal(size=(depth, size, size, depth))
        x = network.conv(
            x, weights, rng.normal(size=depth), Window(stride=(stride, stride)), "NONE"
        )
        x = network.depthwise(
            x, rng.normal(size=(1, 3, 3, depth)), np.zeros(depth), Window(), "RELU"
        )
    network.output(x)
    return Model([network.graph]).save(folder / "layers.tflite")


def tiles_of(plan):
    return [step["tiles"] for step in plan["steps"] if "tiles" in step]


def run_with_dma(out: Path, feed, *macros, exit_code=0):
    """Returns the outputs, the bytes copied, and the steps that ran beside a copy of weights."""
    files = [f'-DWEIGHTS="{out / "net_weights.bin"}"', f'-DCOUNTS="{out / "counts"}"']
    hooks = [
        f"-include{out}/net.h",
        str(ROOT / "tests/support/dma_hooks.c"),
        "-DNET_TRACE",
        *files,
        *macros,
    ]
    hooks.append("-D_POSIX_C_SOURCE=200112L")  # The header now comes before the program's own.
    outputs = run_folder(out, [feed], ["-Og", *SANITIZED[1:], *hooks], exit_code)
    return outputs, *map(int, (out / "counts").read_text().split())


def assert_any_dma_is_right(model, profile, folder, *flags):
    """Returns the plan, and the steps that ran beside a copy of weights."""
    plan = cli.plan(model, profile, *flags)
    checks.schema("plan").validate(plan)
    checks.assert_sound(plan)
    feed = inputs_of(model)
    right = run_in_toolkit(model, [feed], "mcu")
    assert run_in_toolkit(model, [feed], profile, "--check", *flags) == right
    out = firmware.emit(model, profile, folder / "out", *flags)
    late = run_with_dma(out, feed, "-DLATE")
    assert late == run_with_dma(out, feed)
    assert late[:2] == (right, plan["copied_bytes"])
    return plan, late[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "fast", "flags"),
    [
        ("int8", 448, ()),
        ("int8", 640, ("--stream-input", "--stream-output")),
        ("int8", 2048, SPEED),
        ("float32", 3000, SPEED),
    ],
)
def test_tiles_give_the_same_output_with_any_dma(dtype, fast, flags, tmp_path):
    profile = board(tmp_path, fast, dma=True, cache_line=32)
    plan, _ = assert_any_dma_is_right(layers(tmp_path, dtype), profile, tmp_path, *flags)
    buffers = [buffer for buffer in plan["buffers"] if buffer["kind"] == "tiles"]
    assert buffers
    assert {(b["memory"], b["offset"] % 32, b["size"] % 32) for b in buffers} == {("fast", 0, 0)}


@pytest.mark.slow
def test_the_default_hooks_need_no_code_of_the_users(tmp_path):
    model, profile = layers(tmp_path), board(tmp_path, 512)
    assert tiles_of(cli.plan(model, profile))
    out = firmware.emit(model, profile, tmp_path / "out", "--caller-arena")
    assert run_folder(out, [inputs_of(model)]) == tflm.run(model).output_bytes[0]


def one_depthwise(folder):
    rng = np.random.default_rng(0)
    network = Network("int8")
    x = network.input(rng.normal(size=(2, 40, 32, 16)))
    network.output(
        network.depthwise(x, rng.normal(size=(1, 3, 3, 16)), np.zeros(16), Window(), "NONE")
    )
    return Model([network.graph]).save(folder / "depthwise.tflite")


def test_traffic_is_counted_from_the_program(tmp_path):
    """In place, 3 x 40 - 2 rows of taps meet 3 x 32 - 2 columns. Wide tiles read each byte once."""
    model, size = one_depthwise(tmp_path), 40 * 32 * 16
    in_place = cli.plan(model, board(tmp_path, 16))
    assert not tiles_of(in_place)
    assert in_place["memories"][1]["traffic_bytes"] == 118 * 94 * 16 + size
    tiled = cli.plan(model, board(tmp_path, "8K", dma=True))
    assert [(tiles["columns"], tiles["slots"]) for tiles in tiles_of(tiled)] == [(32, 2)]
    assert (tiled["copied_bytes"], tiled["memories"][1]["traffic_bytes"]) == (size, 2 * size)
    assert tiled["cycles"] < in_place["cycles"]


def test_nothing_is_copied_where_that_saves_no_time(tmp_path):
    plan = cli.plan(one_depthwise(tmp_path), board(tmp_path, "8K", cost=1.05))
    assert "copied_bytes" not in plan


def test_a_budget_holds_for_tiles_too(tmp_path):
    model = one_depthwise(tmp_path)
    least = cli.plan(model, "mcu")["ram_bytes"]
    assert cli.plan(model, board(tmp_path, "8K"), "--budget", least)["ram_bytes"] == least


def widening(folder):
    """A tensor of 64 rows of 2,048 bytes waits for its own mean, and so exists whole."""
    rng = np.random.default_rng(5)
    network = Network("int8")
    x = network.input(rng.normal(size=(2, 64, 64, 1)))
    wide = network.conv(x, rng.normal(size=(32, 1, 1, 1)), np.zeros(32), Window(), "NONE")
    average = network.mean(wide, [1, 2])
    scaled = network.binary("MUL", wide, average, "NONE")
    ends = [
        network.conv(image, rng.normal(size=(1, 3, 3, 32)), np.zeros(1), Window(), "NONE")
        for image in (scaled, wide)
    ]
    network.output(network.binary("ADD", *ends, "NONE"))
    return Model([network.graph]).save(folder / "wide.tflite")


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), SPEED])
def test_only_the_excess_of_a_tensor_goes_to_slow_memory(flags, tmp_path):
    model = widening(tmp_path)
    least, fast = cli.plan(model, "mcu")["arena_bytes"], 110 * 1024
    assert least > 128 * 1024
    profile = board(tmp_path, fast, cost=4)
    plan = cli.plan(model, profile, *flags)
    checks.schema("plan").validate(plan)
    checks.assert_sound(plan)
    assert plan["memories"][1]["arena_bytes"] < 2 * (least - fast) < 64 * 1024
    assert any("head_rows" in step for step in plan["steps"])
    feeds, stored_plan = [inputs_of(model)], cli.write_json(tmp_path / "plan.json", plan)
    right = run_in_toolkit(model, feeds, "mcu")
    assert run_in_toolkit(model, feeds, profile, "--plan", stored_plan, "--check") == right
    out = firmware.emit(model, profile, tmp_path / "out", "--self-test", *flags)
    assert run_folder(out, feeds, ["-Og"]) == right
    (out / "test.c").write_text('#include "net.h"\nint main(void) { return net_self_test(); }\n')
    call(
        "gcc",
        *STRICT,
        out / "test.c",
        out / "net.c",
        out / "net_self_test.c",
        "-o",
        out / "test",
        "-lm",
    )
    call(out / "test")


@pytest.mark.slow
def test_random_graphs_pass_the_check_with_little_fast_memory(tmp_path):
    tiled = 0
    for seed in range(24):
        dtype = "float32" if seed % 4 == 0 else "int8"
        model = random_model(seed, dtype).save(tmp_path / "m.tflite")
        keys = {"storage": STORAGE} if seed % 3 == 0 else {}
        fast = cli.plan(model, "mcu")["ram_bytes"] // (2 + seed % 5)
        profile = board(tmp_path, fast, cost=200, dma=seed % 2 == 0, cache_line=8, **keys)
        flags = SPEED if seed % 5 < 2 else ()
        plan = cli.write_json(tmp_path / "plan.json", cli.plan(model, profile, *flags))
        tiled += len(tiles_of(json.loads(plan.read_text())))
        feeds = [inputs_of(model)]
        found = run_in_toolkit(model, feeds, profile, "--plan", plan, "--check")
        assert found == run_in_toolkit(model, feeds, "mcu"), seed
    assert tiled >= 12


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fast", "tigris_traffic"),
    [("mlperf_resnet_int8", 640, 381_602), ("mcunet_vww", 7232, 842_402)],
)
def test_slow_traffic_is_at_most_that_of_tigris(name, fast, tigris_traffic, tmp_path):
    """TiGrIS 0.12.1 counted its figures; tests/benchmarks/peers.py has all eight models."""
    plan = cli.plan(corpus.shared(f"models/{name}.tflite"), board(tmp_path, fast, cost=10))
    assert plan["memories"][1]["traffic_bytes"] <= tigris_traffic


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), SPEED])
def test_stored_weights_come_through_the_hooks(flags, tmp_path):
    model, profile = layers(tmp_path), stored(tmp_path, dma=True, cache_line=32)
    plan, overlapped = assert_any_dma_is_right(model, profile, tmp_path, *flags)
    assert all("copies_weights" in step for step in plan["steps"])
    assert plan["storage_bytes"] == (tmp_path / "out/net_weights.bin").stat().st_size
    assert plan["storage_bytes"] > 8 * 8 * (9 + 25 + 4)
    assert plan["flash_bytes"] - plan["code_bytes"] < 1000
    if flags:
        assert overlapped == len(plan["steps"]) - 1


@pytest.mark.slow
def test_weights_leave_slow_flash_where_that_saves_time(tmp_path):
    model = layers(tmp_path)
    profile = board(tmp_path, "64K", flash=SLOW_FLASH)
    plan, _ = assert_any_dma_is_right(model, profile, tmp_path, *SPEED)
    one_memory = cli.write_json(tmp_path / "one.json", {"extends": "mcu", "flash": SLOW_FLASH})
    in_flash = cli.plan(model, one_memory, *SPEED)
    assert "copied_bytes" not in in_flash
    assert plan["cycles"] < in_flash["cycles"]
    # The depthwise layers' weights fit the cache.
    assert ["copies_weights" in step for step in plan["steps"]][:4] == [True, False, True, False]


@pytest.mark.slow
def test_a_failed_copy_ends_the_run_with_none_under_way(tmp_path):
    model = layers(tmp_path)
    out = firmware.emit(model, board(tmp_path, 448, dma=True, storage=STORAGE), tmp_path / "out")
    run_with_dma(out, inputs_of(model), "-DLATE", "-DFAILING_START=30", exit_code=DEVICE_FAILED)


RUNS_ROUND_A_FAILURE = """
#include <string.h>
#include "net.h"

static int run(float* result) {
  for (int i = 0; i < NET_INPUT_0_ELEMENTS; ++i) net_input_0()[i] = 1;
  const int status = net_invoke();
  memcpy(result, net_output(0), NET_OUTPUT_0_BYTES);
  return status;
}

int main(void) {
  float first[NET_OUTPUT_0_ELEMENTS], later[NET_OUTPUT_0_ELEMENTS];
  if (run(first) != NET_OK || run(later) != NET_OK) return 1;
  if (memcmp(first, later, sizeof first) == 0) return 2;
  if (run(later) != NET_DEVICE_FAILED || run(later) != NET_OK) return 3;
  return memcmp(first, later, sizeof first) == 0 ? 0 : 4;
}
"""


def test_a_failed_copy_leaves_no_half_updated_state(tmp_path):
    """The first run makes three copies and a later one two, so the sixth is of the third run."""
    model = small_models.accumulating().save(tmp_path / "m.tflite")
    out = firmware.emit(model, stored(tmp_path), tmp_path / "out", "--no-rewrite")
    (out / "main.c").write_text(RUNS_ROUND_A_FAILURE)
    sources = [out / "main.c", out / "net.c", ROOT / "tests/support/dma_hooks.c"]
    macros = [f'-DWEIGHTS="{out / "net_weights.bin"}"', "-DFAILING_START=6"]
    call("gcc", *STRICT, f"-include{out}/net.h", *macros, *sources, "-lm", "-o", out / "program")
    call(out / "program")


@pytest.mark.slow
def test_a_callers_arena_is_priced_without_copies_of_weights(tmp_path):
    model, profile = layers(tmp_path), board(tmp_path, "64K", flash=SLOW_FLASH, clock="1 MHz")
    plan = cli.plan(model, profile, *SPEED)
    assert plan["copied_bytes"] > 0
    command = ["emit", model, "--name", "net", "-o", tmp_path / "out"]
    anew = ["--target-profile", profile, *SPEED]
    in_time = [*command, *anew, "--latency-budget", f"{plan['cycles'] + 1}us"]
    assert "of weights into" in cli.toolkit(*in_time).stdout
    cli.toolkit(*in_time, "--caller-arena", exit_code=cli.CANNOT_DEPLOY)
    feeds = [inputs_of(model)]
    for flags in (anew, ["--plan", cli.write_json(tmp_path / "plan.json", plan)]):
        assert "of weights into" not in cli.toolkit(*command, *flags, "--caller-arena").stdout
        assert run_folder(tmp_path / "out", feeds, ["-O0"]) == run_in_toolkit(model, feeds, "mcu")


@pytest.mark.slow
@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "cortex-m55", "riscv32"])
def test_tuned_kernels_take_tiles_and_packed_weights_from_storage(core, tmp_path):
    model, profile = layers(tmp_path), board(tmp_path, 2048, core, cost=100, storage=STORAGE)
    plan = cli.plan(model, profile, *SPEED)
    assert tiles_of(plan)
    assert plan["storage_bytes"] > 2 * (plan["flash_bytes"] - plan["code_bytes"])
    command = ["measure", model, "--target-profile", profile, *SPEED, "--json", "-"]
    measured = json.loads(cli.toolkit(*command).stdout)
    assert measured["matches"]
    assert measured["flash_bytes"] <= plan["flash_bytes"]
    assert measured["stack_bytes"] <= plan["stack_bytes"]


def test_storage_that_is_too_small_or_a_moving_arena_is_refused(tmp_path):
    small = stored(tmp_path, storage={"size": 100})
    result = cli.toolkit("plan", EXAMPLE, "--target-profile", small, exit_code=cli.CANNOT_DEPLOY)
    assert "of the storage" in result.stderr
    command = ["emit", EXAMPLE, "--target-profile", stored(tmp_path), "-o", tmp_path / "out"]
    assert "storage" in cli.toolkit(*command, "--caller-arena", exit_code=cli.WRONG_USAGE).stderr
    assert "digits_int8_weights.bin" in cli.toolkit(*command).stdout
    cli.toolkit("emit", EXAMPLE, "--target-profile", "mcu", "-o", tmp_path / "out")
    assert not list((tmp_path / "out").glob("*.bin"))


@pytest.mark.parametrize("flags", [(), SPEED, ("--stream-input",)])
def test_a_profile_pins_inputs_and_outputs(flags, tmp_path):
    profile = board(tmp_path, "64K", input_memory="slow", output_memory="fast", cache_line=32)
    checks.schema("profile").validate(json.loads(profile.read_text()))
    plan = cli.plan(EXAMPLE, profile, *flags)
    edges = {
        b["role"]: (b["memory"], b["offset"] % 32) for b in plan["buffers"] if "put" in b["role"]
    }
    assert edges == {"input": ("slow", 0), "output": ("fast", 0)}
    assert [b["role"] for b in plan["buffers"] if b["memory"] == "slow"] == ["input"]


def test_the_arena_holds_the_last_cache_line_of_a_pinned_input(tmp_path):
    """The input has 5 x 5 x 3 bytes, and is alone in its memory."""
    model = layers(tmp_path, shape=(5, 5, 3), windows=((3, 1),))
    plan = cli.plan(model, board(tmp_path, "64K", input_memory="slow", cache_line=64))
    assert plan["memories"][1]["arena_bytes"] == 128


def test_a_pin_that_cannot_hold_is_explained(tmp_path):
    def refusal(exit_code, *flags, **keys):
        command = ["plan", EXAMPLE, "--target-profile", board(tmp_path, 32, **keys), *flags]
        return cli.toolkit(*command, exit_code=exit_code).stderr

    assert "did you mean 'slow'" in refusal(cli.BAD_INPUT, input_memory="slo")
    assert "input_memory is 'fast'" in refusal(cli.CANNOT_DEPLOY, input_memory="fast")
    apart = {"input_memory": "slow", "output_memory": "fast"}
    assert "one arena" in refusal(cli.CANNOT_DEPLOY, "--runtime", "tflm", **apart)


def test_a_stored_plan_cannot_undo_a_pin(tmp_path):
    plan = cli.plan(EXAMPLE, board(tmp_path, "64K"))
    plan["planned_for"]["profile"]["input_memory"] = "slow"
    path = cli.write_json(tmp_path / "plan.json", plan)
    result = cli.toolkit("verify", EXAMPLE, "--plan", path, exit_code=cli.BAD_INPUT)
    assert "but the profile pins it to 'slow'" in result.stderr
