/* Pooling. Lanes run across channels, so that one loop serves every window, stride and rank. A
 * chunk takes a tile of results, and first moves the pixels that it looks at into that order,
 * unless they lie so already. An average's gradient is a pooling too: each input sums the windows
 * it is in. */
/* Lanes: f32 f64 i64 */
#include "runtime/pool.h"

#include "kernels/window/fold.h"

engine_function window_pool PER_LANE(window_pool);

enum {
    TILE_BUDGET = 96 * KIB, /* for a tile's source and results together */
    MOST_STAGED = 2 * MIB,
    PLANAR_CHANNELS = 4 * LANES,
    MOST_CHANNELS = 16 * LANES,
    MOST_SPANS = TILE_BUDGET / VBYTES,
};

struct scratch {
    vlane source[MOST_STAGED / VBYTES];
    vlane results[TILE_BUDGET / VBYTES];
    vposition positions[TILE_BUDGET / VBYTES];
    struct range spans[SPATIAL_DIMS][MOST_SPANS];
    lane widths[MOST_STAGED / VBYTES];
};
_Static_assert(sizeof(struct scratch) <= SCRATCH_BYTES, "a chunk's buffers fit its scratch");

struct job {
    const struct bound_step *bound;
    const struct window_attributes *attributes;
    enum window_op op;
    const int64_t *source_extents, *result_extents;
    int64_t channels; /* of a tile */
    int64_t tile[SPATIAL_DIMS];
};

/* Some channels of one image. */
struct region {
    int64_t image;
    struct range channels;
    struct range axes[SPATIAL_DIMS];
};

/* ---- Geometry ---- */

/* This relation is its own inverse. */
static struct range adaptive_span(int64_t at, int64_t own_extent, int64_t other_extent)
{
    int64_t first = at * other_extent / own_extent;
    return (struct range){first, ceil_div((at + 1) * other_extent, own_extent) - first};
}

static struct range span_of(const struct job *job, int axis, int64_t at)
{
    const struct window_axis *a = &job->attributes->axes[axis];
    int64_t extent = job->source_extents[axis];
    if (job->attributes->adaptive)
        return adaptive_span(at, job->result_extents[axis], extent);
    if (job->op == WINDOW_AVERAGE_BACKWARD) {
        int64_t padded = at + a->before;
        int64_t first = padded < a->size ? 0 : (padded - a->size) / a->stride + 1;
        return (struct range){first, max_i64(min_i64(padded / a->stride + 1, extent) - first, 0)};
    }
    int64_t first = at * a->stride - a->before;
    int64_t end = first + (a->size - 1) * a->dilation + 1;
    if (first >= 0 && end <= extent)
        return (struct range){first, a->size};
    if (first < 0)
        first += ceil_div(-first, a->dilation) * a->dilation;
    return (struct range){first, ceil_div(max_i64(min_i64(end, extent) - first, 0), a->dilation)};
}

/* A bound on the source coordinates that so many neighbouring results look at. */
static int64_t reach_of(const struct job *job, int axis, int64_t count)
{
    const struct window_axis *a = &job->attributes->axes[axis];
    int64_t extent = job->source_extents[axis];
    if (job->attributes->adaptive)
        return min_i64(extent, count * extent / job->result_extents[axis] + 2);
    if (job->op == WINDOW_AVERAGE_BACKWARD)
        return min_i64(extent, (count + a->size - 2) / a->stride + 1);
    return min_i64(extent, (count - 1) * a->stride + (a->size - 1) * a->dilation + 1);
}

static int64_t pixels_of_tile(const struct job *job)
{
    int64_t source = 1;
    for (int axis = 0; axis < SPATIAL_DIMS; axis++)
        source *= reach_of(job, axis, job->tile[axis]);
    return source + shape_count(job->tile, SPATIAL_DIMS);
}

static int64_t vectors_for(int64_t channels) { return ceil_div(channels, LANES); }

static void choose_tile(struct job *job)
{
    const view *source = job->bound->step->in[0];
    memcpy(job->tile, job->result_extents, sizeof job->tile);
    bool wide = source->strides[1] == 1 ||
                pixels_of_tile(job) <= TILE_BUDGET / (MOST_CHANNELS * LANE_BYTES);
    job->channels = min_i64(source->shape[1], wide ? MOST_CHANNELS : PLANAR_CHANNELS);
    /* Short pieces of many planes' rows would be slow to fetch. */
    int64_t strip = reach_of(job, 0, 1) * reach_of(job, 1, 1) * job->source_extents[2];
    if (!wide && strip > TILE_BUDGET / (PLANAR_CHANNELS * LANE_BYTES))
        job->channels = min_i64(job->channels, LANES);
    int64_t budget = TILE_BUDGET / (vectors_for(job->channels) * VBYTES);
    /* Whole rows make long runs in memory, but very few rows share too little of their source. */
    int64_t row_preference = source->strides[1] == 1 ? 4 : 32;
    while (pixels_of_tile(job) > budget && shape_count(job->tile, SPATIAL_DIMS) > 1) {
        int axis = job->tile[0] >= job->tile[1] ? 0 : 1;
        if (job->tile[axis] == 1 || job->tile[2] > job->tile[axis] * row_preference)
            axis = 2;
        job->tile[axis] = ceil_div(job->tile[axis], 2);
    }
}

