import numpy as np
import torch

from tests.harness import (
    ALL_FLOATS,
    BOOL,
    EXACT,
    INTS,
    REALS,
    STANDARD,
    WIDE_UNSIGNED,
    Refusal,
    entry,
    unary_samples,
)
from tests.harness.binary import binary_entries, tensor_pairs, with_numpy

ORDERED = REALS + WIDE_UNSIGNED
BITS = INTS + WIDE_UNSIGNED
OPTIONS = {"accuracy": EXACT, "needs_no_workspace": True}

for names, function, numpy_function, dtypes in (
    ("EqTensor EqScalar", torch.eq, np.equal, STANDARD),
    ("NeTensor NeScalar", torch.ne, np.not_equal, STANDARD),
    ("LtTensor LtScalar", torch.lt, np.less, ORDERED),
    ("LeTensor LeScalar", torch.le, np.less_equal, ORDERED),
    ("GtTensor GtScalar", torch.gt, np.greater, ORDERED),
    ("GeTensor GeScalar", torch.ge, np.greater_equal, ORDERED),
    ("LogicalAnd", torch.logical_and, np.logical_and, STANDARD),
    ("LogicalOr", torch.logical_or, np.logical_or, STANDARD),
    ("LogicalXor", torch.logical_xor, np.logical_xor, STANDARD),
    ("BitwiseAndTensor BitwiseAndScalar", torch.bitwise_and, np.bitwise_and, BITS + BOOL),
    ("BitwiseOrTensor BitwiseOrScalar", torch.bitwise_or, np.bitwise_or, BITS + BOOL),
    ("BitwiseXorTensor BitwiseXorScalar", torch.bitwise_xor, np.bitwise_xor, BITS + BOOL),
    ("LeftShift LeftShifts", torch.bitwise_left_shift, np.left_shift, BITS),
    ("RightShift", torch.bitwise_right_shift, np.right_shift, BITS),
):
    binary_entries(names, with_numpy(function, numpy_function), dtypes, accuracy=EXACT)

for name, function, numpy_function, dtypes in (
    ("LogicalNot", torch.logical_not, np.logical_not, STANDARD),
    ("BitwiseNot", torch.bitwise_not, np.invert, BITS + BOOL),
    ("IsFinite", torch.isfinite, np.isfinite, STANDARD),
    ("IsInf", torch.isinf, np.isinf, STANDARD),
    ("IsPosInf", torch.isposinf, np.isposinf, ORDERED),
    ("IsNegInf", torch.isneginf, np.isneginf, ORDERED),
    ("Signbit", torch.signbit, np.signbit, ORDERED),
):
    entry(f"aclnn{name}", with_numpy(function, numpy_function), unary_samples(), dtypes, **OPTIONS)

entry(
    "aclnnInplaceLogicalNot",
    with_numpy(torch.logical_not, np.logical_not),
    unary_samples("selfRef"),
    STANDARD,
    **OPTIONS,
)
entry(
    "aclnnLessScalar",
    with_numpy(torch.le, np.less_equal),
    unary_samples(other=1),
    ORDERED,
    **OPTIONS,
)


def close_samples(g, dtype):
    for index, (a, b) in enumerate(tensor_pairs(g, dtype, STANDARD)):
        if a.dtype == b.dtype:
            yield {"self": a, "other": b, "rtol": 0.25, "atol": 0.5, "equalNan": index % 2 == 0}
    specials = g.specials(dtype)
    for equal_nan in False, True:
        yield {
            "self": specials[:, None],
            "other": specials,
            "rtol": 0.0,
            "atol": 0.5,
            "equalNan": equal_nan,
        }


def is_close(a, b, rtol, atol, equal_nan):
    """Halves and integers are compared in float32."""
    dtype = a.dtype if a.is_complex() or a.dtype == torch.float64 else torch.float32
    return torch.isclose(a.to(dtype), b.to(dtype), rtol, atol, equal_nan)


entry(
    "aclnnIsClose",
    is_close,
    close_samples,
    STANDARD,
    refusals=[Refusal("rtol is -1", {"rtol": -1.0})],
    **OPTIONS,
)


def membership_samples(g, dtype):
    for invert in False, True:
        yield from unary_samples("element", 0, 3, testElement=2, assumeUnique=False, invert=invert)(
            g, dtype
        )


entry(
    "aclnnIsInTensorScalar",
    lambda x, value, _, invert: torch.isin(x, value, invert=invert),
    membership_samples,
    ALL_FLOATS + INTS,
    refused_dtypes=(torch.bool, torch.complex64),
    **OPTIONS,
)


def candidate_samples(g, dtype):
    for element, invert in (2, False), (2, True), (9, False), (9, True):
        others = {"element": element, "assumeUnique": False, "invert": invert}
        yield from unary_samples("testElements", 0, 3, **others)(g, dtype)


entry(
    "aclnnIsInScalarTensor",
    lambda value, x, _, invert: torch.isin(value, x, invert=invert),
    candidate_samples,
    ALL_FLOATS + INTS,
    refused_dtypes=(torch.bool, torch.complex64),
    accuracy=EXACT,
)
