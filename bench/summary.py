"""The table of docs/performance.md."""

import statistics
from collections import defaultdict

from .measure import Result
from .registry import FLOATS, Row

Measured = tuple[Row, Result]
# PyTorch's products in half precision are untuned, and would flatter the mean.
PRODUCTS = "matmul", "mv", "conv", "attention"


def cell(measured: list[Measured]) -> str:
    """The ratios from the smaller size to the larger, with a mark on those under their target."""
    return " / ".join(
        f"{result.ratio:.1f}{'' if result.ratio >= row.target else '†'}" for row, result in measured
    )


def targets(measured: list[Measured]) -> str:
    return " / ".join(dict.fromkeys(f"{row.target:g}" for row, _ in measured))


def summary(results: list[Measured]) -> str:
    groups: dict[str, list[list[Measured]]] = defaultdict(lambda: [[] for _ in FLOATS])
    for row, result in results:
        groups[row.name][FLOATS.index(row.dtype)].append((row, result))

    lines = ["", "| Operator | float32 | target | float16 | bfloat16 | target |", "|---" * 6 + "|"]
    for name, (single, half, brain) in groups.items():
        cells = name, cell(single), targets(single), cell(half), cell(brain), targets(half)
        lines.append(f"| {' | '.join(cells)} |")
    ratios = [result.ratio for row, result in results if not row.name.startswith(PRODUCTS)]
    mean = statistics.geometric_mean(ratios or [1])
    return "\n".join(
        [*lines, "", f"Geometric mean of {len(ratios)} ratios, without products: {mean:.2f}"]
    )
