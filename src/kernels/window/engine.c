/* The window engine: picks the lanes that a step is computed in. */
#include "kernels/engines.h"
#include "kernels/vec.h"
#include "steps/window.h"

engine_function window_engine PER_ISA(window_engine);
engine_function window_pool_f32 PER_ISA(window_pool_f32);
engine_function window_pool_f64 PER_ISA(window_pool_f64);
engine_function window_pool_i64 PER_ISA(window_pool_i64);
engine_function window_move_f32 PER_ISA(window_move_f32);
engine_function window_move_f64 PER_ISA(window_move_f64);
engine_function window_move_i64 PER_ISA(window_move_i64);

void window_engine(const struct bound_step *bound)
{
    const struct window_attributes *attributes = bound->step->attributes;
    bool moves = bound->step->op >= WINDOW_SCATTER;
    switch (attributes->dtype) {
    case F32: (moves ? window_move_f32 : window_pool_f32)(bound); break;
    case F64: (moves ? window_move_f64 : window_pool_f64)(bound); break;
    default: (moves ? window_move_i64 : window_pool_i64)(bound); break;
    }
}
