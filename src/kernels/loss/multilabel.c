/* The multilabel margin loss. */
/* Lanes: f32 f64 */
#include "kernels/block.h"
#include "kernels/engines.h"
#include "kernels/first_fault.h"
#include "runtime/pool.h"
#include "steps/loss.h"

engine_function multilabel_loss PER_LANE(multilabel_loss);

enum { CHUNK_ELEMENTS = 4 * KIB, TILE = 256 };

struct multilabel_job {
    const struct bound_step *bound;
    int64_t rows, classes;
    int64_t chunk_rows;
    _Atomic int64_t bad_position;
};

struct row {
    const real *x;
    const int64_t *targets;
    int64_t target_count; /* before the first -1 */
    bool *marks;
};

/* The sum of max(0, 1 - x[target] + x[other]) over all targets, and the others of one tile. */
static double tile_hinges(const struct row *row, int64_t first, int64_t count)
{
    real others[TILE];
    int64_t padded = ceil_div(count, REAL_LANES) * REAL_LANES;
    for (int64_t i = 0; i < padded; i++)
        others[i] = i < count && !row->marks[first + i] ? row->x[first + i] : -INFINITY;

    double total = 0;
    for (int64_t target = 0; target < row->target_count; target++) {
        real margin = 1 - row->x[row->targets[target]];
        vreal sum = {0};
        for (int64_t i = 0; i < padded; i += REAL_LANES)
            sum += vmax(margin + (vreal)vload_bytes(others + i), vconst(0));
        total += sum_of_lanes(sum);
    }
    return total;
}

static void run_row(struct multilabel_job *job, int64_t index)
{
    int64_t classes = job->classes;
    struct row row = {(const real *)job->bound->in[LOSS_X] + index * classes,
                      (const int64_t *)job->bound->in[LOSS_TARGET] + index * classes,
                      .marks = (bool *)job->bound->out[MULTILABEL_MARKS] + index * classes};
    for (int64_t i = 0; i < classes; i++) {
        row.marks[i] = false;
        if (row.targets[i] < -1 || row.targets[i] >= classes) {
            note_fault(&job->bad_position, index * classes + i);
            return;
        }
    }
    while (row.target_count < classes && row.targets[row.target_count] >= 0)
        row.marks[row.targets[row.target_count++]] = true;

    double total = 0;
    for (int64_t first = 0; first < classes; first += TILE)
        total += tile_hinges(&row, first, min_i64(TILE, classes - first));
    ((double *)job->bound->out[0])[index] = total / (double)classes;
}

static void run_chunk(void *context, int64_t chunk)
{
    struct multilabel_job *job = context;
    int64_t end = min_i64((chunk + 1) * job->chunk_rows, job->rows);
    for (int64_t row = chunk * job->chunk_rows; row < end; row++)
        run_row(job, row);
}

void multilabel_loss(const struct bound_step *bound)
{
    struct multilabel_job job = {bound, view_count(bound->step->out[0]), .bad_position = NO_FAULT};
    job.classes = view_count(bound->step->in[LOSS_X]) / job.rows;
    job.chunk_rows = ceil_div(CHUNK_ELEMENTS, job.classes);
    parallel_for(ceil_div(job.rows, job.chunk_rows), run_chunk, &job);

    int64_t bad = job.bad_position;
    if (bad != NO_FAULT)
        fault_set(
            bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
            "target[%ld] is %ld, but must be at least -1 and below %ld, the number of classes", bad,
            ((const int64_t *)bound->in[LOSS_TARGET])[bad], job.classes);
}
