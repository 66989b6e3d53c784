/* From a step's views to batches of products. */
#include "kernels/engines.h"
#include "kernels/gemm/product.h"

engine_function gemm_engine PER_ISA(gemm_engine);

/* Counted from the last dimension; 0 where the view is broadcast. */
static int64_t stride_from_end(const view *v, int dim)
{
    return v && dim < v->rank ? v->strides[v->rank - 1 - dim] * dtype_bits(v->dtype) / 8 : 0;
}

/* A dimension with one index counts as dense, which opens the fast paths to it. */
static struct tile matrix_of(const view *v, const char *data, int64_t rows, int64_t columns)
{
    if (!v)
        return (struct tile){0};
    int64_t size = dtype_size(v->dtype);
    return (struct tile){(char *)data, v->dtype, rows == 1 ? size : stride_from_end(v, 1),
                         columns == 1 ? size : stride_from_end(v, 0)};
}

static struct tile input_matrix(const struct bound_step *bound, enum gemm_input input, int64_t rows,
                                int64_t columns)
{
    return matrix_of(bound->step->in[input], bound->in[input], rows, columns);
}

static bool has_dense_depth(const view *v, int depth_dim, int line_dim)
{
    return v->strides[depth_dim] == 1 || (v->shape[depth_dim] == 1 && v->strides[line_dim] != 1);
}

static struct product first_product(const struct bound_step *bound)
{
    const struct gemm_attributes *attributes = bound->step->attributes;
    const view *out = bound->step->out[0];
    const view *a = bound->step->in[GEMM_A];
    const view *b = bound->step->in[GEMM_B];
    int64_t rows = out->shape[out->rank - 2];
    int64_t columns = out->shape[out->rank - 1];
    int64_t depth = a->shape[a->rank - 1];
    int64_t scale_depth = attributes->scale_depth > 0
                              ? attributes->scale_depth
                              : multiple_above(max_i64(depth, 1), GEMM_SCALE_UNIT);
    int64_t scales = ceil_div(depth, scale_depth);
    return (struct product){
        .rows = rows,
        .columns = columns,
        .depth = depth,
        .left = {.values = input_matrix(bound, GEMM_A, rows, depth),
                 .dense_depth = has_dense_depth(a, a->rank - 1, a->rank - 2)},
        .right = {.values = tile_transposed(input_matrix(bound, GEMM_B, depth, columns)),
                  .dense_depth = has_dense_depth(b, b->rank - 2, b->rank - 1),
                  .scale = tile_transposed(input_matrix(bound, GEMM_SCALE, scales, columns)),
                  .offset = tile_transposed(input_matrix(bound, GEMM_OFFSET, scales, columns)),
                  .scale_depth = scale_depth},
        .out = matrix_of(out, bound->out[0], rows, columns),
        .addend = input_matrix(bound, GEMM_ADDEND, rows, columns),
        .row_scale = input_matrix(bound, GEMM_ROW_SCALE, rows, 1),
        .late_addend = input_matrix(bound, GEMM_LATE_ADDEND, rows, columns),
        .alpha = attributes->alpha,
        .beta = attributes->beta,
    };
}

static struct tile *operand_tile(struct product *p, int operand)
{
    switch (operand) {
    case GEMM_A: return &p->left.values;
    case GEMM_B: return &p->right.values;
    case GEMM_ADDEND: return &p->addend;
    case GEMM_SCALE: return &p->right.scale;
    case GEMM_OFFSET: return &p->right.offset;
    case GEMM_ROW_SCALE: return &p->row_scale;
    case GEMM_LATE_ADDEND: return &p->late_addend;
    default: return &p->out;
    }
}

static bool has_rows(int operand)
{
    return operand != GEMM_B && operand != GEMM_SCALE && operand != GEMM_OFFSET;
}

static void advance(struct product *p, const int64_t *strides, int64_t steps)
{
    UNROLL
    for (int i = 0; i < BATCH_OPERANDS; i++)
        if (operand_tile(p, i)->data)
            operand_tile(p, i)->data += steps * strides[i];
}

struct product product_at(const struct batch *batch, int64_t index)
{
    struct product p = batch->first;
    for (int dim = 0; index > 0; dim++) {
        advance(&p, batch->strides[dim], index % batch->shape[dim]);
        index /= batch->shape[dim];
    }
    return p;
}

static void read_strides(int64_t *strides, const struct step *step, int dim)
{
    for (int i = 0; i < BATCH_OPERANDS; i++)
        strides[i] = stride_from_end(i == BATCH_OUT ? step->out[0] : step->in[i], dim);
}

