"""The functions of toolkit_nn, held to the commands of the same names."""

import html
import inspect
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import toolkit_nn
from support import browser, cli, large_models, pages, tflm
from support.model import Model, Subgraph, Tensor
from support.paths import EXAMPLE, ROOT
from support.python import environment, python
from toolkit_nn import _options

DIGIT = EXAMPLE.with_name("digit.npy")


def flags_of(command):
    listing = cli.toolkit(command, "--help").stdout
    return set(re.findall(r"^  (?:-\w \[ )?--([\w-]+)", listing, re.M)) - {"help"}


def relu(shape, **fields):
    graph = Subgraph([Tensor(shape, **fields)])
    graph.outputs = [
        graph.add("RELU", graph.inputs, Tensor(shape, signature=fields.get("signature")))
    ]
    return Model([graph]).to_bytes()


@pytest.mark.parametrize("command", ["plan", "run", "emit", "measure"])
def test_every_flag_has_a_keyword(command):
    """A new flag needs a line in python/toolkit_nn/_options.py."""
    keywords = {
        *getattr(_options, f"{command.title()}Options").__annotations__,
        *inspect.signature(getattr(toolkit_nn, command)).parameters,
    } - {"model", "options", "quantize"}
    assert {keyword.rstrip("_").replace("_", "-") for keyword in keywords} == flags_of(command)


