/* The reduce engine's kernels. */
/* Lanes: f32 f64 u8 i8 i16 i32 i64 */
#include "kernels/math/exp.h"
#include "kernels/math/log.h"
#include "kernels/reduce/fold_loop.h"
#include "kernels/vec/adders.h"

INLINE vlane itself(struct term t) { return t.x; }

/* ---- Extremes ---- */

#if LANE_IS_FLOAT
/* vmax and vmin hand on a NaN in b; a mask of all ones is a NaN too. */
INLINE vlane greater(vlane a, vlane b) { return (vlane)((vlane_mask)vmax(a, b) | lane_is_nan(a)); }
INLINE vlane lesser(vlane a, vlane b) { return (vlane)((vlane_mask)vmin(a, b) | lane_is_nan(a)); }
#else
/* Written lane by lane, these become the ISA's own minimum and maximum. */
INLINE vlane greater(vlane a, vlane b)
{
    vlane result;
    for (int i = 0; i < LANES; i++)
        result[i] = a[i] > b[i] ? a[i] : b[i];
    return result;
}

INLINE vlane lesser(vlane a, vlane b)
{
    vlane result;
    for (int i = 0; i < LANES; i++)
        result[i] = a[i] < b[i] ? a[i] : b[i];
    return result;
}
#endif

static void fold_max(const struct fold_tile *t)
{
    fold_with_halves(t, (struct folding){itself, greater, lane_splat(LANE_LOWEST), 1});
}

static void fold_min(const struct fold_tile *t)
{
    fold_with_halves(t, (struct folding){itself, lesser, lane_splat(LANE_HIGHEST), 1});
}

#if LANE_IS_FLOAT || defined(LANE_IS_i64)

/* ---- Sums and products ---- */

INLINE vlane add(vlane a, vlane b) { return a + b; }
INLINE vlane multiply(vlane a, vlane b) { return a * b; }

INLINE struct folding sum_of(vlane (*term)(struct term))
{
    return (struct folding){term, add, lane_splat(0), 1};
}

static void fold_sum(const struct fold_tile *t)
{
#if LANE_IS_FLOAT
    fold_with_halves(t, (struct folding){itself, vadd_on_multipliers, lane_splat(0), 1});
#else
    fold(t, sum_of(itself));
#endif
}

static void fold_product(const struct fold_tile *t)
{
    fold(t, (struct folding){itself, multiply, lane_splat(1), 1});
}

/* ---- Extremes with their positions ---- */

INLINE vlane_mask beats(vlane x, vlane best, bool greatest)
{
    return ~(greatest ? x <= best : x >= best) & ~lane_is_nan(best);
}

/* The value is in the row. */
static int64_t first_position(const char *row, int64_t columns, lane value)
{
    vlane wanted = lane_splat(value);
    for (int64_t column = 0;; column = min_i64(column + LANES, columns - LANES)) {
        vlane x = lane_load(row, column);
        vlane_mask found = (x == wanted) | lane_is_nan(x);
        if (!vany(found))
            continue;
        int first = 0;
        UNROLL
        for (int i = LANES - 1; i >= 0; i--)
            first = found[i] ? i : first;
        return column + first;
    }
}

INLINE void locate_along(const struct fold_tile *t, bool greatest)
{
    (greatest ? fold_max : fold_min)(t);
    lane *results = t->results;
    for (int64_t row = 0; row < t->rows; row++) {
        const char *from = t->data + row * t->row_stride;
        t->positions[row] = first_position(from, t->columns, results[row]);
        /* The element itself, with its sign if it is a zero. */
        memcpy(&results[row], from + t->positions[row] * (int64_t)sizeof(lane), sizeof(lane));
    }
}

INLINE void locate_across(const struct fold_tile *t, bool greatest)
{
    for (int64_t next = 0; next < t->columns; next += BLOCK) {
        int64_t column = min_i64(next, t->columns - BLOCK);
        struct block first = load_block(NO_DTYPE, t->data, column);
        vlane best[2] = {first.first, first.second};
        vlane_mask positions[2] = {{0}, {0}};
        vlane_mask position = {0};
        for (int64_t row = 1; row < t->rows; row++) {
            position += 1;
            UNROLL
            for (int i = 0; i < 2; i++) {
                vlane x = lane_load(t->data + row * t->row_stride, column + i * LANES);
                vlane_mask better = beats(x, best[i], greatest);
                best[i] = lane_select(better, x, best[i]);
                positions[i] = (vlane_mask)vblend((vi8)better, (vi8)position, (vi8)positions[i]);
            }
        }
        memcpy((lane *)t->results + column, best, sizeof best);
        UNROLL
        for (int half = 0; half < 2; half++)
            for (int i = 0; i < LANES; i++)
                t->positions[column + half * LANES + i] = positions[half][i];
    }
}

