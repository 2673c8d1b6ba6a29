"""The emitted .c files also compile as C++, as Arduino sketches and some IDEs have it."""

import importlib
import re

import pytest

from support import firmware, litert
from support.costs import models
from support.costs.layers import Layers
from support.emitted import AS_CPP, call
from support.inputs import inputs_of
from support.paths import EXAMPLE, ROOT

FAMILIES = {
    path.stem: importlib.import_module(f"support.costs.families.{path.stem}")
    for path in sorted((ROOT / "tests/support/costs/families").glob("[a-z]*.py"))
}
# test_kernel_sources.py compiles each portable kernel.
TUNED = [name for name in FAMILIES if (ROOT / "plugins/tuned" / name).is_dir()]
RISCV_HEADERS = "/usr/lib/picolibc/riscv64-unknown-elf/include"


def compilers(profile):
    if profile.startswith("riscv"):
        march = "rv32imc_zicsr_zve32x" if profile.endswith("vector") else "rv32imc"
        flags = [f"-march={march}", "-mabi=ilp32", "-isystem", RISCV_HEADERS]
        return [["riscv64-unknown-elf-g++", *flags], ["clang++-19", "--target=riscv32", *flags]]
    board = firmware.BOARDS[profile]
    flags = [*board.flags, f"-mfloat-abi={board.float_abi}", "-mthumb"]
    clang = ["clang++-19", "--target=arm-none-eabi", "-isystem", "/usr/include/newlib"]
    return [["arm-none-eabi-g++", *flags], [*clang, *flags]]


def compile_kernels(family, profile, folder):
    """Returns the kernel files that the family's layers shipped. Few models bring a new one."""
    layers = Layers(seed=0)
    FAMILIES[family].draw(layers)
    whole = ["--optimize", "speed", "--strategy", "greedy-by-size"]
    whole += getattr(FAMILIES[family], "FLAGS", ())
    forms = [(model, whole) for model in models.whole_models(layers.operators)]
    forms += [(model, ["--optimize", "size"]) for model in models.row_models(layers.operators)]
    shipped = set()
    for model, flags in forms:
        path = model.save(folder / "m.tflite")
        out = firmware.emit(path, profile, folder / "out", "--no-rewrite", *flags)
        text = (out / "net_kernels.h").read_text()
        files = set(re.findall(r"^/\* (tk[tr]_\w+\.c) \*/$", text, re.M))
        for compiler in compilers(profile) if files - shipped else []:
            call(*compiler, *AS_CPP, "-fsyntax-only", out / "net.c")
        shipped |= files
    return shipped


def kernel_files(folder):
    return {path.name for path in (ROOT / "plugins" / folder / "kernels").glob("*.c")}


@pytest.mark.slow
@pytest.mark.parametrize("family", TUNED)
def test_every_tuned_kernel(family, tmp_path):
    cores = FAMILIES[family].CORES[-2:]
    shipped = set().union(*(compile_kernels(family, core, tmp_path) for core in cores))
    assert shipped >= kernel_files(f"tuned/{family}")


@pytest.mark.slow
def test_every_riscv_kernel(tmp_path):
    cases = [(family, "riscv32") for family in ("layers", "reductions", "elementwise")]
    cases.append(("layers", "riscv32-vector"))
    shipped = set().union(*(compile_kernels(*case, tmp_path) for case in cases))
    assert shipped >= kernel_files("riscv")


@pytest.mark.parametrize("flags", ["--stream-input --hook", "--external-inputs --caller-arena"])
def test_the_files_around_the_model(flags, tmp_path):
    extras = ["--self-test", "--cycles-main", "--external-scratch"]
    out = firmware.emit(EXAMPLE, "cortex-m4", tmp_path, *extras, *flags.split())
    for compiler in compilers("cortex-m4"):
        call(*compiler, *AS_CPP, "-fsyntax-only", *out.glob("*.c"))


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["mcu", "cortex-m4", "cortex-m55"])
def test_it_runs_as_cpp_in_the_same_ram(profile, tmp_path):
    """A parameter that C++ set up at run time would move from flash to RAM."""
    core = "cortex-m4" if profile == "mcu" else profile
    out = firmware.emit(EXAMPLE, profile, tmp_path)
    inputs = inputs_of(EXAMPLE)
    as_c = firmware.run_network(out, core, [inputs])
    call(*compilers(core)[0], *AS_CPP, "-O2", "-c", out / "net.c", "-o", out / "net.o")
    (out / "net.c").write_text("typedef int nothing;\n")
    as_cpp = firmware.run_network(out, core, [inputs], flags=[out / "net.o"])
    assert as_cpp.outputs == [[litert.run(EXAMPLE, inputs)[0].tobytes()]]
    assert as_cpp.image.ram_bytes == as_c.image.ram_bytes
