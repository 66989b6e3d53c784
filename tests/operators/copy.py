import torch

from tests.harness import EXACT, STANDARD, Out, Refusal, entry, unary_samples
from tests.harness.samples import SHAPES

MOVABLE = (*STANDARD, torch.float8_e5m2)


def convertible(g, shape, dtype, target):
    """Values whose conversion C defines, and which PyTorch rounds only once."""
    inexact = dtype.is_floating_point or dtype.is_complex
    if inexact and not (target.is_floating_point or target.is_complex):
        return g.tensor(shape, dtype, -100 if target.is_signed else 0, 100)
    if not inexact and dtype.itemsize > 2 and target == torch.bfloat16:
        return g.tensor(shape, dtype, -(2**24), 2**24)
    return g.tensor(shape, dtype)


def conversions(g, dtype):
    """Every shape without a conversion, and two shapes for every target."""
    for shape in SHAPES:
        yield g.tensor(shape, dtype), dtype
    for target in STANDARD if dtype in STANDARD else ():
        for shape in (5, 131), g.rng.choice(SHAPES):
            yield convertible(g, shape, dtype, target), target


def cast_samples(g, dtype):
    for source, target in conversions(g, dtype):
        yield {"self": source, "dtype": target}


def copy_samples(g, dtype):
    for source, target in conversions(g, dtype):
        yield {"selfRef": g.tensor(source.shape, target), "src": source}
    for shape in (), (131,), (40, 1), (3, 1, 1):
        yield {"selfRef": g.tensor((3, 40, 131), dtype), "src": g.tensor(shape, dtype)}
    if dtype in STANDARD:
        halves = g.tensor((5, 131), torch.complex32, 0, 100)
        halves[0, :2] = torch.tensor([0, 1j])
        yield {"selfRef": halves, "src": g.tensor((131,), dtype, 0, 100)}
        yield {"selfRef": g.tensor((5, 131), dtype), "src": halves}
    yield {"selfRef": g.tensor((500, 3), dtype), "src": g.tensor((500, 1), dtype)}


def fill_samples(g, dtype):
    for shape in SHAPES:
        yield {"selfRef": g.tensor(shape, dtype), "value": g.rng.choice([True, 7, 2.75, -0.0])}


OPTIONS = {"accuracy": EXACT, "needs_no_workspace": True}

entry(
    "aclnnCast",
    lambda x, dtype: x.to(dtype),
    cast_samples,
    MOVABLE,
    refusals=[Refusal("out is int8, but dtype is float32", {"out": Out(torch.int8, (3, 5))})],
    **OPTIONS,
)
entry(
    "aclnnInplaceCopy",
    torch.Tensor.copy_,
    copy_samples,
    MOVABLE,
    refusals=[Refusal(r"src is \[2, 5\], which does not broadcast", {"src": torch.zeros(2, 5)})],
    **OPTIONS,
)
entry("aclnnInplaceZero", torch.zeros_like, unary_samples("selfRef"), STANDARD, **OPTIONS)
entry("aclnnInplaceFillScalar", torch.Tensor.fill_, fill_samples, STANDARD, **OPTIONS)
