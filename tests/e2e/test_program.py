"""`plan --program`, and stored plans that lower to no sound program."""

import re

from support import cli
from support.model import Model, Options, Subgraph, Tensor
from support.paths import EXAMPLE, ROOT


def program(model, *flags, to="-", exit_code=cli.DONE):
    arguments = ["plan", model, "--target-profile", "mcu", "--program", to, *flags]
    return cli.toolkit(*arguments, exit_code=exit_code)


def pools(height, name=""):
    graph = Subgraph([Tensor((1, height, 8, 4), name=name)])
    x = graph.inputs[0]
    for _ in range(2):
        window = {"filter_height": 3, "filter_width": 3, "stride_h": 1, "stride_w": 1}
        options = Options("Pool2D", padding="SAME", **window)
        x = graph.add("AVERAGE_POOL_2D", [x], Tensor(x.shape), options)
    graph.outputs = [x]
    return Model([graph])


def test_a_file_gets_what_is_printed_and_only_replaces_an_earlier_program(tmp_path):
    output = tmp_path / "program.txt"
    output.write_text("These are my notes.\n")
    refusal = program(EXAMPLE, to=output, exit_code=cli.BAD_INPUT).stderr
    assert "Toolkit did not write this file" in refusal
    assert output.read_text() == "These are my notes.\n"

    output.unlink()
    program(EXAMPLE, to=output)
    program(EXAMPLE, to=output)
    assert output.read_text() == program(EXAMPLE).stdout


def test_the_manual_shows_the_statements_of_the_example():
    text = program(EXAMPLE).stdout
    assert text[text.index("entry g0") :] in (ROOT / "docs/reference/programs.md").read_text()


def test_a_name_stays_on_its_line(tmp_path):
    plain = program(pools(8).save(tmp_path / "plain.tflite")).stdout
    odd = program(pools(8, 'it\'s\nentry "g9" {').save(tmp_path / "odd.tflite")).stdout
    assert len(odd.splitlines()) == len(plain.splitlines())
    assert "'it's\\x0aentry \"g9\" {'\n" in odd


def test_the_text_does_not_grow_with_the_height(tmp_path):
    short, tall = (
        program(pools(height).save(tmp_path / f"{height}.tflite"), "--stream-input").stdout
        for height in (32, 640)
    )
    assert "band of 640 rows" in tall
    assert re.sub(r"\d+", "N", short) == re.sub(r"\d+", "N", tall)


def test_verify_refuses_a_stream_of_an_inner_tensor(tmp_path):
    model = pools(32).save(tmp_path / "pools.tflite")
    plan = cli.plan(model, "mcu", "--stream-input")
    (loop,) = plan["groups"]
    loop["streams"].append(loop["streams"][0] | {"tensor": 1})
    stored = cli.write_json(tmp_path / "plan.json", plan)
    result = cli.toolkit("verify", model, "--plan", stored, exit_code=cli.BAD_INPUT)
    assert "which is not an input" in result.stderr
