/* Operations on F16 and BF16 that only compare and select. Both types are a sign and a magnitude
 * that orders as an integer, so these work on the bits: twice the lanes, and no conversions. */
#include "kernels/map/kernel.h"
#include "kernels/vec/signs.h"

enum { LANES = VBYTES / 2 };
_Static_assert(LANES == MAP_BLOCK_VECTORS * VL, "a block of halves is one vector");

struct halves {
    vi16 a, b;
    vi16 p[2];
    vi16 least_nan;
};

/* A predicate returns 0 or 1. */
typedef vi16 half_op(struct halves x);

/* ---- Operations ---- */

INLINE vi16 magnitude_of(vi16 a) { return a & INT16_MAX; }
/* Orders as the numbers do, with one value for both zeros. */
INLINE vi16 rank_of(vi16 a) { return vtake_sign_i16(magnitude_of(a), a); }
INLINE vi16 choose(vi16 mask, vi16 a, vi16 b) { return (vi16)vblend((vi8)mask, (vi8)a, (vi8)b); }

/* Negative unless the magnitude is a NaN's. This is no comparison, because GCC combines two masks
 * by blending. */
INLINE vi16 below_nan(struct halves x, vi16 magnitude) { return magnitude - x.least_nan; }
INLINE vi16 is_number(struct halves x, vi16 a) { return below_nan(x, magnitude_of(a)) >> 15; }

INLINE vi16 are_numbers(struct halves x)
{
    return below_nan(x, vmax_i16(magnitude_of(x.a), magnitude_of(x.b)));
}

INLINE vi16 one_if_negative(vi16 a) { return (vi16)((vu16)a >> 15); }

INLINE vi16 equal(struct halves x)
{
    return (rank_of(x.a) == rank_of(x.b)) & one_if_negative(below_nan(x, magnitude_of(x.b)));
}

INLINE vi16 not_equal(struct halves x) { return equal(x) ^ 1; }

INLINE vi16 less(struct halves x)
{
    return (rank_of(x.a) < rank_of(x.b)) & one_if_negative(are_numbers(x));
}

INLINE vi16 less_equal(struct halves x)
{
    return (rank_of(x.a) <= rank_of(x.b)) & one_if_negative(are_numbers(x));
}

INLINE vi16 neg(struct halves x) { return x.a ^ INT16_MIN; }
INLINE vi16 magnitude(struct halves x) { return magnitude_of(x.a); }

/* A NaN in either operand wins, and the first operand wins a tie. */
INLINE vi16 maximum(struct halves x)
{
    return choose(rank_of(x.b) > rank_of(x.a), x.b, x.a) | ~(are_numbers(x) >> 15);
}

INLINE vi16 minimum(struct halves x)
{
    return choose(rank_of(x.b) < rank_of(x.a), x.b, x.a) | ~(are_numbers(x) >> 15);
}

INLINE vi16 raised_to(struct halves x, vi16 bound, vi16 a)
{
    return choose((rank_of(bound) > rank_of(a)) & is_number(x, a), bound, a);
}

INLINE vi16 lowered_to(struct halves x, vi16 bound, vi16 a)
{
    return choose((rank_of(bound) < rank_of(a)) & is_number(x, a), bound, a);
}

INLINE vi16 at_least(struct halves x) { return raised_to(x, x.p[0], x.a); }
INLINE vi16 at_most(struct halves x) { return lowered_to(x, x.p[0], x.a); }
INLINE vi16 between(struct halves x) { return lowered_to(x, x.p[1], at_least(x)); }

/* ---- The loop ---- */

/* Single values and parameters come as floats, which were rounded to the half before. */
INLINE vi16 load_single(enum dtype dtype, const char *from)
{
    float value;
    memcpy(&value, from, sizeof value);
    vhalves bits = dtype == F16 ? vnarrow_f16(splat(value)) : vnarrow_bf16(splat(value));
    return (int16_t)bits[0] + (vi16){0};
}

/* Constants. */
struct half_case {
    bool is_predicate;
    bool loads_a, loads_b;
};

struct half_row {
    char *out;
    const char *a, *b;
    int64_t prefetch_bytes;
    bool stream;
};

