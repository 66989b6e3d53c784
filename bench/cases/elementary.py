import torch

from bench.registry import FLOATS, LARGE, SMALL, Shape, Work, benchmark, random

SHAPES = (SMALL, LARGE)
DTYPES = (*FLOATS, torch.float64)
# Inputs inside each function's domain, so that neither side spends its time on NaNs.
Domain = tuple[float, float]
ANY, POSITIVE, UNIT, PROBABILITY = (-3, 3), (1, 9), (-0.99, 0.99), (0.01, 0.99)


def unary(name: str, domain: Domain) -> None:
    label = name.lower().removesuffix("v2")
    function = getattr(torch, label)

    @benchmark(label, shapes=SHAPES, dtypes=DTYPES)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = random(shape, dtype, *domain)
        out = torch.empty_like(x)
        return Work(f"aclnn{name}", {"self": x, "out": out}, lambda: function(x, out=out))


for each in "Exp2", "Expm1", "Sin", "Cos", "Tan", "Sinc", "Atan", "Sinh", "Cosh", "Tanh", "Asinh":
    unary(each, ANY)
for each in "Erf", "Erfc", "AngleV2", "Floor", "Ceil", "Trunc", "Round", "Frac":
    unary(each, ANY)
for each in "Log2", "Log10", "Log1p", "Acosh", "Sqrt", "Rsqrt", "Reciprocal":
    unary(each, POSITIVE)
for each in "Asin", "Acos", "Atanh", "Erfinv":
    unary(each, UNIT)
unary("Exp", ANY)
unary("Log", POSITIVE)


def complex_unary(name: str) -> None:
    function = getattr(torch, name.lower())

    @benchmark(name.lower(), shapes=((64, 1024),), dtypes=(torch.complex64,))
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, out = torch.randn(shape, dtype=dtype), torch.empty(shape, dtype=dtype)
        return Work(f"aclnn{name}", {"self": x, "out": out}, lambda: function(x, out=out))


for each in "Exp", "Log", "Sin", "Tanh", "Atan", "Acos", "Sqrt", "Reciprocal", "Sigmoid":
    complex_unary(each)


def binary(label: str, name: str, domain: Domain) -> None:
    function = getattr(torch, label)

    @benchmark(label, shapes=SHAPES, dtypes=DTYPES)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, y = random(shape, dtype), random(shape, dtype, *domain)
        out = torch.empty_like(x)
        return Work(name, {"self": x, "other": y, "out": out}, lambda: function(x, y, out=out))


binary("atan2", "aclnnAtan2", ANY)
binary("logaddexp", "aclnnLogAddExp", ANY)
binary("logaddexp2", "aclnnLogAddExp2", ANY)
binary("xlogy", "aclnnXLogYTensor", POSITIVE)


@benchmark("pow", fp32=3, halves=8, dtypes=DTYPES)
def power(shape: Shape, dtype: torch.dtype) -> Work:
    x, y = random(shape, dtype, 0.1, 4), random(shape, dtype)
    out = torch.empty_like(x)
    arguments = {"self": x, "exponent": y, "out": out}
    return Work("aclnnPowTensorTensor", arguments, lambda: torch.pow(x, y, out=out))


def fixed_power(label: str, exponent: float, domain: Domain) -> None:
    @benchmark(label, shapes=SHAPES)
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = random(shape, dtype, *domain)
        out = torch.empty_like(x)
        arguments = {"self": x, "exponent": exponent, "out": out}
        return Work("aclnnPowTensorScalar", arguments, lambda: torch.pow(x, exponent, out=out))


fixed_power("pow_square", 2, ANY)
fixed_power("pow_cube", 3, ANY)
fixed_power("pow_inverse_square", -2, POSITIVE)
fixed_power("pow_signed_base", 5, ANY)


@benchmark("round_decimals", shapes=SHAPES)
def round_decimals(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    out = torch.empty_like(x)
    arguments = {"self": x, "decimals": 2, "out": out}
    return Work("aclnnRoundDecimals", arguments, lambda: torch.round(x, decimals=2, out=out))


@benchmark("logit", shapes=SHAPES)
def logit(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype, *PROBABILITY)
    out = torch.empty_like(x)
    arguments = {"self": x, "eps": 1e-6, "out": out}
    return Work("aclnnLogit", arguments, lambda: torch.logit(x, 1e-6, out=out))


@benchmark("logit_backward", shapes=SHAPES)
def logit_backward(shape: Shape, dtype: torch.dtype) -> Work:
    x, gradient = random(shape, dtype, *PROBABILITY), random(shape, dtype)
    out = torch.empty_like(x)
    theirs = torch.ops.aten.logit_backward.grad_input
    arguments = {"self": x, "gradOutput": gradient, "eps": 1e-6, "gradInput": out}
    return Work("aclnnLogitGrad", arguments, lambda: theirs(gradient, x, 1e-6, grad_input=out))


@benchmark("polar", shapes=SHAPES, dtypes=(torch.float32,))
def polar(shape: Shape, dtype: torch.dtype) -> Work:
    magnitude, angle = random(shape, dtype, *POSITIVE), random(shape, dtype)
    out = torch.empty(shape, dtype=dtype.to_complex())
    arguments = {"abs": magnitude, "angle": angle, "out": out}
    return Work("aclnnPolar", arguments, lambda: torch.polar(magnitude, angle, out=out))