@pytest.mark.parametrize(("result", "schema"), [("Plan", "plan"), ("Measurement", "measure")])
def test_the_typed_figures_are_the_keys_of_the_json(result, schema):
    schema = json.loads((ROOT / f"configs/schemas/{schema}.schema.json").read_text())
    keys = {*schema["properties"], *schema["$defs"].get("tally", {}).get("properties", ())}
    assert set(getattr(toolkit_nn, result).__annotations__) == keys


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"optimize": "speed", "budget": np.int64(1600)}, "--optimize speed --budget 1600"),
        ({"runtime": "tflm", "overlap": True, "tile": False}, "--runtime tflm --overlap"),
        ({"rewrite": False, "budget": None, "verbose": True}, "--no-rewrite --verbose"),
        ({"from_": "conv_2d_0", "to": ["add_3"]}, "--from conv_2d_0 --to add_3"),
        ({"max_recompute": 1.25, "prepared": True}, "--max-recompute 1.25 --prepared"),
    ],
)
def test_a_plan_is_the_commands(keywords, flags, tmp_path, capfd):
    files = ["--json", tmp_path / "a.json", "--report", tmp_path / "a.html"]
    files += ["--program", tmp_path / "a.txt"]
    printed = cli.toolkit("plan", EXAMPLE, "--target-profile", "mcu", *files, *flags.split())
    plan = pickle.loads(pickle.dumps(toolkit_nn.plan(EXAMPLE, "mcu", **keywords)))
    plan.save(tmp_path / "b.json")
    plan.save_report(tmp_path / "b.html")

    assert str(plan) == printed.stdout
    assert plan.program == (tmp_path / "a.txt").read_text()
    for suffix in ("json", "html"):
        assert (tmp_path / f"b.{suffix}").read_bytes() == (tmp_path / f"a.{suffix}").read_bytes()
    figures = json.loads((tmp_path / "a.json").read_text())
    assert plan.to_dict() == figures
    assert {key: getattr(plan, key) for key in figures} == figures
    assert plan.milliseconds is None
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_and_a_dict_need_no_file(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    cli.write_json(tmp_path / "base.json", {"extends": "mcu", "alignment": 32})
    board = {"name": "mine", "extends": "base", "memories": [{"name": "sram", "size": 2048}]}
    expected = cli.plan(EXAMPLE, cli.write_json(tmp_path / "board.json", board))
    board["memories"][0]["size"] = np.int32(2048)
    assert toolkit_nn.plan(kind(EXAMPLE.read_bytes()), board).to_dict() == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["base.json", "board.json"]


@pytest.mark.parametrize("shape", ["1x5x3", (1, 5, 3), np.array([1, 5, 3]), {"x": [1, 5, 3]}])
def test_an_input_shape_is_text_or_numbers(shape):
    model = relu((1, 1, 3), name="x", signature=(1, -1, 3))
    assert toolkit_nn.Session(model, "mcu", input_shape=shape).outputs[0].shape == (1, 5, 3)


def test_the_planned_model_runs_on_tflm(host_profile, planned, tmp_path):
    plan = toolkit_nn.plan(EXAMPLE.read_bytes(), host_profile, runtime="tflm")
    plan.save_model(planned)
    cli.toolkit("plan", EXAMPLE, "--target-profile", host_profile, "-o", tmp_path / "b.tflite")
    assert plan.planned_model() == planned.read_bytes() == (tmp_path / "b.tflite").read_bytes()
    (expected,) = tflm.run(planned, [[np.load(DIGIT)]]).outputs[0]
    outputs = toolkit_nn.run(plan.planned_model(), input=np.load(DIGIT))
    np.testing.assert_array_equal(outputs[0], expected)
    assert "Used the model's plan" in outputs.summary


def test_saving_replaces_no_file_of_the_users(tmp_path):
    plan = toolkit_nn.plan(EXAMPLE, "mcu")
    (tmp_path / "notes").write_text("mine\n")
    for save in (plan.save, plan.save_report):
        with pytest.raises(toolkit_nn.InputError, match="will not replace it"):
            save(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine\n"
    with pytest.raises(toolkit_nn.UsageError, match="name a runtime"):
        plan.save_model(tmp_path / "planned.tflite")


@pytest.mark.parametrize(
    ("model", "keywords", "error"),
    [
        (EXAMPLE.with_name("absent.tflite"), {}, toolkit_nn.InputError),
        (DIGIT, {}, toolkit_nn.InputError),
        (EXAMPLE, {"plugin_path": "absent"}, toolkit_nn.InputError),
        (EXAMPLE, {"budget": "plenty"}, toolkit_nn.UsageError),
        (EXAMPLE, {"optimize": "sped"}, toolkit_nn.UsageError),
        (EXAMPLE, {"hop_rate": 50}, toolkit_nn.UsageError),
        (EXAMPLE, {"budget": 1000}, toolkit_nn.TargetError),
    ],
)
def test_an_exception_has_the_commands_message_and_exit_code(model, keywords, error, capfd):
    with pytest.raises(error) as raised:
        toolkit_nn.plan(model, "mcu", **keywords)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]
    printed = cli.toolkit(
        "plan", model, "--target-profile", "mcu", *flags, exit_code=error.exit_code
    )
    message = printed.stderr.removesuffix("See 'toolkit plan --help'.\n")
    assert message == f"toolkit: {raised.value}\n"
    assert capfd.readouterr() == ("", "")


def test_a_plan_that_does_not_fit_comes_with_its_exception():
    with pytest.raises(toolkit_nn.TargetError) as raised:
        toolkit_nn.plan(EXAMPLE, "mcu", budget=1000, runtime="tflm")
    plan = pickle.loads(pickle.dumps(raised.value)).plan
    assert (plan.fits, plan.shortfall_bytes) == (False, plan.ram_bytes - 1000)
    with pytest.raises(toolkit_nn.TargetError, match="does not fit"):
        plan.planned_model()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"budgt": None}, TypeError, "did you mean 'budget'"),
        ({"budget": {"sram": 1}}, TypeError, "budget takes no value of type dict"),
        ({"budget": True}, toolkit_nn.UsageError, "takes SIZE"),
        ({"budget": False}, toolkit_nn.UsageError, "takes SIZE"),
        ({"budget": b"1"}, TypeError, "budget takes no value of type bytes"),
        ({"budget": [1, 2]}, toolkit_nn.UsageError, "takes one value"),
        ({"input_shape": 5}, TypeError, "a shape is text or a list of sizes, not int"),
        ({"keep_inputs": "no"}, toolkit_nn.UsageError, "True or False"),
        ({"json": "plan\0.json"}, toolkit_nn.UsageError, "NUL"),
        ({"to": "--logits"}, toolkit_nn.Error, "'--logits'"),
    ],
)
def test_a_wrong_keyword_is_refused(keywords, error, message):
    with pytest.raises(error, match=message):
        toolkit_nn.plan(EXAMPLE, "mcu", **keywords)


