"""Troubles that people report with tools of this kind, where no other test covers them."""

import re

import numpy as np
import pytest

from support import checks, cli, corpus, firmware, tflm
from support.emitted import call
from support.firmware_checks import check_on_core
from support.float_math import Window
from support.inputs import inputs_of
from support.model import Model, Options, Quantization, Subgraph, Tensor, constant
from support.network import Network, Value
from support.paths import EXAMPLE, ROOT
from support.random_graph import random_model
from support.run import run_model

TINY = [model for model in corpus.TFLITE if re.fullmatch(r"mlperf_[a-z]+_int8", model.stem)]

# XNNPACK keeps the first allocator that it is given, so a preloaded one sees all its heap.
HEAP_COUNTER = r"""
#include <malloc.h>
#include <stdio.h>
#include <xnnpack.h>
static size_t held, peak;
static void* count(void* block) {
  held += malloc_usable_size(block);
  if (held > peak) peak = held;
  return block;
}
static void* uncount(void* block) { held -= malloc_usable_size(block); return block; }
static void* take(void* _, size_t size) { return count(malloc(size)); }
static void* grow(void* _, void* old, size_t size) { return count(realloc(uncount(old), size)); }
static void* align(void* _, size_t unit, size_t size) { return count(memalign(unit, size)); }
static void give(void* _, void* block) { free(uncount(block)); }
__attribute__((constructor)) static void start(void) {
  xnn_initialize(&(struct xnn_allocator){NULL, take, grow, give, align, give});
}
__attribute__((destructor)) static void end(void) { fprintf(stderr, "XNNPACK's peak: %zu", peak); }
"""


def public(name):
    return corpus.shared(f"models/{name}.tflite")


def save(graph, folder, name="m.tflite"):
    return Model([graph]).save(folder / name)


def board(folder, base, *memories):
    return cli.write_json(folder / "board.json", {"extends": base, "memories": list(memories)})


def with_options(folder, core, **options):
    plugins = [{"name": "cmsisnn", "options": options}, "mcu"]
    return cli.write_json(folder / "core.json", {"extends": core, "plugins": plugins})


def image_network(dtype="int8", size=8, channels=8):
    network = Network(dtype)
    return network, network.input(np.random.default_rng(0).normal(size=(8, size, size, channels)))


def convolve(network, x, channels=None, taps=1, stride=1):
    shape = (channels or x.shape[3], taps, taps, x.shape[3])
    random = np.random.default_rng(len(network.graph.operators))
    weights = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
    window = Window(stride=(stride, stride))
    return network.conv(x, weights, random.normal(0, 0.1, shape[0]), window, "NONE")


def build_program(folder, statements, *flags):
    """C statements on an emitted network. READ() fills its input, and RUN() prints its output."""
    (folder / "main.c").write_text(
        '#include <stdio.h>\n#include <stdlib.h>\n#include "net.h"\n'
        "#define READ() if (!fread(net_input(0), net_input_bytes(0), 1, stdin)) return 1\n"
        "#define RUN() net_invoke(); fwrite(net_output(0), net_output_bytes(0), 1, stdout)\n"
        f"int main(int argc, char** argv) {{ {statements} }}\n"
    )
    call("gcc", "-Og", *flags, folder / "main.c", folder / "net.c", "-lm", "-o", folder / "program")
    return folder / "program"


@pytest.mark.slow
@corpus.each_model(TINY)
def test_the_reported_arena_runs_and_one_unit_less_does_not(model, tmp_path):
    """The arena is a heap block of exactly its size, under AddressSanitizer."""
    size = cli.plan(model, "mcu")["ram_bytes"]
    out = firmware.emit(model, "mcu", tmp_path, "--caller-arena")
    less = size - firmware.macro(out, "NET_ARENA_ALIGNMENT")
    cli.plan(model, "mcu", "--budget", less, exit_code=cli.CANNOT_DEPLOY)

    statements = """void* arena = malloc(atoi(argv[1]));
        net_reset(arena);
        const int status = net_invoke(arena);
        free(arena);
        return status == NET_OK ? 0 : 2;"""
    program = build_program(out, statements, "-fsanitize=address")
    call(program, size)
    call(program, less, exit_code=1)


