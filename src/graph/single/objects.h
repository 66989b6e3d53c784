/* What the handles of acl_op.h stand for. */
#pragma once

#include "acl/acl_op.h"
#include "graph/handles.h"

/* Descriptions hold more dimensions than operators take, so that the refusal names an operator. */
enum { MAX_DESCRIBED_RANK = 32 };

struct dims {
    int rank;
    int64_t extents[MAX_DESCRIBED_RANK];
};

struct description {
    aclDataType type;
    aclFormat format;
    aclFormat origin_format;
    struct dims shape;
    struct dims origin_shape;
    aclMemType placement;
    size_t range_count;
    int64_t ranges[MAX_DESCRIBED_RANK][2];
    char *name;
    char *constant; /* null unless the value was given */
    size_t constant_bytes;
};

struct data_buffer {
    void *address;
    size_t bytes;
};

/* Of an open handle. Null if the host is out of memory. */
aclTensorDesc *description_copy(const aclTensorDesc *desc);
