/* The gradient of the weights. A chunk owns a block of the weights, and sums over its part of the
 * positions, tile by tile: the patch gives the rows, and the outputs' gradient the panels. */
#include "kernels/convolution/job.h"
#include "runtime/pool.h"

struct correlation {
    const struct job *job;
    struct lanes gradient, weights;
    int64_t parts, part_stride;
};

static void correlate_block(void *context, int64_t chunk)
{
    const struct correlation *c = context;
    const struct job *job = c->job;
    struct scratch *s = chunk_scratch();
    struct piece piece = {0};
    take_block(job, job->axes, &chunk, &piece);
    struct range outputs = take_piece(&chunk, job->outputs, job->outputs_at_once);
    piece.groups = take_piece(&chunk, job->groups, job->groups_at_once);
    int64_t part = chunk;

    int64_t panels = ceil_div(outputs.count, job->outputs_per_panel);
    int64_t panel_bytes =
        job->patching.channels * shape_count(job->patching.taps, AXES) * PANEL_ROW_BYTES;
    memset(s->sums, 0, (size_t)(panels * panel_bytes));
    s->patch.has_last = false;
    int64_t tiles = count_tiles(job);
    for (int64_t tile = tiles * part / c->parts; tile < tiles * (part + 1) / c->parts; tile++) {
        int64_t number = tile;
        take_tile(job, &number, &piece);
        stage_patch(&s->patch, &job->patching, job->axes, &job->image, &piece);
        for (int64_t i = 0; i < panels; i++) {
            struct panel panel =
                panel_at(job, piece.groups, outputs.first + i * job->outputs_per_panel);
            load_panel(job, s->panel, &c->gradient, &panel, ONE_CHANNEL, piece.positions);
            struct product product = product_for(job, s, &panel, s->sums + i * panel_bytes);
            product.row_offsets = s->patch.tap_offsets;
            product.rows = s->patch.taps;
            product.depth_offsets = s->patch.position_offsets;
            product.depth = s->patch.positions;
            if (i + 1 < panels) {
                panel = panel_at(job, piece.groups, panel.output + job->outputs_per_panel);
                fetch_panel(job, s, &product, &c->gradient, &panel, ONE_CHANNEL, piece.positions);
            }
            job->multiply(&product);
        }
    }
    struct lanes weights = c->weights;
    weights.box.data += part * c->part_stride;
    for (int64_t i = 0; i < panels; i++) {
        struct panel panel =
            panel_at(job, piece.groups, outputs.first + i * job->outputs_per_panel);
        store_panel(job, &weights, s->sums + i * panel_bytes, &panel, piece.channels, piece.taps);
    }
}

void correlate(struct job *job)
{
    enum { CHUNKS_PER_THREAD = 4, LEAST_PANELS = 4 };
    const struct bound_step *bound = job->bound;
    const view *out = bound->step->out[0];
    struct correlation c = {
        .job = job,
        .gradient = output_lanes(job, bound->step->in[1], bound->in[1]),
        .weights = weight_lanes(job, out, bound->out[0], 1),
        .parts = out->shape[0],
        .part_stride = out->strides[0] * dtype_size(out->dtype),
    };
    /* A row of the product runs along a plane. */
    job->patching.planar = true;
    choose_taps(&job->patching, job->axes, job->inputs, MOST_DEPTH);
    choose_positions(&job->patching, job->axes, MOST_DEPTH);

    /* No sum's order depends on how many outputs a chunk takes. */
    int64_t others =
        c.parts * count_blocks(job, job->axes) * ceil_div(job->groups, job->groups_at_once);
    int64_t all_panels = ceil_div(job->outputs, job->outputs_per_panel);
    int64_t wanted = ceil_div((int64_t)CHUNKS_PER_THREAD * pool_threads(), others);
    int64_t panels = min_i64(max_i64(all_panels / wanted, LEAST_PANELS), MOST_PANELS);
    job->outputs_at_once = even_piece(all_panels, panels) * job->outputs_per_panel;
    parallel_for(others * ceil_div(job->outputs, job->outputs_at_once), correlate_block, &c);
}
