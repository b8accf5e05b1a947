# shellcheck shell=bash
# Sourced by the tests of a moved install. Their first argument is the build folder.
set -euo pipefail

build=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix "$work/first" >/dev/null
mv first moved
PKG_CONFIG_PATH=$(dirname "$(find "$work/moved" -name 'warpheap-*.pc' -print -quit)")
export PKG_CONFIG_PATH

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# use_package NAME: sets `flags` to what pkg-config gives for it.
use_package() {
  # shellcheck disable=SC2034 # for the sourcing script
  read -ra flags <<<"$(pkg-config --cflags --libs "$1")"
}

# build_project BACK_END CMAKE_ARGUMENTS...: builds project/app with find_package.
build_project() {
  cmake -S "$here/project" -B project -DCMAKE_PREFIX_PATH="$work/moved" -DBACK_END="$1" "${@:2}" >/dev/null
  cmake --build project >project.log 2>&1 || fail "$(cat project.log)"
}

# prints TEXT COMMAND...: the command succeeds, and prints that and nothing else.
prints() {
  local said
  said=$("${@:2}" 2>&1) || fail "${*:2}: $said"
  [[ $said == "$1" ]] || fail "${*:2} printed: $said"
}

# fits_the_stack_reserve LOG: of nvlink's figures for kernels that do little but call the heap.
fits_the_stack_reserve() {
  local deepest reserve
  deepest=$(grep -oE '[0-9]+ stack,' "$1" | sort -n | tail -n1 | cut -d' ' -f1)
  reserve=$(sed -n 's/.* WH_STACK_RESERVE = \(.*\);/\1/p' "$here/../../host/runtime/driver.h")
  ((deepest <= reserve)) || fail "the heap's calls need $deepest bytes of stack, and $reserve are reserved"
}

# loses_constructors PROGRAM: at random, clang 19 emits the kernels that run global constructors and destructors as plain
# functions, with or without us.
loses_constructors() { grep -qE '\.func nvptx.device.(init|fini)' "$1"; }
