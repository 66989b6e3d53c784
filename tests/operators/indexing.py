"""Gathers and scatters."""

import torch

from tests.harness import STANDARD, Refusal
from tests.operators.moving import (
    MOVABLE,
    fill_value,
    float_index,
    in_place,
    indices,
    moving_entry,
    summing_entry,
    terms,
)

BAD_DIM = Refusal("dim is 2", {"dim": 2})
SKIP = None

# ---- Gathering ----

# A table's shape, a dimension and a number of indices. The rows have every kind of length.
SLICES = (
    ((3, 5), 0, 4),
    ((3, 5), 1, 0),
    ((4, 0, 3), 0, 2),
    ((7,), 0, 1),
    ((2, 1, 3, 2, 1, 2, 3, 2), 2, 4),
    *(((9, width), 0, 13) for width in (2, 3, 7, 20, 300)),
    ((3, 70, 37), -2, 50),
    ((40, 263), 1, 700),
    ((50, 400), 0, 250),
)


def select_samples(g, dtype):
    for shape, dim, count in SLICES:
        yield {
            "self": g.tensor(shape, dtype),
            "dim": dim,
            "index": indices(g, (count,), shape[dim]),
        }
    yield {"self": g.tensor((), dtype), "dim": 0, "index": indices(g, (1,), 1)}
    yield {"self": g.tensor((3, 5), dtype), "dim": 1, "index": indices(g, (), 5)}


def take_slices_samples(g, dtype):
    for shape, dim, chosen in ((3, 5), 0, (2, 2)), ((3, 5), -1, ()), ((4, 9, 37), 1, (3, 1, 20)):
        index = indices(g, chosen, shape[dim], negative=True)
        yield {"self": g.tensor(shape, dtype), "dim": dim, "index": index}


# A table's shape, a dimension and the index's shape.
ELEMENTS = (
    ((3, 5), 0, (4, 5)),
    ((), 0, ()),
    ((3, 5), 1, (3, 0)),
    ((6,), -1, (1100,)),
    ((3, 5), 1, (2, 9)),
    ((2, 1, 3, 2, 1, 2, 3, 2), 2, (2, 1, 5, 1, 1, 2, 2, 2)),
    ((40, 7, 3), 1, (40, 2, 3)),
    ((90, 263), 0, (97, 250)),
    ((97, 263), 1, (90, 300)),
)


def gather_samples(g, dtype):
    for shape, dim, chosen in ELEMENTS:
        index = indices(g, chosen, shape[dim] if shape else 1)
        yield {"self": g.tensor(shape, dtype), "dim": dim, "index": index}


def flat_samples(g, dtype):
    for shape, chosen in ((3, 5), (4,)), ((), ()), ((2,), (0, 3)), ((3, 70, 37), (30, 40)):
        x = terms(g, shape, dtype)
        yield {"self": x, "index": indices(g, chosen, x.numel(), negative=True)}


def embedding_samples(g, dtype):
    for shape, chosen in ((3, 5), (4,)), ((3, 5), ()), ((3, 0), (2,)), ((50, 131), (3, 1, 70)):
        yield {"weight": g.tensor(shape, dtype), "indices": indices(g, chosen, shape[0])}


moving_entry(
    "aclnnIndexSelect",
    torch.index_select,
    select_samples,
    MOVABLE,
    needs_no_workspace=True,
    refusals=[
        BAD_DIM,
        float_index(4),
        Refusal("must have rank 0 to 1", {"index": torch.zeros(2, 2, dtype=torch.int64)}),
        Refusal("no entry of index can be in range", {"self": torch.zeros(0, 5)}),
    ],
)
moving_entry(
    "aclnnGatherV2",
    lambda x, dim, index: x[(slice(None),) * (dim % x.dim()) + (index.long(),)],
    take_slices_samples,
    MOVABLE,
    needs_no_workspace=True,
    refusals=[
        BAD_DIM,
        Refusal("gives rank 9", {"index": torch.zeros((1,) * 8, dtype=torch.int64)}),
    ],
)
moving_entry(
    "aclnnGather",
    lambda x, dim, index: x.gather(dim, index.long()),
    gather_samples,
    MOVABLE,
    needs_no_workspace=True,
    refusals=[
        BAD_DIM,
        float_index(4, 5),
        Refusal("only in dimension 0", {"self": torch.ones(3, 4)}),
    ],
)
moving_entry("aclnnTake", lambda x, index: x.take(index.long()), flat_samples, MOVABLE)
moving_entry(
    "aclnnEmbedding",
    lambda weight, chosen: weight[chosen.long()],
    embedding_samples,
    MOVABLE,
    needs_no_workspace=True,
    refusals=[float_index(4, name="indices")],
)

