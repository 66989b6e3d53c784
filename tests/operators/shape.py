import math

import torch
from torch.nn import functional

from tests.harness import ALL_FLOATS, COMPLEX, Out, Refusal, entry
from tests.operators.moving import (
    COMBINED,
    MOVABLE,
    fill_value,
    in_place,
    moving_entry,
)

DEEP = (2, 1, 3, 2, 1, 2, 3, 2)
aten = torch.ops.aten


def table(names, *rows):
    """Each row is the shape of self, and then the named arguments."""

    def samples(g, dtype):
        for shape, *values in rows:
            yield {"self": g.tensor(shape, dtype), **dict(zip(names.split(), values, strict=True))}

    return samples


def with_value(samples):
    def extended(g, dtype):
        for sample in samples(g, dtype):
            yield sample | {"value": fill_value(g, dtype)}

    return extended


# ---- Rearranging ----

moving_entry(
    "aclnnPermute",
    torch.permute,
    table(
        "dims",
        ((3, 5), [1, 0]),
        ((), []),
        ((4, 0, 3), [2, 0, 1]),
        (DEEP, [7, 0, -2, 1, 5, 2, 4, 3]),
        ((3, 70, 37), [-1, 0, 1]),
    ),
    MOVABLE,
    needs_no_workspace=True,
    refusals=[
        Refusal("names dimension 1 twice", {"dims": [1, -1]}),
        Refusal("dims has 1 entries", {"dims": [0]}),
    ],
)
moving_entry(
    "aclnnSlice",
    # A copy, since PyTorch cannot take the real part of a view with the longest step here.
    lambda *it: aten.slice(*it).clone(memory_format=torch.contiguous_format),
    table(
        "dim start end step",
        ((3, 5), 1, 1, 4, 2),
        ((3, 5), 0, 2, 1, 1),
        ((4, 0, 3), -1, 1, 2, 1),
        ((67, 3), 0, -100, 2**63 - 1, 7),
        ((9,), 0, 3, 9, 2**62),
        ((3, 70, 37), -1, -30, -2, 1),
    ),
    MOVABLE,
    needs_no_workspace=True,
    refusals=[Refusal("step is 0", {"step": 0}), Refusal("dim is 2", {"dim": 2})],
)
moving_entry(
    "aclnnFlatten",
    lambda x, axis: x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:])),
    table("axis", ((3, 5), 1), ((), 0), ((4, 0, 3), 1), (DEEP, 8), ((3, 7, 37), -1)),
    MOVABLE,
    refusals=[Refusal("axis is 3", {"axis": 3})],
)
moving_entry(
    "aclnnFlip",
    torch.flip,
    table(
        "dims",
        ((3, 5), [0]),
        ((), [0]),
        ((3, 5), []),
        ((4, 0, 3), [0, 1]),
        (DEEP, [0, 1, 5, -1]),
        ((5, 131), [0, 1]),
        ((3, 70, 137), [-1]),
    ),
    MOVABLE,
    needs_no_workspace=True,
    refusals=[Refusal("names dimension 0 twice", {"dims": [0, -2]})],
)
moving_entry(
    "aclnnRoll",
    torch.roll,
    table(
        "shifts dims",
        ((3, 5), [2], [1]),
        ((), [1], []),
        ((4, 0, 3), [1], [1]),
        ((3, 5), [-1007], []),
        ((3, 5), [1, 1, 5], [0, -2, 1]),
        (DEEP, [1, 1, -1, 4], [0, 1, 2, 6]),
        ((3, 70, 37), [1, -9, 36], [0, 1, 2]),
    ),
    MOVABLE,
    refusals=[Refusal("shifts has 2 entries, but must have 1", {"shifts": [1, 1]})],
)


