# shellcheck shell=bash
_berth() {
  mapfile -t COMPREPLY < <(berth --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _berth berth
