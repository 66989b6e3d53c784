/* Operators that follow their data element by element, and that no aclnn call shares. They run
 * between stages, on the caller's thread. */
#include "graph/operators/irregular.h"

#include <string.h>

/* Zeroed. False if the plan has failed, or the result is empty. */
static bool allocate(struct plan *p, struct datum *result)
{
    if (plan_ok(p) && datum_allocate(result))
        plan_refuse_with(p, ACL_ERROR_BAD_ALLOC, "the host is out of memory");
    if (result->data)
        memset(result->data, 0, type_bytes(&result->type));
    return result->data;
}

static int64_t length_of(const view *vector)
{
    return vector->rank == 1 ? vector->shape[0] : UNKNOWN_EXTENT;
}

static bool expect_not_negative(struct plan *p, const struct datum *datum)
{
    for (int64_t i = 0, count = view_count(&datum->type); i < count; i++)
        if (datum_integer(datum, i) < 0)
            return plan_refuse(p, "%s[%ld] is %ld, but may not be negative", datum->type.name, i,
                               datum_integer(datum, i));
    return plan_ok(p);
}

/* ---- RaggedBinCount ---- */

void infer_ragged_bins(struct plan *p, view *output, const view *splits, const view *values,
                       const view *size_type, const int_list *size, const view *weights)
{
    if (expect_known_rank(p, splits, 1, 1) && splits->shape[0] == 0)
        plan_refuse(p, "splits is empty");
    expect_known_rank(p, values, 1, 2);
    expect_same_dtype(p, size_type, values);
    if (shape_is_known(values) && shape_is_known(weights) && view_count(weights) > 0 &&
        view_count(weights) != view_count(values))
        plan_refuse(p, "weights is %s, but must be empty or have the %ld elements of values",
                    shape_text(weights).chars, view_count(values));
    bool bins_are_known = expect_single(p, size_type) && expect_entries_from(p, size, 0);
    int64_t rows = length_of(splits) > 0 ? length_of(splits) - 1 : UNKNOWN_EXTENT;
    set_shape(output, (int64_t[]){rows, bins_are_known ? size->items[0] : UNKNOWN_EXTENT}, 2);
    output->dtype = weights->dtype;
}

static bool expect_splits(struct plan *p, const struct datum *splits, int64_t values)
{
    const int64_t *at = (const int64_t *)splits->data;
    int64_t last = splits->type.shape[0] - 1;
    if (at[0] != 0 || at[last] != values)
        return plan_refuse(p,
                           "splits goes from %ld to %ld, but must go from 0 to %ld, the number "
                           "of values",
                           at[0], at[last], values);
    for (int64_t i = 0; i < last; i++)
        if (at[i + 1] < at[i])
            return plan_refuse(p, "splits decreases from %ld to %ld", at[i], at[i + 1]);
    return true;
}

/* A null weight counts 1. Integers wrap around. */
static void add_to_bin(enum dtype dtype, void *bin, const void *weight)
{
    switch (dtype) {
    case F32: *(float *)bin += weight ? *(const float *)weight : 1; break;
    case F64: *(double *)bin += weight ? *(const double *)weight : 1; break;
    case I32: *(uint32_t *)bin += weight ? *(const uint32_t *)weight : 1; break;
    default: *(uint64_t *)bin += weight ? *(const uint64_t *)weight : 1;
    }
}

void evaluate_ragged_bins(struct plan *p, const struct datum *splits, const struct datum *values,
                          const struct datum *weights, bool binary, struct datum *output)
{
    if (!expect_splits(p, splits, view_count(&values->type)) || !expect_not_negative(p, values) ||
        !allocate(p, output))
        return;
    enum dtype dtype = output->type.dtype;
    int64_t bins = output->type.shape[1];
    int64_t size = dtype_size(dtype);
    const int64_t *starts = (const int64_t *)splits->data;
    for (int64_t row = 0; row < output->type.shape[0]; row++) {
        for (int64_t i = starts[row]; i < starts[row + 1]; i++) {
            if (datum_integer(values, i) >= bins)
                continue;
            char *bin = output->data + (row * bins + datum_integer(values, i)) * size;
            if (binary)
                memset(bin, 0, (size_t)size);
            add_to_bin(dtype, bin, weights->data && !binary ? weights->data + i * size : NULL);
        }
    }
}

/* ---- MapIndex ---- */

