#!/usr/bin/env bash
# A private Azure Blob Storage emulator (Azurite) on loopback, which keeps its data in memory. It
# has the account "rtq", whose key is "rtq-secret" in base64, and in that the container "rtq".
#
#   azurite.sh up     start it, and print its URL
#   azurite.sh down   stop it
#
#   AZURITE_PORT    its port (default 18533)
#   AZURITE_STATE   folder for its log (default: under the cache, by port)
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"
# shellcheck source=dev/process.sh
source "$dev/process.sh"

readonly host=127.0.0.1 secret=rtq-secret
port=${AZURITE_PORT:-18533}
state=${AZURITE_STATE:-$cache/run/azurite-$port}
[[ $state == /* ]] || state=$PWD/$state
url=http://$host:$port

# Signed by the Shared Key scheme, whose twelve lines of standard headers are all empty here.
create_container() {
  local date signature version=2023-11-03
  date=$(LC_ALL=C date -u '+%a, %d %b %Y %H:%M:%S GMT')
  signature=$(printf 'PUT\n\n\n\n\n\n\n\n\n\n\n\nx-ms-date:%s\nx-ms-version:%s\n/rtq/rtq/rtq\nrestype:container' \
    "$date" "$version" | openssl dgst -sha256 -hmac "$secret" -binary | base64)
  curl --silent --fail --noproxy '*' --max-time 30 --request PUT --header "x-ms-date: $date" \
    --header "x-ms-version: $version" --header "Authorization: SharedKey rtq:$signature" \
    "$url/rtq/rtq?restype=container"
}

up() {
  install_tools azure
  require_free_port "$host" "$port"
  make_state "$state"
  cd "$state"
  AZURITE_ACCOUNTS=rtq:$(printf %s "$secret" | base64) spawn "$state/azurite" azurite-blob \
    --blobHost "$host" --blobPort "$port" --inMemoryPersistence --silent --skipApiVersionCheck --disableTelemetry
  await_ready "$state/azurite" create_container
  echo "$url"
}

case ${1:-} in
  up) up ;;
  down) remove_state "$state" ;;
  *) usage ;;
esac
