#include "plan/reduce.h"

#include <math.h>

#include "plan/checks.h"
#include "plan/elementwise.h"

/* A part of the slices is worth a thread if it has enough elements, in all and for each total. */
enum { LEAST_PART = 32 * KIB, LEAST_PART_OF_SLICE = 128, MOST_PARTS = 256 };
enum { MOST_SCRATCH_TOTALS = 128 * KIB };

int64_t slice_length(const view *v, dim_set dims)
{
    int64_t length = 1;
    for (int dim = 0; dim < v->rank; dim++)
        length *= dims & one_dim(dim) ? v->shape[dim] : 1;
    return length;
}

/* Returns the rank. */
static int reduced_shape(int64_t *shape, const view *in, dim_set dims, bool keep)
{
    int rank = 0;
    for (int dim = 0; dim < in->rank; dim++) {
        if (!(dims & one_dim(dim)))
            shape[rank++] = in->shape[dim];
        else if (keep)
            shape[rank++] = 1;
    }
    return rank;
}

/* ---- Checks ---- */

dim_set expect_dims(struct plan *p, const int_list *dims, const view *v)
{
    if (!dims || dims->count == 0)
        return all_dims(v);
    dim_set set = 0;
    for (int i = 0; i < dims->count && plan_ok(p); i++) {
        int dim = expect_dim(p, "an entry of dims", dims->items[i], v);
        if (set & one_dim(dim))
            plan_refuse(p, "%s is %s, which names dimension %d twice", dims->name,
                        text_of_ints(dims->items, dims->count).chars, dim);
        set |= one_dim(dim);
    }
    return set;
}

bool expect_reduced_shape(struct plan *p, const view *out, const view *in, dim_set dims, bool keep)
{
    int64_t shape[MAX_RANK];
    int rank = reduced_shape(shape, in, dims, keep);
    if (rank == 0 && out && out->rank == 1) /* ggml has no rank 0 */
        shape[rank++] = 1;
    return expect_shape(p, out, shape, rank);
}

bool expect_one_element(struct plan *p, const view *v)
{
    if (!v || view_count(v) == 1)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but must have one element", v->name, shape_text(v).chars);
}

bool expect_filled_slices(struct plan *p, const view *v, dim_set dims)
{
    for (int dim = 0; dim < v->rank; dim++)
        if (dims & one_dim(dim) && v->shape[dim] == 0)
            return plan_refuse(p, "%s is %s, but dimension %d is reduced and must not be empty",
                               v->name, shape_text(v).chars, dim);
    return plan_ok(p);
}

bool expect_positions(struct plan *p, const view *out, int64_t length)
{
    if (out->dtype == I32 && length - 1 > INT32_MAX)
        return plan_refuse(p, "%s is int32, which cannot hold positions up to %ld", out->name,
                           length - 1);
    return expect_dtype_in(p, out, INDEX_DTYPES);
}

/* ---- Steps ---- */

const view *plan_reduced_temp(struct plan *p, enum dtype dtype, const view *in, dim_set dims)
{
    int64_t shape[MAX_RANK];
    int rank = reduced_shape(shape, in, dims, true);
    return plan_temp(p, dtype, shape, rank);
}

const view *plan_keep_dims(struct plan *p, const view *results, const view *in, dim_set dims)
{
    if (!results || !plan_ok(p))
        return results;
    int64_t shape[MAX_RANK];
    int rank = reduced_shape(shape, in, dims, true);
    return plan_try_reshape(p, results, shape, rank);
}

static double result_of_nothing(const struct reduction *r)
{
    switch (r->op) {
    case REDUCE_PROD:
    case REDUCE_MIN: return 1; /* as `all` */
    case REDUCE_MEAN:
    case REDUCE_VAR:
    case REDUCE_STD: return NAN;
    case REDUCE_LOG_SUM_EXP: return -INFINITY;
    default: return 0;
    }
}

const view *plan_rounded_to(struct plan *p, const view *in, enum dtype dtype)
{
    bool rounds = in->dtype != dtype && dtype_in(dtype, HALVES);
    return rounds ? plan_dense_as(p, in, dtype) : in;
}

static const view *plan_scratch(struct plan *p, const struct reduction *r)
{
    int64_t length = slice_length(r->in, r->dims);
    int64_t totals = view_count(r->in) / length * reduce_totals_per_slice(r->op);
    int64_t parts = min_i64(view_count(r->in) / LEAST_PART, length / LEAST_PART_OF_SLICE);
    parts = min_i64(parts, min_i64(MOST_PARTS, MOST_SCRATCH_TOTALS / totals));
    if (parts < 2)
        return NULL;
    return plan_temp(p, U8, (int64_t[]){parts, totals * dtype_size(reduce_total_dtype(r->dtype))},
                     2);
}

