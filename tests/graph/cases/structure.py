"""Operators that move, multiply and reduce."""

import math

import torch
import torch.nn.functional as functional

from tests.graph.builder import HWCN, NCHW, NHWC
from tests.harness.dtypes import ALL_FLOATS, FLOATS, HALVES

from .sample import BOOL, F16, F32, I32, Sample, gradients, ints, rand, samples

# ---- Shapes ----


def moving(kind, shape, lists, reference):
    @samples(kind, (*FLOATS, BOOL))
    def _(dtype):
        yield Sample([rand(shape, dtype), *lists], lambda x, *_: reference(x))


moving("Reshape", (4, 6), [ints(2, -1, 3)], lambda x: x.reshape(2, 4, 3))
moving("Reshape", (1,), [ints()], lambda x: x.reshape(()))
moving("Transpose", (4, 6, 5), [ints(2, 0, 1, dtype=I32)], lambda x: x.permute(2, 0, 1))
moving("Slice", (4, 6), [ints(1, 2), ints(2, -1)], lambda x: x[1:3, 2:])
moving("Slice", (4, 6), [ints(4, 0), ints(0, 6)], lambda x: x[4:])
moving("BroadcastTo", (3, 1), [ints(2, 3, 4)], lambda x: x.expand(2, 3, 4))
moving("Pad", (3, 4), [ints(1, 0, 2, 3)], lambda x: functional.pad(x, (2, 3, 1, 0)))
moving("Pad", (0, 4), [ints(1, 1, 0, 1).reshape(2, 2)], lambda x: x.new_zeros(2, 5))


@samples("Assign")
def _(dtype):
    yield Sample([rand((3, 4), dtype), rand((3, 4), dtype)], lambda _, value: value)


# ---- Products ----


@samples("MatMul", (*FLOATS, I32))
def _(dtype):
    inputs = [rand((5, 7), dtype), rand((7, 3), dtype), rand((3,), dtype)]
    yield Sample(inputs, lambda a, b, bias: a @ b + bias)
    transposed = {"transpose_x1": True, "transpose_x2": True}
    yield Sample([rand((7, 5), dtype), rand((3, 7), dtype)], lambda a, b: a.T @ b.T, transposed)
    yield Sample([rand((2, 0), dtype), rand((0, 3), dtype)], torch.matmul)


@samples("BatchMatMul")
def _(dtype):
    inputs = [rand((2, 1, 5, 7), dtype), rand((3, 4, 7), dtype)]
    yield Sample(inputs, lambda a, b: a @ b.mT, {"adj_x2": True})


def convolved(x, weight, bias=None):
    return functional.conv2d(functional.pad(x, (0, 2, 1, 0)), weight, bias, (2, 1), 0, (1, 2), 2)


FIRST = {"strides": [1, 1, 2, 1], "dilations": [1, 1, 1, 2], "data_format": "NCHW"}
LAST = {"strides": [1, 2, 1, 1], "dilations": [1, 1, 2, 1]}
COMMON = {"pads": [1, 0, 0, 2], "groups": 2}


def convolution_inputs(dtype):
    return rand((2, 4, 8, 7), dtype, -1, 1), rand((6, 2, 3, 2), dtype, -1, 1)


@samples("Conv2D")
def _(dtype):
    x, weight = convolution_inputs(dtype)
    yield Sample([x, weight, rand((6,), dtype)], convolved, FIRST | COMMON)
    for layout, order in (HWCN, (2, 3, 1, 0)), (NHWC, (0, 2, 3, 1)), (NCHW, (0, 1, 2, 3)):
        yield Sample(
            [x.permute(0, 2, 3, 1).contiguous(), weight.permute(order).contiguous()],
            lambda *_: convolved(x.double(), weight.double()).permute(0, 2, 3, 1),
            LAST | COMMON,
            layouts={0: NHWC, 1: layout},
        )


@samples("Conv3D")
def _(dtype):
    attributes = {"strides": [1, 1, 1, 2, 1], "pads": [1, 1, 0, 0, 1, 1], "data_format": "NCDHW"}
    inputs = [rand((1, 2, 4, 5, 3), dtype, -1, 1), rand((3, 2, 2, 2, 3), dtype, -1, 1)]
    yield Sample(
        inputs, lambda x, w: functional.conv3d(x, w, None, (1, 2, 1), (1, 0, 1)), attributes
    )


