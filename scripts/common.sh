# shellcheck shell=bash
# Sourced by the scripts beside it, which then run in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034 # for the sourcing scripts
{
  base_packages=(ninja-build pkg-config libdw-dev valgrind libjansson-dev zlib1g-dev
    libprotobuf-c-dev protobuf-c-compiler)
  test_packages=(make libcmocka-dev libxxhash-dev python3 gdb libclang-rt-19-dev openmpi-bin chromium chromium-driver
    python3-selenium golang-go lcov groff-base libboost-context-dev dpkg-dev git)
  openmp_packages=(clang-19 clang-tools-19 lld-19 llvm-19 llvm-19-dev libomp-19-dev)
  hip_packages=(hipcc libamdhip64-dev rocm-device-libs lld-15 llvm-15 llvm-15-dev clang-tools-15 file)
}

# install_missing PACKAGE...: from Debian's archive. On other systems it leaves the installing to the user.
install_missing() {
  local missing=() as_root=()
  command -v dpkg-query >/dev/null || return 0
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# configure FOLDER CMAKE_ARGUMENTS...: shows only which back ends are built, unless it fails.
configure() {
  local said
  said=$(cmake -G Ninja -B "$@" 2>&1) || {
    echo "$said" >&2
    return 1
  }
  sed -n 's/^-- warpheap: //p' <<<"$said"
}

has_nvidia_gpu() { nvidia-smi -L >/dev/null 2>&1; }
