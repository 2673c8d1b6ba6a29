"""docs/reference/accelerators.md, with the SDK's sample. Expected outputs are the real TFLM's."""

import json
import shutil

import numpy as np
import pytest

from support import checks, cli, emitted, firmware, tflm
from support.float_math import Window
from support.inputs import inputs_of
from support.model import Model
from support.network import Network
from support.paths import BUILD, EXAMPLE, ROOT
from support.random_graph import random_model

NOVA = ["--plugin-path", BUILD / "tests" / "plugins" / "accelerator"]
SAME = Window()
DEVICE_FAILED, STOPPED = 4, 2


def board(folder, memories=None, goal="speed", **options):
    content = {"extends": "nova-board", "optimize": goal}
    content["plugins"] = [{"name": "nova", "options": options}, "mcu"]
    if memories:
        content["memories"] = memories
    return cli.write_json(folder / "board.json", content)


def fork(path, pools_first=False):
    """Three convolutions for the NPU, and beside them two pools of the same image for the CPU."""
    numbers = np.random.default_rng(1)
    net = Network("int8")
    x = net.input(numbers.uniform(-1, 1, (8, 16, 16, 8)), "image")

    def layer(make, y, *shape):
        weights = numbers.normal(0, 0.3, shape)
        return make(y, weights, numbers.normal(0, 0.1, 8), SAME, "NONE")

    def pools():
        return net.pool(net.pool(x, "MAX", (3, 3), SAME), "AVERAGE", (3, 3), SAME)

    pooled = pools() if pools_first else None
    y = layer(
        net.conv, layer(net.depthwise, layer(net.conv, x, 8, 3, 3, 8), 1, 3, 3, 8), 8, 5, 5, 8
    )
    net.output(net.binary("ADD", y, pooled or pools(), "NONE"))
    return Model([net.graph]).save(path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fork(tmp_path_factory.mktemp("fork") / "fork.tflite")


def device_steps(plan):
    return [(at, step) for at, step in enumerate(plan["steps"]) if step["plugin"] == "nova"]


def assert_gives_what_tflm_does(model, profile, folder, *flags, firmware_flags=()):
    feeds = [inputs_of(model, seed) for seed in (1, 2)]
    expected = b"".join(tflm.run(model, feeds).output_bytes)
    assert emitted.run_in_toolkit(model, feeds, profile, *NOVA, "--check", *flags) == expected
    out = firmware.emit(model, profile, folder / "out", *NOVA, *flags, *firmware_flags)
    assert emitted.run_folder(out, feeds, ["-Og"]) == expected


@pytest.mark.parametrize("pools_first", [False, True])
def test_a_partition_lies_in_its_memory_and_runs_beside_the_cpu(pools_first, tmp_path):
    plan = cli.plan(fork(tmp_path / "fork.tflite", pools_first), board(tmp_path), *NOVA)
    checks.schema("plan").validate(plan)
    checks.assert_sound(plan)
    ((at, call),) = device_steps(plan)
    assert (at, call["wait_after"]) == (0, 1)  # One pool outlasts the NPU.
    assert plan["steps"][1]["operator"] == "MAX_POOL_2D"

    def is_the_devices(buffer):
        operands = (
            call["inputs"] + call["outputs"] if buffer["kind"] == "tensor" else [call["index"]]
        )
        return buffer["index"] in operands

    its_own = list(filter(is_the_devices, plan["buffers"]))
    assert [buffer["role"] for buffer in its_own].count("scratch") == 3
    assert all(b["memory"] == "sram" and b["upper"] > call["wait_after"] for b in its_own)
    assert any(buffer["memory"] == "tcm" for buffer in plan["buffers"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("goal", "options", "firmware_flags"),
    [("speed", {}, []), ("size", {}, ["--caller-arena"]), ("speed", {"reads_flash": False}, [])],
)
def test_runs_and_firmware_are_bit_exact(model, goal, options, firmware_flags, tmp_path):
    profile = board(tmp_path, goal=goal, **options)
    assert_gives_what_tflm_does(model, profile, tmp_path, firmware_flags=firmware_flags)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_random_networks_pass_their_self_test(seed, tmp_path):
    kinds = ["conv", "depthwise", "pointwise", "pool", "binary", "concat"]
    path = random_model(seed, kinds=kinds).save(tmp_path / "random.tflite")
    profile = board(tmp_path, goal=["size", "speed"][seed % 2])
    assert device_steps(cli.plan(path, profile, *NOVA))
    out = firmware.emit(path, profile, tmp_path / "out", *NOVA, "--self-test")
    assert run_main(out, 'printf("%d", net_self_test());') == "0"
    feed = inputs_of(path)
    assert emitted.run_folder(out, [feed], ["-Og"]) == tflm.run(path, [feed]).output_bytes[0]


def test_the_cpu_waits_where_working_would_take_more_ram(model, tmp_path):
    """In turn, the peak is the image, two inner tensors, the result and 80 bytes for the job."""
    one_memory = {"tcm": None}
    least = 4 * 16 * 16 * 8 + 80
    fast = cli.plan(model, board(tmp_path, one_memory), *NOVA)
    tight = cli.plan(model, board(tmp_path, one_memory), *NOVA, "--budget", least)
    assert tight["ram_bytes"] == least < fast["ram_bytes"]
    assert [step["wait_after"] - at for at, step in device_steps(tight)] == [0]
    hidden = sum(step["cycles"] for step in fast["steps"][1:-1])
    alone = device_steps(tight)[0][1]["cycles"]
    assert 0 < tight["cycles"] - fast["cycles"] <= min(hidden, alone)


@pytest.mark.slow
def test_a_cascade_runs_beside_the_device_and_spares_its_input(tmp_path):
    numbers = np.random.default_rng(2)
    net = Network("int8")
    x = net.input(numbers.uniform(-1, 1, (8, 32, 32, 4)))
    net.output(net.conv(x, numbers.normal(0, 0.3, (4, 3, 3, 4)), np.zeros(4), SAME, "NONE"))
    net.output(net.pool(net.concat([x] * 4, 3), "AVERAGE", (3, 3), Window((2, 2))))
    path, profile = Model([net.graph]).save(tmp_path / "m.tflite"), board(tmp_path, {"tcm": None})
    plan = cli.plan(path, profile, *NOVA, "--max-gap", "2ms")
    checks.assert_sound(plan)
    ((at, call),), (loop,) = device_steps(plan), plan["groups"]
    assert at < loop["lower"] < loop["upper"] == call["wait_after"] + 1
    assert_gives_what_tflm_does(path, profile, tmp_path, "--max-gap", "2ms")


def test_weights_are_copied_to_the_memory_of_a_device_that_cannot_read_flash(model, tmp_path):
    plan = cli.plan(model, board(tmp_path, reads_flash=False), *NOVA)
    copied = [(b["size"], b["memory"]) for b in plan["buffers"] if b["role"] == "constant"]
    assert sorted(copied) == [(72, "sram"), (576, "sram"), (1600, "sram")]
    assert plan["kernel_bytes"] == 72 + 576 + 1600


@pytest.mark.parametrize(
    ("memories", "flags", "cause"),
    [
        ({"sram": {"size": "1K"}}, [], "'sram' is 3,"),
        (None, ["--external-inputs"], "'image' is the caller's, but operator"),
        (None, ["--external-scratch"], "leave out --external-scratch"),
    ],
)
def test_a_need_that_cannot_be_met_is_refused(model, memories, flags, cause, tmp_path):
    job = ["plan", model, "--target-profile", board(tmp_path, memories), *NOVA, *flags]
    printed = cli.toolkit(*job, exit_code=cli.CANNOT_DEPLOY)
    assert cause in printed.stdout + printed.stderr
    assert "on nova needs it in 'sram'" in printed.stdout + printed.stderr


def test_a_stored_plan_keeps_its_memories_and_waits(model, tmp_path):
    profile = board(tmp_path)
    plan = cli.plan(model, profile, *NOVA)
    stored = cli.write_json(tmp_path / "plan.json", plan)
    new = firmware.emit(model, profile, tmp_path / "new", *NOVA)
    again = firmware.emit(model, profile, tmp_path / "again", *NOVA, "--plan", stored)
    assert (again / "net.c").read_text() == (new / "net.c").read_text()

    def refusal(changed):
        job = ["verify", model, "--plan", cli.write_json(tmp_path / "wrong.json", changed), *NOVA]
        return cli.toolkit(*job, exit_code=cli.BAD_INPUT).stderr

    late = json.loads(stored.read_text())
    late["steps"][0]["wait_after"] = len(late["steps"]) - 1
    assert "(ADD) reads" in refusal(late)
    late["steps"][0]["wait_after"] = len(late["steps"])
    assert "wait_after" in refusal(late)
    next(b for b in plan["buffers"] if b["name"] == "image")["memory"] = "tcm"
    assert "'image' lies in 'tcm'" in refusal(plan)


def run_main(folder, body, *flags):
    """Prints each step as it begins, if the flags define NET_TRACE."""
    (folder / "main.c").write_text(
        '#include <stdio.h>\n#include "net.h"\nint starts;\n'
        'void net_trace(int step) { if (step >= 0) printf("%d ", step); }\n'
        "int stop(void* context, int step) { (void)context; (void)step; return 1; }\n"
        f"int main(void) {{ {body} return 0; }}\n"
    )
    program = folder / "program"
    emitted.call("gcc", *emitted.STRICT, *flags, *folder.glob("*.c"), "-lm", "-o", program)
    return emitted.call(program).decode()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "message", "steps", "starts"),
    [
        ("none", None, "0 1 0 2 3 ", 1),
        ("start", "plugin nova: its device did not start: the NPU has no power", "", 2),
        ("call", "plugin nova: the NPU rejected the job", "0 ", 1),
        ("wait", "plugin nova: the NPU timed out", "0 1 0 ", 1),
    ],
)
def test_the_device_starts_once_and_a_failure_ends_the_run(
    model, fault, message, steps, starts, tmp_path
):
    profile = board(tmp_path, fault=fault)
    if message:
        np.save(tmp_path / "in.npy", inputs_of(model)[0])
        job = ["run", model, "--target-profile", profile, *NOVA, "--input", tmp_path / "in.npy"]
        printed = cli.toolkit(*job, "--output", tmp_path / "out.npy", exit_code=cli.BAD_INPUT)
        assert message in printed.stderr
        assert not (tmp_path / "out.npy").exists()

    out = firmware.emit(model, profile, tmp_path / "out", *NOVA)
    assert firmware.macro(out, "NET_DEVICE_FAILED") == DEVICE_FAILED
    driver, head = out / "net_kernels.h", "nova_power_on(int fault) {"
    driver.write_text(driver.read_text().replace(head, head + " extern int starts; ++starts;"))
    run = 'printf("-> %d, ", net_invoke());'
    printed = run_main(out, f'{run} net_reset(); {run} printf("%d", starts);', "-DNET_TRACE")
    assert printed == 2 * f"{steps}-> {DEVICE_FAILED if message else 0}, " + str(starts)


