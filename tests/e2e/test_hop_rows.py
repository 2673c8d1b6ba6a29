"""Which rows a hop computes and keeps, by counts on paper, and that the results stay right."""

import numpy as np
import pytest

from support import cli, corpus, firmware, pushing, sliding_checks, sliding_models
from support.costs import models
from support.costs.families import portable_hops
from support.costs.layers import Layers
from support.float_math import Window
from support.local_graph import local_model
from support.local_network import LocalNetwork
from support.model import Model
from support.sliding_graph import flags_of, random_slide
from support.sliding_models import by_width, flat, spotter
from support.streams import Slide, Stream

VALID = Window(padding="VALID")


def sequence(folder, *layers):
    """Keras's 1-D convolutions over [1,32,2], each of three taps, and then the mean over time."""
    net = LocalNetwork("int8")
    levels = np.linspace(-0.6, 0.6, 8).reshape(-1, 1, 1)
    x = net.input(levels + net.numbers.uniform(-0.4, 0.4, (8, 32, 2)))
    for channels, window in layers:
        x = net.conv1d(x, channels, 3, window)
    net.output(net.mean(x, [1], False))
    return Slide(Model([net.graph]).save(folder / "sequence.tflite"), 32)


def dilated(folder):
    return sequence(folder, (4, VALID), (8, Window(dilation=(1, 2), padding="VALID")))


def strided(folder):
    return sequence(folder, (4, VALID), (8, Window((1, 4), padding="VALID")))


def checked_plan(slide, hop, folder, *flags):
    stream = Stream(slide, hop, 20)
    plan = cli.plan(slide.model, "mcu", *stream.flags, *flags)
    path = cli.write_json(folder / "plan.json", plan)
    stream.assert_run_gives_expected(folder, "--plan", path, "--check")
    return plan


# Each term is the rows of a layer times the work for one. SAME padding adds a row at each edge.
@pytest.mark.parametrize(
    ("build", "hop", "macs"),
    [
        (spotter, 1, 3 * 216 + 3 * 288 + 1080),
        (spotter, 3, 5 * 216 + 5 * 288 + 1080),
        (spotter, 11, 11 * 216 + 9 * 288 + 1080),
        (by_width, 1, 3 * 360 + 900),
        (flat, 2, 2 * 72 + 600),
        (dilated, 1, 24 + 96),
        (strided, 4, 3 * 24 + 96),  # Three taps at a stride of 4 leave a row unread.
    ],
)
def test_only_new_rows_and_padded_edges_are_computed(build, hop, macs, tmp_path):
    assert checked_plan(build(tmp_path), hop, tmp_path)["macs"] == macs


def test_a_mean_keeps_a_sum_for_each_hop(tmp_path):
    plan = checked_plan(sequence(tmp_path, (8, VALID)), 6, tmp_path)
    states = sorted(buffer["size"] for buffer in plan["buffers"] if buffer["role"] == "state")
    # The count of hops and a flag, the 8 frames that 6 rows read, and 5 sums of 8 channels.
    assert states == [5, 8 * 2, 5 * 8 * 2]


def test_the_goal_chooses_between_phases_and_recomputing(tmp_path):
    slide = strided(tmp_path)
    small, fast = (checked_plan(slide, 3, tmp_path, "--optimize", g) for g in ("size", "speed"))
    assert (small["macs"], fast["macs"]) == (3 * 24 + 7 * 96, 3 * 24 + 3 * 96)
    assert small["state_bytes"] < fast["state_bytes"]
    assert "no multiple of its stride" in small["hop"]["notes"][0]
    assert "4 phases" in fast["hop"]["notes"][0]
    assert small["hop"]["cheaper_hops"] == fast["hop"]["cheaper_hops"] == [4]
    printed = cli.toolkit("plan", slide.model, "--target-profile", "mcu", "--hop", 3).stdout
    assert "A hop needs less work with --hop 4." in printed


def test_a_budget_keeps_as_many_layers_as_fit(tmp_path):
    wide = Window(dilation=(1, 4), padding="VALID")
    slide = sequence(tmp_path, (2, VALID), (4, VALID), (64, VALID), (64, wide))
    plans = [checked_plan(slide, 1, tmp_path)]
    while plans[-1]["hop"]["kept_layers"] > 2:
        plans.append(checked_plan(slide, 1, tmp_path, "--budget", plans[-1]["ram_bytes"] - 1))
        assert plans[-1]["macs"] >= plans[-2]["macs"]
        assert "more would not fit" in plans[-1]["hop"]["notes"][0]
    assert len(plans) > 1
    assert plans[1]["hop"]["kept_layers"] > 0


