/* The one file of the kernels that is compiled once, not for each ISA. */
#include "base/settings.h"
#include "kernels/engines.h"
#include "kernels/fold.h"

extern engine_function *const engines_generic[], *const engines_neon[], *const engines_avx2[],
                                                                            *const engines_avx512[];

extern fold_function fold_blocks_generic, fold_blocks_neon, fold_blocks_avx2, fold_blocks_avx512;

static const struct {
    engine_function *const *engines;
    fold_function *fold;
} by_isa[ISA_COUNT] = {
    [ISA_GENERIC] = {engines_generic, fold_blocks_generic},
#ifdef BUILT_FOR_neon
    [ISA_NEON] = {engines_neon, fold_blocks_neon},
#endif
#ifdef BUILT_FOR_avx2
    [ISA_AVX2] = {engines_avx2, fold_blocks_avx2},
#endif
#ifdef BUILT_FOR_avx512
    [ISA_AVX512] = {engines_avx512, fold_blocks_avx512},
#endif
};

void engine_run(const struct bound_step *bound)
{
    by_isa[settings.isa].engines[bound->step->engine](bound);
}

void fold_run(const struct fold *fold) { by_isa[settings.isa].fold(fold); }
