#!/usr/bin/env bash
# Runs a command on the network of a new three-node cluster that has Kafka (two brokers) and S3
# beside it, and takes it all down afterwards.
#
#   with-cluster.sh [--keep] CMD...
#
#   --keep   use the cluster if it is up, and leave it up; 'cluster.sh down' stops everything
#
# CMD gets KUBECONFIG, RTQ_TEST_KAFKA and RTQ_TEST_S3, and the settings with which kafka.sh, s3.sh
# and cluster.sh act on these servers. Clusters with different CLUSTER_STATE run side by side.
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"

keep=
if [[ ${1:-} == --keep ]]; then keep=1 && shift; fi
(($#)) || usage

cluster() { "$dev/cluster.sh" "$@"; }

up() {
  say "starting a Kubernetes cluster of three nodes, with cgroup $(cluster cgroup-version)"
  "$dev/timings.sh" phase cluster-start "$dev/cluster.sh" up 3
  say "starting Kafka and S3"
  cluster exec "$dev/kafka.sh" up 2 >/dev/null &
  cluster exec "$dev/s3.sh" up >/dev/null
  wait $!
  touch "$CLUSTER_STATE/services"
}

down() {
  "$dev/kafka.sh" down
  "$dev/s3.sh" down
  cluster down
}

cluster check
CLUSTER_STATE=$(realpath -m "${CLUSTER_STATE:-$cache/run/cluster}")
host=$(cluster host)
export CLUSTER_STATE KAFKA_HOST=$host KAFKA_PORT=9092 KAFKA_STATE=$CLUSTER_STATE/kafka
# SeaweedFS names sockets in /tmp after its ports, so each cluster's must differ.
export S3_HOST=$host S3_PORT=$((10000 + $(cksum <<<"$CLUSTER_STATE" | cut -d' ' -f1) % 900 * 8)) S3_STATE=$CLUSTER_STATE/s3
export RTQ_TEST_KAFKA=$host:9092,$host:9094 RTQ_TEST_S3=http://$host:$S3_PORT

[[ -n $keep ]] || on_exit down
if [[ -z $keep || ! -f $CLUSTER_STATE/services ]] || ! cluster exec true 2>/dev/null; then
  down
  up
fi
cluster exec "$@"
