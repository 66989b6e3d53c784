/* Lanes: f32 f64 i64 */
#include "kernels/window/fold.h"

/* Several vectors at a time share the cost of a window's short loops. */
enum { WIDE = 4 };

struct best {
    vlane value;
    vposition position;
};

INLINE vposition is_nan(vlane value)
{
#if defined(LANE_IS_i64)
    return value & 0;
#else
    return value != value;
#endif
}

INLINE vlane larger(vlane value, vlane so_far)
{
#if defined(LANE_IS_i64)
    return (vlane)vblend((vi8)(value > so_far), (vi8)value, (vi8)so_far);
#else
    /* The maximum keeps an earlier NaN, and a lane of ones is a new one. */
    return (vlane)((vposition)vmax(value, so_far) | is_nan(value));
#endif
}

INLINE struct best fold_one(enum fold_kind kind, struct best best, vlane value, vposition at)
{
    if (kind == FOLD_SUM)
        return (struct best){.value = best.value + value};
    if (kind == FOLD_MAX)
        return (struct best){.value = larger(value, best.value)};
    vi8 wins = (vi8)((value > best.value) | is_nan(value));
    return (struct best){(vlane)vblend(wins, (vi8)value, (vi8)best.value),
                         (vposition)vblend(wins, (vi8)at, (vi8)best.position)};
}

/* The distance to the next tap along an axis. */
struct hop {
    int64_t bytes, positions;
};

struct window {
    const char *first;
    int64_t position;
    int64_t depth, height, width;
};

INLINE vlane load_vector(enum dtype dtype, const char *pixel, int64_t i)
{
    if (dtype_in(dtype, HALVES))
        return (vlane)vload(dtype, pixel, i * VL);
    return (vlane)vload_bytes(pixel + i * VBYTES);
}

INLINE void fold_window(enum fold_kind kind, enum dtype dtype, int vectors, const struct fold *f,
                        const struct hop *hops, struct window window, int64_t slot)
{
    struct best best[WIDE];
    UNROLL
    for (int i = 0; i < vectors; i++) {
        best[i] =
            (struct best){f->initial - (vlane){0}, (position)window.position + (vposition){0}};
        if (f->resumes)
            best[i] = (struct best){f->results[slot + i], f->positions[slot + i]};
    }
    for (int64_t d = 0; d < window.depth; d++) {
        for (int64_t h = 0; h < window.height; h++) {
            const char *pixel = window.first + d * hops[0].bytes + h * hops[1].bytes;
            int64_t row = window.position + d * hops[0].positions + h * hops[1].positions;
            vposition at = (position)row + (vposition){0};
            for (int64_t w = 0; w < window.width; w++) {
                UNROLL
                for (int64_t i = 0; i < vectors; i++)
                    best[i] = fold_one(kind, best[i], load_vector(dtype, pixel, i), at);
                pixel += hops[2].bytes;
                at += (position)hops[2].positions;
            }
        }
    }
    UNROLL
    for (int i = 0; i < vectors; i++) {
        f->results[slot + i] = best[i].value;
        if (kind == FOLD_ARGMAX)
            f->positions[slot + i] = best[i].position;
    }
}

INLINE void fold_row(enum fold_kind kind, enum dtype dtype, const struct fold *f,
                     const struct hop *hops, struct window row, int64_t slot)
{
    const int64_t vector_bytes = LANES * dtype_size(dtype);
    for (int64_t w = 0; w < f->counts[2]; w++) {
        struct range span = f->spans[2][w];
        struct window window = {row.first + (span.first - f->corner[2]) * f->strides[2],
                                row.position + span.first, row.depth, row.height, span.count};
        int64_t end = slot + f->vectors;
        for (; slot + WIDE <= end; slot += WIDE, window.first += WIDE * vector_bytes)
            fold_window(kind, dtype, WIDE, f, hops, window, slot);
        for (; slot < end; slot++, window.first += vector_bytes)
            fold_window(kind, dtype, 1, f, hops, window, slot);
    }
}

void fold_windows(const struct fold *fold)
{
    const struct fold f = *fold; /* which no store can alias */
    struct hop hops[SPATIAL_DIMS];
    for (int axis = 0; axis < SPATIAL_DIMS; axis++)
        hops[axis] =
            (struct hop){f.steps[axis] * f.strides[axis], f.steps[axis] * f.plane_strides[axis]};
    int64_t slot = 0;
    for (const struct range *d = f.spans[0]; d < f.spans[0] + f.counts[0]; d++) {
        for (const struct range *h = f.spans[1]; h < f.spans[1] + f.counts[1]; h++) {
            struct window row = {
                .first = f.source + (d->first - f.corner[0]) * f.strides[0] +
                         (h->first - f.corner[1]) * f.strides[1],
                .position = d->first * f.plane_strides[0] + h->first * f.plane_strides[1],
                .depth = d->count,
                .height = h->count,
            };
            if (LANE_DTYPE == F32 && f.dtype == F16)
                fold_row(FOLD_SUM, F16, &f, hops, row, slot);
            else if (LANE_DTYPE == F32 && f.dtype == BF16)
                fold_row(FOLD_SUM, BF16, &f, hops, row, slot);
            else if (f.kind == FOLD_SUM)
                fold_row(FOLD_SUM, LANE_DTYPE, &f, hops, row, slot);
            else if (f.kind == FOLD_MAX)
                fold_row(FOLD_MAX, LANE_DTYPE, &f, hops, row, slot);
            else
                fold_row(FOLD_ARGMAX, LANE_DTYPE, &f, hops, row, slot);
            slot += f.counts[2] * f.vectors;
        }
    }
}
