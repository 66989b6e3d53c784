#pragma once

#include "ops/ops.h"

struct grid_sampling {
    int axes;
    int64_t interpolation, padding;
    bool align_corners;
};

#define GRID_SAMPLING(...) ((struct grid_sampling){__VA_ARGS__})

void plan_grid_sample(struct plan *p, struct grid_sampling how, const view *input, const view *grid,
                      const view *out);
void plan_grid_sample_backward(struct plan *p, struct grid_sampling how, const view *grad_output,
                               const view *input, const view *grid, const int_list *mask,
                               const view *grad_input, const view *grad_grid);
void plan_affine_grid(struct plan *p, const view *theta, const int_list *size, bool align_corners,
                      const view *out);
