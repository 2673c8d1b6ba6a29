"""--stream-output: the caller takes an output's rows as they are finished."""

import json

import numpy as np
import pytest

from support import checks, cli, litert
from support.emitted import STRICT, call, run_folder
from support.firmware import emit
from support.float_math import Window
from support.inputs import inputs_of
from support.measure import measure
from support.model import Model
from support.network import Network
from support.paths import EXAMPLE
from support.run import run_model

HEIGHT, WIDTH, CLASSES = 24, 10, 12


def segmenter(folder, with_mean=False):
    """Its first output is a map. The other, if any, is a mean of the layer before."""
    random = np.random.default_rng(1)
    net = Network("int8")
    x = net.input(random.normal(size=(2, HEIGHT, WIDTH, 1)))
    layers = []
    for channels in (4, CLASSES):
        weights = random.normal(size=(channels, 3, 3, x.shape[3]))
        x = net.conv(x, weights, random.normal(size=channels), Window(), "NONE")
        layers.append(x)
    net.output(x)
    if with_mean:
        net.output(net.mean(layers[0], [1, 2]))
    return Model([net.graph]).save(folder / "m.tflite")


@pytest.mark.parametrize("profile", ["mcu", "cortex-m55"])
@pytest.mark.parametrize("flags", [[], ["--stream-input"], ["--optimize", "speed"]])
@pytest.mark.parametrize("with_mean", [False, True])
def test_the_output_is_never_whole(profile, flags, with_mean, tmp_path):
    model = segmenter(tmp_path, with_mean)
    plan = cli.plan(model, profile, "--stream-output", *flags)
    checks.schema("plan").validate(plan)
    assert plan["warnings"] == []
    assert all(buffer["size"] < HEIGHT * WIDTH * CLASSES for buffer in plan["buffers"])

    inputs = inputs_of(model)
    stored = cli.write_json(tmp_path / "plan.json", plan)
    for how in (["--stream-output", *flags], ["--plan", stored]):
        found = run_model(model, inputs, profile, "--check", *how)
        np.testing.assert_array_equal(found[0], litert.run(model, inputs)[0])


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--self-test"], ["--stream-input", "--caller-arena"]])
def test_emitted_c_gives_each_row_once_in_order(flags, tmp_path):
    model = segmenter(tmp_path)
    out = emit(model, "mcu", tmp_path / "out", "--stream-output", *flags)
    feeds = [inputs_of(model, seed) for seed in (1, 2)]
    assert run_folder(out, feeds) == b"".join(litert.run(model, f)[0].tobytes() for f in feeds)


STOPPER = """
#include "net.h"
static int stop_at_3(void* context, int output, int row, const void* source) {
  (void)output, (void)source;
  *(int*)context = row;
  return row == 3;
}
int main(void) {
  int last = 0;
  if (net_output(0) != NULL || net_self_test() != 0) return 1;
  if (net_invoke(stop_at_3, &last) != NET_STOPPED || last != 3) return 2;
  return net_invoke(NULL, NULL);
}
"""


def test_the_sink_can_stop_a_run(tmp_path):
    out = emit(segmenter(tmp_path), "mcu", tmp_path / "out", "--stream-output", "--self-test")
    (out / "main.c").write_text(STOPPER)
    call("gcc", *STRICT, *out.glob("*.c"), "-lm", "-o", out / "program")
    call(out / "program")


@pytest.mark.slow
def test_on_the_emulator(tmp_path):
    figures = measure(segmenter(tmp_path, True), "cortex-m4", "--stream-input", "--stream-output")
    assert figures["matches"]


def test_an_output_without_rows_stays_whole():
    (warning,) = cli.plan(EXAMPLE, "mcu", "--stream-output")["warnings"]
    assert warning.startswith("--stream-output has no effect")


def test_a_plan_that_streams_without_saying_so_is_refused(tmp_path):
    model = segmenter(tmp_path)
    plan = cli.plan(model, "mcu", "--stream-output")
    plan["planned_for"]["stream_output"] = False
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    cli.toolkit("verify", model, "--plan", tmp_path / "plan.json", exit_code=cli.BAD_INPUT)


def test_tflm_gives_outputs_whole(tmp_path):
    flags = ["--target-profile", "mcu", "--runtime", "tflm", "--stream-output"]
    result = cli.toolkit("plan", segmenter(tmp_path), *flags, exit_code=cli.WRONG_USAGE)
    assert "--stream-output cannot be used" in result.stderr
