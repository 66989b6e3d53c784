"""A shape is the batch, the input's channels, its height and width, and the output's channels."""

import functools
from typing import Any

import torch

from bench.registry import FLOATS, Setup, Shape, Work, benchmark, random

aten = torch.ops.aten
NCHW, NHWC = torch.contiguous_format, torch.channels_last


def layer(
    shape: Shape, dtype: torch.dtype, taps: int, stride: int, groups: int, layout: Any
) -> tuple[list[torch.Tensor], dict[str, Any]]:
    """The input, the weight and the output; and the options. 0 groups is one for each channel."""
    batch, inputs, side, outputs = shape
    groups = groups or inputs
    result = (side + taps // 2 * 2 - taps) // stride + 1
    shapes = (
        (batch, inputs, side, side),
        (outputs, inputs // groups, taps, taps),
        (batch, outputs, result, result),
    )
    return [random(it, dtype, -1, 1).contiguous(memory_format=layout) for it in shapes], {
        "stride": [stride] * 2,
        "padding": [taps // 2] * 2,
        "dilation": [1, 1],
        "transposed": False,
        "outputPadding": [0, 0],
        "groups": groups,
    }


def widened(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """Without instructions for halves, PyTorch is far faster in float32, so it gets that."""
    return [it.float() for it in tensors]


def operations(weight: torch.Tensor, out: torch.Tensor) -> int:
    return 2 * out.numel() * weight[0].numel()


def forward(taps: int, stride: int = 1, groups: int = 1, layout: Any = NCHW) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        (x, weight, out), options = layer(shape, dtype, taps, stride, groups, layout)
        tensors = {"input": x, "weight": weight, "bias": None, "out": out}
        theirs = *widened([x, weight]), None, *options.values()
        arguments = tensors | options | {"cubeMathType": 0}
        call = functools.partial(aten.convolution.default, *theirs)
        return Work("aclnnConvolution", arguments, call, flops=operations(weight, out))

    return setup


def backward(wanted: int, taps: int, stride: int = 1, groups: int = 1, layout: Any = NCHW) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        (x, weight, dy), options = layer(shape, dtype, taps, stride, groups, layout)
        mask = [i == wanted for i in range(3)]
        inputs = {"gradOutput": dy, "input": x, "weight": weight, "biasSizes": None}
        outputs = {"gradInput": x.clone(), "gradWeight": weight.clone(), "gradBias": None}
        theirs = *widened([dy, x, weight]), None, *options.values(), mask
        arguments = inputs | options | outputs | {"outputMask": mask, "cubeMathType": 0}
        call = functools.partial(aten.convolution_backward.default, *theirs)
        return Work("aclnnConvolutionBackward", arguments, call, flops=operations(weight, dy))

    return setup


FIRST_STAGE = [(1, 64, 56, 64), (8, 64, 56, 64)]
benchmark("conv3x3_nhwc", shapes=FIRST_STAGE, everywhere=1)(forward(3, layout=NHWC))

# ResNet-50's layers, and a few of MobileNet's and ResNeXt's: taps, stride, groups and shapes.
LAYERS = {
    "conv7x7_stride2": (7, 2, 1, [(1, 3, 224, 64)]),
    "conv3x3": (3, 1, 1, [*FIRST_STAGE, (1, 256, 14, 256), (1, 512, 7, 512), (8, 512, 7, 512)]),
    "conv3x3_stride2": (3, 2, 1, [(1, 128, 56, 128)]),
    "conv1x1": (
        1,
        1,
        1,
        [(1, 64, 56, 256), (8, 512, 28, 128), (1, 1024, 14, 256), (1, 512, 7, 2048)],
    ),
    "conv1x1_stride2": (1, 2, 1, [(1, 512, 28, 1024)]),
    "conv_depthwise": (3, 1, 0, [(1, 144, 56, 144), (8, 576, 14, 576)]),
    "conv_grouped": (3, 1, 32, [(1, 128, 56, 128)]),
}
for name, (taps, stride, groups, shapes) in LAYERS.items():
    benchmark(name, shapes=shapes, dtypes=FLOATS[:2])(forward(taps, stride, groups))
    if name != "conv3x3":
        nhwc = forward(taps, stride, groups, NHWC)
        benchmark(f"{name}_nhwc", shapes=shapes, dtypes=FLOATS[:1])(nhwc)

TRAINED = {
    "conv3x3": (3, 1, 1, [(32, 3, 32, 32), (32, 32, 16, 64), (8, 256, 14, 256)]),
    "conv3x3_stride2": (3, 2, 1, [(8, 128, 28, 128)]),
    "conv1x1": (1, 1, 1, [(8, 512, 28, 128)]),
    "conv1x1_stride2": (1, 2, 1, [(4, 512, 28, 1024)]),
    "conv_depthwise": (3, 1, 0, [(8, 192, 28, 192)]),
}
for name, (taps, stride, groups, shapes) in TRAINED.items():
    for wanted, gradient in enumerate(("input", "weight")):
        setup = backward(wanted, taps, stride, groups)
        benchmark(f"{name}_grad_{gradient}", shapes=shapes, dtypes=FLOATS[:1])(setup)

UNFOLDING = {"kernelSize": [3, 3], "dilation": [1, 1], "padding": [1, 1], "stride": [1, 1]}


@benchmark("im2col", shapes=[(2, 64, 56, 56)], dtypes=FLOATS[:2])
def im2col(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    out = aten.im2col(x, *UNFOLDING.values())
    arguments = {"self": x, **UNFOLDING, "out": out}
    return Work("aclnnIm2col", arguments, lambda: aten.im2col.out(x, *UNFOLDING.values(), out=out))


@benchmark("col2im", shapes=[(2, 64, 56, 56)], dtypes=FLOATS[:2])
def col2im(shape: Shape, dtype: torch.dtype) -> Work:
    out = random(shape, dtype)
    inputs = {
        "gradOutput": aten.im2col(out, *UNFOLDING.values()),
        "outputSize": list(shape[2:]),
        **UNFOLDING,
    }
    theirs = aten.col2im.out
    return Work(
        "aclnnIm2colBackward", inputs | {"out": out}, lambda: theirs(*inputs.values(), out=out)
    )
