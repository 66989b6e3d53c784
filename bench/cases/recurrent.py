from typing import Any

import torch

from bench.registry import Setup, Shape, Work, benchmark, random

FP32 = (torch.float32,)
SEQUENCES: Shape = (32, 32, 256)  # times, sequences, and both inputs and hidden units
# The number of gates, and the lists that training keeps.
NETWORKS = {
    "LSTM": (4, ("i", "j", "f", "o", "h", "c", "tanhC")),
    "GRU": (3, ("r", "z", "n", "hn", "h")),
}


def options(train: bool) -> dict[str, Any]:
    """In PyTorch's order."""
    first = {"hasBiases": True, "numLayers": 1, "dropout": 0.0, "train": train}
    return first | {"bidirectional": False, "batchFirst": False}


def inputs(name: str, shape: Shape, dtype: torch.dtype) -> dict[str, Any]:
    _, batch, width = shape
    rows = NETWORKS[name][0] * width
    shapes: list[Shape] = [(rows, width), (rows, width), (rows,), (rows,)]
    h, c = (random((1, batch, width), dtype, -1, 1) for _ in range(2))
    return {
        "input": random(shape, dtype, -1, 1),
        "hx": [h, c] if name == "LSTM" else h,
        "params": [random(it, dtype, -0.1, 0.1) for it in shapes],
    }


def forward(name: str) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        given = inputs(name, shape, dtype) | options(train=False)
        theirs = getattr(torch, name.lower())
        outputs = dict(zip(("output", "hy", "cy"), theirs(*given.values()), strict=False))
        lists: dict[str, Any] = {f"{it}Out": [] for it in NETWORKS[name][1]}
        arguments = given | outputs | lists | {"batchSizes": None}
        return Work(f"aclnn{name}", arguments, lambda: theirs(*given.values()))

    return setup


def backward(name: str, operator: str) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        given = inputs(name, shape, dtype) | options(train=True)
        states = given["hx"] if name == "LSTM" else [given["hx"]]
        leaves = [it.requires_grad_() for it in (given["input"], *states, *given["params"])]
        results = getattr(torch, name.lower())(*given.values())
        gradients = [random(it.shape, dtype, -1, 1) for it in results]

        arguments = given | {"batchSizes": None, "outputMask": None}
        arguments |= dict(zip(("dy", "dh", "dc"), gradients, strict=False))
        arguments |= {it: [random(shape, dtype, 0.1, 0.9)] for it in NETWORKS[name][1]}
        arguments |= {"dxOut": given["input"], "dparamsOut": given["params"]}
        arguments |= dict(zip(("dhPrevOut", "dcPrevOut"), states, strict=False))
        return Work(
            operator,
            arguments,
            lambda: torch.autograd.grad(results, leaves, gradients, retain_graph=True),
        )

    return setup


for name, operator in ("LSTM", "aclnnLstmBackward"), ("GRU", "aclnnGRUBackward"):
    benchmark(name.lower(), shapes=(SEQUENCES,), dtypes=FP32)(forward(name))
    benchmark(f"{name.lower()} backward", shapes=(SEQUENCES,), dtypes=FP32)(
        backward(name, operator)
    )


@benchmark("lstm cell", shapes=((64, 512),), dtypes=FP32)
def cell(shape: Shape, dtype: torch.dtype) -> Work:
    """PyTorch has no fused cell on the CPU, and composes it like this."""
    first, second, gates = (random((shape[0], 4 * shape[1]), dtype) for _ in range(3))
    cx, hy, cy = (random(shape, dtype) for _ in range(3))
    i, f, j, o = gates.chunk(4, 1)

    def theirs() -> None:
        torch.add(first, second, out=gates)
        torch.mul(f.sigmoid_(), cx, out=cy).addcmul_(i.sigmoid_(), j.tanh_())
        torch.tanh(cy, out=hy).mul_(o.sigmoid_())

    given = {"inputGates": first, "hiddenGates": second, "cx": cx}
    outputs = {"hyOut": hy, "cyOut": cy, "storageOut": gates}
    biases = {"inputBias": None, "hiddenBias": None}
    return Work("aclnnThnnFusedLstmCell", {**given, **biases, **outputs}, theirs)