/* ---- Moving pixels ---- */

static int64_t bytes_of(const struct region *r)
{
    return r->axes[0].count * r->axes[1].count * r->axes[2].count * vectors_for(r->channels.count) *
           VBYTES;
}

static struct box in_tensor(const view *v, const char *data, const struct region *r)
{
    int64_t size = dtype_size(v->dtype);
    struct box box = {(char *)data, v->dtype, {[SPATIAL_DIMS] = v->strides[1] * size}};
    box.data += (r->image * v->strides[0] + r->channels.first * v->strides[1]) * size;
    for (int axis = 0; axis < SPATIAL_DIMS; axis++) {
        box.strides[axis] = v->strides[2 + axis] * size;
        box.data += r->axes[axis].first * box.strides[axis];
    }
    return box;
}

static struct box in_scratch(void *data, enum dtype dtype, const struct region *r)
{
    int64_t pixel = vectors_for(r->channels.count) * VBYTES;
    int64_t row = pixel * r->axes[2].count;
    return (struct box){data, dtype, {row * r->axes[1].count, row, pixel, LANE_BYTES}};
}

static void move_region(struct box to, struct box from, const struct region *r)
{
    move_box(
        &to, &from,
        (int64_t[]){r->axes[0].count, r->axes[1].count, r->axes[2].count, r->channels.count, 1, 1});
}

/* ---- Averages ---- */

/* One axis's share of the divisor of a window. */
static lane window_length(const struct job *job, int axis, int64_t at)
{
    const struct window_attributes *attributes = job->attributes;
    bool backward = job->op == WINDOW_AVERAGE_BACKWARD;
    int64_t inputs = (backward ? job->result_extents : job->source_extents)[axis];
    int64_t windows = (backward ? job->source_extents : job->result_extents)[axis];
    if (attributes->divisor != 0)
        return (lane)(axis == 0 ? attributes->divisor : 1);
    if (attributes->adaptive)
        return (lane)adaptive_span(at, windows, inputs).count;
    const struct window_axis *a = &attributes->axes[axis];
    int64_t first = at * a->stride - a->before;
    if (attributes->counts_padding)
        return (lane)min_i64(a->size, inputs + a->after - first);
    return (lane)(min_i64(first + a->size, inputs) - max_i64(first, 0));
}

INLINE vlane divided(vlane sum, lane divisor)
{
    /* The lowest integer over -1 would trap. */
    return LANE_DTYPE == I64 && divisor == -1 ? -sum : sum / divisor;
}

static void divide_windows(const struct job *job, struct scratch *s, vlane *pixels,
                           const struct region *r)
{
    int64_t vectors = vectors_for(r->channels.count);
    int64_t width = r->axes[2].count;
    for (int64_t w = 0; w < width; w++)
        s->widths[w] = window_length(job, 2, r->axes[2].first + w);
    for (int64_t d = 0; d < r->axes[0].count; d++) {
        lane depth = window_length(job, 0, r->axes[0].first + d);
        for (int64_t h = 0; h < r->axes[1].count; h++) {
            lane area = depth * window_length(job, 1, r->axes[1].first + h);
            for (int64_t w = 0; w < width; w++, pixels += vectors) {
                lane divisor = area * s->widths[w];
                for (int64_t i = 0; i < vectors; i++)
                    pixels[i] = divided(pixels[i], divisor);
            }
        }
    }
}

/* ---- Tiles ---- */

static void fold_region(const struct job *job, struct scratch *s, struct fold *fold,
                        const struct region *source)
{
    struct box pixels = in_tensor(job->bound->step->in[0], job->bound->in[0], source);
    bool whole_vectors = source->channels.count % LANES == 0;
    bool backward = job->op == WINDOW_AVERAGE_BACKWARD;
    bool sums_halves =
        job->op == WINDOW_AVERAGE && LANE_DTYPE == F32 && dtype_in(pixels.dtype, HALVES);
    if (backward || !whole_vectors || (pixels.dtype != LANE_DTYPE && !sums_halves) ||
        pixels.strides[SPATIAL_DIMS] != dtype_size(pixels.dtype)) {
        /* Stale bytes in the idle lanes could be subnormal, and so slow. */
        if (!whole_vectors)
            memset(s->source, 0, (size_t)bytes_of(source));
        struct box staged = in_scratch(s->source, LANE_DTYPE, source);
        move_region(staged, pixels, source);
        pixels = staged;
    }
    if (backward && bytes_of(source) > 0)
        divide_windows(job, s, s->source, source);
    fold->dtype = pixels.dtype;
    fold->source = pixels.data;
    for (int axis = 0; axis < SPATIAL_DIMS; axis++) {
        fold->corner[axis] = source->axes[axis].first;
        fold->strides[axis] = pixels.strides[axis];
    }
    fold_windows(fold);
}

