/* What the host offers. A figure that cannot be read is logged and replaced by a safe one. */
#pragma once

#include "base/util.h"

enum isa { ISA_GENERIC, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_COUNT }; /* worst to best */

const char *isa_name(enum isa isa);
bool machine_has_isa(enum isa isa);
/* Cores and bytes of memory that affinity and the cgroup allow. */
int machine_cores(void);
size_t machine_memory(void);
size_t machine_last_level_cache(void);
