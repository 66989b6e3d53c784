"""The rules of docs/results.md, as checks.

A check takes our result, PyTorch's in the same dtype, and the reference's in float64, and returns a
mask of the wrong elements. Integers and bools must always equal PyTorch's.
"""

import torch

from .dtypes import ALL_FLOATS, COMPLEX, HALVES

# torch.testing.assert_close's defaults: rtol, atol.
TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
    torch.complex64: (1.3e-6, 1e-5),
    torch.complex128: (1e-7, 1e-7),
}


def differs(a, b):
    """Zeros differ by their sign; all NaNs are alike."""
    if a.is_complex():
        return differs(a.real, b.real) | differs(a.imag, b.imag)
    if a.dtype not in ALL_FLOATS:
        signed = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[a.element_size()]
        return a.view(signed) != b.view(signed)
    return ~((a == b) & (a.signbit() == b.signbit()) | a.isnan() & b.isnan())


def exact(found, native, _truth):
    return differs(found, native)


def rounded(found, _native, truth):
    return differs(found, truth.to(found.dtype))


def ulp_errors(found, truth):
    """Infinite where a NaN, an infinity or the sign of a zero is wrong."""
    info = torch.finfo(found.dtype)
    magnitude = truth.abs().clamp(info.tiny, info.max)
    ulp = torch.ldexp(torch.full_like(truth, info.eps), torch.frexp(magnitude).exponent - 1)
    errors = ((found.double() - truth).abs() / ulp).nan_to_num(nan=torch.inf, posinf=torch.inf)
    errors[(truth == 0) & (found == 0)] = torch.inf
    return errors.masked_fill(~differs(found, truth.to(found.dtype)) & errors.isinf(), 0)


def ulps(limit=4):
    """For the functions of math.h: `limit` in float32 and float64, and 1 in the halves."""

    def check(found, native, truth):
        if found.dtype in COMPLEX:
            return close(found, native, truth)
        return ulp_errors(found, truth) > (1 if found.dtype in HALVES else limit)

    return check


def close(found, native, truth):
    """Within assert_close's defaults, or at most twice as far off as PyTorch's worst element."""
    rtol, atol = TOLERANCES[found.dtype]

    def in_tolerances(values):
        return (values.to(truth.dtype) - truth).abs() / (atol + rtol * truth.abs())

    theirs = in_tolerances(native)
    theirs = theirs[theirs.isfinite()]
    allowed = max(1, 2 * theirs.max().item()) if theirs.numel() else 1
    # Where a result is not finite, it must be the reference's or PyTorch's.
    same = ~differs(found, truth.to(found.dtype)) | ~differs(found, native)
    return ~((in_tolerances(found) <= allowed) | same)


EXACT, ROUNDED, CLOSE = exact, rounded, close


def assert_accurate(check, found, native, truth, context=""):
    assert found.shape == native.shape, context
    # A check of the table's own may judge integers too, such as quantised values at a tie.
    standard = check.__module__ == __name__
    if standard and found.dtype not in ALL_FLOATS + COMPLEX:
        check = exact
    wrong = check(found, native, truth)
    if wrong.any():
        at = tuple(wrong.nonzero()[0].tolist())
        raise AssertionError(
            f"{context}: {int(wrong.sum())} of {wrong.numel()} are wrong; at {at} we have "
            f"{found[at].item()!r}, PyTorch {native[at].item()!r}, float64 {truth[at].item()!r}"
        )
