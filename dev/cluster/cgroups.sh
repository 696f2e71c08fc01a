# shellcheck shell=bash disable=SC2154
# The cluster's cgroups, v1 or v2. Part of cluster.sh, which sets its variables.
# $state/cgroups has a line for each hierarchy: its controllers, or "unified", and the cluster's folder in it.

readonly cgroup_root=/sys/fs/cgroup

cgroup_v2() { [[ -f $cgroup_root/cgroup.controllers ]]; }

check_cgroups() {
  local controller writable=$cgroup_root/pids
  if cgroup_v2; then
    writable=$cgroup_root
    for controller in cpu cpuset memory pids; do
      grep -qw "$controller" "$cgroup_root/cgroup.controllers" || die "nodes need the cgroup controller $controller"
    done
  fi
  [[ -w $writable ]] || die "nodes need the right to make cgroups in $writable"
}

make_cgroups() {
  local name
  name=cluster-$(sha256sum <<<"$state" | cut -c-8)
  if cgroup_v2; then make_v2_cgroup "$name"; else make_v1_cgroups "$name"; fi
}

# The subtree hangs below the caller's own cgroups, so whatever limits the caller limits the cluster.
make_v1_cgroups() {
  local controllers path dir file
  while IFS=: read -r _ controllers path; do
    [[ -n $controllers ]] || continue
    dir=$cgroup_root/${controllers#name=}${path%/}/$1
    echo "$controllers $dir" >>"$state/cgroups"
    mkdir -p "$dir"
    # By default the whole cluster would weigh as much as one busy process beside it.
    if [[ -f $dir/cpu.shares ]]; then echo 8192 >"$dir/cpu.shares"; fi
    if [[ $controllers == cpuset ]]; then
      for file in cpuset.cpus cpuset.mems; do cat "$dir/../$file" >"$dir/$file"; done
      echo 1 >"$dir/cgroup.clone_children"
    fi
  done </proc/self/cgroup
}

# The caller's own cgroup holds processes that are not ours to move, so the subtree hangs from the root.
make_v2_cgroup() {
  local dir=$cgroup_root/$1
  echo "unified $dir" >"$state/cgroups"
  enable_controllers "$cgroup_root"
  mkdir -p "$dir"
  enable_controllers "$dir"
  echo 800 >"$dir/cpu.weight"
}

# In v2, a cgroup can give controllers to its children only if it holds no process itself, so its
# processes move to the child "system". The machine's root, which has no cgroup.type, is exempt,
# but a container's is not.
enable_controllers() {
  within 60 try_enabling_controllers "$1" || die "could not enable the controllers of $1"
}

# Fails if a process forked while the others were being moved.
try_enabling_controllers() {
  local pids pid controllers
  mapfile -t pids <"$1/cgroup.procs"
  if [[ -f $1/cgroup.type ]]; then
    for pid in "${pids[@]}"; do
      mkdir -p "$1/system"
      echo "$pid" >"$1/system/cgroup.procs" || true
    done
  fi
  read -ra controllers <"$1/cgroup.controllers"
  echo "${controllers[@]/#/+}" >"$1/cgroup.subtree_control"
}

# Mounted inside the node's cgroup namespace, each hierarchy shows the node's subtree as its root.
mount_node_cgroups() {
  local controllers dir
  if grep -q '^unified ' "$state/cgroups"; then
    mount -t cgroup2 cgroup2 "$cgroup_root"
    return
  fi
  mount -t tmpfs tmpfs "$cgroup_root"
  while read -r controllers _; do
    dir=$cgroup_root/${controllers#name=}
    mkdir "$dir"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$dir"
    mkdir "$dir/system"
    echo $$ >"$dir/system/cgroup.procs"
    # Pods are weighted by the advertised CPUs, so busy ones would starve kubelet and containerd.
    if [[ -f $dir/system/cpu.shares ]]; then echo 262144 >"$dir/system/cpu.shares"; fi
  done <"$state/cgroups"
}

# Runs outside the node, which can't see the process that made its PID namespace, and so can't move it.
delegate_node_cgroup() {
  cgroup_v2 || return 0
  local dir
  read -r _ dir <"$state/cgroups"
  enable_controllers "$dir/$1"
  echo 10000 >"$dir/$1/system/cpu.weight"
}

join_cgroup() {
  local dir
  while read -r _ dir; do
    mkdir -p "$dir/$1"
    echo "$BASHPID" >"$dir/$1/cgroup.procs"
  done <"$state/cgroups"
}

# The CPU time of the control plane and the nodes: all of the cluster's, less that of 'exec'.
machines_cpu_seconds() {
  local dir
  dir=$(awk '$1 ~ /cpuacct|unified/ {print $2}' "$state/cgroups")
  echo $(($(cgroup_cpu_seconds "$dir") - $(cgroup_cpu_seconds "$dir/exec")))
}

cgroup_cpu_seconds() {
  if [[ -f $1/cpuacct.usage ]]; then
    awk '{print int($1 / 1e9)}' "$1/cpuacct.usage"
  else
    awk '$1 == "usage_usec" {used = $2} END {print int(used / 1e6)}' "$1/cpu.stat" 2>/dev/null || echo 0
  fi
}

members() {
  local dir
  while read -r _ dir; do
    find "${dir:?}/$1" -name cgroup.procs -exec cat {} + 2>/dev/null || true
  done <"$state/cgroups" | sort -u
}

remove_cgroup() {
  local deadline=$((SECONDS + 60)) pids dir left
  while :; do
    mapfile -t pids < <(members "$1")
    if ((${#pids[@]})); then kill -KILL "${pids[@]}" 2>/dev/null || true; fi
    left=
    while read -r _ dir; do
      [[ ! -d $dir/$1 ]] || find "${dir:?}/$1" -depth -type d -delete 2>/dev/null || left=$dir/$1
    done <"$state/cgroups"
    [[ -n $left ]] || return 0
    ((SECONDS < deadline)) || die "could not remove $left"
    sleep 0.1
  done
}
