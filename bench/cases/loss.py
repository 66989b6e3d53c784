from collections.abc import Callable

import torch

from bench.registry import LARGE, SMALL, Setup, Shape, Work, benchmark, random

aten = torch.ops.aten
MIXED = torch.float32, torch.bfloat16
FP32 = (torch.float32,)
MEAN = 1
TOKENS: Shape = (512, 8192)
PIXELS: Shape = (4, 21, 128, 128)
SPEECH: Shape = (200, 16, 32)  # frames, sequences, classes
OPTIONS = {"reduction": MEAN, "weight": None, "posWeight": None, "beta": 1.0, "logTarget": False}


def pointwise(operator: str, theirs: Callable[..., object]) -> Setup:
    """`theirs` takes self and target, and for a gradient first gradOutput and last gradInput."""

    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, target, out = (random(shape, dtype, 0.01, 0.99) for _ in range(3))
        one = torch.ones((), dtype=dtype)
        arguments = {"gradOutput": one, "self": x, "target": target, "out": one, "gradInput": out}
        given = (one, x, target, out) if "Backward" in operator else (x, target)
        return Work(f"aclnn{operator}", {**arguments, **OPTIONS}, lambda: theirs(*given))

    return setup


def into(function: Callable[..., object], *options: object) -> Callable[..., object]:
    return lambda gradient, x, target, out: function(gradient, x, target, *options, grad_input=out)


def logits_backward(one: torch.Tensor, x: torch.Tensor, t: torch.Tensor, out: torch.Tensor) -> None:
    torch.sigmoid(x, out=out).sub_(t).mul_(one / x.numel())


for name, operator, theirs in (
    ("mse", "MseLoss", aten.mse_loss),
    ("mse_backward", "MseLossBackward", into(aten.mse_loss_backward, MEAN)),
    ("l1", "L1Loss", aten.l1_loss),
    ("smooth_l1", "SmoothL1Loss", aten.smooth_l1_loss),
    ("smooth_l1_backward", "SmoothL1LossBackward", into(aten.smooth_l1_loss_backward, MEAN, 1.0)),
    ("soft_margin", "SoftMarginLoss", aten.soft_margin_loss),
    ("bce", "BinaryCrossEntropy", aten.binary_cross_entropy),
    ("bce_logits", "BinaryCrossEntropyWithLogits", aten.binary_cross_entropy_with_logits),
    ("bce_logits_backward", "BinaryCrossEntropyWithLogitsBackward", logits_backward),
    ("kl", "KlDiv", aten.kl_div),
):
    shapes = (SMALL, LARGE) if name.startswith("mse") else (SMALL,)
    benchmark(f"loss_{name}", shapes=shapes, dtypes=MIXED)(pointwise(operator, theirs))


def nll(backward: bool) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, out = random(shape, dtype), random(shape, dtype)
        target = torch.randint(shape[1], (shape[0], *shape[2:]))
        one = torch.ones((), dtype=dtype)
        arguments = {"self": x, "target": target, "weight": torch.ones(shape[1], dtype=dtype)}
        numbers = dict.fromkeys(("out", "totalWeightOut", "gradOutput", "totalWeight"), one)
        arguments |= numbers | {"gradInput": out}
        suffix = "2d" if len(shape) == 4 else ""
        function = getattr(aten, f"nll_loss{suffix}_{'backward' if backward else 'forward'}")

        def theirs() -> object:
            if backward:
                return function(one, x, target, None, MEAN, -100, one, grad_input=out)
            return function(x, target, None, MEAN, -100)

        operator = f"aclnnNLLLoss{suffix}{'Backward' * backward}"
        return Work(operator, {**arguments, "reduction": MEAN, "ignoreIndex": -100}, theirs)

    return setup


benchmark("loss_nll", shapes=(TOKENS, PIXELS), dtypes=FP32)(nll(backward=False))
benchmark("loss_nll_backward", shapes=(TOKENS, PIXELS), dtypes=FP32)(nll(backward=True))


@benchmark("loss_softmax_cross_entropy", shapes=(SMALL,), dtypes=FP32)
def softmax_cross_entropy(shape: Shape, dtype: torch.dtype) -> Work:
    x, labels = random(shape, dtype), random(shape, dtype).softmax(1)

    def theirs() -> object:
        logs = x.log_softmax(1)
        return torch.linalg.vecdot(logs, labels).neg_(), logs.exp_().sub_(labels)

    arguments = {"features": x, "labels": labels, "loss": x.sum(1), "backprop": x}
    return Work("aclnnSoftmaxCrossEntropyWithLogits", arguments, theirs)


@benchmark("loss_multilabel", shapes=(SMALL,), dtypes=FP32)
def multilabel(shape: Shape, dtype: torch.dtype) -> Work:
    x, target = random(shape, dtype), torch.randint(shape[1], shape)
    target[:, 5] = -1
    arguments = {"self": x, "target": target, "reduction": MEAN, "out": x.sum(), "isTarget": x}
    return Work(
        "aclnnMultilabelMarginLoss",
        arguments,
        lambda: aten.multilabel_margin_loss_forward(x, target, MEAN),
    )


def ctc(backward: bool) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        frames, batch, classes = shape
        x, targets = random(shape, dtype).log_softmax(2), torch.randint(1, classes, (batch, 40))
        given = x, targets, [frames] * batch, [40] * batch
        losses, alphas = torch._ctc_loss(*given)
        arguments = dict(
            zip(("logProbs", "targets", "inputLengths", "targetLengths"), given, strict=True)
        )
        options = {"blank": 0, "zeroInfinity": False}
        if not backward:
            outputs = {"negLogLikelihoodOut": losses, "logAlphaOut": alphas}
            return Work(
                "aclnnCtcLoss", {**arguments, **options, **outputs}, lambda: torch._ctc_loss(*given)
            )
        saved = {
            "negLogLikelihood": losses,
            "logAlpha": alphas,
            "gradOutput": losses,
            "gradInput": x,
        }
        return Work(
            "aclnnCtcLossBackward",
            {**arguments, **options, **saved},
            lambda: aten._ctc_loss_backward(losses, *given, losses, alphas, 0),
        )

    return setup


benchmark("loss_ctc", shapes=(SPEECH,), dtypes=FP32)(ctc(backward=False))
benchmark("loss_ctc_backward", shapes=(SPEECH,), dtypes=FP32)(ctc(backward=True))
