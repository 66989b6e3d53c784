import itertools
import math

import torch
from torch.nn import functional

from tests.harness import ALL_FLOATS, CLOSE, EXACT, Out, Refusal, entry
from tests.harness.dtypes import as_computed
from tests.harness.library import OPERATORS

aten = torch.ops.aten
REDUCTIONS = "none", "mean", "sum"
BAD_REDUCTION = Refusal("reduction is 3", {"reduction": 3})

# ---- Pointwise ----

# The shapes of self and target, and the reduction.
POINTWISE_CASES = (
    ((3, 5), (3, 5), 0),
    ((), (), 1),
    ((4, 0), (4, 0), 1),
    ((0,), (0,), 2),
    ((4, 1, 33), (5, 33), 0),
    ((7, 9), (), 1),
    ((2, 512), (2, 512), 2),
    ((67, 263), (67, 263), 1),
    ((9, 1001), (9, 1001), 0),
)
ANY, UNIT = (None, None), (0, 1)


def pointwise_samples(name, ranges, edges, variants):
    names = {it.name for it in OPERATORS[name].parameters}

    def sample(g, x, target, reduction, options):
        shape = torch.broadcast_shapes(x.shape, target.shape)
        chosen = {"self": x, "target": target, "reduction": reduction, **options}
        chosen["gradOutput"] = g.tensor(() if reduction else shape, x.dtype)
        for weight, own in ("weight", shape), ("posWeight", shape[-1:]):
            chosen[weight] = g.tensor(own, x.dtype, 0, 2) if g.rng.random() < 0.5 else None
        chosen |= dict.fromkeys(("out", "gradInput", "gradTarget"), Out(x.dtype))
        return {key: it for key, it in chosen.items() if key in names}

    def samples(g, dtype):
        for (*shapes, reduction), options in zip(POINTWISE_CASES, itertools.cycle(variants)):
            pair = (g.tensor(shape, dtype, *it) for shape, it in zip(shapes, ranges, strict=True))
            yield sample(g, *pair, reduction, options)
        yield sample(
            g, g.tensor((70,), dtype, *ranges[0]), torch.rand(70, generator=g.torch), 1, variants[0]
        )
        grid = torch.tensor(list(itertools.product(*edges)), dtype=dtype)
        for options in variants:
            yield sample(g, *grid.unbind(1), 0, options)

    return samples


def pointwise(name, function, ranges, edges, variants=({},), refusals=(), forms=("", "Backward")):
    """`function` takes the forward operator's inputs by name; autograd gives the gradients."""

    def reference_of(operator):
        names = [it.name for it in OPERATORS[operator].parameters if it.is_input]

        def reference(*values):
            given = dict(zip(names, map(as_computed, values), strict=True))
            gradient = given.pop("gradOutput", None)
            x = given.pop("self")
            target = given.pop("target").to(x.dtype)
            given["reduction"] = REDUCTIONS[given["reduction"]]
            leaf = target if "Target" in operator else x
            leaf.requires_grad_(gradient is not None)
            loss = function(*torch.broadcast_tensors(x, target), **given)
            return loss if gradient is None else torch.autograd.grad(loss, leaf, gradient)[0]

        return reference

    for operator in (f"aclnn{name}{it}" for it in forms):
        entry(
            operator,
            reference_of(operator),
            pointwise_samples(operator, ranges, edges, variants),
            ALL_FLOATS,
            refusals=[
                BAD_REDUCTION,
                Refusal(r"target is \[4\]", {"target": torch.ones(4)}),
                *refusals,
            ],
        )


def with_logits(x, target, **options):
    options["pos_weight"] = options.pop("posWeight")
    return functional.binary_cross_entropy_with_logits(x, target, **options)


def divergence(x, target, **options):
    """PyTorch's own mean warns, and its gradient for a target of 0 is NaN."""
    if options["logTarget"]:
        terms = functional.kl_div(x, target, reduction="none", log_target=True)
    else:
        terms = functional.kl_div(x, target.where(target != 0, 1), reduction="none") * (target != 0)
    return terms if options["reduction"] == "none" else getattr(terms, options["reduction"])()


