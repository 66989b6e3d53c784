/* The scan engine's kernels: plain loops, which the compiler vectorises across rows. */
#include "kernels/scan/kernel.h"

typedef float any_f32 __attribute__((aligned(1), may_alias));
typedef double any_f64 __attribute__((aligned(1), may_alias));
typedef int64_t any_i64 __attribute__((aligned(1), may_alias));

/* The dtype, a constant, says which members count. */
struct value {
    double real, imaginary;
    int64_t integer;
    int64_t position;
};

INLINE bool is_extreme(enum scan_op op) { return op == SCAN_MAX || op == SCAN_MIN; }

INLINE struct value load_element(enum dtype dtype, const char *row, int64_t i, int64_t position)
{
    struct value x = {.position = position};
    if (dtype == I64) {
        x.integer = ((const any_i64 *)row)[i];
    } else if (dtype == C128) {
        x.real = ((const any_f64 *)row)[2 * i];
        x.imaginary = ((const any_f64 *)row)[2 * i + 1];
    } else {
        x.real = dtype == F32 ? ((const any_f32 *)row)[i] : ((const any_f64 *)row)[i];
    }
    return x;
}

INLINE void store_element(enum dtype dtype, char *row, int64_t i, struct value x)
{
    if (dtype == I64) {
        ((any_i64 *)row)[i] = x.integer;
    } else if (dtype == C128) {
        ((any_f64 *)row)[2 * i] = x.real;
        ((any_f64 *)row)[2 * i + 1] = x.imaginary;
    } else if (dtype == F32) {
        ((any_f32 *)row)[i] = (float)x.real;
    } else {
        ((any_f64 *)row)[i] = x.real;
    }
}

INLINE struct value load_carry(enum scan_op op, enum dtype dtype, const struct carries *carries,
                               int64_t i)
{
    return load_element(dtype == F32 ? F64 : dtype, (const char *)carries->parts, i,
                        is_extreme(op) ? carries->positions[i] : 0);
}

INLINE void store_carry(enum scan_op op, enum dtype dtype, struct carries *carries, int64_t i,
                        struct value x)
{
    store_element(dtype == F32 ? F64 : dtype, (char *)carries->parts, i, x);
    if (is_extreme(op))
        carries->positions[i] = x.position;
}

INLINE struct value join(enum scan_op op, enum dtype dtype, struct value a, struct value b)
{
    if (op == SCAN_SUM)
        return (struct value){a.real + b.real, a.imaginary + b.imaginary, a.integer + b.integer, 0};
    if (op == SCAN_PROD && dtype == C128)
        return (struct value){.real = a.real * b.real - a.imaginary * b.imaginary,
                              .imaginary = a.real * b.imaginary + a.imaginary * b.real};
    if (op == SCAN_PROD)
        return (struct value){.real = a.real * b.real, .integer = a.integer * b.integer};

    bool wins = op == SCAN_MAX ? b.integer >= a.integer : b.integer <= a.integer;
    if (dtype != I64)
        wins = (op == SCAN_MAX ? b.real >= a.real : b.real <= a.real) | (isnan(b.real) != 0);
    return (struct value){.real = wins ? b.real : a.real,
                          .integer = wins ? b.integer : a.integer,
                          .position = wins ? b.position : a.position};
}

/* ---- The loops ---- */

enum { FEW_COLUMNS = 3, SHORT_ROW = 8 };

/* Scans fours apart from the carry, which then waits for one operation in place of four. Four
 * floats cannot overflow a double, so regrouping them is harmless. */
INLINE void scan_floats_by_fours(enum scan_op op, char *out, const char *in, int64_t count,
                                 double *carry)
{
    typedef float floats __attribute__((vector_size(16), aligned(1), may_alias));
    typedef double doubles __attribute__((vector_size(32)));
    doubles identity = (op == SCAN_SUM ? 0.0 : 1.0) - (doubles){0};
    doubles so_far = *carry - (doubles){0};
    for (int64_t i = 0; i < count / 4; i++) {
        doubles x = __builtin_convertvector(((const floats *)in)[i], doubles);
        doubles before = __builtin_shufflevector(identity, x, 0, 4, 2, 6);
        x = op == SCAN_SUM ? before + x : before * x;
        before = __builtin_shufflevector(identity, x, 0, 1, 5, 5);
        x = op == SCAN_SUM ? before + x : before * x;
        ((floats *)out)[i] =
            __builtin_convertvector(op == SCAN_SUM ? so_far + x : so_far * x, floats);
        doubles all = __builtin_shufflevector(x, x, 3, 3, 3, 3);
        so_far = op == SCAN_SUM ? so_far + all : so_far * all;
    }
    *carry = so_far[0];
}

