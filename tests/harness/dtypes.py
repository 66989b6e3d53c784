"""Groups of dtypes, and their numbers in the C interface."""

import torch

BOOL = (torch.bool,)
INTS = (torch.int32, torch.int64, torch.int16, torch.int8, torch.uint8)
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)  # PyTorch has few operators for these
HALVES = (torch.float16, torch.bfloat16)
FLOATS = (torch.float32, *HALVES)
ALL_FLOATS = (*FLOATS, torch.float64)
COMPLEX = (torch.complex64, torch.complex128)
REALS = ALL_FLOATS + INTS + BOOL
STANDARD = REALS + COMPLEX + WIDE_UNSIGNED
# A byte holds two elements, the even one in its low bits. A tensor or an Out of these dtypes has
# the shape of its bytes, and its descriptor twice the last extent.
PAIRS = (torch.int4, torch.float4_e2m1fn_x2)

ACL_DTYPES = {
    torch.float32: 0,
    torch.float16: 1,
    torch.int8: 2,
    torch.int32: 3,
    torch.uint8: 4,
    torch.int16: 6,
    torch.uint16: 7,
    torch.uint32: 8,
    torch.int64: 9,
    torch.uint64: 10,
    torch.float64: 11,
    torch.bool: 12,
    torch.complex64: 16,
    torch.complex128: 17,
    torch.bfloat16: 27,
    torch.int4: 29,
    torch.complex32: 33,
    torch.float8_e5m2: 35,
    torch.float8_e4m3fn: 36,
    torch.float8_e8m0fnu: 37,
    torch.float4_e2m1fn_x2: 40,
}


def short_name(dtype):
    return str(dtype).removeprefix("torch.")


def as_computed(value):
    """A tensor of halves in float32, in which they are computed. Anything else is left alone."""
    return value.float() if torch.is_tensor(value) and value.dtype in HALVES else value


def widened(value):
    """The argument as the float64 reference takes it."""
    if isinstance(value, list):
        return [widened(item) for item in value]
    if isinstance(value, torch.Tensor):
        return value.to(widened(value.dtype), copy=True)
    if isinstance(value, torch.dtype) and value in (*ALL_FLOATS, *COMPLEX, torch.complex32):
        return torch.complex128 if value.is_complex else torch.float64
    return value
