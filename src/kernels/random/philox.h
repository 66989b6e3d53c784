/* Philox 4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw. */
#pragma once

#include "kernels/vec.h"

enum { PHILOX_WORDS = 4, PHILOX_ROUNDS = 10 };

/* Inlined in a loop over blocks, it is vectorised by the compiler. */
INLINE void philox_block(uint32_t *words, uint64_t key, uint64_t counter_low, uint64_t counter_high)
{
    uint32_t key0 = (uint32_t)key;
    uint32_t key1 = (uint32_t)(key >> 32);
    uint32_t x[PHILOX_WORDS] = {(uint32_t)counter_low, (uint32_t)(counter_low >> 32),
                                (uint32_t)counter_high, (uint32_t)(counter_high >> 32)};
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        uint64_t first = (uint64_t)x[0] * 0xd2511f53;
        uint64_t second = (uint64_t)x[2] * 0xcd9e8d57;
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ key0;
        x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ key1;
        x[3] = (uint32_t)first;
        key0 += 0x9e3779b9;
        key1 += 0xbb67ae85;
    }
    UNROLL
    for (int i = 0; i < PHILOX_WORDS; i++)
        words[i] = x[i];
}
