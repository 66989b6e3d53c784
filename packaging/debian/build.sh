#!/bin/sh
# Packs a build as a Debian package, and prints its path: build.sh BUILD OUTPUT_DIRECTORY
set -eu
umask 022
build=$1 output=$2
if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "Making no Debian package: that takes dpkg-shlibdeps, from dpkg-dev." >&2
    exit 0
fi

# dpkg's tools expect the layout of a source package.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/debian/foothill
home=$root/usr/lib/foothill
cmake --install "$build" --prefix "$home" --strip >/dev/null
mkdir -p "$root/DEBIAN" "$root/usr/bin" "$root/usr/share/cmake" "$root/usr/share/pkgconfig"
cp "$(dirname "$0")/control" "$stage/debian/control"

# Jansson comes from the system, which keeps it up to date.
rm -f "$home"/lib64/foothill/*jansson*

# The toolkit's libraries and npu-smi stay off the search paths, where they could hide real ones.
ln -s ../lib/foothill/bin/foothill "$root/usr/bin/foothill"
ln -s ../../lib/foothill/share/cmake/Foothill "$root/usr/share/cmake/Foothill"
sed '/^prefix=/s|$|/lib/foothill|' "$home/share/pkgconfig/foothill.pc" \
    >"$root/usr/share/pkgconfig/foothill.pc"

version=$("$home/bin/foothill" --version)
(
    cd "$stage"
    printf 'foothill (%s) unstable; urgency=low\n\n  * Packed.\n\n -- Foothill <>  %s\n' \
        "${version#foothill }" "$(date -R)" >debian/changelog
    # What only the modules need is recommended, since they load on demand.
    set --
    for module in "$home"/lib64/foothill/*.so; do
        [ ! -e "$module" ] || set -- "$@" "$module"
    done
    dpkg-shlibdeps -dDepends "$home"/bin/* "$home"/lib64/*.so -dRecommends "$@"
    dpkg-gencontrol -P"$root"
    cd "$root"
    find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums
)

mkdir -p "$output"
package=$output/foothill_${version#foothill }_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "$package"
