# shellcheck shell=bash
# Completion for warpheap, whose commands and options it takes from --help.
_warpheap() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word != = ]] || word=
  COMPREPLY=()
  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]] || return 0
  case $previous in
    --check) choices='basic leaks full' ;;
    --profile-mode) choices='counts coverage off' ;;
    --format) choices='html pprof lcov perfetto' ;;
    *)
      if ((COMP_CWORD == 1)); then
        choices="--help --version $("$1" --help | sed -n 's/^Usage: warpheap \([a-z]*\) .*/\1/p')"
      elif [[ $word == -* ]]; then
        choices="--help $("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -o '^  --[a-z-]*')"
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _warpheap warpheap