void infer_map_index(struct plan *p, view *y, const view *x, const view *table, const view *levels)
{
    enum { LONGEST_KEY = 400, RESULT_LENGTH = 8 };
    set_shape(y, (int64_t[]){RESULT_LENGTH}, 1);
    expect_known_rank(p, x, 1, 1);
    expect_known_rank(p, table, 1, 1);
    expect_known_rank(p, levels, 1, 1);
    int64_t length = length_of(x);
    if (length == UNKNOWN_EXTENT || !expect_range(p, "the length of x", length, 1, LONGEST_KEY) ||
        length_of(table) == UNKNOWN_EXTENT)
        return;
    if (length_of(table) % length != 0)
        plan_refuse(p, "data_seq has %ld elements, which is no multiple of the %ld of x",
                    length_of(table), length);
    expect_extent(p, levels, 0, length_of(table) / length, "the rows of data_seq");
}

void evaluate_map_index(struct plan *p, const struct datum *x, const struct datum *table,
                        const struct datum *levels, struct datum *y)
{
    size_t bytes = type_bytes(&x->type);
    int64_t rows = length_of(&table->type) / length_of(&x->type);
    int64_t row = 0;
    while (row < rows && memcmp(table->data + (size_t)row * bytes, x->data, bytes) != 0)
        row++;
    int64_t found = row == rows ? -1 : levels ? datum_integer(levels, row) : row;
    if (allocate(p, y))
        *(int32_t *)y->data = (int32_t)found;
}

/* ---- SparseSlice ---- */

void infer_sparse_slice(struct plan *p, const view *indices, const view *values, const view *shape,
                        const view *start, const view *size, view *y_indices, view *y_values,
                        view *y_shape)
{
    bool known = expect_known_rank(p, indices, 2, 2);
    int64_t rank = known ? indices->shape[1] : UNKNOWN_EXTENT;
    expect_known_rank(p, values, 1, 1);
    expect_extent(p, values, 0, known ? indices->shape[0] : UNKNOWN_EXTENT, "the rows of indices");
    for (const view *const *it = VIEWS(shape, start, size); *it; it++) {
        expect_known_rank(p, *it, 1, 1);
        expect_extent(p, *it, 0, rank, "the columns of indices");
        rank = rank == UNKNOWN_EXTENT ? length_of(*it) : rank;
    }
    set_shape(y_indices, (int64_t[]){UNKNOWN_EXTENT, rank}, 2);
    set_shape(y_values, (int64_t[]){UNKNOWN_EXTENT}, 1);
    set_shape(y_shape, &rank, 1);
    y_values->dtype = values->dtype;
}

static bool is_inside(const struct datum *indices, int64_t entry, const struct datum *start,
                      const struct datum *size)
{
    int64_t rank = indices->type.shape[1];
    for (int64_t dim = 0; dim < rank; dim++) {
        int64_t index = datum_integer(indices, entry * rank + dim);
        if (index < datum_integer(start, dim) ||
            index - datum_integer(start, dim) >= datum_integer(size, dim))
            return false;
    }
    return true;
}

void evaluate_sparse_slice(struct plan *p, const struct datum *indices, const struct datum *values,
                           const struct datum *shape, const struct datum *start,
                           const struct datum *size, struct datum *y_indices,
                           struct datum *y_values, struct datum *y_shape)
{
    if (!expect_not_negative(p, shape) || !expect_not_negative(p, start) ||
        !expect_not_negative(p, size))
        return;
    int64_t entries = indices->type.shape[0];
    int64_t rank = indices->type.shape[1];
    int64_t kept = 0;
    for (int64_t entry = 0; entry < entries; entry++)
        kept += is_inside(indices, entry, start, size);
    y_indices->type.shape[0] = y_values->type.shape[0] = kept;
    allocate(p, y_indices);
    allocate(p, y_values);
    allocate(p, y_shape);
    if (!plan_ok(p))
        return;

    for (int64_t dim = 0; dim < rank; dim++) {
        int64_t rest = max_i64(datum_integer(shape, dim) - datum_integer(start, dim), 0);
        ((int64_t *)y_shape->data)[dim] = min_i64(datum_integer(size, dim), rest);
    }
    int64_t bytes = dtype_size(values->type.dtype);
    for (int64_t entry = 0, next = 0; next < kept; entry++) {
        if (!is_inside(indices, entry, start, size))
            continue;
        for (int64_t dim = 0; dim < rank; dim++)
            ((int64_t *)y_indices->data)[next * rank + dim] =
                datum_integer(indices, entry * rank + dim) - datum_integer(start, dim);
        memcpy(y_values->data + next++ * bytes, values->data + entry * bytes, (size_t)bytes);
    }
}
