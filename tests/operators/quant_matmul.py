"""Products with quantised factors."""

import torch

from tests.harness.call import Out
from tests.harness.dtypes import FLOATS, STANDARD
from tests.harness.entries import Refusal, entry

HALF_FIRST = torch.float16, torch.bfloat16, torch.float32


def packed_words(codes, dim=-1):
    """int4 values, eight to an int32, the first in the lowest bits."""
    nibbles = (codes.movedim(dim, -1) & 15).to(torch.uint8).contiguous()
    return (nibbles[..., ::2] | nibbles[..., 1::2] << 4).view(torch.int32).movedim(-1, dim)


def unpacked(codes, dim=-1):
    if codes.dtype == torch.int8:
        return codes
    words = codes.movedim(dim, -1)[..., None]
    values = (words << torch.arange(28, -1, -4, dtype=torch.int32)) >> 28
    return values.flatten(-2).movedim(-1, dim).to(torch.int8)


def weight_codes(weight, depth):
    return unpacked(weight, -1 if weight.shape[-2] == depth else -2)


def codes_in(g, shape, form):
    """`form` is "int8", or the dimension along which int4 is packed."""
    if form == "int8":
        return g.tensor(shape, torch.int8, -128, 127)
    return packed_words(g.tensor(shape, torch.int8, -8, 7), form)


def packed_scale(scale):
    return scale.view(torch.int32).long() & 0xFFFFE000 | 1 << 46


def scale_values(scale):
    return scale.int().view(torch.float32) if scale.dtype == torch.int64 else scale


def along_depth(parameter, group, depth):
    return parameter.repeat_interleave(group, -2)[..., :depth, :] if group else parameter


def to_int8(values):
    return values.round().clamp(-128, 127).to(torch.int8)


def weighted(x, weight, scale, offset, bias, group):
    """In float32 at least, so that no weight is rounded to a half."""
    dtype = torch.promote_types(x.dtype, torch.float32)
    depth = x.shape[-1]
    values = weight_codes(weight, depth).to(dtype)
    if offset is not None:
        values = values + along_depth(offset, group, depth)
    y = x.to(dtype) @ (values * along_depth(scale, group, depth))
    return y if bias is None else y + bias


def weight_quant(x, weight, scale, offset, quant_scale, quant_offset, bias, group, _hint=0):
    y = weighted(x, weight, scale, offset, bias, group)
    if quant_scale is None:
        return y.to(x.dtype)
    return to_int8(y * scale_values(quant_scale) + (0 if quant_offset is None else quant_offset))


