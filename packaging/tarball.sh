#!/bin/sh
# Packs a build as a relocatable tarball, and prints its path: tarball.sh BUILD OUTPUT_DIRECTORY
set -eu
umask 022
build=$1 output=$2

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cmake --install "$build" --prefix "$stage/tree" --strip >/dev/null

version=$("$stage/tree/bin/foothill" --version)
name=foothill-${version#foothill }
mv "$stage/tree" "$stage/$name"

mkdir -p "$output"
tarball=$output/$name-linux-$(uname -m).tar.gz
tar -czf - -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner "$name" >"$tarball"
echo "$tarball"
