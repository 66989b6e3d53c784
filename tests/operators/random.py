"""The references follow the sequence that src/steps/random.h defines, so each value is checked.
tests/test_random.py checks that the values have the right distributions."""

import math

import numpy as np
import torch

from tests.harness import (
    ALL_FLOATS,
    BOOL,
    COMPLEX,
    EXACT,
    INTS,
    REALS,
    WIDE_UNSIGNED,
    Out,
    Refusal,
    entry,
)
from tests.harness.library import OPERATORS
from tests.harness.philox import fractions, uniform_like, word_pairs, words

SHAPES = (3, 5), (), (4, 0, 3), (2, 3, 67), (9001,)
BATCH = 256
BAD_SEED = Refusal("seedTensor is float32", {"seedTensor": torch.ones(1)})


def near_native(found, native, _truth):
    """The sequence depends on the dtype, so the run in float64 is no reference for another."""
    rtol = 2 * torch.finfo(found.dtype).eps
    atol = 1e-13 if found.dtype.to_real() == torch.float64 else 1e-5
    return ~torch.isclose(found, native, rtol=rtol, atol=atol)


def random_entry(name, reference, samples, dtypes, tensor_form=False, refusals=(), **options):
    """The reference takes the seed and the offset last."""
    parameters = [it.name for it in OPERATORS[name].parameters if it.is_input]
    position = parameters.index("seed")
    options = {"accuracy": EXACT} | options

    def seeded(g, dtype):
        for sample in samples(g, dtype):
            yield sample | {"seed": g.rng.getrandbits(64) - 2**63, "offset": g.rng.getrandbits(40)}

    def plain(*arguments):
        seed, offset = arguments[position : position + 2]
        return reference(*arguments[:position], *arguments[position + 2 :], seed, offset)

    def seeded_on_device(g, dtype):
        for sample in list(seeded(g, dtype))[:3]:
            state = {f"{it}Tensor": torch.tensor([sample[it]]) for it in ("seed", "offset")}
            yield sample | state | {"offset": 12}

    def on_device(*arguments):
        seed, offset, further = arguments[position : position + 3]
        state = seed.item(), offset.item() + further
        return plain(*arguments[:position], *state, *arguments[position + 3 :])

    entry(name, plain, seeded, dtypes, refusals=refusals, **options)
    if tensor_form:
        refusals = [*refusals, BAD_SEED]
        entry(f"{name}Tensor", on_device, seeded_on_device, dtypes, refusals=refusals, **options)


def fills(*variants):
    def samples(g, dtype):
        for index, shape in enumerate(SHAPES):
            yield {"selfRef": g.tensor(shape, dtype), **variants[index % len(variants)]}

    return samples


def by_parts(model, fill):
    return (
        torch.view_as_complex(fill(torch.view_as_real(model)))
        if model.is_complex()
        else fill(model)
    )


# ---- Reals ----

random_entry(
    "aclnnInplaceUniform",
    lambda x, *others: by_parts(x, lambda it: uniform_like(it, *others)),
    fills(
        {"from": 0.0, "to": 1.0},
        {"from": 2.0, "to": 2.0},
        {"from": -3.5, "to": 0.0},
        {"from": -7.1, "to": -7.0},
    ),
    ALL_FLOATS + COMPLEX,
    tensor_form=True,
    refusals=[
        Refusal("from is 2, but must be at most to", {"from": 2.0}),
        Refusal("a range that float32 cannot hold", {"to": 1e39}),
    ],
)


