#!/bin/bash
# Installs what the tests need on Debian 12, builds everything, then runs every test and linter.
# --quick leaves out the slow tests and the fuzzers, and lints only the files that have changed.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

if [[ $# -gt 1 || ${1:---quick} != --quick ]]; then
  echo "Usage: scripts/test.sh [--quick]" >&2
  exit 2
fi

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
declare -A processes

# Runs a command with the time that the foreground leaves over, so that no core is idle. Ctrl-C
# stops it too.
start() {
  local name=$1
  shift
  env --default-signal=INT nice -n 19 "$@" &>"$logs/$name" &
  processes[$name]=$!
}

failed=()
finish() {
  wait "${processes[$1]}" || failed+=("$1")
  printf '\n== %s\n' "$1"
  cat "$logs/$1"
}

install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
install_python_packages tests/requirements.txt &
installation=$!
build || failed+=(build)
wait $installation || failed+=("pip install")

export TOOLKIT_BUILD_DIR=$PWD/build
pytest=(.venv/bin/pytest --numprocesses "$(nproc)" --dist worksteal --durations 10)
if ((${#failed[@]} == 0)); then
  start "unit tests" ctest --preset default
  if [[ ${1:-} == --quick ]]; then
    start linters scripts/lint.sh --changed
    pytest+=(-m "not slow")
  else
    start linters scripts/lint.sh
    start fuzzers scripts/fuzz.sh quick
  fi
  "${pytest[@]}" || failed+=("end-to-end tests")
  for name in "${!processes[@]}"; do finish "$name"; done
fi

if ((${#failed[@]} > 0)); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
elif [[ ${1:-} == --quick ]]; then
  echo "The quick tests passed."
else
  echo "All tests and linters passed."
fi
