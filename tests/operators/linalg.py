import itertools
import math

import torch

from tests.harness import ALL_FLOATS, CLOSE, WIDE_UNSIGNED, Out, Refusal, entry
from tests.operators.elementary import INEXACT
from tests.operators.elementary_binary import NUMBERS
from tests.operators.resize import in_float

SQUARES = (2, 3, 3), (1, 1), (37, 37), (2, 0, 0), (0, 4, 4), (2, 1, 3, 6, 6)
OBLONGS = (2, 4, 3), (3, 5), (1, 1), (20, 9), (2, 3, 0), (0, 2), (2, 2, 6, 6)
NOT_SQUARE = Refusal("must be square", {"self": torch.ones(2, 3, 4)})


def floated(function):
    return lambda *arguments: in_float(function, *arguments)


def well_conditioned(g, shape, dtype):
    """With its rows shuffled, so that pivoting has work to do."""
    size = shape[-1]
    matrices = g.tensor(shape, dtype, -1, 1) + (2 * math.sqrt(size) * torch.eye(size)).to(dtype)
    return matrices[..., torch.randperm(size, generator=g.torch), :]


def square_samples(g, dtype):
    for shape in SQUARES:
        yield {"self": well_conditioned(g, shape, dtype)}


def determinant_samples(g, dtype):
    yield from square_samples(g, dtype)
    yield {"self": torch.tensor([[[1, 2], [2, 4]], [[0, 1], [2, 0]]], dtype=dtype)}


entry("aclnnInverse", floated(torch.linalg.inv), square_samples, INEXACT, refusals=[NOT_SQUARE])
entry("aclnnSlogdet", floated(torch.slogdet), determinant_samples, INEXACT, refusals=[NOT_SQUARE])
entry("aclnnLogdet", floated(torch.logdet), square_samples, INEXACT, refusals=[NOT_SQUARE])


def cholesky_samples(g, dtype):
    for shape, upper in zip(SQUARES, itertools.cycle((False, True))):
        root = well_conditioned(g, shape, torch.promote_types(dtype, torch.float64))
        yield {"self": (root @ root.mH).to(dtype), "upper": upper}


entry(
    "aclnnLinalgCholesky",
    floated(lambda x, upper: torch.linalg.cholesky(x, upper=upper)),
    cholesky_samples,
    INEXACT,
    refusals=[NOT_SQUARE],
)


def qr(x, mode):
    q, r = in_float(torch.linalg.qr, x, ("reduced", "complete", "r")[mode])
    return None if mode == 2 else q, r


def qr_samples(g, dtype):
    for shape, mode in itertools.product(OBLONGS, range(3)):
        unused = {"Q": Out(dtype, (0,))} if mode == 2 else {}
        yield {"self": g.tensor(shape, dtype), "mode": mode} | unused


entry("aclnnLinalgQr", qr, qr_samples, INEXACT, refusals=[Refusal("mode is 3", {"mode": 3})])


def svd(x, full, with_vectors):
    u, sigma, vh = in_float(torch.linalg.svd, x, full)
    return (sigma, u, vh.mT) if with_vectors else (sigma, None, None)


def up_to_signs(found, native, truth):
    """tests/test_linalg.py checks that the signs of U and V agree."""
    return CLOSE(found.abs(), native.abs(), truth.abs())


def svd_samples(g, dtype):
    for shape in OBLONGS:
        # Several further vectors would be free to turn.
        full = abs(shape[-1] - shape[-2]) <= 1 or 0 in shape
        yield {"input": g.tensor(shape, dtype), "fullMatrices": full, "computeUV": True}
    unused = {"U": Out(dtype, (0,)), "V": Out(dtype, (0,))}
    yield {"input": g.tensor((2, 40, 31), dtype), "fullMatrices": True, "computeUV": False} | unused


entry("aclnnSvd", svd, svd_samples, ALL_FLOATS, accuracy=(CLOSE, up_to_signs, up_to_signs))


