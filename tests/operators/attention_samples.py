"""What the samples of attention share, in training and in inference."""

import math

import torch

from tests.harness.library import OPERATORS
from tests.harness.samples import FULL

FAR = 2147483647


class Tensors:
    """Makes the random tensors of one dtype's samples."""

    def __init__(self, g, dtype):
        self.g, self.dtype = g, dtype

    def tensor(self, *shape, dtype=None):
        """With an integer dtype, codes of its whole range."""
        if dtype in (torch.int8, torch.int32):
            limits = torch.iinfo(dtype)
            return self.g.tensor(shape, dtype, limits.min, limits.max)
        return self.g.tensor(shape, self.dtype, -1.5, 1.5)

    def mask(self, *shape):
        return self.g.tensor(shape, torch.bool)


def pattern(mode, **more):
    """A sparse mode with its compressed mask, whose contents are not read."""
    mask = torch.ones((), dtype=torch.bool).expand(3072 if mode == 6 else 2048, 2048)
    return {"sparseMode": mode, "attenMask": mask, **more}


def causal_bias(queries, keys, dtype, cached=0):
    """As llama.cpp masks its cache."""
    hidden = torch.ones(queries, keys, dtype=torch.bool).triu(cached + 1)
    return torch.zeros(1, 1, queries, keys, dtype=dtype).masked_fill(hidden, -math.inf)


def parameter_names(name):
    return {it.name for it in OPERATORS[name].parameters}


def applicable(name, refusals):
    """Those for which the operator's version has the arguments."""
    return [it for it in refusals if set(it.changes) <= parameter_names(name)]


def complete(name, defaults, arguments):
    """All of the version's inputs, and those outputs that are given."""
    given = defaults | arguments
    return {
        it.name: given.get(it.name)
        for it in OPERATORS[name].parameters
        if it.is_input or it.name in given
    }


def thinned(cases, dtype):
    """Halves only load and store in another way, so a quick run gives each a third of the cases."""
    if FULL or dtype == torch.float32:
        return cases
    return cases[int(dtype == torch.bfloat16) :: 3] or cases[:1]
