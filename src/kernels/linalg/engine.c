/* The linear algebra engine: decompositions on LAPACK, triangular systems, distances and Fourier
 * transforms. */
#include "kernels/linalg/kernels.h"

engine_function linalg_engine PER_ISA(linalg_engine);

void linalg_engine(const struct bound_step *bound)
{
    bool wide = dtype_in(bound->step->in[0]->dtype, SET(F64) | SET(C128));
    if (bound->step->op <= LINALG_SVD)
        decompose(bound);
    else if (bound->step->op == LINALG_TRIANGULAR_SOLVE)
        solve_triangular(bound);
    else if (bound->step->op == LINALG_STFT)
        (wide ? stft_f64 : stft_f32)(bound);
    else
        (wide ? distances_f64 : distances_f32)(bound);
}
