#include "kernels/fold.h"

#include "kernels/convert.h"

enum { BLOCK = 512 }; /* elements, whose running results stay in L1 */

typedef void combine_function(enum fold_op op, void *restrict totals, const void *restrict values,
                              int64_t count);

/* `wide` is the type in which a product cannot overflow a signed int. */
#define DEFINE_COMBINE(name, type, wide)                                                  \
    static void name(enum fold_op op, void *restrict totals, const void *restrict values, \
                     int64_t count)                                                       \
    {                                                                                     \
        typedef type element;                                                             \
        element *a = totals;                                                              \
        const element *b = values;                                                        \
        if (op == FOLD_SUM)                                                               \
            for (int64_t i = 0; i < count; i++)                                           \
                a[i] = (element)((wide)a[i] + (wide)b[i]);                                \
        else if (op == FOLD_PRODUCT)                                                      \
            for (int64_t i = 0; i < count; i++)                                           \
                a[i] = (element)((wide)a[i] * (wide)b[i]);                                \
        else if (op == FOLD_MAX)                                                          \
            for (int64_t i = 0; i < count; i++)                                           \
                a[i] = ((b[i] > a[i]) | (b[i] != b[i])) ? b[i] : a[i];                    \
        else                                                                              \
            for (int64_t i = 0; i < count; i++)                                           \
                a[i] = ((b[i] < a[i]) | (b[i] != b[i])) ? b[i] : a[i];                    \
    }

DEFINE_COMBINE(combine_u8, uint8_t, uint32_t)
DEFINE_COMBINE(combine_i8, int8_t, uint32_t)
DEFINE_COMBINE(combine_u16, uint16_t, uint32_t)
DEFINE_COMBINE(combine_i16, int16_t, uint32_t)
DEFINE_COMBINE(combine_u32, uint32_t, uint32_t)
DEFINE_COMBINE(combine_i32, int32_t, uint32_t)
DEFINE_COMBINE(combine_u64, uint64_t, uint64_t)
DEFINE_COMBINE(combine_i64, int64_t, uint64_t)
DEFINE_COMBINE(combine_f32, float, float)
DEFINE_COMBINE(combine_f64, double, double)

static combine_function *const combiners[] = {
    [U8] = combine_u8,   [I8] = combine_i8,   [U16] = combine_u16, [I16] = combine_i16,
    [U32] = combine_u32, [I32] = combine_i32, [U64] = combine_u64, [I64] = combine_i64,
    [F32] = combine_f32, [F64] = combine_f64,
};

fold_function fold_blocks PER_ISA(fold_blocks);

void fold_blocks(const struct fold *fold)
{
    enum dtype stored = fold->dtype;
    enum dtype computed = SET(stored) & HALVES ? F32 : stored;
    _Alignas(CACHE_LINE) char totals[BLOCK * sizeof(double)];
    _Alignas(CACHE_LINE) float widened[BLOCK];

    for (int64_t first = 0; first < fold->count; first += BLOCK) {
        int64_t count = min_i64(BLOCK, fold->count - first);
        int64_t offset = first * dtype_size(stored);
        convert(totals, computed, fold->from[0] + offset, stored, count, false);
        for (int source = 1; source < fold->sources; source++) {
            const void *values = fold->from[source] + offset;
            if (computed != stored) {
                convert(widened, computed, values, stored, count, false);
                values = widened;
            }
            combiners[computed](fold->op, totals, values, count);
        }
        convert(fold->to + offset, stored, totals, computed, count, false);
    }
}
