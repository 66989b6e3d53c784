"""C++ programs of graphs, built against the installation."""

import re

import pytest

from tests.harness.samples import FULL
from tests.programs import STRICT_FLAGS, expect_clean, output_of, run
from tools.generate.table import ROOT

PROTOTYPES = "opp/built-in/op_proto/inc"


def compile_cpp(installation, *arguments):
    directories = "include", "include/graph", "include/ge", "opp/op_proto/built-in/inc"
    search = [f"-I{installation / it}" for it in directories]
    output_of("c++", "-std=c++11", *STRICT_FLAGS, "-Wshadow", *search, *arguments)


@pytest.fixture(scope="module")
def examples(installation, tmp_path_factory):
    directory = tmp_path_factory.mktemp("graph_examples")
    options = "-GNinja", "-DCMAKE_CXX_FLAGS=-Werror"
    source = ROOT / "examples/graph"
    output_of("cmake", source, *options, cwd=directory, ASCEND_HOME_PATH=installation)
    output_of("cmake", "--build", directory)
    return directory


def assert_fails(result, cause):
    assert result.returncode == 255
    assert re.search(rf"^\[ERROR\] .*{cause}", result.stderr, re.MULTILINE)


def test_examples(examples, foothill, tmp_path):
    """One test, so that one process builds them."""
    relu6_grad, operators = examples / "relu6_grad", examples / "operators"
    names = output_of(relu6_grad, "--list").split()
    assert len(set(names)) == 24
    for name in names:
        assert output_of(relu6_grad, name, cwd=tmp_path) == f"{name} passed\n"
    assert_fails(run(relu6_grad, "other"), "no scenario other")
    assert_fails(run(relu6_grad, names[0], "more"), "surplus")
    assert_fails(run(relu6_grad, "--list", "more"), "surplus")

    expect_clean(foothill, operators, cwd=tmp_path)
    assert output_of(foothill, "check", relu6_grad, names[0], cwd=tmp_path)
    table = run(foothill, "profile", operators, cwd=tmp_path).stderr
    assert re.search(r"^.*L2Normalize.* \d+\.\d% ", table, re.MULTILINE), table

    result = run(operators, cwd=tmp_path)
    assert (result.returncode, result.stderr, result.stdout.count(" passed\n")) == (0, "", 12)
    assert len((tmp_path / "l2_normalize.bin").read_bytes()) == 256
    (tmp_path / "sgd.bin").unlink()
    (tmp_path / "sgd.bin").mkdir()
    assert_fails(run(operators, cwd=tmp_path), "sgd.bin cannot be opened")

    for program in relu6_grad, operators:
        for call in "GEInitialize", "Session", "AddGraph", "RunGraph", "GEFinalize":
            result = run(
                program, cwd=examples, FOOTHILL_FAIL=f"{call}:1", ASCEND_GLOBAL_LOG_LEVEL=0
            )
            assert_fails(result, " failed: ")
            assert ("call GEFinalize" in result.stderr) == (call != "GEInitialize")


def test_classes(installation, tmp_path):
    program, libraries = tmp_path / "graph", installation / "lib64"
    flags = f"-L{libraries}", "-lgraph", "-lge_runner", "-pthread", "-D_GLIBCXX_USE_CXX11_ABI=1"
    compile_cpp(installation, ROOT / "tests/installed/graph.cpp", "-o", program, *flags)
    assert not output_of(program, cwd=tmp_path, LD_LIBRARY_PATH=libraries)

    dump = (tmp_path / "graph.dot").read_text()
    assert dump.startswith('digraph "selection" {\n')
    assert r'n1 [label="condition \"1\"\nData"];' in dump
    assert re.search(r'n\d -> n\d \[label="y to else"\];', dump)


@pytest.mark.skipif(not FULL, reason="each header takes a second")
def test_every_header_compiles_alone(installation):
    for directory in "include/graph", "include/ge", PROTOTYPES:
        compile_cpp(installation, "-fsyntax-only", "-xc++", *(installation / directory).glob("*.h"))
