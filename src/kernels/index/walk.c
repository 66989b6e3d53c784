/* Gathers and scatters: turns indices into checked offsets, a block at a time.
 *
 * Threads share only axes along which a scatter's elements cannot meet. The others are walked in
 * order by whoever has the rest of the position, so no result depends on the threads. */
#include <stdalign.h>
#include <stdatomic.h>

#include "base/settings.h"
#include "kernels/convert.h"
#include "kernels/index/kernels.h"
#include "runtime/pool.h"
#include "steps/true_shape.h"

enum { TABLE, DIRECT, FIRST, MAX_OPERANDS = FIRST + MAX_RANK };
/* Offsets that serve many rows are worth more room than L1 has for them. */
enum { BLOCK_OFFSETS = 512, REUSED_OFFSETS = 16 * KIB };
enum { LEAST_MOVE_BYTES = 16 }; /* what any move costs, however little it carries */
enum { SHORT_AXIS = 8, LEAST_SHARED_RUN_BYTES = 256 };

struct axis {
    int64_t extent;
    bool ordered;                  /* elements along it may meet in the table */
    int64_t strides[MAX_OPERANDS]; /* in bytes */
};

/* The innermost first. */
struct axes {
    int count;
    struct axis items[MAX_RANK];
};

struct index {
    enum dtype dtype;
    int64_t extent, stride; /* of the table's dimension */
};

struct job {
    enum index_op op;
    enum dtype dtype;
    bool wraps, stream;
    int operands;
    char *data[MAX_OPERANDS];
    struct index indices[MAX_RANK];

    struct axis run;   /* along which the indices stay the same */
    struct axis block; /* along which offsets are computed together */
    struct axes ordered, free;

    /* A unit is a piece of the run, a piece of the block, and a position along the free axes. */
    int64_t run_piece, block_piece, offsets_at_once;
    int64_t units, units_per_chunk;
    atomic_bool failed;
};

/* ---- Offsets ---- */

struct offset_loop {
    const char *index;
    int64_t index_stride;
    int64_t extent, stride, wrap;
    int64_t count;
};

/* The sign bit of the result is set if an index is out of range. */
INLINE int64_t add_offsets(int64_t *restrict offsets, struct offset_loop loop, enum dtype dtype,
                           int64_t index_stride, int shift)
{
    int64_t outside = 0;
    for (int64_t i = 0; i < loop.count; i++) {
        int64_t index = load_index(dtype, loop.index + i * index_stride);
        index += index < 0 ? loop.wrap : 0;
        outside |= index | (loop.extent - 1 - index);
        offsets[i] += shift >= 0 ? (int64_t)((uint64_t)index << shift) : index * loop.stride;
    }
    return outside;
}

INLINE int64_t add_offsets_of(int64_t *offsets, struct offset_loop loop, enum dtype dtype)
{
    if (loop.index_stride != dtype_size(dtype))
        return add_offsets(offsets, loop, dtype, loop.index_stride, -1);
    /* Few ISAs multiply vectors of int64. */
    if (loop.stride > 0 && (loop.stride & (loop.stride - 1)) == 0)
        return add_offsets(offsets, loop, dtype, dtype_size(dtype),
                           __builtin_ctzll((uint64_t)loop.stride) & 63);
    return add_offsets(offsets, loop, dtype, dtype_size(dtype), -1);
}

static bool compute_offsets(const struct job *job, int64_t *offsets, const int64_t *at,
                            int64_t count)
{
    int64_t step = job->block.strides[TABLE];
    for (int64_t i = 0, offset = 0; i < count; i++, offset += step)
        offsets[i] = offset;

    int64_t outside = 0;
    for (int i = FIRST; i < job->operands; i++) {
        const struct index *index = &job->indices[i - FIRST];
        struct offset_loop loop = {
            job->data[i] + at[i], job->block.strides[i],          index->extent,
            index->stride,        job->wraps ? index->extent : 0, count};
        outside |= index->dtype == I32 ? add_offsets_of(offsets, loop, I32)
                                       : add_offsets_of(offsets, loop, I64);
    }
    return outside >= 0;
}

/* ---- Walking ---- */

