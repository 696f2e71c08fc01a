#!/usr/bin/env bash
# Writes the CRD that RTQ_BIN prints to crds/ and to the chart, and its fields to docs/resource.md.
#
#   generate-crd.sh [--check]
#
#   --check   write nothing, and fail if any of the three is stale
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"

[[ $# == 0 || $* == --check ]] || usage
[[ -n ${RTQ_BIN:-} ]] || die "set RTQ_BIN to the rtq binary, or run 'make generate'"
check=${1:-}
install_tools python

crd=$("$RTQ_BIN" crd)
notice="Generated from crates/rtq-api by \`make generate\`."
# In the chart it is a template, as Helm never upgrades what is in a chart's crds/. The annotation
# keeps an uninstall from deleting the CRD, and with it every query.
kept=${crd/$'\nmetadata:\n'/$'\nmetadata:\n  annotations:\n    helm.sh/resource-policy: keep\n'}
reference=$("$cache/venv/bin/python" "$dev/resource_reference.py" <<<"$crd")

emit() {
  if [[ -z $check ]]; then
    printf '%s\n' "$2" >"$dev/../$1"
  elif [[ $2 != "$(<"$dev/../$1")" ]]; then
    die "$1 is stale; run 'make generate'"
  fi
}

emit crds/realtimequeries.rtq.dev.yaml "# $notice"$'\n'"$crd"
emit charts/rtq/templates/crd.yaml "# $notice"$'\n'"$kept"
emit docs/resource.md "<!-- $notice -->"$'\n'"$reference"
