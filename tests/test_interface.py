"""The tests call every function that the hand-written headers declare."""

import re

from tools.generate.exports import library_functions
from tools.generate.table import ROOT


def test_every_runtime_function_has_a_test():
    declared = {name for functions in library_functions([]).values() for name in functions}
    sources = "".join(path.read_text() for path in (ROOT / "tests/runtime").glob("*.c"))
    sources += (ROOT / "tests/hccl_ranks.py").read_text()
    assert "aclInit" in declared
    assert declared - set(re.findall(r"\w+", sources)) == set()
