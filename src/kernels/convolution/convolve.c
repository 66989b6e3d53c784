/* Plain and transposed convolution. A chunk computes some outputs at a tile of positions. For each
 * block of channels it stages a patch, which stays in L2, and then packs one panel of weights after
 * another into L1. So nothing is shared between threads, and no workspace is needed.
 *
 * A transposed convolution is a plain one for each phase: the positions with one remainder by the
 * stride, which all meet the same subset of the taps. */
#include "kernels/convolution/job.h"
#include "runtime/pool.h"

struct phase {
    struct axis axes[AXES];
    struct lanes weights, out;
};

struct convolution {
    const struct job *job;
    struct phase whole; /* as the step states it */
    struct lanes bias;  /* without data if there is none */
    bool transposed;
    int64_t phases;
    int64_t groups_of_chunk;
};

/* ---- Phases ---- */

/* Returns the first tap of the phase, and the step to the next. */
static int64_t narrow_to_phase(struct axis *axis, int64_t remainder, int64_t *tap_step)
{
    const struct axis whole = *axis;
    int64_t common = greatest_common_divisor(whole.stride, whole.dilation);
    *tap_step = whole.stride / common;
    axis->positions = ceil_div(whole.positions - remainder, whole.stride);
    axis->stride = 1;
    axis->dilation = -whole.dilation / common;
    axis->taps = 0;
    for (int64_t tap = 0; tap < min_i64(whole.taps, *tap_step); tap++) {
        int64_t distance = remainder - whole.origin - tap * whole.dilation;
        if (distance % whole.stride == 0) {
            axis->origin = distance / whole.stride;
            axis->taps = ceil_div(whole.taps - tap, *tap_step);
            return tap;
        }
    }
    return 0;
}

static int64_t phases_of(const struct axis *axis) { return min_i64(axis->stride, axis->positions); }

static struct phase phase_at(const struct convolution *c, int64_t number)
{
    struct phase phase = c->whole;
    for (int i = AXES - 1; c->transposed && i > 0; i--) {
        int64_t remainder = take_piece(&number, phases_of(&c->whole.axes[i]), 1).first;
        int64_t tap_step;
        int64_t first_tap = narrow_to_phase(&phase.axes[i], remainder, &tap_step);
        phase.weights.box.data += first_tap * phase.weights.box.strides[i];
        phase.weights.box.strides[i] *= tap_step;
        phase.out.box.data += remainder * phase.out.box.strides[i];
        phase.out.box.strides[i] *= c->whole.axes[i].stride;
    }
    return phase;
}

/* Gives the job axes that no phase exceeds, and counts the phases. */
static int64_t bound_phases(struct job *job)
{
    int64_t phases = 1;
    for (struct axis *axis = job->axes + 1; axis < job->axes + AXES; axis++) {
        int64_t taps = axis->taps;
        int64_t tap_step;
        phases *= phases_of(axis);
        narrow_to_phase(axis, 0, &tap_step);
        axis->taps = ceil_div(taps, tap_step);
    }
    return phases;
}

/* ---- A chunk ---- */

/* One patch's work, and what comes after it in the chunk. */
struct pass {
    const struct phase *phase;
    struct range outputs;
    struct piece piece, next;
    bool starts_sums, ends_sums, has_next;
};

static void load_bias(const struct convolution *c, struct scratch *s, const struct panel *panel)
{
    static const struct range single[AXES] = {{0, 1}, {0, 1}, {0, 1}, {0, 1}};
    if (c->bias.box.data)
        load_panel(c->job, s->initial, &c->bias, panel, ONE_CHANNEL, single);
    else
        memset(s->initial, 0, sizeof s->initial);
}

/* For a phase that no tap reaches. */
static void store_bias(const struct convolution *c, struct scratch *s, const struct pass *pass,
                       struct range groups)
{
    const struct job *job = c->job;
    int64_t positions = shape_count(job->patching.positions, AXES);
    for (int64_t group = 0; group < groups.count; group += job->groups_at_once) {
        struct range set = {groups.first + group,
                            min_i64(job->groups_at_once, groups.count - group)};
        for (int64_t at = 0; at < pass->outputs.count; at += job->outputs_per_panel) {
            struct panel panel = panel_at(job, set, pass->outputs.first + at);
            load_bias(c, s, &panel);
            for (int64_t row = 0; row < positions; row++)
                memcpy(s->sums + row * PANEL_ROW_BYTES, s->initial, PANEL_ROW_BYTES);
            store_panel(job, &pass->phase->out, s->sums, &panel, ONE_CHANNEL, pass->next.positions);
        }
    }
}

