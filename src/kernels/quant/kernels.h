/* The quantisation engine's kernels, one for each group of steps in steps/quant.h. */
#pragma once

#include "kernels/engines.h"
#include "kernels/quant/stage.h"

/* Elements that are worth a chunk of their own. */
enum { QUANT_CHUNK = 32 * KIB };

engine_function quant_affine PER_ISA(quant_affine);
engine_function quant_blocks PER_ISA(quant_blocks);
engine_function quant_columns PER_ISA(quant_columns);
engine_function quant_fold PER_ISA(quant_fold);
engine_function quant_scatter PER_ISA(quant_scatter);