def standard_normal(shape, dtype, seed, offset):
    count = math.prod(shape) * (2 if dtype.is_complex else 1)
    drawn = fractions(count + -count % BATCH, dtype.to_real(), seed, offset).view(-1, 2, BATCH // 2)
    radius = (-2 * (1 - drawn[:, 0]).log()).sqrt()
    angle = 2 * math.pi * (drawn[:, 1] - 0.5)
    values = torch.stack([radius * angle.cos(), radius * angle.sin()], 1).flatten()[:count]
    if dtype.is_complex:
        values = torch.complex(values[0::2], values[1::2]) / math.sqrt(2)
    return values.reshape(shape)


def normal_fill(x, mean, std, *state):
    mean = complex(mean, mean) if x.is_complex() else mean
    return (mean + std * standard_normal(x.shape, x.dtype, *state)).to(x.dtype)


def normal_of_tensors(mean, std, *state):
    tensors = [it for it in (mean, std) if torch.is_tensor(it)]
    shape = torch.broadcast_shapes(*(it.shape for it in tensors))
    values = standard_normal(shape, tensors[0].dtype, *state)
    return torch.addcmul(torch.as_tensor(mean).double(), values, torch.as_tensor(std).double()).to(
        tensors[0].dtype
    )


def normal_samples(*tensor_names):
    def samples(g, dtype):
        for shape in SHAPES:
            shapes = zip(tensor_names, (shape, shape[-1:]), strict=False)
            yield {"mean": 0.5, "std": 2.0} | {
                name: g.tensor(it, dtype, 0, 2) for name, it in shapes
            }

    return samples


NEGATIVE_STD = Refusal("std is -1", {"std": -1.0})
random_entry(
    "aclnnInplaceNormal",
    normal_fill,
    fills({"mean": 0.0, "std": 1.0}, {"mean": 3.0, "std": 0.0}, {"mean": -1.5, "std": 0.25}),
    ALL_FLOATS + COMPLEX,
    tensor_form=True,
    accuracy=near_native,
    refusals=[NEGATIVE_STD],
)
random_entry(
    "aclnnNormalFloatFloat",
    lambda *arguments: normal_fill(torch.empty(3, 301), *arguments),
    lambda _g, _dtype: [{"mean": 0.5, "std": 2.0}],
    (torch.float32,),
    accuracy=near_native,
    refused_dtypes=INTS + BOOL,
    refusals=[NEGATIVE_STD],
    caller_sizes_output=True,
)
for name, tensor_names in (
    ("TensorFloat", ["mean"]),
    ("FloatTensor", ["std"]),
    ("TensorTensor", ["mean", "std"]),
):
    random_entry(
        f"aclnnNormal{name}",
        normal_of_tensors,
        normal_samples(*tensor_names),
        ALL_FLOATS,
        accuracy=near_native,
        refused_dtypes=INTS + BOOL,
    )


def exponential(x, count, rate, *state):
    return (-(-fractions(count, x.dtype, *state)).log1p() / rate).to(x.dtype).reshape(x.shape)


random_entry(
    "aclnnSimThreadExponential",
    exponential,
    lambda g, dtype: (
        it | {"count": it["selfRef"].numel()} for it in fills({"lambd": 0.75})(g, dtype)
    ),
    ALL_FLOATS,
    accuracy=near_native,
    refusals=[Refusal("count is 4", {"count": 4}), Refusal("lambd is 0", {"lambd": 0.0})],
)

# ---- Integers ----


def draws_below(ranges, *state):
    pairs = word_pairs(len(ranges), *state).tolist()
    return [pair * size >> 64 for pair, size in zip(pairs, ranges, strict=True)]


def integers(x, low, high, *state):
    values = [low + it for it in draws_below([high - low] * x.numel(), *state)]
    return torch.tensor(values, dtype=torch.int64).to(x.dtype).reshape(x.shape)


def consecutive_integers(dtype):
    if dtype.is_floating_point:
        return round(2 / torch.finfo(dtype).eps) + 1
    return 2 if dtype == torch.bool else min(torch.iinfo(dtype).max + 1, 2**63)


def integer_samples(g, dtype):
    high = min(consecutive_integers(dtype), 2**63 - 1)
    low = 1 - high if dtype != torch.bool and dtype.is_signed else 0
    return fills({"from": low, "to": high}, {"from": 1, "to": 2}, {"from": 0, "to": 2})(g, dtype)


random_entry(
    "aclnnInplaceRandom",
    integers,
    integer_samples,
    REALS + WIDE_UNSIGNED,
    tensor_form=True,
    refusals=[
        Refusal("from is 3, but must be below to", {"from": 3, "to": 3}),
        Refusal("uint8 cannot hold", {"selfRef": Out(torch.uint8, (3,)), "from": 0, "to": 257}),
        Refusal("uint8 cannot hold", {"selfRef": Out(torch.uint8, (3,)), "from": -1, "to": 5}),
        Refusal("float32 cannot hold", {"from": 2**30 + 1, "to": 2**30 + 9}),
    ],
)
random_entry(
    "aclnnInplaceRandomWithoutFromTo",
    lambda x, *state: integers(x, 0, consecutive_integers(x.dtype), *state),
    fills({}),
    REALS + WIDE_UNSIGNED,
    tensor_form=True,
)


def permutation(n, *state):
    items = list(range(n))
    for index, partner in enumerate(draws_below(range(1, n + 1), *state)):
        items[index], items[partner] = items[partner], items[index]
    return torch.tensor(items, dtype=torch.int64)


random_entry(
    "aclnnRandperm",
    permutation,
    lambda _g, dtype: ({"n": n, "out": Out(dtype)} for n in (7, 0, 1, 2049)),
    (torch.int64, torch.int32, torch.float16),
    refused_dtypes=BOOL + COMPLEX,
    refusals=[
        Refusal("n is -1", {"n": -1}),
        Refusal("only up to 256", {"n": 258, "out": Out(torch.bfloat16, (258,))}),
    ],
)

# ---- Draws by probability ----


def bernoulli(x, probability, *state):
    drawn = fractions(x.numel(), torch.float32, *state).reshape(x.shape)
    return (drawn < torch.as_tensor(probability).float()).to(x.dtype)


def bernoulli_samples(name):
    def samples(g, dtype):
        own = dtype if dtype.is_floating_point else torch.float32
        for shape in SHAPES:
            probabilities = g.tensor(shape[-2:], own, -0.1, 1.1).clamp(0, 1)
            yield {name: g.tensor(shape, dtype), "prob": probabilities}

    return samples


random_entry(
    "aclnnInplaceBernoulli",
    bernoulli,
    fills({"prob": 0.3}, {"prob": 1}, {"prob": 0.5}, {"prob": 0.0}),
    REALS + WIDE_UNSIGNED,
    refusals=[Refusal("prob is 1.5", {"prob": 1.5}), Refusal("prob is nan", {"prob": math.nan})],
)
for name, first in ("aclnnInplaceBernoulliTensor", "selfRef"), ("aclnnBernoulliTensor", "self"):
    random_entry(
        name,
        bernoulli,
        bernoulli_samples(first),
        REALS,
        refused_dtypes=COMPLEX,
        refusals=[Refusal(r"prob is \[4\]", {"prob": torch.ones(4)})],
    )


def multinomial(weights, count, replacement, *state):
    """The engine's tree visits its groups of 16 from the first one in its deepest level."""
    rows = weights.double().reshape(-1, weights.shape[-1]).numpy().copy()
    leaves = -(-rows.shape[1] // 16)
    order = np.roll(np.arange(rows.shape[1]), -16 * (2 ** (leaves - 1).bit_length() - leaves))
    drawn = iter(fractions(len(rows) * count, torch.float64, *state).tolist())
    picks = []
    for row in rows:
        leftovers = iter(np.flatnonzero(row == 0))
        for _ in range(count):
            sums, fraction = row[order].cumsum(), next(drawn)
            at = sums.searchsorted(fraction * sums[-1], side="right")
            picks.append(order[at] if sums[-1] else next(leftovers))
            row[picks[-1]] *= replacement
    return torch.tensor(picks, dtype=torch.int64).reshape(*weights.shape[:-1], count)


def multinomial_samples(g, dtype):
    for shape, count, replacement in (
        ((3, 5), 5, False),
        ((1,), 3, True),
        ((0, 4), 2, False),
        ((40, 333), 1, False),
        ((7, 100), 90, False),
        ((1000,), 300, True),
    ):
        weights = g.tensor(shape, dtype, -1, 3).clamp_min(0)
        weights[..., -1], weights[..., 0] = -0.0, 1
        yield {"self": weights, "numSamples": count, "replacement": replacement}


random_entry(
    "aclnnMultinomial",
    multinomial,
    multinomial_samples,
    ALL_FLOATS,
    tensor_form=True,
    refusals=[
        Refusal("numSamples is 6", {"numSamples": 6}),
        Refusal("must have a category", {"self": torch.ones(3, 0)}),
    ],
)

# ---- Dropout ----


def mask_for(elements, probability, *state):
    """Padded to 128 bits."""
    halves = words((elements + -elements % 128) // 2, *state).astype("<u4").view("<u2")
    kept = halves.astype(np.int64) >= round(probability * 2**16)
    return torch.from_numpy(np.packbits(kept, bitorder="little"))


def apply_mask(x, mask, probability):
    if mask.dtype != torch.bool:
        bits = np.unpackbits(mask.numpy(), count=x.numel(), bitorder="little")
        mask = torch.from_numpy(bits).bool().reshape(x.shape)
    return torch.where(mask, x * (1 / (1 - probability)), 0)


def mask_samples(_g, dtype):
    for shape, probability in (
        ([3, 50], 0.1),
        ([], 0.5),
        ([0], 0.5),
        ([99], 1.0),
        ([300], 0.0),
        ([70, 1001], 0.7),
    ):
        yield {
            "shape": shape,
            "prob": probability,
            "probDataType": torch.float16,
            "out": Out(dtype),
        }


MASK_REFUSALS = [
    Refusal("prob is -0.1", {"prob": -0.1}),
    Refusal("150 elements need 19 bytes", {"out": Out(torch.uint8, (18,))}),
    Refusal(r"shape is \[-1\]", {"shape": [-1]}),
]
for name, refusals in (
    ("aclnnDropoutGenMask", []),
    ("aclnnDropoutGenMaskV2", [Refusal("probDataType is int8", {"probDataType": torch.int8})]),
):
    random_entry(
        name,
        lambda shape, probability, *rest: mask_for(math.prod(shape), probability, *rest[-2:]),
        mask_samples,
        (torch.uint8,),
        tensor_form=bool(refusals),
        refusals=MASK_REFUSALS + refusals,
        caller_sizes_output=True,
    )


def do_mask_samples(g, dtype):
    for x in *(g.tensor(shape, dtype) for shape in (*SHAPES, (197, 263))), g.specials(dtype):
        mask = g.tensor((-(-x.numel() // 8),), torch.uint8, 0, 255)
        yield {"self": x, "mask": mask, "prob": 0.3}
    yield {"self": g.tensor((9, 7), dtype), "mask": g.tensor((9, 7), torch.bool), "prob": 0.3}


entry(
    "aclnnDropoutDoMask",
    apply_mask,
    do_mask_samples,
    ALL_FLOATS,
    accuracy=EXACT,
    refusals=[Refusal("need 2 bytes", {"mask": torch.ones(1, dtype=torch.uint8)})],
)


def dropout(x, _noise_shape, probability, *state):
    mask = mask_for(x.numel(), probability, *state)
    return apply_mask(x, mask, probability), mask


random_entry(
    "aclnnDropoutV3",
    dropout,
    lambda g, dtype: (
        {"input": g.tensor(it, dtype), "noiseShape": None, "p": 0.4} for it in SHAPES
    ),
    ALL_FLOATS,
    refusals=[
        Refusal("noiseShape is given", {"noiseShape": torch.tensor([1, 5])}),
        Refusal("p is 2", {"p": 2.0}),
        Refusal(r"out is \[5\]", {"out": Out(torch.float32, (5,))}),
    ],
    caller_sizes_output=True,
)
