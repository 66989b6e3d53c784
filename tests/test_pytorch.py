"""foothill.torch. Its tests are in pytorch/, and run in a process that has the installed package
and no other copy of the library."""

import sys
from pathlib import Path

import pytest

from tests.programs import build_program, output_of, run
from tests.test_manual import sample
from tools.generate.table import ROOT

SUITE = Path(__file__).with_name("pytorch")


@pytest.fixture
def python(python_path, tmp_path):
    def run_python(*arguments):
        caches = {
            "TORCH_EXTENSIONS_DIR": tmp_path,
            "TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor",
        }
        command = sys.executable, *arguments
        return output_of(*command, cwd=ROOT, PYTHONPATH=python_path, PYTEST_ADDOPTS="", **caches)

    return run_python


def suite(directory, *files):
    options = (
        "-q",
        "-p",
        "no:cacheprovider",
        "--confcutdir",
        SUITE,
        "--basetemp",
        directory / "tests",
    )
    return "-m", "pytest", *options, *(SUITE / it for it in files)


def test_operators(python, tmp_path):
    python(*suite(tmp_path, "operators.py", "processes.py", "tracing.py"))
    python(SUITE / "first_calls.py")


def test_builder(python, tmp_path):
    python(*suite(tmp_path, "builder.py"))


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


def test_the_page_shows_the_example():
    source = (ROOT / "examples/pytorch/pooling.cpp").read_text()
    assert source.endswith(sample("docs/pytorch.md", "#include <foothill/torch.h>"))


def test_the_pages_c_program_runs_under_the_tools(installation, foothill, tmp_path):
    (tmp_path / "host.c").write_text(sample("docs/pytorch.md", "#include <aclnnop/"))
    program = build_program(installation, tmp_path / "host.c", tmp_path / "host", "-lfoothill")
    assert output_of(foothill, "check", program) == "0.8412 -0.1588\n"
    assert "aclnnGelu" in run(foothill, "profile", program, cwd=tmp_path).stderr
