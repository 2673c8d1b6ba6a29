"""emit --package: the manifests, the refusals, and the folder over time."""

import itertools
import json
import shutil
import subprocess

import pytest
import yaml

from support import cli, sdks
from support.paths import EXAMPLE

SOURCES = {"src/net.c", "src/net_constants.h", "src/net_kernels.h"}
SKETCH = "examples/RunModel/RunModel.ino"
RECORD = ".toolkit-package"
LAYOUTS = {
    "cmake": {"CMakeLists.txt", "net.c", "net.h", "net_constants.h", "net_kernels.h"},
    "arduino": {"src/net.h", "library.properties", "library.json", "keywords.txt", SKETCH},
    "esp-idf": {"include/net.h", "CMakeLists.txt", "idf_component.yml"},
    "zephyr": {"include/net.h", "zephyr/module.yml", "zephyr/Kconfig", "zephyr/CMakeLists.txt"},
}
AWKWARD = "a\"b\\c\nname=x #$(y) ${z};'é*: [&.tflite"


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def layout(package):
    return LAYOUTS[package] | (set() if package == "cmake" else {*SOURCES, RECORD})


def emit(package, folder, *flags, profile="mcu", name="net", exit_code=cli.DONE):
    named = ["--package", package, "--name", name, "-o", folder]
    return cli.toolkit(
        "emit", EXAMPLE, "--target-profile", profile, *named, *flags, exit_code=exit_code
    )


def awkward_package(package, folder, base):
    model = shutil.copy(EXAMPLE, folder / AWKWARD)
    board = cli.write_json(folder / (AWKWARD + ".json"), {"extends": base})
    return sdks.emit(package, model, board, folder / "net")


@pytest.mark.slow
@pytest.mark.parametrize(("base", "portable"), [("rp2040", True), ("nrf52840", False)])
def test_platformio_takes_both_manifests(base, portable, tmp_path):
    """Only its parser and schema run. They use the network just to look a licence up."""
    from platformio.package.manifest.parser import ManifestParserFactory
    from platformio.package.manifest.schema import ManifestSchema

    library = awkward_package("arduino", tmp_path, base)
    for name in "library.json", "library.properties":
        parsed = ManifestParserFactory.new_from_file(str(library / name)).as_dict()
        assert "license" not in parsed
        manifest = ManifestSchema().load_manifest(parsed)
        assert (manifest["name"], manifest["headers"]) == ("net", ["net.h"])
        assert manifest["description"].startswith("a_b_c_name_x ")
        assert (manifest["platforms"] == ["*"]) == portable
        assert portable or "nordicnrf52" in manifest["platforms"]
    lines = (library / "library.properties").read_text().splitlines()[1:]
    required = "name version author maintainer sentence paragraph category url architectures"
    assert [line.split("=")[0] for line in lines] == [*required.split(), "includes"]


@pytest.mark.slow
def test_the_component_manager_takes_the_manifest(tmp_path):
    """Only the rules for an upload use the network, and they are not asked for."""
    from idf_component_tools.manager import ManifestManager

    manager = ManifestManager(awkward_package("esp-idf", tmp_path, "esp32-s3"), "net")
    assert manager.validation_errors == []
    assert manager.manifest.description.startswith("a_b_c_name_x ")
    assert str(manager.manifest.version) == "1.0.0"


