"""Prints a journal's pass rate for each operator, and what departs from known_failures.txt.

python -m clients.torch_npu.opinfo.report JOURNAL
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

from . import journal
from .journal import FAILURES, PASSES, Outcome, Result

KNOWN_FAILURES = Path(__file__).with_name("known_failures.txt")

Group = tuple[str, str, str]  # an operator, a dtype and an outcome


def known_failures() -> dict[Group, int]:
    """How many checks may fail."""
    known: Counter[Group] = Counter()
    for line in KNOWN_FAILURES.read_text().splitlines():
        if line.startswith(" "):
            operator, outcome, *counts = line.split()
            for dtype, count in (it.split("=") for it in counts):
                known[operator, dtype, outcome] += int(count)
    return known


def complaints(results: list[Result], known: dict[Group, int], complete: bool) -> list[str]:
    """Only a complete run can tell that a known failure has gone."""
    failures = defaultdict(list)
    for it in results:
        if it.outcome in FAILURES:
            failures[it.case.operator, it.case.dtype, it.outcome.value].append(it)
    found = []
    for group, failed in failures.items():
        if len(failed) > known.get(group, 0):
            found.append(f"{len(failed)} fail, and {known.get(group, 0)} may; first {failed[0]}")
    for group, count in known.items():
        if complete and len(failures[group]) < count:
            found.append(f"{group} is listed with {count} failures, but has {len(failures[group])}")
    return found


def pass_counts(results: list[Result]) -> tuple[int, int]:
    """The passes, and the denominator."""
    passes = sum(it.outcome in PASSES for it in results)
    return passes, passes + sum(it.outcome in FAILURES for it in results)


def summary(results: list[Result]) -> str:
    counts = Counter(it.outcome for it in results)
    passes, total = pass_counts(results)
    rate = f"{passes:6} of {total:6}  {passes / total:7.2%}" if total else " " * 25
    return f"{rate}  " + ", ".join(f"{counts[it]} {it}" for it in Outcome if counts[it])


def table(results: list[Result]) -> str:
    operators = defaultdict(list)
    for it in results:
        operators[it.case.operator].append(it)
    rows = [*sorted(operators.items()), ("all", results)]
    return "\n".join(f"{name:52}{summary(its)}" for name, its in rows)


if __name__ == "__main__":
    journalled = journal.read(Path(sys.argv[1]))
    print(table(journalled), *complaints(journalled, known_failures(), complete=False), sep="\n")
