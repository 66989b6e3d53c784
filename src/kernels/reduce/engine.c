#include "kernels/engines.h"
#include "kernels/vec.h"

engine_function reduce_engine PER_ISA(reduce_engine);

void reduce_engine(const struct bound_step *bound)
{
    fault_set(bound->fault, ACLNN_ERR_INNER, "the reduce engine has no operation %d",
              bound->step->op);
}
