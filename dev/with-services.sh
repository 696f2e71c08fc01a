#!/usr/bin/env bash
# Runs a command beside a new Kafka broker, S3 server and Azurite on loopback, and stops them after it.
#
#   with-services.sh CMD...
#
# CMD finds them in RTQ_TEST_KAFKA, RTQ_TEST_S3 and RTQ_TEST_AZURE. The settings of their scripts apply;
# the default ports are 19192, 18433 and 18733, so that servers started by hand are left alone.
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"
(($#)) || usage

kafka() { KAFKA_PORT=${KAFKA_PORT:-19192} "$dev/kafka.sh" "$@"; }
s3() { S3_PORT=${S3_PORT:-18433} "$dev/s3.sh" "$@"; }
azurite() { AZURITE_PORT=${AZURITE_PORT:-18733} "$dev/azurite.sh" "$@"; }

down() {
  kafka down
  s3 down
  azurite down
}

# A run that was killed leaves its servers behind.
down
on_exit down
RTQ_TEST_KAFKA=$(kafka up)
RTQ_TEST_S3=$(s3 up)
RTQ_TEST_AZURE=$(azurite up)
export RTQ_TEST_KAFKA RTQ_TEST_S3 RTQ_TEST_AZURE
"$@"
