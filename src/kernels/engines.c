#include "kernels/engines.h"

#include "kernels/vec.h"

engine_function map_engine PER_ISA(map_engine);
engine_function rows_engine PER_ISA(rows_engine);
engine_function channels_engine PER_ISA(channels_engine);
engine_function reduce_engine PER_ISA(reduce_engine);

engine_function *const engines[ENGINE_COUNT] PER_ISA(engines) = {
    [ENGINE_MAP] = map_engine,
    [ENGINE_ROWS] = rows_engine,
    [ENGINE_CHANNELS] = channels_engine,
    [ENGINE_REDUCE] = reduce_engine,
};
