# shellcheck shell=bash disable=SC2154
# The namespaces and cgroups that stand for machines. Part of cluster.sh, which sets its variables.

# The subtree hangs below the caller's own cgroups, so whatever limits the caller limits the cluster.
make_cgroups() {
  local name controllers path dir file
  name=cluster-$(sha256sum <<<"$state" | cut -c-8)
  while IFS=: read -r _ controllers path; do
    [[ -n $controllers ]] || continue
    dir=/sys/fs/cgroup/${controllers#name=}${path%/}/$name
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

join_cgroup() {
  local dir
  while read -r _ dir; do
    mkdir -p "$dir/$1"
    echo "$BASHPID" >"$dir/$1/cgroup.procs"
  done <"$state/cgroups"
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

isolated() { [[ -f $state/cgroups ]]; }

leader() { cut -d' ' -f1 "$state/$1/pid"; }

# A process is known by its id and start time, because ids are reused.
stamp() { awk '$3 != "Z" {print $1, $22}' "/proc/$1/stat"; }

running() { [[ -s $state/$1/pid && $(stamp "$(leader "$1")" 2>/dev/null) == "$(<"$state/$1/pid")" ]]; }

boot() {
  local machine=$1 unshare=()
  mkdir -p "$state/$machine"
  rm -f "$state/$machine"/{pid,wired} "$state/exited"
  (
    if isolated; then
      join_cgroup "$machine"
      unshare=(unshare --net --mount --pid --cgroup --uts --ipc --kill-child)
    fi
    cd "$state/$machine" || exit
    umask 022
    exec env -i PATH="$PATH" XDG_CACHE_HOME="${cache%/rtq}" CLUSTER_STATE="$state" CLUSTER_API_PORT="$port" \
      CLUSTER_CNI_BIN="$cni_bin" CLUSTER_NODE_CPUS="$node_cpus" \
      setsid --fork "${unshare[@]}" bash "$self" _init "$machine"
  ) </dev/null >>"$state/log/$machine.log" 2>&1
  await "$machine to boot" running "$machine"
}

daemon() {
  local log=$state/log/$machine-$1.log
  { "$@" >>"$log" 2>&1 || echo "$machine $1" >>"$state/exited"; } &
}

init() {
  local machine=$1 outer_pid
  # /proc is still the host's, so this is the id by which the host knows this process.
  read -r outer_pid _ </proc/self/stat
  stamp "$outer_pid" >pid
  if isolated; then
    mount --no-mtab -t proc proc /proc
    hostname "$machine"
    ip link set lo up
    echo 1 >/proc/sys/net/ipv4/ip_forward
  else
    # No PID namespace takes the daemons down with this shell, but it leads their process group.
    trap 'kill -KILL -- -$$' EXIT
  fi
  if [[ $machine == control ]]; then init_control; else init_node "${machine#node-}"; fi
  wait
}
