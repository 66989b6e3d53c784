#pragma once

#include "ops/ops.h"

/* value * f(gate), where the value and the gate are the halves of one tensor. */
struct gated_unit {
    enum map_op forward, backward;
    bool gate_first;
};

#define GLU ((struct gated_unit){MAP_GLU, MAP_GLU_BACKWARD, .gate_first = false})
#define SWIGLU ((struct gated_unit){MAP_SWIGLU, MAP_SWIGLU_BACKWARD, .gate_first = true})

/* Returns the gate, or null after refusing. */
const view *plan_gated(struct plan *p, struct gated_unit unit, const view *self, int64_t given_dim,
                       const view *out);
void plan_gated_backward(struct plan *p, struct gated_unit unit, const view *gradient,
                         const view *self, int64_t dim, const view *out);
void plan_geglu(struct plan *p, const view *self, int64_t dim, int64_t approximate, bool gate_first,
                const view *out, const view *out_gelu);
void plan_geglu_backward(struct plan *p, const view *gradient, const view *self, const view *gelu,
                         int64_t dim, int64_t approximate, bool gate_first, const view *out);
