import torch

from tests.harness import EXACT, REALS, WIDE_UNSIGNED, Out, Refusal, entry
from tests.harness.samples import FULL

SORTABLE = REALS + WIDE_UNSIGNED
BAD_DIM = Refusal("dim is 2", {"dim": 2})
# Each way of sorting: short rows side by side, by rank in one or several groups, by radix,
# and by all threads.
SLICES = (
    ((3, 5), 1),
    ((), 0),
    ((4, 0, 3), 0),
    ((4, 0, 3), 1),
    ((2, 1, 3, 2, 1, 2, 3, 2), 2),
    ((67, 3), 0),
    ((37, 2), 1),
    ((300, 16), 1),
    ((9, 27), -1),
    ((5, 128), 1),
    ((3, 300, 7), 1),
    ((2, 3001), 1),
)


def elements(g, shape, dtype):
    """Any values, or ones with many ties; both with special values among them."""
    x = g.tensor(shape, dtype) if g.rng.random() < 0.5 else g.tensor(shape, dtype, -9, 9)
    if dtype in WIDE_UNSIGNED:
        return x
    specials = g.specials(dtype)
    chosen = specials[torch.randint(len(specials), shape, generator=g.torch)]
    return torch.where(torch.rand(shape, generator=g.torch) < 0.1, chosen, x)


def slices(g, dtype):
    long = (((33000,), 0),) if FULL or dtype in (torch.float32, torch.int64) else ()
    for shape, dim in SLICES + long:
        yield elements(g, shape, dtype), dim, shape[dim] if shape else 1


def sort_samples(**others):
    def samples(g, dtype):
        for x, dim, _ in slices(g, dtype):
            yield {"self": x, "dim": dim, "descending": g.rng.random() < 0.5, **others}

    return samples


def topk_samples(g, dtype):
    for x, dim, length in slices(g, dtype):
        k = min(length, g.rng.choice([1, 2, 10, 50, 300] + [0] * (length > 5)))
        yield {"self": x, "k": k, "dim": dim, "largest": g.rng.random() < 0.5, "sorted": True}
    # Every element is better than those before it.
    rising = torch.arange(700).div(6, rounding_mode="floor").to(dtype)
    yield {"self": rising, "k": 9, "dim": 0, "largest": True, "sorted": False}


def kthvalue_samples(g, dtype):
    for x, dim, length in slices(g, dtype):
        if length > 0:
            k = g.rng.choice([1, length, g.rng.randint(1, length)])
            yield {"self": x, "k": k, "dim": dim, "keepDim": g.rng.random() < 0.5}


def sort(x, dim, descending):
    """PyTorch sorts a long vector in a way that lacks the wide unsigned types, but not a row."""
    if x.dim() == 1:
        return tuple(it[0] for it in x[None].sort(stable=True, descending=descending))
    return tuple(x.sort(stable=True, dim=dim, descending=descending))


def ranks(x, dim, descending, first, count):
    results = sort(x, dim, descending)
    return [it.narrow(dim, first, count) if x.dim() else it for it in results]


def sorting_entry(name, reference, samples, dtypes=SORTABLE, **options):
    refused = (torch.complex64, *(it for it in SORTABLE if it not in dtypes))
    entry(name, reference, samples, dtypes, accuracy=EXACT, refused_dtypes=refused, **options)


sorting_entry(
    "aclnnSort",
    lambda x, _, dim, descending: sort(x, dim, descending),
    sort_samples(stable=False),
    refusals=[BAD_DIM, Refusal("indicesOut is int8", {"indicesOut": Out(torch.int8, (3, 5))})],
)
sorting_entry(
    "aclnnArgsort",
    lambda x, dim, descending: sort(x, dim, descending)[1],
    sort_samples(out=Out(torch.int32)),
    refusals=[BAD_DIM],
)
sorting_entry(
    "aclnnTopk",
    lambda x, k, dim, largest, _: ranks(x, dim, largest, 0, k),
    topk_samples,
    refusals=[BAD_DIM, Refusal("k is 6, but must be 0 to 5", {"k": 6})],
)
sorting_entry(
    "aclnnKthvalue",
    lambda x, k, dim, keep: [
        it if keep else it.squeeze(dim) for it in ranks(x, dim, False, k - 1, 1)
    ],
    kthvalue_samples,
    refusals=[BAD_DIM, Refusal("k is 0, but must be 1 to 5", {"k": 0})],
)

# ---- Searching ----


def search_options(g):
    return {"outInt32": g.rng.random() < 0.5, "right": g.rng.random() < 0.5}


def sequence_and_sorter(g, shape, dtype):
    sequence = elements(g, shape, dtype)
    ordered, order = sequence.sort()
    if g.rng.random() < 0.3:
        return {"sortedSequence": sequence, "sorter": order}
    return {"sortedSequence": ordered, "sorter": None}


