"""Packages build as their SDKs would build them, and give LiteRT's results on the emulator."""

import re

import numpy as np
import pytest

from support import cli, litert, sdks, small_models
from support.inputs import inputs_of
from support.paths import EXAMPLE, ROOT
from support.random_graph import random_model

pytestmark = pytest.mark.slow

SKETCH = "examples/RunModel/RunModel.ino"
SHARPEN = ROOT / "examples" / "sharpen_int8.tflite"
TEENSY = "-DTEENSYDUINO=159 -D__IMXRT1062__"
FRAMES = "-fno-omit-frame-pointer"

# A C++ caller of two models. It writes the first one's output for a blank image.
CALLER = """\
#include <string.h>
#include "first.h"
#include "second.h"
extern "C" {
#include "rig.h"
}
int main() {
  if (first_self_test() != 0 || second_self_test() != 0) return 1;
  memset(first_input(0), FIRST_INPUT_0_ZERO_POINT, FIRST_INPUT_0_BYTES);
  if (first_invoke() != FIRST_OK) return 2;
  rig_write(first_output(0), FIRST_OUTPUT_0_BYTES);
  return 0;
}
"""
SELF_TEST = '#include "net.h"\nint main(void) { return net_self_test(); }\n'


def blank_scores():
    return litert.run(EXAMPLE, [np.full((1, 8, 8, 1), -128, np.int8)])[0]


