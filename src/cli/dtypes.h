/* Which dtypes an operator accepts, found by trying its example in each. */
#pragma once

#include "base/chip.h"
#include "cli/trial.h"

struct accepted_dtypes {
    struct text names; /* of the tensors that were given each dtype together */
    dtype_set any;     /* without a chip's refusals; none if even the example is refused */
    dtype_set by_family[CHIP_FAMILIES];
};

struct accepted_dtypes find_accepted_dtypes(const char *name, const struct example_call *example);
