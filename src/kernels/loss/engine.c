/* The loss engine: picks the kernel and its lanes. */
#include "kernels/engines.h"
#include "kernels/vec.h"
#include "steps/loss.h"

engine_function loss_engine PER_ISA(loss_engine);
engine_function pointwise_loss_f32 PER_ISA(pointwise_loss_f32);
engine_function pointwise_loss_f64 PER_ISA(pointwise_loss_f64);
engine_function nll_loss PER_ISA(nll_loss);
engine_function multilabel_loss_f32 PER_ISA(multilabel_loss_f32);
engine_function multilabel_loss_f64 PER_ISA(multilabel_loss_f64);
engine_function ctc_loss_f32 PER_ISA(ctc_loss_f32);
engine_function ctc_loss_f64 PER_ISA(ctc_loss_f64);

static engine_function *kernel_of(const struct step *step)
{
    if (step->op < LOSS_POINTWISE_COUNT) {
        const struct pointwise_attributes *attributes = step->attributes;
        return attributes->dtype == F64 ? pointwise_loss_f64 : pointwise_loss_f32;
    }
    if (step->op == LOSS_NLL || step->op == LOSS_NLL_GRAD)
        return nll_loss;
    bool wide = step->in[LOSS_X]->dtype == F64;
    if (step->op == LOSS_MULTILABEL)
        return wide ? multilabel_loss_f64 : multilabel_loss_f32;
    return wide ? ctc_loss_f64 : ctc_loss_f32;
}

void loss_engine(const struct bound_step *bound) { kernel_of(bound->step)(bound); }
