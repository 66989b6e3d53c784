#pragma once

#include "ops/ops.h"
#include "plan/window.h"

/* Tensors are [N, C, ...] with window.dims spatial dimensions, and may have any strides. The sizes
 * in the window are taken from the weight. The padding may differ between an axis's two ends. */
struct convolution {
    struct window window;
    int64_t groups;
    bool transposed;
    int64_t output_padding[SPATIAL_DIMS]; /* aligned like the axes; only if transposed */
};

/* From the arguments of aclnnConvolution. */
struct convolution plan_convolution_options(struct plan *p, const view *weight,
                                            const int_list *stride, const int_list *padding,
                                            const int_list *dilation, bool transposed,
                                            const int_list *output_padding, int64_t groups,
                                            int8_t cube_math_type);

/* These check their tensors. The bias and each gradient may be null. */
void plan_convolution(struct plan *p, const view *input, const view *weight, const view *bias,
                      struct convolution convolution, const view *out);
void plan_convolution_gradients(struct plan *p, const view *grad_output, const view *input,
                                const view *weight, struct convolution convolution,
                                const view *grad_input, const view *grad_weight,
                                const view *grad_bias);

void plan_convolution_backward(struct plan *p, const view *grad_output, const view *input,
                               const view *weight, struct convolution convolution,
                               const int_list *bias_sizes, const int_list *mask,
                               const view *grad_input, const view *grad_weight,
                               const view *grad_bias);
void plan_depthwise_convolution(struct plan *p, const view *self, const view *weight,
                                const int_list *size, const view *bias, const int_list *stride,
                                const int_list *padding, const int_list *dilation, const view *out,
                                int8_t cube_math_type);
void plan_tbc_convolution(struct plan *p, const view *self, const view *weight, const view *bias,
                          int64_t pad, const view *out, int8_t cube_math_type);
void plan_tbc_convolution_backward(struct plan *p, const view *grad_output, const view *input,
                                   const view *weight, const view *bias, int64_t pad,
                                   int8_t cube_math_type, const view *grad_input,
                                   const view *grad_weight, const view *grad_bias);
