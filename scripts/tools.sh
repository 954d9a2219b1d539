# shellcheck shell=bash
# Sourced by the other scripts. Brings programs into .tools/, which git ignores.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools

fail() { echo "error: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

has cargo || fail "cargo is missing. Install Rust 1.89 or later with rustup."

# bring NAME PACKAGE...: installs conda-forge packages once. Their programs are then in .tools/NAME/bin.
bring() {
  local folder=$tools/$1 installer
  shift
  [[ $(cat "$folder/.packages" 2>/dev/null) == "$*" ]] && return
  for installer in micromamba mamba conda pixi ""; do has "$installer" && break; done
  [[ -n $installer ]] || fail "these conda-forge packages are needed: $*
Install micromamba, mamba, conda or pixi, and run this command again to bring them into $tools."
  echo "installing $* into $folder" >&2
  rm -rf "$folder"
  mkdir -p "$tools"
  if [[ $installer == pixi ]]; then
    pixi init --channel conda-forge "$folder" >&2
    pixi add --manifest-path "$folder/pixi.toml" "$@" >&2
    ln -s .pixi/envs/default/bin "$folder/bin"
  else
    "$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
  fi
  echo "$*" >"$folder/.packages"
}

bring_helm() {
  bring helm4 kubernetes-helm=4.2.0
  PATH=$tools/helm4/bin:$PATH
}

bring_cluster() {
  bring cluster kubernetes-server=1.34 kubernetes-client=1.34 etcd openssl strace
  PATH=$tools/cluster/bin:$PATH
}

bring_flux() {
  bring flux flux=2.8.8
  PATH=$tools/flux/bin:$PATH
}

bring_helmfile() {
  bring helmfile helmfile=1.5.2 kustomize
  PATH=$tools/helmfile/bin:$PATH
  export HELMFILE_UPGRADE_NOTICE_DISABLED=1
}

bring_jq() {
  has jq && return
  bring jq jq
  PATH=$tools/jq/bin:$PATH
}

# Python 3.11 or later, which the simulated nodes run on.
bring_python() {
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
  bring python python=3.13
  PATH=$tools/python/bin:$PATH
}

# conda-forge has no OCI registry. Debian's is unpacked rather than installed, so no service starts.
bring_registry() {
  local folder=$tools/registry
  PATH=$PATH:$folder/usr/bin
  has docker-registry && return
  has apt-get || fail "docker-registry is missing.
Install the CNCF Distribution registry, and put its program on PATH under that name."
  mkdir -p "$folder/lists/partial"
  local apt=(apt-get -qq -o "Dir::State::Lists=$folder/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
  (cd "$folder" && "${apt[@]}" update && "${apt[@]}" download docker-registry && dpkg-deb -x docker-registry_*.deb .) >&2
}
