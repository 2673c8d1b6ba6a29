"""Recurrent layers that the converter writes as a WHILE, with tensor lists or with splices."""

import json
from dataclasses import replace

import numpy as np
import pytest

from support import checks, cli, emitted, firmware, litert, tflm
from support.keras_loops import (
    EXPORTS,
    Cell,
    add_one,
    add_while,
    ints,
    recurrent_model,
    scalar,
    splice,
)
from support.layer_cases import Cases
from support.model import Model, Operator, Options, Quantization, Subgraph, Tensor, constant
from support.run import run_model

FORMS = ["last", "sequences", "stacked", "bidirectional"]
KINDS = ["lstm", "gru", "rnn"]
FLOAT_EXPORTS = [name for name, export in EXPORTS.items() if not export.quantized]
CASES = [
    (KINDS[(i + j) % 3], form, export)
    for i, form in enumerate(FORMS)
    for j, export in enumerate(FLOAT_EXPORTS)
]


def features(steps=6, depth=3, batch=1):
    return np.random.default_rng(0).uniform(-1, 1, (batch, steps, depth)).astype(np.float32)


def saved(tmp_path, kind, form, export, x, units=5):
    model, expected = recurrent_model(kind, form, export, x, units)
    return model.save(tmp_path / "m.tflite"), expected


def assert_close(outputs, expected):
    (output,) = outputs
    assert output.shape == expected.shape
    np.testing.assert_allclose(output, expected, rtol=0, atol=1e-5)


def refusal(model, tmp_path, *flags, exit_code=cli.BAD_INPUT):
    path = model.save(tmp_path / "m.tflite")
    return cli.toolkit("plan", path, "--target-profile", "mcu", *flags, exit_code=exit_code).stderr


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "form", "export"), CASES)
def test_a_layer_gives_its_values_however_it_was_exported(kind, form, export, tmp_path):
    x = features()
    model, expected = saved(tmp_path, kind, form, export, x)
    assert_close(run_model(model, [x], "cortex-m55", "--check"), expected)
    assert_close(run_model(model, [x], "mcu", "--check", "--no-rewrite"), expected)
    cli.toolkit("rewrite", model, "-o", tmp_path / "plain.tflite")
    assert_close(litert.run(tmp_path / "plain.tflite", [x]), expected)
    checks.assert_sound(cli.plan(model, "mcu", "--runtime", "tflm", "-o", tmp_path / "p.tflite"))
    assert_close(tflm.run(tmp_path / "p.tflite", [[x]]).outputs[0], expected)


@pytest.mark.parametrize("form", FORMS)
def test_a_quantized_loop_gives_litert_s_bits(form, tmp_path):
    x = features()
    model, _ = saved(tmp_path, "rnn", form, "quantized", x)
    (expected,) = litert.run(model, [x])
    cli.toolkit("rewrite", model, "-o", tmp_path / "plain.tflite")
    for outputs in (
        run_model(model, [x], "mcu", "--check"),
        litert.run(tmp_path / "plain.tflite", [x]),
    ):
        # The last state is a float that no QUANTIZE rounds.
        np.testing.assert_allclose(outputs[0], expected, rtol=0, atol=1e-6 * (form in FORMS[::2]))


def test_a_free_batch_may_be_any(tmp_path):
    x = features(batch=3)
    model, expected = saved(tmp_path, "lstm", "stacked", "old_free", x)
    assert_close(run_model(model, [x], "mcu", "--check", "--input-shape", "3x6x3"), expected)


@pytest.mark.parametrize(
    ("form", "export", "bytes_a_unit"),
    [
        ("sequences", "free", 4),
        ("sequences", "fixed", 4),
        ("stacked", "custom", 4),
        ("last", "old_free", 0),
        ("last", "old_fixed", 0),
    ],
)
def test_a_step_adds_only_its_own_input_and_output_to_the_ram(form, export, bytes_a_unit, tmp_path):
    depth, units, plans = 4, 16, []
    for steps in 100, 200:
        model, _ = saved(tmp_path, "gru", form, export, features(steps, depth), units)
        plans.append(cli.plan(model, "cortex-m4"))
        checks.assert_sound(plans[-1])
    short, long = plans
    assert long["arena_bytes"] - short["arena_bytes"] == 100 * (4 * depth + bytes_a_unit * units)
    assert long["weights_bytes"] == short["weights_bytes"]
    assert long["cycles"] < 2.02 * short["cycles"]


def test_a_quantized_loop_converts_no_sequence_in_its_turns(tmp_path):
    model, _ = saved(tmp_path, "rnn", "sequences", "quantized", features(100, 4), 16)
    plan = cli.plan(model, "mcu")
    inner = [b["size"] for b in plan["buffers"] if b["subgraph"] != 0]
    assert max(inner) <= 4 * 16


