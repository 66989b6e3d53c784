#include "kernels/quant/kernels.h"

engine_function quant_engine PER_ISA(quant_engine);

/* A word holds the upper 19 bits of the scale's float32, and has bit 46 set. */
static void pack_scales(const struct bound_step *bound)
{
    bool rounds = *(const enum quant_rounding *)bound->step->attributes == QUANT_TO_EVEN;
    int64_t count = view_count(bound->step->in[0]);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, bound->in[0] + i * 4, sizeof bits);
        if (rounds && (bits & INT32_MAX) < 0x7f800000)
            bits += 0xfff + (bits >> 13 & 1);
        uint64_t word = (bits & 0xffffe000) | 1ULL << 46;
        memcpy(bound->out[0] + i * 8, &word, sizeof word);
    }
}

void quant_engine(const struct bound_step *bound)
{
    switch ((enum quant_op)bound->step->op) {
    case QUANT_DIVIDE:
    case QUANT_MULTIPLY:
    case QUANT_DEQUANTISE:
    case QUANT_FAKE: quant_affine(bound); break;
    case QUANT_BLOCKS: quant_blocks(bound); break;
    case QUANT_COLUMNS: quant_columns(bound); break;
    case QUANT_FOLD: quant_fold(bound); break;
    case QUANT_SCATTER: quant_scatter(bound); break;
    case QUANT_PACK_SCALES: pack_scales(bound); break;
    }
}
