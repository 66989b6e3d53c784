import torch

from tests.harness import ALL_FLOATS, COMPLEX, EXACT, INTS, REALS, Out, Refusal, entry
from tests.harness.samples import FULL
from tests.operators.reduce_cases import (
    BAD_DIM,
    BAD_DTYPE,
    along_dim,
    mostly_positive,
    near_one,
    result_dtypes,
    with_narrow_indices,
    with_ties,
)


def scan_samples(values):
    def samples(g, dtype):
        for sample in along_dim(values)(g, dtype):
            yield {"self": sample["self"], "dim": sample["dim"]}
        if FULL or dtype in (torch.float32, torch.int32):
            yield {"self": values(g, (2, 70001), dtype), "dim": 1}

    return samples


def cumprod_samples(g, dtype):
    yield from result_dtypes(scan_samples(near_one))(g, dtype)
    # Any later stretch overflows by itself, but the product stays 0.
    if dtype in (torch.float32, torch.float64):
        x = torch.full((70001,), 2, dtype=dtype)
        x[1] = 0
        yield {"self": x, "dim": 0, "dtype": dtype}


entry(
    "aclnnCumsum",
    lambda x, dim, dtype: x.cumsum(dim, dtype=dtype),
    result_dtypes(scan_samples(mostly_positive)),
    ALL_FLOATS + INTS + COMPLEX,
    refused_dtypes=(torch.bool,),
    refusals=BAD_DIM + BAD_DTYPE,
)
entry(
    "aclnnCumprod",
    lambda x, dim, dtype: x.cumprod(dim, dtype=dtype),
    cumprod_samples,
    ALL_FLOATS + INTS + COMPLEX,
    refused_dtypes=(torch.bool,),
    refusals=[*BAD_DIM, Refusal("dim is 0.5 of float64, but must be an integer", {"dim": 0.5})],
)
for name, reference in ("aclnnCummax", torch.cummax), ("aclnnCummin", torch.cummin):
    entry(
        name,
        reference,
        with_narrow_indices(scan_samples(with_ties), "indicesOut"),
        REALS,
        accuracy=EXACT,
        refusals=[
            *BAD_DIM,
            Refusal("indicesOut is int8", {"indicesOut": Out(torch.int8, (3, 5))}),
        ],
    )