def source(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def two_packages(package, profile, folder, dtype):
    other = random_model(3, dtype, layers=4).save(folder / "other.tflite")
    return [
        sdks.emit(package, model, profile, folder / "packages" / name, "--self-test")
        for name, model in (("first", EXAMPLE), ("second", other))
    ]


def two_memories(folder, base, section):
    """The example needs both."""
    memories = [
        {"name": "near", "size": 512},
        {"name": "far_bank", "size": "64K", "cost": 3, "section": section},
    ]
    return cli.write_json(folder / "board.json", {"extends": base, "memories": memories})


def run_example(library, chip, folder, *settings):
    sdks.build_sketch(library / SKETCH, library.parent, chip, folder / "build", *settings)
    return sdks.run(chip, folder / "build").decode()


def shown_values(printed):
    return [list(map(float, line.split())) for line in re.findall(r"output \d:(.*)", printed)]


@pytest.mark.parametrize(
    ("profile", "chip", "flags", "standards", "options"),
    [
        ("cortex-m0plus", sdks.M0PLUS, "-Os", ("gnu11", "gnu++11"), "--stream-input --hook"),
        ("nrf52840", sdks.M4_SOFTFP, "-Os -funsigned-char", ("gnu11", "gnu++14"), "--cycles-main"),
        ("rp2350", sdks.M33, f"-Og {FRAMES}", ("gnu17", "gnu++17"), "--caller-arena"),
        ("esp32-c3", sdks.RV32, "-Os", ("gnu17", "gnu++2b"), "--external-inputs"),
    ],
    ids=["samd", "mbed", "pico", "esp32"],
)
def test_the_example_sketch(profile, chip, flags, standards, options, tmp_path):
    library = tmp_path / "libraries" / "net"
    sdks.emit("arduino", EXAMPLE, profile, library, "--self-test", *options.split())
    printed = run_example(library, chip, tmp_path, flags, standards)
    assert printed.startswith("self-test of net: OK\n")
    assert ("in all steps" in printed) == ("--cycles-main" in options)
    expected = (blank_scores().astype(float) + 128) / 256
    np.testing.assert_allclose(shown_values(printed), expected, atol=6e-5)


def test_a_teensy_keeps_weights_in_flash_and_has_a_second_memory(tmp_path):
    board = two_memories(tmp_path, "imxrt1062", ".bss.ocram")
    library = sdks.emit("arduino", EXAMPLE, board, tmp_path / "libraries" / "net", "--self-test")
    assert "self-test of net: OK" in run_example(library, sdks.M7, tmp_path, f"-O2 {TEENSY}")
    assert sdks.section_of("net_arena_far_bank", sdks.M7, tmp_path / "build") == ".bank"
    weights = re.search(r"(net_\w+)\[", (library / "src/net_constants.h").read_text())[1]
    assert sdks.section_of(weights, sdks.M7, tmp_path / "build") == ".progmem"

    printed = sdks.build_sketch(
        library / SKETCH, library.parent, sdks.M7, tmp_path / "other", succeeds=False
    )
    assert "net uses the memory far_bank of a Teensy 4" in printed


def test_two_libraries_in_one_sketch_with_lto(tmp_path):
    first, _ = two_packages("arduino", "cortex-m4", tmp_path, "int8")
    (tmp_path / "Both").mkdir()
    text = CALLER.replace("int main()", "static int both()")
    text += "void setup() { if (both() != 0) rig_exit(1); }\nvoid loop() {}\n"
    sketch = source(tmp_path / "Both", "Both.ino", text)
    sdks.build_sketch(sketch, first.parent, sdks.M4_HARD, tmp_path / "build", "-Os -flto")
    assert sdks.run(sdks.M4_HARD, tmp_path / "build") == blank_scores().tobytes()


def test_a_sketch_for_several_models_with_floats_and_state(tmp_path):
    models = [
        small_models.accumulating().save(tmp_path / "sum.tflite"),
        small_models.chain(2).save(tmp_path / "chain.tflite"),
    ]
    library = tmp_path / "libraries" / "net"
    flags = ["--target-profile", "mcu", "--package", "arduino", "--name", "net", "-o", library]
    cli.toolkit("emit", *models, *flags)
    sketch = library / SKETCH
    sketch.write_text(sketch.read_text().replace("return 0.0f;", "return 1 + element;"))
    shown = shown_values(run_example(library, sdks.M0PLUS, tmp_path))
    for model, values in zip(models, shown, strict=True):
        given = [1 + np.arange(x.size, dtype=x.dtype).reshape(x.shape) for x in inputs_of(model)]
        np.testing.assert_allclose(values, litert.run(model, given)[0].ravel()[:16], atol=2e-4)


@pytest.mark.parametrize("options", [[], ["--external-inputs", "--caller-arena"]])
def test_a_sketch_fills_a_sliding_window(options, tmp_path):
    library = tmp_path / "libraries" / "net"
    sdks.emit("arduino", EXAMPLE, "cortex-m4", library, "--hop=2", "--hop-axis=1", *options)
    printed = run_example(library, sdks.M4_SOFTFP, tmp_path)
    expected = (blank_scores().astype(float) + 128) / 256
    np.testing.assert_allclose(shown_values(printed), expected, atol=6e-5)


def test_a_sketch_has_a_place_for_each_function_of_the_users(tmp_path):
    profile = {
        "extends": "mcu",
        "custom_operators": {"Sharpen": {"function": "sharpen"}},
        "storage": {"size": "1M", "start_cycles": 100, "cycles_per_byte": 2},
    }
    board = cli.write_json(tmp_path / "board.json", profile)
    library = sdks.emit("arduino", SHARPEN, board, tmp_path / "libraries" / "net")
    assert (library / "extras" / "net_weights.bin").is_file()
    assert run_example(library, sdks.M0PLUS, tmp_path) == "net: failed with status 4\n"


@pytest.mark.parametrize("flags", [f"-Og {FRAMES}", "-Os -freorder-blocks -msave-restore"])
def test_two_components(flags, tmp_path):
    components = two_packages("esp-idf", "esp32-c3", tmp_path, "float32")
    caller = source(tmp_path, "main.cpp", CALLER)
    sdks.build_esp_idf(components, [caller], tmp_path / "build", flags)
    assert sdks.run(sdks.RV32, tmp_path / "build") == blank_scores().tobytes()


def test_a_component_has_psram_and_takes_the_users_copy_hooks(tmp_path):
    """The hooks are in a file that nothing else in `main` refers to."""
    board = two_memories(tmp_path, "esp32-c3", ".ext_ram.bss")
    slow = cli.write_json(
        tmp_path / "slow.json",
        {"extends": str(board), "flash": {"wait_states": 1000, "data_cache": 32}},
    )
    component = sdks.emit("esp-idf", EXAMPLE, slow, tmp_path / "net", "--optimize", "speed")
    hooks = """#include "net.h"
        int net_copy_start(int channel, void* to, const void* from, size_t offset, size_t size) {
          return (void)channel, (void)to, (void)from, (void)offset, (void)size, 1;
        }"""
    main = '#include "net.h"\nint main(void) { return net_invoke() != NET_DEVICE_FAILED; }\n'
    sources, build = [source(tmp_path, "a.c", main), source(tmp_path, "b.c", hooks)], tmp_path / "b"
    assert "set CONFIG_SPIRAM" in sdks.build_esp_idf([component], sources, build, succeeds=False)
    options = ["SPIRAM_ALLOW_BSS_SEG_EXTERNAL_MEMORY"]
    sdks.build_esp_idf([component], sources, build, options=options)
    sdks.run(sdks.RV32, build)
    assert sdks.section_of("net_arena_far_bank", sdks.RV32, build) == ".bank"


@pytest.mark.parametrize(
    ("profile", "chip", "flags", "dtype"),
    [
        ("nrf52840", sdks.M4_SOFT, f"-O0 {FRAMES}", "float32"),
        ("cortex-m55", sdks.M55, "-Os -flto", "int8"),
    ],
    ids=["nrf52840", "cortex-m55"],
)
def test_two_modules(profile, chip, flags, dtype, tmp_path):
    modules = two_packages("zephyr", profile, tmp_path, dtype)
    caller = source(tmp_path, "main.cpp", CALLER)
    sdks.build_zephyr(modules, [caller], chip, tmp_path / "build", flags)
    assert sdks.run(chip, tmp_path / "build") == blank_scores().tobytes()


def test_a_module_takes_its_memories_from_the_devicetree(tmp_path):
    board = two_memories(tmp_path, "mcu", ".bss.far")
    module = sdks.emit("zephyr", EXAMPLE, board, tmp_path / "net", "--self-test")
    main, build = source(tmp_path, "main.c", SELF_TEST), tmp_path / "build"

    def build_with(node, succeeds):
        chosen = f"-DHAS_CHOSEN_toolkit_far_bank=1 -DCHOSEN_toolkit_far_bank={node}" if node else ""
        return sdks.build_zephyr([module], [main], sdks.M4_SOFT, build, f"-Og {chosen}", succeeds)

    assert "add chosen { toolkit,far-bank = &NODE; }" in build_with(None, False)
    assert "or have a zephyr,memory-region" in build_with("bare", False)
    for node, section in ("bank", ".bank"), ("sram", ".bss"):
        build_with(node, True)
        sdks.run(sdks.M4_SOFT, build)
        assert sdks.section_of("net_arena_far_bank", sdks.M4_SOFT, build) == section


def test_a_module_sets_the_flags_for_a_memory_that_faults(tmp_path):
    memories = [{"name": "sram", "size": "64K", "unaligned_access": False}]
    board = cli.write_json(tmp_path / "board.json", {"extends": "mcu", "memories": memories})
    module = sdks.emit("zephyr", EXAMPLE, board, tmp_path / "net", "--self-test")
    main = source(tmp_path, "main.c", SELF_TEST)
    sdks.build_zephyr([module], [main], sdks.M4_SOFT, tmp_path / "build", "-Og")
    sdks.run(sdks.M4_SOFT, tmp_path / "build")