def weight_quant_sample(g, dtype, size, form="int8", group=0, extras=False, batch=()):
    m, k, n = size
    parameters = (-(-k // group), n) if group else g.rng.choice([(n,), (1, n), (1,)])
    return {
        "x": g.tensor((*batch, m, k), dtype, -1, 1),
        "weight": codes_in(g, (*batch[1:], k, n), form),
        "antiquantScale": g.tensor(parameters, dtype, -0.01, 0.01),
        "antiquantOffset": g.tensor(parameters, dtype, -4, 4) if extras else None,
        "quantScale": None,
        "quantOffset": None,
        "bias": g.tensor((n,), dtype) if extras else None,
        "antiquantGroupSize": group,
        "innerPrecise": int(extras),
    }


def requantising_sample(g, dtype, pack):
    """Small whole numbers and powers of two keep every step exact, ties included."""
    scale = 2.0 ** g.tensor((24,), torch.int32, -3, 0)
    return weight_quant_sample(g, dtype, (5, 40, 24)) | {
        "x": g.tensor((5, 40), torch.int8, -2, 2).to(dtype),
        "antiquantScale": torch.tensor([0.25], dtype=dtype),
        "quantScale": packed_scale(scale) if pack else scale,
        "quantOffset": None if pack else g.tensor((24,), torch.int8, -9, 9).float(),
    }


def weight_quant_samples(g, dtype):
    yield weight_quant_sample(g, dtype, (3, 64, 8), group=32, extras=True)
    for size in (0, 8, 8), (2, 0, 8), (2, 8, 0), (1, 1, 1), (30, 75, 37):
        yield weight_quant_sample(g, dtype, size, extras=size[0] > 1)
    for form in "int8", -1, -2:
        yield weight_quant_sample(g, dtype, (1, 160, 40), form, 32)
        yield weight_quant_sample(g, dtype, (20, 168, 24), form, 64, extras=True)
        yield weight_quant_sample(g, dtype, (2, 8, 8), form, batch=(2, 3))
    yield requantising_sample(g, dtype, pack=True)
    yield requantising_sample(g, dtype, pack=False)


WEIGHT_REFUSALS = (
    Refusal("antiquantGroupSize gives groups of 48", {"antiquantGroupSize": 48}),
    Refusal(
        r"antiquantScale is \[2, 8\], but must broadcast to \[1, 8\]", {"antiquantGroupSize": 0}
    ),
    Refusal("quantOffset is given without", {"quantOffset": torch.zeros(8)}),
    Refusal("y is float16", {"quantScale": torch.zeros(8)}),
    Refusal("weight is uint8", {"weight": torch.zeros(64, 8, dtype=torch.uint8)}),
    Refusal("inner dimensions differ", {"weight": torch.zeros(32, 8, dtype=torch.int8)}),
    Refusal("bias is .*does not broadcast", {"bias": torch.zeros(7)}),
)


def first_of(samples, count):
    return lambda g, dtype: (it for _, it in zip(range(count), samples(g, dtype), strict=False))


for name, count in ("V2", 99), ("V3", 2), ("Nz", 1):
    entry(
        f"aclnnWeightQuantBatchMatmul{name}",
        weight_quant,
        first_of(weight_quant_samples, count),
        HALF_FIRST,
        refusals=WEIGHT_REFUSALS,
    )


def integer_product(x1, x2, scale, row_scale=None, bias=None, offset=None, group=0):
    """In float64, which is exact for the sums."""
    a = unpacked(x1).double()
    b = weight_codes(x2, a.shape[-1]).double()
    scale = along_depth(scale_values(scale).double(), group, a.shape[-1])
    row_scale = 1 if row_scale is None else row_scale.reshape(-1, 1)
    if x1.dtype == torch.int8 and x2.dtype == torch.int32:
        return ((a - 8) @ (b * scale) + (0 if bias is None else bias)) * row_scale
    if group and offset is not None:
        b, offset = b - along_depth(offset, group, a.shape[-1]), None
    y = a @ (b * scale)
    if bias is not None and bias.dtype == torch.int32:
        y, bias = y + bias * scale, None
    return y * row_scale + sum(it for it in (bias, offset) if it is not None)


def quant_matmul_v5(x1, x2, x1_scale, x2_scale, _y_scale, _x1_offset, *others):
    offset, y_offset, bias, transpose_x1, transpose_x2, group_size = others
    x1, x2 = x1.mT if transpose_x1 else x1, x2.mT if transpose_x2 else x2
    bias = y_offset if y_offset is not None and y_offset.numel() else bias
    y = integer_product(x1, x2, x2_scale, x1_scale, bias, offset, group_size & 0xFFFF)
    # Without groups, the samples give an offset exactly where the output is int8.
    return y if offset is None or group_size else to_int8(y)


def quant_sample(g, dtype, size, forms=("int8", "int8"), batch=(), **changes):
    m, k, n = size
    sample = {
        "x1": codes_in(g, (*batch, m, k), forms[0]),
        "x2": codes_in(g, (*batch[1:], k, n), forms[1]),
        "scale": g.tensor((n,), torch.float32, -1e-4, 1e-4),
        "pertokenScale": g.tensor((m,), torch.float32, 0.5, 2),
        "offset": None,
        "bias": g.tensor((n,), torch.int32, -9999, 9999),
        "yScale": None,
        "x1Offset": torch.zeros(0, dtype=torch.int8),
        "yOffset": torch.zeros(0, dtype=torch.int8),
        "transposeX1": False,
        "transposeX2": False,
        "groupSize": 0,
        "out": Out(dtype),
    } | changes
    v5_names = {"x2Scale": "scale", "x1Scale": "pertokenScale", "x2Offset": "offset"}
    return sample | {new: sample[old] for new, old in v5_names.items()}


def quant_samples(g, dtype):
    for size in (3, 5, 4), (0, 8, 8), (2, 0, 8), (1, 1100, 9), (250, 40, 131):
        yield quant_sample(g, dtype, size)
    yield quant_sample(g, dtype, (7, 7, 7), transposeX1=True, transposeX2=True)
    yield quant_sample(g, dtype, (4, 9, 5), batch=(2, 3), bias=g.tensor((3, 1, 5), dtype))
    packed = packed_scale(torch.tensor([0.0123]))
    for form in -1, -2:
        yield quant_sample(g, dtype, (5, 72, 24), (-1, form), scale=packed, bias=None)
    exact = {"scale": torch.tensor([2.0**-8]), "pertokenScale": None}
    yield quant_sample(g, torch.int8, (5, 9, 6), offset=torch.arange(6.0), **exact)
    unscaled = {"scale": torch.ones(1), "pertokenScale": None}
    yield quant_sample(g, torch.int32, (5, 1100, 6), **unscaled)


def grouped_scale_samples(g, dtype):
    yield from quant_samples(g, dtype)
    scale = g.tensor((3, 16), torch.float32, -1e-3, 1e-3)
    groups = {"bias": None, "groupSize": 1 << 32 | 1 << 16 | 64}
    yield quant_sample(g, dtype, (4, 160, 16), (-1, -2), scale=scale, **groups)
    zero_points = g.tensor((3, 16), torch.int8, -7, 7).half()
    for size in (4, 160, 16), (70, 192, 16):
        yield quant_sample(g, dtype, size, (-1, -2), scale=scale, offset=zero_points, **groups)
    offset = {"scale": packed_scale(scale), "yOffset": g.tensor((16,), torch.float32)}
    yield quant_sample(g, dtype, (4, 192, 16), ("int8", -1), **offset, **groups)


def quant_matmul_v4(x1, x2, scale, offset, row_scale, bias, *transposes):
    return quant_matmul_v5(x1, x2, row_scale, scale, None, None, offset, None, bias, *transposes, 0)


def quant_matmul_v3(x1, x2, scale, offset, *others):
    return quant_matmul_v4(x1, x2, scale, offset, None, *others)


QUANT_REFUSALS = (
    Refusal("x1 is float8_e4m3", {"x1": Out(torch.float8_e4m3fn, (3, 5))}),
    Refusal("inner dimensions differ", {"transposeX2": True}),
    Refusal("bias is int64", {"bias": torch.zeros(4, dtype=torch.int64)}),
)
V5_REFUSALS = (
    *QUANT_REFUSALS,
    Refusal("yScale is given", {"yScale": torch.ones(4)}),
    Refusal("x1Offset is given", {"x1Offset": torch.ones(3)}),
    Refusal("yOffset is given", {"yOffset": torch.ones(4)}),
    Refusal("groups of rows or columns", {"groupSize": 128 << 16}),
    Refusal("x1Scale is .*does not broadcast", {"x1Scale": torch.ones(4)}),
    Refusal("x1Scale is given, but out is int32", {"out": Out(torch.int32, (3, 4))}),
)
for name, reference, samples, refusals in (
    ("V3", quant_matmul_v3, first_of(quant_samples, 2), QUANT_REFUSALS),
    ("V4", quant_matmul_v4, first_of(quant_samples, 3), QUANT_REFUSALS),
    ("V5", quant_matmul_v5, grouped_scale_samples, V5_REFUSALS),
    ("WeightNz", quant_matmul_v5, first_of(quant_samples, 1), V5_REFUSALS),
):
    refused = tuple(it for it in STANDARD if it not in (*FLOATS, torch.int8, torch.int32))
    entry(
        f"aclnnQuantMatmul{name}",
        reference,
        samples,
        HALF_FIRST,
        refusals=refusals,
        refused_dtypes=refused,
    )
