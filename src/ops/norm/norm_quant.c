/* Norms that quantise their result, each as one step of the rows engine. */
#include "ops/norm/norm_quant.h"

#include "ops/norm/rms_norm.h"
#include "ops/quant/codes.h"
#include "plan/rows.h"
#include "steps/norm_quant.h"

/* A step in the making. */
struct fused {
    struct rows_call call;
    struct norm_quant_options options;
    const view *x, *gamma, *beta;
};

/* False if the arguments are refused. Without an addend there is no sum. */
static bool begin_norm(struct plan *p, struct fused *f, enum rows_op op, const view *x,
                       const view *addend, const view *gamma, const view *beta, double epsilon,
                       const view *sum)
{
    *f = (struct fused){.x = x, .gamma = gamma, .beta = beta};
    f->call = (struct rows_call){.op = op,
                                 .model = x,
                                 .axes = gamma->rank,
                                 .epsilon = epsilon,
                                 .in = {[NORM_X] = x, [NORM_ADDEND] = addend},
                                 .out = {[NORM_SUM] = sum}};
    expect_rms_inputs(p, x, FLOATS, gamma);
    expect_like(p, addend, x);
    expect_norm_dtype(p, beta, x);
    expect_same_shape(p, beta, gamma);
    return expect_like(p, sum, x);
}

static void finish_norm(struct plan *p, struct fused *f)
{
    f->call.options = &f->options;
    f->call.options_size = sizeof f->options;
    plan_rows(p, &f->call);
}

/* ---- Branches ---- */

static void expect_column_parameter(struct plan *p, const view *v, dtype_set dtypes,
                                    const view *gamma)
{
    if (v && expect_dtype_in(p, v, dtypes) && view_count(v) != 1 && !same_shape(v, gamma))
        plan_refuse(p, "%s is %s, but must be [1], or %s as %s is", v->name, shape_text(v).chars,
                    shape_text(gamma).chars, gamma->name);
}

/* With padding behind it, which kernels may read. */
static const view *plan_padded_columns(struct plan *p, int64_t columns)
{
    return plan_temp(p, F32, (int64_t[]){quant_padded(columns)}, 1);
}

/* Checks a branch, and folds its parameters together with `gamma` and the norm's beta. */
static void plan_branch(struct plan *p, struct fused *f, int index, struct branch b,
                        dtype_set dtypes, const view *gamma, bool divides, bool needs_addends)
{
    expect_codes(p, b.codes, dtypes, f->x);
    expect_column_parameter(p, b.scale, FLOATS, f->gamma);
    expect_column_parameter(p, b.offset, OFFSETS, f->gamma);
    if (!plan_ok(p))
        return;

    struct fold_attributes fold = {view_count(f->gamma), divides};
    const view *multipliers = plan_padded_columns(p, fold.columns);
    const view *addends = needs_addends || f->beta ? plan_padded_columns(p, fold.columns) : NULL;
    struct step step = {.engine = ENGINE_QUANT,
                        .op = QUANT_FOLD,
                        .out = {multipliers, addends},
                        .in = {plan_dense(p, gamma), plan_dense(p, f->beta), plan_dense(p, b.scale),
                               plan_dense(p, b.offset)},
                        .attributes = &fold};
    plan_step(p, &step, sizeof fold);

    f->call.column_in[BRANCH_MULTIPLIERS + index] =
        plan_slice(p, multipliers, 0, 0, fold.columns, 1);
    if (addends)
        f->call.column_in[BRANCH_ADDENDS + index] = plan_slice(p, addends, 0, 0, fold.columns, 1);
    f->call.out[branch_codes(index)] = plan_code_storage(p, b.codes);
    f->options.rules[index] = symmetric_rule(format_of(b.codes));
}

/* A branch without a scale is left out. */
static void plan_static_branch(struct plan *p, struct fused *f, int index, struct branch b,
                               bool divides)
{
    if (b.scale)
        plan_branch(p, f, index, b, CODES, f->gamma, divides, true);
    else if (b.offset)
        plan_refuse(p, "%s is given without its scales", b.offset->name);
}

static void plan_dynamic_branch(struct plan *p, struct fused *f, int index, struct branch b)
{
    expect_dtype(p, b.scales_out, F32);
    expect_one_per_row(p, b.scales_out, f->x, f->gamma->rank);
    plan_branch(p, f, index, b, CODES, f->gamma, false, false);
    f->call.out[BRANCH_SCALES + index] = b.scales_out;
}

static void plan_rstd(struct plan *p, struct fused *f, const view *rstd)
{
    expect_rstd(p, rstd, f->x, f->gamma);
    f->call.out[NORM_RSTD] = rstd;
}

/* ---- The operators ---- */

void plan_rms_norm_quant(struct plan *p, const view *x, const view *gamma, const view *beta,
                         double epsilon, bool divides, struct branch y, const view *rstd)
{
    struct fused f;
    if (!begin_norm(p, &f, ROWS_RMS_STATIC_QUANT, x, NULL, gamma, beta, epsilon, NULL))
        return;
    plan_static_branch(p, &f, 0, y, divides);
    plan_rstd(p, &f, rstd);
    finish_norm(p, &f);
}