/* A window that is too large to stage is alone in its tile, and is folded in pieces of its rows. */
static void fold_in_pieces(const struct job *job, struct scratch *s, struct fold *fold,
                           struct region piece)
{
    const struct range whole[SPATIAL_DIMS] = {s->spans[0][0], s->spans[1][0], s->spans[2][0]};
    const int64_t longest[SPATIAL_DIMS] = {
        1, 1, ceil_div(TILE_BUDGET / (fold->vectors * VBYTES), fold->steps[2])};
    int64_t pieces = whole[0].count * whole[1].count * ceil_div(whole[2].count, longest[2]);
    for (int64_t i = 0; i < pieces; i++) {
        int64_t number = i;
        for (int axis = SPATIAL_DIMS - 1; axis >= 0; axis--) {
            struct range taps = take_piece(&number, whole[axis].count, longest[axis]);
            int64_t first = whole[axis].first + taps.first * fold->steps[axis];
            s->spans[axis][0] = (struct range){first, taps.count};
            piece.axes[axis] = (struct range){first, (taps.count - 1) * fold->steps[axis] + 1};
        }
        fold->resumes = i > 0;
        fold_region(job, s, fold, &piece);
    }
}

/* Fills in the spans of some results, and returns the range that covers them all. */
static struct range find_spans(const struct job *job, int axis, struct range results, int64_t step,
                               struct range *spans)
{
    int64_t low = INT64_MAX;
    int64_t high = 0;
    for (int64_t i = 0; i < results.count; i++) {
        spans[i] = span_of(job, axis, results.first + i);
        if (spans[i].count > 0) {
            low = min_i64(low, spans[i].first);
            high = max_i64(high, spans[i].first + (spans[i].count - 1) * step + 1);
        }
    }
    return high > 0 ? (struct range){low, high - low} : (struct range){0, 0};
}

static lane lowest_of(enum dtype dtype)
{
    if (LANE_DTYPE != I64)
        return (lane)-INFINITY;
    return dtype_in(dtype, SIGNED_INTS) ? (lane)(INT64_MIN >> (64 - dtype_bits(dtype))) : 0;
}

static void pool_tile(void *context, int64_t chunk)
{
    const struct job *job = context;
    const struct step *step = job->bound->step;
    struct scratch *s = chunk_scratch();
    struct region tile;
    for (int axis = SPATIAL_DIMS - 1; axis >= 0; axis--)
        tile.axes[axis] = take_piece(&chunk, job->result_extents[axis], job->tile[axis]);
    tile.channels = take_piece(&chunk, step->in[0]->shape[1], job->channels);
    tile.image = chunk;

    struct fold fold = {
        .kind = FOLD_SUM,
        .vectors = vectors_for(tile.channels.count),
        .plane_strides = {job->source_extents[1] * job->source_extents[2], job->source_extents[2],
                          1},
        .results = s->results,
        .positions = s->positions,
    };
    if (job->op == WINDOW_MAX) {
        fold.kind = step->out[1] ? FOLD_ARGMAX : FOLD_MAX;
        fold.initial = lowest_of(step->in[0]->dtype);
    }
    struct region source = tile;
    for (int axis = 0; axis < SPATIAL_DIMS; axis++) {
        fold.spans[axis] = s->spans[axis];
        fold.counts[axis] = tile.axes[axis].count;
        fold.steps[axis] = job->attributes->adaptive ? 1 : job->attributes->axes[axis].dilation;
        source.axes[axis] =
            find_spans(job, axis, tile.axes[axis], fold.steps[axis], s->spans[axis]);
    }
    if (bytes_of(&source) <= MOST_STAGED)
        fold_region(job, s, &fold, &source);
    else
        fold_in_pieces(job, s, &fold, source);

    if (job->op == WINDOW_AVERAGE)
        divide_windows(job, s, s->results, &tile);
    move_region(in_tensor(step->out[0], job->bound->out[0], &tile),
                in_scratch(s->results, LANE_DTYPE, &tile), &tile);
    if (step->out[1])
        move_region(in_tensor(step->out[1], job->bound->out[1], &tile),
                    in_scratch(s->positions, POSITION_DTYPE, &tile), &tile);
}

void window_pool(const struct bound_step *bound)
{
    const view *source = bound->step->in[0];
    struct job job = {
        .bound = bound,
        .attributes = bound->step->attributes,
        .op = (enum window_op)bound->step->op,
        .source_extents = source->shape + 2,
        .result_extents = bound->step->out[0]->shape + 2,
    };
    choose_tile(&job);
    int64_t chunks = source->shape[0] * ceil_div(source->shape[1], job.channels);
    for (int axis = 0; axis < SPATIAL_DIMS; axis++)
        chunks *= ceil_div(job.result_extents[axis], job.tile[axis]);
    parallel_for(chunks, pool_tile, &job);
}