/* Where only the carry is wanted, the terms may be added in any order. Returns how far it came. */
INLINE int64_t add_up(enum dtype dtype, const char *in, int64_t count, double *carry)
{
    enum { SUMS = 16 };
    double sums[SUMS] = {0};
    int64_t whole = count & -SUMS;
    for (int64_t i = 0; i < whole; i += SUMS) {
        UNROLL
        for (int k = 0; k < SUMS; k++)
            sums[k] += load_element(dtype, in, i + k, 0).real;
    }
    for (int k = 0; k < SUMS; k++)
        *carry += sums[k];
    return whole;
}

INLINE void scan_along(enum scan_op op, enum dtype dtype, struct scan_tile t, bool stores)
{
    for (int64_t row = 0; row < t.rows; row++) {
        const char *in = t.in.data + row * t.in.stride;
        char *out = stores ? t.out.data + row * t.out.stride : NULL;
        char *positions =
            stores && is_extreme(op) ? t.positions.data + row * t.positions.stride : NULL;
        struct value carry = load_carry(op, dtype, t.carries, row);
        int64_t i = 0;
        if (!stores && op == SCAN_SUM && dtype_in(dtype, ALL_FLOATS))
            i = add_up(dtype, in, t.columns, &carry.real);
#pragma GCC unroll 4
        for (; i < t.columns; i++) {
            carry = join(op, dtype, carry, load_element(dtype, in, i, t.position + i));
            if (stores)
                store_element(dtype, out, i, carry);
            if (stores && is_extreme(op))
                ((any_i64 *)positions)[i] = carry.position;
        }
        store_carry(op, dtype, t.carries, row, carry);
    }
}

/* A constant number of columns, so that a row needs no loop, and carries across stay in registers.
 */
INLINE void scan_few_columns(enum scan_op op, enum dtype dtype, struct scan_tile t, bool along,
                             bool stores, int64_t first, int columns)
{
    struct value carries[FEW_COLUMNS];
    for (int i = 0; !along && i < columns; i++)
        carries[i] = load_carry(op, dtype, t.carries, first + i);
    for (int64_t row = 0; row < t.rows; row++) {
        if (along)
            carries[0] = load_carry(op, dtype, t.carries, row);
        UNROLL
        for (int i = 0; i < columns; i++) {
            struct value *carry = &carries[along ? 0 : i];
            *carry = join(op, dtype, *carry,
                          load_element(dtype, t.in.data + row * t.in.stride, first + i, 0));
            if (stores)
                store_element(dtype, t.out.data + row * t.out.stride, first + i, *carry);
        }
        if (along)
            store_carry(op, dtype, t.carries, row, carries[0]);
    }
    for (int i = 0; !along && i < columns; i++)
        store_carry(op, dtype, t.carries, first + i, carries[i]);
}

/* Along rows, floats go by fours as far as they can. */
INLINE void scan_in_passes(enum scan_op op, enum dtype dtype, struct scan_tile t, bool along,
                           bool stores)
{
    int64_t first = along && dtype == F32 ? t.columns & -4 : 0;
    for (int64_t row = 0; first > 0 && row < t.rows; row++)
        scan_floats_by_fours(op, t.out.data + row * t.out.stride, t.in.data + row * t.in.stride,
                             first, &t.carries->reals[row]);
    for (; first + FEW_COLUMNS <= t.columns; first += FEW_COLUMNS)
        scan_few_columns(op, dtype, t, along, stores, first, FEW_COLUMNS);
    if (t.columns - first == 2)
        scan_few_columns(op, dtype, t, along, stores, first, 2);
    else if (t.columns - first == 1)
        scan_few_columns(op, dtype, t, along, stores, first, 1);
}

INLINE void scan_across(enum scan_op op, enum dtype dtype, struct scan_tile t, bool stores)
{
    for (int64_t row = 0; row < t.rows; row++) {
        const char *in = t.in.data + row * t.in.stride;
        char *out = stores ? t.out.data + row * t.out.stride : NULL;
        char *positions =
            stores && is_extreme(op) ? t.positions.data + row * t.positions.stride : NULL;
        INDEPENDENT_ITERATIONS
        for (int64_t i = 0; i < t.columns; i++) {
            struct value carry = join(op, dtype, load_carry(op, dtype, t.carries, i),
                                      load_element(dtype, in, i, t.position + row));
            store_carry(op, dtype, t.carries, i, carry);
            if (stores)
                store_element(dtype, out, i, carry);
            if (stores && is_extreme(op))
                ((any_i64 *)positions)[i] = carry.position;
        }
    }
}

