"""Norms and quantisers."""

import itertools

import torch
import torch.nn.functional as functional

from tests.harness.dtypes import HALVES

from .sample import (
    F16,
    F32,
    I8,
    I32,
    Sample,
    gradients,
    ints,
    rand,
    samples,
)

# ---- Norms. Addends are multiples of 1/8, whose sums need no rounding. ----


def addend(dtype, shape=(2, 3, 40)):
    return (torch.randint(-24, 25, shape) / 8).to(dtype)


def layer_norm(x, gamma, beta, epsilon=1e-5):
    mean = x.mean(-1, True)
    rstd = (x.var(-1, correction=0, keepdim=True) + epsilon).rsqrt()
    return (x - mean) * rstd * gamma + beta, mean, rstd


def rms_norm(x, gamma, epsilon=1e-6):
    rstd = ((x * x).mean(-1, True) + epsilon).rsqrt()
    return x * rstd * gamma, rstd


def codes(x, lowest=-128):
    return x.round().clamp(lowest, 127).to(I8)


def by_rows(x):
    scales = x.abs().amax(-1) / 127
    return codes(x / scales[..., None]), scales


def column(dtype):
    return rand((40,), dtype, 0.5, 1.5)


@samples("LayerNormV4")
def _(dtype):
    x, row, dtypes = addend(dtype), ints(40, dtype=I32), (dtype, F32, F32)
    inputs = [x, row, column(dtype), column(dtype)]
    yield Sample(inputs, lambda x, _, gamma, beta: layer_norm(x, gamma, beta), dtypes=dtypes)
    yield Sample([x, row], lambda x, _: layer_norm(x, 1, 0, 0.5), {"epsilon": 0.5}, dtypes)


@samples("LayerNormGradV3")
def _(dtype):
    dy, x, gamma = addend(dtype), addend(dtype), column(dtype)
    _, mean, rstd = layer_norm(x.double(), 1, 0)
    expected = gradients(lambda *it: layer_norm(*it)[0], (x, gamma, gamma), dy)
    yield Sample([dy, x, rstd.float(), mean.float(), gamma], lambda *_: expected)


@samples("AddLayerNorm")
def _(dtype):
    inputs = [addend(dtype), addend(dtype), column(dtype), column(dtype), addend(dtype, (40,))]
    yield Sample(
        inputs,
        lambda a, b, gamma, beta, bias: (*layer_norm(a + b + bias, gamma, beta), a + b + bias),
        {"additional_output": True},
        (dtype, F32, F32, dtype),
    )


@samples("AddLayerNormQuant")
def _(dtype):
    inputs = [addend(dtype), addend(dtype), column(dtype), column(dtype)]
    dtypes = I8, I8, dtype, F32, F32

    def dynamic(a, b, gamma, beta):
        y, scales = by_rows(layer_norm(a + b, gamma, beta)[0])
        return y, y * 0, a + b, scales, scales * 0

    def static(a, b, gamma, beta, _, scales):
        y = codes(layer_norm(a + b, gamma, beta)[0] / scales)
        return y, y * 0, a + b, a[..., 0] * 0, a[..., 0] * 0

    yield Sample(inputs, dynamic, dtypes=dtypes, ties=True)
    inputs = [*inputs, None, column(dtype) / 32]
    yield Sample(inputs, static, {"quant_mode": "static"}, dtypes, ties=True)


@samples("RmsNorm")
def _(dtype):
    yield Sample([addend(dtype), column(dtype)], rms_norm, dtypes=(dtype, F32))


@samples("RmsNormGrad")
def _(dtype):
    dy, x, gamma = addend(dtype), addend(dtype), column(dtype)
    expected = gradients(lambda *it: rms_norm(*it)[0], (x, gamma), dy)
    inputs = [dy, x, rms_norm(x.double(), 1)[1].float(), gamma]
    yield Sample(inputs, lambda *_: expected, dtypes=(dtype, F32))


@samples("AddRmsNorm InplaceAddRmsNorm")
def _(dtype):
    yield Sample(
        [addend(dtype), addend(dtype), column(dtype)],
        lambda a, b, gamma: (*rms_norm(a + b, gamma), a + b),
        dtypes=(dtype, F32, dtype),
    )


@samples("AddRmsNormQuant")
def _(dtype):
    def reference(a, b, gamma, scales, _, zero_points):
        y = codes(rms_norm(a + b, gamma)[0] / scales + zero_points)
        return y, y * 0, a + b

    inputs = [addend(dtype), addend(dtype), column(dtype), column(F32) / 32, None, rand((40,), I32)]
    yield Sample(inputs, reference, ties=True)