def test_a_warning_names_the_callers_line(capfd):
    for function in (toolkit_nn.plan, toolkit_nn.Session):
        with pytest.warns(toolkit_nn.ToolkitWarning, match="--logits changes nothing") as caught:
            function(relu((1, 4)), "mcu", logits=True)
        assert [warning.filename for warning in caught] == [__file__]
    assert capfd.readouterr() == ("", "")


def test_a_key_that_a_plan_lacks_is_none():
    plan = toolkit_nn.plan(EXAMPLE, "mcu", json="-")
    assert "overruns" not in plan.to_dict()
    assert plan.overruns is None
    assert repr(plan).startswith("<Plan: digits_int8.tflite is planned for mcu")


def test_emit_lists_the_files_of_a_package(tmp_path):
    firmware = toolkit_nn.emit(EXAMPLE, "mcu", output=tmp_path, name="net", package="zephyr")
    assert {*firmware.files, tmp_path / ".toolkit-package"} == {
        path for path in tmp_path.rglob("*") if path.is_file()
    }
    assert tmp_path / "zephyr/module.yml" in firmware.files


def test_emit_writes_the_commands_files(tmp_path):
    model = shutil.copy(EXAMPLE, tmp_path / "model.tflite")
    flags = ["--target-profile", "cortex-m4", "--self-test", "--input", DIGIT]
    cli.toolkit("emit", model, *flags, "-o", tmp_path / "a")
    expected = {path.name: path.read_text() for path in (tmp_path / "a").iterdir()}

    options = {"self_test": True, "input": {"image": np.load(DIGIT)}}
    firmware = toolkit_nn.emit(model, "cortex-m4", output=tmp_path / "b", **options)
    assert {path.name: path.read_text() for path in firmware.files} == expected
    assert "Wrote C for 1 model" in str(firmware)

    content = EXAMPLE.read_bytes()
    again = toolkit_nn.emit(content, output=tmp_path / "c", plan=firmware.plans[0], **options)
    texts = {path.name: path.read_text() for path in again.files}
    assert {
        name: text.replace("<model>", "model.tflite") for name, text in texts.items()
    } == expected


def test_emit_takes_several_models(tmp_path):
    firmware = toolkit_nn.emit([EXAMPLE, relu((1, 4))], "mcu", output=tmp_path, name="app")
    assert [len(plan.steps) > 1 for plan in firmware.plans] == [True, False]
    assert "app_model_2_invoke" in (tmp_path / "app.h").read_text()
    with pytest.raises(toolkit_nn.UsageError, match="cannot list what is in memory"):
        toolkit_nn.emit(relu((1, 4)), "mcu", output=tmp_path, depfile=tmp_path / "rule.d")


