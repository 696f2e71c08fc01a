# shellcheck shell=bash
# Sourced by the scripts here: where tools and state live, and how to fail and to wait.

dev=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rtq
# install.sh links a program into $cache/bin only when the one on PATH is missing or won't do.
export PATH=$cache/bin:$PATH:/usr/sbin:/sbin

say() { echo "${0##*/}: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the comment that opens the running script.
usage() {
  sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

has() { command -v "$1" >/dev/null; }

# within SECONDS CMD...: succeeds as soon as CMD does, and fails when the time is up.
within() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

# on_exit CMD: runs CMD however the script ends, and lets no second Ctrl-C cut it short.
on_exit() {
  # shellcheck disable=SC2064
  trap "trap '' INT TERM HUP; $1" EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
}

# record_server NAME SECONDS: adds a server's CPU time to the summary of timings.sh, if one is being kept.
record_server() { if [[ -d ${RTQ_REPORTS:-} && -n $2 ]]; then echo "$1 $2" >>"$RTQ_REPORTS/servers"; fi; }

# cpu_seconds PID...: what these have used, with the children that they have waited for.
cpu_seconds() {
  local pid
  for pid; do cat "/proc/$pid/stat" 2>/dev/null || true; done |
    awk -v hz="$(getconf CLK_TCK)" '{sub(/.*\) /, ""); ticks += $12 + $13 + $14 + $15} END {print int(ticks / hz)}'
}

install_tools() { "$dev/install.sh" "$@"; }
