"""Shapes and rows for the operators that normalise a tensor's last dimensions."""

import math

import torch

from tests.harness import Out

# (leading dimensions, those of a row). The first serves for the tests of bad arguments.
ROW_SHAPES = (
    ((3,), (5,)),
    ((), (1,)),
    ((1,), (64,)),
    ((7,), (1,)),
    ((0,), (6,)),
    ((2, 0), (3,)),
    ((3,), (0,)),
    ((2, 3), (4, 8)),
    ((2, 1, 3, 2), (1, 2, 3, 2)),
    ((3, 5), (48,)),
    ((70,), (40,)),  # the widest that are transposed
    ((1201,), (19,)),
    ((131,), (263,)),  # several threads, and several bands of sums
    ((9,), (4099,)),  # two segments
    ((2,), (3, 8195)),  # threads share each row
)


def parameter_dtype(g, dtype):
    """Weights beside halves are float32 half of the time."""
    return g.rng.choice([dtype, wide(dtype)])


def wide(dtype):
    return torch.promote_types(dtype, torch.float32)


def special_rows(g, dtype, length):
    """Rows that are zero, constant or not finite, each between ordinary ones."""
    rows = g.tensor((13, length), dtype)
    rows[1], rows[3], rows[5] = 0, -0.0, 2.5
    rows[7, -1], rows[9, 0], rows[11, 17] = math.inf, -math.inf, math.nan
    return rows


def last_dims(count):
    return tuple(range(-count, 0))


def sum_over_rows(values, row_shape):
    return values.reshape(math.prod(values.shape[: -len(row_shape)]), *row_shape).sum(0)


class Epsilon(float):
    """Tells the float64 reference of a fused norm the dtype to which the sum is rounded."""

    sum_dtype = None


def with_sum_dtype(samples):
    def tagged(g, dtype):
        for sample in samples(g, dtype):
            epsilon = Epsilon(sample["epsilon"])
            epsilon.sum_dtype = sample.get("xOut", Out()).dtype or dtype
            yield sample | {"epsilon": epsilon}

    return tagged


def output_gradient(g, x):
    return g.tensor(x.shape, x.dtype)