def unfold_samples(g, dtype):
    for shape, dim, size, step in (
        ((3, 7), 1, 3, 2),
        ((), 0, 1, 1),
        ((0, 4), 1, 2, 1),
        ((5,), 0, 0, 2),
        ((11, 3), 0, 2, 4),
        ((2, 20, 3), -2, 18, 1),
        ((6, 131), 1, 9, 2),
    ):
        windows = torch.empty(shape).unfold(dim, size, step).shape
        arguments = {"inputSizes": list(shape), "dim": dim, "size": size, "step": step}
        yield {"gradOutput": g.tensor(windows, dtype), **arguments}


entry(
    "aclnnUnfoldGrad",
    aten.unfold_backward,
    unfold_samples,
    COMBINED,
    refused_dtypes=(),
    refusals=[
        Refusal("size is 8", {"size": 8}),
        Refusal(r"gradOutput is \[3, 3, 3\]", {"step": 1}),
    ],
)

# ---- Padding ----

moving_entry(
    "aclnnConstantPadNd",
    torch.constant_pad_nd,
    with_value(
        table(
            "pad",
            ((3, 5), [1, 2]),
            ((), []),
            ((4, 0, 3), [0, 1, 2, 1]),
            ((3, 5), [-5, 2]),
            ((3, 5), [-2, -3]),
            ((3, 5), [2, -1, -1, 3]),
            (DEEP, [1, 0] * 8),
            ((3, 70, 37), [1, 40, 2, 2]),
        )
    ),
    needs_no_workspace=True,
    refusals=[
        Refusal("pad has 3 entries", {"pad": [1, 1, 1]}),
        Refusal("does not suit dimension 1", {"pad": [-3, -3]}),
        Refusal("value is complex", {"value": 1j}),
    ],
)

PADDINGS = {
    1: (((3, 5), [2, 4]), ((0, 2, 3), [1, 0]), ((2, 3, 9), [-2, 8]), ((5, 131), [70, -3])),
    2: (((2, 3, 5), [2, 4, 1, 0]), ((2, 1, 4, 6), [3, -4, -1, 2]), ((2, 3, 20, 37), [1, 1, 3, 3])),
    3: (((2, 3, 4, 5), [2, 4, 1, 0, 2, 2]), ((2, 1, 3, 4, 19), [0, 0, 3, -1, 1, 1])),
}


def pad_entries(name, mode, dims):
    samples = table("padding", *PADDINGS[dims])

    def forward(x, padding):
        if x.dtype == torch.bool:
            return forward(x.byte(), padding).bool()
        return functional.pad(x, padding, mode)

    def backward(gradient, x, padding):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(forward(x, padding), x, gradient)

    def backward_samples(g, dtype):
        for sample in samples(g, dtype):
            yield sample | {"gradOutput": g.tensor(forward(*sample.values()).shape, dtype)}

    refusals = [Refusal("padding has 8 entries", {"padding": [0] * 8})]
    if mode == "reflect":
        refusals.append(Refusal("does not suit dimension", {"padding": [5] + [0] * (2 * dims - 1)}))
    moving_entry(name, forward, samples, refusals=refusals, needs_no_workspace=True)
    entry(f"{name}Backward", backward, backward_samples, ALL_FLOATS + COMPLEX, refusals=refusals)


for count in PADDINGS:
    pad_entries(f"aclnnReflectionPad{count}d", "reflect", count)
    pad_entries(f"aclnnReplicationPad{count}d", "replicate", count)

# ---- Joining and splitting ----


def lists(*rows):
    def samples(g, dtype):
        for shapes, dim in rows:
            yield {"tensors": [g.tensor(it, dtype) for it in shapes], "dim": dim}
        if dtype == torch.float32:
            mixed = torch.bool, torch.int32, torch.float16, dtype
            yield {"tensors": [g.tensor((2, 3), it) for it in mixed], "dim": 1}

    return samples


def low_bits(dim):
    return (dim + 2**31) % 2**32 - 2**31


