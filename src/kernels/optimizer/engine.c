/* The optimiser engine: picks the lanes of an update, and runs the steps that need none. */
#include "kernels/engines.h"
#include "kernels/number.h"
#include "steps/optimizer.h"

engine_function optimizer_engine PER_ISA(optimizer_engine);
engine_function optimizer_update_f32 PER_ISA(optimizer_update_f32);
engine_function optimizer_update_f64 PER_ISA(optimizer_update_f64);
engine_function map_engine PER_ISA(map_engine);

static void update_scale(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct scaler_attributes *attributes = step->attributes;
    enum dtype dtype = step->out[SCALER_SCALE]->dtype;
    double scale = input_real(bound, SCALER_SCALE);
    int64_t good_steps = input_integer(bound, SCALER_TRACKER) + 1;

    if (input_real(bound, SCALER_FOUND) != 0) {
        scale *= attributes->backoff;
        good_steps = 0;
    } else if (good_steps == attributes->interval) {
        double grown = round_float(dtype, scale * attributes->growth);
        scale = isfinite(grown) ? grown : scale;
        good_steps = 0;
    }
    store_float(dtype, bound->out[SCALER_SCALE], 0, scale);
    convert(bound->out[SCALER_TRACKER], step->out[SCALER_TRACKER]->dtype, &good_steps, I64, 1,
            false);
}

static void round_by_mode(const struct bound_step *bound)
{
    int64_t mode = input_integer(bound, 1);
    enum map_op op = rounding_of_mode(mode);
    if (op == MAP_OP_COUNT) {
        fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, BAD_ROUNDING_MODE, mode);
        return;
    }
    const view *x = bound->step->in[0];
    struct map_attributes attributes = {x->dtype};
    struct step map = {ENGINE_MAP, (int)op, .out = {bound->step->out[0]}, .in = {x},
                       .attributes = &attributes};
    map_engine(&(struct bound_step){&map, {bound->out[0]}, {bound->in[0]}, bound->fault});
}

void optimizer_engine(const struct bound_step *bound)
{
    if (bound->step->op == OPTIMIZER_UPDATE_SCALE)
        update_scale(bound);
    else if (bound->step->op == OPTIMIZER_ROUND)
        round_by_mode(bound);
    else if (bound->step->out[0]->dtype == F64)
        optimizer_update_f64(bound);
    else
        optimizer_update_f32(bound);
}
