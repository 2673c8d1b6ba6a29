"""The .deb and FetchContent, each used away from the checkout."""

import re

import pytest

from support import cli, projects
from support.paths import BUILD, ROOT
from support.projects import build, call, configure, write_project

pytestmark = pytest.mark.slow

VERSION = re.compile(r"toolkit (\d+\.\d+\.\d+)\n")

needs_xnnpack = pytest.mark.skipif(
    not (BUILD / "lib/toolkit/plugins/xnnpack.so").exists(), reason="built without XNNPACK"
)


@needs_xnnpack
def test_the_debs_work_and_only_the_plugins_depends_on_libxnnpack(tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    [main] = tmp_path.glob("toolkit_*.deb")
    [extra] = tmp_path.glob("toolkit-xnnpack_*.deb")
    depends = call("dpkg-deb", "--field", main, "Depends")
    for library in ("libboost-program-options", "libstdc++6", "libc6"):
        assert library in depends
    assert not re.search("flatbuffers|xnnpack|pthreadpool|toolkit", depends)
    version = VERSION.fullmatch(cli.toolkit("--version").stdout)[1]
    assert call("dpkg-deb", "--field", main, "Version") == version + "\n"
    depends = call("dpkg-deb", "--field", extra, "Depends")
    assert "libxnnpack0" in depends
    assert f"toolkit (= {version})" in depends

    root = tmp_path / "some where"
    call("dpkg-deb", "-x", main, root)
    projects.assert_is_complete_and_works(root / "usr", tmp_path)
    plan = [root / "usr/bin/toolkit", "plan", tmp_path / "app" / "my model.tflite"]
    assert "no plugin named 'xnnpack'" in call(*plan, "--target-profile", "xnnpack", succeeds=False)
    call("dpkg-deb", "-x", extra, root)
    call(*plan, "--target-profile", "xnnpack")


PARENT = """
    include(FetchContent)
    enable_testing()
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/mine")
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/mine")
    set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/mine")
    function(write_settings file)
      get_cmake_property(names VARIABLES)
      list(FILTER names INCLUDE REGEX
        "^(CMAKE_(BUILD_TYPE|C_|CXX_|PROJECT_|POSITION|EXPORT|INSTALL|.*_OUTPUT_DIR)|CPACK|BUILD)")
      list(REMOVE_DUPLICATES names)
      foreach(name IN LISTS names)
        file(APPEND "${CMAKE_BINARY_DIR}/${file}" "${name}=${${name}}\\n")
      endforeach()
    endfunction()
    write_settings(before)
    FetchContent_Declare(Toolkit GIT_REPOSITORY "${URL}" GIT_TAG main
                         BINARY_DIR "${CMAKE_BINARY_DIR}/_deps/toolkit-src/build")
    FetchContent_MakeAvailable(Toolkit)
    write_settings(after)
"""


def test_fetch_content_builds_without_xnnpack_and_leaves_its_parent_alone(tmp_path):
    url = projects.repository_of_the_sources(tmp_path / "toolkit")
    commands = PARENT + projects.CLASSIFIER + "install(TARGETS classify)\n"
    project = write_project(tmp_path / "my app", commands, languages="C CXX")
    folder = project / "build"
    messages = configure(project, f"-DURL={url}", "-DXNNPACK_LIBRARY=OFF")
    assert "the xnnpack plugin is left out" in messages
    assert (folder / "after").read_text() == (folder / "before").read_text()
    assert not list(folder.glob("CPack*")) + list(folder.glob("compile_commands.json"))
    assert "Total Tests: 0" in call("ctest", "--show-only", folder=folder)

    # With the flags of the preset, ccache has every object already.
    fetched, built = folder / "_deps/toolkit-src", folder / "_deps/toolkit-src/build"
    launcher = f"{ROOT}/tests/support/compile_as_top_level.sh;{built.relative_to(folder)}"
    launchers = [f"-DCMAKE_{language}_COMPILER_LAUNCHER={launcher}" for language in ("C", "CXX")]
    configure(project, "-DCMAKE_BUILD_TYPE=Release", "-DTOOLKIT_WERROR=ON", *launchers)
    build(project)
    projects.assert_classifies(folder / "mine" / "classify")
    assert {file.name for file in (folder / "mine").iterdir()} == {"classify", "libnet.a"}
    assert "/xnnpack.h" not in call("ninja", "-t", "deps", folder=folder)
    assert "no work to do" in build(project)
    call("cmake", "--install", folder, "--prefix", tmp_path / "installed")
    assert [file.name for file in (tmp_path / "installed").rglob("*")] == ["bin", "classify"]

    assert [file.name for file in (built / "bin").iterdir()] == ["toolkit"]
    projects.assert_plans_runs_and_emits(built / "bin" / "toolkit", fetched / "examples", tmp_path)
    (built / "lib" / "toolkit" / "plugins" / "mcu.so").unlink()
    assert "Emitting model net" in build(project)
