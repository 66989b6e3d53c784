"""Elementary functions of two arguments."""

import math

import torch

from tests.harness import ALL_FLOATS, BOOL, COMPLEX, INTS, REALS, Out, Refusal, entry, ulps
from tests.harness.binary import BROADCASTS, MISMATCH
from tests.harness.library import OPERATORS
from tests.harness.samples import FULL, SHAPES

from .elementary import INEXACT, on_floats, values

NUMBERS = ALL_FLOATS + INTS + COMPLEX


def tensor_pairs(first=(), second=()):
    """Operands from two ranges, of which the first has the broadcast shape."""

    def pairs(g, dtype):
        shapes = [*((it, it) for it in SHAPES), *BROADCASTS]
        for large, small in shapes if FULL else (shapes[0], *g.rng.sample(shapes[1:], 3)):
            yield g.tensor(large, dtype, *first), g.tensor(small, dtype, *second)
        specials = g.specials(dtype)
        yield specials[:, None].repeat(1, len(specials)), specials

    return pairs


def with_scalars(scalars, domain=()):
    def pairs(g, dtype):
        for scalar in scalars(dtype):
            for x in values(g, dtype, domain) if FULL else (g.tensor((3, 5), dtype, *domain),):
                yield x, scalar
            yield g.specials(dtype), scalar

    return pairs


def swapped(pairs):
    return lambda g, dtype: ((b, a) for a, b in pairs(g, dtype))


def binary(name, reference, pairs, dtypes, refused, refusals=(), **options):
    """The operator and its in-place form, which takes the results that its operand can hold."""

    def add_entry(full_name, own_dtypes, own_refused):
        first, second = OPERATORS[full_name].parameters[:2]

        def samples(g, dtype):
            for a, b in pairs(g, dtype):
                if first.kind != "inout" or reference(a, b).dtype == dtype:
                    yield {first.name: a, second.name: b}

        mismatch = Refusal(MISMATCH, {second.name: Out(dtypes[0], (4,))})
        entry(
            full_name,
            reference,
            samples,
            own_dtypes,
            refused_dtypes=own_refused,
            refusals=[*refusals, *([] if "scalar" in (first.kind, second.kind) else [mismatch])],
            needs_no_workspace=True,
            **options,
        )

    add_entry(f"aclnn{name}", dtypes, refused)
    if f"aclnnInplace{name}" in OPERATORS:
        unwritable = BOOL if name.startswith("Pow") else INTS + BOOL
        writable = tuple(it for it in dtypes if it not in unwritable)
        add_entry(f"aclnnInplace{name}", writable, refused + unwritable)


# ---- Powers ----


def pow_operands(g, dtype):
    yield from tensor_pairs((0, 8), (-6, 6))(g, dtype)
    if dtype in ALL_FLOATS:
        yield g.tensor((9, 70), dtype, -4, 4), g.tensor((9, 70), dtype, -9, 9).round()
        # Results from underflow to overflow, which magnify any error of the logarithm.
        span = 1.2 * math.log2(torch.finfo(dtype).max)
        for spread in 1e-3, 0.6, span:
            x = g.tensor((20000,), torch.float64, -spread, spread).exp2().to(dtype)
            yield x, (g.tensor(x.shape, torch.float64, -span, span) / x.double().log2()).to(dtype)
    yield g.tensor((70,), torch.int8, -3, 3).to(dtype), g.tensor((70,), torch.uint8, 0, 4)


def exponents(dtype):
    whole = [3, 0, 1, 2, 5, True]
    return [*whole, 0.5, -0.5, -1.0, -2.0, -3.0, 1.75] if dtype in INEXACT else [*whole, 0.5, 1.75]


binary("PowTensorTensor", torch.pow, pow_operands, NUMBERS, BOOL, accuracy=ulps())
binary(
    "PowTensorScalar",
    torch.pow,
    with_scalars(exponents, (-2, 6)),
    NUMBERS,
    (),
    accuracy=ulps(),
    refusals=[
        Refusal(message, dict.fromkeys(("self", "selfRef", "out"), Out(torch.int8, (3,))) | change)
        for message, change in {
            "exponent is -1, but int8 has no negative powers": {"exponent": -1},
            "exponent is 128, which int8 cannot hold": {"exponent": 128},
        }.items()
    ],
)
binary(
    "PowScalarTensor",
    torch.pow,
    swapped(with_scalars(lambda _: [2, 1, 0, 10.0, -1.5], (-6, 6))),
    NUMBERS,
    (),
    accuracy=ulps(),
)

# ---- Logarithms and angles ----

binary("Atan2", on_floats(torch.atan2), tensor_pairs(), REALS, COMPLEX, accuracy=ulps())
binary("LogAddExp", on_floats(torch.logaddexp), tensor_pairs(), REALS + COMPLEX, ())
binary("LogAddExp2", on_floats(torch.logaddexp2), tensor_pairs(), REALS, COMPLEX)

xlogy = on_floats(torch.xlogy)
factors = with_scalars(lambda _: [2.5, 0, -1], (-1, 20))
binary("XLogYTensor", xlogy, tensor_pairs((), (-1, 20)), REALS, COMPLEX)
binary("XLogYScalarOther", xlogy, factors, REALS, COMPLEX)
binary("XLogYScalarSelf", xlogy, swapped(factors), REALS, COMPLEX)


def logit_backward(x, gradient, eps):
    """At NaN and −0, what PyTorch's kernel gives depends on the position in the tensor."""
    result = torch.ops.aten.logit_backward(gradient, x, eps if eps >= 0 else None)
    return torch.where(x.isnan() | (x == 0) & (eps <= 0), gradient / x, result)


def logit_backward_samples(g, dtype):
    for eps in -1, 2**-5:
        for x, gradient in tensor_pairs((-0.1, 1.1))(g, dtype):
            yield {"self": x, "gradOutput": gradient, "eps": eps}


entry(
    "aclnnLogitGrad",
    on_floats(logit_backward),
    logit_backward_samples,
    REALS,
    refused_dtypes=COMPLEX,
    needs_no_workspace=True,
)


def polar_samples(g, dtype):
    for magnitude, angle in tensor_pairs()(g, dtype):
        yield {"abs": magnitude, "angle": angle}


entry(
    "aclnnPolar",
    torch.polar,
    polar_samples,
    (torch.float32, torch.float64),
    needs_no_workspace=True,
    refusals=[
        Refusal("angle is float64, but abs is float32", {"angle": Out(torch.float64, (3, 5))}),
        Refusal("out is float32", {"out": Out(torch.float32, (3, 5))}),
    ],
)
