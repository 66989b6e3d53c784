#pragma once

#include "ops/pool/planes.h"

struct average_pool {
    struct window window;
    bool ceil_mode, counts_padding;
    int64_t divisor; /* 0 for the number of elements */
};

struct average_pool plan_average_options(struct plan *p, int dims, const int_list *size,
                                         const int_list *stride, const int_list *padding,
                                         bool ceil_mode, bool counts_padding, int64_t divisor,
                                         int8_t cube_math_type);
void plan_average_pool(struct plan *p, const view *self, struct average_pool pool, const view *out);
void plan_average_pool_backward(struct plan *p, const view *grad_output, const view *self,
                                struct average_pool pool, const view *grad_input);

void plan_adaptive_average_pool(struct plan *p, int dims, const view *self, const int_list *size,
                                const view *out);
void plan_adaptive_average_pool_backward(struct plan *p, int dims, const view *grad_output,
                                         const view *self, const view *grad_input);
