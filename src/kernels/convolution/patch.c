#include "kernels/convolution/patch.h"

/* Taps further apart share so little that each gets a patch of its own. */
enum { MOST_SHARED_DILATION = 16 };

/* The coordinates of one axis that a patch holds: `count` of them, a step apart. */
struct cells {
    int64_t count, step;
    int64_t per_position, per_tap;
};

static struct cells cells_of(const struct axis *axis, int64_t positions, int64_t taps)
{
    if (taps == 1)
        return (struct cells){positions, axis->stride, 1, 0};
    int64_t stride = positions > 1 ? axis->stride : 0;
    struct cells cells = {0, 1, stride, axis->dilation};
    if (abs_i64(axis->dilation) > 1) {
        cells.step = greatest_common_divisor(stride, abs_i64(axis->dilation));
        cells.per_position /= cells.step;
        cells.per_tap /= cells.step;
    }
    cells.count = (positions - 1) * cells.per_position + (taps - 1) * abs_i64(cells.per_tap) + 1;
    return cells;
}

static int64_t element_bytes(const struct patching *patching)
{
    return patching->across_groups ? PANEL_ROW_BYTES : dtype_size(patching->dtype);
}

/* Runs that are an even number of lines apart would crowd into some of the cache's sets. */
static int64_t pitch_for(int64_t bytes)
{
    return bytes % (2 * (int64_t)CACHE_LINE) == 0 && bytes > 2 * (int64_t)CACHE_LINE
               ? bytes + CACHE_LINE
               : bytes;
}

int64_t patch_bytes(const struct patching *patching, const struct axis *axes)
{
    /* The bound holds for both layouts, with their pitches. */
    double bytes = 1.25 * (double)(patching->channels * element_bytes(patching));
    for (int i = 0; i < AXES; i++)
        bytes *= (double)cells_of(&axes[i], patching->positions[i], patching->taps[i]).count;
    return bytes < 0x1p62 ? (int64_t)bytes + 1 : INT64_MAX;
}

static void halve_largest(int64_t *counts)
{
    int largest = 0;
    for (int i = 1; i < AXES; i++)
        if (counts[i] > counts[largest])
            largest = i;
    counts[largest] = ceil_div(counts[largest], 2);
}

void choose_taps(struct patching *patching, const struct axis *axes, int64_t channels,
                 int64_t depth)
{
    for (int i = AXES - 1; i >= 0; i--) {
        bool shares = abs_i64(axes[i].dilation) <= MOST_SHARED_DILATION;
        patching->positions[i] = 1;
        patching->taps[i] = even_piece(axes[i].taps, shares ? depth : 1);
        depth /= patching->taps[i];
    }
    /* Whole vectors of channels move fastest. */
    patching->channels = even_piece(channels, depth);
    if (patching->channels < channels)
        patching->channels = min_i64((int64_t)round_up((size_t)patching->channels, VL), depth);
    while (patch_bytes(patching, axes) > PATCH_BYTES / 8) {
        if (patching->channels > 1)
            patching->channels = ceil_div(patching->channels, 2);
        else
            halve_largest(patching->taps);
    }
}

void choose_positions(struct patching *patching, const struct axis *axes, int64_t most)
{
    /* With very few rows, a patch would be mostly rim. */
    int64_t least_rows = patching->taps[AXES - 2] > 1 ? min_i64(axes[AXES - 2].positions, 2) : 1;
    for (;; most = most * 3 / 4) {
        int64_t left = max_i64(most, 1);
        for (int i = AXES - 1; i >= 0; i--) {
            patching->positions[i] =
                even_piece(axes[i].positions, i == AXES - 1 ? left / least_rows : left);
            left /= patching->positions[i];
        }
        if (patch_bytes(patching, axes) <= PATCH_BYTES)
            return;
    }
}

/* Repeats a table's entries for each further index of a dimension outside theirs. */
static int64_t extend_table(int32_t *table, int64_t length, int64_t count, int64_t stride)
{
    for (int64_t i = 1; i < count; i++) {
        int32_t *copy = table + i * length;
        INDEPENDENT_ITERATIONS
        for (int64_t j = 0; j < length; j++)
            copy[j] = table[j] + (int32_t)(i * stride);
    }
    return length * count;
}

