import functools
import math

import torch

from tests.harness import ALL_FLOATS, FLOATS, HALVES, Out, Refusal, entry
from tests.harness.dtypes import as_computed
from tests.harness.samples import FULL

# Rows: short, ragged, of several segments, and few but long. Columns: narrow, wide and in parts.
CASES = (
    ((3, 5), -1),
    ((), 0),
    ((4, 0, 3), 1),
    ((7, 1), 1),
    ((200, 2), 1),
    ((150, 39), 1),
    ((70, 100), 1),
    ((197, 263), 1),
    ((3, 4096), -1),
    ((2, 20011), 1),
    ((5, 3, 2), -2),
    ((2, 21, 500), 1),
    ((256, 70), 0),
    ((2, 300, 37), 1),
    ((9001, 3), 0),
    ((3, 320, 2), 1),
    ((2, 1, 3, 2, 1, 2, 3, 2), 2),
    *([((66, 4100), 1), ((700, 1100), 0)] if FULL else []),
)


def special_rows(g, dtype, length):
    info = torch.finfo(dtype)
    rows = g.tensor((10, length), dtype)
    rows[0, 1:] = -math.inf
    rows[1, :-2] = -math.inf
    rows[2] = -math.inf
    rows[3, -1] = math.nan
    rows[4, 0] = math.inf
    rows[5] = info.max
    rows[6] = info.min
    rows[7] += 30000
    rows[8] *= 100
    rows[9, :-1], rows[9, -1] = -math.inf, math.nan
    return rows


def forward_samples(g, dtype):
    for shape, dim in CASES:
        yield {"self": g.tensor(shape, dtype), "dim": dim}
    for length in 5, 4200:
        rows = special_rows(g, dtype, length)
        yield {"self": rows, "dim": 1}
        yield {"self": rows.T.contiguous(), "dim": 0}
    for length in 70, 301:
        yield {"self": special_rows(g, dtype, length), "dim": 1}
    yield {"self": special_rows(g, dtype, 301)[:, :, None].repeat(1, 1, 3), "dim": 1}
    if dtype in HALVES:
        for dim in 0, 1:
            yield {"self": g.tensor((9, 70), dtype), "dim": dim, "out": Out(torch.float32)}


FORWARD_REFUSALS = [
    Refusal("dim is 2", {"dim": 2}),
    Refusal("dim is -3", {"dim": -3}),
    Refusal("out is float16, but self is float32", {"out": Out(torch.float16, (3, 5))}),
]


def in_float32(function):
    """For halves, so that the result is as good as a float32 output needs."""

    def reference(*arguments):
        return function(*map(as_computed, arguments))

    return reference


def with_output_dtype(name, samples):
    def typed(g, dtype):
        return ({name: Out(dtype)} | it for it in samples(g, dtype))

    return typed


def backward_samples(forward, g, dtype):
    def sample(shape, dim):
        output = forward(g.tensor(shape, torch.float64), dim).to(dtype)
        return {"gradOutput": g.tensor(shape, dtype, -1, 1), "output": output, "dim": dim}

    for shape, dim in CASES:
        yield sample(shape, dim)
    for shape, dim in ((6, 40), 0), ((6, 40), 1), ((6, 70), 1):
        special = sample(shape, dim)
        special["output"][0, 0] = -math.inf if forward is torch.log_softmax else 0
        special["output"][1, 1] = 3
        special["gradOutput"][2, 2] = math.nan
        yield special
    if dtype == torch.float32:
        yield sample((9, 70), 1) | {"gradInput": Out(torch.bfloat16)}


for name, forward, backward in (
    ("aclnnSoftmax", torch.softmax, torch._softmax_backward_data),
    ("aclnnLogSoftmax", torch.log_softmax, torch._log_softmax_backward_data),
):
    entry(
        name,
        in_float32(forward),
        with_output_dtype("out", forward_samples),
        ALL_FLOATS,
        refusals=FORWARD_REFUSALS,
    )
    entry(
        f"{name}Backward",
        lambda dy, y, dim, it=backward: it(dy, y, dim, y.dtype),
        functools.partial(backward_samples, forward),
        ALL_FLOATS,
        refusals=[
            Refusal("dim is 2", {"dim": 2}),
            Refusal(r"gradOutput is \[5\]", {"gradOutput": torch.ones(5)}),
            Refusal("gradInput is float64", {"gradInput": Out(torch.float64, (3, 5))}),
        ],
    )


def masked_samples(g, dtype):
    def sample(shape, mask_shape, scale):
        x, mask = g.tensor(shape, dtype), g.tensor(mask_shape, torch.bool)
        return {"x": x, "mask": mask, "scale": scale, "fixedTriuMask": False}

    yield sample((3, 5), (3, 5), 0.125)
    yield sample((2, 3, 40, 67), (2, 1, 40, 67), 0.3)
    yield sample((9, 64), (64,), -2.0)
    yield sample((8, 33), (8, 1), 1.0)
    yield sample((2, 9001), (2, 9001), 0.5)
    yield sample((0, 4), (4,), 1.0)
    hidden = sample((4, 50), (4, 50), 0.0)
    hidden["x"][hidden["mask"]] = math.nan
    yield hidden
    for shape in (2, 5, 40), (7, 3):
        yield sample(shape, shape, 0.5) | {"fixedTriuMask": True}


def masked_softmax(x, mask, scale, causal):
    mask = torch.ones_like(mask).triu(1) if causal else mask
    return (x * scale).masked_fill(mask, -math.inf).softmax(-1)


entry(
    "aclnnScaledMaskedSoftmax",
    in_float32(masked_softmax),
    with_output_dtype("out", masked_samples),
    FLOATS,
    refusals=[
        Refusal("mask is float32", {"mask": torch.ones(3, 5)}),
        Refusal(r"mask is \[3\]", {"mask": torch.ones(3, dtype=torch.bool)}),
    ],
)