def test_a_run_that_is_stopped_waits_for_the_device_first(model, tmp_path):
    out = firmware.emit(model, board(tmp_path), tmp_path / "out", *NOVA, "--hook")
    printed = run_main(out, 'printf("-> %d", net_invoke(stop, NULL));', "-DNET_TRACE")
    assert printed == f"0 1 0 -> {STOPPED}"


@pytest.mark.slow
def test_on_the_emulator_the_wait_counts_for_its_step(model, tmp_path):
    job = ["measure", model, "--target-profile", board(tmp_path), *NOVA, "--json", "-"]
    measured, plan = json.loads(cli.toolkit(*job).stdout), cli.plan(model, board(tmp_path), *NOVA)
    assert measured["matches"]
    assert measured["steps"][0]["instructions"] > plan["steps"][0]["macs"]
    assert measured["flash_bytes"] <= plan["flash_bytes"]
    assert measured["stack_bytes"] <= plan["stack_bytes"]


@pytest.mark.slow
def test_the_installed_sample_builds_alone_and_passes_check_plugin(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    emitted.call("cmake", "--install", BUILD, "--prefix", prefix)
    assert not list(prefix.rglob("nova.so"))
    source = shutil.copytree(prefix / "share" / "toolkit" / "accelerator", tmp_path / "nova")
    emitted.call("cmake", "-S", source, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    emitted.call("cmake", "--build", build)
    assert str(ROOT / "sdk") not in (build / "build.ninja").read_text()

    job = ["check-plugin", build / "nova.so", "--target-profile", "nova-board", "--model", EXAMPLE]
    report = json.loads(emitted.call(prefix / "bin" / "toolkit", *job, "--json", "-"))
    passed = {entry["name"] for entry in report["checks"] if entry["verdict"] == "pass"}
    assert {"groups", "compile", "results", "scratch", "wait", "networks"} <= passed
