#!/bin/sh
# shellcheck shell=sh
# Stands for Helm in a run of `helmfile sync`. With no arguments it only shows that it can run.
[ $# = 0 ] && exit

if [ "$*" = "version --short" ] && [ -n "$TIERUP_RELAY_VERSION" ]; then
  printf '%s\n' "$TIERUP_RELAY_VERSION"
  exit
fi

# Not empty from this helmfile's upgrade until its summary. An earlier listing may decide what it does.
tierup_upgraded=${0%/*}/$PPID
if [ "$1" = --kube-context ]; then tierup_command=$3; else tierup_command=$1; fi
if [ "$tierup_command" = upgrade ]; then
  echo >"$tierup_upgraded"
elif [ "$tierup_command" = list ] && [ -s "$tierup_upgraded" ]; then
  : >"$tierup_upgraded"
  exit 1
fi

export HELMFILE_HELM_BINARY="$TIERUP_RELAY_HELM"
exec "$HELMFILE_HELM_BINARY" "$@"
