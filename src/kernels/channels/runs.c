/* Patches whose vectors lie along a channel's runs. */
/* Lanes: f32 f64 */
#include "kernels/channels/loops.h"

/* ---- Sums ---- */

enum {
    FLUSH = 64 * 2 * BLOCK_LANES
}; /* elements whose sums stay in the lanes before they move to double */

INLINE struct block block_clear(struct block value, struct block mask)
{
    return (struct block){(vreal)((vmask)value.first & ~(vmask)mask.first),
                          (vreal)((vmask)value.second & ~(vmask)mask.second)};
}

INLINE struct factors without_first(enum dtype dtype, struct factors factors, int count)
{
    struct block all = {(vreal) ~(vmask){0}, (vreal) ~(vmask){0}};
    struct block dropped = fill_rest(dtype, all, count, vconst(0));
    return (struct factors){block_clear(factors.d, dropped),
                            block_clear(factors.centered, dropped)};
}

INLINE double total_of(struct block a, struct block b)
{
    return sum_of_lanes((a.first + a.second) + (b.first + b.second));
}

INLINE void sum_runs_about(enum dtype dtype, bool with_dy, const struct patch *patch,
                           const real *centers, double *firsts, double *seconds)
{
    const struct patch p = *patch;
    int64_t whole = p.length & -BLOCK_LANES;
    for (int64_t channel = 0; channel < p.channels; channel++) {
        struct block center = block_of(centers ? centers[channel] : 0);
        double first = 0;
        double second = 0;
        for (int64_t row = 0, i = 0; row < p.rows;) {
            struct block_sums even = {0};
            struct block_sums odd = {0};
            for (int64_t room = FLUSH; room > 0 && row < p.rows;) {
                int64_t run = row * p.row_stride + channel * p.length;
                int64_t end = min_i64(whole, i + room);
                room -= end - i;
                for (; i + 2 * BLOCK_LANES <= end; i += 2 * BLOCK_LANES) {
                    accumulate(&even, load_factors(dtype, with_dy, &p, run + i, center));
                    accumulate(&odd,
                               load_factors(dtype, with_dy, &p, run + i + BLOCK_LANES, center));
                }
                if (i < end)
                    accumulate(&even, load_factors(dtype, with_dy, &p, run + i, center));
                i = end;
                if (end < whole)
                    break;
                if (whole < p.length) {
                    int64_t last = p.length - BLOCK_LANES;
                    struct factors factors = load_factors(dtype, with_dy, &p, run + last, center);
                    accumulate(&odd, without_first(dtype, factors, (int)(whole - last)));
                }
                row++;
                i = 0;
            }
            first += total_of(even.first, odd.first);
            second += total_of(even.second, odd.second);
        }
        firsts[channel] = first;
        seconds[channel] = second;
    }
}

INLINE void sum_runs_as(enum dtype dtype, bool with_dy, const struct patch *patch,
                        const real *centers, double *firsts, double *seconds)
{
    if (with_dy || centers)
        sum_runs_about(dtype, with_dy, patch, centers, firsts, seconds);
    else
        sum_runs_about(dtype, false, patch, NULL, firsts, seconds);
}

void sum_runs(double *first, double *second, const struct patch *patch, const real *center)
{
    SPECIALIZED(sum_runs_as, patch, center, first, second);
}

/* ---- The affine map ---- */

INLINE void prefetch_block(enum dtype dtype, const char *base, int64_t index, int64_t ahead)
{
    UNROLL
    for (int64_t byte = 0; byte < BLOCK_LANES * dtype_size(dtype); byte += CACHE_LINE)
        __builtin_prefetch(base + index * dtype_size(dtype) + ahead + byte, 0, 2);
}

INLINE void map_run(enum dtype dtype, bool with_dy, const struct patch *p, int64_t run,
                    const struct block_affine *affine, bool large)
{
    /* In place, the last block must be read before the one that it overlaps is written. */
    int64_t last = run + p->length - BLOCK_LANES;
    struct block last_block = map_block(dtype, with_dy, p, last, affine);
#pragma GCC unroll 2
    for (int64_t i = run; i < last; i += BLOCK_LANES) {
        if (large)
            prefetch_block(dtype, p->x, i, p->ahead);
        if (large && with_dy)
            prefetch_block(dtype, p->dy, i, p->ahead);
        store_mapped(dtype, p, i, map_block(dtype, with_dy, p, i, affine), large && p->stream);
    }
    store_mapped(dtype, p, last, last_block, large && p->stream);
}

INLINE void map_runs_as(enum dtype dtype, bool with_dy, const struct patch *patch,
                        struct affine affine)
{
    struct patch p = *patch;
    p.stream = can_stream(patch);
    for (int64_t row = 0; row < p.rows; row++) {
        for (int64_t channel = 0; channel < p.channels; channel++) {
            struct block_affine lanes = {
                block_of(affine.center[channel]), block_of(affine.scale[channel]),
                block_of(affine.offset[channel]), block_of(with_dy ? affine.dy_scale[channel] : 0)};
            int64_t run = row * p.row_stride + channel * p.length;
            if (p.stream || p.ahead)
                map_run(dtype, with_dy, &p, run, &lanes, true);
            else
                map_run(dtype, with_dy, &p, run, &lanes, false);
        }
    }
}

void map_runs(const struct patch *patch, const struct affine *affine)
{
    SPECIALIZED(map_runs_as, patch, *affine);
}
