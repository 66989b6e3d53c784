import torch

from bench.registry import Setup, Shape, Work, benchmark, random

SEQUENCES: Shape = (32, 32, 256)  # times, sequences, and both inputs and hidden units


def network(name: str, gates: int, lists: tuple[str, ...]) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        _, batch, width = shape
        x = random(shape, dtype, -1, 1)
        h, c, hy, cy = (random((1, batch, width), dtype, -1, 1) for _ in range(4))
        shapes: list[Shape] = [(gates * width, width)] * 2
        params = [random(it, dtype, -0.1, 0.1) for it in shapes + [(gates * width,)] * 2]
        hx = [h, c] if name == "LSTM" else h
        options = {
            "hasBiases": True,
            "numLayers": 1,
            "dropout": 0.0,
            "train": False,
            "bidirectional": False,
            "batchFirst": False,
        }
        arguments = {"input": x, "params": params, "hx": hx, "batchSizes": None, **options}
        arguments |= {"output": torch.empty_like(x), "hy": hy, "cy": cy}
        arguments |= {f"{it}Out": [] for it in lists}
        theirs = getattr(torch, name.lower())
        return Work(f"aclnn{name}", arguments, lambda: theirs(x, hx, params, *options.values()))

    return setup


for name, gates, lists in (
    ("LSTM", 4, ("i", "j", "f", "o", "h", "c", "tanhC")),
    ("GRU", 3, ("r", "z", "n", "hn", "h")),
):
    setup = network(name, gates, lists)
    benchmark(name.lower(), shapes=(SEQUENCES,), dtypes=(torch.float32,))(setup)
