/* Products of a few elements, which come in large batches. */
/* Lanes: f32 f64 */
#include "kernels/gemm/paths.h"

INLINE real *element(struct tile t, int64_t row, int64_t column)
{
    return (real *)tile_at(t, row, column).data;
}

enum { FOUR = 4 };
typedef real four __attribute__((vector_size(FOUR * sizeof(real)), aligned(1), may_alias));

/* Four neighbouring results at a time, each summed in the order of the depth. */
static void by_fours(struct tile out, struct tile left, struct tile right, struct part part,
                     real alpha)
{
    for (int64_t j = 0; j < part.columns; j += FOUR) {
        int64_t column = min_i64(j, part.columns - FOUR);
        for (int64_t i = 0; i < part.rows; i++) {
            four sums = {0};
            for (int k = 0; k < part.depth; k++)
                sums += *element(left, i, k) * *(const four *)element(right, column, k);
            *(four *)element(out, i, column) = sums * alpha;
        }
    }
}

void tiny_path(const struct product *p, struct part part)
{
    struct tile left = tile_at(p->left.values, part.row, 0);
    struct tile right = tile_at(p->right.values, part.column, 0);
    struct tile out = tile_at(p->out, part.row, part.column);
    struct tile addend = p->addend.data ? tile_at(p->addend, part.row, part.column) : p->addend;
    real alpha = (real)p->alpha;
    real beta = (real)p->beta;
    if (!addend.data && part.columns >= FOUR && right.row_stride == sizeof(real) &&
        out.column_stride == sizeof(real)) {
        by_fours(out, left, right, part, alpha);
        return;
    }
    for (int64_t i = 0; i < part.rows; i++) {
        for (int64_t j = 0; j < part.columns; j++) {
            real sum = 0;
            UNROLL
            for (int k = 0; k < TINY_DEPTH; k++) {
                if (k == part.depth)
                    break;
                sum += *element(left, i, k) * *element(right, j, k);
            }
            sum *= alpha;
            *element(out, i, j) = addend.data ? sum + beta * *element(addend, i, j) : sum;
        }
    }
}
