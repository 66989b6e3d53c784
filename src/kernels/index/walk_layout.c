/* Chooses the loops of a gather or scatter, and cuts them up for threads. */
#include "kernels/index/walk.h"
#include "runtime/pool.h"

enum { LEAST_MOVE_BYTES = 16 }; /* what any move costs, however little it carries */
enum { SHORT_AXIS = 8, LEAST_SHARED_RUN_BYTES = 256 };

/* ---- Choosing the axes ---- */

static bool keeps_indices(const struct walk *job, const struct axis *axis)
{
    for (int i = FIRST; i < job->operands; i++)
        if (axis->strides[i] != 0)
            return false;
    return true;
}

static bool continues(const struct walk *job, const struct axis *inner, const struct axis *outer)
{
    for (int i = 0; i < job->operands; i++)
        if (outer->strides[i] != inner->strides[i] * inner->extent)
            return false;
    return inner->ordered == outer->ordered;
}

static void read_axes(const struct walk *job, struct axes *axes, const struct step *step,
                      const view *table, const view *direct)
{
    const struct index_attributes *attributes = step->attributes;
    int64_t size = dtype_size(job->dtype);
    axes->count = 0;
    for (int dim = direct->rank - 1; dim >= 0; dim--) {
        if (direct->shape[dim] == 1)
            continue;
        int follows = attributes->follows[dim];
        struct axis axis = {direct->shape[dim], follows < 0 && job->op != INDEX_GATHER};
        axis.strides[TABLE] = follows < 0 ? 0 : table->strides[follows] * size;
        axis.strides[DIRECT] = direct->strides[dim] * size;
        for (int i = 0; i < attributes->indices; i++) {
            const view *index = step->in[INDEX_FIRST + i];
            int own = dim - (attributes->indices_end - index->rank);
            if (own >= 0 && own < index->rank)
                axis.strides[FIRST + i] = index->strides[own] * dtype_size(index->dtype);
        }
        if (axes->count > 0 && continues(job, &axes->items[axes->count - 1], &axis))
            axes->items[axes->count - 1].extent *= axis.extent;
        else
            axes->items[axes->count++] = axis;
    }
}

/* For -1, an axis of one position. */
static struct axis take_axis(struct axes *axes, int which)
{
    if (which < 0)
        return (struct axis){.extent = 1};
    struct axis taken = axes->items[which];
    axes->count--;
    for (int i = which; i < axes->count; i++)
        axes->items[i] = axes->items[i + 1];
    return taken;
}

/* The innermost axis if it can be, unless another is dense in the table and in the direct operand.
 */
static int find_run(const struct walk *job, const struct axes *axes)
{
    int run = -1;
    for (int i = 0; i < axes->count; i++) {
        const struct axis *axis = &axes->items[i];
        bool dense = axis->strides[TABLE] == dtype_size(job->dtype) &&
                     axis->strides[DIRECT] == axis->strides[TABLE];
        if (!axis->ordered && keeps_indices(job, axis) && (i == 0 || dense))
            run = i;
    }
    return run;
}

static bool suits_element_loop(const struct walk *job, const struct axis *block)
{
    return has_element_loop(job->op, job->dtype) && job->operands == FIRST + 1 &&
           job->run.extent == 1 && job->indices[0].dtype == I64 &&
           block->strides[FIRST] == sizeof(int64_t);
}

/* Such a loop takes rows of blocks, so its block may be short if a long axis is free to follow. */
static bool moves_in_rows(const struct walk *job, const struct axes *axes)
{
    for (int i = 1; i < axes->count; i++)
        if (axes->items[i].ordered)
            return false;
    return axes->count > 1 && axes->items[1].extent >= SHORT_AXIS &&
           axes->items[0].extent <= BLOCK_OFFSETS && suits_element_loop(job, &axes->items[0]);
}

/* The innermost axis that is not short, or else the longest. Of ordered axes only the first may be.
 */
static int find_block(const struct walk *job, const struct axes *axes)
{
    int block = axes->count > 0 ? 0 : -1;
    bool ordered_passed = false;
    for (int i = 0; i < axes->count; i++) {
        const struct axis *axis = &axes->items[i];
        int64_t best = axes->items[block].extent;
        bool too_little = best < SHORT_AXIS && best * job->run.extent < BLOCK_OFFSETS;
        if (too_little && axis->extent > best && !(axis->ordered && ordered_passed))
            block = i;
        ordered_passed |= axis->ordered;
    }
    return block;
}

static void choose_axes(struct walk *job, struct axes *axes)
{
    job->run = take_axis(axes, find_run(job, axes));
    job->in_rows = moves_in_rows(job, axes);
    job->block = take_axis(axes, job->in_rows ? 0 : find_block(job, axes));
    job->ordered.count = job->free.count = 0;
    for (int i = 0; i < axes->count; i++) {
        struct axes *kind = axes->items[i].ordered ? &job->ordered : &job->free;
        kind->items[kind->count++] = axes->items[i];
    }
}

/* ---- Sharing the work ---- */

static int64_t count_units(const struct walk *job)
{
    return ceil_div(job->run.extent, job->run_piece) *
           ceil_div(job->block.extent, job->block_piece) * positions_in(&job->free);
}

static int64_t unit_bytes(const struct walk *job)
{
    return max_i64(job->run_piece * dtype_size(job->dtype), LEAST_MOVE_BYTES) * job->block_piece *
           positions_in(&job->ordered);
}

/* About one piece for each thread, of whole cache lines. */
static int64_t shared_piece(int64_t extent, int64_t size)
{
    int64_t bytes = max_i64(ceil_div(extent * size, pool_threads()), LEAST_SHARED_RUN_BYTES);
    return min_i64(extent, (int64_t)round_up((size_t)bytes, CACHE_LINE) / size);
}

static void cut_into_units(struct walk *job)
{
    int64_t size = dtype_size(job->dtype);
    bool reused = !job->in_rows && job->free.count > 0 && keeps_indices(job, &job->free.items[0]);
    job->without_offsets = !reused && suits_element_loop(job, &job->block);
    job->offsets_at_once = reused ? REUSED_OFFSETS : BLOCK_OFFSETS;
    job->run_piece = min_i64(job->run.extent, INDEX_CHUNK_BYTES / size);
    job->block_piece = job->block.extent;
    if (!job->block.ordered) {
        int64_t fitting = INDEX_CHUNK_BYTES / max_i64(job->run_piece * size, LEAST_MOVE_BYTES);
        job->block_piece = min_i64(job->block_piece, reused ? max_i64(fitting, 1) * 2 : fitting);
    }
    /* Ordered axes make units large, and may leave too few of them. */
    if (count_units(job) < pool_threads() && unit_bytes(job) > 2 * INDEX_CHUNK_BYTES) {
        if (job->run.extent == 1 && !job->block.ordered)
            job->block_piece = shared_piece(job->block.extent, size);
        else
            job->run_piece = shared_piece(job->run.extent, size);
    }
    job->units = count_units(job);
    job->units_per_chunk = ceil_div((reused ? 4 : 1) * INDEX_CHUNK_BYTES, unit_bytes(job));
}

void lay_out_walk(struct walk *job, const struct step *step, const view *table, const view *direct)
{
    struct axes axes;
    read_axes(job, &axes, step, table, direct);
    choose_axes(job, &axes);
    cut_into_units(job);
}