@corpus.each_model(TINY)
def test_the_arena_for_tflm_needs_no_trial_and_error(model, host_profile, planned):
    """TFLM's bookkeeping is an estimate, so here a little less may still run."""
    size = cli.plan(model, host_profile, "-o", planned)["ram_bytes"]
    tflm.run(planned, arena_bytes=size)
    with pytest.raises(tflm.TflmError):
        tflm.run(planned, arena_bytes=size - 256)


def test_a_plan_for_another_version_of_the_kernel_library_is_refused(planned, tmp_path):
    later = with_options(tmp_path, "cortex-m4", version="7.0.0-43-g99f736a6")
    cli.plan(public("mlperf_streaming_ww_int8"), "cortex-m4", "-o", planned)
    cli.toolkit("verify", planned, "--target-profile", "cortex-m4")
    refusal = cli.toolkit("verify", planned, "--target-profile", later, exit_code=cli.BAD_INPUT)
    assert "stale" in refusal.stderr
    assert "7.0.0-43" in refusal.stderr


@pytest.mark.parametrize("runtime", ["native", "tflm"])
def test_a_board_with_enough_bytes_in_the_wrong_banks_gets_its_shortfall(runtime, tmp_path):
    graph = Subgraph([Tensor((1, 1000))])
    graph.outputs = [graph.add("TANH", graph.inputs, Tensor((1, 1000)))]
    model = save(graph, tmp_path)
    needed = cli.plan(model, "mcu", "--runtime", runtime)["ram_bytes"]
    banks = {"name": "sram", "size": 8000, "reserved": 5000}, {"name": "ccm", "size": 3000}
    assert 3000 < needed < 6000
    command = ["plan", model, "--target-profile", board(tmp_path, "mcu", *banks)]
    result = cli.toolkit(*command, "--runtime", runtime, exit_code=cli.CANNOT_DEPLOY)
    assert f"overflows its memories by {needed - 3000:,}." in result.stderr


@pytest.mark.slow
def test_advice_for_a_pytorch_export_includes_its_layout():
    command = ["plan", public("tflm_mobilenet_v2_pytorch_int8"), "--target-profile", "mcu"]
    advice = cli.toolkit(*command, "--budget", "128K", exit_code=cli.CANNOT_DEPLOY).stderr
    assert "It would fit with:\n  --io-layout nhwc --stream-input\n" in advice


def test_a_model_that_cannot_be_rewritten_still_gets_its_shortfall():
    command = ["plan", public("tflm_person_detect_vela"), "--target-profile", "mcu"]
    flags = ["--allow-unsupported", "--budget", "1K"]
    assert " short." in cli.toolkit(*command, *flags, exit_code=cli.CANNOT_DEPLOY).stderr


def test_tensors_spread_over_tcm_sram_and_external_ram_by_size(tmp_path):
    network, x = image_network(size=32)
    for _ in range(4):
        x = convolve(network, x, taps=3, stride=2)
    network.output(x)
    model = save(network.graph, tmp_path)
    profile = board(
        tmp_path,
        "mcu",
        {"name": "external", "size": "1M", "cost": 10},
        {"name": "tcm", "size": 1024, "cost": 1},
        {"name": "sram", "size": 4096, "cost": 2},
    )
    plan = cli.plan(model, profile, "--optimize", "speed")
    checks.assert_sound(plan)
    assert {b["memory"] for b in plan["buffers"] if b["kind"] == "tiles"} == {"tcm"}
    places = {b["size"]: b["memory"] for b in plan["buffers"] if b["kind"] != "tiles"}
    assert places == {8192: "external", 2048: "sram", 512: "tcm", 128: "tcm", 32: "tcm"}
    (output,) = run_model(model, inputs_of(model), profile, "--optimize", "speed", "--check")
    assert output.tobytes() == tflm.run(model).output_bytes[0]


def test_a_detector_works_in_sram_and_its_psram_traffic_is_reported(tmp_path):
    """The input alone is as large as the SRAM."""
    banks = {"name": "sram", "size": "300K", "cost": 1}, {"name": "psram", "size": "8M", "cost": 10}
    model, profile = public("arm_ssd_mobilenet_v3_int8"), board(tmp_path, "mcu", *banks)
    sram, psram = cli.plan(model, profile)["memories"]
    assert 0 < psram["traffic_bytes"] < sram["traffic_bytes"] / 10
    summary = cli.toolkit("plan", model, "--target-profile", profile).stdout
    assert re.search(rf"psram .* {psram['traffic_bytes']:,} ", summary)


