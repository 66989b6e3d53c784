/* Patches: the part of an image that some positions see through some taps, copied with its padding
 * and in the dtype of the arithmetic. It is no larger than that part of the image; offsets into it
 * take the place of an im2col matrix. */
#pragma once

#include "kernels/box.h"
#include "kernels/convolution/product.h"
#include "steps/convolution.h"

/* The dimensions of boxes. The batch is an axis with one tap. */
enum { AXES = 1 + SPATIAL_DIMS, CHANNEL = AXES, LANE };

enum {
    MOST_POSITIONS = 768,
    PATCH_BYTES = 384 * KIB,
};

/* A position and a tap meet the image at origin + position * stride + tap * dilation. */
struct axis {
    int64_t extent; /* of the image */
    int64_t positions, taps;
    int64_t origin, stride, dilation; /* the dilation may be negative */
};

/* How patches are cut and laid out. */
struct patching {
    enum dtype dtype;
    bool across_groups; /* an element is a row of lanes, one for each group */
    bool planar; /* channels are outside the axes, in the patch and in the order of its taps */
    /* The most that one patch serves. */
    int64_t channels;
    int64_t taps[AXES];
    int64_t positions[AXES];
};

/* The part of the work that one patch serves. */
struct piece {
    struct range positions[AXES];
    struct range taps[AXES];
    struct range channels;
    struct range groups;
};

struct patch {
    _Alignas(CACHE_LINE) char data[PATCH_BYTES];
    int32_t position_offsets[MOST_POSITIONS];
    int32_t tap_offsets[MOST_DEPTH]; /* for all channels */
    int64_t positions, taps;         /* the lengths of these tables */
    /* What was staged last. The next patch can often keep its padding and its tables. */
    struct piece last;
    bool has_last;
};

/* Sets the channels and taps: about `depth` in all. They depend on no layout. */
void choose_taps(struct patching *patching, const struct axis *axes, int64_t channels,
                 int64_t depth) PER_ISA(choose_taps);
/* Then sets the positions: at most so many, and few enough for the patch to fit. */
void choose_positions(struct patching *patching, const struct axis *axes, int64_t most)
    PER_ISA(choose_positions);
int64_t patch_bytes(const struct patching *patching, const struct axis *axes) PER_ISA(patch_bytes);

/* The image's LANE dimension is its groups. Clear has_last whenever the axes change. */
void stage_patch(struct patch *patch, const struct patching *patching, const struct axis *axes,
                 const struct box *image, const struct piece *piece) PER_ISA(stage_patch);

/* list_lines for what staging would read. */
int64_t list_patch_lines(const char **lines, int64_t room, const struct axis *axes,
                         const struct box *image, const struct piece *piece)
    PER_ISA(list_patch_lines);

static inline int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}
