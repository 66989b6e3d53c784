from collections.abc import Callable, Sequence
from typing import Any

import torch

from bench.registry import ODD, SMALL, Shape, Work, benchmark, random

BOTH = (torch.float32, torch.bfloat16)
FP32 = (torch.float32,)
IMAGES = [(8, 64, 56, 56)]
aten = torch.ops.aten


def rearranging(
    name: str, operator: str, theirs: Callable[..., Any], shapes: Sequence[Shape], **options: Any
) -> None:
    """`theirs` takes the tensor and then the options."""

    @benchmark(name, shapes=shapes, dtypes=BOTH)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, values = random(shape, dtype), list(options.values())
        out = theirs(x, *values)
        return Work(operator, {"self": x, **options, "out": out}, lambda: theirs(x, *values))


rearranging("flip columns", "aclnnFlip", torch.flip, [SMALL], dims=[1])
rearranging("roll", "aclnnRoll", torch.roll, [SMALL], shifts=[3, 5], dims=[0, 1])
rearranging("triu", "aclnnTriu", torch.triu, [(1024, 1024), (64, 77, 77)], diagonal=1)
rearranging("channel_shuffle", "aclnnChannelShuffle", torch.channel_shuffle, IMAGES, groups=4)
rearranging("repeat", "aclnnRepeat", torch.Tensor.repeat, [(64, 333)], repeats=[4, 3])
rearranging("pad", "aclnnConstantPadNd", torch.constant_pad_nd, IMAGES, pad=[1] * 4, value=0)
rearranging(
    "reflection_pad", "aclnnReflectionPad2d", aten.reflection_pad2d, IMAGES, padding=[2] * 4
)
rearranging(
    "repeat_interleave columns",
    "aclnnRepeatInterleaveIntWithDim",
    lambda x, repeats, dim, _: x.repeat_interleave(repeats, dim),
    [SMALL],
    repeats=2,
    dim=1,
    outputSize=2 * SMALL[1],
)


@benchmark("replication_pad backward", shapes=IMAGES, dtypes=BOTH)
def pad_backward(shape: Shape, dtype: torch.dtype) -> Work:
    x, out, padding = random(shape, dtype), random(shape, dtype), [2] * 4
    gradient = aten.replication_pad2d(x, padding)
    return Work(
        "aclnnReplicationPad2dBackward",
        {"gradOutput": gradient, "self": x, "padding": padding, "gradInput": out},
        lambda: aten.replication_pad2d_backward.grad_input(gradient, x, padding, grad_input=out),
        traffic=gradient.nbytes + out.nbytes,
    )


@benchmark("cat", shapes=[SMALL, ODD, (12, 512, 32)], dtypes=BOTH)
def cat(shape: Shape, dtype: torch.dtype) -> Work:
    tensors = [random(shape, dtype) for _ in range(2)]
    out = torch.cat(tensors, -1)
    arguments = {"tensors": tensors, "dim": -1, "out": out}
    return Work("aclnnCat", arguments, lambda: torch.cat(tensors, -1, out=out))


@benchmark("stack last", shapes=[SMALL], dtypes=BOTH)
def stack(shape: Shape, dtype: torch.dtype) -> Work:
    tensors = [random(shape, dtype) for _ in range(2)]
    out = torch.stack(tensors, -1)
    arguments = {"tensors": tensors, "dim": -1, "out": out}
    return Work("aclnnStack", arguments, lambda: torch.stack(tensors, -1, out=out))


@benchmark("arange", shapes=[(250000,)], dtypes=(torch.float32, torch.int64))
def arange(shape: Shape, dtype: torch.dtype) -> Work:
    out = torch.empty(shape, dtype=dtype)
    arguments = {"start": 0, "end": shape[0], "step": 1, "out": out}
    return Work("aclnnArange", arguments, lambda: torch.arange(shape[0], out=out))


@benchmark("logspace", shapes=[(250000,)], dtypes=FP32)
def logspace(shape: Shape, dtype: torch.dtype) -> Work:
    out = torch.empty(shape, dtype=dtype)
    arguments = {"start": 0, "end": 3, "steps": shape[0], "base": 10.0, "out": out}
    return Work("aclnnLogSpace", arguments, lambda: torch.logspace(0, 3, shape[0], out=out))


@benchmark("repeat_interleave by a tensor", shapes=[SMALL, (100000, 1)], dtypes=FP32)
def repeat_interleave(shape: Shape, dtype: torch.dtype) -> Work:
    x, repeats = random(shape, dtype), torch.randint(4, shape[:1])
    out = x.repeat_interleave(repeats, 0)
    return Work(
        "aclnnRepeatInterleaveWithDim",
        {"self": x, "repeats": repeats, "dim": 0, "outputSize": len(out), "out": out},
        lambda: x.repeat_interleave(repeats, 0, output_size=len(out)),
    )


@benchmark("unfold backward", shapes=[SMALL], dtypes=FP32)
def unfold_backward(shape: Shape, dtype: torch.dtype) -> Work:
    out = random(shape, dtype)
    gradient = out.unfold(1, 8, 4).contiguous()
    inputs = {"gradOutput": gradient, "inputSizes": list(shape), "dim": 1, "size": 8, "step": 4}
    arguments = inputs | {"gradInput": out}
    return Work("aclnnUnfoldGrad", arguments, lambda: aten.unfold_backward(*inputs.values()))


@benchmark("eye", shapes=[(512, 512)], dtypes=FP32)
def eye(shape: Shape, dtype: torch.dtype) -> Work:
    n, m = shape
    out = torch.empty(shape, dtype=dtype)
    return Work("aclnnEye", {"n": n, "m": m, "out": out}, lambda: torch.eye(n, m, out=out))
