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
    dynamic_judges,
    floats_of,
    formats_for,
    judged_entry,
    only_own,
)
from tests.harness.library import NULLPTR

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

# ---- Dynamic ----


def smoothing_factors(x, smooth, ends, mode):
    if smooth is None or mode == "perchannel":
        return None if smooth is None else smooth.reshape(-1, 1)
    if ends is None:
        return smooth
    factors = torch.ones(math.prod(x.shape[:-1]), x.shape[-1], dtype=x.dtype)
    for group, (start, end) in enumerate(zip([0, *ends.tolist()], ends.tolist(), strict=False)):
        factors[start:end] = smooth[group]
    return factors.reshape(x.shape)


def dynamic_quant(x, smoothScales, yOut, groupIndex=None, quantMode="pertoken", **options):
    values = Inexact(x).times(smoothing_factors(x, smoothScales, groupIndex, quantMode))
    dims = {"pertoken": -1, "perchannel": -2, "pertensor": tuple(range(x.dim()))}[quantMode]
    symmetric = options.get("isSymmetrical", options.get("offsetOut") is None)
    names = "yOut", "scaleOut", None if symmetric else "offsetOut"
    return dynamic_judges(values, dims, names, yOut, options.get("dstTypeMax", 0))


def dynamic_sample(g, x, version, mode):
    first = x.shape == SHAPES[0]
    to = pick_format(g, x, CODES)
    symmetric = version == 1 or (not first and g.rng.random() < 0.5)
    covered = {"pertoken": x.shape[:-1], "perchannel": x.shape[:-2] + x.shape[-1:]}.get(mode, (1,))
    scales = Out(F32, tuple(covered))

    # Smoothing would take the special values out of fp32's range.
    smooth, ends = None, None
    if x.isfinite().all() and g.rng.random() < 0.6:
        shape = (x.shape[-2], 1) if mode == "perchannel" else x.shape[-1:]
        if version > 1 and mode != "perchannel" and not first and g.rng.random() < 0.6:
            ends = g.tensor((4,), torch.int32, 0, math.prod(x.shape[:-1])).sort().values
            shape = (4, *shape)
        smooth = g.tensor(shape, x.dtype, -2, 2)
    return {
        "x": x,
        "smoothScales": smooth,
        "groupIndex": ends,
        "dstType": to,
        "isSymmetrical": symmetric,
        "quantMode": mode,
        "dstTypeMax": g.rng.choice([0.0, 5.5]),
        "yOut": codes_out(to, x.shape),
        "scaleOut": scales,
        "offsetOut": None if symmetric else scales,
    }


def dynamic_entry(version):
    name = "aclnnDynamicQuant" + (f"V{version}" if version > 1 else "")
    modes = ["pertoken", "perchannel", "pertensor"] if version > 2 else ["pertoken"]

    def samples(g, dtype):
        for x in *inputs(g, dtype), g.tensor((2, 70000), dtype):
            for mode in modes if version == 3 or x.shape == SHAPES[0] else [g.rng.choice(modes)]:
                if mode != "perchannel" or x.dim() > 1:
                    yield only_own(name, dynamic_sample(g, x, version, mode))

    ends = Out(torch.int32, (2,))
    refusals = [
        (
            1,
            Refusal(r"smoothScales is \[3\], but must be \[16\]", {"smoothScales": Out(F32, (3,))}),
        ),
        (1, Refusal("scaleOut is float16", {"scaleOut": Out(torch.float16, (3,))})),
        (2, Refusal("yOut is int8, but dstType is int32", {"dstType": torch.int32})),
        (2, Refusal("groupIndex needs", {"groupIndex": ends, "smoothScales": None}, NULLPTR)),
        (2, Refusal(r"must be \[2, 16\]", {"groupIndex": ends, "smoothScales": Out(F32, (16,))})),
        (3, Refusal('quantMode is "pergroup", but must be one of', {"quantMode": "pergroup"})),
        (3, Refusal("groupIndex is given", {"quantMode": "perchannel", "groupIndex": ends})),
        (3, Refusal("offsetOut, which asymmetric", {"offsetOut": None}, NULLPTR)),
        (4, Refusal("dstTypeMax is 128, but must be 0, or 1 to 127", {"dstTypeMax": 128.0})),
    ]
    own = [refusal for since, refusal in refusals if since <= version]
    judged_entry(name, dynamic_quant, samples, FLOATS, refusals=own)


for version in 1, 2, 3, 4:
    dynamic_entry(version)


def block_quant(x, minScale, rowBlockSize, colBlockSize, yOut, scaleOut, **_):
    *outer, down, across = scaleOut.shape
    rows, columns = min(rowBlockSize, x.shape[-2]), min(colBlockSize, x.shape[-1])

    def in_blocks(matrices):
        padding = (0, across * columns - x.shape[-1], 0, down * rows - x.shape[-2])
        padded = torch.nn.functional.pad(matrices, padding)
        return padded.reshape(*outer, down, rows, across, columns)

    names = "yOut", "scaleOut", None
    judges = dynamic_judges(Inexact(in_blocks(x)), (-3, -1), names, yOut, least_scale=minScale)

    def judge_codes(found, earlier):
        blocks = in_blocks(found.view(torch.uint8))
        # The padding is what a zero gives: NaN beside a scale of NaN.
        if found.dtype != torch.int8:
            nan = earlier["scaleOut"].isnan().reshape(*outer, down, 1, across, 1)
            blocks = blocks.masked_fill(nan & (in_blocks(torch.ones_like(x)) == 0), 0x7F)
        judges["yOut"](blocks.view(found.dtype), earlier)

    return judges | {"yOut": judge_codes}


def block_quant_samples(g, dtype):
    matrices = [it for it in inputs(g, dtype) if it.dim() in (2, 3)]
    cases = [(it, size) for it in matrices for size in ((1, 128), (4, 7))]
    large = g.tensor((300, 290), dtype)
    for x, (rows, columns) in *cases, (large, (128, 128)), (large, (2**62, 280)):
        to = pick_format(g, x, BYTE_CODES)
        grid = (*x.shape[:-2], -(-x.shape[-2] // rows), -(-x.shape[-1] // columns))
        yield {
            "x": x,
            "minScale": g.rng.choice([0.0, 0.0, 0.05]),
            "roundMode": "rint",
            "dstType": to,
            "rowBlockSize": rows,
            "colBlockSize": columns,
            "yOut": Out(to, x.shape),
            "scaleOut": Out(F32, grid),
        }


judged_entry(
    "aclnnDynamicBlockQuant",
    block_quant,
    block_quant_samples,
    FLOATS,
    refusals=[
        Refusal("must have rank 2 to 3", {"x": Out(F32, (48,))}),
        Refusal("minScale is -1", {"minScale": -1.0}),
        Refusal("minScale is nan", {"minScale": math.nan}),
        Refusal('roundMode is "floor", but must be one of "rint"', {"roundMode": "floor"}),
        Refusal("rowBlockSize is 0", {"rowBlockSize": 0}),
        Refusal("colBlockSize is -1", {"colBlockSize": -1}),
        Refusal(r"scaleOut is \[3, 1\], but must be \[3, 2\]", {"colBlockSize": 8}),
    ],
)