def solve(b, a, upper, transpose, unit):
    x = torch.linalg.solve_triangular(
        a.mT if transpose else a, b, upper=upper != transpose, unitriangular=unit
    )
    return x, a.expand(*x.shape[:-1], a.shape[-1])


def solve_samples(g, dtype):
    shapes = (
        ((2, 3, 4), (2, 3, 3)),
        ((3, 1, 9, 70), (2, 9, 9)),
        ((20, 1), (20, 20)),
        ((2, 0), (2, 2)),
    )
    options = itertools.product((False, True), repeat=3)
    for (upper, transpose, unit), (b, a) in zip(options, itertools.cycle(shapes)):
        matrices = g.tensor(a, dtype, -0.5, 0.5) + 2 * torch.eye(a[-1], dtype=dtype)
        flags = {"upper": upper, "transpose": transpose, "unitriangular": unit}
        yield {"self": g.tensor(b, dtype), "A": matrices} | flags


entry(
    "aclnnTriangularSolve",
    floated(solve),
    solve_samples,
    INEXACT,
    refusals=[Refusal("must have 3 rows", {"self": torch.ones(2, 4, 4)})],
)

ORDERS = 2.0, 1.0, 0.0, math.inf, 0.5, 3.0
POINTS = ((2, 3, 5), (2, 4, 5)), ((9, 70), (2, 1, 67, 70)), ((0, 3), (2, 3)), ((2, 0), (3, 0))
NEGATIVE_ORDER = Refusal("p is -2", {"p": -2.0})


def cdist(x1, x2, p, _mode=0):
    return torch.cdist(x1, x2, p, "donot_use_mm_for_euclid_dist")


def cdist_samples(g, dtype):
    for (first, second), p in itertools.product(POINTS, ORDERS):
        yield {
            "x1": g.tensor(first, dtype),
            "x2": g.tensor(second, dtype),
            "p": p,
            "computeMode": 0,
        }


def cdist_backward(grad, x1, x2, distances, p):
    batch = distances.shape[:-2]
    x1, x2 = (it.expand(*batch, *it.shape[-2:]).contiguous() for it in (x1, x2))
    distances = cdist(x1, x2, p) if p == math.inf else distances
    return torch.ops.aten._cdist_backward(grad, x1, x2, p, distances)


def cdist_backward_samples(g, dtype):
    for (first, second), p in itertools.product(POINTS[:2], ORDERS):
        x1, x2 = g.tensor(first, dtype), g.tensor(second, dtype)
        distances = in_float(cdist, x1, x2, p)
        grad = g.tensor(distances.shape, dtype)
        yield {"grad": grad, "x1": x1, "x2": x2, "cdist": distances, "p": p}


def pdist_samples(g, dtype):
    for shape, p in itertools.product(((5, 3), (39, 70), (1, 4)), ORDERS):
        yield {"self": g.tensor(shape, dtype), "p": p}


for name, reference, samples in (
    ("aclnnCdist", cdist, cdist_samples),
    ("aclnnCdistBackward", cdist_backward, cdist_backward_samples),
    ("aclnnPdist", torch.pdist, pdist_samples),
):
    entry(name, floated(reference), samples, ALL_FLOATS, refusals=[NEGATIVE_ORDER])


def cross(x, y, dim):
    if x.dtype in WIDE_UNSIGNED:
        return torch.linalg.cross(x.long(), y.long(), dim=dim).to(x.dtype)
    return in_float(lambda a, b: torch.linalg.cross(a, b, dim=dim), x, y)


def cross_samples(g, dtype):
    for first, second, dim in ((5, 3), (5, 3), -1), ((3,), (3,), 0), ((1, 3, 70), (4, 3, 1), 1):
        yield {"self": g.tensor(first, dtype), "other": g.tensor(second, dtype), "dim": dim}


entry(
    "aclnnLinalgCross",
    cross,
    cross_samples,
    NUMBERS + WIDE_UNSIGNED,
    refusals=[Refusal("must be 3", {"dim": 0})],
)