void plan_add_rms_norm_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                             int64_t axis, double epsilon, bool divides, struct branch y1,
                             struct branch y2, const view *sum)
{
    struct fused f;
    if (!begin_norm(p, &f, ROWS_RMS_STATIC_QUANT, x1, x2, gamma, NULL, epsilon, sum))
        return;
    if (axis != -1 && axis != x1->rank - 1)
        plan_refuse(p, "axis is %ld, but must be -1, the last dimension", axis);
    plan_static_branch(p, &f, 0, y1, divides);
    plan_static_branch(p, &f, 1, y2, divides);
    finish_norm(p, &f);
}

void plan_add_rms_norm_dynamic_quant(struct plan *p, const view *x1, const view *x2,
                                     const view *gamma, const view *beta, double epsilon,
                                     const int_list *mask, struct branch y1, struct branch y2,
                                     const view *sum)
{
    struct fused f;
    if (!begin_norm(p, &f, ROWS_RMS_DYNAMIC_QUANT, x1, x2, gamma, beta, epsilon, sum) ||
        (mask && mask->count > 0 && !expect_count(p, mask, BRANCHES)))
        return;
    bool chosen = mask && mask->count > 0 && (mask->items[0] || mask->items[1]);
    if (!chosen || mask->items[0])
        plan_dynamic_branch(p, &f, 0, y1);
    if (chosen ? mask->items[1] : y1.scale && y2.scale)
        plan_dynamic_branch(p, &f, 1, y2);
    finish_norm(p, &f);
}

void plan_rms_norm_mx_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                            const view *beta, double epsilon, int64_t algorithm,
                            const char *round_mode, enum dtype dtype, const view *y,
                            const view *sum, const view *scales, const view *rstd)
{
    static const enum quant_rounding roundings[] = {QUANT_TO_EVEN, QUANT_AWAY, QUANT_FLOOR};
    struct fused f;
    begin_norm(p, &f, ROWS_RMS_MX_QUANT, x1, x2, gamma, beta, epsilon, sum);
    expect_rank(p, gamma, 1, 1);
    expect_range(p, "scaleAlg", algorithm, 0, 1);
    int mode = expect_choice(p, "roundMode", round_mode, CHOICES("rint", "round", "floor"));
    expect_dtype(p, scales, F8_E8M0);
    if (!expect_rank(p, x1, 1, MAX_RANK - 1))
        return;

    view pairs = *x1;
    pairs.shape[x1->rank - 1] = mx_scales_in_row(view_count(gamma)) / 2;
    pairs.shape[x1->rank] = 2;
    expect_shape(p, scales, pairs.shape, x1->rank + 1);
    plan_branch(p, &f, 0, (struct branch){.codes = y}, MX_CODES, gamma, false, false);
    expect_format_attribute(p, dtype, y);
    plan_rstd(p, &f, rstd);
    f.call.out[BRANCH_SCALES] = plan_code_storage(p, scales);
    f.options.mx = (struct mx_rule){dtype, roundings[mode], .never_saturates = algorithm == 1};
    finish_norm(p, &f);
}

void plan_add_layer_norm_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                               const view *beta, const view *bias, const char *mode, double epsilon,
                               bool divides, struct branch y1, struct branch y2, const view *sum)
{
    bool dynamic = expect_choice(p, "quantMode", mode, CHOICES("static", "dynamic")) == 1;
    enum rows_op op = dynamic ? ROWS_LAYER_DYNAMIC_QUANT : ROWS_LAYER_STATIC_QUANT;
    struct fused f;
    begin_norm(p, &f, op, x1, x2, gamma, beta, epsilon, sum);
    expect_norm_dtype(p, bias, x1);
    if (!expect_same_shape(p, bias, gamma))
        return;
    f.call.column_in[NORM_BIAS] = bias;
    if (!sum)
        f.call.out[NORM_SUM] = plan_temp_like(p, x1->dtype, x1);

    const view *offset = y1.offset ? y1.offset : y2.offset;
    if (!dynamic) {
        expect_present(p, y1.scale, "scales1, which \"static\" needs,");
        plan_static_branch(p, &f, 0, y1, divides);
        plan_static_branch(p, &f, 1, y2, divides);
    } else if (offset) {
        plan_refuse(p, "%s is given, but \"dynamic\" takes none", offset->name);
    } else {
        plan_dynamic_branch(p, &f, 0, y1);
        if (y2.scale)
            plan_dynamic_branch(p, &f, 1, y2);
    }
    finish_norm(p, &f);
}

void plan_rms_norm_grad_quant(struct plan *p, const view *dy, const view *x, const view *rstd,
                              const view *gamma, const char *mode, bool divides, struct branch dx,
                              const view *dgamma)
{
    expect_choice(p, "quantMode", mode, CHOICES("static"));
    expect_rms_inputs(p, x, FLOATS, gamma);
    expect_like(p, dy, x);
    expect_rstd(p, rstd, x, gamma);
    expect_dtype(p, dgamma, F32);
    expect_same_shape(p, dgamma, gamma);
    struct fused f = {.x = x, .gamma = gamma};
    f.call = (struct rows_call){.op = ROWS_RMS_GRAD_QUANT,
                                .model = x,
                                .axes = gamma->rank,
                                .in = {[GRAD_X] = x, [GRAD_DY] = dy, [GRAD_RSTD] = rstd},
                                .column_in = {[GRAD_GAMMA] = gamma},
                                .column_sums = {[GRAD_DGAMMA] = dgamma}};
    plan_branch(p, &f, 0, dx, CODES, NULL, divides, true);
    finish_norm(p, &f);
}
