import math

import torch
from torch.nn import functional

from bench.registry import ODD, SMALL, Shape, Work, benchmark, random

BOTH = (torch.float32, torch.bfloat16)
FP32 = (torch.float32,)
# A table's rows, a row's length, and the number of indices.
TABLES = [(32000, 768, 2048), (100000, 13, 50000)]
aten = torch.ops.aten


def table_and_indices(shape: Shape, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    return random(shape[:2], dtype), torch.randint(shape[0], shape[2:])


def selection(x: torch.Tensor, dim: int, index: torch.Tensor) -> Work:
    out = x.index_select(dim, index)
    arguments = {"self": x, "dim": dim, "index": index, "out": out}
    return Work(
        "aclnnIndexSelect",
        arguments,
        lambda: torch.index_select(x, dim, index, out=out),
        traffic=2 * out.nbytes + index.nbytes,
    )


@benchmark("index_select rows", shapes=[*TABLES, (4096, 576, 1)], dtypes=BOTH)
def select_rows(shape: Shape, dtype: torch.dtype) -> Work:
    table, index = table_and_indices(shape, dtype)
    return selection(table, 0, index)


@benchmark("index_select columns", shapes=[SMALL], dtypes=BOTH)
def select_columns(shape: Shape, dtype: torch.dtype) -> Work:
    return selection(random(shape, dtype), 1, torch.randint(shape[1], shape[1:]))


def element_rows(dim: int) -> None:
    @benchmark(f"gather dim {dim}", shapes=[SMALL, ODD], dtypes=FP32)
    def gather(shape: Shape, dtype: torch.dtype) -> Work:
        x, index, out = random(shape, dtype), torch.randint(shape[dim], shape), random(shape, dtype)
        arguments = {"self": x, "dim": dim, "index": index, "out": out}
        return Work("aclnnGather", arguments, lambda: torch.gather(x, dim, index, out=out))

    @benchmark(f"scatter dim {dim}", shapes=[SMALL], dtypes=FP32)
    def scatter(shape: Shape, dtype: torch.dtype) -> Work:
        x, index, src = random(shape, dtype), torch.randint(shape[dim], shape), random(shape, dtype)
        arguments = {"selfRef": x, "dim": dim, "index": index, "src": src, "reduce": 0}
        return Work("aclnnInplaceScatter", arguments, lambda: x.scatter_(dim, index, src))

    @benchmark(f"scatter_add dim {dim}", shapes=[SMALL], dtypes=BOTH)
    def scatter_add(shape: Shape, dtype: torch.dtype) -> Work:
        x, index, src = random(shape, dtype), torch.randint(shape[dim], shape), random(shape, dtype)
        arguments = {"selfRef": x, "dim": dim, "index": index, "src": src, "reduce": 1}
        return Work("aclnnInplaceScatter", arguments, lambda: x.scatter_add_(dim, index, src))


element_rows(0)
element_rows(1)


@benchmark("index_copy rows", shapes=[(4096, 768, 512)], dtypes=BOTH)
def index_copy(shape: Shape, dtype: torch.dtype) -> Work:
    table, index = table_and_indices(shape, dtype)
    source = table[index]
    arguments = {"selfRef": table, "dim": 0, "index": index, "source": source}
    return Work(
        "aclnnInplaceIndexCopy",
        arguments,
        lambda: table.index_copy_(0, index, source),
        traffic=2 * source.nbytes + index.nbytes,
    )


@benchmark("index_add rows", shapes=[(4096, 768, 2048), (10000, 13, 50000)], dtypes=BOTH)
def index_add(shape: Shape, dtype: torch.dtype) -> Work:
    table, index = table_and_indices(shape, dtype)
    source = table[index]
    arguments = {"self": table, "dim": 0, "index": index, "source": source, "alpha": 1}
    return Work(
        "aclnnIndexAdd",
        arguments | {"out": table},
        lambda: table.index_add_(0, index, source),
        sharing={"out": "self"},
        traffic=source.nbytes + min(source.nbytes, table.nbytes) + index.nbytes,
    )


def coordinates(shape: Shape) -> list[torch.Tensor]:
    return [torch.randint(extent, (math.prod(shape),)) for extent in shape]


@benchmark("index by coordinates", shapes=[SMALL], dtypes=FP32)
def advanced_index(shape: Shape, dtype: torch.dtype) -> Work:
    x, indices = random(shape, dtype), coordinates(shape)
    out = x[tuple(indices)]
    arguments = {"self": x, "indices": indices, "out": out}
    return Work("aclnnIndex", arguments, lambda: aten.index.Tensor_out(x, indices, out=out))


@benchmark("index_put by coordinates", shapes=[SMALL], dtypes=FP32)
def index_put(shape: Shape, dtype: torch.dtype) -> Work:
    x, indices = random(shape, dtype), coordinates(shape)
    values = x[tuple(indices)]
    arguments = {"selfRef": x, "indices": indices, "values": values}
    return Work(
        "aclnnIndexPutImpl",
        arguments | {"accumulate": False, "unsafe": False},
        lambda: x.index_put_(tuple(indices), values),
    )


@benchmark("embedding backward", shapes=[(8000, 768, 2048), (100000, 13, 50000)], dtypes=BOTH)
def embedding_backward(shape: Shape, dtype: torch.dtype) -> Work:
    out, indices = table_and_indices(shape, dtype)
    gradient = out[indices]
    options = {"numWeights": shape[0], "paddingIdx": -1, "scaleGradByFreq": False}
    return Work(
        "aclnnEmbeddingDenseBackward",
        {"gradOutput": gradient, "indices": indices, **options, "out": out},
        lambda: aten.embedding_dense_backward(gradient, indices, shape[0], -1, False),
    )


def bag_rows(name: str, mode: int) -> None:
    @benchmark(f"embedding_bag {name}", shapes=[(100000, 64, 40960)], dtypes=BOTH)
    def embedding_bag(shape: Shape, dtype: torch.dtype) -> Work:
        weight, indices = table_and_indices(shape, dtype)
        offsets = torch.arange(0, shape[2], 20)
        out = functional.embedding_bag(indices, weight, offsets, mode=name)
        arguments = {
            "weight": weight,
            "indices": indices,
            "offsets": offsets,
            "scaleGradByFreq": False,
            "mode": mode,
            "sparse": False,
            "perSampleWeights": None,
            "includeLastOffset": False,
            "paddingIdx": -1,
            "out": out,
            "offset2bag": indices if mode else indices[:0],
            "bagSize": offsets,
            "maxIndices": out.long() if mode else offsets,
        }
        return Work(
            "aclnnEmbeddingBag",
            arguments,
            lambda: torch.embedding_bag(weight, indices, offsets, mode=mode),
            traffic=len(indices) * weight[0].nbytes + indices.nbytes + out.nbytes,
        )


bag_rows("sum", 0)
bag_rows("max", 2)


@benchmark("masked_fill", shapes=[SMALL], dtypes=BOTH)
def masked_fill(shape: Shape, dtype: torch.dtype) -> Work:
    x, mask = random(shape, dtype), random(shape, torch.bool)
    arguments = {"selfRef": x, "mask": mask, "value": -1.0}
    return Work("aclnnInplaceMaskedFillScalar", arguments, lambda: x.masked_fill_(mask, -1.0))


@benchmark("masked_select", shapes=[SMALL], dtypes=FP32)
def masked_select(shape: Shape, dtype: torch.dtype) -> Work:
    x, mask = random(shape, dtype), random(shape, torch.bool)
    out = x[mask]
    arguments = {"self": x, "mask": mask, "out": out}
    return Work("aclnnMaskedSelect", arguments, lambda: torch.masked_select(x, mask, out=out))


@benchmark("masked_scatter", shapes=[SMALL], dtypes=FP32)
def masked_scatter(shape: Shape, dtype: torch.dtype) -> Work:
    x, mask, source = random(shape, dtype), random(shape, torch.bool), random(shape, dtype)
    arguments = {"selfRef": x, "mask": mask, "source": source}
    return Work("aclnnInplaceMaskedScatter", arguments, lambda: x.masked_scatter_(mask, source))


@benchmark("nonzero", shapes=[SMALL, (100000, 3)], dtypes=[torch.bool])
def nonzero(shape: Shape, dtype: torch.dtype) -> Work:
    x = random(shape, dtype)
    out = x.nonzero().contiguous()
    return Work("aclnnNonzero", {"self": x, "out": out}, lambda: torch.nonzero(x, out=out))


@benchmark("one_hot", shapes=[(2048, 100)], dtypes=[torch.int64])
def one_hot(shape: Shape, dtype: torch.dtype) -> Work:
    x, classes = torch.randint(shape[1], shape[:1]), shape[1]
    values = {"onValue": torch.ones(1, dtype=dtype), "offValue": torch.zeros(1, dtype=dtype)}
    arguments = {"self": x, "numClasses": classes, **values, "axis": -1}
    arguments["out"] = functional.one_hot(x, classes)
    return Work("aclnnOneHot", arguments, lambda: functional.one_hot(x, classes))
