"""What the tests do with an installation."""

import re

from tests.programs import build_program, run, stated_environment
from tools.generate.table import ROOT

VERSION = re.search(r'__version__ = "(.*)"', (ROOT / "python/foothill/__init__.py").read_text())[1]
GELU_LINE = "gelu(  1.3) =  1.173929"
LEAK = '#include "acl/acl.h"\nint main(void)\n{\n    return aclInit(0);\n}\n'


def write_cmake_project(directory, examples, version=VERSION):
    (directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\n"
        "project(Client C)\n"
        f"find_package(Foothill {version} REQUIRED)\n"
        'message(STATUS "Found in ${Foothill_HOME}.")\n'
        f'add_executable(gelu "{examples}/gelu.c")\n'
        "target_link_libraries(gelu PRIVATE Foothill::Foothill m)\n"
    )


def check_a_leak(installed, directory):
    (directory / "leak.c").write_text(LEAK)
    program = build_program(installed.home, directory / "leak.c", directory / "leak", "-g")
    result = run(installed.command, "check", program, cwd=directory)
    assert result.returncode == 99, result.stderr
    assert "missing-finalize" in result.stderr
    return result.stderr


def run_all_reduce(installed, examples, directory):
    source = examples / "all_reduce.c"
    program = build_program(installed.home, source, directory / "all_reduce", "-lhccl", "-lhcomm")
    return run(installed.command, "run", program, **stated_environment(source.read_text()))
