#!/usr/bin/env bash
# A real multi-node Kubernetes cluster on one Linux machine, without Docker or a network.
#
#   cluster.sh up [NODES]       start it (default 2 nodes; needs root)
#   cluster.sh up 0             only the control plane, on loopback (any user)
#   cluster.sh down             stop it and delete its state
#   cluster.sh exec CMD...      run CMD on the cluster's network, with KUBECONFIG set
#   cluster.sh load IMAGE.tar   import an image into every running node
#   cluster.sh kill-node N      cut the power to node-N
#   cluster.sh start-node N     start node-N again, or add it
#   cluster.sh on-node N CMD... run CMD on node-N's network
#   cluster.sh pids POD_UID     print the ids, as this machine knows them, of a pod's processes
#   cluster.sh host             print the address at which pods reach servers started with exec
#   cluster.sh check            say why nodes can't run on this machine, if they can't
#   cluster.sh cgroup-version   print v1 or v2, whichever nodes would use
#   cluster.sh image NAME ROOTFS IMAGE.tar [ENTRYPOINT...]   pack a directory as an image
#
#   CLUSTER_STATE       state directory, made by up and deleted by down (default: under the cache)
#   CLUSTER_CNI_BIN     directory of the CNI plugins (default: where Debian puts them)
#   CLUSTER_NODE_CPUS   CPUs that each node advertises (default 32)
#   CLUSTER_API_PORT    port of the API server (default 6443)
#
# The control plane and each node have their own network, mount, PID and cgroup namespaces,
# joined by a bridge that has no route out. With nodes, a server started with `exec` is
# reachable from pods at $CLUSTER_HOST and is stopped by `down`.
set -euo pipefail
# shellcheck source=dev/env.sh
source "$(dirname "$0")/env.sh"

self=$dev/cluster.sh
port=${CLUSTER_API_PORT:-6443}
cni_bin=${CLUSTER_CNI_BIN:-/usr/lib/cni}
node_cpus=${CLUSTER_NODE_CPUS:-32}

readonly lan=10.200.0 pods=10.244 services=10.96.0
readonly hub=$lan.254 pause=localhost/pause:local

# shellcheck source=dev/cluster/credentials.sh
source "$dev/cluster/credentials.sh"
# shellcheck source=dev/cluster/images.sh
source "$dev/cluster/images.sh"
# shellcheck source=dev/cluster/cgroups.sh
source "$dev/cluster/cgroups.sh"
# shellcheck source=dev/cluster/machines.sh
source "$dev/cluster/machines.sh"
# shellcheck source=dev/cluster/control-plane.sh
source "$dev/cluster/control-plane.sh"
# shellcheck source=dev/cluster/nodes.sh
source "$dev/cluster/nodes.sh"

