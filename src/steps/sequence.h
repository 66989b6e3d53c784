/* The sequence engine's steps: out[0] is a vector of any stride and real dtype, computed from the
 * position i alone, in int64 or in double. */
#pragma once

#include "steps/step.h"

enum sequence_op {
    SEQUENCE_INTEGERS, /* start + i * step */
    SEQUENCE_REALS,    /* the same */
    SEQUENCE_BETWEEN,  /* the same, but the second half counts back from `end` */
    SEQUENCE_POWERS,   /* `base` to the power of that */
    SEQUENCE_PAUSE,    /* writes nothing, and takes `start` nanoseconds */
};

struct sequence_attributes {
    union constant start, step;
    double end, base;
};
