"""Times one row: both sides in turn, several times over."""

import ctypes
import functools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from tests.harness.call import Call, flattened
from tests.harness.layouts import Layout, dense
from tests.harness.library import BUILD, Library

from .registry import Row, Work

BATCH_SECONDS = 0.01
# Long enough for the other side's spinning threads to fall asleep.
REST_SECONDS = 0.012


class Argument(ctypes.Union):
    _fields_ = (("integer", ctypes.c_int64), ("real", ctypes.c_double))


@dataclass
class Result:
    ours: float
    theirs: float
    ratio: float
    limit: float

    @property
    def share(self) -> float:
        return self.limit / self.ours


def as_argument(value: Any) -> Argument:
    if isinstance(value, ctypes.c_float | ctypes.c_double):
        return Argument(real=value.value)
    if isinstance(value, ctypes.c_char_p):
        value = ctypes.cast(value, ctypes.c_void_p)
    return Argument(integer=value.value or 0)


def layout_of(value: object, shape: tuple[int, ...]) -> Any:
    if not isinstance(value, torch.Tensor):
        return dense(shape)
    length = 1 + sum((n - 1) * stride for n, stride in zip(shape, value.stride(), strict=True))
    return Layout(value.stride(), 0, length)


def time_python(function: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls


def take_turns(sides: list[Callable[[int], float]], rounds: int) -> list[list[float]]:
    """Each side takes a number of calls, and returns their mean time."""
    batches = [max(1, round(BATCH_SECONDS / min(side(1), side(2)))) for side in sides]
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, calls, found in zip(sides, batches, times, strict=True):
            time.sleep(REST_SECONDS)
            side(calls // 4 + 1)
            found.append(side(calls))
    return times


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

    def our_side(self, work: Work, call: Any) -> Callable[[int], float]:
        size, executor = call.plan()
        self.library.call("aclDestroyAclOpExecutor", executor)
        workspace = self.library.malloc(size.value)
        call.callback(self.library.free, workspace)
        prepare = getattr(self.timing, f"prepare_{work.operator}")
        launch = getattr(self.library.c, work.operator)
        arguments = (Argument * len(call.c_arguments))(*map(as_argument, call.c_arguments))

        def side(calls: int) -> float:
            where = workspace, self.library.stream
            mean = self.timing.time_calls(prepare, launch, arguments, *where, ctypes.c_int64(calls))
            if mean < 0:
                raise RuntimeError(self.library.c.aclGetRecentErrMsg().decode())
            return float(mean)

        return side

    def measure(self, row: Row) -> Result:
        torch.manual_seed(0)
        work = row.setup(row.shape, row.dtype)

        arguments = flattened(work.arguments)

        def layout(name: str, shape: tuple[int, ...]) -> Any:
            return layout_of(arguments.get(name), shape)

        with Call(self.library, work.operator, work.arguments, layout, work.sharing) as call:
            their_side = functools.partial(time_python, work.theirs)
            ours, theirs = take_turns([self.our_side(work, call), their_side], self.rounds)
            size = sum(storage.expected.size for storage in call.storages)
        # Neighbouring batches share the machine's mood, so their ratio is steadier than either.
        ratio = statistics.median(b / a for a, b in zip(ours, theirs, strict=True))
        limit = max(self.copy_time(size), self.arithmetic_time(work.flops))
        return Result(statistics.median(ours), statistics.median(theirs), ratio, limit)
