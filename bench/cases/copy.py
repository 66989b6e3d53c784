import torch

from bench.registry import FLOATS, Shape, Work, benchmark, random


def cast(source: torch.Tensor, dtype: torch.dtype) -> Work:
    out = torch.empty(source.shape, dtype=dtype)
    return Work(
        "aclnnCast", {"self": source, "dtype": dtype, "out": out}, lambda: out.copy_(source)
    )


def copy(source: torch.Tensor) -> Work:
    out = torch.empty(source.shape, dtype=source.dtype)
    return Work("aclnnInplaceCopy", {"selfRef": out, "src": source}, lambda: out.copy_(source))


@benchmark("cast from float32 to", fp32=1, halves=1.2, dtypes=(*FLOATS, torch.int32, torch.int8))
def cast_from_float32(shape: Shape, dtype: torch.dtype) -> Work:
    return cast(random(shape, torch.float32), dtype)


@benchmark("cast to float32 from", halves=1.2, dtypes=(*FLOATS[1:], torch.int64, torch.bool))
def cast_to_float32(shape: Shape, dtype: torch.dtype) -> Work:
    return cast(random(shape, dtype), torch.float32)


@benchmark("transposed copy", fp32=4, halves=7)
def transposed_copy(shape: Shape, dtype: torch.dtype) -> Work:
    return copy(random(shape[::-1], dtype).t())


@benchmark("channels-first copy", shapes=[(8, 3, 224, 224), (8, 64, 56, 56)])
def channels_first_copy(shape: Shape, dtype: torch.dtype) -> Work:
    return copy(random(shape, dtype).contiguous(memory_format=torch.channels_last))
