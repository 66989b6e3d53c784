/* What the handles of acl_meta.h stand for. */
#pragma once

#include "base/handle.h"
#include "steps/view.h"

struct tensor {
    /* Why no operator can take this tensor, to follow its name; null if one can. Only phase one
     * reports it, because that is where Ascend does. */
    const char *problem;
    view view;
    void *data;
    uint64_t edition; /* how often aclInitTensor has changed it */

    /* As the program gave them. */
    aclDataType type;
    aclFormat format;
    int64_t offset;
    uint64_t rank;
    uint64_t storage_rank;
    int64_t numbers[]; /* shape, strides, storage shape */
};

struct scalar {
    enum dtype dtype;
    union constant value;
};

/* Arrays of numbers and lists of handles. */
struct array {
    uint64_t count;
    _Alignas(8) char items[];
};

/* Whether an aclFormat only names the dimensions of strided data. */
bool format_is_plain(int32_t format);

/* Gives a descriptor from malloc its handle, or frees it and fails. */
void *descriptor_open(enum handle_kind kind, void *descriptor);
/* What a getter begins with: operator_enter, the descriptor, and a check of the result's pointer.
 */
aclnnStatus descriptor_enter(const char *function, enum handle_kind kind, const void *handle,
                             const void *result, void **descriptor);
/* 161001 for a null handle, 161002 for any other that is not open. */
aclnnStatus fail_descriptor(const char *argument, enum handle_kind kind, const void *handle);
