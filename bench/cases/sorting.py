import torch

from bench.registry import SMALL, Shape, Work, benchmark, random

BOTH = (torch.float32, torch.bfloat16)
FP32 = (torch.float32,)


def elements(shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    return random(shape, dtype) if dtype.is_floating_point else torch.randint(100000, shape)


def outputs(results: tuple[torch.Tensor, ...]) -> dict[str, torch.Tensor]:
    return dict(zip(("valuesOut", "indicesOut"), results, strict=True))


@benchmark("sort", shapes=[(128, 1024), (4096, 33), (200000,)], dtypes=(*BOTH, torch.int64))
def sort(shape: Shape, dtype: torch.dtype) -> Work:
    x = elements(shape, dtype)
    out = tuple(x.sort())
    arguments = {"self": x, "stable": False, "dim": -1, "descending": False, **outputs(out)}
    return Work("aclnnSort", arguments, lambda: torch.sort(x, out=out))


@benchmark(
    "topk", shapes=[(1, 151936, 50), (256, 1000, 5), (2048, 64, 8)], dtypes=(*BOTH, torch.int64)
)
def topk(shape: Shape, dtype: torch.dtype) -> Work:
    x, k = elements(shape[:2], dtype), shape[2]
    out = tuple(x.topk(k))
    arguments = {"self": x, "k": k, "dim": -1, "largest": True, "sorted": True, **outputs(out)}
    return Work("aclnnTopk", arguments, lambda: torch.topk(x, k, out=out))


@benchmark("kthvalue", shapes=[SMALL], dtypes=FP32)
def kthvalue(shape: Shape, dtype: torch.dtype) -> Work:
    x, k = random(shape, dtype), shape[1] // 3
    out = tuple(x.kthvalue(k))
    arguments = {"self": x, "k": k, "dim": -1, "keepDim": False, **outputs(out)}
    return Work("aclnnKthvalue", arguments, lambda: torch.kthvalue(x, k, out=out))


@benchmark("bucketize", shapes=[(100000, 1000)], dtypes=FP32)
def bucketize(shape: Shape, dtype: torch.dtype) -> Work:
    x, boundaries = random(shape[:1], dtype), random(shape[1:], dtype).sort().values
    out = torch.bucketize(x, boundaries)
    arguments = {"self": x, "boundaries": boundaries, "outInt32": False, "right": False, "out": out}
    return Work("aclnnBucketize", arguments, lambda: torch.bucketize(x, boundaries, out=out))


@benchmark("unique", shapes=[(200000,)], dtypes=[torch.int64])
def unique(shape: Shape, dtype: torch.dtype) -> Work:
    x = elements(shape, dtype)
    results = torch.unique(x, return_inverse=True, return_counts=True)
    options = {"sorted": True, "returnInverse": True, "returnCounts": True}
    named = dict(zip(("valuesOut", "inverseOut", "countsOut"), results, strict=True))
    return Work(
        "aclnnUnique2",
        {"self": x, **options, **named},
        lambda: torch.unique(x, return_inverse=True, return_counts=True),
    )


@benchmark("unique_consecutive", shapes=[(200000,)], dtypes=[torch.int64])
def unique_consecutive(shape: Shape, dtype: torch.dtype) -> Work:
    x = elements(shape, dtype).sort().values
    results = torch.unique_consecutive(x, return_inverse=True, return_counts=True)
    options = {"returnInverse": True, "returnCounts": True, "dim": 1000}
    named = dict(zip(("valuesOut", "inverseOut", "countsOut"), results, strict=True))
    return Work(
        "aclnnUniqueConsecutive",
        {"self": x, **options, **named},
        lambda: torch.unique_consecutive(x, return_inverse=True, return_counts=True),
    )
