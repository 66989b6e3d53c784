#!/bin/sh
# Installs the system packages that a step needs, if any is missing:
# setup.sh ci|build|test|packaging|emulation
set -eu

missing=""
need_command() { command -v "$1" >/dev/null 2>&1 || missing="$missing $2"; }
need_header() { echo "#include <$1>" | cc -E - >/dev/null 2>&1 || missing="$missing $2"; }
need_library() { [ "$(cc -print-file-name="$1" 2>/dev/null)" != "$1" ] || missing="$missing $2"; }

need_optional_libraries() {
    need_header elfutils/libdwfl.h libdw-dev
    need_header ucp/api/ucp.h libucx-dev
    need_library libunwind.so.8 libunwind8
    need_library liblapack.so.3 liblapack3
}

install_missing() {
    [ -n "$missing" ] || return 0
    command -v apt-get >/dev/null 2>&1 || return 1
    as_root=""
    [ "$(id -u)" = 0 ] || as_root=sudo
    echo "Installing:$missing"
    $as_root apt-get update -qq || return 1
    # shellcheck disable=SC2086 # one word for each package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null
}

case "$1" in
ci)
    need_command make make
    need_command git git
    need_command ccache ccache
    ;;
build)
    need_command cc build-essential
    need_command cmake cmake
    need_command ninja ninja-build
    need_command python3 python3
    need_header jansson.h libjansson-dev
    ;;
test)
    need_command c++ build-essential
    need_command pkg-config pkg-config
    need_command zsh zsh
    need_optional_libraries
    need_header cmocka.h libcmocka-dev
    python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
    [ -e "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] ||
        missing="$missing python3-dev"
    ;;
packaging)
    need_command git git
    need_command ccache ccache
    ;;
emulation)
    need_command aarch64-linux-gnu-gcc "gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
    need_command qemu-aarch64 qemu-user
    need_command clang clang
    need_header simde/simde-common.h libsimde-dev
    ;;
esac
if ! install_missing; then
    echo "Install these Debian packages, or your system's equivalents, and try again:$missing" >&2
    exit 1
fi

if [ "$1" = build ]; then
    missing=""
    need_optional_libraries
    install_missing || echo "Going on without these optional packages:$missing" >&2
fi
