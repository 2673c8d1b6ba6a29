"""The layers for the Cortex-M0+ and M3 against the portable kernels. Unaligned access traps on the
emulated M0+."""

import math
import subprocess

import numpy as np
import pytest
from test_firmware_tuned import tower

from support import claims, cli, corpus, emitted, firmware
from support.firmware_checks import check_on_core, host_output
from support.inputs import inputs_of
from support.layer_cases import Cases
from support.model import Model, Options, Quantization, Tensor, constant

M0, M3 = CORES = ("cortex-m0plus", "cortex-m3")
each_core = pytest.mark.parametrize("core", CORES)
each_type = pytest.mark.parametrize("dtype", ["int8", "uint8"])
KERNELS = {f"tkt_thumb_{form}" for form in ("conv", "pointwise", "dense", "depthwise")}


def thumb_kernels(plan, in_cascades=False):
    steps = [step for step in plan["steps"] if "group" in step or not in_cascades]
    return {step.get("kernel") for step in steps} & KERNELS


class ThumbCases(Cases):
    def channels(self):
        return self.pick(1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 23, 29, 40)

    def operands(self, x, weights, channels):
        return [x, weights, self.bias(channels, x, weights)]

    def sliding(self, name, taps=None):
        inputs, outputs, window, fields = self.window(dilated=True)
        if taps:
            window, fields["padding"] = taps, "SAME"
            outputs = [
                math.ceil(n / fields[f"stride_{a}"]) for n, a in zip(inputs, "hw", strict=True)
            ]
        batches, depth, filters = self.pick(1, 1, 2), self.channels(), self.channels()
        if name == "CONV_2D":
            depth = depth if math.prod(window) * depth * filters < 4000 else self.pick(1, 3, 8)
        else:
            depth = self.pick(filters, filters, filters, 1)
        weights, options = self.filter(name, window, depth, filters, fields)
        x = self.input([batches, *inputs, depth])
        y = self.features([batches, *outputs, filters], 8)
        self.add(name, self.operands(x, weights, filters), y, options)


def many_layers(dtype, seed, rounds, folder):
    """The large windows take scratch, and more weights than one load reaches."""
    cases = ThumbCases(dtype, seed)
    for name in ("CONV_2D", "DEPTHWISE_CONV_2D"):
        for taps in [None] * rounds + [(1, 1), (4, 4), (4, 8), (3, 11), (7, 7), (8, 8), (29, 2)]:
            cases.sliding(name, taps)
    for _ in range(rounds):
        cases.dense("FULLY_CONNECTED")
    limits = np.iinfo(dtype)
    runs = [cases.feed()]
    runs += [[np.full_like(x, value) for x in runs[0]] for value in (limits.min, limits.max)]
    return Model([cases.graph]).save(folder / "layers.tflite"), runs


@pytest.mark.slow
@each_core
@each_type
def test_layers_of_many_shapes_are_bit_exact_without_dsp(dtype, core, tmp_path):
    model, runs = many_layers(dtype, len(core), 25, tmp_path)
    plan = check_on_core(model, runs, core, tmp_path, core)
    assert {step["kernel"] for step in plan["steps"]} == KERNELS


@pytest.mark.slow
@each_type
@pytest.mark.parametrize("compiler", ["gnu", "other"])
def test_the_plain_c_runs_on_this_machine_within_its_memory(compiler, dtype, tmp_path):
    model, runs = many_layers(dtype, 0, 6, tmp_path)
    folder = firmware.emit(model, M0, tmp_path / "c", "--caller-arena", "--external-scratch")
    flags = emitted.SANITIZED
    if compiler == "other":
        flags = ["-Wno-unused-function", "-Wno-unknown-pragmas"]
        for source in folder.glob("net*.[ch]"):
            source.write_text(source.read_text().replace("__GNUC__", "NO_SUCH_COMPILER"))
    assert emitted.run_folder(folder, runs, flags) == host_output(model, runs, tmp_path)


@pytest.mark.slow
@each_core
@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_rescaling_rounds_as_the_portable_kernel_at_any_size_of_sum(activation, core, tmp_path):
    """Each channel's sums step by one across a point where the rounding changes."""
    rng = np.random.default_rng(0)
    cases = Cases("int8", 0)
    exact = 2.0 ** -np.arange(-2, 31)
    scales = np.float32([*exact, *exact, *(2.0 ** rng.uniform(-30, 2, 400)), 2.0**-40])
    halves = rng.integers(-100, 100, len(scales)) + 0.5
    most = 2**30 + 2**29
    halves = np.where(abs(halves / scales) < most, halves, np.sign(halves) / 2)
    sums = np.clip(halves / scales, -most, most) + rng.integers(-20, 20, len(scales))
    quantization = Quantization(tuple(map(float, scales)), (0,) * len(scales), 0)
    x = Tensor([1, 16, 16, 1], "int8", Quantization((1.0,), (0,)))
    y = Tensor([1, 16, 16, len(scales)], "int8", Quantization((1.0,), (3,)))
    weights = constant(np.ones([len(scales), 1, 1, 1]), "int8", quantization)
    options = Options("Conv2D", stride_h=1, stride_w=1, fused_activation_function=activation)
    cases.graph.inputs.append(x)
    cases.add("CONV_2D", [x, weights, constant(sums, "int32", quantization)], y, options)
    model = Model([cases.graph]).save(tmp_path / "rounding.tflite")
    feed = [np.arange(-128, 128, dtype=np.int8).reshape(x.shape)]
    assert thumb_kernels(check_on_core(model, [feed], core, tmp_path, core))


