/* Chooses a path for a batch of floating-point products, and cuts it into chunks.
 *
 * The path and the pieces of depth, which fix the order of the sums, depend on shapes and strides
 * alone. Only the cuts between rows and columns follow the number of threads. */
/* Lanes: f32 f64 */
#include "kernels/gemm/dot.h"
#include "kernels/gemm/paths.h"
#include "runtime/pool.h"

void multiply_reals(const struct batch *batch) PER_REAL(multiply);

/* Costs are in cycles, roughly. */
enum {
    SHARING_COST = 4000, /* below which a second thread is no help */
    CHUNK_COST = 150000,
    PRODUCT_COST = 200,
    CHUNKS_PER_THREAD = 16,
    MOST_PIECES = 256,
};

struct job {
    const struct batch *batch;
    path_function *path;
    bool transposed; /* whether the factors change places */
    int64_t rows, columns, depth;

    int64_t products_in_chunk, row_cuts, column_cuts;
    /* With several pieces of depth, each has its own sums: [product][piece][row][width]. */
    int64_t pieces, piece_depth, width;
    real *partial_sums;
};

static void transpose_product(struct product *p)
{
    struct factor left = p->left;
    int64_t rows = p->rows;
    p->left = p->right;
    p->right = left;
    p->rows = p->columns;
    p->columns = rows;
    p->out = tile_transposed(p->out);
    p->addend = tile_transposed(p->addend);
}

static struct product oriented_product(const struct job *job, int64_t index)
{
    struct product p = product_at(job->batch, index);
    if (job->transposed)
        transpose_product(&p);
    return p;
}

/* ---- The path ---- */

/* What the blocked path spends beside the arithmetic, and on lanes that it leaves empty. */
static double blocked_overhead(const struct factor *left, const struct factor *right, int64_t rows,
                               int64_t columns, int64_t depth, bool dense_results)
{
    bool in_place = left->dense_depth && left->values.dtype == REAL_DTYPE;
    double per_left = (in_place            ? 0.02
                       : left->dense_depth ? 0.15
                                           : 0.4) *
                          (double)ceil_div(columns, BLOCK_COLUMNS) +
                      (double)(-columns & (REAL_LANES - 1)) / (2 * REAL_LANES);
    double per_right = right->dense_depth ? 0.5 : 0.3;
    return (double)depth * ((double)rows * per_left + (double)columns * per_right) +
           (dense_results ? 0 : 0.7 * (double)rows * (double)columns);
}

static path_function *path_for_few_rows(const struct factor *right, int64_t rows, int64_t columns,
                                        int64_t depth)
{
    if (right->dense_depth)
        return rows <= DOT_ROWS && (depth >= 12 * rows || rows == 1) ? dot_path : NULL;
    bool sweeps =
        is_coded(right) || (has_dense_columns(&right->values) && is_loadable(&right->values));
    if (sweeps && columns >= MICRO_COLUMNS)
        return rows <= (is_coded(right) ? MICRO_ROWS : SWEEP_ROWS) && columns >= 16 * rows
                   ? sweep_path
                   : NULL;
    return rows == 1 && !is_coded(right) ? dot_path : NULL;
}

static bool is_tiny(const struct product *p)
{
    return p->depth <= TINY_DEPTH && p->rows * p->columns * (p->depth + 2) <= TINY_WORK &&
           p->left.values.dtype == REAL_DTYPE && p->right.values.dtype == REAL_DTYPE &&
           p->out.dtype == REAL_DTYPE && (!p->addend.data || p->addend.dtype == REAL_DTYPE);
}

static void choose_path(struct job *job)
{
    const struct product *p = &job->batch->first;
    job->depth = p->depth;
    if (is_tiny(p)) {
        job->path = tiny_path;
        return;
    }
    bool coded = is_coded(&p->right);
    job->transposed = !coded && p->columns < p->rows;
    job->path = job->transposed ? path_for_few_rows(&p->left, p->columns, p->rows, p->depth)
                                : path_for_few_rows(&p->right, p->rows, p->columns, p->depth);
    if (!job->path) {
        job->path = blocked_path;
        job->transposed = coded ? p->right.dense_depth
                                : blocked_overhead(&p->right, &p->left, p->columns, p->rows,
                                                   p->depth, has_dense_columns(&p->out)) <
                                      blocked_overhead(&p->left, &p->right, p->rows, p->columns,
                                                       p->depth, has_dense_rows(&p->out));
    }
    job->rows = job->transposed ? p->columns : p->rows;
    job->columns = job->transposed ? p->rows : p->columns;
}

/* ---- Chunks ---- */

/* Few results leave nothing else to share out, and short pieces keep long sums accurate. */
static void cut_depth(struct job *job)
{
    int64_t least = job->path == sweep_path ? 1024 : job->path == dot_path ? 4 * DOT_SPAN : 1280;
    job->pieces = 1;
    job->piece_depth = job->depth;
    if (job->depth < 2 * least)
        return;
    job->width = multiple_above(job->columns, REAL_LANES);
    int64_t results = job->batch->count * job->rows * job->width;
    if (results > 32 * KIB)
        return;
    int64_t most = min_i64(MOST_PIECES, SCRATCH_BYTES / (int64_t)sizeof(real) / results);
    int64_t pieces = min_i64(most, job->depth / least) & ~1;
    job->piece_depth = multiple_above(ceil_div(job->depth, pieces), DOT_UNIT);
    job->pieces = ceil_div(job->depth, job->piece_depth);
    job->partial_sums = step_scratch();
}