@pytest.mark.parametrize("padding", [0, 1, 2])
@pytest.mark.parametrize("core", firmware.CORES)
def test_a_3x3_depthwise_gets_scratch_only_if_the_library_uses_it(core, padding, tmp_path):
    """CMSIS-NN's wrapper has a DSP kernel without scratch for a padding up to 1."""
    network, x = image_network()
    x = network.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    weights = np.random.default_rng(1).normal(size=(1, 3, 3, 8))
    network.output(network.depthwise(x, weights, np.zeros(8), Window(padding="VALID"), "NONE"))
    profile = with_options(tmp_path, core, library_only=True)
    (step,) = cli.plan(save(network.graph, tmp_path), profile, "--optimize", "speed")["steps"]
    on_dsp = 0 if padding <= 1 else 2 * 8 * 9
    assert step["scratch_bytes"] == (on_dsp if core == "cortex-m4" else 4464)


@pytest.mark.slow
@pytest.mark.parametrize("keep", [True, False])
def test_inputs_survive_a_run_on_request_and_the_header_says_which(keep, tmp_path):
    out = firmware.emit(EXAMPLE, "mcu", tmp_path, "--optimize", "speed", *["--keep-inputs"] * keep)
    given = np.load(ROOT / "examples" / "digit.npy")
    printed = call(build_program(out, "READ(); RUN(); RUN();"), given=given.tobytes())
    (right,) = tflm.run(EXAMPLE, [[given]]).output_bytes
    assert printed.startswith(right)
    assert (printed == 2 * right) == keep
    assert ("overwrites the inputs" in (out / "net.h").read_text()) != keep


@pytest.mark.parametrize("profile", ["mcu", "cortex-m4", "cortex-m55", "xnnpack"])
def test_hybrid_quantisation_is_refused_for_tflm_and_planned_natively(profile, tmp_path):
    network, x = image_network("float32")
    network.output(convolve(network, x))
    weights = network.graph.operators[0].inputs[1]
    weights.type, weights.quantization = "int8", Quantization((0.01,), (0,))
    weights.data = (weights.data * 100).astype(np.int8)
    command = ["plan", save(network.graph, tmp_path), "--target-profile", profile]
    refusal = cli.toolkit(*command, "--runtime", "tflm", exit_code=cli.CANNOT_DEPLOY).stderr
    assert re.search("CONV_2D.*quantise the whole model", refusal)
    assert "tkp_hybrid_conv" in cli.toolkit(*command, "--runtime", "native", "-v").stdout


def test_the_resolver_has_the_conversions_at_a_models_edges(tmp_path):
    network, x = image_network()
    y, graph = convolve(network, x), network.graph
    graph.inputs = [Tensor(x.shape)]
    graph.add("QUANTIZE", graph.inputs, x.tensor)
    graph.operators.reverse()
    graph.outputs = [graph.add("DEQUANTIZE", [y.tensor], Tensor(y.shape))]
    cli.plan(save(graph, tmp_path), "cortex-m4", "--header", tmp_path / "net.h")
    methods = re.findall(r"\.Add(\w+)\(", (tmp_path / "net.h").read_text())
    assert sorted(methods) == ["Conv2D", "Dequantize", "Quantize"]


@pytest.mark.parametrize(
    ("name", "runtime", "words"),
    [
        ("mlperf_resnet_f32", "native", "CONV_2D +cmsisnn +tkt_conv_f32"),
        ("mlperf_resnet_f32", "native", "SOFTMAX +on mcu +cmsisnn: .* not float32"),
        ("mlperf_resnet_f32", "tflm", r"CONV_2D .* reference \(CMSIS-NN has none for float32\)"),
        ("mlperf_resnet_int8", "native", "CONV_2D +cmsisnn +tkt_conv"),
        ("mlperf_resnet_int8", "tflm", "CONV_2D +cmsisnn +arm_convolve_s8"),
        ("arm_ds_cnn_16x8", "native", "SOFTMAX +on mcu +cmsisnn: .* no faster"),
        ("arm_ds_cnn_16x8", "tflm", "CONV_2D +cmsisnn +arm_convolve_s16"),
    ],
)
def test_the_plan_says_which_kernel_runs_and_why_no_faster_one(name, runtime, words):
    command = ["plan", public(name), "--target-profile", "cortex-m4", "--runtime", runtime, "-v"]
    assert re.search(words, cli.toolkit(*command).stdout)


