/* Each word of a block has a 64-bit lane to itself. Multiplying ignores the upper half of a lane,
 * so whatever gathers there does no harm, and a round needs no shuffle. */
#include "kernels/random/philox.h"

#include "kernels/vec/bits.h"

enum { ROUNDS = 10, BLOCK_WORDS = 4, LANES = VBYTES / 8 };
/* Independent chains, to cover the latency of a round. */
enum { CHAINS = 4 };

struct blocks {
    vu64 word[BLOCK_WORDS];
};

INLINE struct blocks philox_round(struct blocks x, const vu64 key[2])
{
    vu64 first = vmul_low_words(x.word[0], 0xd2511f53);
    vu64 second = vmul_low_words(x.word[2], 0xcd9e8d57);
    return (struct blocks){
        {second >> 32 ^ (x.word[1] ^ key[0]), second, first >> 32 ^ (x.word[3] ^ key[1]), first}};
}

/* The block of each lane, such that store_blocks puts them in order. */
INLINE vu64 lane_blocks(void)
{
    vu64 blocks = {0};
    UNROLL
    for (uint64_t lane = 0; lane < LANES; lane++)
        blocks[lane] = lane / 2 + lane % 2 * (LANES / 2);
    return blocks;
}

INLINE void store_blocks(uint32_t *to, struct blocks x)
{
    vi8 front = (vi8)((x.word[0] & UINT32_MAX) | x.word[1] << 32);
    vi8 back = (vi8)((x.word[2] & UINT32_MAX) | x.word[3] << 32);
    vstore_bytes(to, vzip(8, false, front, back));
    vstore_bytes(to + VL, vzip(8, true, front, back));
}

void draw_words(uint32_t *words, struct sequence sequence, int64_t first, int count)
{
    vu64 keys[ROUNDS][2];
    for (uint64_t round = 0; round < ROUNDS; round++) {
        keys[round][0] = sequence.seed + round * 0x9e3779b9 + (vu64){0};
        keys[round][1] = (sequence.seed >> 32) + round * 0xbb67ae85 + (vu64){0};
    }
    vu64 offset = sequence.offset + (vu64){0};
    vu64 block = (uint64_t)first / BLOCK_WORDS + lane_blocks();

    for (int done = 0; done < count; done += CHAINS * LANES * BLOCK_WORDS) {
        struct blocks x[CHAINS];
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++, block += LANES)
            x[chain] = (struct blocks){{block, block >> 32, offset, offset >> 32}};
        UNROLL
        for (int round = 0; round < ROUNDS; round++) {
            UNROLL
            for (int chain = 0; chain < CHAINS; chain++)
                x[chain] = philox_round(x[chain], keys[round]);
        }
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++)
            store_blocks(words + done + chain * LANES * BLOCK_WORDS, x[chain]);
    }
}
