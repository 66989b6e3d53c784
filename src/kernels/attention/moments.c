/* Lanes: f64 */
#include "kernels/attention/moments.h"

#include <stdalign.h>

#include "kernels/gemm/micro.h"
#include "kernels/math/exp.h"
#include "steps/attention.h"

typedef float narrow_lanes __attribute__((vector_size(VBYTES / 2)));

INLINE vreal load_widened(const float *from)
{
    narrow_lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return __builtin_convertvector(lanes, vreal);
}

void widen_to_lanes(double *to, struct float_rows from, int64_t rows, double factor)
{
    for (int64_t at = 0; at < from.width; at++)
        for (int64_t row = 0; row < rows; row++)
            to[at * MOMENT_STRIDE + row] = factor * from.data[row * from.stride + at];
}

/* products = cached · lanes, for up to MICRO_ROWS keys. */
static void multiply_keys(double *products, struct float_rows cached, int64_t first, int count,
                          const double *lanes, int64_t rows)
{
    alignas(CACHE_LINE) double wide[MICRO_ROWS * ATTENTION_MAX_WIDTH];
    for (int key = 0; key < count; key++)
        for (int64_t at = 0; at < cached.width; at++)
            wide[key * cached.width + at] = cached.data[(first + key) * cached.stride + at];
    multiply_strip(&(struct strip){.c = products,
                                   .c_stride = MOMENT_STRIDE,
                                   .a = wide,
                                   .a_stride = cached.width,
                                   .a_step = 1,
                                   .b = lanes,
                                   .b_stride = MOMENT_STRIDE,
                                   .panel_stride = MICRO_COLUMNS,
                                   .rows = count,
                                   .columns = rows,
                                   .depth = cached.width});
}

INLINE void add_to(double *sums, vreal terms) { store_reals(sums, load_reals(sums) + terms); }

static void add_key(struct moments *m, const struct moment_tile *tile, int64_t key,
                    const double *scores, const double *slopes)
{
    for (int64_t row = 0; row < m->rows; row += REAL_LANES) {
        int64_t lane = key * tile->lane_stride + row;
        vreal bias = load_widened(tile->biases + lane);
        vreal score = load_reals(scores + row) + bias - load_reals(m->maximum + row);
        vreal weight = vselect(bias == vconst(-INFINITY), vconst(0), vexp(score, false));
        vreal slope = weight * load_reals(slopes + row);
        if (tile->kept)
            slope = vselect(load_widened(tile->kept + lane) == 0, vconst(0), slope);
        vreal gap = vabs(load_reals(m->position + row) - (double)(tile->first_key + key));
        vreal distance = m->rooted ? vsqrt(gap) : gap;
        add_to(m->total + row, weight);
        add_to(m->slope + row, slope);
        add_to(m->distance + row, weight * distance);
        add_to(m->both + row, slope * distance);
    }
}

void add_moments(struct moments *m, const struct moment_tile *tile)
{
    alignas(CACHE_LINE) double scores[MICRO_ROWS][MOMENT_STRIDE];
    alignas(CACHE_LINE) double slopes[MICRO_ROWS][MOMENT_STRIDE];
    for (int64_t first = 0; first < tile->count; first += MICRO_ROWS) {
        int count = (int)min_i64(MICRO_ROWS, tile->count - first);
        multiply_keys((double *)scores, tile->keys, first, count, m->queries, m->rows);
        multiply_keys((double *)slopes, tile->values, first, count, m->gradients, m->rows);
        for (int key = 0; key < count; key++)
            add_key(m, tile, first + key, scores[key], slopes[key]);
    }
}