NUMBERS = [0, 0.5, 1, -1, 3, math.inf], [0, 1, -2.5]
LOGITS = [0, 1e-3, -1, 17, -17, 80, -80, math.nan]
pointwise("MseLoss", functional.mse_loss, (ANY, ANY), NUMBERS, forms=("", "Out", "Backward"))
pointwise("L1Loss", functional.l1_loss, (ANY, ANY), NUMBERS)
pointwise(
    "SmoothL1Loss",
    functional.smooth_l1_loss,
    (ANY, ANY),
    NUMBERS,
    [{"beta": 1.0}, {"beta": 2.5}, {"beta": 0.0}],
    [Refusal("beta is -1", {"beta": -1.0})],
)
pointwise("SoftMarginLoss", functional.soft_margin_loss, (ANY, (-1, 1)), (LOGITS, [1, -1, 0]))
BAD_WEIGHT = Refusal(r"weight is \[2, 3, 5\]", {"weight": torch.ones(2, 3, 5)})
pointwise(
    "BinaryCrossEntropy",
    functional.binary_cross_entropy,
    ((0.01, 0.99), UNIT),
    ([0, 1e-30, 1e-4, 0.5, 1], [0, 0.25, 1]),
    refusals=[BAD_WEIGHT],
)
pointwise(
    "BinaryCrossEntropyWithLogits",
    with_logits,
    (ANY, UNIT),
    ([*LOGITS, 1000, -1000], [0, 0.25, 1]),
    refusals=[BAD_WEIGHT],
)
pointwise(
    "KlDiv",
    divergence,
    ((-5, 0), UNIT),
    ([0, -1, -50], [0, 1e-4, 1]),
    [{"logTarget": False}, {"logTarget": True}],
    forms=("", "Backward", "TargetBackward"),
)

# ---- Negative log likelihood ----


def nll_samples(shapes, backward):
    def samples(g, dtype):
        for shape, reduction in itertools.product(shapes, range(3)):
            classes = shape[len(shape) > 1]
            positions = (shape[0], *shape[2:]) if len(shape) > 1 else ()
            ignored = g.rng.choice([1, -100])
            target = g.tensor(positions, torch.int64, 0, classes - 1)
            sample = {
                "self": g.tensor(shape, dtype, -5, 0),
                "target": target.masked_fill(target == 1, ignored).to(
                    g.rng.choice([torch.int64, torch.int32])
                ),
                "weight": g.tensor((classes,), dtype, 0.5, 2),
                "reduction": reduction,
                "ignoreIndex": ignored,
            }
            if backward:
                sample["gradOutput"] = g.tensor(() if reduction else positions, dtype)
                sample["totalWeight"] = g.tensor((), dtype, 1, 9)
            outputs = ["gradInput"] if backward else ["out", "totalWeightOut"]
            yield sample | dict.fromkeys(outputs, Out(dtype))

    return samples


def with_long_targets(function):
    def reference(*arguments):
        def prepared(it):
            return it.long() if torch.is_tensor(it) and it.dtype == torch.int32 else as_computed(it)

        return function(*map(prepared, arguments))

    return reference


NLL_REFUSALS = [
    BAD_REDUCTION,
    Refusal(r"weight is \[4\]", {"weight": torch.ones(4)}),
    Refusal(r"target is \[7\]", {"target": torch.ones(7, dtype=torch.int64)}),
    Refusal(r"self is \[3, 5, 2\]", {"self": torch.ones(3, 5, 2)}),
]
for name, stem, shapes in (
    ("aclnnNLLLoss", "nll_loss", [(3, 5), (4,), (0, 3), (2500, 3)]),
    ("aclnnNLLLoss2d", "nll_loss2d", [(3, 5, 2, 4), (0, 3, 2, 2), (3, 3, 21, 37)]),
):
    for suffix, function in ("", f"{stem}_forward"), ("Backward", f"{stem}_backward"):
        reference = with_long_targets(getattr(aten, function))
        samples = nll_samples(shapes, backward=bool(suffix))
        entry(name + suffix, reference, samples, ALL_FLOATS, refusals=NLL_REFUSALS)

# ---- Multilabel margin ----


