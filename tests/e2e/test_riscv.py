"""The RISC-V kernels against TFLM, on the emulator and on the host, and their costs."""

import json
import shutil

import numpy as np
import pytest
from test_firmware_tuned import tower

from support import claims, cli, corpus, emitted, firmware, projects, tflm
from support.costs import models
from support.costs.comparison import Comparison, compare
from support.costs.layers import Layers
from support.inputs import inputs_of
from support.layer_cases import Cases
from support.measure import measure
from support.model import Model, Options, Quantization, Tensor, constant
from support.paths import EXAMPLE, ROOT
from support.riscv_cases import RiscvCases, many_layers

SCALAR, VECTOR = PROFILES = ("riscv32", "riscv32-vector")
each_profile = pytest.mark.parametrize("profile", PROFILES)
KERNELS = {f"tkr_{name}" for name in ("conv", "depthwise", "dense", "add", "average", "max_pool")}
AS_GIVEN = ("--no-rewrite", "--strategy", "greedy-by-size")


def mlperf_tiny(*names):
    stems = [f"mlperf_{name}_int8" for name in names]
    return corpus.each_model([model for model in corpus.TFLITE if model.stem in stems])


def with_vector_bits(bits, folder):
    profile = {"extends": VECTOR, "core": f"rv32imc_zve32x_zvl{bits}b"}
    return cli.write_json(folder / f"zvl{bits}b.json", profile)


def own_kernels(steps):
    return {step["kernel"].removesuffix("_zve") for step in steps if step["plugin"] == "riscv"}


def check_against_tflm(model, feed, profile, folder, *flags):
    """The emulator's outputs are TFLM's, and `measure` fails unless they are the host's too."""
    (folder / "in.bin").write_bytes(b"".join(array.tobytes() for array in feed))
    kept = folder / "kept"
    figures = measure(model, profile, "--input", folder / "in.bin", "--keep", kept, *flags)
    found = np.fromfile(kept / "output", np.int8)
    for index, expected in enumerate(tflm.run(model, [feed]).outputs[0]):
        np.testing.assert_array_equal(found[: expected.size], expected.ravel(), f"output {index}")
        found = found[expected.size :]
    assert found.size == 0
    return figures


@pytest.mark.slow
@pytest.mark.parametrize("bits", [0, 128, 256, 1024])
def test_random_layers_equal_tflm(bits, tmp_path):
    cases = many_layers(bits, 13)
    model = Model([cases.graph]).save(tmp_path / "layers.tflite")
    profile = with_vector_bits(bits, tmp_path) if bits else SCALAR
    steps = check_against_tflm(model, cases.feed(), profile, tmp_path, *AS_GIVEN)["steps"]
    assert own_kernels(steps) == KERNELS
    assert sum(step["plugin"] == "riscv" for step in steps) > 0.8 * len(steps)


@pytest.mark.slow
@each_profile
@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_rescaling_rounds_as_tflm_at_any_size_of_sum(activation, profile, tmp_path):
    """Each channel's sums step by one across a point where the rounding changes."""
    cases = Cases("int8", 0)
    x = Tensor([1, 1, 255, 1], "int8", Quantization((1.0,), (0,)))
    cases.graph.inputs.append(x)
    for largest in (2, -3):  # A rectified layer has no factor of 1/4 or more.
        exact = 2.0 ** np.arange(-30, largest + 1)
        scales = np.float32([*exact, *exact, *(2.0 ** cases.rng.uniform(-30, largest, 60))])
        halves = cases.rng.integers(-100, 100, len(scales)) + 0.5
        halves = np.where(abs(halves / scales) < 2**30, halves, np.sign(halves) / 2)
        sums = halves / scales + cases.rng.integers(-20, 20, len(scales))
        quantization = Quantization(tuple(map(float, scales)), (0,) * len(scales), 0)
        weights = constant(np.ones([len(scales), 1, 1, 1]), "int8", quantization)
        y = Tensor([1, 1, 255, len(scales)], "int8", Quantization((1.0,), (3,)))
        options = Options("Conv2D", stride_h=1, stride_w=1, fused_activation_function=activation)
        cases.add("CONV_2D", [x, weights, constant(sums, "int32", quantization)], y, options)
    model = Model([cases.graph]).save(tmp_path / "rounding.tflite")
    feed = [np.arange(-127, 128, dtype=np.int8).reshape(x.shape)]
    steps = check_against_tflm(model, feed, profile, tmp_path, *AS_GIVEN)["steps"]
    assert [step["plugin"] for step in steps] == ["riscv", "riscv"]


