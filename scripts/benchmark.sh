#!/bin/bash
# Installs the peers on Debian 12, builds, and compares Toolkit with them. Arguments: .tflite files.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

(
  cd "$root"
  source scripts/common.sh
  install_packages "${BUILD_PACKAGES[@]}" python3-venv time
  install_python_packages tests/benchmarks/requirements.txt
  [[ -n ${TOOLKIT_BUILD_DIR:-} ]] || build
) >&2

PYTHONPATH=$root/tests exec "$root/.venv/bin/python" "$root/tests/benchmarks/peers.py" "$@"
