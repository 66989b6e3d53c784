#include "plan/matmul.h"

#include "plan/elementwise.h"

void plan_gemm_step(struct plan *p, struct step step, const struct gemm_attributes *attributes)
{
    const view *a = step.in[GEMM_A];
    double flops = 2.0 * (double)view_count(step.out[0]) * (double)a->shape[a->rank - 1];
    step.engine = ENGINE_GEMM;
    step.flops = flops < 0x1p60 ? (int64_t)flops : (int64_t)1 << 60;
    step.attributes = attributes;
    plan_step(p, &step, sizeof *attributes);
}

static void plan_plain_step(struct plan *p, enum gemm_op op, const view *out, const view *a,
                            const view *b, const view *addend, double alpha, double beta)
{
    plan_gemm_step(p, (struct step){.op = op, .out = {out}, .in = {a, b, addend}},
                   &(struct gemm_attributes){.alpha = alpha, .beta = beta});
}

/* One real product for each pair of parts. A real factor has no imaginary one. */
static void plan_complex_product(struct plan *p, const view *out, const view *a, const view *b)
{
    enum gemm_op op = out->dtype == C128 ? GEMM_F64 : GEMM_F32;
    int a_parts = dtype_in(a->dtype, COMPLEX) ? 2 : 1;
    int b_parts = dtype_in(b->dtype, COMPLEX) ? 2 : 1;
    for (int i = 0; i < a_parts; i++) {
        for (int j = 0; j < b_parts; j++) {
            const view *part = plan_complex_part(p, out, i ^ j);
            plan_plain_step(p, op, part, a_parts == 2 ? plan_complex_part(p, a, i) : a,
                            b_parts == 2 ? plan_complex_part(p, b, j) : b,
                            i == 1 && b_parts == 2 ? part : NULL, i & j ? -1 : 1, 1);
        }
    }
    if (a_parts == 1 && b_parts == 1)
        plan_fill(p, plan_complex_part(p, out, 1), 0);
}

static void plan_wrapping_product(struct plan *p, const view *out, const view *a, const view *b)
{
    enum { SHORT = SET(BOOL) | SET(U8) | SET(I8) | SET(I16) };
    bool narrow = dtype_in(a->dtype, SHORT) && dtype_in(b->dtype, SHORT) && out->dtype != I64 &&
                  out->dtype != U64;
    plan_plain_step(p, narrow ? GEMM_I32 : GEMM_I64, out, a, b, NULL, 1, 1);
}

/* Where the engine cannot apply alpha and beta, maps do. */
static void plan_composed(struct plan *p, const struct matmul *m, const view *addend,
                          enum dtype dtype)
{
    bool scales = m->alpha && !scalar_equals(m->alpha, 1);
    bool direct = !scales && !addend && m->out->dtype == dtype;
    const view *product = direct ? m->out : plan_temp_like(p, dtype, m->out);
    if (dtype_in(dtype, COMPLEX))
        plan_complex_product(p, product, m->a, m->b);
    else
        plan_wrapping_product(p, product, m->a, m->b);
    if (scales)
        plan_map_step(p, MAP_MUL, dtype, product, VIEWS(product, m->alpha));
    if (addend)
        plan_map_step(p, MAP_ADD_SCALED, dtype, m->out,
                      VIEWS(product, addend, m->beta ? m->beta : plan_integer(p, 1)));
    else
        plan_copy(p, m->out, product);
}

void plan_gemm(struct plan *p, const struct matmul *m)
{
    if (!plan_ok(p))
        return;
    const view *addend = m->beta && scalar_equals(m->beta, 0) ? NULL : m->addend;
    dtype_set dtypes =
        SET(m->a->dtype) | SET(m->b->dtype) | (m->addend ? SET(m->addend->dtype) : 0);
    bool wide = dtypes & (SET(F64) | SET(C128));
    if (dtypes & COMPLEX)
        plan_composed(p, m, addend, wide ? C128 : C64);
    else if (dtypes & ALL_FLOATS)
        plan_plain_step(p, wide ? GEMM_F64 : GEMM_F32, m->out, m->a, m->b, addend,
                        m->alpha ? scalar_real(m->alpha) : 1, m->beta ? scalar_real(m->beta) : 1);
    else
        plan_composed(p, m, addend, dtype_in(m->out->dtype, INTS) ? m->out->dtype : I64);
}
