#include "ops/matmul/quantised.h"

enum {
    MATRIX_CODES = SET(I8) | SET(I4) | SET(I32),
    PACKED_SCALES = SET(I64) | SET(U64),
    INT4_IN_INT32 = 8,
};

/* ---- Codes and their parameters ---- */

static const view *plan_int4_of_words(struct plan *p, const view *words, int dim)
{
    int last = words->rank - 1;
    if (words->shape[dim] > 1 && words->strides[dim] != 1)
        words = plan_move_dim(p, plan_dense(p, plan_move_dim(p, words, dim, last)), last, dim);
    view codes = *words;
    codes.dtype = I4;
    for (int i = 0; i <= last; i++)
        codes.strides[i] = i == dim ? 1 : words->strides[i] * INT4_IN_INT32;
    codes.shape[dim] *= INT4_IN_INT32;
    return plan_expand(p, &codes, codes.shape, codes.rank);
}

static bool expect_whole_bytes(struct plan *p, const view *codes)
{
    int odd = 0;
    bool dense = false;
    for (int dim = 0; dim < codes->rank; dim++) {
        odd += codes->strides[dim] % 2 != 0;
        dense |= dim >= codes->rank - 2 && codes->strides[dim] == 1;
    }
    if ((dense && odd == 1) || view_count(codes) <= 1)
        return plan_ok(p);
    return plan_refuse(p,
                       "%s is int4 with strides %s, but one of the last two must be 1, and all "
                       "others even",
                       codes->name, text_of_ints(codes->strides, codes->rank).chars);
}

/* A matrix of int8 or int4, as the engine reads it. An int32 is eight int4 along `word_dim`. */
static const view *plan_codes(struct plan *p, const view *codes, int word_dim)
{
    if (!expect_dtype_in(p, codes, MATRIX_CODES))
        return codes;
    if (codes->dtype == I32)
        return plan_int4_of_words(p, codes, word_dim);
    if (codes->dtype == I4) {
        expect_whole_bytes(p, codes);
        return codes;
    }
    bool dense = codes->strides[codes->rank - 1] == 1 || codes->strides[codes->rank - 2] == 1;
    return dense ? codes : plan_dense(p, codes);
}

/* Words hold a weight's depth if they would be too few for it otherwise. */
static const view *plan_weight_codes(struct plan *p, const view *weight, const view *x)
{
    bool along_depth = weight->shape[weight->rank - 2] != x->shape[x->rank - 1];
    return plan_codes(p, weight, weight->rank - (along_depth ? 2 : 1));
}

const view *plan_float_scale(struct plan *p, const view *scale)
{
    if (!scale || !dtype_in(scale->dtype, PACKED_SCALES))
        return scale;
    return plan_complex_part(p, plan_reinterpret(p, scale, C64), 0);
}

/* It broadcasts to [the weight's batch, rows, N]. */
static bool expect_column_parameter(struct plan *p, const view *parameter, dtype_set dtypes,
                                    const view *weight, int64_t rows)
{
    if (!parameter || !expect_dtype_in(p, parameter, dtypes))
        return plan_ok(p);
    view model = *weight;
    model.shape[model.rank - 2] = rows;
    bool fits = parameter->rank <= model.rank;
    for (int dim = 0; fits && dim < parameter->rank; dim++)
        fits = parameter->shape[dim] == 1 ||
               parameter->shape[dim] == model.shape[model.rank - parameter->rank + dim];
    return fits || plan_refuse(p, "%s is %s, but must broadcast to %s, since %s is %s",
                               parameter->name, shape_text(parameter).chars,
                               shape_text(&model).chars, weight->name, shape_text(weight).chars);
}

static bool expect_scale(struct plan *p, const view *scale, dtype_set dtypes, const view *weight,
                         int64_t scale_depth)
{
    int64_t depth = weight->shape[weight->rank - 2];
    return expect_column_parameter(p, scale, dtypes, weight,
                                   scale_depth > 0 ? ceil_div(depth, scale_depth) : 1);
}