def test_kconfig_turns_on_what_a_module_needs(tmp_path):
    module, board = awkward_package("zephyr", tmp_path, "cortex-m55"), ["CPU_HAS_FPU"]
    assert yaml.safe_load((module / "zephyr/module.yml").read_text()) == {
        "name": "toolkit_net",
        "build": {"cmake": "zephyr", "kconfig": "zephyr/Kconfig"},
    }

    def options(*wanted):
        return sdks.zephyr_options([module], tmp_path, [*board, *wanted]) - {*board}

    assert options("TOOLKIT_NET") == set()
    board.append("CPU_CORTEX_M")
    assert options() == set()
    assert options("TOOLKIT_NET") >= {"TOOLKIT_NET", "FPU", "FPU_SHARING"}

    plugins = [{"name": "cmsisnn", "options": {"library_only": True}}, "mcu"]
    profile = cli.write_json(tmp_path / "nn.json", {"extends": "cortex-m4", "plugins": plugins})
    emit("zephyr", module, profile=profile)
    groups = "BASICMATH CONVOLUTION FULLYCONNECTED NNSUPPORT POOLING SOFTMAX"
    found = {option for option in options("TOOLKIT_NET") if "CMSIS" in option}
    assert found == {"CMSIS_NN", *(f"CMSIS_NN_{group}" for group in groups.split())}
    printed = emit("arduino", module, profile=profile).stdout
    assert "It needs cmsis-nn" in printed
    assert "arm_softmax_s8.c" in printed


@pytest.mark.parametrize(
    ("profile", "chip", "flags", "missing"),
    [
        ("cortex-m4", sdks.M0PLUS, [], "Arm's DSP extension"),
        ("cortex-m4", sdks.RV32, [], "Arm's DSP extension"),
        ("cortex-m55", sdks.M7, [], "Helium"),
        ("riscv32-vector", sdks.RV32, [], "RISC-V's vector extension"),
        ("mcu", sdks.M0PLUS, ["-U__INT_MAX__", "-D__INT_MAX__=32767"], "a 32-bit core"),
        ("cortex-m4", sdks.M55, [], None),
        ("cortex-m3", sdks.M0PLUS, [], None),
        ("rp2040", sdks.RV32, [], None),
        ("esp32-c3", sdks.M4_HARD, [], None),
    ],
)
def test_another_core_stops_with_a_reason_or_compiles(profile, chip, flags, missing, tmp_path):
    source = sdks.emit("arduino", EXAMPLE, profile, tmp_path / "net") / "src" / "net.c"
    core = sdks.HERE / "hardware/standin/mbed/cores/rig/Arduino.h"
    compiler = [f"{chip.tools}-gcc", *chip.flags.split(), *flags, "-Wfatal-errors", "-Werror"]
    command = [*compiler, "-include", core, "-c", source, "-o", tmp_path / "net.o"]
    done = subprocess.run(command, capture_output=True, text=True)
    if missing:
        assert f"net was emitted for {profile} and needs {missing}" in done.stderr
    assert (done.returncode != 0) == bool(missing), done.stderr


@pytest.mark.parametrize(
    ("package", "settings", "exit_code", "message"),
    [
        ("conan", {}, cli.WRONG_USAGE, "cmake, arduino, esp-idf, zephyr"),
        ("arduino", {"name": "Binary"}, cli.WRONG_USAGE, "has a header of that name"),
        ("arduino", {"name": "n" * 64}, cli.WRONG_USAGE, "at most 63"),
        ("zephyr", {"name": "soc"}, cli.WRONG_USAGE, "has a header of that name"),
        ("arduino", {"profile": "stm32h743"}, cli.CANNOT_DEPLOY, "--caller-arena"),
        ("esp-idf", {"profile": "cortex-m4"}, cli.CANNOT_DEPLOY, "esp32-c3"),
        ("esp-idf", {"profile": "riscv32-vector"}, cli.CANNOT_DEPLOY, "esp32-c3"),
        ("esp-idf", {"memory": {"section": ".rtc"}}, cli.CANNOT_DEPLOY, ".ext_ram.bss"),
        ("arduino", {"memory": {"unaligned_access": False}}, cli.CANNOT_DEPLOY, "compiler flags"),
    ],
)
def test_what_an_sdk_cannot_build_is_refused(package, settings, exit_code, message, tmp_path):
    if "memory" in settings:
        board = {"extends": "mcu", "memories": [{"name": "ram", **settings["memory"]}]}
        settings = {"profile": cli.write_json(tmp_path / "board.json", board)}
    assert message in emit(package, tmp_path / "out", **settings, exit_code=exit_code).stderr
    assert not (tmp_path / "out").exists()