# ---- Scattering elements ----


def scatter_samples(reductions=None, value=False, include_self=False):
    def samples(g, dtype):
        allowed = [
            it
            for it in reductions or [None]
            if not (dtype.is_complex and it in (3, 4)) and not (dtype == torch.bool and it == 5)
        ]
        for i, (shape, dim, chosen) in enumerate(ELEMENTS * (2 if include_self else 1)):
            index = indices(g, chosen, shape[dim] if shape else 1)
            sample = {"self": terms(g, shape, dtype), "dim": dim, "index": index}
            if value:
                sample["value"] = 1.125 if dtype.is_floating_point else 3 - 2 * dtype.is_complex
            else:
                sample["src"] = terms(g, [it + g.rng.randint(0, 1) for it in chosen], dtype)
            if reductions:
                sample["reduce"] = g.rng.choice(allowed) if i > 0 else 1
            if include_self:
                sample["includeSelf"] = i >= len(ELEMENTS)
            yield sample

    return samples


def scatter(x, dim, index, source, reduce=1, include_self=True):
    if not torch.is_tensor(source):
        source = torch.full(index.shape, source, dtype=x.dtype)
    if reduce == 0:
        return x.scatter(dim, index.long(), source)
    name = ("sum", "prod", "amax", "amin", "mean")[reduce - 1]
    return x.scatter_reduce(dim, index.long(), source, name, include_self=include_self)


for name, samples, codes in (
    ("Scatter", scatter_samples((0, 0, 1, 2)), 3),
    ("ScatterValue", scatter_samples((0, 1, 2), value=True), 3),
    ("ScatterReduce", scatter_samples(range(6), include_self=True), 6),
):
    refusals = [BAD_DIM, float_index(4, 5), Refusal(f"reduce is {codes}", {"reduce": codes})]
    summing_entry(f"aclnn{name}", scatter, samples, refusals=refusals)
    summing_entry(f"aclnnInplace{name}", scatter, in_place(samples), refusals=refusals)
summing_entry(
    "aclnnScatterAdd",
    scatter,
    scatter_samples(),
    refusals=[Refusal("which exceeds src", {"src": torch.ones(3, 5)})],
)


def put_samples(g, dtype):
    for accumulate in True, False:
        for sample in flat_samples(g, dtype):
            source = terms(g, (sample["index"].numel(),), dtype)
            yield sample | {"source": source, "accumulate": accumulate}


summing_entry(
    "aclnnInplacePut",
    lambda x, index, source, accumulate: x.put_(index.long(), source, accumulate),
    in_place(put_samples),
    refusals=[Refusal("as many elements", {"source": torch.ones(3)})],
)


def one_hot_samples(g, dtype):
    for shape, classes, axis in ((3, 5), 4, -1), ((), 3, 0), ((0,), 2, 1), ((4, 70), 37, 1):
        chosen = g.tensor(shape, g.rng.choice([torch.int32, torch.uint8]), 0, classes - 1)
        values = {"onValue": g.tensor((1,), dtype), "offValue": g.tensor((), dtype)}
        yield {"self": chosen, "numClasses": classes, "axis": axis, **values}


moving_entry(
    "aclnnOneHot",
    lambda x, classes, on, off, axis: torch.where(
        x.unsqueeze(-1) == torch.arange(classes), on[0], off
    ).movedim(-1, axis),
    one_hot_samples,
    refusals=[Refusal("axis is 3", {"axis": 3}), float_index(3, 5, name="self")],
)

# ---- Scattering slices ----


def slice_source_samples(g, dtype):
    for sample in select_samples(g, dtype):
        shape = torch.empty(sample["self"].shape).index_select(sample["dim"], sample["index"]).shape
        yield sample | {"source": g.tensor(shape, dtype)}


def index_add_samples(g, dtype):
    for sample in slice_source_samples(g, dtype):
        summed = {name: terms(g, sample[name].shape, dtype) for name in ("self", "source")}
        yield sample | summed | {"alpha": True if dtype == torch.bool else g.rng.choice([1, 2])}
    # So few that only they are widened.
    index = torch.tensor([7, 3, 7])
    few = {"index": index, "source": terms(g, (3, 5), dtype), "alpha": 1}
    yield {"self": terms(g, (40, 5), dtype), "dim": 0, **few}


def index_copy(x, dim, index, source):
    """PyTorch's own does not say which of equal indices wins."""
    rows, sources = (torch.atleast_1d(it).movedim(dim, 0) for it in (x, source))
    for row, position in zip(sources, index.reshape(-1).tolist(), strict=True):
        rows[position] = row
    return x


