/* The chain engine: runs the map kernels of several links on one tile before it goes to the next.
 * Tiles are ranges of the outputs' elements, and results that no output keeps never leave L1. */
#include "steps/chain.h"

#include "base/settings.h"
#include "kernels/convert.h"
#include "kernels/engines.h"
#include "kernels/map/job.h"
#include "runtime/pool.h"

engine_function chain_engine PER_ISA(chain_engine);

enum { CHAIN_TILE_BYTES = 4 * KIB, LEAST_CHUNK = 8 * KIB, MOST_CHUNK = 64 * KIB };
/* In elements: whole blocks, for a kernel of any dtype. */
enum { WHOLE = MAP_BLOCK_VECTORS * VBYTES };
/* A chunk's buffers: for inputs, for results, and for the conversions around one kernel. */
enum {
    RESULT_BUFFERS = MAX_STEP_INPUTS,
    OPERAND_BUFFERS = RESULT_BUFFERS + CHAIN_MAX_LINKS,
    KERNEL_RESULT_BUFFER = OPERAND_BUFFERS + MAP_MAX_INPUTS,
};

struct input {
    struct nest nest; /* of an output and this input */
    struct tile tile;
    enum { SINGLE, DENSE, BROADCAST } layout;
};

struct link {
    const struct chain_link *step;
    map_kernel *kernel; /* null for a copy */
    struct map_rows rows;
    struct operand inputs[MAP_MAX_INPUTS];
    alignas(MAX_ELEMENT) char parameters[MAP_MAX_PARAMETERS * MAX_ELEMENT];
    enum dtype kernel_result;
    int buffer;
    bool streams;
};

struct chain_job {
    const struct bound_step *bound;
    int64_t count, tile, chunk; /* in elements */
    int64_t share;              /* of a tile, for each link to prefetch */
    bool stream;
    int input_count, link_count;
    struct input inputs[MAX_STEP_INPUTS];
    struct link links[CHAIN_MAX_LINKS];
};

/* ---- One tile ---- */

struct pass {
    const struct chain_job *job;
    char *scratch;
    int64_t begin, length;
    bool whole; /* kernels may work in the operands' own memory */
    const char *operands[CHAIN_FIRST_RESULT + CHAIN_MAX_LINKS];
};

static char *buffer_at(const struct pass *pass, int index)
{
    return pass->scratch + index * CHAIN_TILE_BYTES;
}

static const char *locate_input(const struct pass *pass, int index)
{
    const struct input *input = &pass->job->inputs[index];
    const struct nest *nest = &input->nest;
    int64_t size = dtype_size(input->tile.dtype);
    if (input->layout == DENSE && pass->whole)
        return input->tile.data + pass->begin * size;

    char *buffer = buffer_at(pass, index);
    for (int64_t done = 0; done < pass->length;) {
        int64_t row = (pass->begin + done) / nest->shape[0];
        int64_t column = (pass->begin + done) % nest->shape[0];
        int64_t columns = min_i64(nest->shape[0] - column, pass->length - done);
        int64_t offsets[] = {0, column * input->tile.column_stride};
        nest_offsets(nest, 1, row, offsets);
        struct tile from = input->tile;
        from.data += offsets[1];
        if (columns == pass->length && pass->whole && from.column_stride == size)
            return from.data;

        int64_t rows = columns < nest->shape[0] ? 1 : (pass->length - done) / columns;
        rows = min_i64(rows, nest->shape[1] - row % nest->shape[1]);
        struct tile to = dense_tile(buffer + done * size, from.dtype, columns);
        move_tile(&to, &from, rows, columns, false);
        done += rows * columns;
    }
    return buffer;
}

static void run_kernel(const struct pass *pass, const struct link *link, char *to, bool stream)
{
    const struct chain_link *step = link->step;
    struct map_rows rows = link->rows;
    rows.columns = (pass->length + WHOLE - 1) & -WHOLE;
    for (int i = 0; i < map_traits[step->op].inputs; i++) {
        const struct operand *input = &link->inputs[i];
        if (input->single)
            continue;
        rows.in[i].data = pass->operands[step->operands[i]];
        if (input->dtype != input->kernel_dtype) {
            char *converted = buffer_at(pass, OPERAND_BUFFERS + i);
            convert(converted, input->kernel_dtype, rows.in[i].data, input->dtype, pass->length,
                    false);
            rows.in[i].data = converted;
        }
    }

    bool converts = link->kernel_result != step->result_dtype;
    rows.out = converts ? buffer_at(pass, KERNEL_RESULT_BUFFER) : to;
    rows.stream = stream && !converts;
    link->kernel(&rows);
    if (converts)
        convert(to, step->result_dtype, rows.out, link->kernel_result, pass->length, stream);
}

static const char *run_link(const struct pass *pass, const struct link *link)
{
    const struct chain_link *step = link->step;
    int64_t size = dtype_size(step->result_dtype);
    char *kept = step->output == CHAIN_NO_OUTPUT
                     ? NULL
                     : pass->job->bound->out[step->output] + pass->begin * size;
    bool direct = kept && pass->whole;
    char *to = direct ? kept : buffer_at(pass, link->buffer);
    bool stream = link->streams && direct;
    if (link->kernel)
        run_kernel(pass, link, to, stream);
    else
        convert(to, step->result_dtype, pass->operands[step->operands[0]], link->inputs[0].dtype,
                pass->length, stream);
    if (kept && !direct)
        memcpy(kept, to, (size_t)(pass->length * size));
    return to;
}

/* The hardware prefetches only while a link reads an input, so each link asks for a share of the
 * next tile, and memory stays busy throughout. */