@pytest.mark.slow
def test_emitted_loops_give_the_values_in_the_estimated_time(tmp_path):
    x = features(120, 4)
    model, expected = saved(tmp_path, "lstm", "bidirectional", "free", x, 8)
    folder = firmware.emit(model, "mcu", tmp_path / "out")
    output = np.frombuffer(emitted.run_folder(folder, [[x]]), np.float32)
    assert_close([output.reshape(expected.shape)], expected)
    flags = ["--target-profile", "cortex-m55", "--json", "-"]
    measured = json.loads(cli.toolkit("measure", model, *flags).stdout)
    plan = cli.plan(model, "cortex-m55")
    assert measured["matches"]
    assert 0.75 < plan["cycles"] / measured["cycles"] < 1.25
    assert measured["flash_bytes"] <= plan["flash_bytes"]


def test_a_stored_plan_runs_and_a_loop_may_not_write_over_what_is_read_later(tmp_path):
    x = features()
    model, expected = saved(tmp_path, "gru", "bidirectional", "fixed", x)
    plan = cli.plan(model, "mcu")
    stored = cli.write_json(tmp_path / "plan.json", plan)
    assert_close(run_model(model, [x], "mcu", "--plan", stored, "--check"), expected)

    # Both directions read the input, so the loop that runs first must carry a copy of it.
    first = next(step for step in plan["steps"] if step["operator"] == "WHILE")
    buffers = {
        b["index"]: b for b in plan["buffers"] if (b["kind"], b["subgraph"]) == ("tensor", 0)
    }
    buffers[first["outputs"][2]]["offset"] = buffers[first["inputs"][2]]["offset"]
    cli.write_json(stored, plan)
    result = cli.toolkit("verify", model, "--plan", stored, exit_code=cli.BAD_INPUT)
    assert "overwrites tensor 2 't2'" in result.stderr


def vectors(count):
    return [Tensor([1, 8]) for _ in range(count)]


@pytest.mark.parametrize("flags", [[], ["--no-rewrite"], ["--keep-inputs"]])
def test_values_may_change_slots_and_be_read_after_their_update(flags, tmp_path):
    body = Subgraph([scalar(), *vectors(5)])
    count, a, b, c, d, weights = body.inputs
    doubled = body.add("ADD", [c, weights], Tensor([1, 8]), Options("Add"))
    total = body.add("ADD", [d, c], Tensor([1, 8]), Options("Add"))
    body.outputs = [add_one(body, count), b, a, doubled, total, weights]
    main = Subgraph(vectors(2))
    model = Model([main])
    p, q = main.inputs
    initial = [ints(0), p, q, p, q, constant(np.arange(8)[None], "float32")]
    results = add_while(model, main, initial, body, 3)
    main.outputs = [*results[1:5], main.add("MUL", [results[5], q], Tensor([1, 8]), Options("Mul"))]
    x, y, w = np.full((1, 8), 1, np.float32), np.full((1, 8), 10, np.float32), np.arange(8)
    outputs = run_model(model.save(tmp_path / "m.tflite"), [x, y], "mcu", "--check", *flags)
    np.testing.assert_array_equal(outputs, [y, x, x + 3 * w, y + 3 * x + 3 * w, w * y])


def collecting(length=4, turns=4, items=None, options=b""):
    """Returns a model whose turn i writes its input to item i, and the loop's list."""
    main = Subgraph(vectors(1))
    model = Model([main])
    body = Subgraph([scalar(), scalar("variant"), *vectors(1)])
    count, collected, item = body.inputs
    for value in items or [item]:
        collected = body.add("FlexTensorListSetItem", [collected, count, value], scalar("variant"))
        body.operators[-1].custom_options = options
    body.outputs = [add_one(body, count), collected, item]
    size = length if isinstance(length, Tensor) else ints(length)
    empty = main.add("FlexTensorListReserve", [ints(-1), size], scalar("variant"))
    result = add_while(model, main, [ints(0), empty, main.inputs[0]], body, turns)[1]
    main.outputs = [main.add("FlexTensorListStack", [result, ints(-1)], Tensor(()))]
    return model, result


def test_a_list_has_its_length_and_zeros_where_nothing_wrote(tmp_path):
    model, result = collecting(turns=3)
    main = model.subgraphs[0]
    length = main.add("FlexTensorListLength", [result], scalar())
    operands = [result, add_one(main, length, -2), ints(-1)]
    main.outputs += [length, main.add("FlexTensorListGetItem", operands, Tensor(()))]
    x = features(1, 8)[0]
    stacked, count, item = run_model(model.save(tmp_path / "m.tflite"), [x], "mcu", "--check")
    np.testing.assert_array_equal(stacked, [x, x, x, 0 * x])
    np.testing.assert_array_equal(item, x)
    assert count == 4