@samples("GroupNormGrad")
def _(dtype):
    dy, x, gamma = addend(dtype, (2, 6, 5)), addend(dtype, (2, 6, 5)), rand((6,), dtype)
    _, mean, rstd = (
        it.squeeze(-1).float() for it in layer_norm(x.double().reshape(2, 3, -1), 1, 0)
    )
    dx, dgamma, dbeta = gradients(
        lambda x, *it: functional.group_norm(x, 3, *it), (x, gamma, gamma), dy
    )
    yield Sample([dy, mean, rstd, x, gamma], lambda *_: (dx, dgamma, dbeta), {"num_groups": 3})
    yield Sample(
        [dy.mT.contiguous(), mean, rstd, x.mT.contiguous(), gamma],
        lambda *_: (dx.mT, dgamma * 0, dbeta),
        {"num_groups": 3, "data_format": "NHWC", "dgamma_is_require": False},
    )


@samples("SyncBatchNormBackwardElemt")
def _(dtype):
    def reference(dy, x, mean, invstd, weight, mean_dy, mean_dy_xmu):
        return (dy - mean_dy - (x - mean) * invstd**2 * mean_dy_xmu) * invstd * weight

    statistics = [rand((1, 3, 1), F32, 0.5, 1) for _ in range(5)]
    yield Sample([addend(dtype), addend(dtype), *statistics], reference)


@samples("SyncBatchNormBackwardReduce")
def _(dtype):
    def reference(sum_dy, sum_dy_x, mean, invstd):
        return sum_dy_x - mean * sum_dy, (sum_dy_x - mean * sum_dy) * invstd

    yield Sample([rand((9,), dtype) for _ in range(4)], reference)


@samples("SyncBatchNormGatherStats", (F16, F32))
def _(dtype):
    def reference(sums, squares, _, running_mean, running_variance):
        mean = sums.sum(0) / 12
        variance = squares.sum(0) / 12 - mean**2
        unbiased = running_variance.lerp(variance * 12 / 11, 0.1)
        return mean, (variance + 1e-5).rsqrt(), running_mean.lerp(mean, 0.1), unbiased

    totals = [rand((2, 5), dtype), rand((2, 5), dtype, 5, 9), ints(4, 8, dtype=I32)]
    yield Sample([*totals, rand((5,), dtype), rand((5,), dtype, 1, 2)], reference)


# ---- Quantisers ----


@samples("QuantUpdateScatter", HALVES)
def _(dtype):
    def reference(var, indices, updates, scales, zero_points, multiplies):
        var = var.clone()
        new = codes((updates * scales if multiplies else updates / scales) + zero_points)
        places = indices.tolist() if indices.dim() == 2 else enumerate(indices.tolist())
        for piece, (batch, start) in zip(new, places, strict=True):
            var[batch, :, start : start + 2] = piece
        return var

    attributes = {"reduce": "update", "axis": -2, "quant_axis": -1}
    indexings = ints(3, 0), ints(2, 1, 0, 3, dtype=I32).reshape(2, 2)
    for multiplies, indices in itertools.product((False, True), indexings):
        scales = (
            2.0 ** rand((1, 1, 1, 7), I32, 2, 6) if multiplies else 0.5 ** rand((7,), I32, 2, 6)
        )
        inputs = [rand((3, 2, 5, 7), I8), indices, rand((2, 2, 2, 7), dtype), scales]
        yield Sample(
            [*inputs, rand((7,), I32)],
            lambda *it, multiplies=multiplies: reference(*it, multiplies),
            attributes | {"reciprocal_scale": multiplies},
        )


@samples("DynamicBlockQuant", HALVES)
def _(dtype):
    def by_blocks(rows, columns, highest=127, least=0.0):
        def reference(x):
            flat = x.abs().reshape(-1, *x.shape[-2:])
            largest = functional.max_pool2d(flat, (rows, columns), ceil_mode=True)
            scales = (largest / highest).clamp(min=least).reshape(*x.shape[:-2], *largest.shape[1:])
            spread = scales.repeat_interleave(rows, -2).repeat_interleave(columns, -1)
            return codes((x / spread[..., : x.shape[-2], : x.shape[-1]]).nan_to_num()), scales

        return reference

    x = rand((3, 300), dtype)
    x[1, :128] = 0
    yield Sample([x], by_blocks(1, 128), dtypes=(I8, F32), ties=True)
    options = {"row_block_size": 2, "col_block_size": 8, "dst_type_max": 7.0, "min_scale": 0.375}
    yield Sample(
        [rand((2, 5, 20), dtype)], by_blocks(2, 8, 7, 0.375), options, (I8, F32), ties=True
    )


@samples("DynamicQuant")
def _(dtype):
    inputs = [rand((3, 40), dtype), column(dtype)]
    yield Sample(inputs, lambda x, smooth: by_rows(x * smooth), dtypes=(I8, F32), ties=True)


@samples("AscendQuantV2")
def _(dtype):
    inputs = [rand((3, 40), dtype), column(dtype) * 32, column(dtype)]
    yield Sample(inputs, lambda x, scale, offset: codes(x * scale + offset), ties=True)