static void prefetch_share(const struct pass *pass, int link)
{
    const struct chain_job *job = pass->job;
    int64_t share = job->share;
    for (const struct input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (input->layout != DENSE)
            continue;
        int64_t size = input->tile.column_stride;
        const char *next = input->tile.data + (pass->begin + job->tile + link * share) * size;
        for (int64_t byte = 0; byte < share * size; byte += CACHE_LINE)
            __builtin_prefetch(next + byte);
    }
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct chain_job *job = context;
    struct pass pass = {job, chunk_scratch()};
    int64_t end = min_i64((chunk + 1) * job->chunk, job->count);
    for (pass.begin = chunk * job->chunk; pass.begin < end; pass.begin += job->tile) {
        pass.length = min_i64(job->tile, end - pass.begin);
        pass.whole = pass.length % WHOLE == 0;
        for (int i = 0; i < job->input_count; i++)
            if (job->inputs[i].layout != SINGLE)
                pass.operands[i] = locate_input(&pass, i);
        for (int i = 0; i < job->link_count; i++) {
            if (job->stream)
                prefetch_share(&pass, i);
            pass.operands[CHAIN_FIRST_RESULT + i] = run_link(&pass, &job->links[i]);
        }
    }
    if (job->stream)
        vstream_end();
}

/* ---- Reading the step ---- */

static void read_input(struct input *input, const struct bound_step *bound, int index)
{
    const view *v = bound->step->in[index];
    struct nest *nest = &input->nest;
    nest_init(nest, (const view *const[]){bound->step->out[0], v}, 2);
    input->tile =
        (struct tile){(char *)bound->in[index], v->dtype, nest->strides[1][1], nest->strides[1][0]};
    if (nest->rank <= 1 && input->tile.column_stride == 0)
        input->layout = SINGLE;
    else if (nest->rank == 1 && input->tile.column_stride == dtype_size(v->dtype))
        input->layout = DENSE;
    else
        input->layout = BROADCAST;
}

static struct operand read_operand(const struct chain_job *job, const struct chain_link *step,
                                   int position)
{
    int index = step->operands[position];
    if (index >= CHAIN_FIRST_RESULT) {
        enum dtype dtype = job->links[index - CHAIN_FIRST_RESULT].step->result_dtype;
        return map_operand(step->op, step->dtype, position, NULL, dtype, false);
    }
    const struct input *input = &job->inputs[index];
    return map_operand(step->op, step->dtype, position, input->tile.data, input->tile.dtype,
                       input->layout == SINGLE);
}

static void read_link(struct chain_job *job, struct link *link, const struct chain_link *step)
{
    *link = (struct link){step, map_find_kernel(step->op, step->dtype),
                          .rows = {step->dtype, .rows = 1, .parameters = link->parameters},
                          .kernel_result = map_result_dtype(step->op, step->dtype)};
    int inputs = map_traits[step->op].inputs;
    for (int i = 0; i < step->operand_count; i++) {
        struct operand operand = read_operand(job, step, i);
        if (i < inputs) {
            link->inputs[i] = operand;
            link->rows.in[i] = (struct map_input){link->inputs[i].value, 0, operand.single};
        } else {
            memcpy(link->parameters + (i - inputs) * dtype_size(operand.single_dtype),
                   operand.value, MAX_ELEMENT);
        }
    }
}

/* Each result takes the first buffer whose last reader has run, so that few are in use. */
static void assign_buffers(struct chain_job *job)
{
    int free_from[CHAIN_MAX_LINKS] = {0};
    for (int i = 0; i < job->link_count; i++) {
        struct link *link = &job->links[i];
        int buffer = 0;
        while (free_from[buffer] > i)
            buffer++;
        free_from[buffer] = link->step->last_reader + 1;
        link->buffer = RESULT_BUFFERS + buffer;
        link->streams = job->stream && link->step->output != CHAIN_NO_OUTPUT &&
                        link->step->last_reader == i &&
                        (uintptr_t)job->bound->out[link->step->output] % VBYTES == 0;
    }
}

void chain_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct chain_attributes *chain = step->attributes;
    struct chain_job job;
    job.bound = bound;
    job.count = view_count(step->out[0]);
    job.link_count = chain->count;

    int64_t widest = 1;
    int64_t bytes = 0;
    for (job.input_count = 0; job.input_count < MAX_STEP_INPUTS && step->in[job.input_count];) {
        const view *v = step->in[job.input_count];
        read_input(&job.inputs[job.input_count], bound, job.input_count);
        if (job.inputs[job.input_count++].layout != SINGLE)
            widest = max_i64(widest, dtype_size(v->dtype));
        bytes += view_count(v) * dtype_size(v->dtype);
    }
    for (int i = 0; i < chain->count; i++) {
        const struct chain_link *link = &chain->links[i];
        read_link(&job, &job.links[i], link);
        widest = max_i64(widest, max_i64(dtype_size(link->dtype), dtype_size(link->result_dtype)));
        bytes += link->output == CHAIN_NO_OUTPUT ? 0 : job.count * dtype_size(link->result_dtype);
    }
    job.stream = bytes > (int64_t)settings.last_level_cache;
    assign_buffers(&job);

    job.tile = CHAIN_TILE_BYTES / widest;
    job.share = ceil_div(job.tile, job.link_count);
    int64_t chunk = min_i64(max_i64(job.count / (8 * pool_threads()), LEAST_CHUNK), MOST_CHUNK);
    job.chunk = ceil_div(chunk, job.tile) * job.tile;
    parallel_for(ceil_div(job.count, job.chunk), run_chunk, &job);
}
