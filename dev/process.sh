# shellcheck shell=bash
# Background servers, each known by a path NAME: it has NAME.pid and NAME.log. Sourced after env.sh.

# A process is known by its id and start time, because ids are reused.
started_at() { LC_ALL=C TZ=UTC ps -o state=,lstart= -p "$1" | awk '$1 !~ /^Z/ {print $2, $3, $4, $5, $6}'; }

alive() {
  local pid started
  [[ -s $1.pid ]] && read -r pid started <"$1.pid" && [[ -n $started && $(started_at "$pid") == "$started" ]]
}

dead() { ! alive "$1"; }

# spawn NAME CMD...: in a process group of its own, so that Ctrl-C leaves stopping it to 'down'.
spawn() {
  local name=$1
  shift
  dead "$name" || return 0
  (
    set -m
    nohup "$@" </dev/null >>"$name.log" 2>&1 &
    echo "$! $(started_at $!)" >"$name.pid"
  )
}

send_signal() { if alive "$1"; then kill "-$2" "$(cut -d' ' -f1 "$1.pid")"; fi; }

# halt NAME SIGNAL: returns once it has exited.
halt() {
  if alive "$1"; then record_server "${0##*/}" "$(cpu_seconds "$(cut -d' ' -f1 "$1.pid")")"; fi
  send_signal "$1" "$2"
  send_signal "$1" CONT 2>/dev/null || true
  within 60 dead "$1" || die "${1##*/} is still running a minute after SIG$2; see $1.log"
}

settled() { dead "$1" || "${@:2}"; }

# await_ready NAME CMD...: waits until CMD succeeds, and gives up at once if the server exits.
await_ready() {
  if ! within 180 settled "$@" || dead "$1"; then
    tail -n 20 "$1.log" >&2
    die "${1##*/} did not start; see $1.log"
  fi
}

refuses() { ! (: <>"/dev/tcp/$1/$2"); }

# A killed server shows as a zombie while its other threads, which hold its port, are still exiting.
require_free_port() { within 10 refuses "$@" || die "something already listens on $1:$2"; }

# State folders are marked, so that a mistyped setting can't make 'down' delete anything else.
make_state() {
  [[ ! -e $1 ]] || die "$1 already exists; run 'down' first"
  mkdir -p "$1"
  touch "$1/.rtq"
}

require_state() { [[ -f $1/.rtq ]] || die "$1 was not made by 'up'"; }

# Kills the servers of a state folder, and deletes it.
remove_state() {
  local pid_file
  [[ -e $1 ]] || return 0
  require_state "$1"
  for pid_file in "$1"/*.pid; do halt "${pid_file%.pid}" KILL; done
  # The marker goes last, so that a 'down' that was cut short can be run again.
  rm -rf "${1:?}"/* "$1"
}
