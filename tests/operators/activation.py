"""Elementwise activations and their gradients."""

import itertools
import math

import torch
from torch.nn import functional

from tests.harness import (
    ALL_FLOATS,
    CLOSE,
    COMPLEX,
    EXACT,
    STANDARD,
    Out,
    Refusal,
    entry,
    unary_samples,
)
from tests.harness.philox import uniform_like
from tests.harness.samples import FULL, SHAPES

aten = torch.ops.aten

# Most of these operators differ only in a formula, so a quick run needs few shapes.
FEW_SHAPES = SHAPES if FULL else (SHAPES[0], (), (4, 0, 3), (67, 3), (3, 70, 37))
TAILS = (5, 7, 10, 17, 20, 21, 40, 87, 88.5, 89)


def edges(g, dtype):
    """The special values, and those at which a kernel clamps or changes its formula."""
    if not dtype.is_floating_point:
        return g.specials(dtype)
    tails = torch.tensor([0.3, *TAILS], dtype=dtype)
    return torch.cat([g.specials(dtype), tails, -tails])


def forward_samples(name, variants):
    def samples(g, dtype):
        for shape, others in zip(FEW_SHAPES, itertools.cycle(variants)):
            yield {name: g.tensor(shape, dtype), **others}
        for others in variants:
            yield {name: torch.cat([g.tensor((999,), dtype), edges(g, dtype)]), **others}

    return samples


def gradient_samples(name, variants):
    def samples(g, dtype):
        yield from (
            {"gradOutput": g.tensor(sample[name].shape, dtype), **sample}
            for sample in forward_samples(name, variants)(g, dtype)
        )
        gradients = torch.tensor([[2], [0], [-0.5]], dtype=dtype)
        yield {"gradOutput": gradients, name: edges(g, dtype), **variants[0]}

    return samples


def forward(name, reference, *variants, dtypes=ALL_FLOATS, in_place=False, **options):
    """Each variant gives values to the operator's further arguments."""
    options["needs_no_workspace"] = True
    variants = variants or ({},)
    entry(f"aclnn{name}", reference, forward_samples("self", variants), dtypes, **options)
    if in_place:
        samples = forward_samples("selfRef", variants)
        entry(f"aclnnInplace{name}", reference, samples, dtypes, **options)


def gradient(name, reference, *variants, of="self", dtypes=ALL_FLOATS, refusals=(), **options):
    refusals = [*refusals, Refusal("do not broadcast", {"gradOutput": torch.zeros(4)})]
    samples = gradient_samples(of, variants or ({},))
    entry(
        f"aclnn{name}",
        reference,
        samples,
        dtypes,
        needs_no_workspace=True,
        refusals=refusals,
        **options,
    )


def by_scalar_code(function):
    """Where PyTorch's vector code treats NaN otherwise; strided inputs keep it from running."""

    def strided(it):
        return torch.stack([it, it], dim=-1)[..., 0] if torch.is_tensor(it) else it

    return lambda *arguments: function(*map(strided, arguments))


# ---- Sigmoid, tanh and SiLU ----

INEXACT = ALL_FLOATS + COMPLEX

entry(
    "aclnnSigmoid",
    torch.sigmoid,
    unary_samples(),
    STANDARD,
    needs_no_workspace=True,
    refusals=[Refusal("cannot be cast", {"out": Out(torch.int32, (3, 5))})],
)
entry("aclnnInplaceSigmoid", torch.sigmoid, forward_samples("selfRef", [{}]), INEXACT)
gradient("SigmoidBackward", aten.sigmoid_backward, of="output", dtypes=INEXACT)
gradient("TanhBackward", aten.tanh_backward, of="output", dtypes=INEXACT)

forward("Silu", functional.silu, dtypes=INEXACT)
gradient("SiluBackward", aten.silu_backward, dtypes=INEXACT)

# ---- GELU ----


def gelu(x, approximate):
    return functional.gelu(x, approximate=("none", "tanh")[approximate])


def gelu_backward(grad, x, approximate="tanh"):
    return aten.gelu_backward(grad, x, approximate=approximate)


def fast_gelu(x):
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide * torch.sigmoid(1.702 * wide)).to(x.dtype)


def fast_gelu_backward(grad, x):
    wide = x.to(torch.promote_types(x.dtype, torch.float32), copy=True).requires_grad_()
    return (grad * torch.autograd.grad(fast_gelu(wide).sum(), wide)[0]).to(x.dtype)


