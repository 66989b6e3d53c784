"""Quantisation with scales and offsets that the caller gives."""

import math

import numpy as np
import torch

from tests.harness import EXACT, FLOATS, Out, Refusal, entry
from tests.harness.codes import (
    BYTE_CODES,
    CODES,
    FORMATS,
    INT4,
    Format,
    Inexact,
    codes_of,
    codes_out,
    floats_of,
    formats_for,
    judged_entry,
    only_own,
)

F32 = torch.float32
SHAPES = (
    (3, 16),
    (1,),
    (0, 8),
    (4, 0),
    (67, 3),
    (5, 131),
    (2, 1, 3, 2, 1, 2, 3, 8),
    (3, 70, 40),
    (5, 8200),
)


def inputs(g, dtype):
    for shape in SHAPES:
        yield g.tensor(shape, dtype)
    # Each special value in a row of ordinary ones, and alone in a row.
    specials = g.specials(dtype)[:, None]
    among = torch.cat([g.tensor((len(specials), 39), dtype), specials], 1)
    yield torch.cat([among, specials.expand(-1, 40)])


def pick_format(g, x, dtypes):
    return dtypes[0] if x.shape == SHAPES[0] else g.rng.choice(formats_for(x.shape, dtypes))


def along(parameter, x, axis):
    if parameter is None or parameter.numel() == 1:
        return None if parameter is None else parameter.double().reshape(())
    return parameter.double().reshape(-1, *[1] * (x.dim() - 1 - axis % x.dim()))


def parameters(g, extent):
    """A scale and an offset."""
    scale = g.tensor((g.rng.choice([1, extent, extent]),), g.rng.choice(FLOATS), 0.05, 2)
    offset_dtype = g.rng.choice([F32, torch.bfloat16, torch.int32, torch.int8])
    offset = g.tensor((g.rng.choice([1, extent, extent]),), offset_dtype, -5, 5)
    return scale, g.rng.choice([offset, offset, None])


# ---- Static ----


def quantize(x, scales, zeroPoints, dtype, axis, **_):
    values = Inexact(x).over(along(scales, x, axis)).plus(along(zeroPoints, x, axis))
    return {
        "out": codes_of(values, number_format=Format(np.int32) if dtype == torch.int32 else None)
    }


def quantize_samples(g, dtype):
    for x in *inputs(g, dtype), g.tensor((), dtype):
        axis = g.rng.randrange(-x.dim(), x.dim()) if x.dim() and x.shape != SHAPES[0] else 1
        scales, zeros = parameters(g, x.shape[axis] if x.dim() else 1)
        for to in torch.int8, g.rng.choice([*BYTE_CODES[1:], torch.uint8, torch.int32]):
            yield {
                "x": x,
                "scales": scales,
                "zeroPoints": zeros,
                "dtype": to,
                "axis": axis,
                "out": Out(to, x.shape),
            }


judged_entry(
    "aclnnQuantize",
    quantize,
    quantize_samples,
    FLOATS,
    refusals=[
        Refusal(r"scales is \[3\], but must be \[1\] or \[16\]", {"scales": Out(F32, (3,))}),
        Refusal(r"scales is \[16, 1\], but", {"scales": Out(F32, (16, 1))}),
        Refusal(r"zeroPoints is \[4, 4\], but", {"zeroPoints": Out(F32, (4, 4))}),
        Refusal("axis is 2", {"scales": Out(F32, (16,)), "axis": 2}),
        Refusal("out is int8, but dtype is uint8", {"dtype": torch.uint8}),
    ],
)


def ascend_quant(x, scale, offset, sqrtMode, roundMode, axis=-1, **_):
    scale = along(scale, x, axis)
    values = Inexact(x).times(scale).times(scale if sqrtMode else None).plus(along(offset, x, axis))
    return {"y": codes_of(values, "rint" if roundMode == "round" else roundMode)}


