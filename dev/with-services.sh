#!/usr/bin/env bash
# Runs a command beside a new Kafka broker and S3 server on loopback, and stops them after it.
#
#   with-services.sh CMD...
#
# CMD finds them in RTQ_TEST_KAFKA and RTQ_TEST_S3. The settings of kafka.sh and s3.sh apply; the
# default ports are 19192 and 18433, so that servers started by hand are left alone.
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"
(($#)) || usage

kafka() { KAFKA_PORT=${KAFKA_PORT:-19192} "$dev/kafka.sh" "$@"; }
s3() { S3_PORT=${S3_PORT:-18433} "$dev/s3.sh" "$@"; }

down() {
  kafka down
  s3 down
}

# A run that was killed leaves its servers behind.
down
on_exit down
RTQ_TEST_KAFKA=$(kafka up)
RTQ_TEST_S3=$(s3 up)
export RTQ_TEST_KAFKA RTQ_TEST_S3
"$@"