forward(
    "GeluV2",
    gelu,
    {"approximate": 0},
    {"approximate": 1},
    refusals=[Refusal("approximate is 2", {"approximate": 2})],
)
gradient("GeluBackward", gelu_backward)
gradient(
    "GeluBackwardV2",
    by_scalar_code(gelu_backward),
    {"approximate": "none"},
    {"approximate": "tanh"},
    refusals=[Refusal('approximate is "erf"', {"approximate": "erf"})],
)
forward("FastGelu", fast_gelu)
gradient("FastGeluBackward", fast_gelu_backward)

# ---- Softplus, Mish and log-sigmoid ----

SOFTPLUSES = (
    {"beta": 1, "threshold": 20},
    {"beta": 0.25, "threshold": 1.0},
    {"beta": -2.0, "threshold": 150.0},
)

forward("Softplus", aten.softplus, *SOFTPLUSES, refusals=[Refusal("beta is complex", {"beta": 1j})])
gradient("SoftplusBackward", aten.softplus_backward, *SOFTPLUSES)
forward("Mish", functional.mish, in_place=True)
gradient("MishBackward", aten.mish_backward)
forward("LogSigmoid", functional.logsigmoid)
forward("LogSigmoidForward", aten.log_sigmoid_forward)


def log_sigmoid_backward(grad, x, _buffer):
    grad, x = torch.broadcast_tensors(grad, x)
    return aten.log_sigmoid_backward(grad, x, aten.log_sigmoid_forward(x.double())[1].to(x.dtype))


def log_sigmoid_backward_samples(g, dtype):
    for index, sample in enumerate(gradient_samples("self", [{}])(g, dtype)):
        yield sample | {"buffer": g.tensor((0,) if index % 2 else sample["self"].shape, dtype)}


entry(
    "aclnnLogSigmoidBackward",
    log_sigmoid_backward,
    log_sigmoid_backward_samples,
    ALL_FLOATS,
    needs_no_workspace=True,
    refusals=[Refusal(r"buffer is \[4\]", {"buffer": torch.zeros(4)})],
)

# ---- ELU ----

ELUS = (
    {"alpha": 1, "scale": 1, "inputScale": 1},
    {"alpha": 0.7, "scale": 1.3, "inputScale": 2.5},
    {"alpha": 2.0, "scale": -0.5, "inputScale": -0.125},
)
SELU = 1.6732632423543772848170429916717, 1.0507009873554804934193349852946, 1

forward("Elu", aten.elu, *ELUS, in_place=True)
gradient(
    "EluBackward",
    by_scalar_code(aten.elu_backward),
    *(elu | {"isResult": it} for elu in ELUS for it in (False, True)),
    of="selfOrResult",
    refusals=[Refusal("alpha is -1", {"alpha": -1.0, "isResult": True})],
)
forward(
    "Celu",
    aten.celu,
    {"alpha": 1.5},
    {"alpha": -4},
    in_place=True,
    refusals=[Refusal("alpha is 0", {"alpha": 0})],
)
forward("Selu", functional.selu, in_place=True)
gradient(
    "SeluBackward",
    by_scalar_code(lambda grad, result: aten.elu_backward(grad, *SELU, True, result)),
    of="result",
)

# ---- Piecewise functions ----

SLOPES = {"negativeSlope": 0.01}, {"negativeSlope": -3}, {"negativeSlope": 0.0}
LAMBDAS = {"lambd": 0.5}, {"lambd": 0.3}, {"lambd": 0}


def hardswish(x):
    """PyTorch multiplies by 6 before it divides, which overflows for the largest numbers."""
    return torch.where(x >= 3, x, functional.hardswish(x))


forward("LeakyRelu", aten.leaky_relu, *SLOPES, in_place=True, accuracy=EXACT)
gradient(
    "LeakyReluBackward",
    aten.leaky_relu_backward,
    *(it | {"selfIsResult": False} for it in SLOPES),
    {"negativeSlope": 0.2, "selfIsResult": True},
    accuracy=EXACT,
    refusals=[Refusal("negativeSlope is -1", {"negativeSlope": -1, "selfIsResult": True})],
)


def hardsigmoid(x):
    """Of int32, as op-plugin's test has it."""
    return functional.hardsigmoid(x if x.is_floating_point() else x.float()).to(x.dtype)


