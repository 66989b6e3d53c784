#include "kernels/engines.h"

#include "kernels/vec.h"

engine_function map_engine PER_ISA(map_engine);
engine_function quant_engine PER_ISA(quant_engine);
engine_function rows_engine PER_ISA(rows_engine);
engine_function channels_engine PER_ISA(channels_engine);
engine_function reduce_engine PER_ISA(reduce_engine);
engine_function scan_engine PER_ISA(scan_engine);
engine_function median_engine PER_ISA(median_engine);
engine_function histogram_engine PER_ISA(histogram_engine);
engine_function random_engine PER_ISA(random_engine);

engine_function *const engines[ENGINE_COUNT] PER_ISA(engines) = {
    [ENGINE_MAP] = map_engine,       [ENGINE_QUANT] = quant_engine,
    [ENGINE_ROWS] = rows_engine,     [ENGINE_CHANNELS] = channels_engine,
    [ENGINE_REDUCE] = reduce_engine, [ENGINE_SCAN] = scan_engine,
    [ENGINE_MEDIAN] = median_engine, [ENGINE_HISTOGRAM] = histogram_engine,
    [ENGINE_RANDOM] = random_engine,
};
