/* Add, then a norm, then perhaps a quantiser, as the one kernel that the fused operators use.
 *
 * Compiling finds such runs, and defers all but their last operation. Whether the shapes and dtypes
 * allow the fusion is decided for each plan. */
#include <string.h>

#include "graph/program.h"
#include "ops/norm/layer_norm.h"
#include "ops/norm/norm_quant.h"
#include "ops/norm/rms_norm.h"
#include "plan/checks.h"

static bool is_a(const struct operation *op, const char *type)
{
    return op && strcmp(op->type->info.name, type) == 0;
}

/* The first reader, if it takes the value as its first input and is in the same stage. */
static struct operation *consumer_of(const struct value *value)
{
    struct operation *reader = value->readers[0];
    bool fits = reader && reader->inputs[0] == value && reader->stage == value->producer->stage;
    return fits ? reader : NULL;
}

static bool has_no_other_reader_until(const struct value *value, const struct operation *op)
{
    return !value->readers[1] || value->readers[1]->position > op->position;
}

static bool only_feeds_one_reader(const struct operation *norm)
{
    for (int i = 1; i < norm->type->result_count; i++)
        if (norm->results[i].readers[0] || norm->results[i].escapes)
            return false;
    return !norm->results->readers[1] && !norm->results->escapes;
}

static void defer(struct operation *op, struct operation *until)
{
    op->deferred = true;
    until->fuses = op;
}

void find_fusions(struct stage *stage)
{
    for (int i = 0; i < stage->count; i++) {
        struct operation *add = stage->operations[i];
        struct operation *norm = is_a(add, "Add") ? consumer_of(add->results) : NULL;
        if (!(is_a(norm, "RmsNorm") || is_a(norm, "LayerNormV4")) ||
            !has_no_other_reader_until(add->results, norm))
            continue;
        defer(add, norm);
        struct operation *quant = consumer_of(norm->results);
        if ((is_a(quant, "AscendQuantV2") || is_a(quant, "DynamicQuant")) &&
            only_feeds_one_reader(norm) && has_no_other_reader_until(add->results, quant))
            defer(norm, quant);
    }
}

/* ---- Lowering ---- */

struct add_norm {
    bool is_rms;
    const view *x1, *x2, *sum, *gamma, *beta;
    const view *y, *mean, *rstd;
    double epsilon;
};

static bool read_call(struct plan *p, struct call *call, const struct operation *op)
{
    if (!infer_operation(p, call, op))
        return false;
    bind_operation(p, call, op);
    return true;
}

static bool is_parameter_of(const view *v, const struct add_norm *n, int axes)
{
    return v && (v->dtype == n->x1->dtype || v->dtype == F32) && v->rank == axes &&
           memcmp(v->shape, n->x1->shape + n->x1->rank - axes, (size_t)axes * sizeof(int64_t)) == 0;
}

static bool read_add_norm(struct plan *p, struct add_norm *n, const struct operation *norm)
{
    struct call call;
    if (!read_call(p, &call, norm->fuses))
        return false;
    *n = (struct add_norm){is_a(norm, "RmsNorm"), call.in[0], call.in[1], call.out[0]};
    if (!dtype_in(n->x1->dtype, FLOATS) || !same_shape(n->x1, n->x2) || !read_call(p, &call, norm))
        return false;

    n->epsilon = call.settings[0].real;
    n->y = call.out[0];
    n->gamma = call.in[n->is_rms ? 1 : 2];
    n->rstd = call.out[n->is_rms ? 1 : 2];
    if (n->is_rms)
        return true;
    n->beta = call.in[3];
    n->mean = call.out[1];
    int axes = call.ints[1]->count;
    return is_parameter_of(n->gamma, n, axes) && is_parameter_of(n->beta, n, axes);
}

static bool runs_along_rows(const view *v, const view *gamma) { return !v || same_shape(v, gamma); }

static bool lower_with_quantiser(struct plan *p, const struct add_norm *n,
                                 const struct operation *quant)
{
    enum { SQRT_MODE, ROUND_MODE, DST_TYPE, AXIS }; /* the attributes of AscendQuantV2 */
    struct call call;
    if (n->gamma->rank != 1 || !read_call(p, &call, quant) || call.out[0]->dtype != I8)
        return false;
    bool dynamic = is_a(quant, "DynamicQuant");
    struct branch y = {call.out[0], call.in[1], dynamic ? NULL : call.in[2],
                       dynamic ? call.out[1] : NULL};
    if (!runs_along_rows(y.scale, n->gamma) || !runs_along_rows(y.offset, n->gamma))
        return false;
    if (!dynamic && (call.settings[SQRT_MODE].integer || call.settings[AXIS].integer != -1 ||
                     strcmp(call.settings[ROUND_MODE].text, "round") != 0))
        return false;

    const struct branch none = {0};
    if (!n->is_rms)
        plan_add_layer_norm_quant(p, n->x1, n->x2, n->gamma, n->beta, NULL,
                                  dynamic ? "dynamic" : "static", n->epsilon, false, y, none,
                                  n->sum);
    else if (dynamic)
        plan_add_rms_norm_dynamic_quant(p, n->x1, n->x2, n->gamma, NULL, n->epsilon, NULL, y, none,
                                        n->sum);
    else
        plan_add_rms_norm_quant(p, n->x1, n->x2, n->gamma, -1, n->epsilon, false, y, none, n->sum);
    return true;
}

bool lower_fused(struct plan *p, const struct operation *op)
{
    bool quantises = op->fuses->fuses != NULL;
    struct add_norm n;
    if (!read_add_norm(p, &n, quantises ? op->fuses : op))
        return false;
    if (quantises)
        return lower_with_quantiser(p, &n, op);
    if (n.is_rms)
        plan_add_rms_norm(p, n.x1, n.x2, n.gamma, n.epsilon, NULL, n.y, n.rstd, n.sum);
    else
        plan_add_layer_norm(p, n.x1, n.x2, n.gamma, n.beta, NULL, n.epsilon, n.y, n.mean, n.rstd,
                            n.sum);
    return true;
}