def test_speed_gives_up_phases_to_meet_a_budget_that_size_meets(tmp_path):
    model = random_slide(745, tmp_path).model
    flags = ["--hop", 5, "--hop-axis", 2, "--optimize"]
    least = cli.plan(model, "cortex-m4", *flags, "size")["ram_bytes"]
    assert "phases" in cli.plan(model, "cortex-m4", *flags, "speed")["hop"]["notes"][0]
    assert cli.plan(model, "cortex-m4", *flags, "speed", "--budget", least)["ram_bytes"] <= least


@pytest.mark.slow
def test_under_a_budget_a_cascade_starts_at_a_state(tmp_path):
    """The first layer's 25 rows of 320 bytes are kept, and a copy of them would not fit."""
    stream = Stream(*sliding_models.public("mlperf_kws_int8"), 4)
    plan = cli.plan(stream.slide.model, "cortex-m4", *stream.flags, "--budget", 14000)
    assert plan["state_bytes"] > 25 * 320
    assert plan["macs"] == plan["hop"]["whole_macs"] - 19 * 5 * 64 * 40
    path = cli.write_json(tmp_path / "plan.json", plan)
    stream.assert_run_gives_expected(tmp_path, "--plan", path, "--check")
    assert pushing.faults_on("cortex-m4", [stream], tmp_path / "m4", "--budget", 14000) == {}


def test_a_hybrid_layer_keeps_no_rows_and_says_why():
    hop = cli.plan(corpus.shared("models/mlperf_kws_f32.tflite"), "mcu", "--hop", 2)["hop"]
    assert hop["kept_layers"] == 0
    assert "scales by the range of the whole window" in hop["notes"][0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tflm_hello_world_int8", "no time axis: input 'serving_default_dense_input:0' is"),
        ("mlperf_ad_int8", "no layer slides along it"),
        ("tflm_keyword_scrambled", "state of its own, in SVDF"),
        ("mww_alexa_v1_inception", "state of its own, in ASSIGN_VARIABLE"),
    ],
)
def test_a_model_that_cannot_slide_is_told_why(name, cause):
    command = ["plan", corpus.shared(f"models/{name}.tflite"), "--target-profile", "mcu"]
    assert cause in cli.toolkit(*command, "--hop", 1, exit_code=cli.WRONG_USAGE).stderr


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["mcu", "cortex-m0plus", "cortex-m55", "riscv32", "linux"])
def test_the_public_models_need_a_share_of_their_work(profile):
    for name, share in ("mlperf_kws_int8", 0.5), ("mlperf_streaming_ww_int8", 0.08):
        slide, hop = sliding_models.public(name)
        plan = cli.plan(slide.model, profile, "--hop", hop)
        assert plan["macs"] <= share * plan["hop"]["whole_macs"]


def test_sums_of_every_type_give_the_whole_models_results(tmp_path):
    layers = Layers(seed=2)
    portable_hops.draw(layers)
    model = models.saved(models.whole_model(layers.operators[:17]), tmp_path)
    flags = ("--target-profile", "mcu", *portable_hops.FLAGS, "--check", "--repeat", 8)
    assert "every output equals" in cli.toolkit("run", model, *flags).stdout


@pytest.mark.slow
def test_random_networks_on_the_host(tmp_path):
    for seed in range(16):
        assert sliding_checks.faults_of([seed], [1, 2 + seed % 7], ["run"], tmp_path) == []


@pytest.mark.slow
@firmware.each_core
def test_random_networks_as_emitted_c(core, tmp_path):
    first = 100 + 4 * firmware.CORES.index(core)
    seeds = [seed for seed in range(first, first + 16) if flags_of(seed) == flags_of(first)]
    assert sliding_checks.faults_of(seeds, [3], [core], tmp_path) == []


@pytest.mark.slow
def test_random_graphs_of_all_local_operators(tmp_path):
    """Many of them end the keeping of rows, and some are float32."""
    for seed in range(12):
        model = local_model(seed, 3).save(tmp_path / "model.tflite")
        flags = ("--hop", 1 + seed % 3, "--optimize", "speed", "--check", "--repeat", 3)
        assert "On 3 windows" in cli.toolkit("run", model, "--target-profile", "mcu", *flags).stdout
