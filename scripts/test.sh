#!/bin/bash
# Installs what the tests need on Debian 12, builds everything, then runs every test and linter.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
install_python_packages tests/requirements.txt

build -DTOOLKIT_BUILD_TESTS=ON -DTOOLKIT_WERROR=ON
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)"
TOOLKIT_BUILD_DIR=$PWD/build .venv/bin/pytest --numprocesses "$(nproc)"
scripts/fuzz.sh quick
scripts/lint.sh
echo "All tests and linters passed."