/* Where each slice is one element, which is then its own result. */
static bool plan_single_elements(struct plan *p, const struct reduction *r)
{
    bool locates = r->op == REDUCE_ARGMAX || r->op == REDUCE_ARGMIN;
    bool selects = locates || r->op == REDUCE_MAX || r->op == REDUCE_MIN;
    if (!selects || r->dtype != r->in->dtype || slice_length(r->in, r->dims) != 1)
        return false;
    plan_copy(p, plan_keep_dims(p, r->out, r->in, r->dims), r->in);
    if (locates)
        plan_copy(p, r->second_out, plan_integer(p, 0));
    return true;
}

/* Down the columns of a dense matrix whose rows are a few vectors at most. Its rows are first taken
 * side by side in bundles, and the leftover ones join those results. */
static bool plan_narrow_columns(struct plan *p, const struct reduction *r)
{
    enum { NARROW = 64, BUNDLE_ELEMENTS = 512, WHOLE_VECTORS = 16, LEAST_ROWS = 2048 };
    int64_t rows = slice_length(r->in, r->dims);
    int64_t columns = view_count(r->in) / rows;
    bool dims_lead = (r->dims & (r->dims + 1)) == 0;
    bool regroups = r->op == REDUCE_SUM || r->op == REDUCE_MAX || r->op == REDUCE_MIN;
    if (!regroups || !dims_lead || columns == 1 || columns >= NARROW || rows < LEAST_ROWS ||
        r->dtype != r->in->dtype || !view_is_dense(r->in) || !view_is_dense(r->out))
        return false;

    int64_t bundle = ceil_div(BUNDLE_ELEMENTS, columns * WHOLE_VECTORS) * WHOLE_VECTORS;
    int64_t rest = rows % bundle;
    enum dtype dtype = r->op == REDUCE_SUM ? reduce_total_dtype(r->dtype) : r->dtype;
    const view *matrix = plan_try_reshape(p, r->in, (int64_t[]){rows, columns}, 2);
    const view *bundles = plan_try_reshape(p, plan_slice(p, matrix, 0, 0, rows - rest, 1),
                                           (int64_t[]){rows / bundle, bundle * columns}, 2);
    const view *results = plan_temp(p, dtype, (int64_t[]){bundle + rest, columns}, 2);
    plan_reduce(p, r->op, plan_slice(p, results, 0, 0, bundle, 1), bundles, one_dim(0));
    plan_copy(p, plan_slice(p, results, 0, bundle, rest, 1),
              plan_slice(p, matrix, 0, rows - rest, rest, 1));
    plan_reduce(p, r->op, r->out, results, one_dim(0));
    return true;
}

void plan_reduction(struct plan *p, const struct reduction *r)
{
    if (!plan_ok(p))
        return;
    if (view_count(r->in) == 0) {
        double result = result_of_nothing(r);
        const view *value = plan_real(p, result);
        if (isnan(result))
            value = plan_constant(p, "NaN", C128, (union constant){.parts = {NAN, NAN}});
        plan_copy(p, r->out, value);
        plan_copy(p, r->second_out, value);
        return;
    }
    if (plan_single_elements(p, r) || plan_narrow_columns(p, r))
        return;
    struct reduce_attributes attributes = {r->dims, r->dtype, r->parameter};
    struct step step = {ENGINE_REDUCE, (int)r->op, .attributes = &attributes};
    step.in[0] = plan_rounded_to(p, r->in, r->dtype);
    step.in[1] = plan_keep_dims(p, r->centre, r->in, r->dims);
    step.out[0] = plan_keep_dims(p, r->out, r->in, r->dims);
    step.out[1] = plan_keep_dims(p, r->second_out, r->in, r->dims);
    step.out[REDUCE_SCRATCH] = plan_scratch(p, r);
    plan_step(p, &step, sizeof attributes);
}

void plan_reduce(struct plan *p, enum reduce_op op, const view *out, const view *in, dim_set dims)
{
    plan_reduction(p, &(struct reduction){op, in, dims, in->dtype, .out = out});
}

void plan_sum_to(struct plan *p, const view *out, const view *in)
{
    dim_set dims = 0;
    for (int dim = 0; dim < in->rank; dim++) {
        int own = dim - (in->rank - out->rank);
        if (own < 0 || out->shape[own] == 1)
            dims |= one_dim(dim);
    }
    plan_reduce(p, REDUCE_SUM, out, in, dims);
}
