/* The loop of every integer map kernel, for the lane type at hand. Bool uses that of uint8. */
#pragma once

#include "kernels/map/kernel.h"

#if defined(LANE_IS_u8)
typedef uint8_t integer;
#elif defined(LANE_IS_i8)
typedef int8_t integer;
#elif defined(LANE_IS_u16)
typedef uint16_t integer;
#elif defined(LANE_IS_i16)
typedef int16_t integer;
#elif defined(LANE_IS_u32)
typedef uint32_t integer;
#elif defined(LANE_IS_i32)
typedef int32_t integer;
#elif defined(LANE_IS_u64)
typedef uint64_t integer;
#else
typedef int64_t integer;
#endif

typedef integer vint __attribute__((vector_size(VBYTES)));
enum { INTEGER_LANES = VBYTES / sizeof(integer), INTEGER_BITS = 8 * sizeof(integer) };
enum { INTEGER_IS_SIGNED = (integer)-1 < 1 };

struct integer_lanes {
    vint a, b, c;
    vint p[MAP_MAX_PARAMETERS];
};

/* A predicate returns its mask, cast to vint. */
typedef vint integer_op(struct integer_lanes x);

INLINE vint load_single(const char *from)
{
    integer value;
    memcpy(&value, from, sizeof value);
    return value + (vint){0};
}

INLINE void integer_loop(const struct map_rows *rows, int inputs, bool predicate, integer_op *op)
{
    const struct map_rows r = *rows; /* a copy that no store can alias */
    struct integer_lanes x = {0};
    UNROLL
    for (int i = 0; i < MAP_MAX_PARAMETERS; i++)
        x.p[i] = load_single(r.parameters + i * sizeof(integer));

    for (int64_t row = 0; row < r.rows; row++) {
        char *out = r.out + row * r.out_row_stride;
        const char *from[MAP_MAX_INPUTS];
        vint first[MAP_MAX_INPUTS] = {0};
        vint second[MAP_MAX_INPUTS] = {0};
        UNROLL
        for (int i = 0; i < inputs; i++) {
            from[i] = r.in[i].data + row * r.in[i].row_stride;
            if (r.in[i].single)
                first[i] = second[i] = load_single(from[i]);
        }

        for (int64_t column = 0; column < r.columns; column += MAP_BLOCK_VECTORS * INTEGER_LANES) {
            int64_t at = column * (int64_t)sizeof(integer);
            UNROLL
            for (int i = 0; i < inputs; i++) {
                if (!r.in[i].single) {
                    __builtin_prefetch(from[i] + at + r.prefetch_bytes);
                    first[i] = (vint)vload_bytes(from[i] + at);
                    second[i] = (vint)vload_bytes(from[i] + at + VBYTES);
                }
            }

            x.a = first[0], x.b = first[1], x.c = first[2];
            vi8 low = (vi8)op(x);
            x.a = second[0], x.b = second[1], x.c = second[2];
            vi8 high = (vi8)op(x);
            if (predicate) {
                vstore_truths(out + column, low, high, sizeof(integer));
            } else {
                vstore_or_stream(out + at, low, r.stream);
                vstore_or_stream(out + at + VBYTES, high, r.stream);
            }
        }
    }
}

INLINE void map_integers(const struct map_rows *rows, int inputs, integer_op *op)
{
    integer_loop(rows, inputs, false, op);
}

INLINE void test_integers(const struct map_rows *rows, int inputs, integer_op *op)
{
    integer_loop(rows, inputs, true, op);
}
