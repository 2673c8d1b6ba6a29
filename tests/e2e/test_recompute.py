"""--max-recompute: what it saves, that it keeps its limit, and that no result changes by a bit."""

import json
import re

import numpy as np
import pytest

from support import checks, cli, corpus, emitted, firmware, litert
from support.bottlenecks import Bottleneck
from support.float_math import Window
from support.inputs import inputs_of
from support.long_lived import THREE, TWO, Blocks, random_long_lived
from support.model import Options, Quantization, Tensor, constant
from support.paths import EXAMPLE
from support.run import run_model

PASSES = "tensors made again for late readers"
STRIPS = "strips of columns"
ROWS = "expansions repeated for each window"
STREAMS = ("--stream-input", "--stream-output")
TWICE = ("--max-recompute", 2)


def skip_model():
    """The skip is 32x32x48, and is made of 32x32x4 by 196,608 multiply-accumulates."""
    net = Blocks((32, 32, 4))
    skip = net.mix(net.image, 48)
    y = net.excited(net.mix(net.filter(skip, window=Window(TWO)), 8))
    y = net.binary("ADD", net.doubled(net.mix(y, 48, THREE)), skip, "RELU")
    return net.finish(net.mix(y, 2))


def gate_model():
    """A filtered tensor of 24x24x64 waits for its gate."""
    net = Blocks((24, 24, 4))
    return net.finish(net.bottleneck(net.image, 64, 6, excites=True))


def wide_model():
    """Each of five rings carries two rows of 160x16, and the image has 12x160x1."""
    net = Blocks((12, 160, 1))
    y = net.image
    for _ in range(4):
        y = net.mix(y, 16, THREE)
    return net.finish(net.mix(y, 1, THREE, Window(TWO)))


def expansion_model():
    """Each of two rings carries two rows of 384 channels. One column leaves nothing to strips."""
    net = Blocks((24, 1, 4))
    return net.finish(net.bottleneck(net.bottleneck(net.image, 384, 4), 384, 4))


def changes_of(plan):
    return {change["what"]: change.get("added_macs", 0) for change in plan["rewrites"]}


def assert_exact(model, profile, *flags):
    feed = inputs_of(model)
    expected = litert.run(model, feed)
    np.testing.assert_equal(run_model(model, feed, profile, "--check", *flags), expected)
    return feed, expected


def test_a_skip_is_made_again_from_its_narrow_source(tmp_path):
    model = skip_model().save(tmp_path / "m.tflite")
    plain = cli.plan(model, "mcu")
    plan = cli.plan(model, "mcu", "--max-recompute", 1.25)
    assert plain["arena_bytes"] > 32 * 32 * 48
    assert plan["arena_bytes"] < 32 * 32 * 48 // 2
    assert changes_of(plan)[PASSES] == 32 * 32 * 4 * 48
    assert plan["macs"] == plain["macs"] + plan["recomputed_macs"]
    assert plan["macs"] == sum(step["macs"] for step in plan["steps"])
    assert "recomputed_macs" not in plain
    checks.schema("plan").validate(plan)
    assert_exact(model, "mcu", "--max-recompute", 1.25)


def test_a_skip_from_a_streamed_input_keeps_a_copy_of_it(tmp_path):
    model = skip_model().save(tmp_path / "m.tflite")
    flags = (*STREAMS, "--max-recompute", 1.25)
    plan = cli.plan(model, "mcu", *flags)
    assert plan["warnings"] == []
    assert plan["arena_bytes"] < 32 * 32 * 48 // 2
    assert_exact(model, "mcu", *flags)


def test_strips_do_not_take_a_lookup_table_for_an_image(tmp_path):
    """This GATHER along axis 1 gets its columns from its indices."""
    net = Blocks((12, 160, 4), dtype="float32")
    indices = Tensor((12, 160, 4), "int32")
    net.graph.inputs = [indices]
    operands = [constant([[0.5, -1]], "float32"), indices]
    y = net._add("GATHER", operands, net.image.samples, Options("Gather", axis=1))
    y = net.mix(net.mix(y, 8, THREE), 8, THREE)
    model = net.finish(net.mix(y, 1, THREE, Window(TWO))).save(tmp_path / "m.tflite")
    feed = [net.rng.integers(0, 2, indices.shape, np.int32)]
    found = run_model(model, feed, "mcu", "--check", *TWICE)
    np.testing.assert_allclose(found[0], litert.run(model, feed)[0], atol=1e-5)