def ascend_quant_entry(name):
    def samples(g, dtype):
        for x in inputs(g, dtype):
            axis = g.rng.randrange(-x.dim(), 0) if "V3" in name and x.shape != SHAPES[0] else -1
            scale, offset = parameters(g, x.shape[axis])
            to = pick_format(g, x, CODES)
            mode = g.rng.choice(["round", "round", "rint", "floor", "ceil", "trunc"])
            options = {
                "sqrtMode": g.rng.random() < 0.3,
                "roundMode": mode,
                "dstType": to,
                "axis": axis,
            }
            yield only_own(
                name, dict(x=x, scale=scale, offset=offset, y=codes_out(to, x.shape), **options)
            )

    refusals = [
        Refusal('roundMode is "up", but must be one of "round"', {"roundMode": "up"}),
        Refusal(r"scale is \[3\], but must be \[1\] or \[16\]", {"scale": Out(F32, (3,))}),
        Refusal("y is int8, but dstType is int4", {"dstType": INT4}),
        Refusal(r"y is int32 \[3, 16\], with 8 int4 in each", {"y": Out(torch.int32, (3, 16))}),
    ]
    judged_entry(name, ascend_quant, samples, FLOATS, refusals=refusals)


ascend_quant_entry("aclnnAscendQuant")
ascend_quant_entry("aclnnAscendQuantV3")


def random_codes(g, out):
    if out.dtype == torch.int32:
        return g.tensor(out.shape, torch.int32)
    return g.tensor(out.shape, torch.uint8, 0, 255).view(out.dtype)


def anti_quant(x, scale, offset, sqrtMode, **_):
    scale = scale.double()
    values = Inexact(FORMATS[x.dtype].decode(x)).plus(None if offset is None else offset.double())
    return {"y": floats_of(values.times(scale).times(scale if sqrtMode else None))}


def anti_quant_samples(g, dtype):
    for shape in SHAPES:
        for source in formats_for(shape, CODES):
            scale, offset = parameters(g, shape[-1])
            x = random_codes(g, codes_out(source, shape))
            twice = g.rng.random() < 0.3
            yield {
                "x": x,
                "scale": scale,
                "offset": offset,
                "dstType": dtype,
                "sqrtMode": twice,
                "y": Out(dtype, shape),
            }


judged_entry(
    "aclnnAscendAntiQuant",
    anti_quant,
    anti_quant_samples,
    FLOATS,
    refusals=[
        Refusal("x is uint8, but must be one of", {"x": Out(torch.uint8, (3, 16))}),
        Refusal(r"scale is \[3\], but", {"scale": Out(F32, (3,))}),
        Refusal("y is float32, but dstType is float16", {"dstType": torch.float16}),
    ],
)


def quant_scatter(selfRef, indices, updates, quantScales, quantZeroPoints, axis, **_):
    new = Inexact(updates).over(along(quantScales, updates, -1))
    new = new.plus(along(quantZeroPoints, updates, -1))
    whole = Inexact(FORMATS[selfRef.dtype].decode(selfRef))
    for b, index in enumerate(indices.tolist()):
        batch, start = index if indices.dim() == 2 else (b, index)
        for to, source in (whole.value, new.value), (whole.error, new.error):
            window = to.narrow(axis, start, updates.shape[axis])
            window[batch] = source[b]
    return {"selfRef": codes_of(whole)}


def quant_scatter_samples(g, dtype):
    for shape, axis, batches, length in (
        ((3, 6, 16), -2, 3, 2),
        ((4, 2, 9, 33), -2, 3, 1),
        ((2, 7, 3, 2, 5), 1, 2, 7),
        ((2, 5, 8), 1, 2, 0),
        ((5, 4, 130, 128), 2, 5, 128),
    ):
        for pairs in False, True:
            to = torch.int8 if not pairs else g.rng.choice(BYTE_CODES)
            size = [batches, *shape[1:]]
            size[axis] = length
            updates = g.tensor(size, dtype)
            specials = g.specials(dtype)[: updates.numel()]
            updates.view(-1)[: len(specials)] = specials
            kind = torch.int64 if pairs else torch.int32
            indices = g.tensor((batches,), kind, 0, shape[axis] - length)
            if pairs:
                indices = torch.stack([g.tensor((batches,), kind, 0, shape[0] - 1), indices], 1)
            scales, zeros = parameters(g, shape[-1])
            yield {
                "selfRef": g.tensor(shape, F32, -100, 100).to(to),
                "indices": indices,
                "updates": updates,
                "quantScales": scales,
                "quantZeroPoints": zeros,
                "axis": axis,
                "quantAxis": -1,
                "reduction": 1,
            }


