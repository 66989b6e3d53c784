"""What the tables under tests/operators are written with."""

from .accuracy import CLOSE, EXACT, ROUNDED, ulps
from .dtypes import (
    ALL_FLOATS,
    BOOL,
    COMPLEX,
    FLOATS,
    HALVES,
    INTS,
    REALS,
    STANDARD,
    WIDE_UNSIGNED,
)
from .entries import Out, Refusal, entry
from .samples import unary_samples

__all__ = [
    "ALL_FLOATS",
    "BOOL",
    "CLOSE",
    "COMPLEX",
    "EXACT",
    "FLOATS",
    "HALVES",
    "INTS",
    "REALS",
    "ROUNDED",
    "STANDARD",
    "WIDE_UNSIGNED",
    "Out",
    "Refusal",
    "entry",
    "ulps",
    "unary_samples",
]