static void fetch_next_weights(const struct job *job, struct scratch *s, struct product *product,
                               const struct pass *pass, int64_t output)
{
    bool wraps = output >= pass->outputs.first + pass->outputs.count;
    if (wraps && !pass->has_next)
        return;
    const struct piece *piece = wraps ? &pass->next : &pass->piece;
    struct panel panel = panel_at(job, piece->groups, wraps ? pass->outputs.first : output);
    fetch_panel(job, s, product, &pass->phase->weights, &panel, piece->channels, piece->taps);
}

static void run_pass(const struct convolution *c, struct scratch *s, const struct pass *pass)
{
    const struct job *job = c->job;
    const struct phase *phase = pass->phase;
    const struct piece *piece = &pass->piece;
    stage_patch(&s->patch, &job->patching, phase->axes, &job->image, piece);
    int64_t panels = ceil_div(pass->outputs.count, job->outputs_per_panel);
    int64_t panel_bytes =
        pass->starts_sums && pass->ends_sums ? 0 : s->patch.positions * PANEL_ROW_BYTES;
    for (int64_t i = 0; i < panels; i++) {
        struct panel panel =
            panel_at(job, piece->groups, pass->outputs.first + i * job->outputs_per_panel);
        load_panel(job, s->panel, &phase->weights, &panel, piece->channels, piece->taps);
        struct product product = product_for(job, s, &panel, s->sums + i * panel_bytes);
        product.row_offsets = s->patch.position_offsets;
        product.rows = s->patch.positions;
        product.depth_offsets = s->patch.tap_offsets;
        product.depth = s->patch.taps;
        product.run_length = job->patching.planar ? 1 : piece->channels.count;
        if (pass->starts_sums) {
            load_bias(c, s, &panel);
            product.initial = s->initial;
            product.initial_stride = 0;
        }
        bool stores =
            pass->ends_sums && !aim_product(job, &product, &phase->out, &panel, piece->positions);

        /* Across groups there is so little arithmetic that staging would wait for memory. */
        if (job->patching.across_groups && pass->has_next && i == panels - 1)
            product.ahead_count =
                list_patch_lines(s->ahead, MOST_LINES_AHEAD, phase->axes, &job->image, &pass->next);
        fetch_next_weights(job, s, &product, pass, panel.output + job->outputs_per_panel);
        if (stores)
            fetch_panel(job, s, &product, &phase->out, &panel, ONE_CHANNEL, piece->positions);

        job->multiply(&product);
        if (stores)
            store_panel(job, &phase->out, product.sums, &panel, ONE_CHANNEL, piece->positions);
    }
}

/* The chunk's groups are taken set by set, and within a set its blocks. */
static void take_pass(const struct job *job, const struct phase *phase, struct range groups,
                      int64_t number, struct piece *piece)
{
    take_block(job, phase->axes, &number, piece);
    piece->groups = take_piece(&number, groups.count, job->groups_at_once);
    piece->groups.first += groups.first;
}

static void convolve_phase(const struct convolution *c, struct pass pass, struct range groups)
{
    const struct job *job = c->job;
    struct scratch *s = chunk_scratch();
    for (int i = 0; i < AXES; i++) {
        struct range *positions = &pass.next.positions[i];
        positions->count =
            min_i64(positions->count, pass.phase->axes[i].positions - positions->first);
        if (positions->count == 0)
            return;
    }
    int64_t blocks = count_blocks(job, pass.phase->axes);
    if (blocks == 0) {
        store_bias(c, s, &pass, groups);
        return;
    }
    s->patch.has_last = false;
    take_pass(job, pass.phase, groups, 0, &pass.next);
    int64_t passes = blocks * ceil_div(groups.count, job->groups_at_once);
    for (int64_t i = 0; i < passes; i++) {
        pass.piece = pass.next;
        pass.starts_sums = i % blocks == 0;
        pass.ends_sums = i % blocks == blocks - 1;
        pass.has_next = i + 1 < passes;
        if (pass.has_next)
            take_pass(job, pass.phase, groups, i + 1, &pass.next);
        run_pass(c, s, &pass);
    }
}

static void convolve_tile(void *context, int64_t chunk)
{
    const struct convolution *c = context;
    const struct job *job = c->job;
    struct phase phase;
    struct pass pass = {.phase = &phase};
    take_tile(job, &chunk, &pass.next);
    pass.outputs = take_piece(&chunk, job->outputs, job->outputs_at_once);
    struct range groups = take_piece(&chunk, job->groups, c->groups_of_chunk);
    for (int64_t number = 0; number < c->phases; number++) {
        phase = phase_at(c, number);
        convolve_phase(c, pass, groups);
    }
}