@pytest.mark.parametrize(("turns", "taken"), [(4, 3), (3, 3), (4, 2)])
def test_only_a_last_item_that_the_last_turn_writes_replaces_its_list(turns, taken, tmp_path):
    model, result = collecting(turns=turns)
    main, body = model.subgraphs[0], model.subgraphs[2]
    body.outputs[2] = body.add("ADD", [body.inputs[2]] * 2, Tensor([1, 8]), Options("Add"))
    main.operators.pop()
    operands = [result, ints(taken), ints(-1)]
    main.outputs = [main.add("FlexTensorListGetItem", operands, Tensor(()))]
    path, x = model.save(tmp_path / "m.tflite"), features(1, 8)[0]
    np.testing.assert_array_equal(run_model(path, [x])[0], x * 2**taken * (taken < turns))
    is_cut = "cut to their last item" in json.dumps(cli.plan(path, "mcu")["rewrites"])
    assert is_cut == (turns == 4 and taken == 3)


def test_a_list_without_a_plain_form_is_refused_with_the_cause(tmp_path):
    assert "index reaches 5, but the list has 4 items" in refusal(collecting(turns=6)[0], tmp_path)
    assert "no dynamic_size" in refusal(collecting(length=0)[0], tmp_path)

    items = [constant(np.ones((1, width)), "float32") for width in (8, 9)]
    text = refusal(collecting(items=items)[0], tmp_path)
    assert "holds float32[1,9] here and float32[1,8] elsewhere" in text

    length = scalar()
    model, _ = collecting(length)
    model.subgraphs[0].inputs.append(length)
    assert "length depends on values that only the run gives" in refusal(model, tmp_path)

    model, _ = collecting(options=b"\n\x1dresize_if_index_out_of_bounds\x12\x02(\x01")
    main = model.subgraphs[0]
    main.inputs.append(scalar())
    main.operators[1].inputs[0] = main.inputs[1]
    assert "may make its list grow" in refusal(model, tmp_path)

    model, result = collecting()
    model.subgraphs[0].outputs = [result]
    assert "cannot be an input or an output" in refusal(model, tmp_path)

    model, _ = collecting()
    model.subgraphs[0].operators[0].inputs.pop()
    assert "must have 2 inputs" in refusal(model, tmp_path)


def writing_at_an_input(form, length):
    """Returns a model that writes its second input to a sequence of zeros, at its first."""
    main = Subgraph([scalar(), *vectors(1)])
    index, item = main.inputs
    if form == "splice":
        shape = [length, 1, 8]
        zeros = main.add("FILL", [ints(shape), constant(0, "float32")], Tensor(shape))
        main.outputs = [splice(main, zeros, item, index, add_one(main, index))]
    else:
        empty = main.add("FlexTensorListReserve", [ints(-1), ints(length)], scalar("variant"))
        written = main.add("FlexTensorListSetItem", [empty, index, item], scalar("variant"))
        main.outputs = [main.add("FlexTensorListStack", [written, ints(-1)], Tensor(()))]
    return Model([main])


@pytest.mark.parametrize(("form", "length"), [("list", 1), ("list", 4), ("splice", 4)])
def test_a_write_outside_the_sequence_fails_the_run(form, length, tmp_path):
    model = writing_at_an_input(form, length).save(tmp_path / "m.tflite")
    x = features(1, 8)[0]
    for index in 0, length - 1:
        (found,) = run_model(model, [np.array(index, np.int32), x], "mcu", "--check")
        np.testing.assert_array_equal(found, [x * (i == index) for i in range(length)])
    for index in -1, length, -(2**31):
        (tmp_path / "in.bin").write_bytes(np.int32(index).tobytes() + x.tobytes())
        flags = ["--target-profile", "mcu", "--input", tmp_path / "in.bin"]
        assert "GATHER" in cli.toolkit("run", model, *flags, exit_code=cli.BAD_INPUT).stderr
    cli.plan(model, "mcu", "--runtime", "tflm")


def test_emitted_c_reports_a_write_outside_the_list(tmp_path):
    model = writing_at_an_input("list", 4).save(tmp_path / "m.tflite")
    folder = firmware.emit(model, "mcu", tmp_path / "out")
    emitted.run_folder(folder, [[np.array(4, np.int32), features(1, 8)]], ["-Og"], exit_code=1)


