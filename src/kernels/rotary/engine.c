/* The rotary engine: one pass over each row. */
#include "kernels/block.h"
#include "kernels/engines.h"
#include "kernels/nest.h"
#include "runtime/pool.h"
#include "steps/rotary.h"

engine_function rotary_engine PER_ISA(rotary_engine);

enum { OUT, X, COS, SIN, OPERANDS };
enum { CHUNK_ELEMENTS = 16 * KIB };

struct job {
    struct nest nest; /* of the rows */
    char *data[OPERANDS];
    enum dtype dtype;
    enum rotary_op op;
    bool transposed;
    int64_t width, rows, chunk_rows;
};

struct row {
    char *out;
    const char *x, *cos, *sin;
};

INLINE struct block negated(struct block a) { return (struct block){-a.first, -a.second}; }

INLINE void turn_halves(enum dtype dtype, struct row r, int64_t at, int64_t half, int count,
                        bool transposed)
{
    struct block a = load_some(dtype, r.x, at, count);
    struct block b = load_some(dtype, r.x, at + half, count);
    struct block from_b = load_some(dtype, r.sin, transposed ? at + half : at, count);
    struct block from_a = load_some(dtype, r.sin, transposed ? at : at + half, count);
    from_b = block_mul(b, transposed ? from_b : negated(from_b));
    from_a = block_mul(a, transposed ? negated(from_a) : from_a);
    a = block_fma(a, load_some(dtype, r.cos, at, count), from_b);
    b = block_fma(b, load_some(dtype, r.cos, at + half, count), from_a);
    store_some(dtype, r.out, at, count, a, false);
    store_some(dtype, r.out, at + half, count, b, false);
}

/* A block of BF16 has its even and odd elements apart already. */
INLINE struct block rotate_neighbours(enum dtype dtype, struct block x)
{
    if (dtype == BF16)
        return (struct block){-x.second, x.first};
    vi32 even_signs = (vi32)(0x80000000LL + (vi64){0});
    return (struct block){(vf32)((vi32)SWAP(x.first, SWAPPED_1) ^ even_signs),
                          (vf32)((vi32)SWAP(x.second, SWAPPED_1) ^ even_signs)};
}

INLINE void turn_neighbours(enum dtype dtype, struct row r, int64_t at, int count, bool transposed)
{
    struct block x = load_some(dtype, r.x, at, count);
    struct block sines = load_some(dtype, r.sin, at, count);
    struct block turned = transposed ? negated(rotate_neighbours(dtype, block_mul(x, sines)))
                                     : block_mul(rotate_neighbours(dtype, x), sines);
    turned = block_fma(x, load_some(dtype, r.cos, at, count), turned);
    store_some(dtype, r.out, at, count, turned, false);
}

INLINE void turn_row(enum dtype dtype, enum rotary_op op, bool transposed, struct row r,
                     int64_t width)
{
    int64_t at = 0;
    if (op == ROTARY_NEIGHBOURS) {
        for (; at + BLOCK_LANES <= width; at += BLOCK_LANES)
            turn_neighbours(dtype, r, at, BLOCK_LANES, transposed);
        if (at < width)
            turn_neighbours(dtype, r, at, (int)(width - at), transposed);
        return;
    }
    int64_t half = width / 2;
    for (; at + BLOCK_LANES <= half; at += BLOCK_LANES)
        turn_halves(dtype, r, at, half, BLOCK_LANES, transposed);
    if (at < half)
        turn_halves(dtype, r, at, half, (int)(half - at), transposed);
}

/* Rows along the innermost dimension of the nest. */
INLINE void turn_rows(enum dtype dtype, const struct job *job, const int64_t *offsets, int64_t rows)
{
    struct row r = {job->data[OUT] + offsets[OUT], job->data[X] + offsets[X],
                    job->data[COS] + offsets[COS], job->data[SIN] + offsets[SIN]};
    for (; rows > 0; rows--) {
        turn_row(dtype, job->op, job->transposed, r, job->width);
        r.out += job->nest.strides[OUT][0];
        r.x += job->nest.strides[X][0];
        r.cos += job->nest.strides[COS][0];
        r.sin += job->nest.strides[SIN][0];
    }
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct job *job = context;
    int64_t row = chunk * job->chunk_rows;
    int64_t end = min_i64(row + job->chunk_rows, job->rows);
    while (row < end) {
        int64_t offsets[NEST_MAX_OPERANDS] = {0};
        nest_offsets(&job->nest, 0, row, offsets);
        int64_t rows = min_i64(end - row, job->nest.shape[0] - row % job->nest.shape[0]);
        switch (job->dtype) {
        case F16: turn_rows(F16, job, offsets, rows); break;
        case BF16: turn_rows(BF16, job, offsets, rows); break;
        default: turn_rows(F32, job, offsets, rows); break;
        }
        row += rows;
    }
}

void rotary_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct rotary_attributes *attributes = step->attributes;
    view rows[OPERANDS] = {*step->out[0], *step->in[0], *step->in[1], *step->in[2]};
    for (int i = 0; i < OPERANDS; i++)
        rows[i].rank--;

    struct job job = {
        .data = {bound->out[0], (char *)bound->in[0], (char *)bound->in[1], (char *)bound->in[2]},
        .dtype = rows[OUT].dtype,
        .op = (enum rotary_op)step->op,
        .transposed = attributes->transposed,
        .width = rows[OUT].shape[rows[OUT].rank],
        .rows = view_count(&rows[OUT]),
    };
    nest_init(&job.nest, (const view *[]){&rows[OUT], &rows[X], &rows[COS], &rows[SIN]}, OPERANDS);
    job.chunk_rows = ceil_div(CHUNK_ELEMENTS, job.width);
    parallel_for(ceil_div(job.rows, job.chunk_rows), run_chunk, &job);
}
