"""python -m bench [PATTERN] prints one line for each row whose label matches."""

import argparse
import importlib
import os
import pkgutil
import re
import sys

from . import cases
from .measure import Bench
from .registry import FLOOR, ROWS, Row
from .summary import summary

# Without these, PyTorch pays page faults for every large result, and our ratios are inflated.
MALLOC_SETTINGS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
NEAR_LIMIT = 0.85


def label(row: Row) -> str:
    shape = "x".join(map(str, row.shape))
    return f"{row.name} {str(row.dtype).removeprefix('torch.')} {shape}"


def main() -> None:
    if any(os.environ.get(name) != value for name, value in MALLOC_SETTINGS.items()):
        os.execve(sys.executable, sys.orig_argv, os.environ | MALLOC_SETTINGS)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--targets",
        action="store_true",
        help="only the rows that have a target above the floor, and then the table for the docs",
    )
    options = parser.parse_args()
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")

    bench = Bench(options.threads, options.rounds)
    print(f"{'':46}{'ours µs':>10}{'torch µs':>11}{'ratio':>7}{'target':>7}{'of limit':>9}")
    results = []
    for row in ROWS:
        if not re.search(options.pattern, label(row)) or (options.targets and row.target <= FLOOR):
            continue
        result = bench.measure(row)
        results.append((row, result))
        verdict = "at limit" if result.share >= NEAR_LIMIT else "SHORT"
        print(
            f"{label(row):46}{result.ours * 1e6:10.2f}{result.theirs * 1e6:11.2f}"
            f"{result.ratio:7.2f}{row.target:7.2f}{result.share:9.0%}"
            f"  {'' if result.ratio >= row.target else verdict}".rstrip(),
            flush=True,
        )
    if options.targets:
        print(summary(results))


main()
