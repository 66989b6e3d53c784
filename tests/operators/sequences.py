import warnings

import torch

from tests.harness import ALL_FLOATS, COMPLEX, INTS, Out, Refusal, entry, unary_samples
from tests.operators.moving import moving_entry

NUMBERS = ALL_FLOATS + INTS


def in_dtype(function):
    """The harness rounds the reference's float64 to the output's dtype, or truncates it."""
    return lambda *arguments: function(*arguments, dtype=torch.float64)


def range_samples(g, dtype):
    rows = [(1, 9, 2), (3, 3, 1), (100, 0, -7), (False, True, True)]
    if dtype.is_floating_point:
        rows += [(-1.5, 2.25, 0.125), (0, 1, 1 / 40000)]
    if dtype == torch.int64:
        rows += [(2**62 + 1, 2**62 + 9, 3), (0, 40000, 1)]
    for start, end, step in rows:
        yield {"start": start, "end": end, "step": step, "out": Out(dtype)}


def arange(start, end, step, inclusive=False):
    if isinstance(step, float):
        with warnings.catch_warnings(action="ignore"):
            return in_dtype(torch.range if inclusive else torch.arange)(start, end, step)
    return torch.tensor(
        range(start, end + inclusive * (1 if step > 0 else -1), step), dtype=torch.int64
    )


for name, inclusive in ("aclnnArange", False), ("aclnnRange", True):
    entry(
        name,
        lambda start, end, step, inclusive=inclusive: arange(start, end, step, inclusive),
        range_samples,
        NUMBERS,
        refused_dtypes=(torch.bool, *COMPLEX),
        caller_sizes_output=True,
        refusals=[
            Refusal("step is 0", {"step": 0}),
            Refusal("step is -1, which does not lead", {"step": -1}),
            Refusal("end is inf", {"end": float("inf")}),
            Refusal("there are 4 steps of 2", {"out": Out(torch.float32, (9,))}),
        ],
    )


def space_samples(**others):
    def samples(g, dtype):
        rows = [(1, 4, 7), (2, 3, 0), (2, 3, 1), (4, 0, 2), (0, 4, 50)]
        if dtype.is_floating_point:
            rows += [(-2.5, 3.25, 20001)]
        if dtype.is_complex:
            rows += [(1 - 2j, 0.5j, 9)]
        for start, end, steps in rows:
            yield {"start": start, "end": end, "steps": steps, "out": Out(dtype), **others}

    return samples


def space(function):
    def reference(start, *others):
        dtype = torch.complex128 if isinstance(start, complex) else torch.float64
        return function(start, *others, dtype=dtype)

    return reference


for name, function, samples in (
    ("aclnnLinspace", torch.linspace, space_samples()),
    ("aclnnLogSpace", torch.logspace, space_samples(base=3.0)),
):
    entry(
        name,
        space(function),
        samples,
        NUMBERS + COMPLEX,
        refused_dtypes=(torch.bool,),
        refusals=[Refusal("steps is -1", {"steps": -1}), Refusal("end is complex128", {"end": 1j})],
    )


def eye_samples(g, dtype):
    for rows, columns in (3, 5), (0, 2), (1, 1), (70, 37):
        yield {"n": rows, "m": columns, "out": Out(dtype)}


def fill_samples(g, dtype):
    for sample in unary_samples("selfRef")(g, dtype):
        yield sample | {"value": g.tensor(g.rng.choice([(), (1,), (1, 1)]), dtype)}


moving_entry("aclnnEye", torch.eye, eye_samples, refusals=[Refusal("n is -1", {"n": -1})])
moving_entry("aclnnInplaceOne", torch.ones_like, unary_samples("selfRef"))
moving_entry(
    "aclnnInplaceFillTensor",
    lambda x, value: x.copy_(value.reshape(())),
    fill_samples,
    refused_dtypes=(),
    refusals=[Refusal("must have one element", {"value": torch.ones(2)})],
)
entry(
    "aclnnSleep",
    lambda _: (),
    lambda g, dtype: [{"cycles": [1000]}],
    (torch.float32, torch.float8_e5m2),
    refused_dtypes=(),
    refusals=[
        Refusal(r"cycles\[0\] is 0", {"cycles": [0]}),
        Refusal("has 0 entries", {"cycles": []}),
    ],
)