/* Matrices that share B and whose rows follow on each other are one taller matrix. */
static bool fold_into_rows(struct product *p, const int64_t *strides, int64_t extent)
{
    if (p->left.values.dtype == I4)
        return false;
    for (int i = 0; i < BATCH_OPERANDS; i++) {
        const struct tile *t = operand_tile(p, i);
        bool follows = p->rows == 1 || strides[i] == t->row_stride * p->rows;
        if (t->data && (has_rows(i) ? !follows : strides[i] != 0))
            return false;
    }
    for (int i = 0; i < BATCH_OPERANDS && p->rows == 1; i++)
        if (has_rows(i))
            operand_tile(p, i)->row_stride = strides[i];
    p->rows *= extent;
    return true;
}

static void add_dimensions(struct batch *batch, const struct step *step)
{
    const view *out = step->out[0];
    for (int dim = 2; dim < out->rank; dim++) {
        int64_t extent = out->shape[out->rank - 1 - dim];
        int64_t *strides = batch->strides[batch->rank];
        read_strides(strides, step, dim);
        if (extent == 1 || fold_into_rows(&batch->first, strides, extent))
            continue;
        batch->shape[batch->rank++] = extent;
        batch->count *= extent;
    }
}

static void multiply(const struct batch *batch, enum gemm_op op)
{
    if (batch->first.rows == 0)
        return;
    if (op == GEMM_F32)
        multiply_f32(batch);
    else if (op == GEMM_F64)
        multiply_f64(batch);
    else
        multiply_integers(batch, op);
}

/* ---- Groups ---- */

struct group {
    int64_t index, start, size;
};

static struct group read_group(const struct bound_step *bound, int64_t entry, int64_t start)
{
    const struct gemm_attributes *attributes = bound->step->attributes;
    const int64_t *list = (const int64_t *)bound->in[GEMM_GROUP_LIST];
    switch (attributes->groups.list_type) {
    case GEMM_LIST_ENDS: return (struct group){entry, start, list[entry] - start};
    case GEMM_LIST_SIZES: return (struct group){entry, start, list[entry]};
    default: return (struct group){list[2 * entry], start, list[2 * entry + 1]};
    }
}

static void keep_rows(struct product *p, int64_t start, int64_t rows)
{
    p->left.values.data = p->depth > 0 ? factor_at(&p->left, start, 0) : NULL;
    for (int i = 0; i < BATCH_OPERANDS; i++)
        if (i != GEMM_A && has_rows(i) && operand_tile(p, i)->data)
            *operand_tile(p, i) = tile_at(*operand_tile(p, i), start, 0);
    p->rows = rows;
}

static void multiply_group(const struct bound_step *bound, struct group group)
{
    const struct gemm_groups *groups =
        &((const struct gemm_attributes *)bound->step->attributes)->groups;
    struct batch batch = {.first = first_product(bound), .count = 1};
    struct product *p = &batch.first;
    read_strides(batch.strides[0], bound->step, 2);
    advance(p, batch.strides[0], group.index - groups->first);
    if (groups->split_depth)
        p->depth = group.size;
    else
        keep_rows(p, group.start, group.size);
    if (groups->split_depth && group.size > 0) {
        p->left.values.data = factor_at(&p->left, 0, group.start);
        p->right.values.data = factor_at(&p->right, 0, group.start);
    }
    multiply(&batch, bound->step->op);
}

static void multiply_groups(const struct bound_step *bound)
{
    const struct gemm_groups *groups =
        &((const struct gemm_attributes *)bound->step->attributes)->groups;
    struct product whole = first_product(bound);
    int64_t extent = groups->split_depth ? whole.depth : whole.rows;
    int64_t start = 0;
    for (int64_t entry = 0; entry < bound->step->in[GEMM_GROUP_LIST]->shape[0]; entry++) {
        struct group group = read_group(bound, entry, start);
        if (group.size < 0 || group.size > extent - start || group.index < 0 ||
            group.index >= groups->total) {
            fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "groupList[%ld] gives group %ld a size of %ld from %ld on, but there are %ld "
                      "groups and the extent is %ld",
                      entry, group.index, group.size, start, groups->total, extent);
            return;
        }
        if (group.index >= groups->first && group.index < groups->first + groups->count)
            multiply_group(bound, group);
        start += group.size;
    }
    if (groups->split_depth || groups->first > 0 || start == extent)
        return;
    int64_t zero = 0;
    struct tile rest = tile_at(whole.out, start, 0);
    move_matrix(&rest, &(struct tile){(char *)&zero, rest.dtype}, extent - start, whole.columns);
}

void gemm_engine(const struct bound_step *bound)
{
    if (bound->step->in[GEMM_GROUP_LIST]) {
        multiply_groups(bound);
        return;
    }
    struct batch batch;
    batch.first = first_product(bound);
    batch.count = 1;
    batch.rank = 0;
    add_dimensions(&batch, bound->step);
    multiply(&batch, bound->step->op);
}
