/* What the convolution's loops share. Lanes run across a group's outputs, or, where a group has too
 * few, across groups. A panel is one set of lanes: of weights, or of the outputs' gradient. */
#pragma once

#include "kernels/convolution/patch.h"
#include "kernels/engines.h"

enum { MOST_PANELS = 16, MOST_LINES_AHEAD = 4096 };

struct job {
    const struct bound_step *bound;
    product_function *multiply;
    struct axis axes[AXES];
    struct patching patching;
    int64_t groups, inputs, outputs; /* the last two in each group */
    /* The LANE dimension of the image is its groups, and its CHANNEL its inputs. The others have
     * their groups and outputs in `struct lanes`. */
    struct box image;
    int64_t groups_at_once;
    int64_t outputs_per_panel;
    int64_t outputs_at_once; /* in a chunk */
};

/* An operand that has a value for each output of each group. */
struct lanes {
    struct box box;
    int64_t group_stride, output_stride;
};

struct panel {
    int64_t group, output; /* of the first lane */
    int64_t lanes;
};

struct scratch {
    struct patch patch;
    const char *ahead[MOST_LINES_AHEAD];
    _Alignas(CACHE_LINE) char panel[MOST_DEPTH * PANEL_ROW_BYTES];
    char initial[PANEL_ROW_BYTES];
    _Alignas(CACHE_LINE) char sums[MOST_PANELS * MOST_POSITIONS * PANEL_ROW_BYTES];
};

void convolve(struct job *job) PER_ISA(convolve);
void correlate(struct job *job) PER_ISA(correlate);

/* An image whose channels are the outputs, and weights from dimension `first` of their view. */
struct lanes output_lanes(const struct job *job, const view *v, const char *data)
    PER_ISA(output_lanes);
struct lanes weight_lanes(const struct job *job, const view *v, const char *data, int first)
    PER_ISA(weight_lanes);

/* Copies the rows of a panel out of an operand, or into it. There is a row for each channel and
 * each index of the four ranges, in the order of a patch's tables. Idle lanes are read as zero. */
void load_panel(const struct job *job, char *to, const struct lanes *from,
                const struct panel *panel, struct range channels, const struct range *ranges)
    PER_ISA(load_panel);
void store_panel(const struct job *job, const struct lanes *to, const char *from,
                 const struct panel *panel, struct range channels, const struct range *ranges)
    PER_ISA(store_panel);

/* Has the product fetch what one of these moves will touch in its operand. */
void fetch_panel(const struct job *job, struct scratch *s, struct product *product,
                 const struct lanes *operand, const struct panel *panel, struct range channels,
                 const struct range *ranges) PER_ISA(fetch_panel);

/* Has the product write straight to the operand, if its rows there are like a panel's, and evenly
 * spaced. */
bool aim_product(const struct job *job, struct product *product, const struct lanes *to,
                 const struct panel *panel, const struct range *ranges) PER_ISA(aim_product);

static const struct range ONE_CHANNEL = {0, 1};

static inline struct panel panel_at(const struct job *job, struct range groups, int64_t output)
{
    int64_t outputs = min_i64(job->outputs_per_panel, job->outputs - output);
    return (struct panel){groups.first, output, groups.count * outputs};
}

static inline struct product product_for(const struct job *job, struct scratch *s,
                                         const struct panel *panel, char *sums)
{
    return (struct product){
        .patch = s->patch.data,
        .across_groups = job->patching.across_groups,
        .narrow = panel->lanes * dtype_size(job->patching.dtype) <= VBYTES,
        .panel = s->panel,
        .initial = sums,
        .initial_stride = PANEL_ROW_BYTES,
        .sums = sums,
        .sums_stride = PANEL_ROW_BYTES,
        .ahead = s->ahead,
    };
}

static inline int64_t count_tiles(const struct job *job)
{
    int64_t tiles = 1;
    for (int i = 0; i < AXES; i++)
        tiles *= ceil_div(job->axes[i].positions, job->patching.positions[i]);
    return tiles;
}

/* The blocks of channels and taps that patches cut a window into, and one of them. */
static inline int64_t count_blocks(const struct job *job, const struct axis *axes)
{
    int64_t blocks = ceil_div(job->inputs, job->patching.channels);
    for (int i = 0; i < AXES; i++)
        blocks *= ceil_div(axes[i].taps, job->patching.taps[i]);
    return blocks;
}

static inline void take_block(const struct job *job, const struct axis *axes, int64_t *number,
                              struct piece *piece)
{
    piece->channels = take_piece(number, job->inputs, job->patching.channels);
    for (int i = AXES - 1; i >= 0; i--)
        piece->taps[i] = take_piece(number, axes[i].taps, job->patching.taps[i]);
}

static inline void take_tile(const struct job *job, int64_t *number, struct piece *piece)
{
    for (int i = AXES - 1; i >= 0; i--)
        piece->positions[i] =
            take_piece(number, job->axes[i].positions, job->patching.positions[i]);
}
