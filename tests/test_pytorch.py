"""foothill.torch. Its tests are in pytorch/, and run in a process that has the installed package
and no other copy of the library."""

import sys
from pathlib import Path

import pytest

from tests.programs import output_of
from tools.generate.table import ROOT

SUITE = Path(__file__).with_name("pytorch")


@pytest.fixture
def python(python_path, tmp_path):
    def run(*arguments):
        caches = {
            "TORCH_EXTENSIONS_DIR": tmp_path,
            "TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor",
        }
        command = sys.executable, *arguments
        return output_of(*command, cwd=ROOT, PYTHONPATH=python_path, PYTEST_ADDOPTS="", **caches)

    return run


@pytest.mark.parametrize("files", ["operators.py processes.py tracing.py", "builder.py"])
def test_suite(python, files, tmp_path):
    options = (
        "-q",
        "-p",
        "no:cacheprovider",
        "--confcutdir",
        SUITE,
        "--basetemp",
        tmp_path / "tests",
    )
    python("-m", "pytest", *options, *(SUITE / it for it in files.split()))


def test_example(python):
    program = """if True:
        import runpy, torch
        pool_rows = runpy.run_path("examples/pytorch/pooling.py")["pooling"].pool_rows
        x = torch.ones(2, 3, requires_grad=True)
        print(*pool_rows([x.to("meta")] * 2, 1).shape)
        for call in lambda: pool_rows([x, x.T], 1), lambda: pool_rows([x], 1).sum().backward():
            try:
                call()
            except RuntimeError as error:
                print(error)
    """
    result, shape, refusal, derivative = python("-c", program).splitlines()
    assert (result, shape) == ("[3.0, -1.0]", "3")
    assert "aclnnCat: tensors[1]" in refusal
    assert "derivative for pooling::pool_rows is not implemented" in derivative
