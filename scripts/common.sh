# Sourced by the other scripts, from the root of the checkout.

BUILD_PACKAGES=(
  g++ cmake ninja-build ccache
  libboost-dev libboost-program-options-dev
  libflatbuffers-dev flatbuffers-compiler nlohmann-json3-dev libprotozero-dev
  libxnnpack-dev libpthreadpool-dev
)
TEST_PACKAGES=(
  doctest-dev clang-format-19 clang-tidy-22 python3-venv chromium
  gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm
  gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf qemu-system-misc
  dpkg-dev file git make man-db zsh
  clang-14 clang-19 libclang-rt-19-dev arduino-builder
)

# Leaves apt and sudo alone when every package is there.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Into .venv, from a file of requirements.
install_python_packages() {
  [[ -x .venv/bin/pip ]] || /usr/bin/python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check -r "$1"
}

# The arguments go to CMake. Every script builds with the same flags, so none compiles again what
# another has.
build() {
  CMAKE_GENERATOR=Ninja cmake --preset default --log-level=WARNING "$@" >/dev/null &&
    cmake --build --preset default --parallel "$(nproc)"
}

# Takes a folder, an optimisation flag and CMake targets. Its programs have the sanitizers, and
# report their coverage to libFuzzer.
build_for_fuzzing() {
  local folder=$1 optimise=$2
  shift 2
  CC=clang-19 CXX=clang++-19 cmake -S . -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE=Fuzz \
    -DTOOLKIT_PRECOMPILE=ON -DXNNPACK_LIBRARY=OFF -DCMAKE_C_FLAGS="$optimise" \
    -DCMAKE_CXX_FLAGS="$optimise -D_GLIBCXX_ASSERTIONS -Wno-deprecated-declarations" \
    -DTOOLKIT_SANITIZE=address,undefined,fuzzer-no-link >/dev/null &&
    cmake --build "$folder" --parallel "$(nproc)" --target "$@"
}
