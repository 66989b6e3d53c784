"""The interface is tested in full, and keeps what has been released."""

import re

from tools import interface
from tools.generate.exports import library_functions
from tools.generate.table import ROOT


def test_every_runtime_function_has_a_test():
    declared = {name for functions in library_functions([]).values() for name in functions}
    sources = "".join(path.read_text() for path in (ROOT / "tests/runtime").glob("*.c"))
    sources += (ROOT / "tests/hccl_ranks.py").read_text()
    assert "aclInit" in declared
    assert declared - set(re.findall(r"\w+", sources)) == set()


def test_what_was_released_is_still_offered():
    released = (ROOT / "tests/released.txt").read_text().splitlines()
    assert "libascendcl aclError aclInit(const char *)" in released
    assert set(released) - set(interface.offered()) == set()