forward("Hardsigmoid", hardsigmoid, dtypes=(*ALL_FLOATS, torch.int32), in_place=True)
gradient("HardsigmoidBackward", aten.hardsigmoid_backward)
forward("Hardswish", hardswish, in_place=True)
gradient("HardswishBackward", by_scalar_code(aten.hardswish_backward))
gradient("HardswishBackwardV2", by_scalar_code(aten.hardswish_backward))
gradient(
    "HardtanhBackward",
    by_scalar_code(aten.hardtanh_backward),
    {"minVal": -1, "maxVal": 1},
    {"minVal": -0.3, "maxVal": 0.3},
    {"minVal": 0.0, "maxVal": math.inf},
    accuracy=EXACT,
)
forward("Hardshrink", aten.hardshrink, *LAMBDAS, {"lambd": -1.0}, accuracy=EXACT)
gradient("HardshrinkBackward", by_scalar_code(aten.hardshrink_backward), *LAMBDAS, accuracy=EXACT)
forward(
    "Softshrink",
    aten.softshrink,
    *LAMBDAS,
    refusals=[
        Refusal("lambd is -1", {"lambd": -1.0}),
        Refusal("lambd is inf", {"lambd": math.inf}),
    ],
)
gradient("SoftshrinkBackward", by_scalar_code(aten.softshrink_backward), *LAMBDAS, accuracy=EXACT)

# ---- PReLU ----

PRELU_SHAPES = (
    ((3, 5), (5,)),
    ((), ()),
    ((7,), (1,)),
    ((0, 3), (3,)),
    ((2, 0, 3), (0,)),
    ((67, 3), ()),
    ((2, 3, 5, 7), (1, 3, 1, 1)),
    ((2, 3, 1, 2, 1, 2, 3, 2), (3,)),
    ((3, 70, 137), (70,)),
)
PRELU_REFUSALS = (
    Refusal(r"weight is \[3\], but must have one element or", {"weight": torch.zeros(3)}),
    Refusal(r"weight is \[5, 1\]", {"weight": torch.zeros(5, 1)}),
    Refusal("weight is float16", {"weight": torch.zeros(5, dtype=torch.float16)}),
)


def prelu(x, weight):
    return functional.prelu(x, weight.reshape(-1))


def prelu_samples(g, dtype):
    for shape, weights in PRELU_SHAPES:
        yield {"self": g.tensor(shape, dtype), "weight": g.tensor(weights, dtype)}
    specials = g.specials(dtype)
    yield {"self": specials[:, None].repeat(1, len(specials)), "weight": specials}


entry(
    "aclnnPrelu",
    prelu,
    prelu_samples,
    ALL_FLOATS,
    accuracy=EXACT,
    needs_no_workspace=True,
    refusals=PRELU_REFUSALS,
)


def prelu_backward(grad, x, weight):
    x, weight = x.clone().requires_grad_(), weight.clone().requires_grad_()
    return torch.autograd.grad(prelu(x, weight), (x, weight), grad)


def prelu_backward_samples(g, dtype):
    for sample in prelu_samples(g, dtype):
        yield sample | {"gradOutput": g.tensor(sample["self"].shape, dtype, 0, 1)}
    x, grad = (g.tensor((2, 3, 4), dtype) for _ in range(2))
    weight = g.tensor((1, 3, 1), dtype)
    yield {"gradOutput": grad, "self": x, "weight": weight, "gradWeight": Out(dtype, (3,))}


entry(
    "aclnnPreluBackward",
    prelu_backward,
    prelu_backward_samples,
    ALL_FLOATS,
    accuracy=(EXACT, CLOSE),
    refusals=[
        *PRELU_REFUSALS,
        Refusal(
            r"gradWeight is \[1\], but weight is \[5\]", {"gradWeight": Out(torch.float32, (1,))}
        ),
    ],
)

# ---- Randomised ReLU ----

RRELUS = [
    dict(zip(("lower", "upper", "training", "seed", "offset"), it, strict=True))
    for it in [
        (0.125, 1 / 3, True, 0, 0),
        (0.1, 0.3, False, 1, 2),
        (-1, 2, True, -0x123456789ABCDEF, 0x1122334455667788),
    ]
]
RRELU_REFUSALS = (
    Refusal("lower is 1 and upper is 0.5", {"lower": 1, "upper": 0.5}),
    Refusal("upper is inf", {"upper": math.inf}),
    Refusal("noise is float16", {"noise": Out(torch.float16, (3, 5))}),
)


def rrelu(x, lower, upper, training, seed, offset):
    if not training:
        return None, functional.rrelu(x, lower, upper)
    noise = torch.where(x <= 0, uniform_like(x, lower, upper, seed, offset), 1)
    return noise, x * noise


def rrelu_samples(name):
    def samples(g, dtype):
        for sample in forward_samples(name, RRELUS)(g, dtype):
            yield sample | {"noise": Out(dtype, tuple(sample[name].shape))}

    return samples


for name, source, reference in (
    ("aclnnRReluWithNoise", "self", rrelu),
    ("aclnnInplaceRReluWithNoise", "selfRef", lambda *it: rrelu(*it)[::-1]),
):
    entry(
        name, reference, rrelu_samples(source), ALL_FLOATS, accuracy=EXACT, refusals=RRELU_REFUSALS
    )