NOT_JOINABLE = [
    Refusal("tensors is empty", {"tensors": []}),
    Refusal(r"tensors\[1\] is \[2, 4\]", {"tensors": [torch.ones(3, 5), torch.ones(2, 4)]}),
    Refusal("cannot be cast", {"out": Out(torch.int32, (1,))}),
]
moving_entry(
    "aclnnCat",
    lambda tensors, dim: torch.cat(tensors, low_bits(dim)),
    lists(
        ([(3, 5), (2, 5)], 0),
        ([(3, 5)], 2**32 - 1),
        ([(0,), (0,)], 0),
        ([(0,), (2, 0), (2, 3), (0,)], 1),
        ([(4, 1)] * 70, -1),
        ([DEEP, DEEP], 4),
        ([(3, 70, 37), (3, 70, 2), (3, 70, 64)], 2),
    ),
    MOVABLE,
    needs_no_workspace=True,
    refusals=NOT_JOINABLE,
)
moving_entry(
    "aclnnStack",
    torch.stack,
    lists(([(3, 5)] * 2, 0), ([()] * 3, -1), ([(4, 0)] * 2, 1), ([(70, 37)] * 3, 2)),
    MOVABLE,
    needs_no_workspace=True,
    refusals=[*NOT_JOINABLE, Refusal("dim is 3", {"dim": 3})],
)


def chunk_samples(g, dtype):
    for shapes, dim, chunks in (
        ([(3, 5), (4,)], 0, 2),
        ([(1,), (2, 3), (9, 2, 2)], 0, 4),
        ([(2, 3, 5), (2, 7)], 1, 3),
        ([(70, 37), (64, 3)], 0, 8),
    ):
        yield {"tensors": [g.tensor(it, dtype) for it in shapes], "dim": dim, "numChunks": chunks}


moving_entry(
    "aclnnChunkCat",
    torch._chunk_cat,
    chunk_samples,
    refusals=[Refusal("numChunks is 0", {"numChunks": 0})],
)
moving_entry(
    "aclnnSplitWithSize",
    lambda x, sizes, dim: list(x.split_with_sizes(sizes, dim)),
    table(
        "splitSizes dim",
        ((3, 5), [2, 3], 1),
        ((4, 0, 3), [1, 0, 3], 0),
        ((3, 70, 37), [1, 30, 0, 6], -1),
    ),
    MOVABLE,
    needs_no_workspace=True,
    refusals=[Refusal("does not divide the 5 positions", {"splitSizes": [2, 4]})],
)

# ---- Repeating ----

moving_entry(
    "aclnnRepeat",
    torch.Tensor.repeat,
    table(
        "repeats",
        ((3, 5), [2, 3]),
        ((), []),
        ((), [3]),
        ((3, 5), [2, 0, 1]),
        ((2, 2, 3, 2, 2), [2, 3, 2, 2, 2]),
        ((5, 131), [3, 7, 2]),
    ),
    MOVABLE,
    needs_no_workspace=True,
    refusals=[
        Refusal("repeats has 1 entries", {"repeats": [2]}),
        Refusal("an entry of repeats is -1", {"repeats": [-1, 1]}),
    ],
)
moving_entry(
    "aclnnChannelShuffle",
    lambda x, groups: x.unflatten(1, (groups, -1)).transpose(1, 2).flatten(1, 2),
    table(
        "groups", ((2, 6, 5), 2), ((0, 4, 3), 4), ((2, 4, 2, 2, 2, 2, 2, 2), 2), ((2, 12, 9, 7), 3)
    ),
    MOVABLE,
    needs_no_workspace=True,
    refusals=[Refusal("groups is 4, which does not divide", {"groups": 4})],
)

INTERLEAVED = ((3, 5), 1), ((4, 0, 3), 0), ((4, 0, 3), 1), ((2,) * 8, 3), ((5, 131), -1)


def interleave_samples(counts, with_dim):
    def samples(g, dtype):
        for shape, dim in INTERLEAVED + (() if with_dim else (((), 0),)):
            extent = shape[dim] if with_dim else math.prod(shape)
            repeats = counts(g, extent)
            yield {
                "self": g.tensor(shape, dtype),
                "repeats": repeats,
                "outputSize": int((torch.ones(extent, dtype=torch.int64) * repeats).sum()),
                **({"dim": dim} if with_dim else {}),
            }

    return samples