judged_entry(
    "aclnnInplaceQuantScatter",
    quant_scatter,
    quant_scatter_samples,
    FLOATS,
    refusals=[
        Refusal("reduction is 2", {"reduction": 2}),
        Refusal("axis is 0, but may be neither", {"axis": 0}),
        Refusal("axis is -1, but may be neither", {"axis": -1}),
        Refusal("quantAxis is 1", {"quantAxis": 1}),
        Refusal(r"updates is \[3, 7, 16\], but selfRef", {"updates": Out(F32, (3, 7, 16))}),
        Refusal(r"updates is \[3, 2, 8\], but selfRef", {"updates": Out(F32, (3, 2, 8))}),
        Refusal(r"indices is \[2\], but must be \[3\]", {"indices": Out(torch.int32, (2,))}),
        Refusal("indices is int16", {"indices": Out(torch.int16, (3,))}),
        Refusal(r"quantScales is \[6\], but", {"quantScales": Out(F32, (6,))}),
    ],
)

# ---- Fake quantisation: PyTorch's own results, to the bit ----


def fake_per_channel(x, scale, zero, axis, lowest, highest):
    out, mask = torch.ops.aten.fake_quantize_per_channel_affine_cachemask(
        x.float(), scale.float(), zero, axis, lowest, highest
    )
    return out.to(x.dtype), mask


def fake_per_tensor(x, scale, zero, enabled, lowest, highest):
    out, mask = torch._fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
        x.float(), scale.float(), zero, torch.tensor([int(enabled)]), lowest, highest
    )
    return out.to(x.dtype), mask


def fake_samples(per_channel):
    def samples(g, dtype):
        for index, x in enumerate(inputs(g, dtype)):
            axis = g.rng.randrange(x.dim())
            if per_channel and (x.numel() == 0 or not x.isfinite().all()):
                continue  # PyTorch refuses the one, and overflows an integer on the other
            count = (x.shape[axis] if per_channel else 1,)
            lowest, highest = g.rng.choice([(-128, 127), (0, 255), (-8, 7)])
            yield {
                "self": x,
                "scale": g.tensor(count, F32, 0.01, 0.5),
                "zeroPoint": g.tensor(count, torch.int32, lowest, highest),
                "quantMin": lowest,
                "quantMax": highest,
                **({"axis": axis} if per_channel else {"fakeQuantEnabled": float(index != 4)}),
            }

    return samples


for name, reference, per_channel in (
    ("aclnnFakeQuantPerChannelAffineCachemask", fake_per_channel, True),
    ("aclnnFakeQuantPerTensorAffineCachemask", fake_per_tensor, False),
):
    entry(
        name,
        reference,
        fake_samples(per_channel),
        FLOATS,
        accuracy=EXACT,
        refusals=[
            Refusal("quantMax is -200, but must be at least", {"quantMax": -200}),
            Refusal(r"scale is \[5\], but must", {"scale": Out(F32, (5,))}),
            Refusal("zeroPoint is float32", {"zeroPoint": Out(F32, (1,))}),
        ],
    )

# ---- Packed scales ----


def packed_scales(scale, _offset, mode=0):
    def cut(value):
        """To 11 significant bits."""
        fraction, exponent = math.frexp(value)
        return math.ldexp((round if mode else math.trunc)(fraction * 2048), exponent - 11)

    values = torch.tensor([cut(it) for it in scale.reshape(-1).tolist()], dtype=F32)
    return (values.view(torch.uint32).long() + 2**46).reshape(scale.shape)


def packing_entry(name, modes, refusals):
    def samples(g, dtype):
        ties = 1 + torch.arange(1, 16) / 2048
        for scale in g.tensor((5,), dtype), g.tensor((2, 70), dtype), g.tensor((0,), dtype), ties:
            for mode in modes:
                yield only_own(
                    name, {"scale": scale, "offset": None, "roundMode": mode, "out": Out()}
                )

    offset = Refusal("offset is given", {"offset": Out(F32, (5,))})
    entry(name, packed_scales, samples, (F32,), refusals=[offset, *refusals])


packing_entry("aclnnTransQuantParamV2", [0], [])
packing_entry("aclnnTransQuantParamV3", [0, 1], [Refusal("roundMode is 2", {"roundMode": 2})])
