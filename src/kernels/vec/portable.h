/* What compilers do well by themselves on 16-byte vectors: shared by the generic and NEON builds.
 */
#pragma once

INLINE vi8 vblend(vi8 mask, vi8 a, vi8 b) { return (mask & a) | (~mask & b); }

INLINE vf32 min_f32(vf32 a, vf32 b) { return (vf32)vblend((vi8)(a < b), (vi8)a, (vi8)b); }
INLINE vf32 max_f32(vf32 a, vf32 b) { return (vf32)vblend((vi8)(a > b), (vi8)a, (vi8)b); }
INLINE vf64 min_f64(vf64 a, vf64 b) { return (vf64)vblend((vi8)(a < b), (vi8)a, (vi8)b); }
INLINE vf64 max_f64(vf64 a, vf64 b) { return (vf64)vblend((vi8)(a > b), (vi8)a, (vi8)b); }

INLINE vi8 vhalve_masks(vi8 a, vi8 b)
{
    return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

INLINE vu32 vextend_halves(vhalves a) { return __builtin_convertvector(a, vu32); }
INLINE vhalves vtruncate_halves(vu32 a) { return __builtin_convertvector(a, vhalves); }

INLINE vi8 vjoin_halves(vhalves a, vhalves b)
{
    return (vi8)__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7);
}

INLINE vu16 vinterleave_u16(vu16 a, vu16 b)
{
    return (vu16)(((vu32)a & 0xffff) | ((vu32)b & 0xffff0000));
}

/* Arm cores notice a run of whole-line stores by themselves. */
INLINE void vstream(void *to, vi8 a) { memcpy(to, &a, sizeof a); }
INLINE void vstream_end(void) {}

INLINE vi8 vload_part(const char *from, int bytes)
{
    vi16 part = {0};
    UNROLL
    for (int lane = 0; lane < VBYTES / 2; lane++) {
        int16_t element;
        if (2 * lane >= bytes)
            break;
        memcpy(&element, from + 2 * lane, sizeof element);
        part[lane] = element;
    }
    return (vi8)part;
}

INLINE vi8 vload_quads(const char *from, int64_t stride)
{
    (void)stride;
    vi8 quad;
    memcpy(&quad, from, sizeof quad);
    return quad;
}

INLINE vi8 vzip(int size, bool high, vi8 a, vi8 b)
{
    switch (size) {
    case 1:
        return (vi8)(high ? __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13,
                                                    29, 14, 30, 15, 31)
                          : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21,
                                                    6, 22, 7, 23));
    case 2:
        return (vi8)(high ? __builtin_shufflevector((vi16)a, (vi16)b, 4, 12, 5, 13, 6, 14, 7, 15)
                          : __builtin_shufflevector((vi16)a, (vi16)b, 0, 8, 1, 9, 2, 10, 3, 11));
    case 4:
        return (vi8)(high ? __builtin_shufflevector((vi32)a, (vi32)b, 2, 6, 3, 7)
                          : __builtin_shufflevector((vi32)a, (vi32)b, 0, 4, 1, 5));
    default:
        return (vi8)(high ? __builtin_shufflevector((vi64)a, (vi64)b, 1, 3)
                          : __builtin_shufflevector((vi64)a, (vi64)b, 0, 2));
    }
}

INLINE vi8 vextend_bytes(const char *from, int size)
{
    int64_t bytes = 0;
    memcpy(&bytes, from, (size_t)(VBYTES / size));
    vi8 lanes = (vi8)(vi64){bytes};
    UNROLL
    for (int width = 1; width < size; width *= 2)
        lanes = vzip(width, false, lanes, (vi8){0});
    return lanes;
}

INLINE vi8 vpack_halves(vu32 a, vu32 b)
{
    return vjoin_halves(vtruncate_halves(a), vtruncate_halves(b));
}

INLINE vi8 vpack_bytes(vi8 a, vi8 b) { return vhalve_masks(a, b); }

INLINE vi32 vtruncate_to_i32(vf32 a)
{
    vi8 in_range = (vi8)((vf32)((vi32)a & INT32_MAX) < 0x1p31F);
    return __builtin_convertvector((vf32)vblend(in_range, (vi8)a, (vi8)splat(-0x1p31F)), vi32);
}
