#pragma once

#include "ops/ops.h"
#include "steps/resample.h"

struct upsampling {
    enum filter filter;
    int axes;
    bool align_corners;
    double scales[3]; /* of results to sources; derived from the sizes unless positive */
};

#define UPSAMPLING(filter, axes, align_corners, ...) \
    ((struct upsampling){filter, axes, align_corners, {__VA_ARGS__}})

void plan_upsample(struct plan *p, struct upsampling how, const view *self,
                   const int_list *output_size, const view *out);
void plan_upsample_backward(struct plan *p, struct upsampling how, const view *grad_output,
                            const int_list *output_size, const int_list *input_size,
                            const view *grad_input);
