#pragma once

#include "kernels/map/kernel.h"

/* MAP_POW in fp32 and the halves. */
map_kernel map_pow PER_ISA(map_pow);
