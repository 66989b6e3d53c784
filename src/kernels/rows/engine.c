#include "kernels/engines.h"
#include "kernels/vec.h"

engine_function rows_engine PER_ISA(rows_engine);

void rows_engine(const struct bound_step *bound)
{
    fault_set(bound->fault, ACLNN_ERR_INNER, "the rows engine has no operation %d",
              bound->step->op);
}
