"""Quantisation with scales that follow from the data."""

import math

import torch

from tests.harness import FLOATS, Out, Refusal
from tests.harness.codes import (
    BYTE_CODES,
    CODES,
    Inexact,
    codes_out,
    dynamic_judges,
    judged_entry,
    only_own,
)
from tests.harness.library import NULLPTR

from .quant import F32, SHAPES, inputs, pick_format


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