def test_a_gate_gets_a_pass_of_its_own(tmp_path):
    model = gate_model().save(tmp_path / "m.tflite")
    plan = cli.plan(model, "mcu", *TWICE)
    assert cli.plan(model, "mcu")["arena_bytes"] > 24 * 24 * 64
    assert plan["arena_bytes"] < 24 * 24 * 64 // 2
    assert changes_of(plan)[PASSES] == 24 * 24 * 64 * (4 + 9)
    assert_exact(model, "mcu", *TWICE)


def test_a_wide_image_runs_in_strips(tmp_path):
    model = wide_model().save(tmp_path / "m.tflite")
    flags = ("--max-recompute", 1.25)
    plan = cli.plan(model, "mcu", *flags)
    assert changes_of(plan)[STRIPS] > 0
    assert plan["arena_bytes"] < cli.plan(model, "mcu")["arena_bytes"] // 2
    assert_exact(model, "mcu", *flags)


def test_hybrid_layers_see_their_whole_input(tmp_path):
    net = Blocks((6, 64, 2), dtype="float32")
    given = net.finish(net.mix(net.mix(net.mix(net.image, 16, THREE), 16, THREE), 1, THREE))
    for layer in net.graph.operators:
        weights = layer.inputs[1].data
        scale = Quantization((float(np.abs(weights).max()) / 127,), (0,))
        layer.inputs[1] = constant(np.round(weights / scale.scales[0]), "int8", scale)
    model = given.save(tmp_path / "m.tflite")
    feed = inputs_of(model)
    np.testing.assert_equal(run_model(model, feed, "mcu", *TWICE), run_model(model, feed, "mcu"))


def test_a_stream_carries_narrow_rows_in_place_of_expanded_ones(tmp_path):
    model = expansion_model().save(tmp_path / "m.tflite")
    flags = (*STREAMS, *TWICE)
    plan = cli.plan(model, "mcu", *flags)
    # The 24 windows of each block have 70 rows.
    assert changes_of(plan)[ROWS] == 2 * (70 - 24) * 4 * 384
    assert plan["arena_bytes"] < 2 * 2 * 384 < cli.plan(model, "mcu", *STREAMS)["arena_bytes"]
    assert_exact(model, "mcu", *flags)