@each_core
def test_the_largest_products_stay_apart(core, tmp_path):
    cases = Cases("int8", 0)
    depth = 3000
    x = cases.input([3, depth])
    values = np.repeat(cases.rng.choice([-128, 127], [13, 1]), depth, axis=1)
    weights = constant(values, "int8", Quantization((1 / 127 / depth,), (0,)))
    cases.add("FULLY_CONNECTED", [x, weights], cases.features([3, 13], 12), None)
    model = Model([cases.graph]).save(tmp_path / "extremes.tflite")
    feed = [np.repeat(np.int8([[-128], [127], [-1]]), depth, 1)]
    assert thumb_kernels(check_on_core(model, [feed], core, tmp_path, core))


@pytest.mark.slow
@each_core
def test_rings_and_trailing_outputs_are_bit_exact_without_dsp(core, tmp_path):
    in_cascades = set()
    for seed, goal in [(CORES.index(core), "size"), (4, "speed")]:
        model = tower(seed).save(tmp_path / "tower.tflite")
        plan = check_on_core(model, [inputs_of(model)], core, tmp_path, core, "--optimize", goal)
        in_cascades |= thumb_kernels(plan, in_cascades=True)
    assert in_cascades >= KERNELS - {"tkt_thumb_dense"}


@pytest.mark.slow
@each_core
@each_type
def test_a_dense_layer_takes_its_input_by_rows(dtype, core, tmp_path):
    cases = ThumbCases(dtype, 0)
    x, wide = cases.input([1, 30, 5, 1]), cases.features([1, 30, 5, 19])
    operands = cases.operands(x, cases.weights([19, 1, 1, 1], 1), 19)
    cases.graph.add("CONV_2D", operands, wide, Options("Conv2D", stride_h=1, stride_w=1))
    depth = math.prod(wide.shape)
    operands = cases.operands(wide, cases.weights([23, depth], depth), 23)
    cases.add("FULLY_CONNECTED", operands, cases.features([1, 23], 8), None)
    model = Model([cases.graph]).save(tmp_path / "rows.tflite")
    plan = check_on_core(model, [cases.feed(), cases.feed()], core, tmp_path, core)
    assert "tkt_thumb_dense" in thumb_kernels(plan, in_cascades=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "core"),
    [("clang-14 -Os", M0), ("clang-14 -O0", M3), ("clang-19 -O0", M0), ("clang-19 -O2", M3)],
)
def test_clang_builds_the_same_layers_without_dsp(compiler, core, tmp_path):
    """The plan is the M0's, which suits any core."""
    model, runs = many_layers("int8" if "14" in compiler else "uint8", 1, 3, tmp_path)
    folder = firmware.emit(model, "cortex-m0", tmp_path / "emitted")
    target = ["--target=arm-none-eabi", f"-mcpu={core}", "-mfloat-abi=soft", "-fshort-enums"]
    command = [*compiler.split(), *target, *emitted.STRICT, "-isystem/usr/include/newlib"]
    subprocess.run([*command, "-c", "net.c"], cwd=folder, check=True)
    (folder / "net.c").write_text("typedef int built_by_clang;\n")
    result = firmware.run_network(folder, core, runs, flags=[folder / "net.o"])
    assert b"".join(b"".join(run) for run in result.outputs) == host_output(model, runs, tmp_path)


@pytest.mark.slow
def test_kws_takes_at_most_six_instructions_for_each_mac_on_the_m0plus(tmp_path):
    model = corpus.shared("models/mlperf_kws_int8.tflite")
    runs = [inputs_of(model)]
    result = firmware.run_network(firmware.emit(model, M0, tmp_path / "c"), M0, runs)
    assert b"".join(result.outputs[0]) == host_output(model, runs, tmp_path)
    macs = 25 * 5 * 64 * (40 + 4 * (9 + 64)) + 64 * 12
    assert result.measurements[0].instructions <= 6 * macs
    found = {"instructions": result.measurements[0].instructions}
    claims.assert_firmware_as_claimed(found, model.stem, M0, "size")
    assert cli.plan(model, M0)["ram_bytes"] <= cli.plan(model, "mcu")["ram_bytes"]
