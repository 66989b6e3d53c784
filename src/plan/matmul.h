/* Matrix products: steps for the GEMM engine. */
#pragma once

#include "plan/views.h"
#include "steps/gemm.h"

/* out = alpha·a·b + beta·addend, with out [..., M, N], a [..., M, K] and b [..., K, N].
 *
 * The caller has checked the shapes. The leading dimensions of a and b, and all of the addend's,
 * broadcast to the output's. Any strides and any mix of numeric dtypes will do: a transposed
 * operand is just a view. Halves are multiplied and summed in fp32, and rounded once. */
struct matmul {
    const view *out, *a, *b;
    const view *addend;       /* may be null, or `out` itself; it is not read if beta is 0 */
    const view *alpha, *beta; /* scalars; null means 1 */
};

void plan_gemm(struct plan *p, const struct matmul *matmul);
/* Any step of the engine, of which the operation and the operands are given. */
void plan_gemm_step(struct plan *p, struct step step, const struct gemm_attributes *attributes);
