#include "ops/matmul/matmul.h"

bool expect_cube_math_type(struct plan *p, int8_t type)
{
    return expect_range(p, "cubeMathType", type, 0, 4);
}

/* Counted from the last dimension. */
static int64_t extent_from_end(const view *v, int dim)
{
    return dim < v->rank ? v->shape[v->rank - 1 - dim] : 1;
}

static bool refuse_factors(struct plan *p, const view *a, const view *b, const char *problem)
{
    return plan_refuse(p, "%s is %s and %s is %s, whose %s", a->name, shape_text(a).chars, b->name,
                       shape_text(b).chars, problem);
}

/* As in torch.matmul, a vector adds no dimension to the result. */
bool expect_product_shape(struct plan *p, const view *out, const view *a, const view *b)
{
    if (!plan_ok(p))
        return false;
    if (extent_from_end(a, 0) != extent_from_end(b, b->rank > 1))
        return refuse_factors(p, a, b, "inner dimensions differ");
    int64_t shape[MAX_RANK];
    int rank = 0;
    for (int dim = (a->rank > b->rank ? a->rank : b->rank) - 1; dim >= 2; dim--) {
        int64_t of_a = extent_from_end(a, dim);
        int64_t of_b = extent_from_end(b, dim);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return refuse_factors(p, a, b, "batch dimensions do not broadcast");
        shape[rank++] = of_a == 1 ? of_b : of_a;
    }
    if (a->rank > 1)
        shape[rank++] = extent_from_end(a, 1);
    if (b->rank > 1)
        shape[rank++] = extent_from_end(b, 0);
    return expect_shape(p, out, shape, rank);
}

static bool expect_factor(struct plan *p, const view *v, int rank)
{
    return expect_dtype_in(p, v, FACTOR_DTYPES) &&
           expect_rank(p, v, rank == ANY_RANK ? 1 : rank, rank == ANY_RANK ? MAX_RANK : rank);
}

static bool expect_coefficient(struct plan *p, const view *scalar, enum dtype dtype)
{
    if (scalar && scalar->dtype == C128 && scalar->value.parts[1] != 0 && !dtype_in(dtype, COMPLEX))
        return plan_refuse(p, "%s is complex, but the result is %s", scalar->name,
                           dtype_name(dtype));
    return plan_ok(p);
}

/* The checks that do not concern the factors' shapes. */
static bool expect_terms(struct plan *p, const struct matmul *m)
{
    if (!expect_dtype_in(p, m->addend, FACTOR_DTYPES))
        return false;
    enum dtype dtype = dtype_promote(m->a->dtype, m->b->dtype);
    if (m->addend)
        dtype = dtype_promote(dtype, m->addend->dtype);
    return expect_dtype_in(p, m->out, FACTOR_DTYPES) && expect_castable(p, dtype, m->out) &&
           expect_coefficient(p, m->alpha, dtype) && expect_coefficient(p, m->beta, dtype) &&
           expect_broadcasts_to(p, m->addend, m->out);
}

/* As in BLAS, an alpha of 0 keeps the factors from being read, and their NaNs from showing. */
static void plan_blas_product(struct plan *p, struct matmul m)
{
    if (m.alpha && (scalar_equals(m.alpha, 0) || extent_from_end(m.a, 0) == 0)) {
        m.a = plan_slice(p, m.a, m.a->rank - 1, 0, 0, 1);
        m.b = plan_slice(p, m.b, m.b->rank - 2, 0, 0, 1);
        m.alpha = NULL;
    }
    plan_gemm(p, &m);
}

void plan_add_matmul(struct plan *p, const view *self, const view *a, int a_rank, const view *b,
                     int b_rank, const view *beta, const view *alpha, const view *out,
                     int8_t cube_math_type)
{
    struct matmul m = {out, a, b, self, alpha, beta};
    if (!expect_factor(p, a, a_rank) || !expect_factor(p, b, b_rank) ||
        !expect_product_shape(p, out, a, b) || !expect_terms(p, &m) ||
        !expect_cube_math_type(p, cube_math_type))
        return;

    if (b->rank == 1) {
        m.b = plan_unsqueeze(p, b, 1);
        m.out = plan_unsqueeze(p, out, out->rank);
        m.addend = self ? plan_unsqueeze(p, self, self->rank) : NULL;
    }
    if (a->rank == 1) {
        m.a = plan_unsqueeze(p, a, 0);
        m.out = plan_unsqueeze(p, m.out, m.out->rank - 1);
    }
    plan_blas_product(p, m);
}

void plan_matmul(struct plan *p, const view *self, int self_rank, const view *other, int other_rank,
                 const view *out, int8_t cube_math_type)
{
    plan_add_matmul(p, NULL, self, self_rank, other, other_rank, NULL, NULL, out, cube_math_type);
}

/* The sum over the batch is one product, with the batch as part of its depth. */
void plan_addbmm(struct plan *p, const view *self, const view *batch1, const view *batch2,
                 const view *beta, const view *alpha, const view *out, int8_t cube_math_type)
{
    if (!expect_factor(p, batch1, 3) || !expect_factor(p, batch2, 3))
        return;
    if (batch1->shape[0] != batch2->shape[0] || batch1->shape[2] != batch2->shape[1]) {
        refuse_factors(p, batch1, batch2, "batch or inner dimensions differ");
        return;
    }
    int64_t depth = batch1->shape[0] * batch1->shape[2];
    const view *a =
        plan_reshape(p, plan_move_dim(p, batch1, 0, 1), (int64_t[]){batch1->shape[1], depth}, 2);
    const view *b = plan_reshape(p, batch2, (int64_t[]){depth, batch2->shape[2]}, 2);
    plan_add_matmul(p, self, a, 2, b, 2, beta, alpha, out, cube_math_type);
}

void plan_addr(struct plan *p, const view *self, const view *vec1, const view *vec2,
               const view *beta, const view *alpha, const view *out)
{
    if (!expect_factor(p, vec1, 1) || !expect_factor(p, vec2, 1))
        return;
    struct matmul m = {out, plan_unsqueeze(p, vec1, 1), plan_unsqueeze(p, vec2, 0), self, alpha,
                       beta};
    if (!expect_product_shape(p, out, m.a, m.b) || !expect_terms(p, &m))
        return;
    /* Maps are faster than a product of depth 1. */
    bool scales = !scalar_equals(beta, 1);
    if (out->dtype == BOOL || scalar_equals(beta, 0)) {
        plan_gemm(p, &m);
    } else if (scales && dtype_in(out->dtype, ALL_FLOATS)) {
        plan_map_step(p, MAP_ADDCMUL_SCALED, out->dtype, out, VIEWS(self, m.a, m.b, alpha, beta));
    } else {
        if (scales)
            plan_map_step(p, MAP_MUL, out->dtype, out, VIEWS(self, beta));
        plan_map_step(p, MAP_ADDCMUL, out->dtype, out, VIEWS(scales ? out : self, m.a, m.b, alpha));
    }
}

void plan_trans_matmul_weight(struct plan *p, const view *weight)
{
    expect_dtype_in(p, weight, FLOATS | SET(I8));
    expect_rank(p, weight, 2, MAX_RANK);
}
