"""The rules that keep core/ and apps/ readable, checked on the source."""

import re
import shutil
import subprocess
from graphlib import CycleError, TopologicalSorter

import pytest

from support.paths import ROOT

MOST_PARTS = 15
SOURCES = sorted(
    path
    for top in ("core", "apps")
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".cpp", ".hpp", ".js")
)
FOLDERS = sorted({path.parent for path in SOURCES})
ARGUMENT_PARSER = ROOT / "apps/flags/runtime_flags.cpp"

RUNTIME = r"(?:\b(?:runtime|kNative)\b|\bruntime_of\([^()]*\))(?:(?:\.|->)(?:name|title))?"
ASKS_WHICH_RUNTIME = re.compile(
    "|".join(
        [
            rf"{RUNTIME}\)?\s*[!=]=",
            rf"[!=]==?\s*[&*]?(?:\w+(?:\.|->))*{RUNTIME}(?![.\w-])",
            r"\bk(?:Tflm|LuciInterpreter|OnertMicro)\b",
            r'"(?:tflm|luci-interpreter|onert-micro)"',
            r'[!=]==?\s*"native"|"native"\s*[!=]=',
        ]
    )
)


def includes(path):
    return [ROOT / name for name in re.findall(r'^ *# *include +"(.+)"', path.read_text(), re.M)]


def cycle_in(edges):
    sorter = TopologicalSorter()
    for user, used in edges:
        if user != used:
            sorter.add(user, used)
    try:
        sorter.prepare()
    except CycleError as error:
        return [str(node.relative_to(ROOT)) for node in error.args[1]]
    return []


def test_no_parts_include_each_other():
    """A header and its source are one part."""
    edges = [(a.with_suffix(""), b.with_suffix("")) for a in SOURCES for b in includes(a)]
    assert edges
    assert cycle_in(edges) == []


def test_no_folders_include_each_other():
    assert cycle_in((a.parent, b.parent) for a in SOURCES for b in includes(a)) == []


def test_no_folder_has_too_many_parts():
    counts = {
        str(folder.relative_to(ROOT)): len({path.stem for path in SOURCES if path.parent == folder})
        for folder in FOLDERS
    }
    assert {folder: count for folder, count in counts.items() if count > MOST_PARTS} == {}


def test_only_the_runtimes_and_the_argument_parser_ask_which_runtime_it_is():
    found = [
        f"{path.relative_to(ROOT)}: {match[0]}"
        for path in SOURCES
        if path.parent != ROOT / "core/runtimes" and path != ARGUMENT_PARSER
        for match in ASKS_WHICH_RUNTIME.finditer(path.read_text())
    ]
    assert found == []


@pytest.mark.parametrize(
    ("code", "asks"),
    [
        ("workload.runtime == other", True),
        ("other !=\n    plan.workload.runtime)", True),
        ("runtime_of(workload) != kNative", True),
        ("std::string(runtime.name) == name", True),
        ("return kOnertMicro;", True),
        ('name.starts_with("tflm")', True),
        ('page.kind === "native"', True),
        ("runtime.granule != 0", False),
        ("0 == workload.runtime.granule", False),
        ("Target(profile, plugins, kNative)", False),
    ],
)
def test_the_pattern_tells_asking_which_from_asking_the_rules(code, asks):
    assert bool(ASKS_WHICH_RUNTIME.search(code)) == asks


def test_the_core_prints_nothing():
    printing = re.compile(r"<iostream>|\bstd::c(?:out|err|log)\b|program_options")
    core = [path for path in SOURCES if path.is_relative_to(ROOT / "core")]
    assert [path for path in core if printing.search(path.read_text())] == []


def test_only_the_files_that_the_manual_lists_call_the_system():
    system = re.compile(
        r"#include <(?:(?:sys|linux)/\w+|dlfcn|fcntl|poll|pthread|spawn|unistd)\.h>"
    )
    paths = [*SOURCES, *ROOT.glob("api/**/*pp"), *ROOT.glob("plugins/**/*pp")]
    callers = {str(path.relative_to(ROOT)) for path in paths if system.search(path.read_text())}
    section = (ROOT / "docs/reference/architecture.md").read_text().split("## System calls")[1]
    assert callers == set(re.findall(r"`(\S+\.cpp)`", section.split("\n## ")[0]))


@pytest.mark.slow
def test_the_build_keeps_the_verifier_from_what_it_checks(tmp_path):
    """Builds only the check of core/verify, in a copy of the source."""
    source, build = tmp_path / "toolkit", tmp_path / "build"
    for folder in ("api", "apps", "cmake", "configs", "core", "plugins", "sdk"):
        shutil.copytree(ROOT / folder, source / folder)
    shutil.copy(ROOT / "CMakeLists.txt", source)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(Parent NONE)\nadd_subdirectory(toolkit)\n"
    )
    subprocess.run(["cmake", "-S", tmp_path, "-B", build], check=True)

    def check():
        command = ["cmake", "--build", build, "--target", "toolkit_verify_includes"]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    verifier = source / "core/verify/verifier.cpp"
    clean = verifier.read_text()
    headers = ["core/search/planner.hpp", "core/lower/lower.hpp", "core/graph/geometry.hpp"]
    verifier.write_text("".join(f'#include "{header}"\n' for header in headers) + clean)
    refused = check()
    assert refused.returncode != 0
    for header in headers:
        assert f"may not include {header}" in " ".join(refused.stdout.split())
    verifier.write_text(clean)
    assert check().returncode == 0


def test_no_two_headers_define_one_type():
    """The linker would silently take the inline functions of one for both."""
    homes = {}
    for path in ROOT.glob("core/**/*.hpp"):
        text = path.read_text()
        namespaces = re.findall(r"^namespace (\S+) \{", text, re.M)[:1]
        for name in re.findall(r"^(?:struct|class|enum class) (\w+)[^;\n]*\{", text, re.M):
            assert homes.setdefault((*namespaces, name), path) == path
