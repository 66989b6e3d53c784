/* The general path. A block of the right factor is packed once and stays in L2. Strips of the left
 * factor pass it one by one from L1, and are read where they lie if their type allows. A chunk
 * packs for itself, so threads share nothing and never wait for each other. */
/* Lanes: f32 f64 */
#include "kernels/gemm/codes.h"
#include "kernels/gemm/paths.h"
#include "runtime/pool.h"

enum {
    /* Terms that are summed in a register; also what keeps a strip and a panel within L1. */
    RUN_DEPTH = 320,
    RUN_UNIT = GEMM_SCALE_UNIT,
    PANEL_ELEMENTS = RUN_DEPTH * BLOCK_COLUMNS,
    BLOCK_ROWS = 22 * BAND_ROWS,
    STRIP_STRIDE = RUN_DEPTH + CACHE_LINE / sizeof(real),
    NARROW_COLUMNS = 4 * MICRO_COLUMNS,
    IN_PLACE_BYTES = 32 * KIB,
};

struct scratch {
    real panels[PANEL_ELEMENTS];
    real strips[BAND_ROWS * STRIP_STRIDE];
    real sums[BLOCK_ROWS * BLOCK_COLUMNS];
};
_Static_assert(sizeof(struct scratch) <= SCRATCH_BYTES, "the blocks must fit");

/* Rows and columns whose sums are kept while all of their depth passes. */
struct block_job {
    const struct product *p;
    struct part part;
    struct scratch *scratch;
    int64_t run;   /* of depth, for one pass of the micro-kernel */
    int64_t width; /* the columns, in whole vectors */
    bool direct;   /* whether the micro-kernel can write the results itself */
    bool keeps_sums;

    /* The span of depth that is packed. */
    int64_t k, depth;
    const real *panels;
    int64_t b_stride, panel_stride;
};

static bool is_dense_reals(const struct tile *t)
{
    return t->dtype == REAL_DTYPE && has_dense_rows(t);
}

static int64_t in_reals(int64_t bytes) { return bytes / (int64_t)sizeof(real); }

static void prepare_panels(struct block_job *job)
{
    const struct factor *right = &job->p->right;
    struct part part = job->part;
    real *panels = job->scratch->panels;
    job->panels = panels;
    job->b_stride = MICRO_COLUMNS;
    job->panel_stride = job->depth * MICRO_COLUMNS;
    if (!REAL_IS_F64 && is_coded(right)) {
        decode_across((float *)panels, job->panel_stride, right, part.column, part.columns, job->k,
                      job->depth);
        return;
    }
    struct tile b = tile_transposed(tile_at(right->values, part.column, job->k));
    if (is_dense_reals(&b) && job->width == part.columns && part.rows <= BAND_ROWS &&
        abs_i64(b.row_stride) * job->depth <= IN_PLACE_BYTES) {
        job->panels = (const real *)b.data;
        job->b_stride = in_reals(b.row_stride);
        job->panel_stride = MICRO_COLUMNS;
        return;
    }
    pack_panels(panels, &b, job->depth, part.columns);
}

/* Whether strips are packed a band at a time, so that whole cache lines are used. */
static bool packs_bands(const struct factor *left)
{
    return !left->dense_depth && has_dense_columns(&left->values) &&
           abs_i64(left->values.column_stride) > CACHE_LINE;
}

static void prepare_strip(struct strip *s, const struct block_job *job, int64_t row, int64_t k)
{
    const struct factor *left = &job->p->left;
    real *buffer = job->scratch->strips;
    struct tile a = tile_at(left->values, row, k);
    /* Few tiles leave no time to copy a strip. Many are better served by a copy, whose
     * rows cannot compete for the same sets of the cache. */
    bool narrow = s->columns <= NARROW_COLUMNS;
    s->a = buffer;
    s->a_stride = STRIP_STRIDE;
    s->a_step = 1;
    if (!REAL_IS_F64 && is_coded(left)) {
        decode_along((float *)buffer, STRIP_STRIDE, left, row, s->rows, k, s->depth);
    } else if (a.dtype == REAL_DTYPE && (narrow || !left->dense_depth)) {
        s->a = (const real *)a.data;
        s->a_stride = in_reals(a.row_stride);
        s->a_step = in_reals(a.column_stride);
    } else {
        pack_rows(buffer, STRIP_STRIDE, &a, s->rows, s->depth);
    }
    if (left->dense_depth)
        s->ahead = (struct ahead){factor_at(left, row + MICRO_ROWS, k), a.row_stride,
                                  AHEAD_DEPTH * dtype_bits(a.dtype) / 8};
}

static real *sums_of(const struct block_job *job, int64_t row)
{
    int64_t own_row = row - job->part.row;
    return job->scratch->sums + (job->keeps_sums ? own_row : own_row % BAND_ROWS) * job->width;
}