@pytest.mark.slow
@each_profile
def test_rings_and_overlaps_equal_tflm(profile, tmp_path):
    by_rows = set()
    layers = Layers(seed=0)
    layers.pool("MAX_POOL_2D", "int8", taps=(3, 2), size=(12, 9), channels=21, padding="SAME")
    layers.pool("AVERAGE_POOL_2D", "int8", taps=(40, 7), channels=37, is_global=True)
    for graph, flags in [
        (tower(0), []),
        (tower(1), ["--optimize", "speed"]),
        *((pool, ["--no-rewrite"]) for pool in models.row_models(layers.operators)),
    ]:
        model = graph.save(tmp_path / "rows.tflite")
        steps = check_against_tflm(model, inputs_of(model), profile, tmp_path, *flags)["steps"]
        by_rows |= own_kernels(step for step in steps if step["calls"] > 1)
    assert by_rows == KERNELS


@pytest.mark.slow
@each_profile
@mlperf_tiny("ad", "kws", "resnet", "vww")
def test_mlperf_tiny_is_exact_small_and_estimated(model, profile, tmp_path):
    feed = inputs_of(model)
    figures = check_against_tflm(model, feed, profile, tmp_path)
    assert {step["operator"] for step in figures["steps"] if step["plugin"] != "riscv"} <= {
        "RESHAPE",
        "SOFTMAX",
    }
    assert figures["ram_bytes"] <= 1.1 * cli.plan(model, "mcu")["ram_bytes"]
    claims.assert_firmware_as_claimed(figures, model.stem, profile, "size")
    check_estimates(Comparison(cli.plan(model, profile), figures))
    if profile == VECTOR:
        longer = check_against_tflm(model, feed, with_vector_bits(512, tmp_path), tmp_path)
        assert longer["instructions"] < figures["instructions"]


def check_estimates(comparison, spare_flash=0):
    report = {key: comparison.ratio(key) for key in ("cycles", "flash_bytes", "stack_bytes")}
    assert comparison.holds("cycles"), (report, comparison.worst_steps())
    assert comparison.holds("stack_bytes"), report
    flash = comparison.measured["flash_bytes"]
    assert flash <= comparison.planned["flash_bytes"] <= 1.05 * flash + spare_flash, report


def typical_layers(seed, rounds):
    layers = Layers(seed)
    for _ in range(rounds):
        layers.conv("int8")
        layers.conv("int8", groups=layers.pick(1, 1, 2))
        layers.depthwise("int8")
        layers.dense("int8")
        layers.binary("ADD", "int8", other="same")
        layers.pool("MAX_POOL_2D", "int8")
        layers.pool("AVERAGE_POOL_2D", "int8", is_global=True)
    return layers.operators


@pytest.mark.slow
@pytest.mark.parametrize("bits", [0, 128, 512])
def test_each_steps_cycles_are_estimated(bits, tmp_path):
    profile = with_vector_bits(bits, tmp_path) if bits else SCALAR
    operators = typical_layers(bits + 1, 5)
    for model, flags in [
        (models.whole_models(operators)[0], AS_GIVEN),
        (models.row_models(operators)[0], ("--no-rewrite", "--external-inputs")),
    ]:
        comparison = compare(model.save(tmp_path / "layers.tflite"), profile, *flags)
        # No network has dozens of inputs, whose code the host bounds loosely.
        check_estimates(
            comparison, (20 if flags is AS_GIVEN else 350) * len(model.subgraphs[0].inputs)
        )
        steps = zip(comparison.planned["steps"], comparison.measured["steps"], strict=True)
        for planned, measured in steps:
            if measured["plugin"] == "riscv":
                assert planned["cycles"] == pytest.approx(measured["cycles"], rel=0.15), planned


@pytest.mark.slow
@each_profile
def test_the_plain_c_keeps_within_its_memory(profile, tmp_path):
    cases = many_layers(1, 4)
    model, feed = Model([cases.graph]).save(tmp_path / "layers.tflite"), cases.feed()
    flags = ["--external-inputs", "--caller-arena", "--external-scratch", *AS_GIVEN]
    folder = firmware.emit(model, profile, tmp_path / "c", *flags)
    assert emitted.run_folder(folder, [feed]) == tflm.run(model, [feed]).output_bytes[0]


