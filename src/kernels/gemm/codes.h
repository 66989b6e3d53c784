/* Factors that are int8 or int4 codes, with scales. Positions along the depth are multiples of
 * GEMM_SCALE_UNIT. A decoded weight is (code + offset)·scale in fp32, which for scales in a half
 * type and whole offsets is exact. */
#pragma once

#include "kernels/gemm/product.h"

/* int4 as int8, times 16. May write up to a vector beyond the count. */
void unpack_int4(int8_t *to, const char *from, int64_t count) PER_ISA(unpack_int4);

/* At most DECODED_ROWS lines with dense depth, and at most DOT_SPAN of that, as rows. Those may be
 * padded to whole vectors. */
enum { DECODED_ROWS = 8 };
void decode_along(float *to, int64_t stride, const struct factor *f, int64_t line, int64_t lines,
                  int64_t k, int64_t depth) PER_ISA(decode_along);

/* At most DECODED_LINES lines that are dense across, as panels like those of pack_panels. */
enum { DECODED_LINES = 256 };
void decode_across(float *to, int64_t panel_stride, const struct factor *f, int64_t line,
                   int64_t lines, int64_t k, int64_t depth) PER_ISA(decode_across);

/* sums[j] += row·line j, for the part's columns, rounded up to DOT_LINES. The lines have dense
 * depth; the part's is a multiple of GEMM_SCALE_UNIT, and at most DOT_SPAN. */
void dot_codes(float *sums, const float *row, const struct factor *f, struct part part)
    PER_ISA(dot_codes);

/* A scale or offset for each GEMM_SCALE_UNIT of depth, as rows without gaps. */
void read_unit_parameters(float *to, const struct factor *f, const struct tile *parameter,
                          int64_t line, int64_t lines, int64_t k, int64_t units)
    PER_ISA(read_unit_parameters);
/* One for each line, and zeros up to the end of the last panel or if the parameter is absent. */
void read_line_parameters(float *to, const struct factor *f, const struct tile *parameter,
                          int64_t line, int64_t lines, int64_t k) PER_ISA(read_line_parameters);
