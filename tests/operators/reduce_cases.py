"""Shapes and dimensions that take each path through the reduce and scan engines."""

import torch

from tests.harness import HALVES, WIDE_UNSIGNED, Out, Refusal
from tests.harness.samples import FULL

# The first serves for the tests of bad arguments.
ALONG_ONE_DIM = (
    ((3, 5), 1),
    ((), 0),
    ((1,), -1),
    ((0, 3), 1),
    ((7, 131), -1),
    ((131, 70), 0),
    ((301, 3), 1),
    ((301, 3), 0),
    ((3, 35, 37), 1),
    ((1, 37), 0),
    ((2, 1, 3, 2, 1, 2, 3, 2), 2),
)
# Several tiles, groups and parts, with remainders that are shorter than a vector.
LARGE_ALONG_ONE_DIM = (
    ((69635,), 0),
    ((17, 4099), 1),
    ((17, 4099), 0),
    ((1030, 67), 0),
    ((131, 1030), 0),
    ((22001, 3), 0),
    ((2075, 17), 0),
    ((4099, 63), 0),
    ((22001, 3), 1),
)
EMPTY_ALONG_ONE_DIM = (((0,), 0), ((4, 0, 3), 1))
OVER_SEVERAL_DIMS = (
    ((5, 67), []),
    ((6, 5, 37), [0, 2]),
    ((6, 5, 37), [-2, 0]),
    ((2, 1, 3, 2, 1, 2, 3, 2), [0, 1, 3, 6]),
    ((41, 3, 547), [2, 0]),
)


def some(g, cases, count, thorough):
    return cases if FULL or thorough else g.rng.sample(cases, count)


def one_dim_cases(g, empty, thorough):
    """Operators share the engines, so in a quick run most take only a seeded part of the shapes."""
    return (
        ALONG_ONE_DIM[0],
        *some(g, ALONG_ONE_DIM[1:], 3, thorough),
        *some(g, LARGE_ALONG_ONE_DIM, 1, thorough),
        *(some(g, EMPTY_ALONG_ONE_DIM, 1, thorough) if empty else ()),
    )


def along_dim(values, empty=True, thorough=False):
    """`values` makes the input from a generator, a shape and a dtype."""

    def samples(g, dtype):
        for i, (shape, dim) in enumerate(one_dim_cases(g, empty, thorough)):
            yield {"self": values(g, shape, dtype), "dim": dim, "keepDim": i % 3 == 1}
        for x in special_rows(g, dtype):
            yield {"self": x, "dim": 1, "keepDim": False}

    return samples


def over_dims(values, empty=True, thorough=False):
    def samples(g, dtype):
        cases = [(shape, [dim]) for shape, dim in one_dim_cases(g, empty, thorough)]
        for i, (shape, dims) in enumerate((*cases, *some(g, OVER_SEVERAL_DIMS, 1, thorough))):
            yield {"self": values(g, shape, dtype), "dims": dims, "keepDim": i % 3 == 1}
        for x in special_rows(g, dtype):
            yield {"self": x, "dims": [1], "keepDim": False}

    return samples


def of_everything(values, empty=True):
    def samples(g, dtype):
        shapes = some(g, ((), (5, 131), (3, 70, 37), (69635,)), 2, thorough=False)
        for shape in (3, 5), *shapes, *([(4, 0)] if empty else []):
            yield {"self": values(g, shape, dtype)}
        for row in g.rng.sample(list(special_rows(g, dtype)[-1]), 2):
            yield {"self": row}

    return samples


def with_arguments(samples, arguments):
    """Adds the arguments that a function of the generator and the dtype makes."""
    return lambda g, dtype: (it | arguments(g, dtype) for it in samples(g, dtype))


def result_dtypes(samples):
    """The input's own dtype at first, and then at times one that holds it."""

    def with_dtype(g, dtype):
        wider = torch.int64
        if dtype.is_floating_point or dtype.is_complex:
            wider = torch.float32 if dtype in HALVES else torch.promote_types(dtype, torch.float64)
        for i, sample in enumerate(samples(g, dtype)):
            own = i == 0 or g.rng.random() < 0.6
            yield sample | {"dtype": dtype if own and dtype not in WIDE_UNSIGNED else wider}

    return with_dtype


def with_narrow_indices(samples, name):
    """Every third sample asks for int32."""

    def narrowed(g, dtype):
        for i, sample in enumerate(samples(g, dtype)):
            yield sample | ({name: Out(torch.int32)} if i % 3 == 2 else {})

    return narrowed


def special_rows(g, dtype):
    """Short and long rows of ones, each with one special value at one or two places."""
    specials = g.specials(dtype)
    if dtype.is_floating_point:  # whether a sum of two overflows depends on its order
        specials = specials[specials.abs() != torch.finfo(dtype).max]
    tensors = []
    for length in 3, 75:
        x = torch.ones(len(specials), length, dtype=dtype)
        for row, value in zip(x, specials, strict=True):
            row[g.rng.randrange(length)] = row[g.rng.choice([0, -1])] = value
        tensors.append(x)
    return tensors


def anything(g, shape, dtype):
    return g.tensor(shape, dtype)


def mostly_positive(g, shape, dtype):
    """A sum that cancels has no relative accuracy to check, in any order."""
    inexact = dtype.is_floating_point or dtype.is_complex
    return g.tensor(shape, dtype, -0.5, 1.5) if inexact else g.tensor(shape, dtype)


def near_one(g, shape, dtype):
    """Factors whose long products stay in range, and are exact enough to compare."""
    if dtype == torch.bool:
        return g.tensor(shape, torch.float32, 0, 1) > 0.01
    if not (dtype.is_floating_point or dtype.is_complex):
        return (g.tensor(shape, torch.int64, -3, 3) * 2 + 1).to(dtype)
    x = torch.where(g.tensor(shape, torch.bool), 1.0, -1.0).to(dtype)
    flat = x.view(-1)
    places = g.rng.sample(range(len(flat)), min(len(flat), 8 + len(flat) // 9000))
    flat[places] = g.tensor((len(places),), dtype, 0.5, 1.5)
    return x


def with_ties(g, shape, dtype):
    """Few distinct values, with no zeros of both signs, and now and then a NaN."""
    if dtype == torch.bool:
        return g.tensor(shape, dtype)
    x = g.tensor(shape, torch.int64, -100, 100).to(dtype)
    if dtype.is_floating_point and x.numel() > 15 and g.rng.random() < 0.5:
        x.view(-1)[g.rng.sample(range(x.numel()), 3)] = torch.nan
    return x


BAD_DIM = (Refusal(r"dim is 2, but must be -2 to 1, as self is \[3, 5\]", {"dim": 2}),)
BAD_DIMS = (
    Refusal("an entry of dims is -3, but must be -2 to 1", {"dims": [-3]}),
    Refusal(r"dims is \[1, -1\], which names dimension 1 twice", {"dims": [1, -1]}),
    Refusal(r"is \[3\], but must be \[3, 1\]", {"keepDim": True}),
)
BAD_DTYPE = (Refusal("out is float32, but dtype is float64", {"dtype": torch.float64}),)
EMPTY_SLICES = (
    Refusal(r"self is \[3, 0\], but dimension 1 is reduced", {"self": torch.zeros(3, 0)}),
)