static bool expect_scale_depth(struct plan *p, const char *name, int64_t depth)
{
    if (depth >= 0 && depth % GEMM_SCALE_UNIT == 0)
        return plan_ok(p);
    return plan_refuse(p, "%s gives groups of %ld, but they must be a multiple of %d, or 0", name,
                       depth, GEMM_SCALE_UNIT);
}

static bool expect_bias(struct plan *p, const view *bias, dtype_set dtypes, const view *weight,
                        const view *out, const struct grouping *grouping)
{
    if (grouping)
        return expect_column_parameter(p, bias, dtypes, weight, 1);
    return expect_dtype_in(p, bias, dtypes) && expect_broadcasts_to(p, bias, out);
}

/* The dimension that counts groups is no batch. */
static bool expect_shapes(struct plan *p, const view *out, const view *a, const view *b,
                          const struct grouping *grouping)
{
    if (grouping && out->rank == 3 && grouping->groups.split_depth)
        out = plan_select(p, out, 0, 0);
    else if (grouping && b->rank == 3)
        b = plan_select(p, b, 0, 0);
    return expect_product_shape(p, out, a, b);
}

static void plan_product_step(struct plan *p, struct step step, int64_t scale_depth,
                              const struct grouping *grouping)
{
    struct gemm_attributes attributes = {.alpha = 1, .beta = 1, .scale_depth = scale_depth};
    if (grouping) {
        attributes.groups = grouping->groups;
        step.in[GEMM_GROUP_LIST] = grouping->list;
        step.partial = true;
    }
    if (plan_ok(p))
        plan_gemm_step(p, step, &attributes);
}

void plan_round_to_int8(struct plan *p, const view *out, const view *values)
{
    plan_map_step(p, MAP_ROUND, F32, values, VIEWS(values));
    plan_map_step(p, MAP_BETWEEN, F32, out,
                  VIEWS(values, plan_real(p, INT8_MIN), plan_real(p, INT8_MAX)));
}

/* ---- Floats times quantised weights ---- */

void plan_weighted(struct plan *p, struct weighted w)
{
    if (!expect_dtype_in(p, w.x, FLOATS) || !expect_dtype_in(p, w.y, FLOATS) ||
        !expect_rank(p, w.x, 2, MAX_RANK) || !expect_rank(p, w.weight, 2, MAX_RANK))
        return;
    if (w.scale)
        w.weight = plan_weight_codes(p, w.weight, w.x);
    else
        expect_dtype_in(p, w.weight, FLOATS);
    if (!expect_shapes(p, w.y, w.x, w.weight, w.grouping))
        return;
    expect_scale(p, w.scale, FLOATS, w.weight, w.scale_depth);
    expect_scale(p, w.offset, FLOATS | SET(I32), w.weight, w.scale_depth);
    expect_bias(p, w.bias, FLOATS, w.weight, w.y, w.grouping);
    struct step step = {
        .op = GEMM_F32, .out = {w.y}, .in = {w.x, w.weight, w.bias, w.scale, w.offset}};
    plan_product_step(p, step, w.scale_depth, w.grouping);
}

void plan_weight_quant_matmul(struct plan *p, const view *x, const view *weight, const view *scale,
                              const view *offset, const view *quant_scale, const view *quant_offset,
                              const view *bias, int group_size, int64_t inner_precise,
                              const view *y)
{
    expect_scale_depth(p, "antiquantGroupSize", group_size);
    expect_range(p, "innerPrecise", inner_precise, 0, 1);
    if (quant_offset && !quant_scale)
        plan_refuse(p, "quantOffset is given without quantScale");
    const view *values = y;
    if (quant_scale && expect_dtype(p, y, I8))
        values = plan_temp_like(p, F32, y);
    if (plan_ok(p))
        plan_weighted(p, (struct weighted){values, x, weight, scale, offset, bias, group_size});
    if (!quant_scale)
        return;

    expect_dtype_in(p, quant_scale, SET(F32) | PACKED_SCALES);
    expect_dtype(p, quant_offset, F32);
    if (!expect_broadcasts_to(p, quant_scale, y) || !expect_broadcasts_to(p, quant_offset, y))
        return;
    plan_map_step(p, MAP_MUL, F32, values, VIEWS(values, plan_float_scale(p, quant_scale)));
    if (quant_offset)
        plan_map_step(p, MAP_ADD, F32, values, VIEWS(values, quant_offset));
    plan_round_to_int8(p, y, values);
}