@pytest.mark.parametrize(
    "rows", [np.arange(32) // 2, [0, 1, 0, 1, 2, 1, 2, 3], [5, 2, 9, 15, 3], np.arange(16)[::-1]]
)
def test_a_gather_of_rows_is_a_stage(rows, tmp_path):
    net = Blocks((16, 6, 2))
    model = net.finish(net.mix(net.gathered(net.mix(net.image, 40), rows), 2, THREE))
    model = model.save(tmp_path / "m.tflite")
    plan = cli.plan(model, "mcu", *STREAMS)
    assert plan["steps"][1]["group"] == plan["steps"][2]["group"]
    feed, (expected,) = assert_exact(model, "mcu", *STREAMS)
    folder = firmware.emit(model, "mcu", tmp_path / "c", *STREAMS)
    assert emitted.run_folder(folder, [feed], ["-Og"]) == expected.tobytes()


def test_the_limit_holds_to_the_last_multiplication(tmp_path):
    model = skip_model().save(tmp_path / "m.tflite")
    own = cli.plan(model, "mcu")["macs"]
    for spare, allowed in (32 * 32 * 4 * 48 - 1, False), (32 * 32 * 4 * 48 + 1, True):
        plan = cli.plan(model, "mcu", "--max-recompute", 1 + spare / own)
        assert plan["macs"] <= own + spare
        assert (plan["arena_bytes"] < 32 * 32 * 48) == allowed


def test_nothing_is_computed_twice_without_need(tmp_path):
    model = skip_model().save(tmp_path / "m.tflite")
    plain = cli.plan(model, "mcu")
    for flags in [], ["--budget", plain["ram_bytes"]]:
        assert (
            cli.plan(model, "mcu", "--optimize", "speed", *TWICE, *flags)["macs"] == plain["macs"]
        )
    least = cli.plan(model, "mcu", *TWICE)
    pressed = cli.plan(model, "mcu", "--optimize", "speed", *TWICE, "--budget", "40K")
    assert pressed["recomputed_macs"] == 32 * 32 * 4 * 48 <= least["recomputed_macs"]

    net = Blocks((16, 16, 32))
    narrowing = net.finish(net.mix(net.mix(net.image, 8), 2)).save(tmp_path / "narrowing.tflite")
    assert cli.plan(narrowing, "mcu", *TWICE)["steps"] == cli.plan(narrowing, "mcu")["steps"]


def test_a_budget_for_time_keeps_the_second_pass_out(tmp_path):
    model = gate_model().save(tmp_path / "m.tflite")
    plain = cli.plan(model, "stm32l4r5", "--optimize", "size")
    latency = f"{plain['milliseconds'] * 1.02}ms"
    plan = cli.plan(model, "stm32l4r5", "--optimize", "size", *TWICE, "--latency-budget", latency)
    assert plan["fits"]


def test_the_summary_gives_the_price_and_a_misfit_the_flag(tmp_path):
    model = skip_model().save(tmp_path / "m.tflite")
    command = ["plan", model, "--target-profile", "mcu", "--optimize", "speed", "--budget", "40K"]
    advice = cli.toolkit(*command, exit_code=cli.CANNOT_DEPLOY).stderr
    assert re.findall(r"--max-recompute \S+", advice) == ["--max-recompute 1.25"]
    assert (
        "recomputes 196,608 multiply-acc" in cli.toolkit(*command, "--max-recompute", 1.25).stdout
    )


@pytest.mark.parametrize("flag", [["--no-rewrite"], ["--runtime", "tflm"]])
def test_a_limit_that_cannot_be_used_gets_a_warning(flag):
    warnings = cli.plan(EXAMPLE, "mcu", *TWICE, *flag)["warnings"]
    assert any("--max-recompute has no effect" in warning for warning in warnings)


@pytest.mark.parametrize("profile", ["mcu", "cortex-m4"])
def test_copies_share_their_weights_in_flash(profile, tmp_path):
    net = Blocks((12, 12, 32))
    model = net.finish(net.bottleneck(net.image, 256, 32, excites=True)).save(tmp_path / "m.tflite")
    flags = ("--optimize", "speed")
    plain = cli.plan(model, profile, *flags)
    plan = cli.plan(model, profile, *flags, *TWICE, "--budget", 12 * 12 * 256)
    assert PASSES in changes_of(plan)
    assert plan["weights_bytes"] == plain["weights_bytes"]
    constants = [one["flash_bytes"] - one["code_bytes"] for one in (plain, plan)]
    assert constants[1] - constants[0] < 32 * 256 // 8


def test_a_stored_plan_and_a_build_keep_the_copies(tmp_path):
    model = skip_model().save(tmp_path / "m.tflite")
    config = {"models": ["m.tflite"], "targets": ["mcu"], "options": {"max_recompute": 1.25}}
    checks.schema("build").validate(config)
    cli.toolkit("build", cli.write_json(tmp_path / "build.json", config))
    (stored,) = (tmp_path / "out").rglob("plan.json")
    plan = json.loads(stored.read_text())
    assert plan["planned_for"]["max_recompute"] == 1.25
    assert PASSES in changes_of(plan)

    feed = inputs_of(model)
    np.save(tmp_path / "in.npy", feed[0])
    files = ["--input", tmp_path / "in.npy", "--output", tmp_path / "out.npy"]
    cli.toolkit("run", model, "--plan", stored, "--check", *files, "--dump", tmp_path / "dump")
    np.testing.assert_equal([np.load(tmp_path / "out.npy")], litert.run(model, feed))
    dumped = json.loads((tmp_path / "dump" / "index.json").read_text())["tensors"]
    assert any(entry["name"].startswith("conv_2d_0[again]") for entry in dumped)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [range(first, 40, 4) for first in range(4)])
