/* What every plan function includes. */
#pragma once

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/fill.h"
#include "plan/views.h"

/* What a kernel with floating-point lanes computes a view in. */
static inline enum dtype lane_dtype(const view *v) { return v->dtype == F64 ? F64 : F32; }
