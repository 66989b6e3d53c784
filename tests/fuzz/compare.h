/* Two runs of one call, in different layouts and among different bytes, must agree. */
#pragma once

#include "run.h"

/* A bit for each parameter with an element that neither run wrote. */
uint64_t unwritten_outputs(struct call *call, const struct outcome *a, const struct outcome *b);
void expect_same_results(struct call *call, const struct outcome *plain,
                         const struct outcome *other);