/* ---- Integers times integers ---- */

static bool is_int8_by_int4(const view *x1, const view *x2)
{
    return x1->dtype == I8 && x2->dtype != I8;
}

/* A column with a value for each row of the output. */
static const view *plan_row_scale(struct plan *p, const view *scale, const view *x1)
{
    if (!scale || !expect_dtype(p, scale, F32))
        return NULL;
    view column = *x1;
    column.shape[column.rank - 1] = 1;
    if (scale->rank == 1)
        scale = plan_unsqueeze(p, scale, 1);
    expect_broadcasts_to(p, scale, &column);
    return scale;
}

static void plan_int8_by_int4(struct plan *p, struct integer_product q)
{
    if (q.offset)
        plan_refuse(p, "%s is not implemented for int8 times int4", q.offset->name);
    expect_dtype_in(p, q.out, FLOATS);
    if (!expect_dtype(p, q.bias, F32))
        return;
    const view *x = plan_temp_like(p, I16, q.x1);
    plan_map_step(p, MAP_SUB, I16, x, VIEWS(q.x1, plan_integer(p, 8)));
    const view *values = q.row_scale ? plan_temp_like(p, F32, q.out) : q.out;
    struct step step = {.op = GEMM_I32,
                        .out = {values},
                        .in = {x, q.x2, [GEMM_SCALE] = q.scale, [GEMM_LATE_ADDEND] = q.bias}};
    plan_product_step(p, step, q.scale_depth, q.grouping);
    if (q.row_scale)
        plan_map_step(p, MAP_MUL, F32, q.out, VIEWS(values, q.row_scale));
}

/* What x2's zero points add to the product: -(x1's sum in each group) @ (offset·scale)·row_scale.
 */
static const view *plan_zero_point_share(struct plan *p, struct integer_product q)
{
    int64_t depth = q.x1->shape[q.x1->rank - 1];
    int64_t groups = ceil_div(depth, q.scale_depth);
    const view *ones = plan_temp(p, I8, (int64_t[]){depth, groups}, 2);
    const view *selector = plan_temp(p, F32, (int64_t[]){groups, groups}, 2);
    plan_fill(p, ones, 1);
    plan_fill(p, selector, 0);
    plan_fill(p, plan_diagonal(p, selector), -1);

    view model = *q.out;
    model.shape[model.rank - 1] = groups;
    const view *sums = plan_temp_like(p, F32, &model);
    struct step step = {
        .op = GEMM_I32,
        .out = {sums},
        .in = {q.x1, ones, [GEMM_SCALE] = selector, [GEMM_ROW_SCALE] = q.row_scale}};
    plan_product_step(p, step, q.scale_depth, NULL);

    model = *q.x2;
    model.shape[model.rank - 2] = groups;
    const view *zero_points = plan_temp_like(p, F32, &model);
    plan_map_step(p, MAP_MUL, F32, zero_points, VIEWS(q.offset, q.scale));
    const view *share = plan_temp_like(p, F32, q.out);
    plan_gemm(p, &(struct matmul){share, sums, zero_points});
    return share;
}

