#!/bin/bash
# Installs the peers on Debian 12, builds, and compares Toolkit with them.
# With TOOLKIT_SHARED_DIR and no arguments, it writes the tables of docs/figures.md and its full page.
# With --timings or .tflite files, it prints a comparison with times on this machine.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

(
  cd "$root"
  source scripts/common.sh
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" time
  install_python_packages tests/benchmarks/requirements.txt
  [[ -n ${TOOLKIT_BUILD_DIR:-} ]] || build
) >&2

program=peers
[[ $# -gt 0 || -z ${TOOLKIT_SHARED_DIR:-} ]] || program=figures
PYTHONPATH=$root/tests exec "$root/.venv/bin/python" "$root/tests/benchmarks/$program.py" "$@"