static int64_t chunks_wanted(const struct job *job)
{
    /* Reading an element takes about as long as three rows' arithmetic on it. */
    double area = (double)(job->rows + 3) * (double)job->columns;
    double cost = (double)job->batch->count *
                  (PRODUCT_COST + area * (double)(job->depth + 8) / (2 * REAL_LANES));
    int threads = pool_threads();
    if (cost < (double)SHARING_COST * threads)
        return (int64_t)(cost / SHARING_COST) + 1;
    return threads * (int64_t)fmin(1 + cost / ((double)CHUNK_COST * threads), CHUNKS_PER_THREAD);
}

/* Each cut between columns repeats the reading of the left factor, and each between rows the
 * packing of the right one. So large parts are cut only as far as the threads need. */
static void cut_blocks(struct job *job, int64_t parts, int64_t products)
{
    int64_t threads = ceil_div(pool_threads(), products);
    int64_t blocks = ceil_div(job->columns, BLOCK_COLUMNS);
    int64_t tall = max_i64(1, job->rows / (8 * BAND_ROWS));
    job->column_cuts = min_i64(blocks, parts);
    job->row_cuts = min_i64(tall, ceil_div(parts, job->column_cuts));
    while (job->row_cuts * job->column_cuts % threads != 0 && parts > 1) {
        if (job->rows / job->row_cuts > job->columns / job->column_cuts)
            job->row_cuts++;
        else
            job->column_cuts++;
        if (job->row_cuts * job->column_cuts >= min_i64(parts, 8 * threads))
            break;
    }
}

static void cut_results(struct job *job)
{
    int64_t wanted = chunks_wanted(job);
    int64_t products = job->batch->count * job->pieces;
    int64_t parts = ceil_div(wanted, products);
    job->products_in_chunk = max_i64(1, products / wanted);
    job->row_cuts = 1;
    job->column_cuts = parts;
    if (job->path == blocked_path)
        cut_blocks(job, parts, products);
    else if (job->path == sweep_path)
        job->column_cuts = min_i64(parts, multiple_above(ceil_div(job->columns, 1024),
                                                         ceil_div(pool_threads(), products)));
}

/* Where cut i of `cuts` even ones lies. */
static int64_t cut_at(int64_t extent, int64_t unit, int64_t i, int64_t cuts)
{
    return i == cuts ? extent : min_i64(extent, (ceil_div(extent, unit) * i / cuts) * unit);
}

static real *partial_sums_at(const struct job *job, int64_t index, int64_t piece)
{
    return job->partial_sums + (index * job->pieces + piece) * job->rows * job->width;
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct job *job = context;
    int64_t column_cut = chunk % job->column_cuts;
    int64_t row_cut = chunk / job->column_cuts % job->row_cuts;
    int64_t first = chunk / (job->column_cuts * job->row_cuts) * job->products_in_chunk;
    int64_t end = min_i64(first + job->products_in_chunk, job->batch->count * job->pieces);

    struct part part = {.depth = job->depth};
    part.row = cut_at(job->rows, MICRO_ROWS, row_cut, job->row_cuts);
    part.rows = cut_at(job->rows, MICRO_ROWS, row_cut + 1, job->row_cuts) - part.row;
    part.column = cut_at(job->columns, MICRO_COLUMNS, column_cut, job->column_cuts);
    part.columns =
        cut_at(job->columns, MICRO_COLUMNS, column_cut + 1, job->column_cuts) - part.column;
    for (int64_t at = first; at < end && part.rows > 0 && part.columns > 0; at++) {
        struct product p = oriented_product(job, job->pieces > 1 ? at / job->pieces : at);
        if (job->pieces > 1) {
            part.k = at % job->pieces * job->piece_depth;
            part.depth = min_i64(job->piece_depth, job->depth - part.k);
            p.out = tile_of_sums(partial_sums_at(job, 0, at), job->width);
            p.addend.data = NULL;
            p.alpha = 1;
        }
        job->path(&p, part);
    }
}

/* In pairs, which keeps the error low. */
static void join_pieces(void *context, int64_t index)
{
    const struct job *job = context;
    for (int64_t gap = 1; gap < job->pieces; gap *= 2) {
        for (int64_t piece = 0; piece + gap < job->pieces; piece += 2 * gap) {
            real *to = partial_sums_at(job, index, piece);
            const real *from = partial_sums_at(job, index, piece + gap);
            for (int64_t at = 0; at < job->rows * job->width; at += REAL_LANES)
                store_reals(to + at, load_reals(to + at) + load_reals(from + at));
        }
    }
    struct product p = oriented_product(job, index);
    struct part all = {.rows = job->rows, .columns = job->columns};
    deliver(&p, all, partial_sums_at(job, index, 0), job->width);
}

/* A product without depth is all zeros, which the addend still joins. */
static void deliver_zeros(const struct product *p, struct part part)
{
    enum { WIDTH = 1024 };
    real *sums = chunk_scratch();
    for (int64_t row = part.row; row < part.row + part.rows; row++) {
        for (int64_t done = 0; done < part.columns; done += WIDTH) {
            struct part piece = {row, 1, part.column + done, min_i64(WIDTH, part.columns - done)};
            memset(sums, 0, (size_t)multiple_above(piece.columns, REAL_LANES) * sizeof(real));
            deliver(p, piece, sums, WIDTH);
        }
    }
}

void multiply_reals(const struct batch *batch)
{
    struct job job = {batch, deliver_zeros, false, batch->first.rows, batch->first.columns};
    if (batch->first.depth > 0)
        choose_path(&job);
    cut_depth(&job);
    cut_results(&job);
    int64_t groups = ceil_div(batch->count * job.pieces, job.products_in_chunk);
    parallel_for(groups * job.row_cuts * job.column_cuts, run_chunk, &job);
    if (job.pieces > 1)
        parallel_for(batch->count, join_pieces, &job);
}
