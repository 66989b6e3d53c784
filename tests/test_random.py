"""The reference generator against published vectors, and the statistics of what operators draw."""

import math

import pytest
import torch

from tests.harness.call import Out, run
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


def draw(library, dtype, seed=0, offset=0):
    results = run(
        library,
        "aclnnInplaceRReluWithNoise",
        selfRef=torch.zeros(COUNT, dtype=dtype),
        noise=Out(dtype, (COUNT,)),
        lower=0.0,
        upper=1.0,
        training=True,
        seed=seed,
        offset=offset,
    )
    return results["noise"].double()


def largest_correlation(a, b):
    """Over all cyclic shifts but the one that pairs a with itself, in standard deviations."""
    spectra = [torch.fft.rfft((it - 0.5) * math.sqrt(12)) for it in (a, b)]
    sums = torch.fft.irfft(spectra[0] * spectra[1].conj())
    return (sums[1:] if a is b else sums).abs().max() / math.sqrt(COUNT)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_are_uniform_and_independent(library, dtype):
    values = draw(library, dtype)
    assert values.min() >= 0 and values.max() < 1
    # Kolmogorov and Smirnov's test, at a level of 0.1%.
    distance = (values.sort().values - torch.linspace(0, 1, COUNT)).abs().max()
    assert distance * math.sqrt(COUNT) < 1.95

    others = [draw(library, dtype, seed=1), *(draw(library, dtype, offset=it) for it in (1, 12))]
    for other in values, *others:
        assert largest_correlation(values, other) < 6
