"""Quantisation. Where PyTorch has no such operator, it runs the fewest that give the same codes.

A quantising norm should take at most 1.3 times as long as the plain norm that begins its name.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from bench.registry import LARGE, SMALL, Shape, Work, benchmark, random
from tests.harness.call import Out

SIZES = (SMALL, LARGE)
HALF = (torch.float16,)
EPSILON = 1e-5
FP8 = torch.float8_e4m3fn


def to_int8(values: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    return out.copy_(values.round_().clamp_(-128, 127))


def dynamic_int8(values: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    scales = values.abs().amax(-1, keepdim=True).float() / 127
    return out.copy_((values / scales).round_())


def mx_fp8(values: torch.Tensor) -> torch.Tensor:
    blocks = values.view(-1, 32)
    scales = torch.exp2(blocks.abs().amax(-1, keepdim=True).float().log2().floor() - 8)
    return (blocks / scales).clamp_(-448, 448).to(FP8)


def codes(shape: Shape) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.int8)


def column_scales(shape: Shape) -> torch.Tensor:
    return random(shape[-1:], torch.float32, 0.02, 0.04)


# ---- Alone ----


@benchmark("quantize", shapes=SIZES, dtypes=(torch.float32,))
def quantize(shape: Shape, dtype: torch.dtype) -> Work:
    # It is deprecated, but is still PyTorch's fastest way.
    warnings.filterwarnings("ignore", "torch.quantize_per_tensor")
    x = random(shape, dtype)
    arguments = {"x": x, "scales": torch.tensor([0.03]), "zeroPoints": None, "axis": 0}
    return Work(
        "aclnnQuantize",
        arguments | {"dtype": torch.int8, "out": codes(shape)},
        lambda: torch.quantize_per_tensor(x, 0.03, 0, torch.qint8),
    )


@benchmark("quantize to fp8", shapes=SIZES, dtypes=HALF)
def quantize_fp8(shape: Shape, dtype: torch.dtype) -> Work:
    x, scale, y = random(shape, dtype), column_scales(shape), torch.empty(shape, dtype=FP8)
    arguments = {"x": x, "scale": scale, "offset": None, "sqrtMode": False, "roundMode": "round"}
    return Work(
        "aclnnAscendQuant", arguments | {"dstType": FP8, "y": y}, lambda: y.copy_(x * scale)
    )


@benchmark("dequantize", shapes=SIZES, dtypes=(torch.float32, *HALF))
def dequantize(shape: Shape, dtype: torch.dtype) -> Work:
    x, scale = random(shape, torch.int8), column_scales(shape).to(dtype)
    y = torch.empty(shape, dtype=dtype)
    arguments = {"x": x, "scale": scale, "offset": None, "dstType": dtype, "sqrtMode": False}
    return Work("aclnnAscendAntiQuant", arguments | {"y": y}, lambda: y.copy_(x).mul_(scale))


@benchmark("fake_quantize", shapes=SIZES, dtypes=(torch.float32,))
def fake_quantize(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    zero = torch.zeros(1, dtype=torch.int32)
    inputs = {"self": x, "scale": torch.tensor([0.03]), "zeroPoint": zero, "fakeQuantEnabled": 1.0}
    outputs = {"out": torch.empty_like(x), "mask": torch.empty(shape, dtype=torch.bool)}
    return Work(
        "aclnnFakeQuantPerTensorAffineCachemask",
        inputs | {"quantMin": -128, "quantMax": 127} | outputs,
        lambda: torch.fake_quantize_per_tensor_affine(x, 0.03, 0, -128, 127),
    )


def dynamic_benchmark(mode: str, dims: tuple[int, ...]) -> None:
    @benchmark(f"dynamic_quant {mode}", shapes=SIZES, dtypes=HALF)
    def dynamic_quant(shape: Shape, dtype: torch.dtype) -> Work:
        x, y = random(shape, dtype), codes(shape)
        inputs = {"x": x, "smoothScales": None, "groupIndex": None, "dstType": torch.int8}
        outputs = {"yOut": y, "scaleOut": x.amax(dims).float(), "offsetOut": None}
        return Work(
            "aclnnDynamicQuantV3",
            inputs | {"isSymmetrical": True, "quantMode": mode} | outputs,
            lambda: y.copy_((x / (x.abs().amax(dims, keepdim=True).float() / 127)).round_()),
        )


dynamic_benchmark("pertoken", (1,))
dynamic_benchmark("perchannel", (0,))
dynamic_benchmark("pertensor", (0, 1))


@benchmark("dynamic_quant in blocks", shapes=SIZES, dtypes=HALF)
def block_quant(shape: Shape, dtype: torch.dtype) -> Work:
    x, y = random(shape, dtype), codes(shape)
    inputs = {"x": x, "minScale": 0.0, "roundMode": "rint", "dstType": torch.int8}
    outputs = {"yOut": y, "scaleOut": torch.empty(shape[0], shape[1] // 128)}
    return Work(
        "aclnnDynamicBlockQuant",
        inputs | {"rowBlockSize": 1, "colBlockSize": 128} | outputs,
        lambda: dynamic_int8(x.view(-1, 128), y.view(-1, 128)),
    )


@benchmark("quant_scatter", shapes=((32, 8, 1, 128), (4, 8, 256, 128)), dtypes=HALF)
def quant_scatter(shape: Shape, dtype: torch.dtype) -> Work:
    updates, scales = random(shape, dtype), column_scales(shape)
    cache = codes((*shape[:2], 512, shape[3]))
    indices = torch.full(shape[:1], 7, dtype=torch.int32)
    inputs = {"selfRef": cache, "indices": indices, "updates": updates, "quantScales": scales}
    return Work(
        "aclnnInplaceQuantScatter",
        inputs | {"quantZeroPoints": None, "axis": -2, "quantAxis": -1, "reduction": 1},
        lambda: to_int8(updates / scales, cache.narrow(2, 7, shape[2])),
    )


# ---- After a norm ----

Arguments = dict[str, Any]


def norm_arguments(shape: Shape, dtype: torch.dtype) -> Arguments:
    """For all the fused operators: each takes those that it has."""
    x, scales, statistic = random(shape, dtype), column_scales(shape), torch.empty(shape[0], 1)
    absent = "beta", "bias", "offset", "offsetX", "scales2", "zeroPoints1", "zeroPoints2"
    return {
        **dict.fromkeys((*absent, "smoothScale1", "smoothScale2", "outputMask")),
        **dict.fromkeys(("x", "x1"), x),
        **dict.fromkeys(("x2", "dy"), random(shape, dtype)),
        **dict.fromkeys(("scale", "scales1", "scaleX"), scales),
        **dict.fromkeys(("yOut", "y1Out", "dxOut"), codes(shape)),
        **dict.fromkeys(("rstdOut", "scale1Out", "outScales1Out"), statistic),
        **dict.fromkeys(("y2Out", "scale2Out", "outScales2Out"), torch.empty(())),
        **dict.fromkeys(("divMode", "outputRstd", "additionalOutput"), True),
        "gamma": random(shape[1:], dtype),
        "xOut": torch.empty_like(x),
        "epsilon": EPSILON,
        "axis": -1,
    }


def rms_norm(a: Arguments) -> torch.Tensor:
    return torch.rms_norm(a["x"], a["gamma"].shape, a["gamma"], EPSILON)


def add_rms_norm(a: Arguments) -> torch.Tensor:
    return rms_norm(a | {"x": torch.add(a["x1"], a["x2"], out=a["xOut"])})


def static_benchmark(name: str, operator: str, norm: Callable[[Arguments], torch.Tensor]) -> None:
    @benchmark(f"{name} to int8", shapes=SIZES)
    def static(shape: Shape, dtype: torch.dtype) -> Work:
        a = norm_arguments(shape, dtype)
        return Work(operator, a, lambda: to_int8(norm(a) / a["scale"], a["yOut"]))


def mx_benchmark(name: str, operator: str, norm: Callable[[Arguments], torch.Tensor]) -> None:
    @benchmark(f"{name} to MX fp8", shapes=SIZES)
    def microscaled(shape: Shape, dtype: torch.dtype) -> Work:
        a = norm_arguments(shape, dtype) | {"scaleAlg": 0, "roundMode": "rint", "dstType": FP8}
        scales = Out(torch.float8_e8m0fnu, (shape[0], shape[1] // 64, 2))
        a |= {"yOut": Out(FP8, shape), "mxscaleOut": scales}
        return Work(operator, a, lambda: mx_fp8(norm(a)))


static_benchmark("rms_norm", "aclnnRmsNormQuantV3", rms_norm)
static_benchmark("add + rms_norm", "aclnnAddRmsNormQuant", add_rms_norm)
mx_benchmark("rms_norm", "aclnnRmsNormDynamicMxQuant", rms_norm)
mx_benchmark("add + rms_norm", "aclnnAddRmsNormDynamicMxQuant", add_rms_norm)


@benchmark("add + rms_norm to dynamic int8", shapes=(*SIZES, (4096, 128), (128, 5120)))
def add_rms_norm_dynamic(shape: Shape, dtype: torch.dtype) -> Work:
    a = norm_arguments(shape, dtype)
    return Work(
        "aclnnAddRmsNormDynamicQuantV2", a, lambda: dynamic_int8(add_rms_norm(a), a["y1Out"])
    )


@benchmark("add + layer_norm to dynamic int8", shapes=SIZES)
def add_layer_norm_dynamic(shape: Shape, dtype: torch.dtype) -> Work:
    a = norm_arguments(shape, dtype)
    a |= {"beta": random(shape[1:], dtype), "scales1": None, "quantMode": "dynamic"}

    def theirs() -> torch.Tensor:
        total = torch.add(a["x1"], a["x2"], out=a["xOut"])
        y = torch.layer_norm(total, shape[1:], a["gamma"], a["beta"], EPSILON)
        return dynamic_int8(y, a["y1Out"])

    return Work("aclnnAddLayerNormQuant", a, theirs)


@benchmark("rms_norm backward to int8", shapes=SIZES)
def rms_norm_backward(shape: Shape, dtype: torch.dtype) -> Work:
    a = norm_arguments(shape, dtype)
    a |= {"quantMode": "static", "dgammaOut": torch.empty(shape[1:])}
    a["rstd"] = a["x"].float().square().mean(-1, keepdim=True).rsqrt()

    def theirs() -> tuple[torch.Tensor, torch.Tensor]:
        n, g = a["x"] * a["rstd"], a["dy"] * a["gamma"]
        dx = (g - n * (g * n).mean(-1, keepdim=True)) * a["rstd"]
        return to_int8(dx.div_(a["scaleX"]), a["dxOut"]), (a["dy"] * n).sum(0)

    return Work("aclnnRmsNormGradQuant", a, theirs)
