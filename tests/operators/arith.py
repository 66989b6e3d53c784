import functools

import numpy as np
import torch

from tests.harness import (
    ALL_FLOATS,
    BOOL,
    COMPLEX,
    EXACT,
    INTS,
    REALS,
    STANDARD,
    WIDE_UNSIGNED,
    Refusal,
    entry,
    unary_samples,
)
from tests.harness.accuracy import close, rounded
from tests.harness.binary import BROADCASTS, binary_entries, with_numpy
from tests.harness.samples import SHAPES

INTEGERS = INTS + WIDE_UNSIGNED
REAL_NUMBERS = ALL_FLOATS + INTEGERS
NUMBERS = REAL_NUMBERS + COMPLEX
ONE_STEP = {"needs_no_workspace": True}
ALPHAS = ({"alpha": 1}, {"alpha": 1}, {"alpha": 3})


def one_operation(found, native, truth):
    """Correctly rounded, from operands as given or as promotion rounded them."""
    if found.is_complex():
        return close(found, native, truth)
    if not found.is_floating_point():
        return EXACT(found, native, truth)
    return rounded(found, native, truth) & EXACT(found, native, truth)


add = with_numpy(lambda a, b, alpha: torch.add(a, b, alpha=alpha), lambda a, b, c: a + c * b)
sub = with_numpy(lambda a, b, alpha: torch.sub(a, b, alpha=alpha), lambda a, b, c: a - c * b)
rsub = with_numpy(lambda a, b, alpha: torch.rsub(a, b, alpha=alpha), lambda a, b, c: b - c * a)

binary_entries("Add Adds", add, STANDARD, ALPHAS)
binary_entries("Sub Subs", sub, NUMBERS, ALPHAS)
binary_entries("Rsub Rsubs", rsub, NUMBERS, ALPHAS)
binary_entries("Mul Muls", with_numpy(torch.mul, np.multiply), STANDARD, accuracy=one_operation)
binary_entries(
    "Div Divs", torch.div, STANDARD, accuracy=one_operation, in_place_dtypes=ALL_FLOATS + COMPLEX
)


def scalar_first_samples(**others):
    def samples(g, dtype):
        for shape in SHAPES:
            yield {"self": 7, "other": g.tensor(shape, dtype, 1, 9), **others}

    return samples


entry("aclnnAddV3", add, scalar_first_samples(alpha=2), STANDARD, **ONE_STEP)


# PyTorch raises for an integer divided by 0, and traps on the most negative one divided by -1.
def integer_division(float_reference, numpy_reference):
    def reference(a, b):
        dtype = a.dtype if getattr(a, "dtype", None) in WIDE_UNSIGNED else torch.result_type(a, b)
        if dtype.is_floating_point:
            return float_reference(a, b)
        x, y = (
            it.to(dtype) if torch.is_tensor(it) else torch.tensor(it).to(dtype) for it in (a, b)
        )
        with np.errstate(all="ignore"):
            return torch.from_numpy(np.array(numpy_reference(x.numpy(), y.numpy())))

    return reference


def numpy_div_trunc(a, b):
    return (a - np.fmod(a, b)) // b


div_floor = integer_division(torch.floor_divide, np.floor_divide)
div_trunc = integer_division(functools.partial(torch.div, rounding_mode="trunc"), numpy_div_trunc)
remainder = integer_division(lambda a, b: exact_remainder(np.remainder, a, b), np.remainder)


def exact_remainder(function, a, b):
    """PyTorch's vectorised fmod gives NaN where the quotient overflows; C's is exact."""
    dtype = torch.result_type(a, b)
    x, y = (torch.as_tensor(it, dtype=dtype).double().numpy() for it in (a, b))
    with np.errstate(all="ignore"):
        result, truncated = function(x, y), np.fmod(x, y)
    # In PyTorch a zero keeps the dividend's sign.
    return torch.from_numpy(np.array(np.where(result == 0, truncated, result))).to(dtype)


binary_entries("FloorDivide FloorDivides", div_floor, REAL_NUMBERS)
binary_entries(
    "DivMod DivMods",
    lambda a, b, mode: (torch.div, div_trunc, div_floor)[mode](a, b),
    REAL_NUMBERS,
    [{"mode": 1}, {"mode": 2}, {"mode": 1}, {"mode": 0}, {"mode": 2}],
    refusals=[Refusal("mode is 3, but must be 0 to 2", {"mode": 3})],
)
binary_entries(
    "FmodTensor FmodScalar",
    integer_division(functools.partial(exact_remainder, np.fmod), np.fmod),
    REAL_NUMBERS,
    accuracy=EXACT,
)
binary_entries(
    "RemainderTensorTensor RemainderTensorScalar", remainder, REAL_NUMBERS, accuracy=EXACT
)
entry(
    "aclnnRemainderScalarTensor",
    remainder,
    scalar_first_samples(),
    ALL_FLOATS + INTS + BOOL,
    accuracy=EXACT,
    refused_dtypes=COMPLEX,
    **ONE_STEP,
)