@pytest.mark.parametrize("runtime", ["native", "tflm"])
def test_reshapes_cost_nothing_and_spare_an_input_with_a_second_reader(runtime, planned, tmp_path):
    network, x = image_network("float32")
    y = x
    for shape in (1, 64, 8), (1, 512), x.shape:
        y = network.reshape(y, shape)
    y = network.binary("MUL", y, y, "NONE")
    network.output(y)
    flags = ["--runtime", runtime, "--no-rewrite"]
    assert cli.plan(save(network.graph, tmp_path), "mcu", *flags)["arena_bytes"] == 2048

    network.graph.outputs = [network.binary("SUB", y, x, "NONE").tensor]
    model = save(network.graph, tmp_path)
    assert cli.plan(model, "mcu", *flags)["arena_bytes"] == 2 * 2048
    (given,) = inputs_of(model)
    if runtime == "tflm":
        cli.plan(model, "mcu", "-o", planned)
        (found,) = tflm.run(planned).outputs[0]
    else:
        (found,) = run_model(model, [given], "mcu", "--no-rewrite")
    np.testing.assert_array_equal(found, given * given - given)


@pytest.mark.slow
def test_an_lstm_keeps_its_state_for_100_steps_and_forgets_it_on_reset(tmp_path):
    model = public("tflm_dtln")
    given = [inputs_of(model, seed)[0].tobytes() for seed in range(1, 101)]
    expected = tflm.run(model, range(1, 101)).output_bytes
    assert expected[1] != tflm.run(model, [2]).output_bytes[0]
    loop = "for (int i = 0; i < 100; ++i) { READ(); RUN(); }"
    out = firmware.emit(model, "mcu", tmp_path)
    printed = call(build_program(out, f"{loop} net_reset(); {loop}"), given=b"".join(2 * given))
    assert printed == b"".join(2 * expected)


@pytest.mark.parametrize("profile", ["mcu", *firmware.CORES])
def test_every_generated_array_is_aligned_in_the_object_file(profile, tmp_path):
    """At -Os the compiler adds no alignment of its own."""
    network, x = image_network(channels=3)
    network.output(network.dense(convolve(network, x, 5, 3), np.ones((3, 320)), np.ones(3), "NONE"))
    out = firmware.emit(save(network.graph, tmp_path), profile, tmp_path / "out")
    core = firmware.BOARDS.get(profile, firmware.BOARDS["cortex-m4"])
    flags = [*core.flags, "-mfloat-abi=hard", "-Os", "-fdata-sections"]
    call("arm-none-eabi-gcc", *flags, "-c", out / "net.c", "-o", out / "net.o")
    sections = call("arm-none-eabi-objdump", "-hw", out / "net.o").decode()
    found = dict(re.findall(r"\.(?:rodata|bss|data)\.(net_\S+) .* 2\*\*(\d+)", sections))
    read_by_bytes = ("net_rows_done", "net_shifts")
    powers = [int(power) for name, power in found.items() if not name.startswith(read_by_bytes)]
    assert len(powers) >= 3
    assert min(powers) >= 2


@pytest.fixture
def ties(tmp_path):
    """MUL, then a dense layer. All scales are powers of two, so many results are half a step."""

    def scaled(scale):
        return Quantization((scale,), (0,))

    x, factors = Tensor((1, 256), "int8", scaled(1)), constant([[1] * 256], "int8", scaled(1))
    graph = Subgraph([x])
    product = graph.add("MUL", [x, factors], Tensor(x.shape, "int8", scaled(4)), Options("Mul"))
    weights = constant(np.eye(256), "int8", scaled(1))
    operands = [product, weights, constant(np.zeros(256), "int32", scaled(4))]
    y = Tensor(x.shape, "int8", scaled(16))
    graph.outputs = [product, graph.add("FULLY_CONNECTED", operands, y, Options("FullyConnected"))]
    return save(graph, tmp_path), [np.arange(-128, 128, dtype=np.int8)[None]]


