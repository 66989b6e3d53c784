"""The C tests call every function that the hand-written headers declare."""

import re

from tools.generate.exports import library_functions
from tools.generate.table import ROOT


def test_every_runtime_function_has_a_test():
    declared = {name for functions in library_functions([]).values() for name in functions}
    sources = "".join(path.read_text() for path in (ROOT / "tests/runtime").glob("*.c"))
    assert "aclInit" in declared
    assert declared - set(re.findall(r"\w+", sources)) == set()
