"""A fixture for each way to install. By the time it returns, its copy of the source is gone."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.packaging.sources import build_from, source_copy
from tests.programs import output_of, run
from tools.generate.table import ROOT

PIP_ROUTES = "pip_directory", "pip_git", "pip_wheel"


@dataclass
class Installed:
    command: Path
    home: Path
    # Where /, or the virtual environment, is.
    root: Path | None = None


@pytest.fixture(scope="session")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("packaging")


@pytest.fixture(scope="session")
def examples(work):
    return shutil.copytree(ROOT / "examples", work / "examples")


def new_environment(root):
    """What a virtual environment will hold once pip has installed the package."""
    output_of(sys.executable, "-m", "venv", root)
    [packages] = root.glob("lib/python*/site-packages")
    return Installed(root / "bin/foothill", packages / "foothill/toolkit", root)


def pip_of(installed):
    return installed.root / "bin/python", "-m", "pip"


@pytest.fixture(scope="session")
def pip_directory(work):
    installed = new_environment(work / "from a directory")
    with source_copy(work) as source:
        build_from(source, *pip_of(installed), "install", ".")
    return installed


@pytest.fixture(scope="session")
def pip_git(work):
    installed = new_environment(work / "from-git")
    with source_copy(work) as source:
        build_from(source, *pip_of(installed), "install", f"git+{source.as_uri()}")
    return installed


@pytest.fixture(scope="session")
def wheel(work):
    """`python -m build` makes the sdist, and the wheel from that."""
    builder = new_environment(work / "builder")
    output_of(*pip_of(builder), "install", "build")
    with source_copy(work) as source:
        build_from(source, builder.root / "bin/python", "-m", "build", "--outdir", work / "wheel")
    [path] = work.glob("wheel/*.whl")
    return path


@pytest.fixture(scope="session")
def pip_wheel(work, wheel):
    installed = new_environment(work / "from a wheel")
    output_of(*pip_of(installed), "install", "--no-index", wheel)
    return installed


@pytest.fixture(scope="session")
def made(work):
    """Holds dist/ of `make package`, and full/ and bare/ of `make install`."""
    directory = work / "made"
    with source_copy(work) as source:
        build_from(source, "make", "package", "install", f"PREFIX={directory}/full")
        shutil.move(source / "dist", directory)
        build_from(source, "cmake", "-DDW_LIBRARY=OFF", "-DUCP_LIBRARY=OFF", "build")
        build_from(source, "make", "install", f"PREFIX={directory}/bare")
    return directory


def tree_at(home):
    return Installed(home / "bin/foothill", home)


@pytest.fixture(scope="session")
def make_install(made):
    return tree_at(made / "full")


@pytest.fixture(scope="session")
def bare(made):
    """Built as on a machine with neither libdw nor UCX."""
    return tree_at(made / "bare")


@pytest.fixture(scope="session")
def tarball(made):
    [archive] = made.glob("dist/*.tar.gz")
    (made / "unpacked").mkdir()
    output_of("tar", "-xf", archive, "-C", made / "unpacked")
    [tree] = made.glob("unpacked/*")
    return tree_at(tree.rename(made / "moved here"))


@pytest.fixture(scope="session")
def deb_file(made):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this system does not make Debian packages")
    [path] = made.glob("dist/*.deb")
    return path


def debian_at(root):
    return Installed(root / "usr/bin/foothill", root / "usr/lib/foothill", root)


@pytest.fixture(scope="session")
def deb(made, deb_file):
    """Only unpacked, unless FOOTHILL_TEST_DPKG=1 allows it to change the system."""
    unpacked = made / "unpacked deb"
    output_of("dpkg-deb", "--extract", deb_file, unpacked)
    if os.environ.get("FOOTHILL_TEST_DPKG") != "1":
        yield debian_at(unpacked)
        return

    assert run("dpkg", "--status", "foothill").returncode, "the system has a foothill of its own"
    paths = ["/" / it.relative_to(unpacked) for it in unpacked.rglob("*")]
    new_paths = [it for it in paths if not os.path.lexists(it)]
    try:
        output_of("dpkg", "--install", deb_file)
        assert output_of("dpkg", "--verify", "foothill") == ""
        yield debian_at(Path("/"))
    finally:
        output_of("dpkg", "--remove", "foothill")
    assert not [it for it in new_paths if os.path.lexists(it)]


@pytest.fixture(params=["make_install", "tarball", "deb", *PIP_ROUTES])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=PIP_ROUTES)
def pip_installed(request):
    return request.getfixturevalue(request.param)
