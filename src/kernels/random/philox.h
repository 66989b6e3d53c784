/* Philox 4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw. */
#pragma once

#include "kernels/vec.h"

enum { PHILOX_UNIT = 128 }; /* words that every ISA draws in whole vectors */

struct sequence {
    uint64_t seed, offset;
};

/* The words of a sequence from `first` on. That and the count are multiples of PHILOX_UNIT. */
void draw_words(uint32_t *words, struct sequence sequence, int64_t first, int count)
    PER_ISA(draw_words);

INLINE uint64_t word_pair(const uint32_t *words, int64_t pair)
{
    return (uint64_t)words[2 * pair] << 32 | words[2 * pair + 1];
}

INLINE float short_fraction(const uint32_t *words, int64_t index)
{
    return (float)(int32_t)(words[index] >> 8) * 0x1p-24F;
}

INLINE double long_fraction(const uint32_t *words, int64_t pair)
{
    return (double)(int64_t)(word_pair(words, pair) >> 11) * 0x1p-53;
}
