# shellcheck shell=bash disable=SC2154
# Packing folders as images, and loading them. Part of cluster.sh, which sets its variables.

image() {
  (($# >= 3)) || die "usage: image NAME ROOTFS IMAGE.tar [ENTRYPOINT...]"
  local name=$1 rootfs=$2 out=$3 work arch
  shift 3
  [[ -d $rootfs ]] || die "$rootfs is not a directory"
  work=$(mktemp -d "$out.XXXXXX")
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  tar -C "$rootfs" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=a+rX -cf "$work/layer.tar" .
  printf '%s\n' "$@" | jq -Rn --arg arch "$arch" --arg layer "$(sha256sum <"$work/layer.tar" | cut -c-64)" '{
    architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: ["sha256:" + $layer]},
    config: {Entrypoint: [inputs | select(. != "")], Env: ["PATH=/usr/local/bin:/usr/bin:/bin"]}
  }' >"$work/config.json"
  jq -n --arg name "$name" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >"$work/manifest.json"
  tar -C "$work" -cf "$out" manifest.json config.json layer.tar
  rm -r "$work"
}

make_pause_image() {
  install -D "$(command -v busybox)" "$state/pause/busybox"
  chroot "$state/pause" /busybox true || die "busybox must be statically linked"
  image "$pause" "$state/pause" "$state/pause.tar" /busybox sleep inf
}

node_ctr() {
  local node=$1
  shift
  nsenter -t "$(leader "$node")" --mount --pid --net ctr -n k8s.io "$@"
}

load() {
  [[ -f ${1:-} ]] || die "usage: load IMAGE.tar"
  local dir
  for dir in "$state"/node-*; do
    if running "${dir##*/}"; then node_ctr "${dir##*/}" images import - <"$1" >/dev/null; fi
  done
}
