# shellcheck shell=bash
# Sourced by the tests that use the emulator as a user does, from a moved install. Their argument is the build folder.
sources=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=test/install/common.sh
source "$sources/../../install/common.sh"
use_package warpheap-emu
ulimit -c 0

# run STATUS COMMAND...: sets `said`. STATUS is a pattern.
run() {
  local status=0
  last=${*:2}
  said=$(timeout 300 "${@:2}" 2>&1) || status=$?
  [[ $status =~ ^($1)$ ]] || fail "$last: status $status: $said"
}

# says PATTERN...: some line of the last run matches each.
says() {
  for pattern in "$@"; do
    grep -qE -- "$pattern" <<<"$said" || fail "$last did not say /$pattern/: $said"
  done
}

is_silent() { [[ -z $said ]] || fail "$last said: $said"; }

# line FILE TAG: "FILE:NUMBER" of the line that has the comment /* line: TAG */.
line() { echo "$1:$(grep -n "line: $2 " "$sources/$1" | cut -d: -f1)"; }
at() { line mistakes.c "$1"; }
