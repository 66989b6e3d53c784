#include "kernels/engines.h"
#include "kernels/vec.h"

engine_function channels_engine PER_ISA(channels_engine);

void channels_engine(const struct bound_step *bound)
{
    fault_set(bound->fault, ACLNN_ERR_INNER, "the channels engine has no operation %d",
              bound->step->op);
}
