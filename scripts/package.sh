#!/bin/bash
# Makes the wheel and the tarball on Debian 12: package.sh [FOLDER]. They go to dist/ by default.
set -euo pipefail
if [[ $# -gt 1 || ${1:-} == -* ]]; then
  echo "Usage: scripts/package.sh [FOLDER]" >&2
  exit 2
fi
output=$(realpath -m -- "${1:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${BUILD_PACKAGES[@]}" python3-venv
install_python_packages scripts/package-requirements.txt
export PATH=$PWD/.venv/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# These libraries are compiled in or bundled, and their licences ask for a notice.
mkdir -p build-wheel/licenses
for package in libcpuinfo0 libflatbuffers-dev libprotozero-dev libpthreadpool-dev libxnnpack-dev \
  nlohmann-json3-dev; do
  cp "/usr/share/doc/$package/copyright" "build-wheel/licenses/$package.txt"
done

# Each program and plugin gets a private C++ runtime, so a vendor's plugin may use any other. That
# runtime allocates a pool whenever it is loaded, so a plugin is never unloaded.
static="-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,--gc-sections"
# The compiler's arguments are those of the preset, so ccache has the objects of build/.
CC=cc CXX=c++ CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  CCACHE_BASEDIR=$PWD CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
  pip wheel --no-build-isolation --no-deps --wheel-dir "$work/built" . \
  --config-settings build-dir=build-wheel \
  --config-settings "wheel.license-files=build-wheel/licenses/*" \
  --config-settings cmake.define.TOOLKIT_WERROR=ON \
  --config-settings cmake.define.Boost_USE_STATIC_LIBS=ON \
  --config-settings "cmake.define.CMAKE_EXE_LINKER_FLAGS=$static" \
  --config-settings "cmake.define.CMAKE_MODULE_LINKER_FLAGS=$static,-z,nodelete"

# This copies XNNPACK's libraries into the prefix, which is then the whole of the tarball.
auditwheel repair --lib-sdir /prefix/lib/toolkit/bundled --wheel-dir "$work" "$work"/built/*.whl
pip install --quiet --no-deps --no-compile --root-user-action ignore --target "$work/site" \
  "$work"/*.whl
prefix=$work/site/toolkit_nn/prefix
name=$("$prefix/bin/toolkit" --version | tr ' ' -)-linux-$(uname -m)
ln -s libtoolkit_session.so.0 "$prefix/lib/libtoolkit_session.so"
cp -r build-wheel/licenses "$prefix/share/doc/toolkit"
mv "$prefix" "$work/$name"
tar -czf "$work/$name.tar.gz" -C "$work" --owner=0 --group=0 --sort=name "$name"

mkdir -p "$output"
mv --verbose "$work"/*.whl "$work/$name.tar.gz" "$output"