/* All but the left factor, for one run of depth. */
INLINE struct strip strip_at(const struct block_job *job, int64_t row, int64_t k)
{
    const struct product *p = job->p;
    struct part part = job->part;
    struct strip s = {
        .c = sums_of(job, row),
        .c_stride = job->width,
        .start_stride = job->width,
        .b = job->panels + (k - job->k) * job->b_stride,
        .b_stride = job->b_stride,
        .panel_stride = job->panel_stride,
        .rows = (int)min_i64(MICRO_ROWS, part.row + part.rows - row),
        .columns = part.columns,
        .depth = min_i64(job->run, job->k + job->depth - k),
    };
    s.start = k > part.k ? s.c : NULL;
    if (job->direct && k + s.depth == part.k + part.depth) {
        s.c = (real *)tile_at(p->out, row, part.column).data;
        s.c_stride = in_reals(p->out.row_stride);
        s.addend = p->addend.data ? (const real *)tile_at(p->addend, row, part.column).data : NULL;
        s.addend_stride = in_reals(p->addend.row_stride);
    }
    return s;
}

/* Strip by strip, so that the left factor's rows are read from end to end. */
static void multiply_band_by_rows(const struct block_job *job, int64_t first, int64_t rows)
{
    for (int64_t row = first; row < first + rows; row += MICRO_ROWS) {
        for (int64_t k = job->k; k < job->k + job->depth; k += job->run) {
            struct strip s = strip_at(job, row, k);
            prepare_strip(&s, job, row, k);
            multiply_strip(&s);
        }
    }
}

/* The same for a single run. It may be so short that describing each strip anew would show. */
static void multiply_shallow_band(const struct block_job *job, int64_t first, int64_t rows)
{
    struct strip s = strip_at(job, first, job->k);
    for (int64_t done = 0; done < rows; done += MICRO_ROWS) {
        if (done > 0) {
            s.c += MICRO_ROWS * s.c_stride;
            s.start = s.start ? s.start + MICRO_ROWS * s.start_stride : NULL;
            s.addend = s.addend ? s.addend + MICRO_ROWS * s.addend_stride : NULL;
        }
        s.rows = (int)min_i64(MICRO_ROWS, rows - done);
        prepare_strip(&s, job, first + done, job->k);
        multiply_strip(&s);
    }
}

static void multiply_packed_band(const struct block_job *job, int64_t first, int64_t rows)
{
    for (int64_t k = job->k; k < job->k + job->depth; k += job->run) {
        int64_t depth = min_i64(job->run, job->k + job->depth - k);
        struct tile a = tile_at(job->p->left.values, first, k);
        pack_strips(job->scratch->strips, &a, rows, depth);
        for (int64_t strip = 0; strip * MICRO_ROWS < rows; strip++) {
            struct strip s = strip_at(job, first + strip * MICRO_ROWS, k);
            s.a = job->scratch->strips + strip * strip_size(depth);
            s.a_stride = 1;
            s.a_step = MICRO_ROWS;
            multiply_strip(&s);
        }
    }
}

static void multiply_block(const struct product *p, struct part part)
{
    struct block_job job = {.p = p, .part = part, .scratch = chunk_scratch()};
    job.run = even_block(part.depth, RUN_DEPTH, RUN_UNIT);
    job.width = multiple_above(part.columns, REAL_LANES);
    job.direct = is_dense_reals(&p->out) && job.width == part.columns && p->alpha == 1 &&
                 (!p->addend.data || (is_dense_reals(&p->addend) && p->beta == 1));
    int64_t span = job.run;
    if (part.depth > job.run)
        span *= PANEL_ELEMENTS / (multiple_above(part.columns, MICRO_COLUMNS) * job.run);
    job.keeps_sums = part.depth > span;

    for (job.k = part.k; job.k < part.k + part.depth; job.k += span) {
        job.depth = min_i64(span, part.k + part.depth - job.k);
        prepare_panels(&job);
        struct part band = part;
        for (; band.row < part.row + part.rows; band.row += BAND_ROWS) {
            band.rows = min_i64(BAND_ROWS, part.row + part.rows - band.row);
            if (packs_bands(&p->left))
                multiply_packed_band(&job, band.row, band.rows);
            else if (job.depth <= job.run)
                multiply_shallow_band(&job, band.row, band.rows);
            else
                multiply_band_by_rows(&job, band.row, band.rows);
            if (!job.direct && job.k + job.depth == part.k + part.depth)
                deliver(p, band, sums_of(&job, band.row), job.width);
        }
    }
}

void blocked_path(const struct product *p, struct part part)
{
    int64_t height = even_block(part.rows, BLOCK_ROWS, BAND_ROWS);
    int64_t width = even_block(part.columns, BLOCK_COLUMNS, MICRO_COLUMNS);
    struct part block = part;
    for (block.row = part.row; block.row < part.row + part.rows; block.row += height) {
        block.rows = min_i64(height, part.row + part.rows - block.row);
        for (int64_t done = 0; done < part.columns; done += width) {
            block.column = part.column + done;
            block.columns = min_i64(width, part.columns - done);
            multiply_block(p, block);
        }
    }
}
