import warnings

import torch

from tests.harness import ALL_FLOATS, BOOL, COMPLEX, INTS, WIDE_UNSIGNED, Refusal, entry
from tests.operators.reduce_cases import (
    BAD_DIM,
    BAD_DIMS,
    EMPTY_SLICES,
    along_dim,
    anything,
    of_everything,
    over_dims,
    with_arguments,
    with_narrow_indices,
    with_ties,
)


def spread(function, with_mean=False):
    def reference(x, dims, correction, keep):
        with warnings.catch_warnings(action="ignore"):  # of too few degrees of freedom
            result = function(x, dims or None, correction=correction, keepdim=keep)
        return (result, x.mean(dims, keep)) if with_mean else result

    return reference


SPREAD_SAMPLES = with_arguments(
    over_dims(anything), lambda g, _: {"correction": g.rng.choice([0, 1, 1, 4])}
)
for name, reference in (
    ("aclnnVarCorrection", spread(torch.var)),
    ("aclnnVarMean", spread(torch.var, with_mean=True)),
    ("aclnnStd", spread(torch.std)),
    ("aclnnStdMeanCorrection", spread(torch.std, with_mean=True)),
):
    entry(name, reference, SPREAD_SAMPLES, ALL_FLOATS + COMPLEX, refusals=BAD_DIMS)


def logits(g, shape, dtype):
    """Some far beyond the range of exp, and some masked."""
    if dtype.is_complex:
        return g.tensor(shape, dtype, -1, 1) + 100
    if not dtype.is_floating_point:
        return g.tensor(shape, dtype, -100, 100)
    x = g.tensor(shape, dtype) + g.rng.choice([0, 1000, -1000])
    return x.masked_fill(g.tensor(shape, torch.float32, 0, 1) < 0.3, -torch.inf)


entry(
    "aclnnLogSumExp",
    lambda x, dims, keep: x.logsumexp(dims or tuple(range(x.dim())), keep),
    over_dims(logits),
    ALL_FLOATS + COMPLEX + INTS + BOOL + WIDE_UNSIGNED,
    refusals=BAD_DIMS,
)


def to_rank(g, shape, dtype):
    return g.rng.choice([anything, with_ties])(g, shape, dtype)


def same_value(found, native, _truth):
    """Which of two zeros is the median of all is not defined."""
    return (found != native) & ~((found != found) & (native != native))


def median_dim_samples(g, dtype):
    yield from with_narrow_indices(along_dim(to_rank, empty=False), "indicesOut")(g, dtype)
    # Long rows in which one value, the greatest of the dtype, is nearly all there is.
    top = torch.nan if dtype.is_floating_point else torch.iinfo(dtype).max
    x = torch.full((3, 4500), top, dtype=dtype)
    x[1, ::7] = 1
    x[2, 5:] = 0
    yield {"self": x, "dim": 1, "keepDim": False}


def nanmedian(x, *along):
    """In a slice of nothing but NaN, PyTorch's index is any, and ours the first."""
    if not along:
        return x.nanmedian()
    values, indices = x.nanmedian(*along)
    return values, indices.masked_fill(values.isnan(), 0)


for name, median in ("Median", torch.median), ("NanMedian", nanmedian):
    entry(
        f"aclnn{name}",
        median,
        of_everything(to_rank),
        ALL_FLOATS + INTS,
        accuracy=same_value,
        refusals=[Refusal("out is float32, but self is int32", {"self": torch.zeros(2).int()})],
    )
    entry(
        f"aclnn{name}Dim",
        median,
        median_dim_samples,
        ALL_FLOATS + INTS,
        accuracy=same_value,
        refusals=BAD_DIM + EMPTY_SLICES,
    )