/* One vector, or two. */
INLINE void half_step(struct half_case c, struct half_row row, struct halves x, int64_t column,
                      int vectors, half_op *op)
{
    if (c.loads_a)
        __builtin_prefetch(row.a + column * 2 + row.prefetch_bytes);
    if (c.loads_b)
        __builtin_prefetch(row.b + column * 2 + row.prefetch_bytes);
    vi8 results[2];
    UNROLL
    for (int i = 0; i < vectors; i++) {
        x.a = c.loads_a ? (vi16)vload_bytes(row.a + column * 2 + i * VBYTES) : x.a;
        x.b = c.loads_b ? (vi16)vload_bytes(row.b + column * 2 + i * VBYTES) : x.b;
        results[i] = (vi8)op(x);
    }
    if (c.is_predicate) {
        vi8 truths = vpack_bytes(results[0], results[vectors - 1]);
        memcpy(row.out + column, &truths, (size_t)vectors * LANES);
        return;
    }
    UNROLL
    for (int i = 0; i < vectors; i++)
        vstore_or_stream(row.out + column * 2 + i * VBYTES, results[i], row.stream);
}

INLINE void half_loop_as(struct half_case c, const struct map_rows *rows, int inputs, half_op *op)
{
    const struct map_rows r = *rows; /* a copy that no store can alias */
    struct halves x = {
        .p = {load_single(r.dtype, r.parameters),
              load_single(r.dtype, r.parameters + sizeof(float))},
        .least_nan = (int16_t)(r.dtype == F16 ? 0x7c01 : 0x7f81) + (vi16){0},
    };
    for (int64_t i = 0; i < r.rows; i++) {
        struct half_row row = {r.out + i * r.out_row_stride, r.in[0].data + i * r.in[0].row_stride,
                               inputs > 1 ? r.in[1].data + i * r.in[1].row_stride : NULL,
                               r.prefetch_bytes, r.stream};
        if (r.in[0].single)
            x.a = load_single(r.dtype, row.a);
        if (inputs > 1 && r.in[1].single)
            x.b = load_single(r.dtype, row.b);
        int64_t column = 0;
        for (; column + 2 * LANES <= r.columns; column += 2 * LANES)
            half_step(c, row, x, column, 2, op);
        if (column < r.columns)
            half_step(c, row, x, column, 1, op);
    }
}

INLINE void half_loop(const struct map_rows *r, int inputs, bool is_predicate, half_op *op)
{
    bool loads_a = !r->in[0].single;
    bool loads_b = inputs > 1 && !r->in[1].single;
    if (loads_a && loads_b)
        half_loop_as((struct half_case){is_predicate, true, true}, r, inputs, op);
    else if (loads_a)
        half_loop_as((struct half_case){is_predicate, true, false}, r, inputs, op);
    else if (loads_b)
        half_loop_as((struct half_case){is_predicate, false, true}, r, inputs, op);
    else
        half_loop_as((struct half_case){is_predicate, false, false}, r, inputs, op);
}

INLINE void map_halves(const struct map_rows *r, int inputs, half_op *op)
{
    half_loop(r, inputs, false, op);
}

INLINE void compare_halves(const struct map_rows *r, half_op *op) { half_loop(r, 2, true, op); }

/* ---- Kernels ---- */

static void neg_rows(const struct map_rows *r) { map_halves(r, 1, neg); }
static void abs_rows(const struct map_rows *r) { map_halves(r, 1, magnitude); }
static void maximum_rows(const struct map_rows *r) { map_halves(r, 2, maximum); }
static void minimum_rows(const struct map_rows *r) { map_halves(r, 2, minimum); }
static void at_least_rows(const struct map_rows *r) { map_halves(r, 1, at_least); }
static void at_most_rows(const struct map_rows *r) { map_halves(r, 1, at_most); }
static void between_rows(const struct map_rows *r) { map_halves(r, 1, between); }
static void equal_rows(const struct map_rows *r) { compare_halves(r, equal); }
static void not_equal_rows(const struct map_rows *r) { compare_halves(r, not_equal); }
static void less_rows(const struct map_rows *r) { compare_halves(r, less); }
static void less_equal_rows(const struct map_rows *r) { compare_halves(r, less_equal); }

map_table map_half_bits PER_ISA(map_half_bits) = {
    [MAP_NEG] = neg_rows,
    [MAP_ABS] = abs_rows,
    [MAP_MAXIMUM] = maximum_rows,
    [MAP_MINIMUM] = minimum_rows,
    [MAP_AT_LEAST] = at_least_rows,
    [MAP_AT_MOST] = at_most_rows,
    [MAP_BETWEEN] = between_rows,
    [MAP_EQUAL] = equal_rows,
    [MAP_NOT_EQUAL] = not_equal_rows,
    [MAP_LESS] = less_rows,
    [MAP_LESS_EQUAL] = less_equal_rows,
};
