#include "ops/activation/gated.h"

#include "ops/activation/gelu.h"

struct halves {
    const view *value, *gate;
};

static struct halves halves_of(struct plan *p, const view *v, int dim, bool gate_first)
{
    int64_t length = v->shape[dim] / 2;
    const view *first = plan_slice(p, v, dim, 0, length, 1);
    const view *second = plan_slice(p, v, dim, length, length, 1);
    return gate_first ? (struct halves){second, first} : (struct halves){first, second};
}

/* Returns the dimension counted from 0. */
static int expect_halvable(struct plan *p, const view *v, int64_t given_dim)
{
    expect_dtype_in(p, v, ALL_FLOATS);
    expect_rank(p, v, 1, MAX_RANK);
    int dim = expect_dim(p, "dim", given_dim, v);
    if (plan_ok(p) && v->shape[dim] % 2 != 0)
        plan_refuse(p, "%s is %s, whose dimension %d is odd and cannot be halved", v->name,
                    shape_text(v).chars, dim);
    return dim;
}

static bool expect_like_half(struct plan *p, const view *v, const view *half)
{
    return expect_same_dtype(p, v, half) && expect_shape(p, v, half->shape, half->rank);
}

const view *plan_gated(struct plan *p, struct gated_unit unit, const view *self, int64_t given_dim,
                       const view *out)
{
    int dim = expect_halvable(p, self, given_dim);
    if (!plan_ok(p))
        return NULL;
    struct halves in = halves_of(p, self, dim, unit.gate_first);
    if (!expect_like_half(p, out, in.gate))
        return NULL;
    plan_map_step(p, unit.forward, self->dtype, out, VIEWS(in.value, in.gate));
    return in.gate;
}

/* `activated` is the gate after its activation, or null to compute that again. */
static void plan_gradients(struct plan *p, struct gated_unit unit, const view *gradient,
                           const view *self, const view *activated, int64_t given_dim,
                           const view *out)
{
    int dim = expect_halvable(p, self, given_dim);
    if (!expect_like(p, out, self))
        return;
    struct halves in = halves_of(p, self, dim, unit.gate_first);
    struct halves to = halves_of(p, out, dim, unit.gate_first);
    expect_like_half(p, gradient, in.gate);
    expect_like_half(p, activated, in.gate);

    plan_map_step(p, unit.backward, self->dtype, to.gate, VIEWS(gradient, in.gate, in.value));
    if (activated)
        plan_map_step(p, MAP_MUL, self->dtype, to.value, VIEWS(gradient, activated));
    else
        plan_map_step(p, unit.forward, self->dtype, to.value, VIEWS(gradient, in.gate));
}

void plan_gated_backward(struct plan *p, struct gated_unit unit, const view *gradient,
                         const view *self, int64_t dim, const view *out)
{
    plan_gradients(p, unit, gradient, self, NULL, dim, out);
}

/* ---- GeGLU ---- */

static struct gated_unit geglu(struct plan *p, int64_t approximate, bool gate_first)
{
    expect_range(p, "approximate", approximate, GELU_ERF, GELU_TANH);
    if (approximate == GELU_TANH)
        return (struct gated_unit){MAP_GEGLU_TANH, MAP_GEGLU_TANH_BACKWARD, gate_first};
    return (struct gated_unit){MAP_GEGLU_ERF, MAP_GEGLU_ERF_BACKWARD, gate_first};
}

/* The product does not read the stored GELU, which in a half would round it twice. */
void plan_geglu(struct plan *p, const view *self, int64_t dim, int64_t approximate, bool gate_first,
                const view *out, const view *out_gelu)
{
    const view *gate = plan_gated(p, geglu(p, approximate, gate_first), self, dim, out);
    if (gate && expect_like_half(p, out_gelu, gate))
        plan_gelu_v2(p, gate, approximate, out_gelu);
}

void plan_geglu_backward(struct plan *p, const view *gradient, const view *self, const view *gelu,
                         int64_t dim, int64_t approximate, bool gate_first, const view *out)
{
    plan_gradients(p, geglu(p, approximate, gate_first), gradient, self, gelu, dim, out);
}