static void fill_tables(struct patch *patch, bool planar, const struct piece *piece,
                        const struct cells *cells, const int64_t *strides)
{
    patch->positions = patch->taps = 1;
    patch->position_offsets[0] = patch->tap_offsets[0] = 0;
    for (int i = 0; i < AXES; i++)
        patch->tap_offsets[0] -=
            (int32_t)((piece->taps[i].count - 1) * min_i64(cells[i].per_tap, 0) * strides[i]);
    if (!planar)
        patch->taps = extend_table(patch->tap_offsets, 1, piece->channels.count, strides[CHANNEL]);
    for (int i = AXES - 1; i >= 0; i--) {
        patch->positions =
            extend_table(patch->position_offsets, patch->positions, piece->positions[i].count,
                         cells[i].per_position * strides[i]);
        patch->taps = extend_table(patch->tap_offsets, patch->taps, piece->taps[i].count,
                                   cells[i].per_tap * strides[i]);
    }
    if (planar)
        patch->taps =
            extend_table(patch->tap_offsets, patch->taps, piece->channels.count, strides[CHANNEL]);
}

/* Returns the size. */
static int64_t lay_out(struct box *box, const struct patching *patching, const struct cells *cells,
                       int64_t channels)
{
    int64_t bytes = element_bytes(patching);
    box->strides[LANE] = dtype_size(patching->dtype);
    if (!patching->planar) {
        box->strides[CHANNEL] = bytes;
        bytes = pitch_for(bytes * channels);
    }
    for (int i = AXES - 1; i >= 0; i--) {
        box->strides[i] = bytes;
        bytes *= cells[i].count;
    }
    if (!patching->planar)
        return bytes;
    box->strides[CHANNEL] = pitch_for(bytes);
    return box->strides[CHANNEL] * channels;
}

static bool has_shape_of_last(const struct patch *patch, const struct piece *piece)
{
    const struct piece *last = &patch->last;
    return patch->has_last && last->channels.count == piece->channels.count &&
           last->groups.count == piece->groups.count &&
           memcmp(last->positions, piece->positions, sizeof piece->positions) == 0 &&
           memcmp(last->taps, piece->taps, sizeof piece->taps) == 0;
}

/* The part of the image that a patch holds, and the cell at which it begins. The rest is padding.
 */
struct source {
    struct box box;
    int64_t shape[BOX_RANK];
    struct cells cells[AXES];
    int64_t first_cell[AXES];
};

static void find_source(struct source *s, const struct axis *axes, const struct box *image,
                        const struct piece *piece)
{
    s->box = *image;
    s->box.data += piece->channels.first * image->strides[CHANNEL];
    s->box.data += piece->groups.first * image->strides[LANE];
    s->shape[CHANNEL] = piece->channels.count;
    s->shape[LANE] = piece->groups.count;
    for (int i = 0; i < AXES; i++) {
        const struct axis *axis = &axes[i];
        struct range taps = piece->taps[i];
        struct cells cells = cells_of(axis, piece->positions[i].count, taps.count);
        int64_t lowest_tap = taps.first + (axis->dilation < 0 ? taps.count - 1 : 0);
        int64_t low =
            axis->origin + piece->positions[i].first * axis->stride + lowest_tap * axis->dilation;
        int64_t first = low < 0 ? ceil_div(-low, cells.step) : 0;
        int64_t end = min_i64(cells.count, ceil_div(max_i64(axis->extent - low, 0), cells.step));
        s->cells[i] = cells;
        s->shape[i] = max_i64(end - first, 0);
        s->first_cell[i] = end > first ? first : 0;
        if (end > first) {
            s->box.data += (low + first * cells.step) * image->strides[i];
            s->box.strides[i] *= cells.step;
        }
    }
}

void stage_patch(struct patch *patch, const struct patching *patching, const struct axis *axes,
                 const struct box *image, const struct piece *piece)
{
    struct source source;
    find_source(&source, axes, image, piece);
    struct box to = {patch->data, patching->dtype, {0}};
    int64_t bytes = lay_out(&to, patching, source.cells, piece->channels.count);
    /* Stale bytes in idle lanes could be subnormal, and so slow. */
    bool has_gaps = piece->groups.count * to.strides[LANE] < element_bytes(patching);
    for (int i = 0; i < AXES; i++) {
        has_gaps |= source.shape[i] < source.cells[i].count;
        to.data += source.first_cell[i] * to.strides[i];
    }
    if (!has_shape_of_last(patch, piece)) {
        if (has_gaps)
            memset(patch->data, 0, (size_t)bytes);
        fill_tables(patch, patching->planar, piece, source.cells, to.strides);
        patch->last = *piece;
        patch->has_last = true;
    }
    move_box(&to, &source.box, source.shape);
}

int64_t list_patch_lines(const char **lines, int64_t room, const struct axis *axes,
                         const struct box *image, const struct piece *piece)
{
    struct source source;
    find_source(&source, axes, image, piece);
    return list_lines(lines, room, &source.box, source.shape);
}
