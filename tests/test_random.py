"""The reference generator against published vectors, and the statistics of what operators draw."""

import collections
import math

import numpy as np
import pytest
import torch

from tests.harness.call import Out, run
from tests.harness.library import INVALID, AclError
from tests.harness.philox import WORD, philox

COUNT = 1 << 18

# Counter, key and result, from the known-answer tests of Random123.
KNOWN_ANSWERS = [
    ((0, 0, 0, 0), (0, 0), [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ((WORD,) * 4, (WORD,) * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


@pytest.mark.parametrize(("counter", "key", "result"), KNOWN_ANSWERS)
def test_the_reference_is_philox(counter, key, result):
    assert philox(counter, key).tolist() == result


def fill(library, name, dtype, seed=0, offset=0, **options):
    target = Out(dtype, (COUNT,))
    return run(library, name, selfRef=target, seed=seed, offset=offset, **options)["selfRef"]


def uniform(library, dtype, **state):
    return fill(library, "aclnnInplaceUniform", dtype, **{"from": 0, "to": 1}, **state).double()


def largest_correlation(a, b):
    """Over all cyclic shifts but the one that pairs a with itself, in standard deviations."""
    spectra = [torch.fft.rfft((it - 0.5) * math.sqrt(12)) for it in (a, b)]
    sums = torch.fft.irfft(spectra[0] * spectra[1].conj())
    return (sums[1:] if a is b else sums).abs().max() / math.sqrt(COUNT)


def assert_uniform_and_independent(values):
    # Kolmogorov and Smirnov's test, at a level of 0.1%.
    distance = (values.sort().values - torch.linspace(0, 1, COUNT)).abs().max()
    assert distance * math.sqrt(COUNT) < 1.95
    assert largest_correlation(values, values) < 6


def assert_frequencies(counts, probabilities):
    """Pearson's statistic, within four of its deviations."""
    counts, probabilities = (torch.as_tensor(it).double() for it in (counts, probabilities))
    expected = counts.sum() * probabilities / probabilities.sum()
    assert not counts[expected == 0].any()
    terms = ((counts - expected) ** 2 / expected)[expected > 0]
    assert terms.sum() < len(terms) + 4 * math.sqrt(2 * len(terms))


each_lane = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])


@each_lane
def test_uniform_values_are_independent_also_of_the_next_call(library, dtype):
    """torch_npu advances the offset by 12, or by as little as 4, whatever the size."""
    values = uniform(library, dtype)
    assert values.min() >= 0 and values.max() < 1
    assert_uniform_and_independent(values)
    for state in {"seed": 1}, {"offset": 1}, {"offset": 4}, {"offset": 12}:
        assert largest_correlation(values, uniform(library, dtype, **state)) < 6


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_rounding_never_reaches_the_upper_bound(library, dtype):
    assert uniform(library, dtype).max() < 1
    integers = fill(library, "aclnnInplaceRandom", dtype, **{"from": -4097, "to": 8190}).double()
    assert integers.min() >= -4097 and 8100 < integers.max() < 8190


@each_lane
def test_normal_values(library, dtype):
    values = (fill(library, "aclnnInplaceNormal", dtype, mean=3, std=2).double() - 3) / 2
    assert_uniform_and_independent(torch.special.ndtr(values))
    # Two values share each radius, which must not show in their magnitudes.
    assert_uniform_and_independent(torch.erf(values.abs() / math.sqrt(2)))


def test_normal_refuses_complex32(library):
    with pytest.raises(AclError, match="selfRef is complex32") as caught:
        target = Out(torch.complex32, (16,))
        run(library, "aclnnInplaceNormal", selfRef=target, mean=0, std=1, seed=0, offset=0)
    assert caught.value.status == INVALID


@each_lane
def test_exponential_values(library, dtype):
    values = fill(library, "aclnnSimThreadExponential", dtype, count=COUNT, lambd=2.5).double()
    assert values.min() > 0
    assert_uniform_and_independent((-2.5 * values).exp())


def test_discrete_values(library):
    integers = fill(library, "aclnnInplaceRandom", torch.int64, **{"from": -3, "to": 97})
    assert_frequencies((integers + 3).bincount(), [1] * 100)
    coins = fill(library, "aclnnInplaceBernoulli", torch.uint8, prob=0.2)
    assert_frequencies((2 * coins[::2] + coins[1::2]).bincount(), [16, 4, 4, 1])


def test_a_mask_keeps_each_element_independently(library):
    arguments = {"shape": [8 * COUNT], "prob": 0.3, "seed": 0, "offset": 0}
    mask = run(library, "aclnnDropoutGenMask", **arguments, out=Out(torch.uint8, (COUNT,)))["out"]
    kept = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(1)
    assert_frequencies(mask.bincount(minlength=256), 0.7**kept * 0.3 ** (8 - kept))


def test_all_permutations_are_alike(library):
    def permutation(offset):
        out = Out(torch.int64, (4,))
        return tuple(
            run(library, "aclnnRandperm", n=4, seed=0, offset=offset, out=out)["out"].tolist()
        )

    counts = collections.Counter(permutation(12 * call) for call in range(480))
    assert len(counts) == 24
    assert_frequencies(list(counts.values()), [1] * 24)


def multinomial(library, weights, count, replacement):
    out = Out(torch.int64, (*weights.shape[:-1], count))
    options = {"numSamples": count, "replacement": replacement, "seed": 0, "offset": 0}
    return run(library, "aclnnMultinomial", self=weights, **options, out=out)["out"]


def test_multinomial_draws_follow_the_weights(library):
    weights = (torch.arange(83) % 7).float()
    assert_frequencies(multinomial(library, weights, COUNT, True).bincount(minlength=83), weights)

    weights = weights[:35]
    first, second = multinomial(library, weights.expand(40000, 35), 2, False).unbind(1)
    pairs = (weights / (weights.sum() - weights)).outer(weights).fill_diagonal_(0)
    assert_frequencies((35 * first + second).bincount(minlength=35 * 35), pairs.flatten())


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, -1], "self is -1 at position 1 of row 1"),
        ([math.nan, 1], "self is nan at position 0 of row 1"),
        ([1, math.inf], "self is inf at position 1 of row 1"),
        ([0, 0], "row 1 of self sums to 0"),
    ],
)
def test_weights_that_are_no_distribution_are_a_fault(library, row, message):
    with pytest.raises(AclError, match=message):
        multinomial(library, torch.tensor([[1.0, 2.0], row]), 2, False)