def test_random_networks_are_exact_and_within_the_limit(seeds, tmp_path):
    recomputed = 0
    for seed in seeds:
        turn = seed // 4
        model = random_long_lived(seed, "int8").save(tmp_path / "m.tflite")
        profile = ["mcu", "mcu", "cortex-m4", "cortex-m55", "riscv32"][turn % 5]
        limit = [1.25, 2, 3][turn % 3]
        edges = [
            "--optimize",
            "size",
            *[[], STREAMS, ["--keep-inputs"], ["--stream-input"]][turn % 4],
        ]
        flags = [*edges, "--max-recompute", limit]
        plain, plan = cli.plan(model, profile, *edges), cli.plan(model, profile, *flags)
        assert plan["macs"] <= limit * plain["macs"], seed
        assert plan["arena_bytes"] + (plan["macs"] > plain["macs"]) <= plain["arena_bytes"], seed
        recomputed += plan["macs"] > plain["macs"]
        assert_exact(model, profile, *flags)
    assert recomputed >= len(seeds) // 3


@pytest.mark.slow
def test_speed_meets_a_budget_that_size_meets_with_weights_in_storage(tmp_path):
    """The forms are chosen by loads that leave the copied weights out."""
    net = Blocks((6, 9, 6))
    x = Bottleneck(53, 6, (5, 5), (3, 2)).add_to(net, net.image, net.rng)
    x = Bottleneck(79, 4, (5, 5), (2, 3)).add_to(net, x, net.rng)
    model = net.finish(x).save(tmp_path / "m.tflite")
    board = cli.write_json(tmp_path / "board.json", {"extends": "cortex-m55", "storage": {}})
    least = cli.plan(model, board, "--max-recompute", 1.25)["ram_bytes"]
    budget = least + least // 14
    flags = ["--max-recompute", 1.25, "--optimize", "speed", "--budget", budget]
    plan = cli.plan(model, board, *flags)
    assert plan["ram_bytes"] <= budget
    assert plan["recomputed_macs"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 6, 7, 11])
def test_emitted_copies_are_exact(seed, tmp_path):
    model = random_long_lived(100 + seed, "float32" if seed % 8 >= 4 else "int8").save(
        tmp_path / "m.tflite"
    )
    flags = ["--max-recompute", 3, *STREAMS[: (seed + 1) % 3]]
    feed = inputs_of(model)
    assert cli.plan(model, "mcu", *flags)["recomputed_macs"] > 0
    whole = emitted.run_in_toolkit(model, [feed], "mcu", "--strategy", "greedy-by-size")
    folder = firmware.emit(model, "mcu", tmp_path / "c", *flags)
    assert emitted.run_folder(folder, [feed], ["-Og"]) == whole
    (expected,) = litert.run(model, feed)
    found = np.frombuffer(whole, expected.dtype)
    np.testing.assert_allclose(found, expected.ravel(), rtol=1e-4, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("core", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize(
    ("make", "change", "flags"),
    [
        (gate_model, PASSES, []),
        (wide_model, STRIPS, []),
        (expansion_model, ROWS, ["--stream-input"]),
    ],
)
def test_the_tuned_kernels_run_each_kind(core, make, change, flags, tmp_path):
    model = make().save(tmp_path / "m.tflite")
    flags = [*flags, *TWICE, "--optimize", "size"]
    plan = cli.plan(model, core, *flags)
    measured = cli.toolkit("measure", model, "--target-profile", core, *flags, "--json", "-")
    assert json.loads(measured.stdout)["matches"]
    assert change in changes_of(plan)
    layers = [step for step in plan["steps"] if step["macs"]]
    assert {step["plugin"] for step in layers} == {"cmsisnn"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags", "most"),
    [
        ("tflm_mobilenet_v2_pytorch_int8", ["--stream-input"], 65_536),
        ("portrait_mnv3_unet_int8", STREAMS, 250_000),
    ],
)
def test_public_models_reach_their_targets(name, flags, most):
    model = corpus.shared(f"models/{name}.tflite")
    flags = ["--io-layout", "nhwc", *flags, "--max-recompute", 1.25]
    plan = cli.plan(model, "mcu", *flags)
    assert plan["arena_bytes"] <= most
    assert plan["macs"] <= 1.25 * cli.plan(model, "mcu", "--optimize", "speed")["macs"]
