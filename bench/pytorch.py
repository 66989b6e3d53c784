"""Times torch.ops.foothill beside PyTorch's own operators, both called from Python.

Each row is timed twice: with calls in a row, and with each call after a parallel operator of
PyTorch's, as in a model. Ours allocate their results; PyTorch's use out= where they have it.
"""

import argparse
import functools
import importlib
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import torch

from tests.harness.library import BUILD

from .measure import take_turns, time_python, tune_malloc
from .registry import LARGE, ROWS, SMALL, Row, Work

Function = Callable[[], object]
KEPT_SHARE = 0.8  # of the target for calls from C
ops = torch.ops.foothill

# For each row of `make bench`: our operator, the row's arguments that it takes, and any others.
CALLS: dict[str, tuple[str, str, tuple[object, ...]]] = {
    "gelu": ("gelu", "self", ("tanh",)),
    "softmax": ("softmax", "self dim", ()),
    "log_softmax": ("log_softmax", "self dim", ()),
    "layer_norm": ("layer_norm", "input normalizedShape weight bias eps", ()),
    "layer_norm backward": (
        "layer_norm_backward",
        "gradOutput input normalizedShape mean rstd weight outputMask",
        (),
    ),
    "rms_norm": ("rms_norm", "x gamma epsilon", ()),
    "add + rms_norm": ("add_rms_norm", "x1 x2 gamma epsilon", ()),
}


def import_this_build() -> None:
    package = BUILD / "python"
    install = "cmake", "--install", BUILD, "--component", "python", "--prefix", package
    subprocess.run(install, stdout=subprocess.DEVNULL, check=True)
    sys.path.insert(0, str(package))
    os.environ.setdefault("TORCH_EXTENSIONS_DIR", str(BUILD / "extensions"))
    importlib.import_module("foothill.torch").load()


def our_call(row: Row, work: Work) -> Function:
    operator, names, others = CALLS[row.name]
    arguments = (work.arguments[it] for it in names.split())
    return functools.partial(getattr(ops, operator), *arguments, *others)


class Alternation:
    """A side that runs a neighbour before each call, and times the two apart."""

    def __init__(self, function: Function, neighbour: Function) -> None:
        self.function, self.neighbour = function, neighbour
        self.neighbours_times: list[float] = []

    def __call__(self, calls: int) -> float:
        total = 0.0
        for _ in range(calls):
            start = time.perf_counter()
            self.neighbour()
            self.neighbours_times.append(time.perf_counter() - start)
            total += time_python(self.function, 1)
        return total / calls


def ratio(ours: list[float], theirs: list[float]) -> float:
    return statistics.median(b / a for a, b in zip(ours, theirs, strict=True))


def measure(row: Row, rounds: int) -> str:
    work = row.setup(row.shape, row.dtype)
    functions = our_call(row, work), work.theirs
    ours, theirs = take_turns([functools.partial(time_python, it) for it in functions], rounds)

    data = torch.ones(LARGE[0], 1024)
    sides = [Alternation(it, data.neg_) for it in functions]
    alternating = ratio(*take_turns(list(sides), rounds))
    after_ours, after_theirs = (statistics.median(it.neighbours_times) for it in sides)

    target = KEPT_SHARE * row.target if row.shape == LARGE else 0
    return (
        f"{row.label:42}{statistics.median(ours) * 1e6:9.0f}{statistics.median(theirs) * 1e6:10.0f}"
        f"{ratio(ours, theirs):10.2f}{alternating:13.2f}{f'{target:.2f}' if target else '':>8}"
        f"{after_ours / after_theirs:11.2f}"
        f"{'  SHORT' if min(ratio(ours, theirs), alternating) < target else ''}"
    )


def main() -> None:
    tune_malloc()
    parser = argparse.ArgumentParser(prog="python -m bench.pytorch", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", type=re.compile, metavar="PATTERN")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    import_this_build()
    for name in "gelu", "softmax", "layer_norm":
        importlib.import_module(f"{__package__}.cases.{name}")
    torch.set_num_threads(options.threads)
    print(f"{'':42}  ours µs  torch µs  in a row  alternating  target  neighbour")
    for row in ROWS:
        if row.name in CALLS and row.shape in (SMALL, LARGE) and options.pattern.search(row.label):
            print(measure(row, options.rounds), flush=True)


main()
