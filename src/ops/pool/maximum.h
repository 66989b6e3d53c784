#pragma once

#include "ops/pool/planes.h"

struct max_pool {
    struct window window;
    bool ceil_mode;
};

struct max_pool plan_max_options(struct plan *p, int dims, const int_list *size,
                                 const int_list *stride, const int_list *padding,
                                 const int_list *dilation, bool ceil_mode);
/* The same from the arguments of aclnnMaxPool. */
struct max_pool plan_padded_max_options(struct plan *p, const int_list *size,
                                        const int_list *stride, int64_t auto_pad,
                                        const int_list *pads, const int_list *dilation,
                                        int64_t ceil_mode);

/* `indices` may be null. */
void plan_max_pool(struct plan *p, const view *self, struct max_pool pool, const view *out,
                   const view *indices);
void plan_max_pool_backward(struct plan *p, const view *grad_output, const view *self,
                            const view *indices, struct max_pool pool, const view *grad_input);

void plan_masked_max_pool(struct plan *p, const view *self, struct max_pool pool, const view *out,
                          const view *mask);
void plan_masked_max_pool_backward(struct plan *p, const view *grad_output, const view *self,
                                   const view *mask, struct max_pool pool, const view *grad_input);

void plan_adaptive_max_pool(struct plan *p, int dims, const view *self, const int_list *size,
                            const view *out, const view *indices);
void plan_adaptive_max_pool_backward(struct plan *p, int dims, const view *grad_output,
                                     const view *self, const view *indices, const view *grad_input);
