import itertools
import math

import torch

from tests.harness import ALL_FLOATS, EXACT, HALVES, Out, Refusal, entry
from tests.harness.dtypes import as_computed
from tests.harness.library import NULLPTR

SHAPES = (3, 5), (), (0, 2), (2, 3, 4, 5), (131,), (71, 263)


def single(value):
    """A number as a float parameter holds it."""
    return torch.tensor(value, dtype=torch.float32).item()


# ---- AdamW ----

ADAM = {"lr": 0.125, "beta1": 0.9, "beta2": 0.999, "weightDecay": 0.1, "eps": 1e-3}
ADAM = {name: single(value) for name, value in ADAM.items()}


def adam_samples(peak_name, numbers):
    def samples(g, dtype):
        options = itertools.cycle([(False, False), (True, False), (False, True), (True, True)])
        for steps, (shape, (amsgrad, maximize)) in enumerate(zip(SHAPES, options, strict=False)):
            yield {
                "varRef": g.tensor(shape, dtype),
                "mRef": g.tensor(shape, dtype),
                "vRef": g.tensor(shape, dtype, 0, 4),
                peak_name: g.tensor(shape, dtype, 0, 4) if amsgrad else None,
                "grad": g.tensor(
                    shape, HALVES[0] if (dtype, steps) == (torch.float32, 4) else dtype
                ),
                "amsgrad": amsgrad,
                "maximize": maximize,
                **numbers(steps**2),
            }

    return samples


def fused_adamw(var, m, v, peak, grad, steps, lr, beta1, beta2, decay, eps, amsgrad, maximize):
    var, m, v, peak = map(as_computed, (var, m, v, peak))
    lists = [var], [grad.to(var.dtype)], [m], [v], [peak] if amsgrad else [], [steps.float() + 1]
    options = {"weight_decay": decay, "eps": eps, "amsgrad": amsgrad, "maximize": maximize}
    torch._fused_adamw_(*lists, lr=lr, beta1=beta1, beta2=beta2, **options)
    return var, m, v, peak


def adamw_by_powers(var, m, v, power1, power2, lr, decay, beta1, beta2, eps, grad, peak, *options):
    steps = (power1.double().log() / beta1.double().log()).round()
    numbers = (it.item() for it in (lr, beta1, beta2, decay, eps))
    return fused_adamw(var, m, v, peak, grad, steps, *numbers, *options)[:3]


def numbers_in_tensors(steps):
    powers = {f"beta{it}Power": ADAM[f"beta{it}"] ** steps for it in (1, 2)}
    return {name: torch.tensor([it], dtype=torch.float64) for name, it in (ADAM | powers).items()}


ADAM_REFUSALS = [
    Refusal("maxGradNorm(Ref)? is null", {"amsgrad": True}, NULLPTR),
    Refusal(r"grad is \[5\]", {"grad": torch.ones(5)}),
    Refusal("grad is float64", {"grad": torch.ones(3, 5).double()}),
    Refusal("vRef is float16", {"vRef": torch.ones(3, 5).half()}),
]
entry(
    "aclnnApplyAdamWV2",
    fused_adamw,
    adam_samples("maxGradNormRef", lambda steps: ADAM | {"step": torch.tensor([steps])}),
    ALL_FLOATS,
    refusals=[*ADAM_REFUSALS, Refusal(r"step is \[2\]", {"step": torch.ones(2)})],
)
entry(
    "aclnnApplyAdamW",
    adamw_by_powers,
    adam_samples("maxGradNorm", numbers_in_tensors),
    ALL_FLOATS,
    refusals=[*ADAM_REFUSALS, Refusal(r"lr is \[2\]", {"lr": torch.ones(2)})],
)

# ---- SGD ----


def sgd_samples(g, dtype):
    plain = {"gradScale": None, "weightDecay": 0.0, "momentum": single(0.9), "lr": single(0.1)}
    plain |= {"dampening": 0.0, "nesterov": False, "maximize": False, "isFirstStep": False}
    for options in (
        {},
        {"weightDecay": 0.125, "dampening": 0.25, "gradScale": torch.tensor([3.0])},
        {"nesterov": True, "maximize": True, "weightDecay": 0.5},
        {"isFirstStep": True, "dampening": 0.25, "nesterov": True},
        {"momentum": 0.0, "momentumBuffers": []},
    ):
        shapes = SHAPES[:-1] if options else SHAPES
        names = "params", "grads", "momentumBuffers"
        yield {name: [g.tensor(it, dtype) for it in shapes] for name in names} | plain | options


def fused_sgd(params, grads, buffers, scale, decay, momentum, lr, dampening, *flags):
    lists = tuple([as_computed(it) for it in each] for each in (params, grads, buffers))
    torch._fused_sgd_(
        *lists,
        weight_decay=decay,
        momentum=momentum,
        lr=lr,
        dampening=dampening,
        grad_scale=None if scale is None else scale.float(),
        **dict(zip(("nesterov", "maximize", "is_first_step"), flags, strict=True)),
    )
    return lists


entry(
    "aclnnFusedSgd",
    fused_sgd,
    sgd_samples,
    ALL_FLOATS,
    refusals=[
        Refusal("momentumBuffers has length 0", {"momentumBuffers": []}),
        Refusal(r"grads\[1\] is \[3, 5\]", {"grads": [torch.ones(3, 5)] * len(SHAPES)}),
        Refusal(r"gradScale is \[2\]", {"gradScale": torch.ones(2)}),
    ],
)

# ---- The gradient scaler ----


def unscale_samples(g, dtype):
    for found, spoiled, value in (0, 0, 1), (1, 0, 1), (0, 4, math.nan), (0, 5, -math.inf):
        grads = [g.tensor(shape, dtype) for shape in SHAPES]
        grads[spoiled].view(-1)[-1] = value
        grads[0][0, 0] = torch.finfo(dtype).max  # overflows only once it is multiplied
        numbers = {"foundInf": torch.tensor([float(found)]), "invScale": torch.tensor(1.75)}
        yield {"scaledGrads": grads, **numbers}


def unscale(grads, found, factor):
    found = found if all(it.isfinite().all() for it in grads) else torch.ones_like(found)
    return [it * factor for it in grads], found


entry(
    "aclnnForeachNonFiniteCheckAndUnscale",
    unscale,
    unscale_samples,
    ALL_FLOATS,
    accuracy=EXACT,
    refusals=[Refusal(r"foundInf is \[2\]", {"foundInf": torch.zeros(2)})],
)


def scaler_samples(_g, dtype):
    for scale, tracker, found in (8, 0, 0), (8, 2, 0), (8, 2, 1), (8, 1, 1), (3e38, 2, 0):
        yield {
            "currentScale": torch.tensor([scale], dtype=dtype),
            "growthTracker": torch.tensor([tracker], dtype=torch.int32),
            "foundInf": torch.tensor([found], dtype=dtype),
            "growthFactor": 2.5,
            "backoffFactor": 0.3,
            "growthInterval": 3,
        }


def update_scale(scale, tracker, found, *options):
    return torch._amp_update_scale_(scale.float(), tracker, found.float(), *options), tracker


entry(
    "aclnnAmpUpdateScale",
    update_scale,
    scaler_samples,
    (torch.float32,),
    accuracy=EXACT,
    refused_dtypes=(torch.int32, torch.complex64),
    refusals=[
        Refusal("growthTracker is float32", {"growthTracker": torch.ones(1)}),
        Refusal("updatedScale is float16", {"updatedScale": Out(torch.float16, (1,))}),
    ],
)
