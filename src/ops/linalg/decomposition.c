/* These all work on a copy in double precision. */
#include "ops/linalg/decomposition.h"

#include "base/lapack.h"
#include "ops/linalg/matrices.h"

enum { QR_REDUCED, QR_COMPLETE, QR_R_ONLY };

static enum dtype wide_dtype(const view *v) { return dtype_in(v->dtype, COMPLEX) ? C128 : F64; }

static enum dtype real_dtype(const view *v)
{
    return v->dtype == C64 ? F32 : v->dtype == C128 ? F64 : v->dtype;
}

/* Column-major room for such matrices. Its transpose has their shape. */
static const view *plan_columns(struct plan *p, const view *model)
{
    return plan_temp_like(p, wide_dtype(model), plan_transpose(p, model));
}

/* Returns what LAPACK leaves of the matrices. There is no step if they are empty. */
static const view *plan_lapack(struct plan *p, enum linalg_op op, const view *self, bool upper,
                               const view *first, const view *second, const view *third)
{
    const view *matrices = plan_columns(p, self);
    if (view_count(self) == 0)
        return matrices;
    int64_t room = lapack_room(op, rows_of(self), columns_of(self));
    if (rows_of(self) * columns_of(self) > INT32_MAX || room > INT32_MAX)
        plan_refuse(p, "%s is %s, which is too large for LAPACK's 32-bit indices", self->name,
                    shape_text(self).chars);
    if (plan_ok(p) && !lapack_for(false))
        plan_refuse(p,
                    "this operator needs LAPACK, but neither liblapack.so.3 nor libopenblas.so.0 "
                    "can be loaded; on Debian, install liblapack3");

    plan_copy(p, plan_transpose(p, matrices), self);
    struct linalg_attributes attributes = {.upper = upper};
    struct step step = {
        ENGINE_LINALG,
        (int)op,
        .flops = 4 * view_count(self) * min_i64(rows_of(self), columns_of(self)),
        .out = {matrices, plan_temp(p, matrices->dtype, &room, 1), first, second, third},
        .in = {matrices},
        .attributes = &attributes};
    plan_step(p, &step, sizeof attributes);
    return matrices;
}

static void plan_identity(struct plan *p, const view *out)
{
    plan_fill(p, out, 0);
    if (view_count(out) == 0 || !plan_ok(p))
        return;
    view diagonals = *plan_select(p, out, out->rank - 1, 0);
    diagonals.strides[out->rank - 2] += out->strides[out->rank - 1];
    plan_fill(p, plan_slice(p, &diagonals, 0, 0, diagonals.shape[0], 1), 1);
}

void plan_inverse(struct plan *p, const view *self, const view *out)
{
    if (!expect_matrices(p, self, INEXACT) || !expect_square(p, self) || !expect_like(p, out, self))
        return;
    const view *inverse = plan_columns(p, self);
    plan_lapack(p, LINALG_INVERSE, self, false, inverse, NULL, NULL);
    plan_copy(p, out, plan_transpose(p, inverse));
}

struct determinants {
    const view *signs, *logarithms;
};

static struct determinants plan_determinants(struct plan *p, const view *self)
{
    struct determinants found = {plan_temp(p, wide_dtype(self), self->shape, self->rank - 2),
                                 plan_temp(p, F64, self->shape, self->rank - 2)};
    if (rows_of(self) == 0) {
        plan_fill(p, found.signs, 1);
        plan_fill(p, found.logarithms, 0);
    }
    plan_lapack(p, LINALG_SLOGDET, self, false, found.signs, found.logarithms, NULL);
    return found;
}

static bool expect_one_per_matrix(struct plan *p, const view *out, const view *self,
                                  enum dtype dtype)
{
    if (!expect_matrices(p, self, INEXACT) || !expect_square(p, self))
        return false;
    expect_dtype(p, out, dtype);
    return expect_shape(p, out, self->shape, self->rank - 2);
}

void plan_slogdet(struct plan *p, const view *self, const view *sign, const view *logarithm)
{
    /* torch_npu gives a complex input's logarithms a complex tensor. */
    enum dtype dtype = logarithm->dtype == self->dtype ? self->dtype : real_dtype(self);
    if (!expect_one_per_matrix(p, sign, self, self->dtype) ||
        !expect_one_per_matrix(p, logarithm, self, dtype))
        return;
    struct determinants found = plan_determinants(p, self);
    plan_copy(p, sign, found.signs);
    plan_copy(p, logarithm, found.logarithms);
}

