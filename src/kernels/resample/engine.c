/* The resample engine: interpolation along one axis, and at the points of a grid. */
#include "kernels/resample/kernels.h"

engine_function resample_engine PER_ISA(resample_engine);

void resample_engine(const struct bound_step *bound)
{
    bool wide = bound->step->in[0]->dtype == F64;
    if (bound->step->op == RESAMPLE_NEAREST)
        resample_nearest(bound);
    else if (bound->step->op == RESAMPLE_AXIS)
        (wide ? resample_axis_f64 : resample_axis_f32)(bound);
    else
        (wide ? resample_grid_f64 : resample_grid_f32)(bound);
}
