/* Dropout's packed mask, which the aclnnDropoutGenMask operators write and others read.
 *
 * It is an array of bytes with one bit for each element, in row-major order whatever the strides,
 * and with no padding between rows. Element i is bit i % 8 of byte i / 8, counted from the low end.
 * A set bit keeps its element. Callers pad the whole mask, usually to a multiple of 128 bits. */
#pragma once

#include "base/util.h"

static inline int64_t dropout_mask_bytes(int64_t elements) { return ceil_div(elements, 8); }

static inline bool dropout_mask_keeps(const uint8_t *mask, int64_t element)
{
    return mask[element / 8] >> element % 8 & 1;
}