await() {
  local what=$1 deadline=$((SECONDS + 240))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || [[ -s $state/exited ]]; then
      tail -n 5 "$state"/log/*.log >&2
      die "gave up waiting for $what; logs are in $state/log until 'down'"
    fi
    sleep 0.2
  done
}

enter_network() {
  export CLUSTER_STATE=$state KUBECONFIG=$pki/admin.conf KUBECACHEDIR=$state/cache CLUSTER_HOST=127.0.0.1
  isolated || exec "$@"
  CLUSTER_HOST=$hub
  join_cgroup exec
  exec nsenter -t "$(leader control)" --net "$@"
}

on_network() { (enter_network "$@"); }

require_up() { running control || die "the cluster is not up"; }

check() {
  [[ $(uname) == Linux ]] || die "nodes need Linux"
  ((EUID == 0)) || die "nodes need root"
  grep -qE '^ *0 +0 +4294967295$' /proc/self/uid_map || die "nodes need the machine's root, not a user namespace's"
  unshare --net --mount true 2>/dev/null || die "nodes need the right to make namespaces"
  check_cgroups
}

up() {
  local nodes=${1:-2} n
  [[ $nodes == 0 ]] || check_node_number "$nodes"
  [[ $node_cpus =~ ^[1-9][0-9]*$ ]] || die "CLUSTER_NODE_CPUS must be a positive number"
  [[ ! -e $state ]] || die "$state already exists; run 'down' first"
  if ((nodes)); then
    check
    [[ ! $state =~ ^/(run|var/lib|var/log)/ ]] || die "nodes mount over ${BASH_REMATCH[0]}; put CLUSTER_STATE elsewhere"
    install_tools nodes
  else
    install_tools control-plane
  fi

  mkdir -p "${state%/*}/"
  mkdir -m 700 "$state" "$state/log" "$pki"
  touch "$state/.cluster"
  if ((nodes)); then
    echo "https://$hub:$port" >"$state/url"
    make_cgroups
    make_pause_image
  else
    echo "https://127.0.0.1:$port" >"$state/url"
  fi
  make_pki
  boot control
  for ((n = 1; n <= nodes; n++)); do boot_node "$n"; done
  await "the controllers" on_network kubectl get serviceaccount/default configmap/kube-root-ca.crt
  for ((n = 1; n <= nodes; n++)); do await "node-$n" node_ready "$n"; done
}

down() {
  [[ -e $state ]] || return 0
  [[ -f $state/.cluster ]] || die "$state was not made by 'up'; leaving it alone"
  if isolated; then
    [[ $'\n'$(members "")$'\n' != *$'\n'$$$'\n'* ]] || die "'down' cannot run under 'exec'"
    record_server nodes-and-control-plane "$(machines_cpu_seconds)"
    remove_cgroup ""
  elif running control; then
    local group
    group=$(leader control)
    # shellcheck disable=SC2046
    record_server control-plane "$(cpu_seconds $(pgrep --pgroup "$group"))"
    kill -KILL -- "-$group"
    while pgrep --pgroup "$group" --runstates R,S,D >/dev/null; do sleep 0.1; done
  fi
  # The marker goes last, so that a 'down' that was cut short can be run again.
  rm -rf --one-file-system "${state:?}"/* "$state"
}

kill_node() {
  check_node_number "$@"
  running "node-$1" || die "node-$1 is not running"
  # The link goes first so that peers see silence, as after a power cut, and not closed connections.
  on_network ip link delete "node-$1"
  remove_cgroup "node-$1"
}

start_node() {
  check_node_number "$@"
  isolated || die "a cluster started with 'up 0' cannot have nodes"
  ! running "node-$1" || die "node-$1 is already running"
  boot_node "$1"
  await "node-$1" node_ready "$1"
}

on_node() {
  check_node_number "$@"
  running "node-$1" || die "node-$1 is not running"
  exec nsenter -t "$(leader "node-$1")" --net "${@:2}"
}

pod_pids() {
  [[ ${1:-} =~ ^[0-9a-f-]{36}$ ]] || die "expected a pod's UID"
  local root
  root=$(awk '$1 == "pids" || $1 == "unified" {print $2}' "$state/cgroups")
  find "$root" -path "*/pod$1/*" -name cgroup.procs -exec cat {} + 2>/dev/null || true
}

command=${1:-}
shift || true
case $command in
  check) check; exit ;;
  cgroup-version) if cgroup_v2; then echo v2; else echo v1; fi; exit ;;
  host) echo "$hub"; exit ;;
  image) image "$@"; exit ;;
esac

state=$(realpath -m "${CLUSTER_STATE:-$cache/run/cluster}")
pki=$state/pki

case $command in
  up) up "$@" ;;
  down) down ;;
  exec) require_up; (($#)) || usage; enter_network "$@" ;;
  load) require_up; load "$@" ;;
  kill-node) require_up; kill_node "$@" ;;
  start-node) require_up; start_node "$@" ;;
  on-node) require_up; on_node "$@" ;;
  pids) require_up; pod_pids "$@" ;;
  _init) export KUBECACHEDIR=$state/cache; init "$@" ;;
  *) usage ;;
esac
