"""Times the rows whose label matches PATTERN beside PyTorch, and prints a line for each."""

import argparse
import importlib
import os
import pkgutil
import re
import sys
from pathlib import Path

from . import cases, results, summary, sweep
from .chart import chart
from .measure import Bench, tune_malloc
from .registry import FLOOR, ROWS, Row
from .results import Measured, Result


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", type=re.compile, metavar="PATTERN")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=7)
    modes = parser.add_mutually_exclusive_group()
    for flag, meaning in {
        "--targets": "the rows with a target above the floor, and then the table for the docs",
        "--floor": "the other rows, quickly, and then those that fall short",
        "--sweep": "a few operators from 16 elements to 256 MiB, and then their cliffs",
    }.items():
        modes.add_argument(flag, action="store_true", help=meaning)
    for flag, meaning in {
        "--chart": "with --targets, draw the table's figures as SVG",
        "--save": "write the results as JSON, also those of an interrupted run",
        "--load": "take rows from saved results, and measure only those that are missing",
    }.items():
        parser.add_argument(flag, type=Path, metavar="FILE", help=meaning)

    options = parser.parse_args()
    if options.chart and not options.targets:
        parser.error("--chart needs --targets")
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    return options


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        try:
            self.known = results.load(options.load, options.threads) if options.load else {}
        except (OSError, ValueError) as error:
            sys.exit(f"Cannot load {options.load}: {error}")
        self.bench = Bench(options.threads, options.rounds)

    def matching(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if self.options.pattern.search(row.label)]

    def measure(self, row: Row, quickly: bool) -> Result:
        known = self.known.get(row.label)
        if not known or (known.limit is None and not quickly):
            self.known[row.label] = self.bench.measure(row, quickly)
        return self.known[row.label]

    def run_rows(self) -> None:
        for module in pkgutil.iter_modules(cases.__path__):
            importlib.import_module(f"{cases.__name__}.{module.name}")
        rows = self.matching(ROWS)
        if self.options.targets or self.options.floor:
            rows = [row for row in rows if (row.target > FLOOR) == self.options.targets]
        if not rows:
            sys.exit("No row matches.")

        measured: list[Measured] = []
        for row in rows:
            measured.append((row, self.measure(row, self.options.floor)))
            print(summary.line(*measured[-1]), flush=True)
        if self.options.floor:
            print(summary.shortfalls(measured))
        if self.options.targets:
            print(summary.table(measured))
        if self.options.chart:
            self.options.chart.write_text(chart(measured), encoding="utf-8")

    def run_sweep(self) -> None:
        measured: list[Measured] = []
        cliffs: list[str] = []
        for rows in filter(None, map(self.matching, sweep.all_series())):
            series = sweep.measure_series(rows, self.measure)
            measured += series
            cliffs += sweep.cliff_lines(series)
            print(*(summary.line(*it) for it in series), sep="\n", end="\n\n", flush=True)
        print(f"{len(cliffs)} of {len(measured)} rows are cliffs.", *cliffs, sep="\n")
        print(summary.shortfalls(measured))


def main() -> None:
    tune_malloc()
    options = read_options()
    run = Run(options)
    print(summary.HEADING)
    try:
        if options.sweep:
            run.run_sweep()
        else:
            run.run_rows()
    finally:
        if options.save:
            results.save(options.save, run.known, options.threads)


main()