@pytest.mark.slow
@each_profile
def test_each_kernel_alone_keeps_its_bounds_and_suits_other_builds(profile, tmp_path):
    compilers = [
        "riscv64-unknown-elf-gcc --specs=picolibc.specs -O0",
        "clang-19 --target=riscv32 -isystem /usr/lib/picolibc/riscv64-unknown-elf/include -Os",
    ]
    flags = "-march=rv32imc -mabi=ilp32 -fno-omit-frame-pointer -c net.c"
    layers = Layers(seed=0)
    layers.conv("int8", filters=8)
    layers.depthwise("int8", multiplier=1, channels=8)
    layers.dense("int8", units=8)
    layers.binary("ADD", "int8", other="same")
    layers.pool("MAX_POOL_2D", "int8", size=(4, 4))
    layers.pool("AVERAGE_POOL_2D", "int8", is_global=True)
    for operator in layers.operators:
        model = models.whole_models([operator])[0].save(tmp_path / "one.tflite")
        folder = firmware.emit(model, profile, tmp_path / "c", *AS_GIVEN)
        assert "tkr_call" in (folder / "net.c").read_text()
        check_estimates(compare(model, profile, *AS_GIVEN), spare_flash=150)
        for compiler in compilers:
            firmware.run_tool(*f"{compiler} {flags}".split(), *emitted.STRICT, folder=folder)


@pytest.mark.slow
@mlperf_tiny("ad", "kws")
def test_the_waits_for_slow_flash_are_estimated(model):
    comparison = compare(model, "esp32-c3")
    assert comparison.measured["flash_stall_cycles"] > 0.2 * comparison.measured["cycles"]
    check_estimates(comparison)


def test_what_the_kernels_cannot_do_goes_to_mcu(tmp_path):
    cases = RiscvCases(0)

    def layer(name, taps, depth, filters):
        fields = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
        weights, options = cases.filter(name, taps, depth, filters, fields)
        operands = [cases.input([1, 9, 9, depth]), weights]
        cases.add(name, operands, cases.features([1, 9, 9, filters]), options)
        return weights

    layer("CONV_2D", (3, 3), 8, 1)
    layer("DEPTHWISE_CONV_2D", (3, 3), 4, 8)
    layer("DEPTHWISE_CONV_2D", (9, 9), 4, 4)
    given = layer("CONV_2D", (1, 1), 4, 4)
    given.data = None
    cases.graph.inputs.append(given)
    weights = constant(np.ones([4, 4]), "int8", Quantization((0.01,), (3,)))
    operands = [cases.input([1, 4]), weights]
    cases.add("FULLY_CONNECTED", operands, cases.features([1, 4]), Options("FullyConnected"))
    operands = [cases.input([3, 4]), cases.input([4])]
    cases.add("ADD", operands, cases.features([3, 4]), Options("Add"))
    plan = cli.plan(Model([cases.graph]).save(tmp_path / "m.tflite"), SCALAR, *AS_GIVEN)
    causes = ["one output", "two or three", "many taps", "constant", "zero point", "broadcasts"]
    for step in plan["steps"]:
        assert step["plugin"] == "mcu"
        assert causes[step["index"]] in json.dumps(step)


@pytest.mark.slow
def test_the_plugin_builds_against_the_installed_sdk_alone(tmp_path):
    project = shutil.copytree(ROOT / "plugins/riscv", tmp_path / "riscv")
    prefix = projects.install(tmp_path / "prefix")
    (prefix / "lib/toolkit/plugins/riscv.so").unlink()
    projects.configure(project, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_UNITY_BUILD=ON")
    assert str(ROOT) + "/" not in (project / "build/build.ninja").read_text()
    projects.build(project)
    command = [prefix / "bin/toolkit", "run", EXAMPLE, "--target-profile", SCALAR]
    files = ["--input", projects.DIGIT, "--output", tmp_path / "scores.npy"]
    projects.call(*command, *files, "--plugin-path", project / "build")
    assert np.load(tmp_path / "scores.npy").tobytes() == projects.expected_scores()
