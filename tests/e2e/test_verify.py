"""`toolkit verify` refuses plans that are damaged, or were made for something else."""

import numpy as np
import pytest

from support import cli, small_models
from support.flatbuffer import TFLM_PLAN, pack, tflm_plan_words, unpack
from support.model import Model, Options, Subgraph, Tensor
from support.paths import EXAMPLE
from support.random_graph import random_model

# The residual, and a tensor that is written while the residual waits for the ADD.
RESIDUAL, INNER = "conv_2d_0", "depthwise_conv_2d_1"


def refusal(*arguments):
    result = cli.toolkit("verify", *arguments, exit_code=cli.BAD_INPUT)
    return result.stderr + result.stdout


@pytest.fixture
def model(planned):
    """The planned example, unpacked. It verifies until a test damages it."""
    cli.plan(EXAMPLE, "cortex-m55", "-o", planned)
    model = unpack(planned.read_bytes())
    planned.write_bytes(pack(model))
    cli.toolkit("verify", planned)
    return model


def word_of(model, name):
    return 3 + [tensor.name.decode() for tensor in model.subgraphs[0].tensors].index(name)


def test_overlapping_tensors_are_both_named(model, planned):
    words = tflm_plan_words(model)
    words[word_of(model, INNER)] = words[word_of(model, RESIDUAL)]
    planned.write_bytes(pack(model))
    message = refusal(planned)
    assert RESIDUAL in message
    assert INNER in message


@pytest.mark.parametrize("offset", [-2, 2**20 + 1])
def test_a_negative_or_misaligned_offset(offset, model, planned):
    tflm_plan_words(model)[word_of(model, INNER)] = offset
    planned.write_bytes(pack(model))
    assert planned.name in refusal(planned)


@pytest.mark.parametrize("count_agrees", [False, True])
def test_a_plan_that_is_one_offset_short(count_agrees, model, planned):
    tflm_plan_words(model)[2] -= count_agrees
    (buffer,) = (model.buffers[m.buffer] for m in model.metadata if m.name == TFLM_PLAN)
    buffer.data = buffer.data[:-4]
    planned.write_bytes(pack(model))
    assert planned.name in refusal(planned)


def test_a_model_that_changed_after_planning(model, planned):
    model.subgraphs[0].tensors[0].quantization.scale = [0.123]
    planned.write_bytes(pack(model))
    assert "stale" in refusal(planned)


def test_a_plan_for_other_kernels(model, planned):
    cli.toolkit("verify", planned, "--target-profile", "cortex-m55")
    for profile in ("cortex-m4", "mcu"):
        assert "stale" in refusal(planned, "--target-profile", profile)


def test_a_model_without_a_plan():
    assert EXAMPLE.name in refusal(EXAMPLE)


def overlap(plan, buffers):
    buffers[INNER]["offset"] = buffers[RESIDUAL]["offset"]


def overlap_and_claim_a_short_life(plan, buffers):
    overlap(plan, buffers)
    buffers[RESIDUAL]["upper"] = buffers[RESIDUAL]["lower"] + 1


def overlap_and_claim_sharing(plan, buffers):
    overlap(plan, buffers)
    buffers[INNER]["shares_with"] = [plan["buffers"].index(buffers[RESIDUAL])]
    buffers[RESIDUAL]["shares_with"] = [plan["buffers"].index(buffers[INNER])]


def overlap_and_claim_pinning(plan, buffers):
    overlap(plan, buffers)
    buffers[INNER]["pinned"] = buffers[RESIDUAL]["pinned"] = True


def shrink_a_buffer(plan, buffers):
    buffers[INNER]["size"] -= 16


def shrink_the_arena(plan, buffers):
    plan["arena_bytes"] -= 16


def drop_a_buffer(plan, buffers):
    plan["buffers"].remove(buffers[INNER])


def drop_the_scratch(plan, buffers):
    plan["buffers"] = [buffer for buffer in plan["buffers"] if buffer["role"] != "scratch"]


def drop_a_step(plan, buffers):
    plan["steps"].pop()


def reverse_the_steps(plan, buffers):
    plan["steps"].reverse()


@pytest.mark.parametrize(
    "damage",
    [
        overlap,
        overlap_and_claim_a_short_life,
        overlap_and_claim_sharing,
        overlap_and_claim_pinning,
        shrink_a_buffer,
        shrink_the_arena,
        drop_a_buffer,
        drop_the_scratch,
        drop_a_step,
        reverse_the_steps,
    ],
)
def test_a_damaged_json_plan(damage, tmp_path):
    plan = cli.plan(EXAMPLE, "cortex-m55")
    damage(plan, {buffer["name"]: buffer for buffer in plan["buffers"]})
    assert "plan.json" in refusal(EXAMPLE, "--plan", cli.write_json(tmp_path / "plan.json", plan))


def test_the_json_plan_of_another_model(tmp_path):
    path = cli.write_json(tmp_path / "plan.json", cli.plan(EXAMPLE, "mcu"))
    assert "stale" in refusal(random_model(1).save(tmp_path / "m.tflite"), "--plan", path)


def test_a_variable_that_tflm_would_not_allocate(planned, tmp_path):
    cli.plan(small_models.state_in_a_branch(0).save(tmp_path / "m.tflite"), "mcu", "-o", planned)
    model = unpack(planned.read_bytes())
    variable = [tensor.isVariable for graph in model.subgraphs for tensor in graph.tensors].index(
        True
    )
    tflm_plan_words(model)[3 + variable] = -1
    planned.write_bytes(pack(model))
    assert "would not allocate" in refusal(planned)


def test_pinned_offsets_excuse_only_the_npus_own_overlaps(planned):
    graph = Subgraph([Tensor((1, 8))])
    kept = graph.add("ethos-u", graph.inputs, Tensor((1, 8)))
    other = graph.add("TANH", [kept], Tensor((1, 8)))
    graph.outputs = [graph.add("ADD", [kept, other], Tensor((1, 8)), Options("Add"))]

    def pinned_at(*offsets):
        return Model([graph], {TFLM_PLAN: np.int32([0, 1, 4, *offsets]).tobytes()}).save(planned)

    cli.toolkit("verify", pinned_at(0, 0, 32, 64))
    assert "overwrites" in refusal(pinned_at(0, 0, 0, 64))


def test_a_right_plan_that_the_named_board_cannot_hold(planned, tmp_path):
    cli.plan(EXAMPLE, "mcu", "-o", planned)
    board = {"extends": "mcu", "memories": [{"name": "sram", "size": 100}]}
    command = ["verify", planned, "--target-profile", cli.write_json(tmp_path / "b.json", board)]
    assert "has 100" in cli.toolkit(*command, exit_code=cli.CANNOT_DEPLOY).stderr
