"""The random engine's sequence, as src/steps/random.h defines it."""

import numpy as np
import torch

WORD = 0xFFFFFFFF


def philox(counter, key):
    """Philox 4x32-10. The counter's four words may be arrays."""
    a, b, c, d = np.broadcast_arrays(*(np.asarray(word, np.uint64) for word in counter))
    for step in range(10):
        key0 = (key[0] + step * 0x9E3779B9) & WORD
        key1 = (key[1] + step * 0xBB67AE85) & WORD
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = right >> 32 ^ b ^ key0, right & WORD, left >> 32 ^ d ^ key1, left & WORD
    return np.stack([a, b, c, d], axis=-1)


def words(count, seed, offset):
    blocks = np.arange(count // 4 + 1)
    counter = blocks & WORD, blocks >> 32, offset & WORD, offset >> 32 & WORD
    return philox(counter, (seed & WORD, seed >> 32 & WORD)).ravel()[:count]


def word_pairs(count, seed, offset):
    singles = words(2 * count, seed, offset)
    return singles[0::2] << 32 | singles[1::2]


def fractions(count, dtype, seed, offset):
    if dtype == torch.float64:
        return torch.from_numpy((word_pairs(count, seed, offset) >> 11) / 2**53)
    return torch.from_numpy((words(count, seed, offset) >> 8) / 2**24)


def uniform_like(model, low, high, seed, offset):
    values = low + (high - low) * fractions(model.numel(), model.dtype, seed, offset)
    least, bound = (torch.tensor(it, dtype=model.dtype) for it in (low, high))
    largest = torch.nextafter(bound, least)
    return values.to(model.dtype).minimum(largest).reshape(model.shape)
