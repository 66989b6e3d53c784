#pragma once

#include "ops/ops.h"
#include "plan/matmul.h"

enum { FACTOR_DTYPES = INEXACT | SIGNED_INTS | SET(U8) | SET(BOOL) };
enum { ANY_RANK = 0 };

/* Every value only permits less precision, and so all give the same result. */
bool expect_cube_math_type(struct plan *p, int8_t type);
/* a [..., M, K] and b [..., K, N] agree on K, their batches broadcast, and out is [..., M, N]. */
bool expect_product_shape(struct plan *p, const view *out, const view *a, const view *b);

/* torch.matmul, of factors with the given ranks. */
void plan_matmul(struct plan *p, const view *self, int self_rank, const view *other, int other_rank,
                 const view *out, int8_t cube_math_type);
/* out = beta·self + alpha·(a @ b). */
void plan_add_matmul(struct plan *p, const view *self, const view *a, int a_rank, const view *b,
                     int b_rank, const view *beta, const view *alpha, const view *out,
                     int8_t cube_math_type);
void plan_addbmm(struct plan *p, const view *self, const view *batch1, const view *batch2,
                 const view *beta, const view *alpha, const view *out, int8_t cube_math_type);
void plan_addr(struct plan *p, const view *self, const view *vec1, const view *vec2,
               const view *beta, const view *alpha, const view *out);
void plan_trans_matmul_weight(struct plan *p, const view *weight);