@samples("Conv2DBackpropInput")
def _(dtype):
    x, weight = convolution_inputs(dtype)
    outer = rand((2, 6, 4, 7), dtype, -1, 1)
    expected = gradients(convolved, (x, weight), outer)[0]
    inputs = [ints(*x.shape, dtype=I32), weight, outer]
    yield Sample(inputs, lambda *_: expected, FIRST | COMMON, (dtype,))


@samples("Conv2DBackpropFilter")
def _(dtype):
    x, weight = convolution_inputs(dtype)
    outer = rand((2, 6, 4, 7), dtype, -1, 1)
    expected = gradients(convolved, (x, weight), outer)[1]
    yield Sample([x, ints(*weight.shape, dtype=I32), outer], lambda *_: expected, FIRST | COMMON)


# ---- Reductions ----


@samples("ReduceSum", (*FLOATS, I32))
def _(dtype):
    x = rand((3, 4, 5), dtype)
    yield Sample([x, ints(0, -1)], lambda x, _: x.sum((0, 2), dtype=x.dtype))
    yield Sample([x, ints(1)], lambda x, _: x.sum(1, True, dtype=x.dtype), {"keep_dims": True})
    yield Sample([x, ints()], lambda x, _: x)
    yield Sample([x, ints()], lambda x, _: x.sum(dtype=x.dtype), {"noop_with_empty_axes": False})


@samples("INTrainingReduceV2", (F16, F32))
def _(dtype):
    def sums(*dims):
        return lambda x: (x.sum(dims, True), (x * x).sum(dims, True))

    x = rand((2, 3, 4, 5), dtype)
    yield Sample([x], sums(2, 3), dtypes=(F32, F32))
    yield Sample([x], sums(1, 2), dtypes=(F32, F32), layouts={0: NHWC})
    yield Sample([rand((2, 3, 0, 2, 2), dtype)], sums(2, 3, 4), dtypes=(F32, F32))
    yield Sample([rand((2, 3), dtype)], lambda x: (x, x * x), dtypes=(F32, F32))


@samples("LpNormV2")
def _(dtype):
    x = rand((3, 4, 5), dtype)
    yield Sample([x], torch.linalg.vector_norm)
    attributes = {"p": math.inf, "axes": [1], "keepdim": True}
    yield Sample([x], lambda x: x.abs().amax(1, True), attributes)


@samples("L2Normalize", (F16, F32))
def _(dtype):
    def normalized(*dims):
        return lambda x: x / (x * x).sum(dims, True).clamp(min=1e-4).sqrt()

    yield Sample([torch.ones(4, 16, dtype=dtype)], lambda x: x / 4, {"axis": [1]})
    yield Sample([rand((3, 4, 5), dtype)], normalized(0, 2), {"axis": [0, -1]})
    yield Sample([rand((3, 4), dtype, -1e-3, 1e-3)], normalized(0, 1))
    yield Sample([rand((3, 0), dtype)], normalized(1), {"axis": [1]})


def softmaxes(forward):
    """Each set of axes, and the function over them."""
    yield [-1], lambda x: forward(x, -1)
    yield [0], lambda x: forward(x, 0)
    yield [0, 2], lambda x: forward(x.movedim(1, 0).flatten(1), 1).reshape(4, 3, 5).movedim(0, 1)


for name, function in {"SoftmaxV2": torch.softmax, "LogSoftmaxV2": torch.log_softmax}.items():

    @samples(name, ALL_FLOATS)
    def _(dtype, function=function):
        for axes, reference in softmaxes(function):
            yield Sample([rand((3, 4, 5), dtype)], reference, {"axes": axes})


@samples("SoftmaxV2", HALVES)
def _(dtype):
    yield Sample([rand((3, 9), dtype)], lambda x: x.softmax(-1), {"half_to_float": True}, (F32,))


@samples("SoftmaxGrad", (*FLOATS, I32))
def _(dtype):
    inputs = [rand((3, 4, 5), dtype, 0, 1), rand((3, 4, 5), dtype)]
    for axes in [-1], [0, 2]:

        def reference(y, dy, axes=axes):
            return y * (dy - (y * dy).sum(axes, True, dtype=y.dtype))

        yield Sample(inputs, reference, {"axes": axes})


@samples("LogSoftmaxGrad")
def _(dtype):
    inputs = [rand((3, 9), dtype), rand((3, 9), dtype, -4, -1)]
    yield Sample(inputs, lambda dy, y: dy - y.exp() * dy.sum(-1, True))
