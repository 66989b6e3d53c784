import itertools
import math

import torch

from tests.harness import ALL_FLOATS, COMPLEX, Out, Refusal, entry
from tests.operators.reduce_cases import BAD_DIMS, anything, over_dims, special_rows

ORDERS = (2, 1, 0, math.inf, -math.inf, 3, 0.5, -1, -2.5)


def norm_samples(order_name):
    def samples(g, dtype):
        orders = itertools.cycle([2, *g.rng.sample(ORDERS, len(ORDERS))])
        for sample in over_dims(anything, empty=False)(g, dtype):
            yield sample | {order_name: next(orders)}
        for order in 0, 2, 3:
            x = torch.zeros(2, 0, dtype=dtype)
            yield {"self": x, order_name: order, "dims": [1], "keepDim": False}
        for order in ORDERS:
            x = special_rows(g, dtype)[-1]
            yield {"self": x, order_name: order, "dims": [1], "keepDim": False}

    return samples


def vector_norm_samples(g, dtype):
    for i, sample in enumerate(norm_samples("ord")(g, dtype)):
        wider = torch.promote_types(dtype, g.rng.choice([torch.float32, torch.float64]))
        yield sample | {"dims": sample["dims"] or None, "dtype": wider if i % 4 == 3 else dtype}


def norm_refusals(order_name):
    return [
        *BAD_DIMS,
        Refusal("must not be empty", {"self": torch.zeros(3, 0), order_name: math.inf}),
        Refusal("must not be empty", {"self": torch.zeros(3, 0), order_name: -1}),
        Refusal(f"{order_name} is complex128", {order_name: 1j}),
    ]


entry(
    "aclnnNorm",
    lambda x, order, dims, keep: torch.linalg.vector_norm(x, order, dims or None, keep),
    norm_samples("p"),
    ALL_FLOATS + COMPLEX,
    refusals=norm_refusals("p"),
)
entry(
    "aclnnLinalgVectorNorm",
    lambda x, order, dims, keep, dtype: torch.linalg.vector_norm(x, order, dims, keep, dtype=dtype),
    vector_norm_samples,
    ALL_FLOATS + COMPLEX,
    refusals=[
        *norm_refusals("ord"),
        Refusal(
            "dtype is float16, which cannot hold self",
            {"dtype": torch.float16, "out": Out(torch.float16, (3,))},
        ),
    ],
)


def renorm_samples(name):
    def samples(g, dtype):
        for shape, order, dim, limit in (
            ((3, 5), 2, 0, 6),
            ((0, 5), 2, 1, 1),
            ((6, 5, 37), 1, 1, 530.5),
            ((67, 3), math.inf, -2, 4),
            ((5, 131), 0.5, 1, 0),
            ((197, 263), 3, 1, 20),
        ):
            yield {name: g.tensor(shape, dtype), "p": order, "dim": dim, "maxNorm": limit}
        yield {name: special_rows(g, dtype)[0], "p": 2, "dim": 0, "maxNorm": 2}

    return samples


for operator, name in ("aclnnRenorm", "self"), ("aclnnInplaceRenorm", "selfRef"):
    entry(
        operator,
        torch.renorm,
        renorm_samples(name),
        ALL_FLOATS + COMPLEX,
        refusals=[
            Refusal("p is -1, but must be at least 0", {"p": -1}),
            Refusal("maxNorm is -1, but must be at least 0", {"maxNorm": -1}),
            Refusal("dim is 2, but must be -2 to 1", {"dim": 2}),
            Refusal("must have rank 2 to 8", {name: torch.zeros(3)}),
        ],
    )