INLINE void locate(const struct fold_tile *t, bool greatest)
{
    if (t->along)
        locate_along(t, greatest);
    else
        locate_across(t, greatest);
}

static void fold_argmax(const struct fold_tile *t) { locate(t, true); }
static void fold_argmin(const struct fold_tile *t) { locate(t, false); }

#endif
#if LANE_IS_FLOAT

/* ---- Norms and other sums of terms ---- */

INLINE vlane number(struct term t) { return (vlane)((vlane_mask)t.x & ~lane_is_nan(t.x)); }
INLINE vlane square(struct term t) { return t.x * t.x; }
INLINE vlane magnitude(struct term t) { return vabs(t.x); }
INLINE vlane nonzero(struct term t) { return (vlane)((vlane_mask)lane_splat(1) & (t.x != 0)); }

INLINE vlane exponential(struct term t) { return vexp(t.x - t.centre, false); }

static void fold_numbers(const struct fold_tile *t) { fold(t, sum_of(number)); }
static void fold_squares(const struct fold_tile *t) { fold_with_halves(t, sum_of(square)); }
static void fold_magnitudes(const struct fold_tile *t) { fold(t, sum_of(magnitude)); }
static void fold_nonzeros(const struct fold_tile *t) { fold_costly(t, sum_of(nonzero)); }
static void fold_exponentials(const struct fold_tile *t) { fold_costly(t, sum_of(exponential)); }

static void fold_max_magnitude(const struct fold_tile *t)
{
    fold(t, (struct folding){magnitude, greater, lane_splat(0), 1});
}

static void fold_min_magnitude(const struct fold_tile *t)
{
    fold(t, (struct folding){magnitude, lesser, lane_splat(INFINITY), 1});
}

/* ---- Complex numbers ---- */

INLINE vlane multiply_complex(vlane a, vlane b)
{
    vlane reals, imaginaries, swapped;
    UNROLL
    for (int i = 0; i < LANES; i++) {
        reals[i] = b[i & ~1];
        imaginaries[i] = b[i | 1];
        swapped[i] = a[i ^ 1];
    }
    vlane signs = lane_select((lane_numbers() & 1) == 0, lane_splat(-1), lane_splat(1));
    return vfma(swapped * imaginaries, signs, a * reals);
}

static void fold_complex_sum(const struct fold_tile *t)
{
    fold(t, (struct folding){itself, add, lane_splat(0), 2});
}

static void fold_complex_product(const struct fold_tile *t)
{
    vlane one = lane_select((lane_numbers() & 1) == 0, lane_splat(1), lane_splat(0));
    fold(t, (struct folding){itself, multiply_complex, one, 2});
}

#endif
#if defined(LANE_IS_f64)

/* ---- Terms that need more range or precision than fp32 has ---- */

INLINE vlane power(struct term t) { return vexp(t.parameter * vlog(vabs(t.x), false), false); }
INLINE vlane deviation(struct term t) { return t.x - t.centre; }
INLINE vlane squared_deviation(struct term t) { return deviation(t) * deviation(t); }

static void fold_powers(const struct fold_tile *t) { fold_costly(t, sum_of(power)); }
static void fold_deviations(const struct fold_tile *t) { fold(t, sum_of(deviation)); }
static void fold_squared_deviations(const struct fold_tile *t)
{
    fold(t, sum_of(squared_deviation));
}

#endif

fold_table folds PER_LANE(folds) = {
    [FOLD_MAX] = {fold_max, .reads_halves = true},
    [FOLD_MIN] = {fold_min, .reads_halves = true},
#if LANE_IS_FLOAT || defined(LANE_IS_i64)
    [FOLD_SUM] = {fold_sum, .reads_halves = true},
    [FOLD_PRODUCT] = {.function = fold_product},
    [FOLD_ARGMAX] = {.function = fold_argmax},
    [FOLD_ARGMIN] = {.function = fold_argmin},
#endif
#if LANE_IS_FLOAT
    [FOLD_NUMBERS] = {.function = fold_numbers},
    [FOLD_SQUARES] = {fold_squares, .reads_halves = true},
    [FOLD_MAGNITUDES] = {.function = fold_magnitudes},
    [FOLD_NONZEROS] = {.function = fold_nonzeros},
    [FOLD_EXPONENTIALS] = {.function = fold_exponentials},
    [FOLD_MAX_MAGNITUDE] = {.function = fold_max_magnitude},
    [FOLD_MIN_MAGNITUDE] = {.function = fold_min_magnitude},
    [FOLD_COMPLEX_SUM] = {.function = fold_complex_sum},
    [FOLD_COMPLEX_PRODUCT] = {.function = fold_complex_product},
#endif
#if defined(LANE_IS_f64)
    [FOLD_POWERS] = {.function = fold_powers},
    [FOLD_DEVIATIONS] = {.function = fold_deviations},
    [FOLD_SQUARED_DEVIATIONS] = {.function = fold_squared_deviations},
#endif
};
