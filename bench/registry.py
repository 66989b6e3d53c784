"""What the tables under bench/cases are written with."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

Shape = tuple[int, ...]
SMALL: Shape = (256, 1024)
LARGE: Shape = (4096, 4096)
ODD: Shape = (1001, 333)
FLOATS = (torch.float32, torch.float16, torch.bfloat16)
FLOOR = 0.9
NEAR_LIMIT = 0.85
PERIOD = 262147  # of large random tensors: a prime, and too long for a branch predictor to learn


@dataclass
class Work:
    """The same job for both sides. A tensor's strides are kept on the device."""

    operator: str
    arguments: dict[str, Any]
    theirs: Callable[[], object]
    # For work in place: the name of the input whose memory each such output has.
    sharing: dict[str, str] | None = None
    # Where arithmetic may be the limit.
    flops: float = 0
    # The bytes that must be read and written, where that is less than the tensors hold.
    traffic: int = 0


Setup = Callable[[Shape, torch.dtype], Work]
# One figure, or one for the small size and one for the large.
Target = float | tuple[float, float]


@dataclass
class Row:
    name: str
    shape: Shape
    dtype: torch.dtype
    target: float
    setup: Setup

    @property
    def label(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"{self.name} {str(self.dtype).removeprefix('torch.')} {shape}"


ROWS: list[Row] = []


def target_for(target: Target, shape: Shape) -> float:
    if shape not in (SMALL, LARGE):
        return FLOOR
    return target[shape == LARGE] if isinstance(target, tuple) else target


def benchmark(
    name: str,
    fp32: Target = FLOOR,
    halves: Target = FLOOR,
    shapes: Sequence[Shape] = (SMALL, LARGE, ODD),
    dtypes: Sequence[torch.dtype] = FLOATS,
    everywhere: float | None = None,
) -> Callable[[Setup], Setup]:
    """Targets are times faster than PyTorch, at SMALL and LARGE unless `everywhere` is given."""

    def rows(setup: Setup) -> Iterator[Row]:
        for shape in shapes:
            for dtype in dtypes:
                target = {torch.float32: fp32, torch.float16: halves, torch.bfloat16: halves}
                wanted = everywhere or target_for(target.get(dtype, FLOOR), shape)
                yield Row(name, shape, dtype, wanted, setup)

    def register(setup: Setup) -> Setup:
        ROWS.extend(rows(setup))
        return setup

    return register


def random(shape: Shape, dtype: torch.dtype, low: float = -3, high: float = 3) -> torch.Tensor:
    # Drawing a large tensor would take far longer than timing its operator.
    count = math.prod(shape)
    if count > 8 * PERIOD:
        period = random((PERIOD,), dtype, low, high)
        return period.repeat(count // PERIOD + 1)[:count].view(shape)
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point or dtype.is_complex:
        return (
            low + (high - low) * torch.rand(shape, dtype=torch.promote_types(dtype, torch.float32))
        ).to(dtype)
    return torch.randint(1, 100, shape, dtype=dtype)
