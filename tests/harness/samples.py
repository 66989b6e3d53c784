"""Seeded inputs."""

import itertools
import math
import os
import random
import zlib

import torch

from .dtypes import WIDE_UNSIGNED

FULL = os.environ.get("FOOTHILL_TEST_FULL") == "1"
SEED = int(os.environ.get("FOOTHILL_TEST_SEED", "0"))

# The first serves for the tests of bad arguments. The last is large enough for several threads.
SHAPES = (
    (3, 5),
    (),
    (0,),
    (4, 0, 3),
    (1,),
    (64,),
    (67, 3),
    (5, 131),
    (2, 1, 3, 2, 1, 2, 3, 2),
    (3, 70, 37),
    (197, 263),
)


class Generator:
    def __init__(self, *labels):
        seed = zlib.crc32(repr((SEED, labels)).encode())
        self.rng = random.Random(seed)
        self.torch = torch.Generator().manual_seed(seed)

    def tensor(self, shape, dtype, low=None, high=None):
        """Uniform in [low, high]. By default floats are normal, times 3, and integers anything."""
        if dtype.is_complex:
            parts = [self.tensor(shape, dtype.to_real(), low, high) for _ in range(2)]
            return torch.complex(*parts)
        if dtype == torch.bool:
            return torch.rand(shape, generator=self.torch) < 0.5
        if dtype.is_floating_point and low is None:
            return (3 * torch.randn(shape, generator=self.torch, dtype=torch.float64)).to(dtype)
        if dtype.is_floating_point:
            unit = torch.rand(shape, generator=self.torch, dtype=torch.float64)
            return (low + (high - low) * unit).to(dtype)
        if low is not None:
            low = low if dtype.is_signed else max(low, 0)
            return torch.randint(int(low), int(high) + 1, shape, generator=self.torch).to(dtype)
        bits = torch.randint(-(2**63), 2**63 - 1, shape, generator=self.torch)
        shifts = torch.randint(64 - 8 * dtype.itemsize, 64, shape, generator=self.torch)
        return (bits >> shifts).to(dtype)

    def specials(self, dtype):
        """The values at which operators tend to go wrong."""
        if dtype == torch.bool:
            return torch.tensor([False, True])
        if dtype.is_complex:
            parts = [0.0, 1.0, -2.5, 0.5]
            return torch.tensor(
                [complex(*it) for it in itertools.product(parts, parts)], dtype=dtype
            )
        if dtype.is_floating_point:
            info = torch.finfo(dtype)
            values = [
                0,
                info.tiny * info.eps,
                info.tiny,
                0.5,
                1,
                1.5,
                2,
                3,
                100,
                info.max,
                math.inf,
            ]
            values = [sign * value for value in values for sign in (1.0, -1.0)]
            return torch.tensor([*values, math.nan], dtype=dtype)
        info = torch.iinfo(dtype)
        values = [0, 1, 2, 3, 7, info.max - 1, info.max]
        if dtype not in (torch.uint8, *WIDE_UNSIGNED):
            values += [-1, -2, -7, info.min + 1, info.min]
        return torch.tensor(values, dtype=dtype)


def unary_samples(name="self", low=None, high=None, **others):
    """One tensor in all shapes, and then its special values. `others` are further arguments."""

    def samples(g, dtype):
        for shape in SHAPES:
            yield {name: g.tensor(shape, dtype, low, high), **others}
        yield {name: g.specials(dtype), **others}

    return samples
