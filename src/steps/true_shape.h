/* Outputs with one extent that depends on data. The caller gives room for as many as it expects. */
#pragma once

#include "steps/view.h"

/* Where the result lies: packed if the room is dense, and otherwise with the room's strides. */
static inline view view_cut_to(const view *room, int dim, int64_t extent)
{
    view cut = *room;
    cut.shape[dim] = extent;
    bool packed = view_is_dense(room);
    int64_t stride = 1;
    for (int inner = cut.rank - 1; inner >= 0; inner--) {
        cut.strides[inner] = cut.shape[inner] == 1 ? 0 : packed ? stride : room->strides[inner];
        stride *= cut.shape[inner];
    }
    return cut;
}