def gcd(a, b):
    dtype = a.dtype if a.dtype in WIDE_UNSIGNED else torch.result_type(a, b)
    return torch.from_numpy(np.array(np.gcd(a.to(dtype).numpy(), b.to(dtype).numpy())))


binary_entries("Gcd", gcd, INTEGERS)


def ternary_samples(names, **others):
    def samples(g, dtype):
        for large, small in (*zip(SHAPES, SHAPES, strict=True), *BROADCASTS):
            shapes = large, *g.rng.sample([large, small], 2)
            tensors = [
                g.tensor(shapes[0], dtype),
                g.tensor(shapes[1], dtype),
                g.tensor(shapes[2], dtype, -1, 2),
            ]
            yield dict(zip(names, tensors, strict=False)) | others

    return samples


for prefix, first in ("aclnn", "self"), ("aclnnInplace", "selfRef"):
    product = ternary_samples((first, "tensor1", "tensor2"), value=3)
    entry(
        f"{prefix}Addcmul",
        with_numpy(
            lambda a, b, c, v: torch.addcmul(a, b, c, value=v), lambda a, b, c, v: a + v * b * c
        ),
        product,
        NUMBERS,
        **ONE_STEP,
    )
    entry(
        f"{prefix}Addcdiv",
        lambda a, b, c, v: torch.addcdiv(a, b, c, value=v),
        product,
        ALL_FLOATS + COMPLEX,
        **ONE_STEP,
    )
    entry(
        f"{prefix}Lerp",
        torch.lerp,
        ternary_samples((first, "end", "weight")),
        ALL_FLOATS + COMPLEX,
        **ONE_STEP,
    )
    entry(
        f"{prefix}Lerps",
        torch.lerp,
        ternary_samples((first, "end"), weight=0.7),
        ALL_FLOATS + COMPLEX,
        **ONE_STEP,
    )
    entry(
        f"{prefix}Neg",
        with_numpy(torch.neg, np.negative),
        unary_samples(first),
        NUMBERS,
        accuracy=one_operation,
        **ONE_STEP,
    )

entry(
    "aclnnAbs", with_numpy(torch.abs, np.abs), unary_samples(), REAL_NUMBERS + COMPLEX, **ONE_STEP
)
entry("aclnnSign", with_numpy(torch.sgn, np.sign), unary_samples(), STANDARD, **ONE_STEP)
entry("aclnnReal", torch.real, unary_samples(), STANDARD, accuracy=EXACT, **ONE_STEP)


def complex_samples(g, dtype):
    yield from ternary_samples(("real", "imag"))(g, dtype)
    yield {"real": g.specials(dtype)[:, None], "imag": g.specials(dtype)}


entry(
    "aclnnComplex",
    torch.complex,
    complex_samples,
    (torch.float32, torch.float64, torch.float16),
    accuracy=EXACT,
    **ONE_STEP,
)


def masked_scale_samples(g, dtype):
    for shape in SHAPES:
        mask = g.tensor(shape, g.rng.choice([torch.bool, torch.uint8]), 0, 1)
        yield {"self": g.tensor(shape, dtype), "mask": mask, "scale": 1 / 0.9}


entry(
    "aclnnMaskedScale",
    lambda x, mask, scale: x * mask * scale,
    masked_scale_samples,
    ALL_FLOATS,
    **ONE_STEP,
)


def list_samples(g, dtype):
    for index, (large, small) in enumerate((*zip(SHAPES, SHAPES, strict=True), *BROADCASTS)):
        shapes = [large, *[small] * ((index + 2) % 5)]
        yield {"tensors": [g.tensor(shape, dtype) for shape in reversed(shapes)]}
    specials = g.specials(dtype)[2:] if dtype.is_floating_point else g.specials(dtype)
    yield {"tensors": [specials[:, None], specials, specials[:1]]}


def fold(function, numpy_function):
    return functools.partial(functools.reduce, with_numpy(function, numpy_function))


EMPTY = [Refusal("tensors is empty", {"tensors": []})]
entry("aclnnSum", fold(torch.add, np.add), list_samples, STANDARD, refusals=EMPTY)
for name, function, numpy_function in (
    ("MaxN", torch.maximum, np.maximum),
    ("MinN", torch.minimum, np.minimum),
):
    entry(
        f"aclnn{name}",
        fold(function, numpy_function),
        list_samples,
        REALS + WIDE_UNSIGNED,
        accuracy=EXACT,
        refusals=EMPTY,
        **ONE_STEP,
    )


def outer_samples(g, dtype):
    for rows, columns in (3, 5), (0, 4), (1, 1), (700, 3), (130, 263):
        yield {"self": g.tensor((rows,), dtype), "vec2": g.tensor((columns,), dtype)}


entry(
    "aclnnGer",
    with_numpy(torch.outer, np.outer),
    outer_samples,
    STANDARD,
    accuracy=one_operation,
    refusals=[Refusal(r"self is \[3, 1\], but must have rank 1", {"self": torch.ones(3, 1)})],
    **ONE_STEP,
)