/* A few fours of floats are no faster than a loop over the elements. */
INLINE bool passes_pay(enum dtype dtype, int64_t columns)
{
    return dtype == F32 ? columns <= FEW_COLUMNS || columns > 2 * SHORT_ROW : columns < SHORT_ROW;
}

INLINE void scan(enum scan_op op, enum dtype dtype, const struct scan_tile *t)
{
    bool plain = !is_extreme(op) && dtype != C128;
    bool stores = t->out.data != NULL;
    if (t->along) {
        if (!stores)
            scan_along(op, dtype, *t, false);
        else if (plain && passes_pay(dtype, t->columns))
            scan_in_passes(op, dtype, *t, true, true);
        else
            scan_along(op, dtype, *t, true);
    } else if (plain && t->columns < SHORT_ROW) {
        if (stores)
            scan_in_passes(op, dtype, *t, false, true);
        else
            scan_in_passes(op, dtype, *t, false, false);
    } else if (stores) {
        scan_across(op, dtype, *t, true);
    } else {
        scan_across(op, dtype, *t, false);
    }
}

static void sum_f32(const struct scan_tile *t) { scan(SCAN_SUM, F32, t); }
static void sum_f64(const struct scan_tile *t) { scan(SCAN_SUM, F64, t); }
static void sum_i64(const struct scan_tile *t) { scan(SCAN_SUM, I64, t); }
static void sum_c128(const struct scan_tile *t) { scan(SCAN_SUM, C128, t); }
static void prod_f32(const struct scan_tile *t) { scan(SCAN_PROD, F32, t); }
static void prod_f64(const struct scan_tile *t) { scan(SCAN_PROD, F64, t); }
static void prod_i64(const struct scan_tile *t) { scan(SCAN_PROD, I64, t); }
static void prod_c128(const struct scan_tile *t) { scan(SCAN_PROD, C128, t); }
static void greatest_f32(const struct scan_tile *t) { scan(SCAN_MAX, F32, t); }
static void greatest_f64(const struct scan_tile *t) { scan(SCAN_MAX, F64, t); }
static void greatest_i64(const struct scan_tile *t) { scan(SCAN_MAX, I64, t); }
static void least_f32(const struct scan_tile *t) { scan(SCAN_MIN, F32, t); }
static void least_f64(const struct scan_tile *t) { scan(SCAN_MIN, F64, t); }
static void least_i64(const struct scan_tile *t) { scan(SCAN_MIN, I64, t); }

scan_kernel *scan_find_kernel(enum scan_op op, enum dtype dtype)
{
    static scan_kernel *const kernels[SCAN_OP_COUNT][C128 + 1] = {
        [SCAN_SUM] = {[F32] = sum_f32, [F64] = sum_f64, [I64] = sum_i64, [C128] = sum_c128},
        [SCAN_PROD] = {[F32] = prod_f32, [F64] = prod_f64, [I64] = prod_i64, [C128] = prod_c128},
        [SCAN_MAX] = {[F32] = greatest_f32, [F64] = greatest_f64, [I64] = greatest_i64},
        [SCAN_MIN] = {[F32] = least_f32, [F64] = least_f64, [I64] = least_i64},
    };
    return kernels[op][dtype];
}

/* ---- Carries ---- */

void scan_start(struct carries *carries, enum scan_op op, enum dtype dtype, int64_t count)
{
    static const struct value identities[SCAN_OP_COUNT] = {
        [SCAN_PROD] = {.real = 1, .integer = 1},
        [SCAN_MAX] = {.real = -INFINITY, .integer = INT64_MIN},
        [SCAN_MIN] = {.real = INFINITY, .integer = INT64_MAX},
    };
    struct value identity = identities[op];
    if (dtype == I64) {
        for (int64_t i = 0; i < count; i++)
            carries->integers[i] = identity.integer;
    } else if (dtype == C128) {
        for (int64_t i = 0; i < count; i++)
            store_carry(SCAN_SUM, C128, carries, i, identity);
    } else {
        for (int64_t i = 0; i < count; i++)
            carries->reals[i] = identity.real;
    }
    if (is_extreme(op))
        memset(carries->positions, 0, (size_t)count * sizeof carries->positions[0]);
}

void scan_join(struct carries *carries, enum scan_op op, enum dtype dtype, int64_t earlier,
               int64_t later)
{
    struct value joined = join(op, dtype, load_carry(op, dtype, carries, earlier),
                               load_carry(op, dtype, carries, later));
    store_carry(op, dtype, carries, later, joined);
}
