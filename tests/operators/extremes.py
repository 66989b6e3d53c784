import torch

from tests.harness import EXACT, REALS, STANDARD, Out, Refusal, entry
from tests.operators.reduce_cases import (
    BAD_DIM,
    BAD_DIMS,
    EMPTY_SLICES,
    along_dim,
    of_everything,
    over_dims,
    with_narrow_indices,
    with_ties,
)

EMPTY = (Refusal("dimension 0 is reduced and must not be empty", {"self": torch.zeros(0)}),)
OVER_DIMS = over_dims(with_ties, empty=False)
ALONG_DIM = along_dim(with_ties, empty=False)
OF_ALL = of_everything(with_ties, empty=False)


def extreme(name, reference, samples, *refusals):
    entry(name, reference, samples, REALS, accuracy=EXACT, refusals=refusals)


def bad_indices(name):
    return Refusal(f"{name} is int16, but must be one of", {name: Out(torch.int16, (3,))})


def min_and_max(x, dims=(), keep=False):
    return x.amin(dims, keep), x.amax(dims, keep)


extreme("aclnnAmax", torch.amax, OVER_DIMS, *BAD_DIMS, *EMPTY_SLICES)
extreme("aclnnAmin", torch.amin, OVER_DIMS, *BAD_DIMS, *EMPTY_SLICES)
extreme("aclnnAminmax", min_and_max, OVER_DIMS, *BAD_DIMS, *EMPTY_SLICES)
extreme("aclnnAminmaxDim", min_and_max, ALONG_DIM, *BAD_DIM, *EMPTY_SLICES)
extreme("aclnnAminmaxAll", min_and_max, OF_ALL, *EMPTY)
extreme("aclnnMax", torch.max, OF_ALL, *EMPTY)
extreme("aclnnMin", torch.min, OF_ALL, *EMPTY)
for name, find in ("Max", torch.max), ("Min", torch.min):
    extreme(
        f"aclnn{name}Dim",
        find,
        with_narrow_indices(along_dim(with_ties, False, thorough=name == "Max"), "indicesOut"),
        *BAD_DIM,
        *EMPTY_SLICES,
        bad_indices("indicesOut"),
    )
    extreme(
        f"aclnnArg{name}",
        lambda x, dim, keep, find=find: find(x, dim, keep).indices,
        with_narrow_indices(ALONG_DIM, "out"),
        *BAD_DIM,
        *EMPTY_SLICES,
        bad_indices("out"),
    )


def mostly(truth):
    """With so few exceptions that slices of any length may go either way."""

    def values(g, shape, dtype):
        x = torch.full(shape, truth)
        places = g.rng.sample(range(x.numel()), min(x.numel(), g.rng.choice([0, 1, 2, 9])))
        x.view(-1)[places] = not truth
        return (x * 2).to(dtype)

    return values


for name, quantifier, usual in ("aclnnAll", torch.all, True), ("aclnnAny", torch.any, False):
    entry(
        name,
        lambda x, dims, keep, test=quantifier: test(x, dims or tuple(range(x.dim())), keep),
        over_dims(mostly(usual)),
        STANDARD,
        refusals=[*BAD_DIMS, Refusal("out is int32", {"out": Out(torch.int32, (3,))})],
    )


def equal_samples(g, dtype):
    for shape in (3, 5), (), (0, 2), (197, 263):
        x = g.tensor(shape, dtype)
        yield {"self": x, "other": x.clone()}
        yield {"self": x, "other": x.unsqueeze(0)}
        if x.numel():
            zeros = torch.zeros(shape, dtype=dtype)
            other = torch.zeros(shape)
            other.view(-1)[g.rng.randrange(x.numel())] = 1
            yield {"self": zeros, "other": other.to(dtype)}
    if dtype == torch.int32:
        yield {"self": torch.ones(3, dtype=dtype), "other": torch.tensor([1, 1.5, 1])}
    yield {"self": g.specials(dtype), "other": g.specials(dtype)}


entry("aclnnEqual", lambda a, b: torch.tensor(torch.equal(a, b)), equal_samples, STANDARD)