@pytest.mark.parametrize("profile", ["mcu", "linux"])
def test_mul_and_dense_both_round_ties_as_tflm_does(ties, profile):
    model, inputs = ties
    expected = tflm.run(model, [inputs]).outputs[0]
    assert (expected[0] != np.round(inputs[0] / 4)).any()
    np.testing.assert_array_equal(run_model(model, inputs, profile), expected)


@firmware.needs_cmsis_nn
@firmware.each_core
@pytest.mark.parametrize("dense", ["tkt_dense", "arm_fully_connected_s8"])
def test_ties_round_the_same_on_the_device(ties, core, dense, tmp_path):
    model, inputs = ties
    profile = with_options(tmp_path, core, library_only=dense.startswith("arm_"))
    plan = check_on_core(model, [inputs], core, tmp_path, profile)
    product, layer = (step["kernel"] for step in plan["steps"])
    assert (product.startswith("arm_"), layer) == (dense.startswith("arm_"), dense)


@pytest.mark.slow
@firmware.each_core
def test_no_layer_of_a_deep_chain_differs_between_device_and_desktop(core, tmp_path):
    network, x = image_network()
    for layer in range(24):
        x = convolve(network, x, taps=1 + 2 * (layer % 2))
        network.output(x)
    model = save(network.graph, tmp_path)
    device = firmware.run_network(
        firmware.emit(model, core, tmp_path / "out"), core, [inputs_of(model)]
    )
    assert device.outputs[0] == [array.tobytes() for array in tflm.run(model).outputs[0]]


def test_the_operator_order_of_a_file_wastes_no_memory(tmp_path):
    """Liberis and Lane's example of seven operators, with dense layers for its convolutions."""
    network = Network("int8")

    def layer(x, size):
        return network.dense(x, np.ones((size, x.shape[1])), np.zeros(size), "NONE")

    fork = layer(network.input(np.ones((1, 1568))), 3136)
    left = layer(layer(fork, 1568), 512)
    right = layer(fork, 512)
    left, right = layer(left, 256), layer(right, 256)
    right.tensor.quantization = left.tensor.quantization
    network.output(network.concat([left, right], 1))
    plan = cli.plan(save(network.graph, tmp_path), "mcu", "--runtime", "tflm")
    assert plan["baseline_bytes"] >= 5216
    assert (plan["arena_bytes"], plan["optimal"]) == (4960, True)


def test_a_planned_circle_file_is_read_back_and_runs(tmp_path):
    model, planned = random_model(3), tmp_path / "planned.circle"
    cli.plan(model.save(tmp_path / "m.circle"), "linux", "-o", planned)
    cli.toolkit("verify", planned)
    outputs = run_model(planned, inputs_of(planned), "linux", "--check")
    expected = tflm.run(model.save(tmp_path / "m.tflite")).output_bytes[0]
    assert b"".join(array.tobytes() for array in outputs) == expected


def test_the_memory_that_xnnpack_adds_to_mobilenet_is_predicted(tmp_path):
    counter = tmp_path / "counter.so"
    source = tmp_path / "counter.c"
    source.write_text(HEAP_COUNTER)
    call("gcc", "-shared", "-fPIC", source, "-lXNNPACK", "-o", counter)
    model = public("tflm_mobilenet_v2_pytorch_int8")
    np.save(tmp_path / "in.npy", inputs_of(model)[0])
    command = ["run", model, "--target-profile", "xnnpack", "--input", tmp_path / "in.npy"]
    printed = cli.toolkit(*command, env={"LD_PRELOAD": str(counter)}).stderr
    measured = int(re.findall(r"XNNPACK's peak: (\d+)", printed)[0])
    predicted = cli.plan(model, "xnnpack")["kernel_bytes"]
    assert measured <= predicted <= 1.1 * measured


def test_operators_of_alternating_plugins_share_one_arena(tmp_path):
    network, x = image_network("float32")
    for _ in range(10):
        y = convolve(network, x)
        x = Value(network.graph.add("SIN", [y.tensor], Tensor(y.shape)), np.sin(y.samples))
    network.output(x)
    plan = cli.plan(save(network.graph, tmp_path), "xnnpack")
    assert [step["plugin"] for step in plan["steps"]] == 10 * ["xnnpack", "mcu"]
    assert plan["arena_bytes"] <= 2 * 2048 + 16  # an input, an output and XNNPACK's over-read
