/* Views: strided windows on an argument's memory, on the workspace, or on a constant. */
#pragma once

#include "base/dtype.h"

enum { MAX_RANK = 8 };
enum { BUFFER_WORKSPACE = -1, BUFFER_CONSTANT = -2 };

/* A scalar argument is widened to one of BOOL, I64, U64, F64 and C128. */
union constant {
    bool truth;
    int64_t integer;
    double real;
    double parts[2];
};

/* A view holds no address, and never changes once it is made. */
typedef struct view {
    const char *name; /* of the argument, for messages */
    enum dtype dtype;
    int rank;
    int buffer;     /* the index of a tensor argument, or one of BUFFER_* */
    int64_t offset; /* in bytes */
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK]; /* in elements, and 0 where the extent is 1; may be negative */
    union constant value;      /* of BUFFER_CONSTANT */
} view;

static inline int64_t shape_count(const int64_t *shape, int rank)
{
    int64_t count = 1;
    for (int dim = 0; dim < rank; dim++)
        count *= shape[dim];
    return count;
}

static inline int64_t view_count(const view *v) { return shape_count(v->shape, v->rank); }

/* Row-major without gaps. */
static inline bool view_is_dense(const view *v)
{
    int64_t expected = 1;
    for (int dim = v->rank - 1; dim >= 0; dim--) {
        if (v->shape[dim] != 1 && v->strides[dim] != expected)
            return view_count(v) == 0;
        expected *= v->shape[dim];
    }
    return true;
}
