/* The linear algebra engine: decompositions on LAPACK, triangular systems, and distances. */
#include "kernels/linalg/kernels.h"

engine_function linalg_engine PER_ISA(linalg_engine);

void linalg_engine(const struct bound_step *bound)
{
    if (bound->step->op <= LINALG_SVD)
        decompose(bound);
    else if (bound->step->op == LINALG_TRIANGULAR_SOLVE)
        solve_triangular(bound);
    else
        (bound->step->in[0]->dtype == F64 ? distances_f64 : distances_f32)(bound);
}
