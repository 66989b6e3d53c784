/* What the linear algebra engine's files share. */
#pragma once

#include "kernels/engines.h"
#include "kernels/vec.h"
#include "steps/linalg.h"

engine_function decompose PER_ISA(decompose);
engine_function solve_triangular PER_ISA(solve_triangular);
engine_function stft_f32 PER_ISA(stft_f32);
engine_function stft_f64 PER_ISA(stft_f64);
engine_function distances_f32 PER_ISA(distances_f32);
engine_function distances_f64 PER_ISA(distances_f64);