/* ---- Cutting the work. No sum's order depends on this. ---- */

static int64_t count_chunks(const struct job *job)
{
    return count_tiles(job) * ceil_div(job->outputs, job->outputs_at_once) *
           ceil_div(job->groups, job->groups_at_once);
}

/* Roughly the cycles that the busiest thread spends on one block of channels. */
static double cost_of(const struct job *job, int64_t panels)
{
    enum { PACK_ROW = 6, STAGE_LINE = 5, PER_PANEL = 400, PER_PATCH = 1000, ROOM = 320 * KIB };
    const struct patching *patching = &job->patching;
    int64_t positions = shape_count(patching->positions, AXES);
    int64_t depth = patching->channels * shape_count(patching->taps, AXES);
    int64_t patch = patch_bytes(patching, job->axes);
    int64_t live_panels = patching->channels < job->inputs ? panels : 1;
    int64_t staging = patch / CACHE_LINE * STAGE_LINE + PER_PATCH;
    double chunk = (double)(panels * (depth * (positions + PACK_ROW) + PER_PANEL) + staging);
    if (patch + live_panels * positions * PANEL_ROW_BYTES > ROOM)
        chunk *= 1.05;
    /* Threads do not run evenly, so large chunks leave one of them waiting at the end. */
    int threads = pool_threads();
    return chunk * ((double)ceil_div(count_chunks(job), threads) + (threads > 1 ? 0.2 : 0));
}

static void choose_chunks(struct job *job)
{
    enum { FEWEST_POSITIONS = 48 };
    int64_t all_panels = ceil_div(job->outputs, job->outputs_per_panel);
    struct job trial = *job;
    double least = INFINITY;
    for (int64_t most = MOST_POSITIONS; most >= FEWEST_POSITIONS || least == INFINITY;) {
        choose_positions(&trial.patching, trial.axes, most);
        for (int64_t panels = even_piece(all_panels, MOST_PANELS); panels > 0; panels /= 2) {
            trial.outputs_at_once = panels * job->outputs_per_panel;
            double cost = cost_of(&trial, panels);
            if (cost < least) {
                least = cost;
                job->patching = trial.patching;
                job->outputs_at_once = trial.outputs_at_once;
            }
        }
        most = shape_count(trial.patching.positions, AXES) * 7 / 8;
    }
}

/* Runs of channels multiply faster, but then the usual weights, whose taps are innermost, pack more
 * slowly. This sets the order of the sums, so the actual layouts have no say. */
static bool prefers_planes(const struct job *job)
{
    enum { FEW_POSITIONS = 128 };
    if (job->patching.across_groups)
        return false;
    int64_t positions = 1;
    for (int i = 0; i < AXES; i++)
        positions *= job->axes[i].positions;
    return job->patching.channels < VL ||
           (positions < FEW_POSITIONS && shape_count(job->patching.taps, AXES) > 2);
}

void convolve(struct job *job)
{
    const struct bound_step *bound = job->bound;
    const struct step *step = bound->step;
    struct convolution c = {
        .job = job,
        .whole.weights = weight_lanes(job, step->in[1], bound->in[1], 0),
        .whole.out = output_lanes(job, step->out[0], bound->out[0]),
        .transposed = step->op == CONVOLUTION_TRANSPOSED,
    };
    if (step->in[2])
        c.bias = weight_lanes(job, step->in[2], bound->in[2], 0);
    memcpy(c.whole.axes, job->axes, sizeof job->axes);
    c.phases = c.transposed ? bound_phases(job) : 1;

    choose_taps(&job->patching, job->axes, job->inputs, MOST_DEPTH);
    job->patching.planar = prefers_planes(job);
    choose_chunks(job);
    /* Further groups reuse a patch's padding and tables, and are fetched during the earlier ones.
     */
    enum { CHUNKS_PER_THREAD = 4, MOST_SETS = 12 };
    int64_t sets = ceil_div(job->groups, job->groups_at_once);
    int64_t spare = count_chunks(job) / ((int64_t)CHUNKS_PER_THREAD * pool_threads());
    c.groups_of_chunk = even_piece(sets, min_i64(spare, MOST_SETS)) * job->groups_at_once;
    parallel_for(count_chunks(job) / sets * ceil_div(job->groups, c.groups_of_chunk), convolve_tile,
                 &c);
}
