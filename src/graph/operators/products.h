#pragma once

#include "graph/operators/rules.h"

enum { FACTORS = ALL_FLOATS | SET(I32) };

void infer_product(struct plan *p, view *y, const view *a, bool a_transposed, const view *b,
                   bool b_transposed);
void lower_product(struct plan *p, const view *a, bool a_transposed, const view *b,
                   bool b_transposed, const view *bias, const view *y);

/* A convolution's formats and attributes. Strides and dilations have an entry for every dimension
 * of the data, and pads two for each spatial one. */
struct sliding {
    int rank;
    aclFormat format, filter_format;
    const int_list *strides, *pads, *dilations;
    int64_t groups;
    const char *data_format;
};

void infer_convolution(struct plan *p, view *y, const view *x, const view *filter,
                       const struct sliding *s);
void lower_convolution(struct plan *p, const view *x, const view *filter, const view *bias,
                       const struct sliding *s, const view *y);
void lower_input_gradient(struct plan *p, const view *filter, const view *gradient,
                          const struct sliding *s, const view *y);
void lower_filter_gradient(struct plan *p, const view *x, const view *gradient,
                           const struct sliding *s, const view *y);
