"""Builds packages as their SDKs would, with the stand-ins of this folder, and runs them on QEMU."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import kconfiglib
import yaml

from support import cli
from support.firmware import RIG, run_tool
from support.projects import call

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Chip:
    tools: str
    flags: str
    start_up: str
    script: str
    emulator: str


def _arm(flags: str, board: str = "mps2-an386") -> Chip:
    flags = f"-mthumb --specs=nano.specs {flags}"
    return Chip("arm-none-eabi", flags, "core.S", board, f"qemu-system-arm -machine {board}")


# The emulated Cortex-M55 also runs the code of a Cortex-M7 or M33.
M0PLUS = _arm("-mcpu=cortex-m0plus")
M4_SOFT = _arm("-mcpu=cortex-m4 -mfloat-abi=soft")
M4_SOFTFP = _arm("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=softfp")
M4_HARD = _arm("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
M7 = _arm("-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard", "mps3-an547")
M33 = _arm("-mcpu=cortex-m33 -march=armv8-m.main+fp+dsp -mfloat-abi=softfp", "mps3-an547")
M55 = _arm("-mcpu=cortex-m55 -mfloat-abi=hard", "mps3-an547")
RV32 = Chip(
    "riscv64-unknown-elf",
    "-march=rv32imc -mabi=ilp32 --specs=picolibc.specs",
    "riscv.S",
    "virt",
    "qemu-system-riscv32 -machine virt -bios none -m 1G",
)

# The rig's linker scripts take the fragment of this name. These are the SDKs' own sections.
_SECTIONS = """\
.bank (NOLOAD) : { *(BANK .dmabuffers .ext_ram.bss.*) } > BANK AT > BANK
.progmem : { *(.progmem*) } > CODE
"""


def emit(package: str, model: Path, profile: cli.Argument, folder: Path, *flags: str) -> Path:
    """The model has the folder's name."""
    named: list[cli.Argument] = ["--package", package, "--name", folder.name, "-o", folder]
    cli.toolkit("emit", model, "--target-profile", profile, *named, *flags)
    return folder


def _link_flags(chip: Chip, build: Path) -> str:
    build.mkdir(parents=True, exist_ok=True)
    (build / "net.ld").write_text(_SECTIONS)
    return f'"-L{build}" "-L{RIG}" -T {chip.script}.ld -nostartfiles -Wl,--gc-sections'


def run(chip: Chip, build: Path) -> bytes:
    """Returns what the image wrote."""
    flags = "-nic none -display none -serial none -monitor none -semihosting -kernel image.elf"
    (build / "input").touch()
    run_tool(*chip.emulator.split(), *flags.split(), folder=build)
    return (build / "output").read_bytes()


def section_of(symbol: str, chip: Chip, build: Path) -> str:
    table = run_tool(f"{chip.tools}-nm", "--format=sysv", build / "image.elf")
    return next(line for line in table.splitlines() if line.startswith(symbol)).split("|")[-1]


def build_sketch(
    sketch: Path,
    libraries: Path,
    chip: Chip,
    build: Path,
    flags: str = "-Os",
    standards: tuple[str, str] = ("gnu11", "gnu++11"),
    succeeds: bool = True,
) -> str:
    """Arduino's own builder finds the libraries and their sources. Returns its messages."""
    link = _link_flags(chip, build)
    settings = {
        "rig.path": RIG,
        "build.tools": chip.tools,
        "build.cpu": f"{chip.flags} {flags}",
        "build.c": f"-std={standards[0]}",
        "build.cpp": f"-std={standards[1]}",
        "build.link": f'{link} "{RIG / chip.start_up}" "{RIG / "rig.c"}"',
    }
    (build / "work").mkdir(exist_ok=True)
    printed = call(
        *("arduino-builder", "-compile", "-fqbn", "standin:mbed:rig", "-tools", build / "work"),
        *("-hardware", "/usr/share/arduino-builder", "-hardware", HERE / "hardware"),
        *("-libraries", libraries, "-build-path", build / "work"),
        *[f"-prefs={key}={value}" for key, value in settings.items()],
        sketch,
        succeeds=succeeds,
    )
    if succeeds:
        shutil.copy(build / "work" / "image.elf", build)
    return printed


