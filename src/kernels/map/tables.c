#include "kernels/map/kernel.h"

extern map_table map_half_bits PER_ISA(map_half_bits);
extern map_table map_arith_f32 PER_ISA(map_arith_f32);
extern map_table map_math_f32 PER_ISA(map_math_f32);
extern map_table map_activation_f32 PER_ISA(map_activation_f32);
extern map_table map_piecewise_f32 PER_ISA(map_piecewise_f32);
extern map_table map_arith_f64 PER_ISA(map_arith_f64);
extern map_table map_math_f64 PER_ISA(map_math_f64);
extern map_table map_activation_f64 PER_ISA(map_activation_f64);
extern map_table map_piecewise_f64 PER_ISA(map_piecewise_f64);
extern map_table map_integer_u8 PER_ISA(map_integer_u8);
extern map_table map_integer_i8 PER_ISA(map_integer_i8);
extern map_table map_integer_u16 PER_ISA(map_integer_u16);
extern map_table map_integer_i16 PER_ISA(map_integer_i16);
extern map_table map_integer_u32 PER_ISA(map_integer_u32);
extern map_table map_integer_i32 PER_ISA(map_integer_i32);
extern map_table map_integer_u64 PER_ISA(map_integer_u64);
extern map_table map_integer_i64 PER_ISA(map_integer_i64);
extern map_table map_complex_f32 PER_ISA(map_complex_f32);
extern map_table map_complex_math_f32 PER_ISA(map_complex_math_f32);
extern map_table map_complex_f64 PER_ISA(map_complex_f64);
extern map_table map_complex_math_f64 PER_ISA(map_complex_math_f64);

enum { MAX_TABLES = 4 };

static map_kernel *const *const tables[NO_DTYPE][MAX_TABLES] = {
    [U8] = {map_integer_u8},
    [I8] = {map_integer_i8},
    [U16] = {map_integer_u16},
    [I16] = {map_integer_i16},
    [U32] = {map_integer_u32},
    [I32] = {map_integer_i32},
    [U64] = {map_integer_u64},
    [I64] = {map_integer_i64},
    [F32] = {map_arith_f32, map_math_f32, map_activation_f32, map_piecewise_f32},
    [F64] = {map_arith_f64, map_math_f64, map_activation_f64, map_piecewise_f64},
    [C64] = {map_complex_f32, map_complex_math_f32},
    [C128] = {map_complex_f64, map_complex_math_f64},
};

map_kernel *map_find_kernel(enum map_op op, enum dtype dtype)
{
    if (op == MAP_WHERE)
        return map_where;
    if (dtype_in(dtype, HALVES) && map_half_bits[op])
        return map_half_bits[op];
    map_kernel *const *const *candidates = tables[dtype == BOOL ? U8 : map_scalar_dtype(op, dtype)];
    for (int i = 0; i < MAX_TABLES && candidates[i]; i++)
        if (candidates[i][op])
            return candidates[i][op];
    return NULL;
}
