"""Toolkit::support serves a vendor's plugin, and the folders of plugins/ and sdk/ stay apart."""

import graphlib
import json
import re
import shutil
from collections import defaultdict

import numpy as np
import pytest

from support import cli, emitted, firmware, projects
from support.model import Model, Operator, Subgraph, Tensor
from support.paths import ROOT

# Each folder of plugins/ may include itself, the SDK and these.
USES = {
    "options": set(),
    "reference": {"options"},
    "costs": set(),
    "portable": {"costs", "options"},
    "tuned": {"costs", "portable"},
    "mcu": {"portable", "reference"},
    "linux": {"portable", "reference"},
    "cmsisnn": {"portable", "reference", "tuned"},
    "ethosu": set(),
    "riscv": set(),
    "xnnpack": set(),
}
SOURCES = [
    path
    for top in ("plugins", "sdk")
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".cpp", ".hpp")
]


def included_by(path):
    roots = [path.parent, ROOT, ROOT / "sdk/include", ROOT / "sdk/support/include"]
    names = re.findall(r'^#include "(.*)"', path.read_text(), re.M)
    return [(root / name).resolve() for name in names for root in roots if (root / name).exists()]


def test_folders_include_only_what_they_may():
    for path in SOURCES:
        top, folder, *_ = path.relative_to(ROOT).parts
        for header in included_by(path):
            other_top, other, *_ = header.relative_to(ROOT).parts
            if other_top != "sdk":
                assert top == other_top, (path, header)
                assert other in USES[folder] | {folder}, (path, header)


def test_folders_are_small_and_have_no_include_cycle():
    def part(path):
        return path.with_suffix(".hpp" if path.suffix.endswith("pp") else ".h")

    parts, folders = defaultdict(set), defaultdict(set)
    for path in SOURCES:
        headers = included_by(path)
        parts[part(path)] |= set(map(part, headers)) - {part(path)}
        folders[path.parent] |= {header.parent for header in headers} - {path.parent}
    for graph in parts, folders:
        graphlib.TopologicalSorter(graph).prepare()
    for folder in folders:
        assert sum(path.parent == folder for path in parts) <= 15, folder


@pytest.mark.slow
@pytest.mark.parametrize("way", ["installed", "fetched"])
def test_an_outside_plugin_builds_on_the_support_library(way, tmp_path):
    project = shutil.copytree(ROOT / "tests/plugins/outside", tmp_path / "outside")
    if way == "installed":
        projects.configure(project, f"-DCMAKE_PREFIX_PATH={projects.install(tmp_path / 'a b')}")
        assert str(ROOT) + "/" not in (project / "build/build.ninja").read_text()
    else:
        projects.configure(project, f"-DTOOLKIT_SOURCE={ROOT}")
    projects.build(project)

    x, y, z = (Tensor([1, 12, 5, 3], "float32") for _ in range(3))
    operators = [Operator("NEG", [x], [y]), Operator("RELU", [y], [z])]
    model = Model([Subgraph([x], [z], operators)]).save(tmp_path / "m.tflite")
    profile = cli.write_json(tmp_path / "p.json", {"extends": "mcu", "plugins": ["outside", "mcu"]})
    report = cli.toolkit(
        "check-plugin", project / "build/outside.so", "--model", model, "--json", "-"
    )
    verdicts = {entry["name"]: entry["verdict"] for entry in json.loads(report.stdout)["checks"]}
    assert verdicts["results"] == verdicts["ring"] == "pass"

    out = firmware.emit(model, profile, tmp_path / "out", "--plugin-path", project / "build")
    assert "outside_negate(" in (out / "net.c").read_text()
    assert (out / "net_kernels.h").read_text().count("#define TK_RING_H") == 1
    image = np.arange(-90, 90, dtype=np.float32) + 0.5
    assert emitted.run_folder(out, [[image]], ["-Og"]) == np.maximum(-image, 0).tobytes()