def test_the_remedy_for_sections_works_and_a_bad_folder_is_named(tmp_path):
    assert emit("arduino", tmp_path / "a", "--caller-arena", profile="stm32h743").stderr == ""
    assert "rename the folder 'my model'" in emit("arduino", f"{tmp_path}/my model/").stderr


def test_cmake_is_the_default(tmp_path):
    emit("cmake", tmp_path / "a")
    cli.toolkit("emit", EXAMPLE, "--target-profile", "mcu", "--name", "net", "-o", tmp_path / "b")
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b") == LAYOUTS["cmake"]
    for name in LAYOUTS["cmake"]:
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.slow
def test_every_change_of_kind_leaves_only_the_new_files_and_the_users(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "mine.c").write_text("int mine;")
    kinds = list(LAYOUTS)
    order = [kinds[int(digit)] for digit in "0102031213230"]
    assert set(itertools.pairwise(order)) == set(itertools.permutations(kinds, 2))
    for package in order:
        assert emit(package, tmp_path).stderr == ""
        assert files_in(tmp_path) == layout(package) | {"src/mine.c"}
        assert all(any(path.iterdir()) for path in tmp_path.rglob("*") if path.is_dir())


def test_a_new_name_removes_the_old_files_but_no_copy_or_edit(tmp_path):
    emit("arduino", tmp_path, "--self-test", name="old")
    copy = tmp_path / "examples" / "Mine" / "Mine.ino"
    copy.parent.mkdir()
    shutil.copy(tmp_path / SKETCH, copy)
    for path in tmp_path / RECORD, tmp_path / "src/old.c":  # as Git leaves them on Windows
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for name in SKETCH, "src/old.h":
        with (tmp_path / name).open("a") as file:
            file.write("// mine\n")
    warnings = emit("arduino", tmp_path).stderr
    assert "old.h is no longer part of the package" in warnings
    assert "RunModel.ino has your changes" in warnings
    assert files_in(tmp_path) == layout("arduino") | {"examples/Mine/Mine.ino", "src/old.h"}
    for package in "arduino", "zephyr":
        emit(package, tmp_path)
        assert (tmp_path / SKETCH).read_text().endswith("// mine\n")


@pytest.mark.parametrize("name", ["library.json", "library.properties", "src/net.h", "examples"])
def test_a_file_of_the_users_stops_it_before_anything_is_written(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert name in emit("arduino", tmp_path, exit_code=cli.BAD_INPUT).stderr
    assert files_in(tmp_path) == {name}


def test_a_record_reaches_no_file_outside_its_folder(tmp_path):
    inner = tmp_path / "inner"
    emit("zephyr", tmp_path)
    inner.mkdir()
    (inner / RECORD).write_text((tmp_path / RECORD).read_text().replace(" src/", " ../src/"))
    emit("cmake", inner)
    assert files_in(tmp_path) >= layout("zephyr")


def test_the_depfile_names_the_source_where_it_is(tmp_path):
    emit("zephyr", tmp_path / "net", "--depfile", tmp_path / "net.d")
    assert (tmp_path / "net.d").read_text().startswith(f"{tmp_path}/net/src/net.c:")


def test_a_build_config_takes_the_option(tmp_path):
    config = {"models": [{"name": "net", "path": str(EXAMPLE)}], "targets": ["mcu"]}

    def build(package, *flags):
        settings = {**config, "outputs": ["c"], "options": {"package": package}}
        printed = cli.toolkit("build", cli.write_json(tmp_path / "build.json", settings), *flags)
        expected = layout(package) - {RECORD}
        assert files_in(tmp_path / "out/mcu/net") == expected | {".toolkit-build.json"}
        (entry,) = json.loads((tmp_path / "out/summary.json").read_text())["entries"]
        assert set(entry["files"]) == {f"mcu/net/{name}" for name in expected}
        return printed.stderr

    assert "built" in build("arduino")
    assert "unchanged" in build("arduino")
    assert "built" in build("arduino", "--force")
    assert "built" in build("zephyr")
    assert not (tmp_path / "out/mcu/net/examples").exists()
