"""An operator or two of each engine over many shapes, to find the cliffs between them."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch

from .cases import arith, copy, gelu, indexing, layer_norm, matmul, reduce, shape, softmax, sorting
from .registry import FLOOR, Row, Setup, Shape, Work, random
from .results import Measured, Result
from .summary import line

# A cliff takes this many times as long for each element as both of its neighbours.
CLIFF = 1.5
# Powers of two, of elements. The largest is 256 MiB in float32.
SMALLEST, LARGEST = 4, 26
IN_CACHE, IN_MEMORY = 18, 23
ROW_LENGTHS = 2, 3, 5, 8, 13, 17, 31, 32, 33, 64, 100, 257, 1024, 5001, 32768, 87381
FEW_ROW_LENGTHS = 3, 17, 32, 100, 1001, 4096


def select_rows(size: Shape, dtype: torch.dtype) -> Work:
    return indexing.selection(random(size, dtype), 0, torch.randint(size[0], size[:1]))


def cast_to_half(size: Shape, dtype: torch.dtype) -> Work:
    return copy.cast(random(size, dtype), torch.float16)


def square_product(size: Shape, dtype: torch.dtype) -> Work:
    """A layer with as many outputs as inputs."""
    return matmul.product("nt")((*size, size[1]), dtype)


# Each with the power of two of its largest size, which is lower where a call would take seconds.
OPERATORS: dict[str, tuple[Setup, int]] = {
    "add": (arith.dense_add, LARGEST),
    "add a column": (arith.add_column, 24),
    "gelu": (gelu.gelu, LARGEST),
    "cast to float16": (cast_to_half, LARGEST),
    "transposed copy": (copy.transposed_copy, LARGEST),
    "softmax": (softmax.forward("aclnnSoftmax", -1), LARGEST),
    "layer_norm": (layer_norm.layer_norm, LARGEST),
    "rms_norm": (layer_norm.rms_norm, 24),
    "sum, first dim": (reduce.over("aclnnReduceSum", torch.sum, 0), LARGEST),
    "sum, last dim": (reduce.over("aclnnReduceSum", torch.sum, 1), LARGEST),
    "cumsum": (reduce.over("aclnnCumsum", torch.cumsum, 1), 24),
    "index_select": (select_rows, LARGEST),
    "cat": (shape.cat, LARGEST - 1),
    "sort": (sorting.sort, 20),
    "matmul": (square_product, 21),
}
SLOW = "sort", "matmul"


def growing(largest: int) -> Iterator[Shape]:
    """Nearly square, each about twice the last: powers of two, and odd extents between those."""
    for power in range(SMALLEST, largest + 1):
        side = 2 ** (power // 2)
        yield (side, side) if power % 2 == 0 else (int(side * 1.3) | 1, int(side * 1.5) | 1)


def reshaped(power: int, lengths: Sequence[int]) -> list[Shape]:
    return [(2**power // length, length) for length in lengths]


def all_series() -> Iterator[list[Row]]:
    """For each operator, its sizes; then equal sizes in rows of many lengths."""
    single, brain = torch.float32, torch.bfloat16
    for name, (setup, largest) in OPERATORS.items():
        lengths = [it for it in ROW_LENGTHS if name != "matmul" or it <= 1024]
        series = [
            ("size", single, list(growing(largest))),
            ("row length", single, reshaped(IN_CACHE, lengths)),
        ]
        if name not in SLOW:
            series.append(("row length", brain, reshaped(IN_CACHE, lengths)))
            series.append(("row length in memory", single, reshaped(IN_MEMORY, FEW_ROW_LENGTHS)))
        for title, dtype, shapes in series:
            yield [Row(f"{name} by {title}", it, dtype, FLOOR, setup) for it in shapes]


def cost(measured: Measured) -> float:
    """Our time for each element, or for each multiply-add of a product."""
    row, result = measured
    return result.ours / math.prod(row.shape) / (row.shape[1] if "matmul" in row.name else 1)


def cliffs(series: list[Measured]) -> dict[int, float]:
    """The places of the cliffs, and how many times its slower neighbour each one costs."""
    costs = [cost(it) for it in series]
    heights = {i: costs[i] / max(costs[i - 1], costs[i + 1]) for i in range(1, len(costs) - 1)}
    return {i: height for i, height in heights.items() if height >= CLIFF}


def measure_series(rows: list[Row], measure: Callable[[Row, bool], Result]) -> list[Measured]:
    """Measures quickly, and again what seems a cliff, since a glance may have been disturbed."""
    series = [(row, measure(row, True)) for row in rows]
    for i in cliffs(series):
        series[i] = rows[i], measure(rows[i], False)
    return series


def cliff_lines(series: list[Measured]) -> list[str]:
    heights = cliffs(series).items()
    return [f"{line(*series[i])}  {height:.1f} times its neighbours" for i, height in heights]
