"""Calls of each operator in torch.ops.foothill, and what PyTorch's own operators make of them.

The checks take a device, so that the suite under torch_npu can use them too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import foothill.torch  # noqa: F401
import torch
import torch.nn.functional as F

ops = torch.ops.foothill
FLOATS = torch.float32, torch.float16, torch.bfloat16
FP8, FP4 = torch.float8_e4m3fn, torch.float4_e2m1fn_x2
FP4_VALUES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])

# ---- Arguments ----

# Each makes a view of the given shape from tensors that `new` makes.
LAYOUTS = {
    "dense": lambda new, shape: new(shape),
    "transposed": lambda new, shape: new(shape[::-1]).permute(*range(len(shape))[::-1]),
    "gaps": lambda new, shape: new((*shape[:-1], 2 * shape[-1] + 1))[..., 1::2],
    "expanded": lambda new, shape: new((1, *shape[1:])).expand(shape),
}


class Maker:
    """Values are multiples of 1/32, so that the sum of three is exact in every dtype."""

    def __init__(self, shape, dtype=torch.float32, layout="dense", device="cpu"):
        self.shape, self.dtype, self.layout, self.device = shape, dtype, layout, device
        self.generator = torch.Generator().manual_seed(0)

    def tensor(self, shape, dtype=None, layout=None, low=-64):
        def new(extents):
            values = torch.randint(low, 65, extents, generator=self.generator) / 32
            return values.to(dtype or self.dtype).to(self.device)

        return LAYOUTS[layout or self.layout](new, shape)

    def x(self):
        return self.tensor(self.shape)

    def row(self):
        return self.tensor(self.shape[-1:], layout="gaps" if self.layout == "gaps" else "dense")

    def scale(self):
        return self.tensor(self.shape[-1:], torch.float32, "dense", low=32) / 29

    def statistic(self):
        dtype = torch.promote_types(self.dtype, torch.float32)
        return self.tensor((*self.shape[:-1], 1), dtype, "dense", low=16)


# ---- References, in float64 ----


@dataclass
class Codes:
    """Values that are still to be rounded to a format."""

    values: torch.Tensor
    dtype: torch.dtype


def last_dims(rank):
    return tuple(range(-rank, 0))


def rms_norm(x, gamma, epsilon=1e-6):
    rstd = (x.square().mean(last_dims(gamma.dim()), keepdim=True) + epsilon).rsqrt()
    return x * rstd * gamma, rstd


def add_rms_norm(x1, x2, gamma, epsilon=1e-6):
    return *rms_norm(x1 + x2, gamma, epsilon), x1 + x2


def layer_norm(x, shape, weight=None, bias=None, eps=1e-5):
    mean = x.mean(last_dims(len(shape)), keepdim=True)
    rstd = ((x - mean).square().mean(last_dims(len(shape)), keepdim=True) + eps).rsqrt()
    return F.layer_norm(x, shape, weight, bias, eps), mean, rstd


def add_layer_norm(x1, x2, gamma, beta, bias=None, epsilon=1e-5):
    x = x1 + x2 + (0 if bias is None else bias)
    return *layer_norm(x, gamma.shape, gamma, beta, epsilon), x


def rms_norm_backward(dy, x, rstd, gamma):
    n, g = x * rstd, dy * gamma
    return rstd * (g - n * (g * n).mean(-1, keepdim=True)), (dy * n).sum_to_size(gamma.shape)


def layer_norm_backward(dy, x, shape, mean, rstd, weight, mask):
    n, g = (x - mean) * rstd, dy * weight
    dx = rstd * (g - g.mean(-1, keepdim=True) - n * (g * n).mean(-1, keepdim=True))
    return dx, (dy * n).sum_to_size(shape), dy.sum_to_size(shape)


def highest(dtype):
    return {torch.int8: 127, torch.int32: 7, FP8: 448, torch.float8_e5m2: 57344, FP4: 6}[dtype]


def static(values, scale, offset, dtype):
    return Codes(values / scale + offset, dtype or torch.int8)


def dynamic(values, dtype):
    dtype = dtype or torch.int8
    scale = values.abs().amax(-1) / highest(dtype)
    return Codes((values / scale[..., None]).nan_to_num(0), dtype), scale


def blocks_of(values, size, multiple):
    padded = F.pad(values, (0, -values.shape[-1] % multiple))
    return padded.unflatten(-1, (padded.shape[-1] // size, size))


def microscaled(values, dtype):
    dtype = dtype or FP8
    exponents = blocks_of(values, 32, 64).abs().amax(-1).log2().floor()
    scales = 2 ** (exponents - math.floor(math.log2(highest(dtype)))).clamp(min=-127)
    spread = scales.repeat_interleave(32, -1)[..., : values.shape[-1]]
    return Codes(values / spread, dtype), blocks_of(scales, 2, 2)


def block_quant(x, rows, columns, least, dtype):
    in_rows = blocks_of(x, columns, columns).abs().amax(-1)
    largest = blocks_of(in_rows.mT, rows, rows).amax(-1).mT
    scales = (largest / highest(dtype or torch.int8)).clamp(min=least)
    spread = scales.repeat_interleave(rows, -2).repeat_interleave(columns, -1)
    return Codes(x / spread[..., : x.shape[-2], : x.shape[-1]], dtype or torch.int8), scales


def rms_norm_backward_quant(dy, x, rstd, gamma, scale, offset, dtype):
    dx, dgamma = rms_norm_backward(dy, x, rstd, gamma)
    return static(dx, scale, offset, dtype), dgamma


def add_rms_norm_quant(x1, x2, gamma, scale, offset, epsilon, dtype):
    return static(rms_norm(x1 + x2, gamma, epsilon)[0], scale, offset, dtype), x1 + x2


def add_rms_norm_dynamic_quant(x1, x2, gamma, smooth, beta, epsilon, dtype):
    return *dynamic((rms_norm(x1 + x2, gamma, epsilon)[0] + beta) * smooth, dtype), x1 + x2


def add_layer_norm_quant(x1, x2, gamma, beta, scale, offset, bias, epsilon, dtype):
    y, _, _, x = add_layer_norm(x1, x2, gamma, beta, bias, epsilon)
    return static(y, scale, offset, dtype), x


def add_layer_norm_dynamic_quant(x1, x2, gamma, beta, smooth, bias, epsilon, dtype):
    y, _, _, x = add_layer_norm(x1, x2, gamma, beta, bias, epsilon)
    return *dynamic(y * smooth, dtype), x


def rms_norm_mx_quant(x, gamma, beta, epsilon, dtype):
    return microscaled(rms_norm(x, gamma, epsilon)[0] + beta, dtype)


# ---- The cases ----


@dataclass
class Case:
    operator: str
    arguments: Callable[[Maker], tuple]
    reference: Callable
    # For each result: x for the input's dtype, f for at least float32, q for codes, e for E8M0.
    results: str
    # An operator that quantises takes one of these as its last argument.
    formats: tuple = ()
    differentiable: bool = False

    def __str__(self):
        return self.operator

    def make(self, maker, dtype=None):
        return *self.arguments(maker), *[dtype] * bool(self.formats)

    def __call__(self, *arguments):
        return as_tuple(getattr(ops, self.operator)(*arguments))


def differentiable(*fields):
    return Case(*fields, differentiable=True)


def addends(m):
    return m.x(), m.x(), m.row()


aten = torch.ops.aten
CODES = None, torch.int32, FP8, torch.float8_e5m2
MX_CODES = None, torch.float8_e5m2, FP4
CASES = [
    differentiable("gelu", lambda m: (m.x(),), F.gelu, "x"),
    differentiable("gelu", lambda m: (m.x(), "tanh"), lambda x, a: F.gelu(x, approximate=a), "x"),
    differentiable("softmax", lambda m: (m.x(), -1), torch.softmax, "x"),
    differentiable("log_softmax", lambda m: (m.x(), 0), torch.log_softmax, "x"),
    differentiable("rms_norm", lambda m: (m.x(), m.row()), rms_norm, "xf"),
    differentiable("rms_norm", lambda m: (m.x(), m.tensor(m.shape[1:]), 0.5), rms_norm, "xf"),
    differentiable("add_rms_norm", lambda m: (*addends(m), 0.25), add_rms_norm, "xfx"),
    differentiable(
        "add_rms_norm_cast", addends, lambda *a: (add_rms_norm(*a)[0], *add_rms_norm(*a)), "fxfx"
    ),
    differentiable("layer_norm", lambda m: (m.x(), m.shape[1:]), layer_norm, "xff"),
    differentiable(
        "layer_norm", lambda m: (m.x(), m.shape[-1:], m.row(), m.row(), 0.5), layer_norm, "xff"
    ),
    differentiable("add_layer_norm", lambda m: (*addends(m), m.row()), add_layer_norm, "xffx"),
    differentiable(
        "add_layer_norm", lambda m: (*addends(m), m.row(), m.row(), 0.5), add_layer_norm, "xffx"
    ),
    Case("gelu_backward", lambda m: (m.x(), m.x()), aten.gelu_backward, "x"),
    Case(
        "softmax_backward",
        lambda m: (m.x(), m.x(), -1),
        lambda dy, y, dim: y * (dy - (dy * y).sum(dim, keepdim=True)),
        "x",
    ),
    Case(
        "log_softmax_backward",
        lambda m: (m.x(), m.x(), -1),
        lambda dy, y, dim: dy - y.exp() * dy.sum(dim, keepdim=True),
        "x",
    ),
    Case(
        "rms_norm_backward",
        lambda m: (m.x(), m.x(), m.statistic(), m.row()),
        rms_norm_backward,
        "xf",
    ),
    Case(
        "layer_norm_backward",
        lambda m: (m.x(), m.x(), m.shape[-1:], m.statistic(), m.statistic(), m.row(), [True] * 3),
        layer_norm_backward,
        "xff",
    ),
    Case(
        "rms_norm_quant",
        lambda m: (m.x(), m.row(), m.scale(), m.scale(), m.row(), 0.25),
        lambda x, gamma, scale, offset, beta, epsilon, dtype: static(
            rms_norm(x, gamma, epsilon)[0] + beta, scale, offset, dtype
        ),
        "q",
        CODES,
    ),
    Case(
        "rms_norm_backward_quant",
        lambda m: (m.x(), m.x(), m.statistic(), m.row(), m.scale(), m.row()),
        rms_norm_backward_quant,
        "qf",
        CODES,
    ),
    Case(
        "add_rms_norm_quant",
        lambda m: (*addends(m), m.scale(), m.row(), 0.25),
        add_rms_norm_quant,
        "qx",
        CODES,
    ),
    Case(
        "add_rms_norm_dynamic_quant",
        lambda m: (*addends(m), m.scale(), m.row(), 0.25),
        add_rms_norm_dynamic_quant,
        "qfx",
        CODES,
    ),
    Case(
        "add_layer_norm_quant",
        lambda m: (*addends(m), m.row(), m.scale(), m.row(), m.row(), 0.25),
        add_layer_norm_quant,
        "qx",
        CODES,
    ),
    Case(
        "add_layer_norm_dynamic_quant",
        lambda m: (*addends(m), m.row(), m.scale(), m.row(), 0.25),
        add_layer_norm_dynamic_quant,
        "qfx",
        CODES,
    ),
    Case(
        "rms_norm_mx_quant",
        lambda m: (m.x(), m.row(), m.row(), 0.25),
        rms_norm_mx_quant,
        "qe",
        MX_CODES,
    ),
    Case(
        "add_rms_norm_mx_quant",
        lambda m: (*addends(m), m.row(), 0.25),
        lambda x1, x2, *others: (*rms_norm_mx_quant(x1 + x2, *others), x1 + x2),
        "qex",
        MX_CODES,
    ),
    Case(
        "dynamic_quant",
        lambda m: (m.x(), m.scale()),
        lambda x, smooth, dtype: dynamic(x * smooth, dtype),
        "qf",
        CODES,
    ),
    Case("block_quant", lambda m: (m.x(), 2, 16, 0.0155), block_quant, "qf", (None, FP8)),
]
DIFFERENTIABLE = [it for it in CASES if it.differentiable]

# ---- Checks ----


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def map_tensors(function, values):
    return tuple(function(it) if isinstance(it, torch.Tensor) else it for it in values)


def exactly(tensor):
    return tensor.detach().cpu().double()


def with_gradients(arguments):
    return map_tensors(lambda it: it.detach().requires_grad_(), arguments)


def decoded(codes):
    if codes.dtype not in (torch.int32, FP4):
        return codes.double()
    pairs = codes.view(torch.uint8).long()
    nibbles = torch.stack([pairs % 16, pairs // 16], -1).flatten(-2)
    return (FP4_VALUES[nibbles] if codes.dtype == FP4 else (nibbles + 8) % 16 - 8).double()


def half_step(values, dtype):
    """Half the distance between the codes around each value."""
    if not dtype.is_floating_point:
        return 0.5
    bits, least = {FP8: (3, -6), torch.float8_e5m2: (2, -14), FP4: (1, 0)}[dtype]
    return 2 ** (values.abs().log2().floor().clamp(min=least) - bits - 1)


def assert_nearest_codes(found, expected):
    top = highest(expected.dtype)
    values = expected.values.clamp(-top - (not expected.dtype.is_floating_point), top)
    assert (found.dtype, decoded(found).shape) == (expected.dtype, values.shape)
    slack = 1e-4 + 1e-6 * values.abs().max() if values.numel() else 0  # for float32's rounding
    assert ((decoded(found) - values).abs() <= half_step(values, expected.dtype) + slack).all()


def assert_close(found, expected, steps=1):
    """To `steps` roundings of the largest value in the dtype, or a few more in float32."""
    unit = max(torch.finfo(found.dtype).eps * steps, 2e-6 * steps)
    largest = expected.abs().max().item() if expected.numel() else 0
    torch.testing.assert_close(exactly(found), expected, rtol=0, atol=unit * largest + 1e-7)


def check_results(case, maker, format=None):
    arguments = case.make(maker, format)
    before = map_tensors(exactly, arguments)
    references = as_tuple(case.reference(*before))
    for kind, found, expected in zip(case.results, case(*arguments), references, strict=True):
        assert found.device == arguments[0].device
        if kind == "q":
            assert_nearest_codes(found.cpu(), expected)
        elif kind == "e":
            assert found.dtype == torch.float8_e8m0fnu
            assert torch.equal(2 ** (found.cpu().view(torch.uint8).double() - 127), expected)
        else:
            assert found.dtype == (maker.dtype if kind == "x" else maker.statistic().dtype)
            assert_close(found, expected)
    for given, value in zip(arguments, before, strict=True):
        assert not isinstance(given, torch.Tensor) or torch.equal(exactly(given), value)


def check_gradients(case, maker, used=None, call=None):
    """Of a loss that uses the results with the given indices, or all."""
    ours = with_gradients(case.make(maker))
    theirs = with_gradients(map_tensors(exactly, ours))
    results, references = (call or case)(*ours), as_tuple(case.reference(*theirs))
    used = used or range(len(results))
    weights = [maker.tensor(results[i].shape, results[i].dtype) for i in used]
    torch.autograd.backward([results[i] for i in used], weights)
    torch.autograd.backward([references[i] for i in used], map_tensors(exactly, weights))
    for found, expected in zip(ours, theirs, strict=True):
        if isinstance(found, torch.Tensor):
            assert (found.grad is None) == (expected.grad is None)
            if found.grad is not None:
                assert_close(found.grad, expected.grad, steps=4)
