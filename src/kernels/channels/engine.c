/* The channels engine: picks the lanes that a step is computed in. */
#include "kernels/engines.h"
#include "kernels/vec.h"
#include "steps/channels.h"

engine_function channels_engine PER_ISA(channels_engine);
engine_function channels_norm_f32 PER_ISA(channels_norm_f32);
engine_function channels_norm_f64 PER_ISA(channels_norm_f64);
engine_function channels_softmax_f32 PER_ISA(channels_softmax_f32);
engine_function channels_softmax_f64 PER_ISA(channels_softmax_f64);

void channels_engine(const struct bound_step *bound)
{
    const struct channels_attributes *attributes = bound->step->attributes;
    if (bound->step->op >= CHANNELS_SOFTMAX)
        (attributes->dtype == F64 ? channels_softmax_f64 : channels_softmax_f32)(bound);
    else
        (attributes->dtype == F64 ? channels_norm_f64 : channels_norm_f32)(bound);
}