/* The offsets that a thread last computed, and the indices that they came from. */
struct held {
    int64_t *offsets;
    int64_t count;
    int64_t at[MAX_OPERANDS];
};

static bool hold_offsets(const struct job *job, struct held *held, const int64_t *at, int64_t count)
{
    bool same = held->count == count;
    for (int i = FIRST; i < job->operands; i++) {
        same &= held->at[i] == at[i];
        held->at[i] = at[i];
    }
    held->count = count;
    return same || compute_offsets(job, held->offsets, at, count);
}

static void advance(const struct job *job, int64_t *at, const struct axis *axis, int64_t steps)
{
    for (int i = 0; i < job->operands; i++)
        at[i] += steps * axis->strides[i];
}

static void advance_all(const struct job *job, int64_t *at, const struct axes *axes,
                        int64_t position)
{
    for (const struct axis *axis = axes->items; position > 0; axis++) {
        advance(job, at, axis, position % axis->extent);
        position /= axis->extent;
    }
}

static int64_t positions_in(const struct axes *axes)
{
    int64_t positions = 1;
    for (int i = 0; i < axes->count; i++)
        positions *= axes->items[i].extent;
    return positions;
}

static bool run_unit(const struct job *job, struct held *held, int64_t unit)
{
    int64_t run_pieces = ceil_div(job->run.extent, job->run_piece);
    int64_t block_pieces = ceil_div(job->block.extent, job->block_piece);
    int64_t run_start = unit % run_pieces * job->run_piece;
    int64_t block_start = unit / run_pieces % block_pieces * job->block_piece;
    int64_t block_length = min_i64(job->block_piece, job->block.extent - block_start);

    int64_t corner[MAX_OPERANDS] = {0};
    advance(job, corner, &job->run, run_start);
    advance(job, corner, &job->block, block_start);
    advance_all(job, corner, &job->free, unit / run_pieces / block_pieces);

    struct moves moves = {.dtype = job->dtype,
                          .offsets = held->offsets,
                          .direct_stride = job->block.strides[DIRECT],
                          .run = min_i64(job->run_piece, job->run.extent - run_start),
                          .table_run_stride = job->run.strides[TABLE],
                          .direct_run_stride = job->run.strides[DIRECT],
                          .stream = job->stream};
    for (int64_t position = 0, end = positions_in(&job->ordered); position < end; position++) {
        int64_t at[MAX_OPERANDS];
        memcpy(at, corner, sizeof at);
        advance_all(job, at, &job->ordered, position);
        for (int64_t done = 0; done < block_length; done += moves.count) {
            moves.count = min_i64(job->offsets_at_once, block_length - done);
            if (!hold_offsets(job, held, at, moves.count))
                return false;
            moves.table = job->data[TABLE] + at[TABLE];
            moves.direct = job->data[DIRECT] + at[DIRECT];
            run_moves(job->op, &moves);
            advance(job, at, &job->block, moves.count);
        }
    }
    return true;
}

static void run_chunk(void *context, int64_t chunk)
{
    struct job *job = context;
    struct held held = {.offsets = chunk_scratch()};
    int64_t end = min_i64((chunk + 1) * job->units_per_chunk, job->units);
    for (int64_t unit = chunk * job->units_per_chunk; unit < end; unit++) {
        if (!run_unit(job, &held, unit)) {
            job->failed = true;
            break;
        }
    }
    if (job->stream)
        vstream_end();
}

/* ---- Choosing the axes ---- */

static bool keeps_indices(const struct job *job, const struct axis *axis)
{
    for (int i = FIRST; i < job->operands; i++)
        if (axis->strides[i] != 0)
            return false;
    return true;
}

static bool continues(const struct job *job, const struct axis *inner, const struct axis *outer)
{
    for (int i = 0; i < job->operands; i++)
        if (outer->strides[i] != inner->strides[i] * inner->extent)
            return false;
    return inner->ordered == outer->ordered;
}

