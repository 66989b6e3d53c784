"""Times one row: both sides in turn, several times over."""

import ctypes
import functools
import os
import statistics
import sys
import time
from collections.abc import Callable

import torch

from tests.harness.library import BUILD, Library

from .call import TimedCall
from .registry import Row, Work
from .results import Result

# Takes a number of calls, and returns their mean time.
Side = Callable[[int], float]

BATCH_SECONDS = 0.01
GLANCE_SECONDS = 0.001
# Long enough for the other side's spinning threads to fall asleep.
REST_SECONDS = 0.012
# A row that a glance finds this many times its target needs no closer look.
CLEAR_MARGIN = 1.3
# Without these, PyTorch pays page faults for every large result, and our ratios are inflated.
MALLOC_SETTINGS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}


def tune_malloc() -> None:
    """Starts the program again, unless it has the settings."""
    if any(os.environ.get(name) != value for name, value in MALLOC_SETTINGS.items()):
        os.execve(sys.executable, sys.orig_argv, os.environ | MALLOC_SETTINGS)


def time_python(function: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls


def take_turns(sides: list[Side], rounds: int) -> list[list[float]]:
    batches = [max(1, round(BATCH_SECONDS / min(side(1), side(2)))) for side in sides]
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, calls, found in zip(sides, batches, times, strict=True):
            time.sleep(REST_SECONDS)
            side(calls // 4 + 1)
            found.append(side(calls))
    return times


def glance(side: Side) -> float:
    """The best of a few short batches."""
    best = min(side(1), side(1))
    for _ in range(3 if best < BATCH_SECONDS / 2 else 0):
        best = min(best, side(max(1, round(GLANCE_SECONDS / best))))
    return best


def wake_pytorch() -> None:
    """A thread that wakes may share a core with its waker for a while, which makes every parallel
    call take a time slice. A glance could end before that does."""
    shared_among_threads = torch.zeros(1 << 17)
    for _ in range(20):
        if time_python(shared_among_threads.neg_, 8) < GLANCE_SECONDS / 4:
            return


class Bench:
    def __init__(self, threads: int, rounds: int) -> None:
        self.threads, self.rounds = threads, rounds
        torch.set_num_threads(threads)
        self.library = Library(BUILD / "lib64/libopapi.so", threads=threads, strict=0)
        self.timing = ctypes.CDLL(str(BUILD / "lib64/libtiming.so"))
        self.timing.time_calls.restype = self.timing.time_copy.restype = ctypes.c_double
        self.timing.time_flops.restype = ctypes.c_double
        self.copy_time = functools.cache(self.measure_copy)

    def measure_copy(self, size: int) -> float:
        time.sleep(REST_SECONDS)
        return float(self.timing.time_copy(ctypes.c_size_t(size), self.threads))

    def arithmetic_time(self, flops: float) -> float:
        if not flops:
            return 0
        time.sleep(REST_SECONDS)
        return float(self.timing.time_flops(ctypes.c_double(flops), self.threads))

    def look_closely(self, work: Work, call: TimedCall) -> Result:
        their_side = functools.partial(time_python, work.theirs)
        ours, theirs = take_turns([call.time, their_side], self.rounds)
        # Neighbouring batches share the machine's mood, so their ratio is steadier than either.
        ratio = statistics.median(b / a for a, b in zip(ours, theirs, strict=True))
        limit = max(self.copy_time(work.traffic or call.bytes), self.arithmetic_time(work.flops))
        return Result(statistics.median(ours), statistics.median(theirs), ratio, limit)

    def measure(self, row: Row, quickly: bool = False) -> Result:
        """Quickly, a row gets all its rounds only if a glance finds it near its target."""
        torch.manual_seed(0)
        work = row.setup(row.shape, row.dtype)
        with TimedCall(self.library, self.timing, work) as call:
            if quickly:
                time.sleep(REST_SECONDS)
                ours = glance(call.time)
                wake_pytorch()
                theirs = glance(functools.partial(time_python, work.theirs))
                if theirs / ours >= CLEAR_MARGIN * row.target:
                    return Result(ours, theirs, theirs / ours, limit=None)
            return self.look_closely(work, call)
