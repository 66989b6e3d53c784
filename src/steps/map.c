#include "steps/map.h"

const struct map_traits map_traits[MAP_OP_COUNT] = {
#define OP(name, inputs, dtypes, flags) [name] = {inputs, dtypes, flags},
#include "steps/map_ops.def"
#undef OP
};