def search_samples(g, dtype):
    for shape, sought in (
        ((3, 5), (3, 4)),
        ((0,), (3,)),
        ((4,), ()),
        ((4,), (0, 2)),
        *(((length,), (3, 11)) for length in (1, 2, 6, 7, 8)),
        ((2, 3, 100), (2, 3, 700)),
    ):
        values = {"self": elements(g, sought, dtype)}
        yield sequence_and_sorter(g, shape, dtype) | values | search_options(g)


def scalar_search_samples(g, dtype):
    for value in 1, 2.5, -0.1:
        yield sequence_and_sorter(g, (30,), dtype) | {"self": value} | search_options(g)


def bucket_samples(g, dtype):
    for shape, other in ((3, 5), dtype), ((), dtype), ((70, 37), torch.float32):
        boundaries = elements(g, (20,), other).sort().values
        yield {"self": elements(g, shape, dtype), "boundaries": boundaries, **search_options(g)}


def search(sequence, x, narrow, right, sorter):
    if sequence.dtype == torch.bool:
        sequence = sequence.byte()
    return torch.searchsorted(sequence, x, out_int32=narrow, right=right, sorter=sorter)


sorting_entry(
    "aclnnSearchSorted",
    search,
    search_samples,
    REALS,
    refusals=[
        Refusal("only in its last extent", {"sortedSequence": torch.ones(2, 5), "sorter": None})
    ],
)
sorting_entry("aclnnSearchSorteds", search, scalar_search_samples, REALS)
sorting_entry(
    "aclnnBucketize",
    lambda x, boundaries, narrow, right: search(boundaries, x, narrow, right, None),
    bucket_samples,
    REALS,
    refusals=[Refusal("must have rank 1", {"boundaries": torch.ones(2, 2)})],
)

# ---- Distinct elements ----

UNUSED = Out(torch.int64, (0,))


def repeating(g, shape, dtype, high=9):
    return g.tensor(shape, torch.int64, 0 if dtype == torch.bool else -high, high).to(dtype)


def wishes(g, *names):
    """Which optional outputs are wanted, and placeholders for the others."""
    wanted = {name: g.rng.random() < 0.7 for name in names}
    unused = {f"{name.lower()}Out": UNUSED for name in names if not wanted[name]}
    return {f"return{name}": it for name, it in wanted.items()} | unused


def unique_samples(*names, **others):
    def samples(g, dtype):
        for shape in (3, 5), (), (0,), (9, 70, 37):
            yield {"self": repeating(g, shape, dtype), **wishes(g, *names), **others}
        specials = g.specials(dtype)[2:]  # which of two equal zeros remains is not specified
        yield {"self": torch.cat([specials, specials]), **wishes(g, *names), **others}

    return samples


def unique_dim_samples(*names, **others):
    def samples(g, dtype):
        for shape, dim in ((9, 2), 0), ((7,), 0), ((2, 40, 2), 1), ((3, 400), -1):
            x = repeating(g, shape, dtype, 1)
            yield {"self": x, "dim": dim, **wishes(g, *names), **others}

    return samples


def consecutive_samples(g, dtype):
    yield from unique_dim_samples("Inverse", "Counts")(g, dtype)
    yield from unique_samples("Inverse", "Counts", dim=1000)(g, dtype)


def unique(x, inverse, counts, dim=None, function=torch.unique):
    # PyTorch does not order the inverse entries of NaNs, but sorting does.
    if function is torch.unique and dim is None and x.numel():
        ordered, order = x.flatten().sort(stable=True)
        values, runs, lengths = ordered.unique_consecutive(True, True)
        results = values, runs[order.argsort()].reshape(x.shape), lengths
    else:
        results = function(x, return_inverse=True, return_counts=True, dim=dim)
    return results[0], results[1] if inverse else None, results[2] if counts else None


for name, reference, samples in (
    (
        "aclnnUnique",
        lambda x, _, inverse: unique(x, inverse, False)[:2],
        unique_samples("Inverse", sorted=True),
    ),
    (
        "aclnnUnique2",
        lambda x, _, inverse, counts: unique(x, inverse, counts),
        unique_samples("Inverse", "Counts", sorted=False),
    ),
    (
        "aclnnUniqueDim",
        lambda x, _, inverse, dim: unique(x, inverse, True, dim),
        unique_dim_samples("Inverse", sorted=True),
    ),
    (
        "aclnnUniqueConsecutive",
        lambda x, inverse, counts, dim: unique(
            x, inverse, counts, None if dim == 1000 else dim, torch.unique_consecutive
        ),
        consecutive_samples,
    ),
):
    entry(
        name,
        reference,
        samples,
        REALS,
        accuracy=EXACT,
        refused_dtypes=(torch.complex64,),
        caller_sizes_output=True,
    )
