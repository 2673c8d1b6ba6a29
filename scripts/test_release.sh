#!/bin/bash
# Runs tests/release on Debian 12, as root and with micromamba on PATH. The arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" debootstrap
install_python_packages tests/requirements.txt
.venv/bin/pytest tests/release --durations 5 "$@"
