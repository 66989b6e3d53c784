/* The one file of the kernels that is compiled once, not for each ISA. */
#include "base/settings.h"
#include "kernels/engines.h"

extern engine_function *const engines_generic[], *const engines_neon[], *const engines_avx2[],
                                                                            *const engines_avx512[];

static engine_function *const *const engines_by_isa[ISA_COUNT] = {
    [ISA_GENERIC] = engines_generic,
#ifdef BUILT_FOR_neon
    [ISA_NEON] = engines_neon,
#endif
#ifdef BUILT_FOR_avx2
    [ISA_AVX2] = engines_avx2,
#endif
#ifdef BUILT_FOR_avx512
    [ISA_AVX512] = engines_avx512,
#endif
};

void engine_run(const struct bound_step *bound)
{
    engines_by_isa[settings.isa][bound->step->engine](bound);
}
