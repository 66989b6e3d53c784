import math

import numpy as np
import torch
from torch.nn import functional

from tests.harness import (
    ALL_FLOATS,
    BOOL,
    COMPLEX,
    EXACT,
    INTS,
    REALS,
    STANDARD,
    WIDE_UNSIGNED,
    Refusal,
    entry,
    unary_samples,
)
from tests.harness.binary import binary_entries, fits_in_place, tensor_pairs, with_numpy
from tests.harness.library import NULLPTR, OPERATORS
from tests.harness.samples import SHAPES

REAL_NUMBERS = ALL_FLOATS + INTS
OPTIONS = {"accuracy": EXACT, "needs_no_workspace": True}


def first_wins_ties(function):
    """Which of two zeros PyTorch gives depends on their position in the tensor."""

    def reference(a, b):
        result = function(a, b)
        return torch.where(a.to(result.dtype) == result, a.to(result.dtype), result)

    return reference


maximum = with_numpy(first_wins_ties(torch.maximum), np.maximum)
minimum = with_numpy(first_wins_ties(torch.minimum), np.minimum)
binary_entries("Maximum", maximum, REALS + WIDE_UNSIGNED, accuracy=EXACT)
binary_entries("Minimum", minimum, REALS + WIDE_UNSIGNED, accuracy=EXACT)


def heaviside(a, b):
    dtype = torch.result_type(a, b)
    return torch.heaviside(a.to(dtype), b.to(dtype))


binary_entries("Heaviside", heaviside, REALS, accuracy=EXACT)


def scalar_bounds(g, dtype):
    for shape in SHAPES:
        yield g.tensor(shape, dtype), 1, 3
    for low, high in (5, 2), (0.5, 2.5), (math.nan, 1), (0, math.nan), (0, 100):
        yield g.specials(dtype), low, high


def tensor_bounds(g, dtype):
    for a, b in tensor_pairs(g, dtype, REAL_NUMBERS):
        yield a, b, b.flip(-1) if b.dim() else b


def clamp_entry(name, bounds, used):
    first = OPERATORS[name].parameters[0].name

    def reference(x, *given):
        limits = dict(zip(used, given, strict=True))
        if bounds is scalar_bounds:
            return torch.clamp(x, **limits)
        x = x if limits.get("min") is None else maximum(x, limits["min"])
        return x if limits.get("max") is None else minimum(x, limits["max"])

    def samples(g, dtype):
        for index, (x, low, high) in enumerate(bounds(g, dtype)):
            given = {key: {"min": low, "max": high}[key] for key in used}
            if len(used) == 2 and index % 4 == 2:
                given[g.rng.choice(used)] = None
            if first == "self" or fits_in_place(x, reference(x, *given.values())):
                yield {first: x, **given}

    neither = [Refusal("max, as well as min, is null", {"min": None, "max": None}, NULLPTR)]
    entry(
        name,
        reference,
        samples,
        REAL_NUMBERS + (BOOL if bounds is tensor_bounds and len(used) == 1 else ()),
        refused_dtypes=COMPLEX,
        refusals=neither if len(used) == 2 else (),
        **OPTIONS,
    )


for prefix, first in ("aclnn", "self"), ("aclnnInplace", "selfRef"):
    for part, used in ("", ("min", "max")), ("Min", ("min",)), ("Max", ("max",)):
        clamp_entry(f"{prefix}Clamp{part}", scalar_bounds, used)
        clamp_entry(f"{prefix}Clamp{part}Tensor", tensor_bounds, used)

    rectifier = {"dtypes": REAL_NUMBERS, "refused_dtypes": BOOL + COMPLEX, **OPTIONS}
    entry(f"{prefix}Relu", torch.relu, unary_samples(first), **rectifier)
    entry(
        f"{prefix}Hardtanh",
        functional.hardtanh,
        unary_samples(first, minVal=0.5, maxVal=2.5),
        **rectifier,
    )
    entry(
        f"{prefix}Threshold",
        torch.threshold,
        unary_samples(first, threshold=1.1, value=7),
        **rectifier,
    )
    entry(
        f"{prefix}NanToNum",
        with_numpy(torch.nan_to_num, lambda x, *_: x),
        unary_samples(first, nan=0.5, posinf=100.0, neginf=-200.0),
        STANDARD,
        **OPTIONS,
    )

binary_entries(
    "AddRelu",
    lambda a, b, alpha: torch.relu(torch.add(a, b, alpha=alpha)),
    REAL_NUMBERS,
    [{"alpha": 1}, {"alpha": 2}],
)


def gradient_samples(g, dtype):
    for a, b in tensor_pairs(g, dtype, REAL_NUMBERS):
        yield {"gradOutput": a, "self": b, "threshold": g.rng.choice([0, 1])}


entry("aclnnThresholdBackward", torch.ops.aten.threshold_backward, gradient_samples, **rectifier)


def where_samples(g, dtype):
    for a, b in tensor_pairs(g, dtype, STANDARD):
        shape = g.rng.choice([a.shape, a.shape, b.shape, (*a.shape[:-1], 1)])
        yield {"condition": g.tensor(shape, torch.bool), "self": a, "other": b}
    yield {
        "condition": g.tensor((70,), torch.uint8, 0, 3),
        "self": g.tensor((70,), dtype),
        "other": g.tensor((), dtype),
    }


def where(condition, a, b):
    if a.dtype in WIDE_UNSIGNED:
        return torch.from_numpy(np.array(np.where(condition.numpy(), a.numpy(), b.numpy())))
    return torch.where(condition.bool(), a, b)


entry(
    "aclnnSWhere",
    where,
    where_samples,
    STANDARD,
    refusals=[Refusal("condition is float32", {"condition": torch.ones(3, 5)})],
    **OPTIONS,
)
