import torch

from tests.harness import (
    ALL_FLOATS,
    COMPLEX,
    REALS,
    WIDE_UNSIGNED,
    Out,
    Refusal,
    entry,
)
from tests.operators.reduce_cases import (
    BAD_DIM,
    BAD_DIMS,
    BAD_DTYPE,
    along_dim,
    mostly_positive,
    near_one,
    of_everything,
    over_dims,
    result_dtypes,
)


def sum_samples(g, dtype):
    if dtype == torch.float32:
        x = mostly_positive(g, (3, 5), dtype)
        yield {"self": x, "dims": [1], "keepDim": False, "dtype": dtype}
        # Each element is converted before it is added.
        x = torch.tensor([[2048.75, -2048.0, 0.5], [0.0, 0.0, 0.0]])
        for narrow in torch.int32, torch.bool:
            yield {"self": x, "dims": [1], "keepDim": False, "dtype": narrow}
        yield {"self": x[:, :2].clone(), "dims": [1], "keepDim": False, "dtype": torch.float16}
    yield from result_dtypes(over_dims(mostly_positive, thorough=dtype == torch.float32))(g, dtype)


def with_nans(g, shape, dtype):
    x = mostly_positive(g, shape, dtype)
    if dtype.is_floating_point:
        x[g.tensor(shape, torch.float32, 0, 1) < 0.2] = torch.nan
    return x


def trace_samples(g, dtype):
    for shape in (3, 5), (0, 3), (1, 1), (70, 41), (131, 131):
        yield {"self": mostly_positive(g, shape, dtype)}


entry(
    "aclnnReduceSum",
    lambda x, dims, keep, dtype: x.sum(dims, keep, dtype=dtype),
    sum_samples,
    REALS + COMPLEX + WIDE_UNSIGNED,
    refusals=BAD_DIMS + BAD_DTYPE,
)
entry(
    "aclnnReduceNansum",
    lambda x, dims, keep, dtype: x.nansum(dims, keep, dtype=dtype),
    result_dtypes(over_dims(with_nans)),
    REALS + WIDE_UNSIGNED,
    refusals=[
        *BAD_DIMS,
        Refusal("out is int32, but must be", {"dtype": torch.int32, "out": Out(torch.int32, (3,))}),
    ],
)
entry(
    "aclnnMean",
    lambda x, dims, keep, dtype: x.mean(dims, keep, dtype=dtype),
    result_dtypes(over_dims(mostly_positive)),
    ALL_FLOATS + COMPLEX,
    refusals=BAD_DIMS + BAD_DTYPE,
)
entry(
    "aclnnProd",
    lambda x, dtype: x.prod(dtype=dtype),
    result_dtypes(of_everything(near_one)),
    REALS + COMPLEX + WIDE_UNSIGNED,
    refusals=BAD_DTYPE,
)
entry(
    "aclnnProdDim",
    lambda x, dim, keep, dtype: x.prod(dim, keep, dtype=dtype),
    result_dtypes(along_dim(near_one)),
    REALS + COMPLEX + WIDE_UNSIGNED,
    refusals=BAD_DIM + BAD_DTYPE,
)
entry(
    "aclnnTrace",
    lambda x: x.diagonal().sum(),
    trace_samples,
    REALS + COMPLEX,
    refused_dtypes=(),
    refusals=[Refusal(r"self is \[3\], but must have rank 2", {"self": torch.zeros(3)})],
)
