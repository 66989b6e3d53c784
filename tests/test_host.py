"""Every operator between foothill_host_begin and foothill_host_end, on a team of the caller's."""

import copy
import ctypes

import pytest

from tests.harness.library import EMULATOR
from tests.harness.samples import FULL, Generator
from tests.test_operators import ENTRIES, Case

MEMBER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)
RUN = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, MEMBER, ctypes.c_void_p)


class Team(ctypes.Structure):
    _fields_ = (("size", ctypes.c_int), ("run", RUN), ("context", ctypes.c_void_p))


@RUN
def run_in_turn(context, count, member, job):
    for index in reversed(range(count)):
        member(job, index)


@pytest.mark.skipif(bool(EMULATOR), reason="the emulated library cannot call back")
@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_values(entry, library):
    samples = entry.samples(Generator(entry.name), entry.dtypes[0])
    on_host = copy.copy(library)
    on_host.stream = ctypes.c_void_p()
    library.call("foothill_host_begin", ctypes.byref(Team(3, run_in_turn)))
    try:
        for sample in samples if FULL else [next(iter(samples))]:
            Case(entry, sample).check(on_host)
    finally:
        library.call("foothill_host_end")
