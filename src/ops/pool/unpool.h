#pragma once

#include "ops/pool/planes.h"

/* The stride and padding are null in two dimensions. */
void plan_max_unpool(struct plan *p, int dims, const view *self, const view *indices,
                     const int_list *size, const int_list *stride, const int_list *padding,
                     const view *out);
void plan_max_unpool_backward(struct plan *p, int dims, const view *grad_output, const view *self,
                              const view *indices, const int_list *size, const int_list *stride,
                              const int_list *padding, const view *grad_input);
