"""Elementary functions of one argument. tests/test_unary_accuracy.py sweeps their whole range."""

import numpy as np
import torch

from tests.harness import (
    ALL_FLOATS,
    CLOSE,
    COMPLEX,
    EXACT,
    INTS,
    REALS,
    STANDARD,
    WIDE_UNSIGNED,
    Out,
    Refusal,
    entry,
    ulps,
)
from tests.harness.library import OPERATORS
from tests.harness.samples import FULL, SHAPES

INEXACT = ALL_FLOATS + COMPLEX
ANY_REAL = REALS + WIDE_UNSIGNED
REAL_NUMBERS = ALL_FLOATS + INTS + WIDE_UNSIGNED


def on_floats(function):
    """Integers and bool are computed in float32."""
    return lambda *arguments: function(
        *(it.float() if torch.is_tensor(it) and it.dtype not in INEXACT else it for it in arguments)
    )


def values(g, dtype, domain):
    """The operators share their handling of shapes, so a quick run gives each only a few."""
    shapes = SHAPES if FULL else (SHAPES[0], g.rng.choice(SHAPES[1:]))
    for shape in shapes:
        yield g.tensor(shape, dtype, *(() if dtype in COMPLEX else domain))
    yield g.specials(dtype)


def unary(
    name, reference, dtypes=STANDARD, domain=(), extras=({},), accuracy=None, writable=INEXACT
):
    """The operator and its in-place form, which takes the dtypes that are also `writable`."""

    def add_entry(full_name, argument, own_dtypes):
        def samples(g, dtype):
            for extra in extras:
                for x in values(g, dtype, domain):
                    yield {argument: x, **extra}

        truncation = Refusal("out is int32", {"out": Out(torch.int32, (3, 5))})
        entry(
            full_name,
            reference,
            samples,
            own_dtypes,
            accuracy=accuracy or ulps(),
            refusals=[truncation] if argument == "self" else [],
            needs_no_workspace=True,
        )

    add_entry(f"aclnn{name}", "self", dtypes)
    if f"aclnnInplace{name}" in OPERATORS:
        add_entry(f"aclnnInplace{name}", "selfRef", tuple(it for it in dtypes if it in writable))


def hyperbolic(name):
    """PyTorch's sinh and cosh overflow where e^x does, a little before they should."""

    def reference(x):
        if x.is_complex():
            return getattr(torch, name)(x)
        with np.errstate(over="ignore"):
            return torch.from_numpy(np.array(getattr(np, name)(x.double().numpy()))).to(x.dtype)

    return reference


for name in "Sinh", "Cosh":
    unary(name, on_floats(hyperbolic(name.lower())))
for name in "Exp", "Exp2", "Expm1", "Sin", "Cos", "Tan", "Atan", "Tanh", "Asinh":
    unary(name, on_floats(getattr(torch, name.lower())))
for name in "Log", "Log2", "Log10", "Log1p", "Acosh", "Sqrt", "Rsqrt":
    unary(name, on_floats(getattr(torch, name.lower())), domain=(-1, 20))
for name in "Asin", "Acos", "Atanh":
    unary(name, on_floats(getattr(torch, name.lower())), domain=(-1.1, 1.1))

unary("Reciprocal", on_floats(torch.reciprocal))
unary("Sinc", on_floats(torch.sinc), accuracy=CLOSE)
unary("Erf", on_floats(torch.erf), ANY_REAL)
unary("Erfc", on_floats(torch.erfc), ANY_REAL)
unary("Erfinv", on_floats(torch.erfinv), ANY_REAL, domain=(-1.1, 1.1))
unary("AngleV2", on_floats(torch.angle))
unary(
    "Logit",
    on_floats(lambda x, eps: torch.logit(x, eps if eps >= 0 else None)),
    ANY_REAL,
    domain=(-0.1, 1.1),
    extras=[{"eps": eps} for eps in (-1, 0, 2**-7)],
    accuracy=CLOSE,
)


def rounding(function):
    return lambda x: function(x) if x.is_floating_point() else x


for name in "Floor", "Ceil", "Trunc", "Round":
    reference = rounding(getattr(torch, name.lower()))
    unary(name, reference, REAL_NUMBERS, accuracy=EXACT, writable=REAL_NUMBERS)

unary("Frac", torch.frac, ALL_FLOATS, accuracy=EXACT)
unary(
    "RoundDecimals",
    lambda x, decimals: torch.round(x, decimals=decimals),
    ALL_FLOATS,
    domain=(-300, 300),
    extras=[{"decimals": decimals} for decimals in (2, 0, -1)],
    accuracy=EXACT,
)
