/* Checks the bags, and shares them among threads. */
#include "base/settings.h"
#include "kernels/index/bag.h"
#include "kernels/index/kernels.h"
#include "runtime/pool.h"

struct job {
    const struct bound_step *bound;
    struct bag model; /* with all entries */
    const int64_t *starts;
    int64_t start_count;
    int64_t bags, bags_per_chunk;
};

/* Held within the entries, whatever another stream may have written since the check. */
static int64_t start_of(const struct job *job, int64_t bag)
{
    if (bag >= job->start_count)
        return job->model.length;
    return min_i64(max_i64(job->starts[bag], 0), job->model.length);
}

static int64_t count_rows(const struct bag *bag)
{
    int64_t count = bag->length;
    for (int64_t i = 0; bag->skipped_row >= 0 && i < bag->length; i++)
        count -= bag->rows[i] == bag->skipped_row;
    return count;
}

static void fold_bags(void *context, int64_t chunk)
{
    const struct job *job = context;
    char *const *outs = job->bound->out;
    int64_t size = dtype_size(job->model.dtype);
    int64_t end = min_i64((chunk + 1) * job->bags_per_chunk, job->bags);
    for (int64_t b = chunk * job->bags_per_chunk; b < end; b++) {
        struct bag bag = job->model;
        int64_t start = start_of(job, b);
        bag.length = start_of(job, b + 1) - start;
        if (bag.adds && bag.length == 0)
            continue;
        bag.rows += start;
        bag.readable = job->model.length - start;
        bag.weights = bag.weights ? bag.weights + start * size : NULL;
        bag.winners = bag.winners ? bag.winners + b * bag.columns : NULL;
        int64_t rows = count_rows(&bag);
        bag.divisor = job->bound->step->op == INDEX_BAG_MEAN ? rows : 1;
        if (bag.columns > 0) {
            bag.out += b * bag.columns * size;
            (bag.dtype == F64 ? fold_bag_f64 : fold_bag_f32)(&bag);
        }
        if (outs[BAG_SIZES])
            ((int64_t *)outs[BAG_SIZES])[b] = rows;
        /* Entries past the last bag are put down to it. */
        int64_t owned_end = b + 1 == job->bags ? job->model.length : start + bag.length;
        for (int64_t i = start; outs[BAG_OWNERS] && i < owned_end; i++)
            ((int64_t *)outs[BAG_OWNERS])[i] = b;
    }
    if (job->model.stream)
        vstream_end();
}

static bool starts_are_valid(const struct job *job)
{
    for (int64_t i = 0; i < job->start_count; i++) {
        int64_t least = i > 0 ? job->starts[i - 1] : 0;
        int64_t most = i > 0 ? job->model.length : 0;
        if (job->starts[i] < least || job->starts[i] > most) {
            fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "%s[%ld] is %ld, but must be %ld to %ld: they rise from 0 to at most the "
                      "length of %s",
                      job->bound->step->in[BAG_STARTS]->name, i, job->starts[i], least, most,
                      job->bound->step->in[BAG_ROWS]->name);
            return false;
        }
    }
    return true;
}

static bool rows_are_valid(const struct job *job)
{
    const struct step *step = job->bound->step;
    int64_t end = start_of(job, job->bags);
    /* The sign bit tells, in a loop that has no exit and so works on vectors. */
    int64_t outside = 0;
    for (int64_t i = 0; i < end; i++)
        outside |= job->model.rows[i] | (job->model.table_rows - 1 - job->model.rows[i]);
    for (int64_t i = 0; outside < 0 && i < end; i++) {
        int64_t row = job->model.rows[i];
        if (row < 0 || row >= job->model.table_rows) {
            fault_index(job->bound->fault, step->in[BAG_ROWS], i, row, step->in[BAG_TABLE], 0,
                        false);
            return false;
        }
    }
    return true;
}

void index_bags(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const view *table = step->in[BAG_TABLE];
    int64_t out_bytes = table->shape[1] * dtype_size(table->dtype);
    struct job job = {
        .bound = bound,
        .model = {.dtype = table->dtype,
                  .table = bound->in[BAG_TABLE],
                  .table_rows = table->shape[0],
                  .row_bytes = table->strides[0] * dtype_size(table->dtype),
                  .columns = table->shape[1],
                  .rows = (const int64_t *)bound->in[BAG_ROWS],
                  .weights = bound->in[BAG_WEIGHTS],
                  .length = view_count(step->in[BAG_ROWS]),
                  .skipped_row = ((const struct bag_attributes *)step->attributes)->skipped_row,
                  .out = bound->out[0],
                  .adds = step->op == INDEX_BAG_ADD,
                  .winners = (int64_t *)bound->out[BAG_WINNERS]},
        .starts = (const int64_t *)bound->in[BAG_STARTS],
        .start_count = view_count(step->in[BAG_STARTS]),
        .bags = step->out[0]->shape[0]};
    if (job.bags == 0 || !starts_are_valid(&job) || !rows_are_valid(&job))
        return;

    job.model.stream = !job.model.adds &&
                       job.bags * out_bytes > (int64_t)settings.last_level_cache / 2 &&
                       ((uintptr_t)bound->out[0] | (uintptr_t)out_bytes) % VBYTES == 0;
    int64_t bag_bytes = (job.model.length / job.bags + 1) * (out_bytes + CACHE_LINE);
    job.bags_per_chunk = ceil_div(INDEX_CHUNK_BYTES, bag_bytes);
    parallel_for(ceil_div(job.bags, job.bags_per_chunk), fold_bags, &job);
}
