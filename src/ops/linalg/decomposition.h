#pragma once

#include "ops/ops.h"

void plan_inverse(struct plan *p, const view *self, const view *out);
void plan_slogdet(struct plan *p, const view *self, const view *sign, const view *logarithm);
void plan_logdet(struct plan *p, const view *self, const view *out);
void plan_cholesky(struct plan *p, const view *self, bool upper, const view *out);
void plan_qr(struct plan *p, const view *self, int64_t mode, const view *q, const view *r);
void plan_svd(struct plan *p, const view *input, bool full, bool with_vectors, const view *sigma,
              const view *u, const view *v);
void plan_triangular_solve(struct plan *p, const view *self, const view *a, bool upper,
                           bool transpose, bool unit_diagonal, const view *x, const view *a_copy);
