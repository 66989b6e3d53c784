"""Quantised outputs: their formats, from ml_dtypes, and entries that judge them.

A reference computes in float64, and says how far fp32 arithmetic could stray from each value. A
code must be that of some number in this interval, so it has a choice only next to a tie.
"""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
import torch

from .call import Out
from .dtypes import PAIRS, short_name, widened
from .entries import ENTRIES, Entry
from .library import OPERATORS

ROUNDING = 2.0**-24  # of one fp32 operation, relative to its result
LEAST = 2.0**-149

INT4, E2M1 = PAIRS
E4M3, E5M2, E8M0 = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu
BYTE_CODES = (torch.int8, E4M3, E5M2)
CODES = (*BYTE_CODES, INT4, torch.int32)
MX_CODES = (E4M3, E5M2, E2M1)


@dataclass(frozen=True)
class Format:
    element: type
    packed: int = 1  # elements in one of the tensor's own

    @property
    def is_float(self):
        return "float" in np.dtype(self.element).name

    @property
    def limits(self):
        info = (ml_dtypes.finfo if self.is_float else ml_dtypes.iinfo)(self.element)
        return float(info.min), float(info.max)

    def nearest(self, values):
        """To nearest even and saturated. NaN is 0 as an integer."""
        held = values.clamp(*self.limits)
        if not self.is_float:
            return held.round().nan_to_num(0.0)
        return as_tensor(held.numpy().astype(self.element))

    def directed(self, values, mode):
        """For the other modes, by search among all of the format's values."""
        codes = np.arange(256 if self.packed == 1 else 16, dtype=np.uint8)
        grid = as_tensor(codes.view(self.element))
        grid = grid[grid.isfinite()].unique()
        held = values.clamp(*self.limits).nan_to_num(0.0).contiguous()
        below = grid[torch.searchsorted(grid, held, right=True) - 1]
        above = grid[torch.searchsorted(grid, held)]
        middle = (below + above) / 2
        up = {
            "floor": torch.tensor(False),
            "ceil": torch.tensor(True),
            "trunc": held < 0,
            "away": (held > middle) | (held == middle) & (held > 0),
        }[mode]
        return torch.where(values.isnan() & self.is_float, values, torch.where(up, above, below))

    def round(self, values, mode):
        return self.nearest(values) if mode == "rint" else self.directed(values, mode)

    def decode(self, tensor):
        size = tensor.element_size()
        data = tensor.view(torch.uint8 if size == 1 else tensor.dtype).reshape(-1).numpy()
        if self.packed == 1:
            return as_tensor(data.view(self.element)).reshape(tensor.shape)
        data = data.view(np.uint8)
        nibbles = np.stack([data & 15, data >> 4], -1).view(self.element)
        return as_tensor(nibbles).reshape(*tensor.shape[:-1], tensor.shape[-1] * self.packed)


FORMATS = {
    torch.int8: Format(np.int8),
    torch.uint8: Format(np.uint8),
    INT4: Format(ml_dtypes.int4, 2),
    torch.int32: Format(ml_dtypes.int4, 8),
    E4M3: Format(ml_dtypes.float8_e4m3fn),
    E5M2: Format(ml_dtypes.float8_e5m2),
    E2M1: Format(ml_dtypes.float4_e2m1fn, 2),
    E8M0: Format(ml_dtypes.float8_e8m0fnu),
}


def as_tensor(array):
    with np.errstate(invalid="ignore"):
        return torch.from_numpy(np.array(array, dtype=np.float64))


