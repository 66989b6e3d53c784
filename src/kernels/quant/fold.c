/* Folds a norm's weights and a quantisation's parameters into one multiply-add for each column. */
#include <stdalign.h>

#include "kernels/convert.h"
#include "kernels/quant/kernels.h"
#include "runtime/pool.h"

enum { IN_GAMMA, IN_BETA, IN_SCALE, IN_OFFSET, INPUTS };
enum { PIECE = 1024 };

static void load_parameter(float *to, const struct bound_step *bound, int slot, int64_t first,
                           int64_t count)
{
    const view *parameter = bound->step->in[slot];
    if (parameter && view_count(parameter) > 1) {
        load_piece(to, parameter->dtype, bound->in[slot], first, count);
        return;
    }
    float value = slot == IN_GAMMA || slot == IN_SCALE ? 1 : -0.0F;
    if (parameter)
        convert(&value, F32, bound->in[slot], parameter->dtype, 1, false);
    for (int64_t i = 0; i < count; i += VL)
        vstore(F32, to, i, splat(value));
}

static void fold_piece(const struct bound_step *bound, int64_t first, int64_t count)
{
    const struct fold_attributes *a = bound->step->attributes;
    alignas(CACHE_LINE) float in[INPUTS][PIECE];
    for (int slot = 0; slot < INPUTS; slot++)
        load_parameter(in[slot], bound, slot, first, count);

    bool has_beta = bound->in[IN_BETA];
    char *multipliers = bound->out[0];
    char *addends = bound->out[1];
    for (int64_t i = 0; i < count; i += VL) {
        vf32 factor = vload(F32, in[IN_SCALE], i);
        if (a->divides)
            factor = 1 / factor;
        /* Two infinite terms could cancel, where their sum should saturate. */
        if (has_beta)
            factor = vmax(splat(-0x1p100F), vmin(splat(0x1p100F), factor));
        vstore(F32, multipliers, first + i, vload(F32, in[IN_GAMMA], i) * factor);
        vf32 addend = vload(F32, in[IN_OFFSET], i);
        if (has_beta)
            addend = vfma(vload(F32, in[IN_BETA], i), factor, addend);
        if (addends)
            vstore(F32, addends, first + i, addend);
    }
    for (int i = 0; i < 2 && bound->out[i]; i++)
        memset(bound->out[i] + (first + count) * 4, 0, (size_t)(quant_padded(count) - count) * 4);
}

static void fold_chunk(void *context, int64_t chunk)
{
    const struct bound_step *bound = context;
    const struct fold_attributes *a = bound->step->attributes;
    int64_t end = min_i64((chunk + 1) * QUANT_CHUNK, a->columns);
    for (int64_t first = chunk * QUANT_CHUNK; first < end; first += PIECE)
        fold_piece(bound, first, min_i64(PIECE, end - first));
}

void quant_fold(const struct bound_step *bound)
{
    const struct fold_attributes *a = bound->step->attributes;
    parallel_for(ceil_div(a->columns, QUANT_CHUNK), fold_chunk, (void *)bound);
}
