"""Shapes are M, K and N, after the batch if there is one."""

import math

import torch

from bench.registry import FLOATS, Setup, Shape, Work, benchmark, random

F32, F16 = (torch.float32,), (torch.float16,)
CUBE: Shape = (1024, 1024, 1024)
LAYER = tuple((m, 768, 3072) for m in (1, 4, 16, 64, 512))
LAYER += (128, 768, 768), (128, 3072, 768)


def matrix(shape: Shape, dtype: torch.dtype, layout: str) -> torch.Tensor:
    """Layout "n" is row-major, and "t" its transpose."""
    if layout == "n":
        return random(shape, dtype, -1, 1)
    return random((*shape[:-2], shape[-1], shape[-2]), dtype, -1, 1).mT


def product(layouts: str) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        *batch, m, k, n = shape
        a, b = matrix((*batch, m, k), dtype, layouts[0]), matrix((*batch, k, n), dtype, layouts[1])
        out = torch.empty(*batch, m, n, dtype=dtype)
        arguments = {"self": a, "mat2": b, "out": out, "cubeMathType": 0}
        flops = 2 * math.prod(shape) * (2 if dtype == torch.float64 else 1)
        return Work("aclnnMatmul", arguments, lambda: torch.matmul(a, b, out=out), flops=flops)

    return setup


def linear(layout: str) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        m, k, n = shape
        x, weight = matrix((m, k), dtype, "n"), matrix((k, n), dtype, layout)
        bias, out = random((n,), dtype), torch.empty(m, n, dtype=dtype)
        arguments = {"self": bias, "mat1": x, "mat2": weight, "beta": 1, "alpha": 1, "out": out}
        return Work(
            "aclnnAddmm",
            arguments | {"cubeMathType": 0},
            lambda: torch.addmm(bias, x, weight, out=out),
            flops=2 * m * k * n,
        )

    return setup


for layouts in "nn", "tn", "tt":
    benchmark(f"matmul_{layouts}", shapes=(CUBE,), dtypes=F32)(product(layouts))
# PyTorch's halves are tuned only in this layout.
benchmark("matmul", shapes=(CUBE,), everywhere=1)(product("nt"))
benchmark("matmul_nn", shapes=((32, 32, 32), (301, 333, 97)), dtypes=F32)(product("nn"))
benchmark("matmul_nn", shapes=((512, 512, 512),), dtypes=(torch.float64,))(product("nn"))
benchmark("matmul_tn", shapes=((768, 512, 768), (64, 50000, 27)), dtypes=F32)(product("tn"))
benchmark("bmm_nt", shapes=((12, 128, 64, 128), (12, 1, 64, 512)), dtypes=F32)(product("nt"))
SMALL_BATCHES = (12, 128, 128, 64), (12, 1, 512, 64), (1000, 16, 16, 16), (10000, 4, 4, 4)
benchmark("bmm_nn", shapes=SMALL_BATCHES, dtypes=F32)(product("nn"))
benchmark("linear_nt", shapes=LAYER, dtypes=F32)(linear("t"))
benchmark("linear_nn", shapes=LAYER, dtypes=F32)(linear("n"))


def matrix_vector(layout: str) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        a, x = matrix(shape, dtype, layout), random(shape[1:], dtype)
        out = torch.empty(shape[0], dtype=dtype)
        arguments = {"self": a, "vec": x, "out": out, "cubeMathType": 0}
        return Work("aclnnMv", arguments, lambda: torch.mv(a, x, out=out))

    return setup


benchmark("mv", shapes=((4096, 4096),), dtypes=FLOATS, everywhere=1.7)(matrix_vector("n"))
benchmark("mv_transposed", shapes=((4096, 4096),), dtypes=F32)(matrix_vector("t"))


@benchmark("dot", shapes=((1 << 20,),))
def dot(shape: Shape, dtype: torch.dtype) -> Work:
    a, b, out = random(shape, dtype), random(shape, dtype), torch.empty((), dtype=dtype)
    return Work("aclnnDot", {"self": a, "tensor": b, "out": out}, lambda: torch.dot(a, b, out=out))


def weight_quant(bits: int, layout: str) -> Setup:
    """Against PyTorch's best with such a weight on any CPU: expanded beforehand, in float32."""

    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        m, k, n = shape
        if bits == 8:
            weight = matrix((k, n), torch.int8, layout)
        else:
            weight = matrix((k // 8, n) if layout == "t" else (k, n // 8), torch.int32, layout)
        x, y = matrix((m, k), dtype, "n"), torch.empty(m, n, dtype=dtype)
        arguments = dict.fromkeys(["antiquantOffset", "quantScale", "quantOffset", "bias"]) | {
            "x": x,
            "weight": weight,
            "antiquantScale": matrix((k // 32, n), dtype, layout),
            "antiquantGroupSize": 32,
            "y": y,
        }
        a, b, out = x.float(), matrix((k, n), torch.float32, layout), y.float()
        operator = "aclnnWeightQuantBatchMatmulV2"
        return Work(operator, arguments, lambda: torch.mm(a, b, out=out), flops=2 * m * k * n)

    return setup


for bits in 8, 4:
    for layout in "tn":
        benchmark(f"int{bits}_weights_n{layout}", shapes=LAYER[::2], dtypes=F16)(
            weight_quant(bits, layout)
        )


@benchmark("quant_matmul", shapes=LAYER[::4], dtypes=F16)
def quant_matmul(shape: Shape, dtype: torch.dtype) -> Work:
    m, k, n = shape
    a, b = matrix((m, k), torch.int8, "n"), matrix((k, n), torch.int8, "t")
    scale, out = random((n,), torch.float32, 0, 1e-3), torch.empty(m, n, dtype=dtype)
    tensors = {"x1": a, "x2": b, "scale": scale, "offset": None, "bias": None, "out": out}
    arguments = tensors | {"transposeX1": False, "transposeX2": False}
    # float32 is PyTorch's fastest exact type here on a CPU without integer dot products.
    left, right, sums = a.float(), b.float(), torch.empty(m, n)
    return Work(
        "aclnnQuantMatmulV3",
        arguments,
        lambda: torch.mul(torch.mm(left, right, out=sums), scale, out=out),
    )


@benchmark("addr", shapes=((1024, 1024),), dtypes=F32)
def addr(shape: Shape, dtype: torch.dtype) -> Work:
    c, a, b = random(shape, dtype), random(shape[:1], dtype), random(shape[1:], dtype)
    out = torch.empty_like(c)
    arguments = {"self": c, "vec1": a, "vec2": b, "beta": 0.5, "alpha": 2, "out": out}
    return Work("aclnnAddr", arguments, lambda: torch.addr(c, a, b, beta=0.5, alpha=2, out=out))


@benchmark("einsum", shapes=((4, 128, 8, 64),), dtypes=F32)
def einsum(shape: Shape, dtype: torch.dtype) -> Work:
    equation, tensors = "bqhd,bkhd->bhqk", [random(shape, dtype), random(shape, dtype)]
    out = torch.einsum(equation, *tensors).contiguous()
    arguments = {"tensors": tensors, "equation": equation, "out": out}
    flops = 2 * math.prod(shape) * shape[1]
    return Work("aclnnEinsum", arguments, lambda: torch.einsum(equation, *tensors), flops=flops)