def one_count(g, extent):
    return g.rng.choice([2, 3, 0] if extent != 15 else [2])


def many_counts(g, extent):
    shape = g.rng.choice([(extent,), (extent,), (1,), ()])
    return g.tensor(shape, g.rng.choice([torch.int32, torch.int64]), 0, 3)


for name, counts in ("aclnnRepeatInterleaveInt", one_count), ("aclnnRepeatInterleave", many_counts):
    moving_entry(
        name,
        lambda x, repeats, _: x.repeat_interleave(repeats),
        interleave_samples(counts, False),
        MOVABLE,
    )
    moving_entry(
        f"{name}WithDim",
        lambda x, repeats, dim, _: x.repeat_interleave(repeats, dim),
        interleave_samples(counts, True),
        MOVABLE,
        refusals=[Refusal("dim is 2", {"dim": 2})],
    )


def position_samples(g, dtype):
    for length in 5, 0, 1, 300:
        repeats = g.tensor((length,), dtype, 0, 4)
        yield {"repeats": repeats, "outputSize": int(repeats.sum())}


entry(
    "aclnnRepeatInterleaveTensor",
    lambda repeats, _: torch.repeat_interleave(repeats),
    position_samples,
    (torch.int64, torch.int32),
)


def interleave_gradient_samples(g, dtype):
    for shape, dim in ((3, 5), 1), ((4, 0), 0), ((40, 131), 0), ((5, 131), -1):
        repeats = g.tensor((shape[dim],), torch.int64, 0, 3)
        repeated = torch.empty(shape).repeat_interleave(repeats, dim)
        yield {"gradOutput": g.tensor(repeated.shape, dtype), "repeats": repeats, "dim": dim}


entry(
    "aclnnRepeatInterleaveGrad",
    lambda gradient, repeats, dim: torch.stack(
        [it.sum(dim) for it in gradient.split(repeats.tolist(), dim)], dim
    ),
    interleave_gradient_samples,
    ALL_FLOATS + COMPLEX,
)

# ---- Triangles and diagonals ----

TRIANGLES = table(
    "diagonal",
    ((3, 5), 0),
    ((4, 0, 3), 0),
    ((5, 1), -2),
    ((3, 5), 2**40),
    ((3, 5), -(2**40)),
    (DEEP, 1),
    ((3, 70, 37), -9),
    ((70, 1100), 500),
)
for name, reference in ("Triu", torch.triu), ("Tril", torch.tril):
    vector = torch.ones(3)
    moving_entry(
        f"aclnn{name}", reference, TRIANGLES, refusals=[Refusal("rank 2 to 8", {"self": vector})]
    )
    moving_entry(f"aclnnInplace{name}", reference, in_place(TRIANGLES))

moving_entry(
    "aclnnDiag",
    torch.diag,
    table("diagonal", ((3, 5), 1), ((3, 5), -2), ((3, 5), 7), ((0,), 2), ((4,), -1), ((67,), 3)),
    needs_no_workspace=True,
    refusals=[Refusal("rank 1 to 2", {"self": torch.ones(2, 2, 2)})],
)
moving_entry(
    "aclnnInplaceFillDiagonal",
    torch.Tensor.fill_diagonal_,
    in_place(
        with_value(
            table(
                "wrap",
                ((3, 5), False),
                ((0, 3), True),
                ((3, 3, 3), False),
                ((7, 3), False),
                *(((rows, 3), True) for rows in (2, 4, 5, 8, 15)),
                ((6, 1), True),
            )
        )
    ),
    needs_no_workspace=True,
    refusals=[Refusal("all extents must be equal", {"selfRef": torch.ones(2, 2, 3)})],
)
moving_entry(
    "aclnnNpuFormatCast",
    lambda x: x,
    lambda g, dtype: ({"src": g.tensor(it, dtype)} for it in ((3, 5), (), (0,), (3, 70, 37))),
    MOVABLE,
    needs_no_workspace=True,
)
