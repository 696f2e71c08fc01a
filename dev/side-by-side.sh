#!/usr/bin/env bash
# Runs targets of the Makefile at the same time, and fails if any of them does. Each line of output
# starts with its target's name, and timings.sh records each target as a phase.
#
#   side-by-side.sh TARGET...
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"
(($#)) || usage
cd "$dev/.."

labelled() {
  set -o pipefail
  # The reader outlives Ctrl-C, so that a target can still take its servers down.
  dev/timings.sh phase "$1" make --no-print-directory "$1" 2>&1 | (
    trap '' INT
    while IFS= read -r line; do printf '[%s] %s\n' "$1" "$line"; done
  )
}
export -f labelled

# A job started with & would ignore Ctrl-C.
# shellcheck disable=SC2016
printf '%s\n' "$@" | xargs -n 1 -P "$#" bash -c 'labelled "$0"' || die "not all of these passed: $*"
