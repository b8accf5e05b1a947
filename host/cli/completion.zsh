#compdef warpheap
local -a results=('--json=[also write the report as JSON]:file:_files' '--profile=[write a heap profile]:file:_files')
local -a tables=('--json[print JSON]' '--top=[rows in each table]:rows:')
local output=({-o+,--output=}'[the file to write]:file:_files') profiles='*:profile:_files'

if ((CURRENT == 2)); then
  compadd -- run peek report diff merge export --help --version
  return
fi
shift words
((CURRENT--))
case $words[1] in
  run)
    _arguments -S --help $results '--check=[what to find]:level:(basic leaks full)' \
      '--profile-mode=[what to record]:mode:(counts coverage off)' \
      '--suppressions=[findings to leave out]:file:_files' '*::program:_normal'
    ;;
  peek) _arguments --help $results ':process:_pids' ;;
  report | diff) _arguments --help $tables $profiles ;;
  merge) _arguments --help $output $profiles ;;
  export) _arguments --help $output '--format=[what to convert to]:format:(html pprof lcov perfetto)' $profiles ;;
esac
