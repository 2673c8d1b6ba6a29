"""scripts/tidy.py, which joins a folder's files, finds what clang-tidy finds in each alone."""

import re
import subprocess
import sys
from pathlib import Path

from support import cli
from support.paths import ROOT

# One finding of each family of checks, and those that look only at the main file.
PLANTED = """\
#include <stddef.h>
#include "shared.hpp"
#include "shared.hpp"
namespace unused_@ = library;
using library::@;
double half_@(int value, int unused) { return value / 2 * 1.0; }
bool same_@(int value) { return value == value; }
int* none_@() { return 0; }
int copied_@(library::Heavy heavy) { return heavy.size(); }
bool set_@(bool flag) { return flag == true; }
static void never_called_@() {}
"""
HEADER = """\
#pragma once
namespace library {
struct Heavy { Heavy(const Heavy&); int size() const; };
void first();
void second();
inline int* nothing() { return 0; }
}
"""
EXPECTED = {
    "bugprone-integer-division",
    "clang-diagnostic-unused-function",
    "misc-redundant-expression",
    "misc-unused-alias-decls",
    "misc-unused-parameters",
    "misc-unused-using-decls",
    "modernize-deprecated-headers",
    "modernize-use-nullptr",
    "performance-unnecessary-value-param",
    "readability-duplicate-include",
    "readability-simplify-boolean-expr",
}


def findings(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    found = re.findall(r"^(\S+):(\d+:\d+): error: .*\[([\w-]+)[^[]*$", done.stdout, re.M)
    return {(Path(file).name, place, check) for file, place, check in found}


def test_units_hide_no_finding_and_add_none(tmp_path):
    sources = {
        "core/first.cpp": '#pragma GCC diagnostic ignored "-Wunused-function"\n'
        + PLANTED.replace("@", "first"),
        "core/second.cpp": PLANTED.replace("@", "second"),
        "core/user.cpp": '#include "shared.hpp"\nvoid use() { library::first(); }\n',
        "tests/a_test.cpp": PLANTED.replace("@", "first"),
        "tests/b_test.cpp": PLANTED.replace("@", "second"),
    }
    files = [tmp_path / name for name in sources]
    for file, text in zip(files, sources.values(), strict=True):
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        (file.parent / "shared.hpp").write_text(HEADER)
    compile_it = "c++ -std=c++20 -Wunused-function -o x.o -c"
    cli.write_json(
        tmp_path / "compile_commands.json",
        [
            {"directory": str(tmp_path), "file": str(f), "command": f"{compile_it} {f}"}
            for f in files
        ],
    )

    joined = findings(sys.executable, ROOT / "scripts" / "tidy.py", tmp_path, *files)
    config = f"--config-file={ROOT / '.clang-tidy'}"
    assert joined == findings("clang-tidy-22", config, "-p", tmp_path, *files)
    for name in ("second.cpp", "b_test.cpp"):
        assert {check for file, _, check in joined if file == name} >= EXPECTED
    assert ("shared.hpp", "6:32", "modernize-use-nullptr") in joined
