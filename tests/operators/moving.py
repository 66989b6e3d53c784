"""What the tests of operators that only move elements share."""

import functools

import torch

from tests.harness import EXACT, STANDARD, WIDE_UNSIGNED, Refusal, entry
from tests.harness.samples import FULL

FP8 = torch.float8_e5m2
MOVABLE = (*STANDARD, FP8)
COMBINED = tuple(it for it in STANDARD if it not in WIDE_UNSIGNED)
STAND_INS = {
    torch.uint16: torch.int16,
    torch.uint32: torch.int32,
    torch.uint64: torch.int64,
    FP8: torch.uint8,
}
# One dtype of each size of element.
SIZES = (torch.float32, torch.bfloat16, torch.int64, torch.bool, torch.complex128)
SUMMED = (
    COMBINED if FULL else (torch.float32, torch.bfloat16, torch.int64, torch.bool, torch.cfloat)
)


def by_bits(reference):
    """Lets a reference move the dtypes that PyTorch has few operators for."""

    @functools.wraps(reference)
    def wrapped(*arguments):
        found = []

        def stand_in(value):
            if isinstance(value, list):
                return [stand_in(it) for it in value]
            if torch.is_tensor(value) and value.dtype in STAND_INS:
                found.append(value.dtype)
                return value.view(STAND_INS[value.dtype])
            return value

        def restored(value):
            if isinstance(value, list | tuple):
                return [restored(it) for it in value]
            return value.view(found[0]) if found else value

        return restored(reference(*map(stand_in, arguments)))

    return wrapped


def moving_entry(name, reference, samples, dtypes=STANDARD, **options):
    """Only the size of an element matters, so a quick run takes one dtype of each."""
    options.setdefault("refused_dtypes", tuple(it for it in STANDARD if it not in dtypes))
    if not FULL:
        dtypes = tuple(it for it in dtypes if it in (*SIZES, FP8))
    entry(name, by_bits(reference), samples, dtypes, accuracy=EXACT, **options)


def in_place(samples):
    """The same samples for the in-place form."""

    def renamed(g, dtype):
        for sample in samples(g, dtype):
            yield {"selfRef" if name == "self" else name: it for name, it in sample.items()}

    return renamed


def indices(g, shape, extent, negative=False):
    dtype = g.rng.choice([torch.int32, torch.int64])
    return g.tensor(shape, dtype, -extent if negative else 0, max(extent - 1, 0))


def fill_value(g, dtype):
    return g.rng.choice([True, 7, 2.75] if dtype not in STAND_INS else [True, 7])


def float_index(*shape, name="index"):
    return Refusal(f"{name} is float32", {name: torch.zeros(shape)})


def terms(g, shape, dtype):
    """Values whose sums and products neither cancel nor overflow."""
    inexact = dtype.is_floating_point or dtype.is_complex
    return g.tensor(shape, dtype, 0.7, 1.3) if inexact else g.tensor(shape, dtype)


def summing_entry(name, reference, samples, **options):
    refused = tuple(it for it in STANDARD if it not in COMBINED)
    entry(name, reference, samples, SUMMED, **{"refused_dtypes": refused, **options})
