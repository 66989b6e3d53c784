/* How many vectors a kernel can keep in registers. */
#pragma once

#if defined(ISA_IS_avx512) || defined(ISA_IS_neon)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif
