"""Building on a machine that lacks something, or with a wrong option."""

import shutil

import pytest

from tests.packaging.usage import GELU_LINE, check_a_leak, run_all_reduce
from tests.programs import build_program, output_of, run
from tools.generate.table import ROOT


def test_operators_need_nothing_optional(bare, examples, tmp_path):
    assert not list(bare.home.glob("lib64/foothill/*.so"))
    program = build_program(bare.home, examples / "gelu.c", tmp_path / "gelu", "-lm")
    assert GELU_LINE in output_of(bare.command, "run", program)


def test_the_checker_works_without_libdw(bare, tmp_path):
    report = check_a_leak(bare, tmp_path)
    assert "libdw-dev" in report
    assert "? (leak+0x" in report


def test_a_communicator_asks_for_ucx(bare, examples, tmp_path):
    result = run_all_reduce(bare, examples, tmp_path)
    assert result.returncode == 1
    assert "libucx-dev" in result.stderr


def test_configuring_asks_for_jansson(tmp_path):
    search_nowhere = (
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
    )
    result = run("cmake", "-S", ROOT, "-B", tmp_path, *search_nowhere)
    assert result.returncode == 1
    assert "libjansson-dev" in result.stderr


@pytest.mark.parametrize("isas", ["", "generic;avx"])
def test_configuring_refuses_wrong_isas(tmp_path, isas):
    result = run("cmake", "-S", ROOT, "-B", tmp_path, f"-DFOOTHILL_ISAS={isas}")
    assert result.returncode == 1
    assert f'FOOTHILL_ISAS is "{isas}"' in result.stderr


def set_up_without(header, directory):
    """On a system with no apt-get, whose compiler finds every header but one."""
    (directory / "cc").write_text(f'#!/bin/sh\n[ "$1" != -E ] || ! grep -q {header}\n')
    (directory / "cc").chmod(0o755)
    for name in "grep", "cmake", "ninja", "python3":
        (directory / name).symlink_to(shutil.which(name))
    return run(ROOT / "scripts/setup.sh", "build", PATH=directory)


def test_setup_stops_for_what_is_required(tmp_path):
    result = set_up_without("jansson.h", tmp_path)
    assert result.returncode == 1
    assert "libjansson-dev" in result.stderr


def test_setup_goes_on_without_what_is_optional(tmp_path):
    result = set_up_without("ucp.h", tmp_path)
    assert result.returncode == 0
    assert "libucx-dev" in result.stderr
