"""Builds from throw-away copies of the checkout, which share their objects through ccache."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager

from tests.harness.library import BUILD
from tests.programs import output_of
from tools.generate.table import ROOT

# Compiling as the build under test does lets ccache reuse that build's objects too.
INHERITED = "CMAKE_C_COMPILER", "CMAKE_C_FLAGS", "FOOTHILL_ISAS", "FOOTHILL_WERROR"


def cmake_options():
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    return ["-DCMAKE_C_COMPILER_LAUNCHER=ccache", *(f"-D{it}={cache[it]}" for it in INHERITED)]


@contextmanager
def source_copy(directory):
    """The working tree, as a git repository that is gone afterwards with all built beside it."""
    source = directory / "scratch/source tree"
    names = output_of("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda it: (ROOT / it).is_file(), names):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgSign=false"
    for arguments in ["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy"]:
        output_of(*git, *arguments, cwd=source)
    yield source
    shutil.rmtree(source.parent)


def build_from(source, *command):
    """Runs make or pip there, with no time limit, since the cache may be cold."""
    options = shlex.join(cmake_options())
    environment = os.environ | {
        "MAKEFLAGS": "",
        "CMAKE_FLAGS": options,
        "CMAKE_ARGS": options,
        # ccache then sees the same relative paths in every copy, and in those that pip makes.
        "BUILD": "build",
        "SKBUILD_BUILD_DIR": "build",
        "TMPDIR": str(source.parent),
        "CCACHE_BASEDIR": str(source.parent),
        "CCACHE_NOHASHDIR": "true",
    }
    subprocess.run(command, cwd=source, env=environment, check=True)