def index_fill_samples(as_list):
    def samples(g, dtype):
        for shape, dim, count in (*SLICES, ((), 0, 1)):
            index = indices(g, (min(count, 40),), shape[dim] if shape else 1, negative=True)
            yield {
                "self": g.tensor(shape, dtype),
                "dim": dim,
                "index": index.tolist() if as_list else index,
                "value": fill_value(g, dtype),
            }
        evens = torch.arange(64) // 2 * 2
        filled = {"index": evens.tolist() if as_list else evens, "value": 1}
        yield {"self": g.tensor((2, 64), dtype), "dim": 1, **filled}

    return samples


def index_fill(x, dim, index, value):
    return x.index_fill(dim, torch.as_tensor(index, dtype=torch.int64), value)


summing_entry(
    "aclnnIndexAdd",
    lambda x, dim, index, source, alpha: x.index_add(dim, index, source, alpha=alpha),
    index_add_samples,
    refusals=[BAD_DIM, Refusal(r"source is \[3, 5\]", {"source": torch.ones(3, 5)})],
)
OUT_OF_RANGE = Refusal(r"index\[1\] is 3, but must be -3 to 2", {"index": [0, 3]})
for name, reference, samples, dtypes, refusal in (
    ("IndexCopy", index_copy, slice_source_samples, MOVABLE, float_index(4)),
    ("IndexFill", index_fill, index_fill_samples(False), STANDARD, float_index(4)),
    ("IndexFillTensor", index_fill, index_fill_samples(True), STANDARD, OUT_OF_RANGE),
):
    options = {"needs_no_workspace": True, "refusals": [BAD_DIM, refusal]}
    moving_entry(f"aclnn{name}", reference, samples, dtypes, **options)
    moving_entry(f"aclnnInplace{name}", reference, in_place(samples), dtypes, **options)

# ---- Advanced indexing ----

ADVANCED = (
    ((3, 5), [(4,)]),
    ((3, 5), [SKIP, (2, 3)]),
    ((3, 5), [(), ()]),
    ((3, 5), [(2, 0)]),
    ((4, 3, 5, 2), [SKIP, (6, 1), (7,)]),
    ((4, 3, 5, 2), [SKIP, (6,), SKIP, (2, 1)]),
    ((2, 3, 2, 3, 2, 3, 2, 3), [(9,)] * 8),
    ((20, 30, 37), [(40, 1), (1, 30)]),
    ((70, 90), [(3000,), (3000,)]),
)


def advanced_samples(g, dtype):
    for shape, members in ADVANCED:
        chosen = [
            torch.empty(0, dtype=dtype) if it is SKIP else indices(g, it, extent, negative=True)
            for it, extent in zip(members, shape, strict=False)
        ]
        yield {"self": terms(g, shape, dtype), "indices": chosen}


def as_key(chosen):
    return tuple(slice(None) if it.shape == (0,) else it.long() for it in chosen)


def index_put_samples(g, dtype):
    for accumulate in True, False:
        for sample in advanced_samples(g, dtype):
            shape = sample["self"][as_key(sample["indices"])].shape
            shape = g.rng.choice([shape, shape, shape[-1:], (), (1, *shape[-7:])])
            yield sample | {
                "values": terms(g, shape, dtype),
                "accumulate": accumulate,
                "unsafe": False,
            }


def index_put(x, chosen, values, accumulate, _unsafe):
    """In row-major order, which PyTorch's own does not promise."""
    positions = torch.arange(x.numel()).reshape(x.shape)[as_key(chosen)]
    values = values.expand(1, *positions.shape).flatten()
    return scatter(x.flatten(), 0, positions.flatten(), values, int(accumulate)).reshape(x.shape)


ONE, TWO = torch.zeros(3, dtype=torch.int64), torch.zeros(2, dtype=torch.int64)
BAD_INDICES = [
    Refusal("indices has 3 members", {"indices": [ONE] * 3}),
    Refusal("does not broadcast with the indices before it", {"indices": [ONE, TWO]}),
    Refusal(r"indices\[0\] is bool", {"indices": [ONE.bool()]}),
]
moving_entry(
    "aclnnIndex",
    lambda x, chosen: x[as_key(chosen)],
    advanced_samples,
    MOVABLE,
    needs_no_workspace=True,
    refusals=BAD_INDICES,
)
summing_entry(
    "aclnnIndexPutImpl",
    index_put,
    in_place(index_put_samples),
    refusals=[
        *BAD_INDICES,
        Refusal("does not broadcast to the selection", {"values": torch.ones(2)}),
    ],
)
