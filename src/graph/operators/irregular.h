#pragma once

#include "graph/operators/rules.h"

void infer_ragged_bins(struct plan *p, view *output, const view *splits, const view *values,
                       const view *size_type, const int_list *size, const view *weights);
void evaluate_ragged_bins(struct plan *p, const struct datum *splits, const struct datum *values,
                          const struct datum *weights, bool binary, struct datum *output);

void infer_map_index(struct plan *p, view *y, const view *x, const view *table, const view *levels);
void evaluate_map_index(struct plan *p, const struct datum *x, const struct datum *table,
                        const struct datum *levels, struct datum *y);

void infer_sparse_slice(struct plan *p, const view *indices, const view *values, const view *shape,
                        const view *start, const view *size, view *y_indices, view *y_values,
                        view *y_shape);
void evaluate_sparse_slice(struct plan *p, const struct datum *indices, const struct datum *values,
                           const struct datum *shape, const struct datum *start,
                           const struct datum *size, struct datum *y_indices,
                           struct datum *y_values, struct datum *y_shape);
