"""Every value of the halves, and evenly spaced bit patterns of the wider floats."""

import torch

from .call import run
from .dtypes import ALL_FLOATS, HALVES
from .entries import load_entries
from .library import OPERATORS
from .samples import Generator

PIECE = 1 << 18  # values in one call


def is_unary_function(entry):
    return (
        OPERATORS[entry.name].table.parent.name in ("elementwise", "activation")
        and [it.kind for it in entry.parameters] == ["in", "out"]
        and torch.float32 in entry.dtypes
    )


def unary_functions():
    return {name: it for name, it in sorted(load_entries().items()) if is_unary_function(it)}


def swept_dtypes(entry):
    return [it for it in ALL_FLOATS if it in entry.dtypes]


def sweep(dtype, stride):
    """In pieces. An odd stride varies the low bits; float64 takes it through its upper 32."""
    if dtype in HALVES:
        yield torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
        return
    g = Generator("sweep")
    yield g.specials(dtype)
    for bits in torch.arange(-(2**31), 2**31, stride).split(PIECE):
        if dtype == torch.float32:
            yield bits.int().view(dtype)
        else:
            yield (bits << 32 | g.tensor(bits.shape, torch.int64, 0, 2**32 - 1)).view(dtype)


def swept_results(entry, dtype, stride, libraries):
    """Yields a library, an input, our result, the entry's check, PyTorch's result and the truth."""
    source, target = (it.name for it in entry.parameters)
    for x in sweep(dtype, stride):
        arguments, expectations = entry.prepare({source: x})
        for library in libraries:
            yield library, x, run(library, entry.name, **arguments)[target], *expectations[target]
