"""Matrix products. tests/test_matmul.py takes each of the engine's paths through its edges."""

import torch

from tests.harness.call import Out
from tests.harness.dtypes import ALL_FLOATS, BOOL, COMPLEX, FLOATS, INTS
from tests.harness.entries import Refusal, entry

DTYPES = ALL_FLOATS + COMPLEX + INTS + BOOL
# M, K and N: empty, one row, few rows, few columns, and several threads' worth.
SIZES = (3, 5, 4), (0, 3, 2), (2, 0, 3), (1, 1, 1), (1, 131, 67), (5, 70, 99), (67, 40, 2)
SIZES += ((50, 37, 71),)
FEW_SIZES = SIZES[:3] + SIZES[-2:]
WRONG_MATH = Refusal("cubeMathType is 5", {"cubeMathType": 5})


def factor(g, shape, dtype):
    return (
        g.tensor(shape, dtype, -1, 1) if dtype in ALL_FLOATS + COMPLEX else g.tensor(shape, dtype)
    )


def promoting(function):
    """PyTorch wants one dtype, and has no products of bools."""

    def reference(*arguments):
        tensors = [it for it in arguments if torch.is_tensor(it)]
        dtype = tensors[0].dtype
        for it in tensors:
            dtype = torch.promote_types(dtype, it.dtype)
        inner = torch.int64 if dtype == torch.bool else dtype
        return function(*(it.to(inner) if torch.is_tensor(it) else it for it in arguments)).to(
            dtype
        )

    return reference


product = promoting(lambda a, b, _math=0: a @ b)


def product_samples(shapes, other="mat2"):
    def samples(g, dtype):
        for i, (a, b) in enumerate(shapes):
            # The last sample mixes dtypes, as ggml does.
            mixed = torch.float16 if dtype == torch.float32 and i == len(shapes) - 1 else dtype
            yield {"self": factor(g, a, dtype), other: factor(g, b, mixed), "cubeMathType": i % 5}

    return samples


def matrices(sizes, a_batch=(), b_batch=()):
    return [((*a_batch, m, k), (*b_batch, k, n)) for m, k, n in sizes]


BATCHES = matrices(FEW_SIZES, (3,), (3,)) + matrices(SIZES[:1], (0,), (0,))
BATCHES += matrices(SIZES[4:6], (4,), (1,)) + matrices(SIZES[4:6], (1,), (4,))
GENERAL = [
    *matrices(SIZES[:1], (2, 1, 3), (4, 1)),
    ((5,), (5,)),
    ((5,), (2, 3, 5, 4)),
    ((2, 3, 4, 5), (5,)),
    ((2, 1, 2, 1, 2, 1, 3, 2), (2, 1, 3, 1, 2, 2, 3)),
    ((3, 2, 1, 40), (3, 1, 40, 33)),
    ((3, 7, 40), (40, 33)),
    *matrices(FEW_SIZES),
]
INNER = Refusal("inner dimensions differ", {"mat2": torch.zeros(3, 6, 4)})

entry(
    "aclnnMatmul",
    product,
    product_samples(GENERAL),
    DTYPES,
    refusals=(
        WRONG_MATH,
        INNER,
        Refusal("do not broadcast", {"mat2": torch.zeros(2, 5, 4)}),
        Refusal("self is .* rank 1 to 8", {"self": torch.zeros(())}),
        Refusal("out is int32", {"out": Out(torch.int32, (2, 4, 3, 3, 4))}),
    ),
)
entry("aclnnMatmulWeightNz", product, product_samples(GENERAL[:2]), DTYPES)
entry(
    "aclnnMm",
    product,
    product_samples(matrices(SIZES)),
    DTYPES,
    refusals=(WRONG_MATH, Refusal("mat2 is .* rank 2", {"mat2": torch.zeros(1, 5, 4)})),
)
entry("aclnnBatchMatMul", product, product_samples(BATCHES), DTYPES, refusals=(WRONG_MATH, INNER))
entry("aclnnBatchMatMulWeightNz", product, product_samples(BATCHES[:1]), DTYPES)
entry("aclnnMv", product, product_samples([((m, k), (k,)) for m, k, _ in SIZES], "vec"), DTYPES)
entry(
    "aclnnDot",
    product,
    product_samples([((k,), (k,)) for k in (5, 0, 1, 67, 300)], "tensor"),
    DTYPES,
    refusals=(Refusal("inner dimensions differ", {"tensor": torch.zeros(4)}),),
)


def coefficients(dtype):
    if dtype == torch.bool:
        return (True, True), (False, True), (True, False)
    if dtype in INTS:
        return (2, 3), (1, 1), (0, 2), (3, 0)
    return (0.5 - 1j if dtype in COMPLEX else 0.5, -1.5), (1, 1), (0, 2), (-2, 0), (1, 0.25)


