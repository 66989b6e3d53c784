#include "kernels/engines.h"

#include "kernels/vec.h"

engine_function map_engine PER_ISA(map_engine);

engine_function *const engines[ENGINE_COUNT] PER_ISA(engines) = {
    [ENGINE_MAP] = map_engine,
};
