"""python -m bench.graph times six fused elementwise nodes against the six calls they replace."""

import argparse
import functools
import os
import statistics
from collections.abc import Callable
from ctypes import byref, c_float, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import torch

from tests.graph.builder import Graph, RawTensor, Receiver, raw_tensor
from tests.harness.dtypes import ACL_DTYPES
from tests.harness.library import HOST_TO_DEVICE, Library

from .measure import take_turns, time_python
from .registry import FLOATS, LARGE, SMALL, Shape, random

TARGET = 2.5  # at LARGE
# Each node, its aclnn operator and PyTorch's function, and its second input.
CHAIN: list[tuple[str, str, Callable[..., object], int | None]] = [
    ("Add", "aclnnAdd", torch.add, 1),
    ("Mul", "aclnnMul", torch.mul, 0),
    ("Relu", "aclnnRelu", functools.partial(torch.clamp, min=0), None),
    ("Sub", "aclnnSub", torch.sub, 1),
    ("Abs", "aclnnAbs", torch.abs, None),
    ("Maximum", "aclnnMaximum", torch.maximum, 0),
]
Side = Callable[[], None]


def fused(library: Any, graph: Any, inputs: list[torch.Tensor]) -> Side:
    sources = [graph.data() for _ in inputs]
    node = sources[0]
    for kind, _, _, second in CHAIN:
        node = graph.add(kind, node, None if second is None else sources[second])
    graph.finish(node)
    raw = (RawTensor * 2)(*map(raw_tensor, inputs))
    drop = Receiver(lambda it, _: library.c.foothill_tensor_release(c_void_p(it.contents.owner)))
    arguments = graph.session, graph.id, raw, c_size_t(2), drop, None
    return lambda: library.call("foothill_session_run", *arguments)


def eager(library: Any, inputs: list[torch.Tensor], blocks: list[c_void_p]) -> Side:
    def upload(tensor: torch.Tensor) -> c_void_p:
        blocks.append(library.malloc(tensor.nbytes))
        library.copy(blocks[-1], c_void_p(tensor.data_ptr()), tensor.nbytes, HOST_TO_DEVICE)
        shape, one = (c_int64 * 1)(tensor.numel()), c_uint64(1)
        layout = shape, one, ACL_DTYPES[tensor.dtype], None, c_int64(0), 2, shape, one
        made: c_void_p = library.create("Tensor", *layout, blocks[-1])
        return made

    sources, results = [upload(it) for it in inputs], [upload(it) for it in inputs]
    alpha = library.create("Scalar", byref(c_float(1)), 0)

    def run() -> None:
        size, executor, last = c_uint64(), c_void_p(), sources[0]
        for index, (kind, name, _, second) in enumerate(CHAIN):
            operands = [last] if second is None else [last, sources[second]]
            operands += [alpha] if kind in ("Add", "Sub") else []
            last = results[index % 2]
            library.call(f"{name}GetWorkspaceSize", *operands, last, byref(size), byref(executor))
            library.call(name, None, size, executor, library.stream)
        library.call("aclrtSynchronizeStream", library.stream)

    return run


def pytorch(inputs: list[torch.Tensor]) -> Side:
    results = [torch.empty_like(it) for it in inputs]

    def run() -> None:
        last = inputs[0]
        for index, (_, _, function, second) in enumerate(CHAIN):
            operands = [last] if second is None else [last, inputs[second]]
            function(*operands, out=(last := results[index % 2]))

    return run


def measure(library: Any, shape: Shape, dtype: torch.dtype, rounds: int) -> list[float]:
    inputs = [random(shape, dtype) for _ in range(2)]
    blocks: list[c_void_p] = []
    with Graph(library) as graph:
        sides = fused(library, graph, inputs), eager(library, inputs, blocks), pytorch(inputs)
        times = take_turns([functools.partial(time_python, it) for it in sides], rounds)
    for block in blocks:
        library.free(block)
    return [statistics.median(it) for it in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    library = Library(threads=options.threads, strict=0)
    print(f"{'':30}{'graph µs':>10}{'calls µs':>10}{'ratio':>7}{'torch µs':>10}{'ratio':>7}")
    for shape in SMALL, LARGE:
        for dtype in FLOATS:
            graph, calls, theirs = (
                it * 1e6 for it in measure(library, shape, dtype, options.rounds)
            )
            label = f"chain {str(dtype).removeprefix('torch.')} {shape[0]}x{shape[1]}"
            verdict = "  SHORT" if shape == LARGE and calls / graph < TARGET else ""
            print(
                f"{label:30}{graph:10.0f}{calls:10.0f}{calls / graph:7.2f}"
                f"{theirs:10.0f}{theirs / graph:7.2f}{verdict}",
                flush=True,
            )


main()