def test_a_loop_that_splices_past_the_end_is_refused_and_one_within_needs_no_check(tmp_path):
    def splicing(turns):
        body = Subgraph([scalar(), Tensor([4, 1, 8]), *vectors(1)])
        count, whole, item = body.inputs
        following = add_one(body, count)
        body.outputs = [following, splice(body, whole, item, count, following), item]
        main = Subgraph([replace(whole), replace(item)])
        model = Model([main])
        main.outputs = [add_while(model, main, [ints(0), *main.inputs], body, turns)[1]]
        return model

    assert "1 item at index 4, but the sequence has 4" in refusal(splicing(5), tmp_path)
    steps = cli.plan(splicing(4).save(tmp_path / "m.tflite"), "mcu")["steps"]
    assert "GATHER" not in {step["operator"] for step in steps}


def test_a_splice_into_one_item_leaves_tflm_no_empty_slice(tmp_path):
    main = Subgraph([Tensor([1, 1, 8]), *vectors(1)])
    main.outputs = [splice(main, *main.inputs, ints(0), ints(1))]
    model = Model([main]).save(tmp_path / "m.tflite")
    cli.plan(model, "mcu", "--runtime", "tflm", "-o", tmp_path / "p.tflite")
    old, item = features(1, 8), -features(1, 8)[0]
    assert_close(tflm.run(tmp_path / "p.tflite", [[old, item]]).outputs[0], item[None])


def test_a_splice_that_changes_the_length_is_no_update(tmp_path):
    body = Subgraph([scalar(), Tensor([4, 1, 8]), *vectors(1)])
    count, whole, item = body.inputs
    shortened = splice(body, whole, item, count, add_one(body, count, 2))
    body.outputs = [add_one(body, count), shortened, item]
    main = Subgraph([replace(whole), replace(item)])
    model = Model([main])
    main.outputs = [add_while(model, main, [ints(0), *main.inputs], body, 2)[1]]
    assert "depends on values that only the run gives" in refusal(model, tmp_path)


@pytest.mark.parametrize(
    ("name", "output", "exit_code"),
    [
        ("FlexErf", Tensor([1, 8]), cli.CANNOT_DEPLOY),
        ("FlexWhere", Tensor([1, 1], signature=[-1, -1]), cli.CANNOT_DEPLOY),
        ("FlexAsString", Tensor([1, 8], "string"), cli.BAD_INPUT),
        ("FlexEmptyTensorList", scalar("variant"), cli.BAD_INPUT),
    ],
)
def test_another_flex_operator_is_named_first_with_the_setting(name, output, exit_code, tmp_path):
    main = Subgraph(vectors(1))
    main.outputs = [main.add(name, main.inputs, output)]
    lines = refusal(Model([main]), tmp_path, exit_code=exit_code).splitlines()
    assert lines[1] == f"  operator 0 ({name})"
    assert "supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]" in lines[2]
    assert ("batch_size=1" in lines[2]) == ("List" in name)


def test_a_flex_operator_may_be_cut_off_or_left_to_the_runtime(tmp_path):
    main = Subgraph(vectors(1))
    kept = main.add("TANH", main.inputs, Tensor([1, 8], name="kept"))
    main.outputs = [main.add("FlexErf", [kept], Tensor([1, 8]))]
    model = Model([main]).save(tmp_path / "m.tflite")
    assert len(cli.plan(model, "mcu", "--to", "kept")["steps"]) == 1
    assert len(cli.plan(model, "mcu", "--allow-unsupported")["steps"]) == 2


def test_an_lstm_s_state_takes_the_scale_of_its_output(tmp_path):
    cases = Cases("int8", 0)
    cases.lstm("UNIDIRECTIONAL_SEQUENCE_LSTM")
    model, feed = Model([cases.graph]), cases.feed()
    (expected,) = tflm.run(model.save(tmp_path / "alike.tflite"), [feed]).outputs
    cases.graph.operators[0].inputs[18].quantization = Quantization((0.002,), (-26,))
    np.testing.assert_array_equal(run_model(model.save(tmp_path / "m.tflite"), feed), expected)


@pytest.mark.parametrize(("shape", "kept"), [((1, 1, 6), 1), ((4, 1, 6), 4), ((1, 4, 6), 1)])
def test_circle_s_gru_is_keras_s(shape, kept, tmp_path):
    cell = Cell("gru", 6, 5, np.random.default_rng(2))
    main = Subgraph([Tensor(shape)], [Tensor([kept, 1, 5])])
    stored = [cell.weights[0], cell.biases[0], cell.weights[1], cell.biases[1], np.zeros((1, 5))]
    operands = [*main.inputs, *(constant(values, "float32") for values in stored)]
    main.operators.append(Operator("GRU", operands, main.outputs))
    x = features(shape[0] * shape[1], 6).reshape(shape)
    expected = cell.sequence(x.reshape(-1, 1, 6))[-kept:]
    model = Model([main]).save(tmp_path / "m.circle")
    assert_close(run_model(model, [x], "mcu", "--check"), expected)