def _build_with_cmake(
    sdk: str, chip: Chip, build: Path, flags: str, lists: dict[str, Sequence[Path]], succeeds: bool
) -> str:
    settings: dict[str, object] = {
        "CMAKE_SYSTEM_NAME": "Generic",
        "CMAKE_EXE_LINKER_FLAGS": _link_flags(chip, build),
        "RIG": RIG,
        "RIG_SOURCES": f"{RIG / chip.start_up};{RIG / 'rig.c'}",
        **{name: ";".join(map(str, paths)) for name, paths in lists.items()},
    }
    for language in "C", "CXX", "ASM":
        settings[f"CMAKE_{language}_COMPILER"] = f"{chip.tools}-gcc"
        settings[f"CMAKE_{language}_COMPILER_FORCED"] = "ON"
        settings[f"CMAKE_{language}_FLAGS"] = f"{chip.flags} {flags}"
    definitions = [f"-D{key}={value}" for key, value in settings.items()]
    call("cmake", "-S", HERE / sdk, "-B", build, "-G", "Ninja", *definitions)
    return call("ninja", "-C", build, "-j1", succeeds=succeeds)


def build_esp_idf(
    components: Sequence[Path],
    sources: Sequence[Path],
    build: Path,
    flags: str = "-Og",
    options: Sequence[str] = (),
    succeeds: bool = True,
) -> str:
    """For an ESP32-C3. `sources` are those of the component `main`."""
    main = build / "project" / "main"
    main.mkdir(parents=True, exist_ok=True)
    names = " ".join(f'"{source}"' for source in sources)
    (main / "CMakeLists.txt").write_text(f"idf_component_register(SRCS {names})")
    (build / "sdkconfig.h").write_text("".join(f"#define CONFIG_{name} 1\n" for name in options))
    lists: dict[str, Sequence[Path]] = {"COMPONENTS": [*components, main]}
    return _build_with_cmake("esp_idf", RV32, build, flags, lists, succeeds)


def _setting_of(module: Path, key: str) -> Path:
    return module / str(yaml.safe_load((module / "zephyr/module.yml").read_text())["build"][key])


def zephyr_options(modules: Sequence[Path], build: Path, wanted: Sequence[str]) -> set[str]:
    """Runs Kconfig as Zephyr does, with the `wanted` options on. Any warning fails."""
    build.mkdir(parents=True, exist_ok=True)
    sources = "".join(f'source "{_setting_of(module, "kconfig")}"\n' for module in modules)
    (build / "Kconfig").write_text((HERE / "zephyr" / "Kconfig").read_text() + sources)
    config = kconfiglib.Kconfig(str(build / "Kconfig"), warn_to_stderr=False)
    undefined = {name for name, symbol in config.syms.items() if not symbol.nodes}
    assert undefined <= {"MODULES"}  # Kconfig has that one itself.
    for name in wanted:
        assert config.syms[name].set_value("y")
    found = {symbol.name for symbol in config.unique_defined_syms if symbol.str_value == "y"}
    assert config.warnings == []
    return found


def build_zephyr(
    modules: Sequence[Path],
    sources: Sequence[Path],
    chip: Chip,
    build: Path,
    flags: str = "-Os",
    succeeds: bool = True,
) -> str:
    board = [] if chip is RV32 else ["ARM", "CPU_CORTEX_M", "CPU_HAS_FPU"]
    wanted = [*board, *(f"TOOLKIT_{module.name.upper()}" for module in modules)]
    options = zephyr_options(modules, build, wanted)
    (build / "options.cmake").write_text("".join(f"set(CONFIG_{name} y)\n" for name in options))
    folders = [_setting_of(module, "cmake") for module in modules]
    lists = {"MODULES": folders, "APP_SOURCES": sources}
    return _build_with_cmake("zephyr", chip, build, flags, lists, succeeds)
