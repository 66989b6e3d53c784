/* Runs phase one on an operator's example with chosen dtypes. The library is loaded on first use,
 * and plans for the host, so it needs no device and makes no chip's refusals. */
#pragma once

#include <math.h>

#include "aclnn/acl_meta.h"
#include "base/dtype.h"

enum { MAX_ARGUMENTS = 64 };

enum argument_form {
    FORM_PLAIN, /* a number, a string, or null */
    FORM_DTYPE,
    FORM_TENSOR,
    FORM_TENSORS,
    FORM_SCALAR,
    FORM_SCALARS,
    FORM_INTS,
    FORM_BOOLS,
};

union plain_value {
    const void *pointer;
    int64_t integer;
    double real;
};

/* A tensor, a scalar, an array or a dtype. A list's absent member has ACL_DT_UNDEFINED. */
struct example_item {
    aclDataType dtype;
    int length;
    const int64_t *integers; /* a tensor's shape, or an array's elements */
    double real;
};

struct example_argument {
    const char *name;
    bool is_input;
    enum argument_form form;
    int count;
    const struct example_item *items;
    union plain_value plain;
};

/* tools/generate/trials.py writes these. */
struct example_call {
    aclnnStatus (*call)(void *phase_one, const union plain_value *values, aclOpExecutor **executor);
    int count;
    const struct example_argument *arguments;
};

/* `dtypes` has one for all items of each argument, or NO_DTYPE to leave it as the example has it.
 * A scalar can be made BOOL or I64, and is then rounded up. */
bool trial_succeeds(const char *name, const struct example_call *example, const enum dtype *dtypes);
/* Why the last trial failed. */
const char *trial_message(void);

static inline enum dtype item_dtype(const struct example_item *item, enum dtype chosen)
{
    enum dtype own = dtype_from_acl(item->dtype);
    return own == NO_DTYPE || chosen == NO_DTYPE ? own : chosen;
}
