"""The text that the benchmark prints: a line for each row, and the summaries."""

import statistics
from collections import defaultdict

from .registry import FLOATS, Row
from .results import Measured, Result

HEADING = f"{'':60}{'ours µs':>10}{'torch µs':>11}{'ratio':>7}{'target':>7}{'of limit':>9}"
# PyTorch's products in half precision are untuned, and would flatter the mean.
PRODUCTS = "matmul", "mv", "conv", "attention"


def line(row: Row, result: Result) -> str:
    share = "" if result.limit is None else f"{result.share:.0%}"
    verdict = "SHORT" if result.falls_short(row) else "at limit"
    return (
        f"{row.label:60}{result.ours * 1e6:10.2f}{result.theirs * 1e6:11.2f}"
        f"{result.ratio:7.2f}{row.target:7.2f}{share:>9}"
        f"  {'' if result.ratio >= row.target else verdict}"
    ).rstrip()


def shortfalls(results: list[Measured]) -> str:
    """The rows that fall short, the worst first."""
    short = [(row, result) for row, result in results if result.falls_short(row)]
    short.sort(key=lambda it: it[1].ratio / it[0].target)
    title = f"\n{len(short)} of {len(results)} rows fall short."
    return "\n".join([title, *(line(row, result) for row, result in short)])


def by_operator(results: list[Measured]) -> dict[str, list[list[Measured]]]:
    """For each operator and each of FLOATS, its rows from the smaller size to the larger."""
    groups: dict[str, list[list[Measured]]] = defaultdict(lambda: [[] for _ in FLOATS])
    for row, result in results:
        groups[row.name][FLOATS.index(row.dtype)].append((row, result))
    return groups


def cell(measured: list[Measured]) -> str:
    """The ratios, with a mark on those under their target."""
    return " / ".join(
        f"{result.ratio:.1f}{'' if result.ratio >= row.target else '†'}" for row, result in measured
    )


def targets(measured: list[Measured]) -> str:
    return " / ".join(dict.fromkeys(f"{row.target:g}" for row, _ in measured))


def table(results: list[Measured]) -> str:
    """That of docs/performance.md."""
    lines = ["", "| Operator | float32 | target | float16 | bfloat16 | target |", "|---" * 6 + "|"]
    for name, (single, half, brain) in by_operator(results).items():
        cells = name, cell(single), targets(single), cell(half), cell(brain), targets(half)
        lines.append(f"| {' | '.join(cells)} |")
    ratios = [result.ratio for row, result in results if not row.name.startswith(PRODUCTS)]
    mean = statistics.geometric_mean(ratios or [1])
    return "\n".join(
        [*lines, "", f"Geometric mean of {len(ratios)} ratios, without products: {mean:.2f}"]
    )
