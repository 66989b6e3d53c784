from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bench.registry import LARGE, SMALL, Shape, Work, benchmark, random

aten = torch.ops.aten
nn: Any = torch._C._nn  # its stubs lack `out`
SIZES = SMALL, LARGE


def forward(name: str, operator: str, theirs: Callable[..., object], **others: Any) -> None:
    """PyTorch takes the input, the other arguments in order, and `out`."""

    @benchmark(name, shapes=SIZES)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = random(shape, dtype)
        out = torch.empty_like(x)
        arguments = {"self": x, "out": out, **others}
        return Work(operator, arguments, lambda: theirs(x, *others.values(), out=out))


def gradient(
    name: str, operator: str, theirs: Callable[..., object], of: str = "self", **others: Any
) -> None:
    @benchmark(f"{name}_backward", shapes=SIZES)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        grad, x = random(shape, dtype), random(shape, dtype)
        out = torch.empty_like(x)
        arguments = {"gradOutput": grad, of: x, "gradInput": out, **others}
        return Work(operator, arguments, lambda: theirs(grad, x, *others.values(), grad_input=out))


@benchmark("silu", fp32=2.5, halves=3)
def silu(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    out = torch.empty_like(x)
    return Work("aclnnSilu", {"self": x, "out": out}, lambda: nn.silu(x, out=out))


def gelu_erf(x: Tensor, _approximate: int, out: Tensor) -> object:
    return nn.gelu(x, out=out)


def fast_gelu(x: Tensor, out: Tensor) -> object:
    return torch.mul(x, 1.702, out=out).sigmoid_().mul_(x)


forward("sigmoid", "aclnnSigmoid", torch.sigmoid)
forward("gelu_erf", "aclnnGeluV2", gelu_erf, approximate=0)
forward("fast_gelu", "aclnnFastGelu", fast_gelu)
forward("softplus", "aclnnSoftplus", nn.softplus, beta=1.0, threshold=20.0)
forward("mish", "aclnnMish", nn.mish)
forward("log_sigmoid", "aclnnLogSigmoid", nn.log_sigmoid)
forward("elu", "aclnnElu", nn.elu, alpha=1.0, scale=1.0, inputScale=1.0)
forward("leaky_relu", "aclnnLeakyRelu", nn.leaky_relu, negativeSlope=0.01)
forward("hardsigmoid", "aclnnHardsigmoid", nn.hardsigmoid)
forward("hardswish", "aclnnHardswish", nn.hardswish)
forward("hardshrink", "aclnnHardshrink", torch.hardshrink, lambd=0.5)
forward("softshrink", "aclnnSoftshrink", nn.softshrink, lambd=0.5)


def gelu_backward(grad: Tensor, x: Tensor, approximate: str, grad_input: Tensor) -> object:
    return aten.gelu_backward.grad_input(grad, x, approximate=approximate, grad_input=grad_input)


def fast_gelu_backward(grad: Tensor, x: Tensor, grad_input: Tensor) -> object:
    scaled = torch.mul(x, 1.702, out=grad_input)
    return aten.silu_backward.grad_input(grad, scaled, grad_input=grad_input)


def mish_backward(grad: Tensor, x: Tensor, grad_input: Tensor) -> object:
    return aten.mish_backward.default(grad, x)


def elu_backward(grad: Tensor, x: Tensor, *others: object, grad_input: Tensor) -> object:
    return aten.elu_backward.grad_input(grad, *others, x, grad_input=grad_input)


ELU: dict[str, Any] = {"alpha": 1.0, "scale": 1.0, "inputScale": 1.0}

gradient("sigmoid", "aclnnSigmoidBackward", aten.sigmoid_backward.grad_input, "output")
gradient("tanh", "aclnnTanhBackward", aten.tanh_backward.grad_input, "output")
gradient("silu", "aclnnSiluBackward", aten.silu_backward.grad_input)
gradient("gelu", "aclnnGeluBackwardV2", gelu_backward, approximate="tanh")
gradient("gelu_erf", "aclnnGeluBackwardV2", gelu_backward, approximate="none")
gradient("fast_gelu", "aclnnFastGeluBackward", fast_gelu_backward)
gradient(
    "softplus", "aclnnSoftplusBackward", aten.softplus_backward.grad_input, beta=1, threshold=20
)
gradient("mish", "aclnnMishBackward", mish_backward)
gradient("elu", "aclnnEluBackward", elu_backward, "selfOrResult", **ELU, isResult=False)
gradient("elu_result", "aclnnEluBackward", elu_backward, "selfOrResult", **ELU, isResult=True)
gradient(
    "leaky_relu",
    "aclnnLeakyReluBackward",
    aten.leaky_relu_backward.grad_input,
    negativeSlope=0.01,
    selfIsResult=False,
)
gradient("hardsigmoid", "aclnnHardsigmoidBackward", aten.hardsigmoid_backward.grad_input)
gradient(
    "hardswish",
    "aclnnHardswishBackward",
    lambda grad, x, grad_input: aten.hardswish_backward.default(grad, x),
)
gradient(
    "hardtanh", "aclnnHardtanhBackward", aten.hardtanh_backward.grad_input, minVal=-1, maxVal=1
)
gradient("shrink", "aclnnHardshrinkBackward", aten.hardshrink_backward.grad_input, lambd=0.5)


@benchmark("log_sigmoid_backward", shapes=SIZES)
def log_sigmoid_backward(shape: Shape, dtype: torch.dtype) -> Work:
    grad, x = random(shape, dtype), random(shape, dtype)
    out, buffer = aten.log_sigmoid_forward(x)
    theirs = aten.log_sigmoid_backward.grad_input
    return Work(
        "aclnnLogSigmoidBackward",
        {"gradOutput": grad, "self": x, "buffer": buffer, "gradInput": out},
        lambda: theirs(grad, x, buffer, grad_input=out),
    )


@benchmark("prelu", shapes=(*SIZES, (8, 64, 28, 28)))
def prelu(shape: Shape, dtype: torch.dtype) -> Work:
    x, weight = random(shape, dtype), random(shape[1:2], dtype)
    arguments = {"self": x, "weight": weight, "out": torch.empty_like(x)}
    return Work("aclnnPrelu", arguments, lambda: torch.prelu(x, weight))


@benchmark("prelu_backward", shapes=(*SIZES, (8, 64, 28, 28)))
def prelu_backward(shape: Shape, dtype: torch.dtype) -> Work:
    grad, x = random(shape, dtype), random(shape, dtype)
    weight = random((1, shape[1], *(1 for _ in shape[2:])), dtype)
    outputs = {"gradInput": torch.empty_like(x), "gradWeight": torch.empty_like(weight)}
    return Work(
        "aclnnPreluBackward",
        {"gradOutput": grad, "self": x, "weight": weight, **outputs},
        lambda: aten._prelu_kernel_backward.default(grad, x, weight)[1].sum_to_size(weight.shape),
    )


@benchmark("rrelu", shapes=SIZES, dtypes=(torch.float32, torch.bfloat16))
def rrelu(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    noise, out = torch.empty_like(x), torch.empty_like(x)
    options = {"lower": 0.125, "upper": 0.375, "training": True}
    arguments = {"self": x, "noise": noise, "out": out, "seed": 1, "offset": 0, **options}
    return Work(
        "aclnnRReluWithNoise", arguments, lambda: nn.rrelu_with_noise(x, noise, **options, out=out)
    )


# ---- Gated units. The shape is that of the input, which is cut along its last dimension. ----


def gated_tensors(shape: Shape, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """The input, and two tensors with the shape of a half."""
    half = (*shape[:-1], shape[-1] // 2)
    return random(shape, dtype), random(half, dtype), random(half, dtype)


@benchmark("glu", shapes=SIZES)
def glu(shape: Shape, dtype: torch.dtype) -> Work:
    x, out, _ = gated_tensors(shape, dtype)
    return Work("aclnnGlu", {"self": x, "dim": -1, "out": out}, lambda: nn.glu(x, -1, out=out))


@benchmark("glu_backward", shapes=SIZES)
def glu_backward(shape: Shape, dtype: torch.dtype) -> Work:
    x, grad, _ = gated_tensors(shape, dtype)
    out = torch.empty_like(x)
    arguments = {"gradOutput": grad, "self": x, "dim": -1, "gradInput": out}
    theirs = aten.glu_backward.grad_input
    return Work("aclnnGluBackward", arguments, lambda: theirs(grad, x, -1, grad_input=out))


@benchmark("swiglu", shapes=SIZES)
def swiglu(shape: Shape, dtype: torch.dtype) -> Work:
    x, out, _ = gated_tensors(shape, dtype)
    gate, value = x.chunk(2, -1)
    arguments = {"x": x, "dim": -1, "out": out}
    return Work("aclnnSwiGlu", arguments, lambda: nn.silu(gate, out=out).mul_(value))


@benchmark("swiglu_backward", shapes=SIZES)
def swiglu_backward(shape: Shape, dtype: torch.dtype) -> Work:
    x, grad, activated = gated_tensors(shape, dtype)
    out = torch.empty_like(x)
    (gate, value), (to_gate, to_value) = x.chunk(2, -1), out.chunk(2, -1)

    def theirs() -> None:
        torch.mul(grad, activated, out=to_value)
        aten.silu_backward.grad_input(torch.mul(grad, value, out=to_gate), gate, grad_input=to_gate)

    return Work(
        "aclnnSwiGluGrad", {"gradOutput": grad, "x": x, "dim": -1, "gradInput": out}, theirs
    )


def geglu(name: str, form: str) -> None:
    options = {"dim": -1, "approximate": int(form == "tanh")}

    @benchmark(name, shapes=SIZES)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, out, gelu = gated_tensors(shape, dtype)
        value, gate = x.chunk(2, -1)
        return Work(
            "aclnnGeGlu",
            {"self": x, "out": out, "outGelu": gelu, **options},
            lambda: torch.mul(nn.gelu(gate, approximate=form, out=gelu), value, out=out),
        )

    @benchmark(f"{name}_backward", shapes=SIZES)
    def setup_backward(shape: Shape, dtype: torch.dtype) -> Work:
        x, grad, gelu = gated_tensors(shape, dtype)
        out = torch.empty_like(x)
        (value, gate), (to_value, to_gate) = x.chunk(2, -1), out.chunk(2, -1)

        def theirs() -> None:
            torch.mul(grad, gelu, out=to_value)
            gelu_backward(torch.mul(grad, value, out=to_gate), gate, form, to_gate)

        arguments = {"gradOutput": grad, "self": x, "gelu": gelu, "gradInput": out, **options}
        return Work("aclnnGeGluBackward", arguments, theirs)


geglu("geglu", "tanh")
geglu("geglu_erf", "none")
