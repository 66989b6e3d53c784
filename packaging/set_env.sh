# Points the shell at the installation that holds this file: source DIR/set_env.sh, in bash or zsh.
# shellcheck shell=bash

# Puts a directory first on a search path, and takes it out further on.
_foothill_prepend() {
    local others
    eval "others=:\${$1-}:"
    while [[ $others == *":$2:"* ]]; do
        others=${others%%":$2:"*}:${others#*":$2:"}
    done
    others=${others#:}
    others=${others%:}
    export "$1=$2${others:+:$others}"
}

_foothill_enter() {
    local root
    root=$(dirname -- "$(readlink -f -- "$1")")
    if [[ $root == *[:\;]* ]]; then
        echo "set_env.sh: $root has a colon or semicolon, so it cannot be on a search path" >&2
        return 1
    fi
    export ASCEND_HOME_PATH="$root" ASCEND_TOOLKIT_HOME="$root" ASCEND_OPP_PATH="$root/opp"
    _foothill_prepend LD_LIBRARY_PATH "$root/lib64"
    _foothill_prepend PKG_CONFIG_PATH "$root/share/pkgconfig"
    _foothill_prepend PATH "$root/bin"
    # torch_npu's own queue polls on the cores that compute, and our streams queue work anyway.
    export TASK_QUEUE_ENABLE="${TASK_QUEUE_ENABLE:-0}"
}

if [ -n "${ZSH_VERSION-}" ]; then
    _foothill_enter "${(%):-%x}"
elif [ -n "${BASH_VERSION-}" ]; then
    _foothill_enter "${BASH_SOURCE[0]}"
else
    echo "set_env.sh needs bash or zsh; from other shells, use bin/foothill env" >&2
    false
fi
# Leaves no name behind, and keeps the status.
eval "unset -f _foothill_prepend _foothill_enter; [ $? = 0 ]"
