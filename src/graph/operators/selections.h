#pragma once

#include "graph/operators/rules.h"
#include "ops/reduce/extreme.h"
#include "plan/sort.h"

void infer_confusion(struct plan *p, view *y, const view *x, const int_list *perm,
                     const int_list *shape, bool transpose_first);
const view *lower_confusion(struct plan *p, const view *x, const int_list *perm,
                            const int_list *shape, bool transpose_first, const view *y);

/* An index expression of Python. Each mask has a bit for each of its entries. */
struct slicing {
    const int_list *begin, *end, *strides;
    int64_t without_begin, without_end, ellipsis, new_axis, single_index;
};

void infer_strided_slice(struct plan *p, view *y, const view *x, const struct slicing *slicing);
const view *lower_strided_slice(struct plan *p, const view *x, const struct slicing *slicing);

void infer_one_hot(struct plan *p, view *y, const view *x, int64_t depth, int64_t axis);
void lower_one_hot(struct plan *p, const view *x, const view *on, const view *off, int64_t axis,
                   const view *y);

void infer_extremes(struct plan *p, view *indices, view *values, const view *x, int64_t dim,
                    bool keep);