static void read_axes(const struct job *job, struct axes *axes, const struct step *step,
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
static int find_run(const struct job *job, const struct axes *axes)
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

/* The innermost axis that is not short, or else the longest. Of ordered axes only the first may be.
 */
static int find_block(const struct job *job, const struct axes *axes)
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

static void choose_axes(struct job *job, struct axes *axes)
{
    job->run = take_axis(axes, find_run(job, axes));
    job->block = take_axis(axes, find_block(job, axes));
    job->ordered.count = job->free.count = 0;
    for (int i = 0; i < axes->count; i++) {
        struct axes *kind = axes->items[i].ordered ? &job->ordered : &job->free;
        kind->items[kind->count++] = axes->items[i];
    }
}

/* ---- Sharing the work ---- */

static int64_t count_units(const struct job *job)
{
    return ceil_div(job->run.extent, job->run_piece) *
           ceil_div(job->block.extent, job->block_piece) * positions_in(&job->free);
}

static int64_t unit_bytes(const struct job *job)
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

static void cut_into_units(struct job *job)
{
    int64_t size = dtype_size(job->dtype);
    bool reused = job->free.count > 0 && keeps_indices(job, &job->free.items[0]);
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

/* ---- Reading the step ---- */

static void report_first_bad_index(const struct bound_step *bound, const view *table)
{
    const struct index_attributes *attributes = bound->step->attributes;
    for (int i = 0; i < attributes->indices; i++) {
        const view *index = bound->step->in[INDEX_FIRST + i];
        int64_t extent = table->shape[attributes->indexed[i]];
        for (int64_t position = 0; position < view_count(index); position++) {
            int64_t offset = 0;
            for (int64_t dim = index->rank - 1, rest = position; dim >= 0;
                 rest /= index->shape[dim--])
                offset += rest % index->shape[dim] * index->strides[dim];
            int64_t value = load_index(index->dtype, bound->in[INDEX_FIRST + i] +
                                                         offset * dtype_size(index->dtype));
            if (value >= extent || value < (attributes->wraps ? -extent : 0)) {
                fault_index(bound->fault, index, position, value, table, attributes->indexed[i],
                            attributes->wraps);
                return;
            }
        }
    }
    fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "an index into %s was out of range, and was changed while it was in use",
              table->name);
}

static void read_indices(struct job *job, const struct bound_step *bound, const view *table)
{
    const struct index_attributes *attributes = bound->step->attributes;
    job->wraps = attributes->wraps;
    job->operands = FIRST + attributes->indices;
    for (int i = 0; i < attributes->indices; i++) {
        int dim = attributes->indexed[i];
        job->data[FIRST + i] = (char *)bound->in[INDEX_FIRST + i];
        job->indices[i] = (struct index){bound->step->in[INDEX_FIRST + i]->dtype, table->shape[dim],
                                         table->strides[dim] * dtype_size(table->dtype)};
    }
}

void index_walk(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct index_attributes *attributes = step->attributes;
    bool gathers = step->op == INDEX_GATHER;
    const view *table = gathers ? step->in[INDEX_TABLE] : step->out[0];
    view direct = gathers ? *step->out[0] : *step->in[INDEX_SOURCE];
    if (gathers && step->in[INDEX_COUNT])
        direct = view_cut_to(&direct, attributes->indices_end - 1,
                             load_index(I64, bound->in[INDEX_COUNT]));
    if (view_count(&direct) == 0)
        return;

    struct job job;
    job.op = step->op;
    job.dtype = table->dtype;
    job.data[TABLE] = gathers ? (char *)bound->in[INDEX_TABLE] : bound->out[0];
    job.data[DIRECT] = gathers ? bound->out[0] : (char *)bound->in[INDEX_SOURCE];
    alignas(union constant) char constant[sizeof(union constant)];
    if (direct.buffer == BUFFER_CONSTANT) {
        convert(constant, job.dtype, job.data[DIRECT], direct.dtype, 1, false);
        job.data[DIRECT] = constant;
    }
    job.stream = gathers && 2 * view_count(&direct) * dtype_size(job.dtype) >
                                (int64_t)settings.last_level_cache;
    atomic_init(&job.failed, false);
    read_indices(&job, bound, table);

    struct axes axes;
    read_axes(&job, &axes, step, table, &direct);
    choose_axes(&job, &axes);
    cut_into_units(&job);
    parallel_for(ceil_div(job.units, job.units_per_chunk), run_chunk, &job);
    if (job.failed)
        report_first_bad_index(bound, table);
}
