"""Gated linear units. References for the halves compute in float32, and round once."""

import itertools

import torch
from torch.nn import functional

from tests.harness import ALL_FLOATS, Out, Refusal, entry
from tests.harness.dtypes import as_computed

CUTS = (
    ((3, 10), -1),
    ((2,), 0),
    ((4, 0), 1),
    ((0, 6), 1),
    ((67, 6), 1),
    ((6, 131), -2),
    ((2, 1, 3, 2, 1, 2, 3, 2), 5),
    ((3, 70, 37), 1),
    ((47, 526), 1),
)
FORMS = [{"approximate": it} for it in (0, 1)]
SIDED_FORMS = [form | {"activateLeft": it} for form in FORMS for it in (False, True)]


def swiglu(x, dim):
    a, b = as_computed(x).tensor_split(2, dim)
    return (functional.silu(a) * b).to(x.dtype)


def geglu(x, dim, approximate, activate_left=False):
    value, gate = as_computed(x).tensor_split(2, dim)[:: -1 if activate_left else 1]
    gelu = functional.gelu(gate, approximate=("none", "tanh")[approximate])
    return (value * gelu).to(x.dtype), gelu.to(x.dtype)


def gradient_of(function):
    def backward(grad, x, dim):
        wide = as_computed(x).clone().requires_grad_()
        return torch.autograd.grad(function(wide, dim), wide, as_computed(grad))[0].to(x.dtype)

    return backward


def geglu_backward(grad, x, gelu, dim, approximate, activate_left=False):
    """The value's gradient comes from the given GELU, which the samples fill at random."""
    result = gradient_of(lambda *it: geglu(*it, approximate, activate_left)[0])(grad, x, dim)
    result.tensor_split(2, dim)[activate_left].copy_(grad * gelu)
    return result


def gated(name, reference, source="self", halves=(), variants=({},)):
    """`halves` names the inputs that have the shape of a half."""

    def samples(g, dtype):
        def sample(x, dim, others):
            shape = x.tensor_split(2, dim)[0].shape
            inputs = {it: g.tensor(shape, dtype, -1, 1) for it in halves}
            return {source: x, "dim": dim, **inputs, **others}

        for (shape, dim), others in zip(CUTS, itertools.cycle(variants)):
            yield sample(g.tensor(shape, dtype), dim, others)
        specials = g.specials(dtype)
        for others in variants:
            usual = g.tensor(specials.shape, dtype, -1, 1)
            yield sample(torch.cat([specials, usual, usual, specials]), 0, others)

    output = "gradInput" if halves else "out"
    refusals = [
        Refusal("dimension 0 is odd", {"dim": 0}),
        Refusal("dim is 2", {"dim": 2}),
        Refusal("must have rank 1 to 8", {source: torch.zeros(())}),
        Refusal(f"{output} is float16", {output: Out(torch.float16, (3, 5))}),
        *(Refusal(rf"{it} is \[5\], but must be \[3, 5\]", {it: torch.zeros(5)}) for it in halves),
    ]
    if "approximate" in variants[0]:
        refusals.append(Refusal("approximate is 2", {"approximate": 2}))
    entry(name, reference, samples, ALL_FLOATS, needs_no_workspace=True, refusals=refusals)


gated("aclnnGlu", functional.glu)
gated("aclnnGluBackward", gradient_of(functional.glu), halves=["gradOutput"])
gated("aclnnSwiGlu", swiglu, "x")
gated("aclnnSwiGluGrad", gradient_of(swiglu), "x", halves=["gradOutput"])
gated("aclnnGeGlu", geglu, variants=FORMS)
gated("aclnnGeGluV3", geglu, variants=SIDED_FORMS)
gated("aclnnGeGluBackward", geglu_backward, halves=["gradOutput", "gelu"], variants=FORMS)
gated("aclnnGeGluV3Backward", geglu_backward, halves=["gradOutput", "gelu"], variants=SIDED_FORMS)
