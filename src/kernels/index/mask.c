/* Moves that a mask decides. One pass counts the true elements of each piece, which tells every
 * piece where its results begin. */
#include "kernels/index/kernels.h"
#include "runtime/pool.h"
#include "steps/true_shape.h"

enum { LEAST_PIECE = 16 * KIB, MOST_PIECES = 64 * KIB, BLOCK = 1024 };

struct job {
    const struct bound_step *bound;
    const uint8_t *mask;
    int64_t length, piece;
    int64_t *before; /* the number of true elements before each piece */
    /* Between two results and, for INDEX_NONZERO, between the coordinates of one. In elements. */
    int64_t result_stride, coordinate_stride;
};

static void count_piece(void *context, int64_t piece)
{
    enum { BYTE_SUM = 128 }; /* a sum that a byte holds */
    const struct job *job = context;
    int64_t at = piece * job->piece;
    int64_t end = min_i64(at + job->piece, job->length);
    int64_t count = 0;
    for (; at + BYTE_SUM <= end; at += BYTE_SUM) {
        uint8_t part = 0;
        for (int i = 0; i < BYTE_SUM; i++)
            part += job->mask[at + i] != 0;
        count += part;
    }
    for (; at < end; at++)
        count += job->mask[at] != 0;
    job->before[piece + 1] = count;
}

/* Lists the true positions, times `scale`, and returns their number. It branches only on long
 * stretches of false, which are either rare or the rule. */
static int64_t list_true(int64_t *positions, const uint8_t *mask, int64_t length, int64_t scale)
{
    int64_t count = 0;
    for (int64_t at = 0; at < length; at += VBYTES) {
        int64_t end = min_i64(at + VBYTES, length);
        if (end - at == VBYTES && !vany(vload_bytes(mask + at) != 0))
            continue;
#pragma GCC unroll 8
        for (int64_t i = at; i < end; i++) {
            positions[count] = i * scale;
            count += mask[i] != 0;
        }
    }
    return count;
}

static void write_coordinates(const struct job *job, int64_t *out, int64_t first,
                              const int64_t *positions, int64_t count)
{
    const view *mask = job->bound->step->in[0];
    int last = mask->rank - 1;
    int64_t result_stride = job->result_stride;
    int64_t coordinate_stride = job->coordinate_stride;
    for (int64_t i = 0; i < count;) {
        /* The results in one row of the mask share all coordinates but the last. */
        int64_t row = (first + positions[i]) / mask->shape[last];
        int64_t row_start = row * mask->shape[last] - first;
        int64_t row_end = row_start + mask->shape[last];
        int64_t begin = i;
        for (; i < count && positions[i] < row_end; i++)
            out[i * result_stride + last * coordinate_stride] = positions[i] - row_start;
        for (int dim = last - 1; dim >= 0; dim--) {
            int64_t coordinate = dim > 0 ? row % mask->shape[dim] : row;
            row = dim > 0 ? row / mask->shape[dim] : 0;
            for (int64_t j = begin; j < i; j++)
                out[j * result_stride + dim * coordinate_stride] = coordinate;
        }
    }
}

static void move_piece(void *context, int64_t piece)
{
    const struct job *job = context;
    const struct bound_step *bound = job->bound;
    enum index_op op = bound->step->op;
    enum dtype dtype = bound->step->out[0]->dtype;
    int64_t size = dtype_size(dtype);
    int64_t *positions = chunk_scratch();
    char *spread = op == INDEX_EXPAND ? bound->out[0] : (char *)bound->in[1];
    char *packed = op == INDEX_EXPAND ? (char *)bound->in[1] : bound->out[0];
    struct moves moves = {.dtype = dtype,
                          .offsets = positions,
                          .direct = packed + job->before[piece] * job->result_stride * size,
                          .direct_stride = job->result_stride * size,
                          .run = 1};

    int64_t end = min_i64((piece + 1) * job->piece, job->length);
    int64_t left = job->before[piece + 1] - job->before[piece];
    for (int64_t at = piece * job->piece; at < end && left > 0; at += BLOCK) {
        int64_t found = list_true(positions, job->mask + at, min_i64(BLOCK, end - at),
                                  op == INDEX_NONZERO ? 1 : size);
        /* Never more than were counted, even if another stream is writing the mask. */
        moves.count = min_i64(found, left);
        if (op == INDEX_NONZERO) {
            write_coordinates(job, (int64_t *)moves.direct, at, positions, moves.count);
        } else {
            moves.table = spread + at * size;
            run_moves(op == INDEX_EXPAND ? INDEX_ASSIGN : INDEX_GATHER, &moves);
        }
        moves.direct += moves.count * moves.direct_stride;
        left -= moves.count;
    }
}

/* Finds where the results go. False if there is nothing to write, or no room for it. */
static bool place_results(struct job *job, int64_t count)
{
    const struct step *step = job->bound->step;
    const view *packed = step->op == INDEX_EXPAND ? step->in[1] : step->out[0];
    int dim = step->op == INDEX_NONZERO ? *(const int *)step->attributes : 0;
    if (count > packed->shape[dim]) {
        fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s selects %ld elements, but %s holds only %ld", step->in[0]->name, count,
                  packed->name, packed->shape[dim]);
        return false;
    }
    view result = view_cut_to(packed, dim, count);
    job->result_stride = result.strides[dim];
    job->coordinate_stride = result.strides[1 - dim];
    return view_count(&result) > 0;
}

void index_mask(const struct bound_step *bound)
{
    struct job job = {.bound = bound,
                      .mask = (const uint8_t *)bound->in[0],
                      .length = view_count(bound->step->in[0]),
                      .before = step_scratch()};
    job.piece = max_i64(LEAST_PIECE, ceil_div(job.length, MOST_PIECES));
    int64_t pieces = ceil_div(job.length, job.piece);
    parallel_for(pieces, count_piece, &job);
    job.before[0] = 0;
    for (int64_t piece = 0; piece < pieces; piece++)
        job.before[piece + 1] += job.before[piece];

    if (bound->out[1])
        *(int64_t *)bound->out[1] = job.before[pieces];
    if (place_results(&job, job.before[pieces]))
        parallel_for(pieces, move_piece, &job);
}
