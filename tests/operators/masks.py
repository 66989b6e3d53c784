"""Operators that select elements by a mask."""

import torch

from tests.harness import STANDARD, Out, Refusal, entry
from tests.harness.samples import FULL, SHAPES
from tests.operators.moving import (
    fill_value,
    float_index,
    in_place,
    moving_entry,
)


def masks(g, shape):
    share = g.rng.choice([0.01, 0.5, 0.5, 1])
    return torch.rand(shape, generator=g.torch) < share


def mask_samples(g, dtype):
    for shape in SHAPES:
        mask = masks(g, g.rng.choice([shape, shape, shape[1:]]))
        yield {
            "self": g.tensor(shape, dtype),
            "mask": mask.to(g.rng.choice([torch.bool, torch.uint8])),
        }


def with_mask_and(name, make):
    def samples(g, dtype):
        for sample in mask_samples(g, dtype):
            yield sample | {name: make(g, dtype, sample["self"].numel())}

    return in_place(samples)


def masked_select_samples(g, dtype):
    yield from mask_samples(g, dtype)
    yield {"self": g.tensor((5, 1), dtype), "mask": masks(g, (2, 1, 7))}


def nonzero_samples(g, dtype):
    for shape in SHAPES:
        yield {"self": torch.where(masks(g, shape), 3, 0).to(dtype)}
    yield {"self": g.specials(dtype)}


BAD_MASK = [float_index(3, 5, name="mask"), Refusal("broadcast", {"mask": torch.ones(2).bool()})]
for name, make in (
    ("Scalar", lambda g, dtype, _: fill_value(g, dtype)),
    ("Tensor", lambda g, dtype, _: g.tensor(g.rng.choice([(), (1,)]), dtype)),
):
    moving_entry(
        f"aclnnInplaceMaskedFill{name}",
        lambda x, mask, value: x.masked_fill_(
            mask.bool(), torch.as_tensor(value).sum().to(x.dtype)
        ),
        with_mask_and("value", make),
        needs_no_workspace=True,
        refusals=BAD_MASK,
    )
moving_entry(
    "aclnnInplaceMaskedScatter",
    lambda x, mask, source: x.masked_scatter_(mask.bool(), source),
    with_mask_and("source", lambda g, dtype, count: g.tensor((count + 1,), dtype)),
    refusals=BAD_MASK,
)
moving_entry(
    "aclnnMaskedSelect",
    lambda x, mask: x.masked_select(mask.bool()),
    masked_select_samples,
    caller_sizes_output=True,
    refusals=BAD_MASK,
)
for name, reference in ("", lambda x: (x != 0).nonzero()), ("V2", lambda x: (x != 0).nonzero().t()):
    entry(
        f"aclnnNonzero{name}",
        reference,
        nonzero_samples,
        STANDARD if FULL else (torch.float32, torch.bool, torch.int8, torch.int64, torch.cfloat),
        refused_dtypes=(),
        refusals=[Refusal(r"out is \[15, 15\]", {"out": Out(torch.int64, (15, 15))})],
    )
