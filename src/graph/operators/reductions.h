#pragma once

#include "graph/operators/rules.h"
#include "ops/softmax/softmax.h"

void infer_sum(struct plan *p, view *y, const view *x, const int_list *axes, bool keep,
               bool empty_is_none);
void infer_instance_sums(struct plan *p, view *sum, const view *x, aclFormat format);
void infer_norm(struct plan *p, view *y, const view *x, const int_list *axes, bool keep);
void expect_normalizable(struct plan *p, const view *x, aclFormat format, const int_list *axes,
                         const view *declared, aclFormat declared_format);

void lower_sum(struct plan *p, const view *x, const int_list *axes, bool keep, bool empty_is_none,
               const view *y);
void lower_instance_sums(struct plan *p, const view *x, aclFormat format, const view *sum,
                         const view *square_sum);
void lower_norm(struct plan *p, const view *x, float order, const int_list *axes, bool keep,
                float epsilon, const view *y);
void lower_l2_normalize(struct plan *p, const view *x, const int_list *axes, float epsilon,
                        const view *y);
/* Over several axes together. With a gradient it is the backward form, and x the forward result. */
void lower_softmax(struct plan *p, enum softmax_kind kind, const view *x, const view *gradient,
                   const int_list *axes, const view *y);
