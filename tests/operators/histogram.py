import torch

from tests.harness import ALL_FLOATS, EXACT, HALVES, INTS, Refusal, entry


def bincount_samples(g, dtype):
    for count, top, least in (15, 4, 40), (0, 0, 3), (1, 0, 0), (1500, 100, 7), (70001, 9, 0):
        x = g.tensor((count,), dtype, 0, top)
        yield {"self": x, "weights": None, "minLength": least}
        if count:
            weights = g.tensor((count,), g.rng.choice([*ALL_FLOATS, torch.int32]), 0, 3)
            yield {"self": x, "weights": weights, "minLength": least}


entry(
    "aclnnBincount",
    torch.bincount,
    bincount_samples,
    INTS,
    caller_sizes_output=True,
    refusals=[
        Refusal(r"out is \[40\], but minLength is 41", {"minLength": 41}),
        Refusal("minLength is -1, but must be at least 0", {"minLength": -1}),
        Refusal(r"weights is \[3\], but self is \[15\]", {"weights": torch.zeros(3)}),
        Refusal("must have rank 1", {"self": torch.zeros(2, 2, dtype=torch.int32)}),
    ],
)


def histc(x, bins, low, high):
    """PyTorch counts in the dtype itself, where halves soon stop growing; and has no integers."""
    wide = (
        torch.float32 if x.dtype in HALVES else x.dtype if x.is_floating_point() else torch.double
    )
    counts = x.to(wide).histc(bins, low, high)
    return counts.to(x.dtype if x.is_floating_point() else torch.int64)


def histc_samples(g, dtype):
    for shape, bins, low, high in (
        ((3, 5), 4, -2, 5),
        ((0,), 3, 0, 0),
        ((), 4, 0, 0),
        ((67, 31), 1, 0, 0),
        ((67, 31), 100, 3, 3),
        ((67, 31), 30, -0.3, 2.7),
        ((3, 23001), 37, -7, 7.5),
    ):
        yield {"self": g.tensor(shape, dtype, -9, 9), "bins": bins, "min": low, "max": high}
    edges = torch.linspace(0, 7, 71).to(dtype)
    yield {"self": edges, "bins": 70, "min": 0, "max": 7}
    yield {"self": g.specials(dtype), "bins": 8, "min": -2, "max": 2}


entry(
    "aclnnHistc",
    histc,
    histc_samples,
    ALL_FLOATS + INTS,
    accuracy=EXACT,
    refusals=[
        Refusal("bins is 0, but must be 1 to", {"bins": 0}),
        Refusal("min is 6 and max is 5, but they must be finite and in order", {"min": 6}),
        Refusal("max is inf, but they must be finite", {"max": float("inf")}),
    ],
)
