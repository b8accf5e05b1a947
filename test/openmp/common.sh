# shellcheck shell=bash
# Sourced by the OpenMP tests. Their arguments begin with the build folder and the folder of clang 19.
# shellcheck source=test/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../install/common.sh"
tools=$2
sources=$here/../openmp
use_package warpheap-openmp
read -ra compile_flags <<<"$(pkg-config --cflags warpheap-openmp)"

# quietly COMMAND...: shows its output only if it fails.
quietly() { "$@" >said 2>&1 || fail "$*: $(cat said)"; }

# build_cases FLAGS...: builds ./cases a file at a time.
build_cases() {
  for file in main.c heap.c sharing.c; do
    quietly "$tools/clang" -Wall -Wextra -Werror "$@" "${compile_flags[@]}" -c "$sources/$file"
  done
  for _ in {1..20}; do
    quietly "$tools/clang++" "$@" "$sources/objects.cpp" main.o heap.o sharing.o "${flags[@]}" -o cases
    loses_constructors cases || break
  done
}

# use_nvidia CUDA_ROOT LAUNCHER...: the launcher is a simulator, `env` for a GPU, or nothing to only build.
use_nvidia() {
  # shellcheck disable=SC2034 # for the sourcing script
  nvidia=(--offload-arch=sm_90 "--cuda-path=$1" -Wno-unknown-cuda-version -gline-tables-only)
  launcher=("${@:2}")
  simulated=$((${#launcher[@]} > 0))
  [[ ${launcher[0]-} != env ]] || simulated=0
  ((!simulated)) || launcher+=(--stats "$work/stats")
  export OMP_TARGET_OFFLOAD=mandatory
}

# says PATTERN COMMAND...: whether it succeeds or not.
says() {
  { "${@:2}" >said 2>&1; } 2>/dev/null || true
  [[ $(<said) =~ $1 ]] || fail "${*:2} printed: $(cat said)"
}