def codes_out(dtype, shape):
    """The output that holds values of this shape."""
    return Out(dtype, (*shape[:-1], shape[-1] // FORMATS[dtype].packed) if shape else ())


def formats_for(shape, dtypes):
    return [it for it in dtypes if (shape[-1] if shape else 1) % FORMATS[it].packed == 0]


@dataclass
class Inexact:
    """Values in float64, and how far from them a computation in fp32 may end."""

    value: torch.Tensor
    error: torch.Tensor | float = 0.0

    def __post_init__(self):
        self.error = torch.where(self.value.isfinite(), self.error + 0 * self.value, 0.0)

    @property
    def bounds(self):
        return self.value - self.error, self.value + self.error

    def rounded(self, times=1):
        return Inexact(self.value, self.error + times * (ROUNDING * self.value.abs() + LEAST))

    def times(self, factor):
        if factor is None:
            return self
        return Inexact(self.value * factor, self.error * factor.abs()).rounded()

    def over(self, divisor):
        """Also as a product with the reciprocal."""
        return Inexact(self.value / divisor, self.error / divisor.abs()).rounded(2)

    def plus(self, addend):
        """The addend may have been scaled on its own."""
        if addend is None:
            return self
        return Inexact(self.value + addend, self.error + 3 * ROUNDING * addend.abs()).rounded()


def assert_between(found, low, high, unrounded):
    wrong = ~((found >= low) & (found <= high) | found.isnan() & low.isnan())
    if wrong.any():
        at = tuple(wrong.nonzero()[0].tolist())
        raise AssertionError(
            f"{int(wrong.sum())} of {wrong.numel()} are wrong; at {at} we have {found[at].item()}, "
            f"but {unrounded[at].item()!r} allows {low[at].item()} to {high[at].item()}"
        )


# A judge takes an output, and by name those that were judged before it.


def floats_of(expected):
    def judge(found, _earlier):
        low, high = (it.to(found.dtype).double().reshape(found.shape) for it in expected.bounds)
        assert_between(found.double(), low, high, expected.value.reshape(found.shape))

    return judge


def codes_of(expected, mode="rint", number_format=None):
    """`expected` is an Inexact, or makes one from the earlier outputs."""

    def judge(found, earlier):
        values = expected(earlier) if callable(expected) else expected
        own = number_format or FORMATS[found.dtype]
        low, high = (own.round(it, mode) for it in values.bounds)
        assert_between(own.decode(found).reshape(low.shape), low, high, values.value)

    return judge


class JudgedEntry(Entry):
    """The reference takes all arguments by name, inputs in float64, and returns a judge for each
    output that is written. Samples give every output."""

    def prepare(self, sample):
        outputs = [it.name for it in self.parameters if it.kind == "out"]
        judges = self.reference(
            **{
                name: widened(it) if torch.is_tensor(it) and it.element_size() > 1 else it
                for name, it in sample.items()
            }
        )
        shapes = {name: list(getattr(it, "shape", ())) for name, it in sample.items()}
        earlier = {}

        def check_for(name):
            def check(found, *_):
                try:
                    judges[name](found, earlier)
                except AssertionError as error:
                    raise AssertionError(
                        f"{name}, {short_name(found.dtype)}: {error}; {shapes}"
                    ) from None
                earlier[name] = found
                return torch.tensor(False)

            return check

        assert all(name in sample for name in outputs)
        blanks = {name: torch.empty(sample[name].shape, device="meta") for name in judges}
        return dict(sample), {name: (check_for(name), it, it) for name, it in blanks.items()}


def only_own(name, arguments):
    return {it.name: arguments[it.name] for it in OPERATORS[name].parameters}


def judged_entry(name, reference, samples, dtypes, **options):
    assert name not in ENTRIES, f"{name} has two entries"
    ENTRIES[name] = JudgedEntry(name, reference, samples, dtypes, **options)


# ---- Dynamic scales ----


def extreme(values, dims, sign):
    """The largest of sign * values along the dimensions, which stay; 0 if there are none."""
    if values.value.numel() == 0:
        return Inexact(values.value.sum(dims, keepdim=True))
    signed = values.value.abs() if sign is None else sign * values.value
    return Inexact(signed.amax(dims, keepdim=True), values.error.amax(dims, keepdim=True))


def dynamic_judges(values, dims, names, out, highest=0.0, least_scale=0.0):
    """`names` are those of the codes, the scales and the offsets, which are None if symmetric."""
    codes, scales, offsets = names
    lowest, highest = (-highest, highest) if highest else FORMATS[out.dtype].limits
    if offsets is None:
        peak = extreme(values, dims, None)
        scale = Inexact(peak.value / highest, peak.error / highest).rounded()
        scale = Inexact(scale.value.clamp(min=least_scale), scale.error).rounded()
    else:
        top, bottom = extreme(values, dims, 1), extreme(values, dims, -1)
        spread = Inexact(top.value + bottom.value, 2 * top.error)
        scale = spread.over(torch.tensor(highest - lowest))
        scale = Inexact(torch.where(spread.value == 0, 1.0, scale.value), scale.error)

    def found(earlier, name):
        return earlier[name].double().reshape(scale.value.shape)

    def judge_offsets(offset, earlier):
        expected = Inexact(-top.value, top.error).over(found(earlier, scales))
        floats_of(expected.plus(torch.tensor(highest)))(offset, earlier)

    def unrounded(earlier):
        divisor = found(earlier, scales)
        quotients = values.over(torch.where(divisor == 0, torch.inf, divisor))
        if offsets is None:
            return Inexact(quotients.value.clamp(-highest, highest), quotients.error)
        return quotients.plus(found(earlier, offsets))

    judges = {scales: floats_of(scale), offsets: judge_offsets, codes: codes_of(unrounded)}
    return {name: judge for name, judge in judges.items() if name}
