#!/usr/bin/env bash
# Records where the time of the tests goes.
#
#   timings.sh report CMD...       run CMD, and then print a summary of what was recorded under it
#   timings.sh phase NAME CMD...   run CMD, and record its wall time and CPU time
#
# 'report' empties the folder reports/ of the cache, and passes it on as RTQ_REPORTS. Without that
# variable nothing is recorded. If NAME ends in a slash, the name of CMD's program is added to it.
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"

# The CPU time that all of this machine's processes have used, in seconds.
machine_cpu() {
  awk -v hz="$(getconf CLK_TCK)" '/^cpu / {print ($2 + $3 + $4 + $7 + $8) / hz}' /proc/stat 2>/dev/null || echo 0
}

phase() {
  local name=$1 began before status=0 times TIMEFORMAT='%R %U %S'
  shift
  # Cargo adds a hash to the name of each test binary.
  if [[ $name == */ ]]; then name+=${1##*/} name=${name%-*}; fi
  began=$(date +%s) before=$(machine_cpu)
  # Only the output of 'time' is captured.
  { times=$({ time "$@" >&3 2>&4 3>&- 4>&-; } 2>&1) || status=$?; } 3>&1 4>&2
  echo "$name $began ${times##*$'\n'} $before $(machine_cpu) $status" | tr , . >>"$RTQ_REPORTS/phases"
  return $status
}

report() {
  export RTQ_REPORTS=$cache/reports
  rm -rf "$RTQ_REPORTS"
  mkdir -p "$RTQ_REPORTS"
  local status=0
  phase total "$@" || status=$?
  python3 "$dev/timings.py" "$RTQ_REPORTS" | tee "$RTQ_REPORTS/summary.txt"
  return $status
}

case ${1:-} in
  report) (($# > 1)) || usage; [[ -z ${RTQ_REPORTS:-} ]] || exec "${@:2}"; report "${@:2}" ;;
  phase) (($# > 2)) || usage; [[ -n ${RTQ_REPORTS:-} ]] || exec "${@:3}"; phase "${@:2}" ;;
  *) usage ;;
esac
