/* What the resample engine's files share. */
#pragma once

#include "kernels/engines.h"
#include "kernels/vec.h"
#include "steps/resample.h"

/* Keys' cubic convolution kernel with parameter a, at a distance below 2. */
static inline double cubic_weight(double x, double a)
{
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * a;
}

#define SHARP_CUBIC (-0.75)

/* One window for each element that the step writes, and their weights as F32 or F64. */
void fill_windows(const struct resample_axis *axis, struct window *windows, void *weights,
                  enum dtype dtype) PER_ISA(fill_windows);

/* For the two nearest filters. */
int64_t nearest_source(const struct resample_axis *axis, int64_t result) PER_ISA(nearest_source);

engine_function resample_nearest PER_ISA(resample_nearest);
engine_function resample_axis_f32 PER_ISA(resample_axis_f32);
engine_function resample_axis_f64 PER_ISA(resample_axis_f64);
engine_function resample_grid_f32 PER_ISA(resample_grid_f32);
engine_function resample_grid_f64 PER_ISA(resample_grid_f64);
