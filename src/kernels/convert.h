/* Conversion between any two standard dtypes. */
#pragma once

#include "kernels/vec.h"

/* Dense elements, as Tensor.to converts them. Floats that an integer type cannot hold, and NaN,
 * give what PyTorch gives on x86-64. The two ranges are disjoint, or begin together and have
 * elements of one size. With `stream`, stores may bypass the caches: end with vstream_end. */
void convert(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, int64_t count,
             bool stream) PER_ISA(convert);