void plan_logdet(struct plan *p, const view *self, const view *out)
{
    if (!expect_one_per_matrix(p, out, self, self->dtype))
        return;
    struct determinants found = plan_determinants(p, self);
    plan_unary(p, MAP_LOG, found.signs, found.signs);
    plan_map_step(p, MAP_ADD, found.signs->dtype, out, VIEWS(found.signs, found.logarithms));
}

void plan_cholesky(struct plan *p, const view *self, bool upper, const view *out)
{
    if (expect_matrices(p, self, INEXACT) && expect_square(p, self) && expect_like(p, out, self))
        plan_copy(
            p, out,
            plan_transpose(p, plan_lapack(p, LINALG_CHOLESKY, self, upper, NULL, NULL, NULL)));
}

void plan_qr(struct plan *p, const view *self, int64_t mode, const view *q, const view *r)
{
    expect_range(p, "mode", mode, QR_REDUCED, QR_R_ONLY);
    if (!expect_matrices(p, self, INEXACT))
        return;
    int64_t m = rows_of(self);
    int64_t k = mode == QR_COMPLETE ? m : min_i64(m, columns_of(self));
    q = mode == QR_R_ONLY ? NULL : q;
    expect_matrices_like(p, q, self, m, k);
    if (!expect_matrices_like(p, r, self, k, columns_of(self)))
        return;
    if (view_count(self) == 0) {
        if (q)
            plan_identity(p, q);
        return;
    }

    const view *r_columns = plan_columns(p, r);
    const view *q_columns = q ? plan_columns(p, q) : NULL;
    plan_lapack(p, LINALG_QR, self, false, r_columns, q_columns, NULL);
    plan_copy(p, r, plan_transpose(p, r_columns));
    if (q)
        plan_copy(p, q, plan_transpose(p, q_columns));
}

void plan_svd(struct plan *p, const view *input, bool full, bool with_vectors, const view *sigma,
              const view *u, const view *v)
{
    if (!expect_matrices(p, input, ALL_FLOATS))
        return;
    int64_t m = rows_of(input);
    int64_t n = columns_of(input);
    int64_t k = min_i64(m, n);
    view values = with_matrices(input, k, 1);
    expect_same_dtype(p, sigma, input);
    expect_shape(p, sigma, values.shape, values.rank - 1);
    if (with_vectors) {
        expect_matrices_like(p, u, input, m, full ? m : k);
        expect_matrices_like(p, v, input, n, full ? n : k);
    }
    if (!plan_ok(p))
        return;

    /* V's rows are the columns of its transpose. */
    const view *wide_sigma = plan_temp_like(p, F64, sigma);
    const view *u_columns = with_vectors ? plan_columns(p, u) : NULL;
    const view *wide_v = with_vectors ? plan_temp_like(p, F64, v) : NULL;
    plan_lapack(p, LINALG_SVD, input, false, wide_sigma, u_columns, wide_v);
    plan_copy(p, sigma, wide_sigma);
    if (with_vectors && k == 0) {
        plan_identity(p, u);
        plan_identity(p, v);
    } else if (with_vectors) {
        plan_copy(p, u, plan_transpose(p, u_columns));
        plan_copy(p, v, wide_v);
    }
}

void plan_triangular_solve(struct plan *p, const view *self, const view *a, bool upper,
                           bool transpose, bool unit_diagonal, const view *x, const view *a_copy)
{
    if (!expect_matrices(p, self, INEXACT) || !expect_matrices(p, a, INEXACT) ||
        !expect_square(p, a))
        return;
    int64_t n = rows_of(a);
    if (rows_of(self) != n)
        plan_refuse(p, "%s is %s, but must have %ld rows as %s has", self->name,
                    shape_text(self).chars, n, a->name);
    expect_batches(p, x, self, a, n, columns_of(self));
    if (!expect_batches(p, a_copy, self, a, n, n))
        return;

    const view *solution = plan_temp_like(p, wide_dtype(x), x);
    const view *matrices =
        plan_for_batch(p, transpose ? plan_transpose(p, a) : a, x, solution->dtype);
    plan_copy(p, solution, self);
    struct linalg_attributes attributes = {upper != transpose, unit_diagonal};
    struct step step = {ENGINE_LINALG,     LINALG_TRIANGULAR_SOLVE,    .flops = view_count(x) * n,
                        .out = {solution}, .in = {solution, matrices}, .attributes = &attributes};
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, a_copy, a);
    plan_copy(p, x, solution);
}
