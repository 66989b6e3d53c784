import math

import torch

from tests.harness import FLOATS, Out, Refusal
from tests.harness.codes import (
    CODES,
    E4M3,
    E8M0,
    FORMATS,
    MX_CODES,
    ROUNDING,
    Inexact,
    assert_between,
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
UNUSED = Out(F32, ())
# Shapes, and how many dimensions make a row. The last have several segments, and are then split.
SHAPES = (
    ((3, 16), 1),
    ((1,), 1),
    ((0, 8), 1),
    ((4, 0), 1),
    ((67, 3), 1),
    ((5, 131), 1),
    ((2, 3, 5, 8), 2),
    ((2, 70, 290), 1),
    ((3, 4200), 1),
    ((2, 12328), 1),
)
# Roundings that a statistic's sum, root and division may cost together.
STATISTIC = 6


# ---- References. Rows are flattened. ----


def rows_of(x, gamma):
    return x.reshape(math.prod(x.shape[: x.dim() - gamma.dim()]), gamma.numel())


def flat(parameter):
    return None if parameter is None else parameter.double().reshape(-1)


def stored_sum(x1, x2, dtype, bias=None):
    """Added in fp32, and rounded once more to the tensor's dtype."""
    total = x1.float() + x2.float()
    return (total if bias is None else total + bias.float()).to(dtype).double()


def rstd_of(rows, epsilon):
    return Inexact((rows.square().mean(-1, keepdim=True) + epsilon).rsqrt()).rounded(STATISTIC)


def rms_norm(x, gamma, beta, epsilon):
    rows = rows_of(x, gamma)
    rstd = rstd_of(rows, epsilon)
    return rstd.times(rows).times(flat(gamma)).rounded().plus(flat(beta)), rstd


def layer_norm(x, gamma, beta, epsilon):
    rows = rows_of(x, gamma)
    centred = rows - rows.mean(-1, keepdim=True)
    normalised = rstd_of(centred, epsilon).rounded(STATISTIC).times(centred)
    # The mean is as good as a sum of values of the size of the standard deviation.
    normalised = Inexact(normalised.value, normalised.error + STATISTIC * ROUNDING)
    return normalised.times(flat(gamma)).rounded().plus(flat(beta))


def static_codes(y, scale, offset, divides):
    return codes_of((y.over(flat(scale)) if divides else y.times(flat(scale))).plus(flat(offset)))


def static_branches(y, a):
    return {
        f"y{k}Out": static_codes(y, a[f"scales{k}"], a[f"zeroPoints{k}"], a["divMode"])
        for k in (1, 2)
        if a[f"scales{k}"] is not None
    }


def dynamic_branch(y, smooth, a, codes, scales):
    return dynamic_judges(y.times(flat(smooth)), -1, (codes, scales, None), a[codes])


def add_rms_norm(a):
    total = stored_sum(a["x1"], a["x2"], a["xOut"].dtype)
    return *rms_norm(total, a["gamma"], a.get("beta"), a["epsilon"]), floats_of(Inexact(total))


# ---- Samples ----


def norm_inputs(g, dtype, one_axis=False):
    """Arguments that all the operators choose from. The first has every option in use."""

    def arguments(x1, axes, first=False):
        row = x1.shape[x1.dim() - axes :]
        weights = g.rng.choice([dtype, F32])
        statistic = Out(F32, (*x1.shape[: x1.dim() - axes], 1))

        def maybe(value):
            return value if first or g.rng.random() < 0.6 else None

        def parameter(kind, low, high):
            return g.tensor(g.rng.choice([row, row, (1,)]), kind, low, high)

        def codes(formats):
            chosen = formats[0] if first else g.rng.choice(formats_for(x1.shape, formats))
            return codes_out(chosen, x1.shape)

        a = {
            "x": x1,
            "x1": x1,
            "x2": g.tensor(x1.shape, dtype) * (x1 != 0),
            "gamma": g.tensor(row, weights, -2, 2),
            "beta": maybe(g.tensor(row, weights, -1, 1)),
            "epsilon": g.rng.choice([1e-6, 0.1]),
            "axis": -1,
            "divMode": g.rng.random() < 0.6,
            "outputRstd": bool(maybe(True)),
            "xOut": Out(dtype, tuple(x1.shape)),
            "statistic": statistic,
            "first": first,
            "mx": codes(MX_CODES),
        }
        a["rstdOut"] = statistic if a["outputRstd"] else Out(F32, (0,))
        for k in 1, 2:
            low, high = (0.01, 0.1) if a["divMode"] else (10, 100)
            a[f"scales{k}"] = parameter(g.rng.choice(FLOATS), low, high)
            a[f"zeroPoints{k}"] = maybe(parameter(g.rng.choice([dtype, torch.int32]), -5, 5))
            a[f"smoothScale{k}"] = maybe(parameter(dtype, 0.5, 2))
            a[f"y{k}Out"] = codes(CODES)
        if maybe(True) is None:
            a["scales2"] = a["zeroPoints2"] = None
        return a

    for index, (shape, axes) in enumerate(SHAPES):
        yield arguments(g.tensor(shape, dtype), 1 if one_axis else axes, index == 0)
    for columns in 40, 4136:
        special = g.tensor((5, columns), dtype)
        special[0] = 0
        special[1, -1] = math.nan
        special[2, 3] = math.inf
        special[3] += 1000
        yield arguments(special, 1)


COMMON_REFUSALS = [
    Refusal(r"gamma is \[8\], but x1? ends in \[16\]", {"gamma": Out(F32, (8,))}),
]


def wrong_scale(name):
    message = rf"{name} is \[3\], but must be \[1\], or \[16\] as gamma is"
    return Refusal(message, {name: Out(F32, (3,))})


def norm_entry(name, reference, complete=lambda _g, _a: {}, refusals=()):
    def samples(g, dtype):
        for a in norm_inputs(g, dtype, one_axis="Mx" in name):
            yield only_own(name, a | complete(g, a))

    refusals = [*COMMON_REFUSALS, *refusals]
    judged_entry(name, lambda **a: reference(a), samples, FLOATS, refusals=refusals)


# ---- Static scales ----


def rms_norm_quant(a):
    y, rstd = rms_norm(a["x"], a["gamma"], a["beta"], a["epsilon"])
    judges = {"yOut": static_codes(y, a["scale"], a["offset"], a["divMode"])}
    return judges | ({"rstdOut": floats_of(rstd)} if a["outputRstd"] else {})


norm_entry(
    "aclnnRmsNormQuantV3",
    rms_norm_quant,
    lambda _, a: {"scale": a["scales1"], "offset": a["zeroPoints1"], "yOut": a["y1Out"]},
    [wrong_scale("scale"), wrong_scale("offset"), Refusal("beta is", {"beta": Out(F32, (1,))})],
)


def add_rms_norm_quant(a):
    y, _, total = add_rms_norm(a)
    return static_branches(y, a) | {"xOut": total}


norm_entry(
    "aclnnAddRmsNormQuant",
    add_rms_norm_quant,
    refusals=[
        wrong_scale("scales1"),
        wrong_scale("scales2"),
        Refusal("axis is 0", {"axis": 0}),
        Refusal("zeroPoints2 is given without its scales", {"scales2": None}),
    ],
)


def rms_norm_grad_quant(a):
    x, dy = rows_of(a["x"], a["gamma"]), rows_of(a["dy"], a["gamma"])
    rstd = a["rstd"].reshape(len(x), 1)
    n, g = x * rstd, dy * flat(a["gamma"])
    dx = (g - n * (g * n).mean(-1, keepdim=True)) * rstd
    terms = (g.abs() + n.abs() * (g * n).abs().mean(-1, keepdim=True)) * rstd
    dx = Inexact(dx, STATISTIC * ROUNDING * terms)
    dgamma = Inexact((dy * n).sum(0), STATISTIC * ROUNDING * (dy * n).abs().sum(0))
    return {
        "dxOut": static_codes(dx, a["scaleX"], a["offsetX"], a["divMode"]),
        "dgammaOut": floats_of(dgamma),
    }


def grad_arguments(_, a):
    rstd = rstd_of(rows_of(a["x"].double(), a["gamma"]), a["epsilon"]).value
    return {
        "dy": a["x2"],
        "rstd": rstd.float().reshape(a["statistic"].shape),
        "scaleX": a["scales1"],
        "offsetX": a["zeroPoints1"],
        "quantMode": "static",
        "dxOut": a["y1Out"],
        "dgammaOut": Out(F32, tuple(a["gamma"].shape)),
    }


norm_entry(
    "aclnnRmsNormGradQuant",
    rms_norm_grad_quant,
    grad_arguments,
    [wrong_scale("scaleX"), Refusal('quantMode is "dynamic"', {"quantMode": "dynamic"})],
)

# ---- Dynamic scales ----


def chosen_branches(a):
    mask = a.get("outputMask")
    if mask and any(mask):
        return [k for k in (1, 2) if mask[k - 1]]
    return [1] if a["smoothScale1"] is None or a["smoothScale2"] is None else [1, 2]


def add_rms_norm_dynamic_quant(a):
    y, _, total = add_rms_norm(a)
    judges = {"xOut": total}
    for k in chosen_branches(a):
        judges |= dynamic_branch(y, a[f"smoothScale{k}"], a, f"y{k}Out", f"scale{k}Out")
    return judges


def dynamic_arguments(masks):
    def complete(g, a):
        more = {"outputMask": None if a["first"] else g.rng.choice(masks)}
        scales = Out(F32, a["statistic"].shape[:-1])
        for k in 1, 2:
            used = k in chosen_branches(a | more)
            more |= (
                {f"scale{k}Out": scales} if used else {f"y{k}Out": UNUSED, f"scale{k}Out": UNUSED}
            )
        return more

    return complete


norm_entry(
    "aclnnAddRmsNormDynamicQuant",
    add_rms_norm_dynamic_quant,
    dynamic_arguments([None]),
    [wrong_scale("smoothScale1")],
)
norm_entry(
    "aclnnAddRmsNormDynamicQuantV2",
    add_rms_norm_dynamic_quant,
    dynamic_arguments([None, [False, False], [True, False], [False, True], [True, True]]),
    [wrong_scale("smoothScale2"), Refusal("outputMask has 3 entries", {"outputMask": [True] * 3})],
)


def add_layer_norm_quant(a):
    total = stored_sum(a["x1"], a["x2"], a["xOut"].dtype, a["bias"])
    y = layer_norm(total, a["gamma"], a["beta"], a["epsilon"])
    judges = {"xOut": floats_of(Inexact(total))} if a["additionalOutput"] else {}
    if a["quantMode"] == "static":
        return judges | static_branches(y, a)
    for k in (1,) if a["scales2"] is None else (1, 2):
        judges |= dynamic_branch(y, a[f"scales{k}"], a, f"y{k}Out", f"outScales{k}Out")
    return judges


def layer_arguments(g, a):
    gamma = a["gamma"]
    more = {
        "beta": g.tensor(gamma.shape, gamma.dtype),
        "bias": a["beta"],
        "quantMode": "static",
        "additionalOutput": a["first"] or g.rng.random() < 0.5,
        "outScales1Out": a["statistic"],
        "outScales2Out": a["statistic"],
    }
    if a["first"] or g.rng.random() < 0.5:
        smooth = {"scales1": a["smoothScale1"], "scales2": a["smoothScale2"]}
        more |= {"quantMode": "dynamic", "zeroPoints1": None, "zeroPoints2": None, **smooth}
    return more


norm_entry(
    "aclnnAddLayerNormQuant",
    add_layer_norm_quant,
    layer_arguments,
    [
        wrong_scale("scales1"),
        Refusal('quantMode is "both", but must be one of "static"', {"quantMode": "both"}),
        Refusal("scales1, which .* is null", {"quantMode": "static", "scales1": None}, NULLPTR),
        Refusal("zeroPoints1 is given, but", {"zeroPoints1": Out(F32, (16,))}),
    ],
)

# ---- Microscaling ----


def shared_scales(peaks, highest, algorithm):
    if algorithm == 0:
        exponents = torch.frexp(peaks).exponent - math.frexp(highest)[1]
    else:
        fractions, exponents = torch.frexp(peaks / highest)
        exponents = exponents - (fractions == 0.5).int()
    exponents = torch.where(peaks > 0, exponents, -127).clamp(-127, 127)
    return torch.where(peaks.isfinite(), 2.0 ** exponents.double(), math.nan)


def mx_judges(y, out, algorithm, mode):
    rows, columns = y.value.shape
    blocks = 2 * math.ceil(columns / 64)

    def peaks(magnitudes):
        padded = torch.nn.functional.pad(magnitudes, (0, 32 * blocks - columns))
        return padded.reshape(rows, blocks, 32).amax(-1)

    def decoded(scales):
        return FORMATS[E8M0].decode(scales).reshape(rows, blocks)

    def judge_scales(found, _earlier):
        highest = FORMATS[out.dtype].limits[1]
        magnitudes = Inexact(y.value.abs(), y.error)
        low, high = (shared_scales(peaks(it), highest, algorithm) for it in magnitudes.bounds)
        assert_between(decoded(found), low, high, peaks(magnitudes.value))

    def unrounded(earlier):
        scales = decoded(earlier["mxscaleOut"]).repeat_interleave(32, 1)[:, :columns]
        return Inexact(
            torch.where(scales.isnan(), 0, y.value / scales), (y.error / scales).nan_to_num()
        )

    mode = "away" if mode == "round" else mode
    return {"mxscaleOut": judge_scales, "yOut": codes_of(unrounded, mode)}


def rms_norm_mx_quant(a):
    if "x" in a:
        (y, rstd), judges = rms_norm(a["x"], a["gamma"], a["beta"], a["epsilon"]), {}
    else:
        y, rstd, total = add_rms_norm(a)
        judges = {"xOut": total}
    judges |= {"rstdOut": floats_of(rstd)} if a["outputRstd"] else {}
    return judges | mx_judges(y, a["yOut"], a["scaleAlg"], a["roundMode"])


def mx_arguments(g, a):
    *outer, columns = a["x"].shape
    return {
        "scaleAlg": g.rng.choice([0, 0, 1]),
        "roundMode": g.rng.choice(["rint", "rint", "round", "floor"]),
        "dstType": a["mx"].dtype,
        "yOut": a["mx"],
        "mxscaleOut": Out(E8M0, (*outer, math.ceil(columns / 64), 2)),
    }


for name in "aclnnRmsNormDynamicMxQuant", "aclnnAddRmsNormDynamicMxQuant":
    norm_entry(
        name,
        rms_norm_mx_quant,
        mx_arguments,
        [
            Refusal("scaleAlg is 2", {"scaleAlg": 2}),
            Refusal('roundMode is "ceil", but must be one of "rint"', {"roundMode": "ceil"}),
            Refusal("yOut is int8, but must be one of", {"yOut": Out(torch.int8, (3, 16))}),
            Refusal("yOut is float8_e4m3fn, but dstType is int8", {"dstType": torch.int8}),
            Refusal("mxscaleOut is float8_e4m3fn", {"mxscaleOut": Out(E4M3, (3, 1, 2))}),
            Refusal(r"must be \[3, 1, 2\]", {"mxscaleOut": Out(E8M0, (3, 1))}),
        ],
    )
