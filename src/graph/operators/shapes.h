#pragma once

#include "graph/operators/rules.h"

void infer_assign(struct plan *p, view *result, const view *ref, const view *value, bool validate);
void infer_reshape(struct plan *p, view *y, const view *x, const int_list *shape);
void infer_transpose(struct plan *p, view *y, const view *x, const int_list *perm);
void infer_slice(struct plan *p, view *y, const view *x, const int_list *offsets,
                 const int_list *size);
void infer_broadcast_to(struct plan *p, view *y, const view *x, const int_list *shape);
void infer_pad(struct plan *p, view *y, const view *x, const int_list *paddings);

const view *lower_transpose(struct plan *p, const view *x, const int_list *perm);
const view *lower_slice(struct plan *p, const view *x, const int_list *offsets, const view *y);
void lower_pad(struct plan *p, const view *x, const int_list *paddings, const view *y);
