#include "kernels/engines.h"

#include "kernels/vec.h"

#define ENGINE(engine, function) engine_function function PER_ISA(function);
#include "kernels/engines.def"
#undef ENGINE

engine_function *const engines[ENGINE_COUNT] PER_ISA(engines) = {
#define ENGINE(engine, function) [engine] = (function),
#include "kernels/engines.def"
#undef ENGINE
};
