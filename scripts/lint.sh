#!/bin/bash
# Checks formatting, lint and types. Needs the build/ and .venv/ that scripts/test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

folders=(api apps core plugins sdk tests)

find "${folders[@]}" -regex '.*\.\(c\|h\|cpp\|hpp\)' -print0 |
  xargs -0 clang-format-19 --dry-run --Werror
.venv/bin/ruff check --quiet
.venv/bin/ruff format --check --quiet
.venv/bin/mypy

# Last, since it takes minutes. Headers are checked through the sources that include them.
find "${folders[@]}" -regex '.*\.\(c\|cpp\)' -print0 |
  xargs -0 .venv/bin/python scripts/tidy.py build
