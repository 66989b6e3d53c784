import pytest
import torch

from tests.harness.library import BUILD, EMULATOR, AclError, Library, available_isas
from tests.programs import build_program, output_of
from tools.generate.table import ROOT

# The library's own threads need the cores.
torch.set_num_threads(1)


def pytest_itemcollected(item):
    if "libraries" in item.fixturenames:
        item.add_marker("kernels")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except (AclError, AssertionError) as error:
        if EMULATOR and "liblapack" in str(error):
            pytest.skip("the cross compiler's libraries include no LAPACK")
        raise


@pytest.fixture(scope="session")
def libraries():
    """For each ISA, instances with different thread counts, and with chip refusals lifted."""
    best, *others = available_isas()
    counts = {best: (2, 1, 5)} | dict.fromkeys(others, (3,))
    return {
        isa: [Library(isa=isa, threads=threads, strict=0) for threads in counts[isa]]
        for isa in counts
    }


@pytest.fixture(scope="session")
def library(libraries):
    return next(iter(libraries.values()))[0]


@pytest.fixture(scope="session")
def each_isa(libraries):
    return [instances[0] for instances in libraries.values()]


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """Installed in one place and then moved, to a path with a space in it."""
    first = tmp_path_factory.mktemp("installation") / "first"
    output_of("cmake", "--install", BUILD, "--prefix", first)
    return first.rename(first.with_name("moved here"))


@pytest.fixture(scope="session")
def python_path(tmp_path_factory):
    """A directory for PYTHONPATH that holds the Python package, with this build in it."""
    directory = tmp_path_factory.mktemp("python") / "site packages"
    output_of("cmake", "--install", BUILD, "--component", "python", "--prefix", directory)
    return directory


@pytest.fixture(scope="session")
def foothill(installation):
    return installation / "bin/foothill"


@pytest.fixture(scope="session")
def gelu_program(installation, tmp_path_factory):
    program = tmp_path_factory.mktemp("programs") / "gelu"
    return build_program(installation, ROOT / "examples/gelu.c", program, "-lm")