def multilabel_samples(g, dtype):
    shapes = (3, 5), (), (7,), (0, 4), (40, 301)
    for shape, reduction in zip(shapes * 2, itertools.cycle(range(3))):
        classes = shape[-1] if shape else 1
        target = g.tensor(shape, torch.int64, -1 - classes // 9, classes - 1).clamp_min(-1)
        outputs = {"out": Out(dtype), "isTarget": Out(dtype)}
        yield {"self": g.tensor(shape, dtype), "target": target, "reduction": reduction, **outputs}


def multilabel(x, target, reduction):
    if x.numel() == 0:
        return [x.sum(1), x.mean(), x.sum()][reduction], x
    return aten.multilabel_margin_loss_forward(as_computed(x), target, reduction)


entry(
    "aclnnMultilabelMarginLoss",
    multilabel,
    multilabel_samples,
    ALL_FLOATS,
    accuracy=(CLOSE, EXACT),
    refusals=[BAD_REDUCTION, Refusal(r"target is \[5\]", {"target": torch.ones(5).long()})],
)

# ---- Connectionist temporal classification ----


def ctc(x, targets, frames, lengths, blank, _zero_infinity):
    """PyTorch leaves the unused variables undefined. The width is padded as torch_npu pads it."""
    batch = x if x.dim() == 3 else x[:, None]
    losses, defined = torch._ctc_loss(batch, targets, frames, lengths, blank)
    states = 2 * max(lengths) + 1
    alphas = x.new_full((len(frames), len(x), states + -states % 8), -math.inf)
    for index, (count, length) in enumerate(zip(frames, lengths, strict=True)):
        alphas[index, :count, : 2 * length + 1] = defined[index, :count, : 2 * length + 1]
    return losses.reshape(x.shape[1:-1]), alphas


def ctc_backward(gradient, x, targets, frames, lengths, _losses, _alphas, blank, zero_infinity):
    batch = x.reshape(len(x), len(frames), -1).requires_grad_()
    losses, _ = torch._ctc_loss(batch, targets, frames, lengths, blank, zero_infinity)
    return torch.autograd.grad(losses, batch, gradient.reshape(-1))[0].reshape(x.shape)


def ctc_samples(g, dtype):
    for shape, frames, lengths, blank, padded, zero_infinity in (
        ((9, 3, 5), [9, 7, 4], [3, 0, 2], 0, True, False),
        ((6, 4), [6], [2], 3, False, False),
        ((5, 3, 3), [5, 2, 3], [0, 4, 1], 0, False, True),
        ((5, 2, 3), [2, 5], [4, 2], 0, True, False),
        ((3, 2, 4), [3, 1], [0, 0], 0, False, False),
        ((50, 4, 37), [50, 44, 50, 31], [20, 17, 1, 8], 36, True, False),
    ):
        size = (len(lengths), max(lengths) + 1) if padded else (sum(lengths),)
        yield {
            "logProbs": g.tensor(shape, dtype, -2, 2).log_softmax(-1),
            "targets": (blank + g.tensor(size, torch.int64, 1, min(shape[-1] - 1, 4))) % shape[-1],
            "inputLengths": frames,
            "targetLengths": lengths,
            "blank": blank,
            "zeroInfinity": zero_infinity,
        }


def ctc_backward_samples(g, dtype):
    for sample in ctc_samples(g, dtype):
        losses, alphas = ctc(*sample.values())
        gradient = g.tensor(losses.shape, dtype, -1, 1)
        yield sample | {"gradOutput": gradient, "negLogLikelihood": losses, "logAlpha": alphas}


CTC_REFUSALS = [
    Refusal("blank is 5", {"blank": 5}),
    Refusal("inputLengths is 10", {"inputLengths": [10, 7, 4]}),
    Refusal("targetLengths is 5", {"targetLengths": [5, 0, 2]}),
    Refusal("targetLengths", {"targetLengths": [1]}),
    Refusal("5 labels in all", {"targets": torch.ones(4, dtype=torch.int64)}),
]
for name, reference, samples in (
    ("aclnnCtcLoss", ctc, ctc_samples),
    ("aclnnCtcLossBackward", ctc_backward, ctc_backward_samples),
):
    entry(name, reference, samples, (torch.float32, torch.float64), refusals=CTC_REFUSALS)

# ---- Cross entropy with probabilities ----


def cross_entropy_samples(g, dtype):
    for shape in (3, 5), (0, 4), (1, 1), (67, 131), (2, 9001):
        labels = g.tensor(shape, torch.float64).softmax(1).to(dtype)
        yield {"features": g.tensor(shape, dtype), "labels": labels}
    yield {"features": 100 * g.tensor((9, 9), dtype), "labels": torch.eye(9, dtype=dtype)}


entry(
    "aclnnSoftmaxCrossEntropyWithLogits",
    lambda x, labels: (
        functional.cross_entropy(x, labels, reduction="none"),
        x.softmax(1) - labels,
    ),
    cross_entropy_samples,
    ALL_FLOATS,
    refusals=[
        Refusal("features.*rank", {"features": torch.ones(5)}),
        Refusal(r"labels is \[3, 4\]", {"labels": torch.ones(3, 4)}),
        Refusal("loss is float16", {"loss": Out(torch.float16, (3,))}),
    ],
)