@pytest.mark.slow
def test_measure_gives_the_commands_figures_and_leaves_ctrl_c_alone(tmp_path):
    model = tmp_path / "relu.tflite"
    model.write_bytes(relu((1, 4)))
    np.save(tmp_path / "x.npy", np.float32([[1, -2, 3, -4]]))
    flags = ["--target-profile", "stm32l4r5", "--input", tmp_path / "x.npy", "--json", "-"]
    expected = json.loads(cli.toolkit("measure", model, *flags).stdout)
    # A handler that was put back with signal() would restart the read, which would never end.
    script = """if True:
        import json, os, signal, threading, numpy, toolkit_nn
        signal.signal(signal.SIGINT, signal.default_int_handler)
        measured = toolkit_nn.measure("relu.tflite", "stm32l4r5", input=numpy.load("x.npy"))
        assert measured.matches and measured.plan.fits and measured.milliseconds > 0
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        try:
            os.read(os.pipe()[0], 1)
        except KeyboardInterrupt:
            print(json.dumps(measured.to_dict()))
    """
    assert json.loads(python("-c", script, folder=tmp_path).stdout) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "plan('tangle.tflite', 'mcu', time_limit=1000, json='result')",
        f"run({str(EXAMPLE)!r}, 'mcu', input={str(DIGIT)!r}, repeat=10**8, output='result')",
    ],
    ids=["plan", "run"],
)
def test_ctrl_c_stops_the_work_and_writes_nothing(call, tmp_path):
    large_models.tangle(300).save(tmp_path / "tangle.tflite")
    script = f"""if True:
        import signal, threading
        from toolkit_nn import plan, run
        signal.signal(signal.SIGINT, signal.default_int_handler)
        print(flush=True)
        try:
            {call}
        except KeyboardInterrupt:
            for thread in threading.enumerate()[1:]:
                thread.join()
            print(plan({str(EXAMPLE)!r}, 'mcu').fits)
    """
    command = [sys.executable, "-c", script]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == b"True\n"
        finally:
            child.kill()
    assert not (tmp_path / "result").exists()


@pytest.mark.slow
def test_a_notebook_shows_each_report_apart_from_its_own_page(tmp_path):
    name = "\"'></iframe><script>document.title = 'broken'</script>"
    plans = [toolkit_nn.plan(model, "mcu") for model in (EXAMPLE, relu((1, 4), name=name))]
    notebook = tmp_path / "notebook.html"
    cells = "".join(plan._repr_html_() for plan in plans)
    notebook.write_text(f"<!DOCTYPE html><meta charset=utf-8><title>mine</title>{cells}")
    with browser.chromium() as chromium:
        page = chromium.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(notebook.as_uri())
        frames = [frame.content_frame for frame in page.locator("iframe").all()]
        for frame, plan in zip(frames, plans, strict=True):
            frame.locator("nav a").last.click()
            assert frame.locator("#verdict").inner_text() == plan.summary.splitlines()[0]
        assert html.escape(name, quote=False) in frames[1].locator("main").inner_html()
        assert [frame.url.partition("#")[0] for frame in page.frames[1:]] == ["about:srcdoc"] * 2
        assert (page.title(), errors) == ("mine", [])
        assert page.evaluate("getComputedStyle(document.body).maxWidth") == "none"


def test_the_manuals_first_example_runs(tmp_path):
    example = pages.code_blocks("docs/reference/python.md", "python")[0]
    assert len([line for line in example.splitlines() if line]) <= 10
    # Only an installation has the examples in its prefix.
    prefix = tmp_path / "prefix"
    shutil.copytree(EXAMPLE.parent, prefix / "share" / "toolkit" / "examples")
    setup = (
        f"import pathlib, toolkit_nn\ntoolkit_nn.prefix_dir = lambda: pathlib.Path('{prefix}')\n"
    )
    printed = python("-c", setup + example, folder=tmp_path).stdout
    (scores,) = tflm.run(EXAMPLE, [[np.load(DIGIT)]]).outputs[0]
    ram_bytes = cli.plan(EXAMPLE, "stm32l4r5")["ram_bytes"]
    assert printed.split()[::2] == [str(ram_bytes), str(scores.argmax())]
    assert (tmp_path / "out" / "digits.c").exists()


def test_a_path_may_come_from_a_folder_listed_in_bytes(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    (entry,) = os.scandir(os.fsencode(tmp_path))
    assert toolkit_nn.plan(entry, "mcu").to_dict() == toolkit_nn.plan(EXAMPLE, "mcu").to_dict()