def added_samples(names, shapes):
    """`shapes` has those of the two factors and of the result."""

    def samples(g, dtype):
        for i, (a, b, result) in enumerate(shapes):
            beta, alpha = coefficients(dtype)[i % len(coefficients(dtype))]
            broadcast = [result, result[-1:], (*result[:-1], 1), ()]
            addend = factor(g, g.rng.choice(broadcast) if i and "self" in names else result, dtype)
            if beta == 0 and dtype.is_floating_point:
                addend.fill_(torch.nan)
            tensors = addend, factor(g, a, dtype), factor(g, b, dtype)
            yield dict(zip(names, tensors, strict=True), beta=beta, alpha=alpha, cubeMathType=0)

    return samples


def adding(function):
    return promoting(
        lambda c, a, b, beta, alpha, _math=0: function(c, a, b, beta=beta + 0, alpha=alpha + 0)
    )


ADDMM = [((m, k), (k, n), (m, n)) for m, k, n in SIZES + SIZES[4:]]
ADDR = [((m,), (n,), (m, n)) for m, _, n in SIZES]
WRONG_TERMS = (
    Refusal("self is .*does not broadcast", {"self": torch.zeros(7)}),
    Refusal("alpha is complex", {"alpha": 1j}),
)
for name, function, names, shapes in (
    ("Addmm", torch.addmm, "self mat1 mat2", ADDMM),
    ("AddmmWeightNz", torch.addmm, "self mat1 mat2", ADDMM[:1]),
    ("InplaceAddmm", torch.addmm, "selfRef mat1 mat2", ADDMM[:8]),
    ("Addr", torch.addr, "self vec1 vec2", ADDR),
    ("InplaceAddr", torch.addr, "selfRef vec1 vec2", ADDR),
    (
        "Baddbmm",
        torch.baddbmm,
        "self batch1 batch2",
        [((3, m, k), (3, k, n), (3, m, n)) for m, k, n in SIZES],
    ),
    (
        "Addbmm",
        torch.addbmm,
        "self batch1 batch2",
        [((3, m, k), (3, k, n), (m, n)) for m, k, n in FEW_SIZES],
    ),
):
    samples = added_samples(names.split(), shapes)
    refusals = () if "Inplace" in name else WRONG_TERMS
    entry(f"aclnn{name}", adding(function), samples, DTYPES, refusals=refusals)

entry(
    "aclnnAddmv",
    lambda c, a, b, alpha, beta, _math: adding(torch.addmv)(c.expand(len(a)), a, b, beta, alpha),
    added_samples(["self", "mat", "vec"], [((m, k), (k,), (m,)) for m, k, _ in SIZES]),
    DTYPES,
    refusals=WRONG_TERMS,
)
entry(
    "aclnnTransMatmulWeight",
    lambda weight: weight,
    lambda g, dtype: [{"weightRef": g.tensor((3, 5), dtype)}],
    (*FLOATS, torch.int8),
    refusals=(Refusal("weightRef is .* rank 2 to 8", {"weightRef": torch.zeros(3)}),),
)

EQUATIONS = (
    ("ij,jk->ik", (3, 5), (5, 4)),
    ("ij->ji", (3, 5)),
    ("ii", (4, 4)),
    ("iij->ji", (3, 3, 2)),
    ("i,i", (7,), (7,)),
    ("i,j->ij", (3,), (4,)),
    (",i->i", (), (3,)),
    ("ba, Ca", (2, 3), (4, 3)),
    ("ij,ij->i", (3, 5), (1, 5)),
    ("ij,jk->k", (3, 1), (5, 4)),
    ("ij,jk->ik", (3, 0), (0, 4)),
    ("bhqd,bhkd->bqhk", (2, 3, 7, 9), (2, 3, 20, 9)),
    ("...ij,j...->i...", (2, 1, 3, 4), (4, 5)),
    ("...i,...i", (2, 3, 4), (3, 4)),
    ("...i->i", (2, 3, 4)),
    ("abcdefgh,abcdefgh->abcdefg", (2,) * 8, (2,) * 8),
    ("bn,anm,bm->ba", (2, 5), (3, 5, 4), (2, 4)),
)


def einsum_samples(g, dtype):
    for equation, *shapes in EQUATIONS:
        yield {"tensors": [factor(g, it, dtype) for it in shapes], "equation": equation}


entry(
    "aclnnEinsum",
    lambda tensors, equation: promoting(torch.einsum)(equation, *tensors),
    einsum_samples,
    DTYPES,
    refusals=(
        Refusal("is not for 2 tensors", {"equation": "ij->ij"}),
        Refusal(r"does not fit tensors\[1\]", {"equation": "ij,j->i"}),
        Refusal("unexpected '1'", {"equation": "ij1,jk->ik"}),
        Refusal("another extent", {"equation": "ij,kj->ik"}),
        Refusal("new or repeated", {"equation": "ij,jk->ii"}),
        Refusal("new or repeated", {"equation": "ij,jk->iz"}),
    ),
)