static void plan_like_integers(struct plan *p, struct integer_product q)
{
    bool integer_bias = q.bias && q.bias->dtype == I32;
    const view *late = integer_bias || !q.bias ? q.offset : q.bias;
    if (q.offset && late != q.offset)
        plan_refuse(p, "%s cannot be given with a floating %s", q.offset->name, q.bias->name);
    bool has_zero_points = q.scale_depth > 0 && q.offset && !q.grouping && q.x1->dtype == I4;
    if (q.scale_depth > 0 && (integer_bias || (q.offset && !has_zero_points)))
        plan_refuse(p, "%s is not implemented with a scale for each group",
                    integer_bias ? q.bias->name : q.offset->name);
    if (q.out->dtype == I32 && (late || q.row_scale))
        plan_refuse(p, "%s is given, but %s is int32, and so gets the unscaled sums",
                    late ? late->name : q.row_scale->name, q.out->name);
    if (has_zero_points && plan_ok(p))
        late = plan_zero_point_share(p, q);

    const view *values = q.out->dtype == I8 ? plan_temp_like(p, F32, q.out) : q.out;
    struct step step = {.op = GEMM_I32,
                        .out = {values},
                        .in = {q.x1, q.x2, integer_bias ? q.bias : NULL,
                               [GEMM_SCALE] = q.out->dtype == I32 ? NULL : q.scale,
                               [GEMM_ROW_SCALE] = q.row_scale, [GEMM_LATE_ADDEND] = late}};
    plan_product_step(p, step, q.scale_depth, q.grouping);
    if (q.out->dtype == I8)
        plan_round_to_int8(p, q.out, values);
}

void plan_integer_product(struct plan *p, struct integer_product q)
{
    if (!expect_rank(p, q.x1, 2, MAX_RANK) || !expect_rank(p, q.x2, 2, MAX_RANK) ||
        !expect_dtype_in(p, q.out, FLOATS | SET(I8) | SET(I32)))
        return;
    q.x1 = plan_codes(p, q.x1, q.x1->rank - 1);
    q.x2 = plan_weight_codes(p, q.x2, q.x1);
    if (!expect_shapes(p, q.out, q.x1, q.x2, q.grouping))
        return;
    if (q.out->dtype != I32)
        expect_present(p, q.scale, "scale");
    expect_scale(p, q.scale, FLOATS | PACKED_SCALES, q.x2, q.scale_depth);
    expect_scale(p, q.offset, FLOATS, q.x2, q.scale_depth);
    expect_bias(p, q.bias, FLOATS | SET(I32), q.x2, q.out, q.grouping);
    q.row_scale = plan_row_scale(p, q.row_scale, q.x1);
    if (!plan_ok(p))
        return;
    q.scale = plan_float_scale(p, q.scale);
    if (is_int8_by_int4(q.x1, q.x2))
        plan_int8_by_int4(p, q);
    else
        plan_like_integers(p, q);
}

/* op-plugin sends some absent tensors as empty vectors. */
static const view *if_given(const view *v) { return v && is_placeholder(v) ? NULL : v; }

static void refuse_if_given(struct plan *p, const view *v, const char *reason)
{
    if (if_given(v))
        plan_refuse(p, "%s is given, but %s", v->name, reason);
}

void plan_quant_matmul(struct plan *p, const view *x1, const view *x2, const view *x1_scale,
                       const view *x2_scale, const view *y_scale, const view *x1_offset,
                       const view *x2_offset, const view *y_offset, const view *bias,
                       bool transpose_x1, bool transpose_x2, int64_t group_size, const view *out)
{
    expect_dtype_in(p, x1, MATRIX_CODES);
    refuse_if_given(p, y_scale, "is not implemented");
    refuse_if_given(p, x1_offset, "is not implemented");
    if (is_int8_by_int4(x1, x2)) {
        refuse_if_given(p, bias, "int8 times int4 takes yOffset instead");
        bias = y_offset;
    } else {
        refuse_if_given(p, y_offset, "serves only int8 times int4");
    }
    int64_t scale_depth = group_size & 0xffff;
    if ((uint64_t)group_size >> 32 > 1 || (group_size >> 16 & 0xffff) > 1)
        plan_refuse(p, "groupSize is %#lx, but groups of rows or columns are not implemented",
                    group_size);
    if (!expect_scale_depth(p, "groupSize", scale_depth) || !expect_rank(p, x1, 2, MAX_RANK) ||
        !expect_rank(p, x2, 2, MAX_RANK))
        return;
    if (transpose_x1)
        x1 = plan_transpose(p, x1->dtype == I32 ? plan_codes(p, x1, x1->rank - 1) : x1);
    if (transpose_x2)
        x2 = plan_transpose(p, x2);
    plan_integer_product(p, (struct integer_product){out, x1, x2, x2_scale, if_given(x1_scale),
                                                     if_given(bias), if_given(x2_offset),
                                                     scale_depth});
}
