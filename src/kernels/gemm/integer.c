/* Products of integers. Blocks of both factors are copied into dense lines, of int16 where the
 * sums have 32 bits and of int64 otherwise, and the results are dot products of those. */
#include "kernels/gemm/codes.h"
#include "kernels/vec/bytes.h"
#include "runtime/pool.h"

enum {
    BLOCK_ROWS = 240,
    BLOCK_COLUMNS = 128,
    LINE_BYTES = 2 * KIB,
    LINE_STRIDE = LINE_BYTES + CACHE_LINE,
    TILE_ROWS = 3,
    TILE_COLUMNS = 4,
};

struct scratch {
    char left[BLOCK_ROWS][LINE_STRIDE];
    char right[BLOCK_COLUMNS][LINE_STRIDE];
    union {
        int32_t i32[BLOCK_ROWS][BLOCK_COLUMNS];
        int64_t i64[BLOCK_ROWS][BLOCK_COLUMNS];
    } sums;
    float scaled[BLOCK_ROWS][BLOCK_COLUMNS];
    int8_t unpacked[LINE_BYTES / 2 * (BLOCK_ROWS + VBYTES)];
};

struct job {
    const struct batch *batch;
    enum dtype line_dtype, sum_dtype;
    int64_t height, width; /* of a chunk's block */
    int64_t row_blocks, column_blocks;
};

/* As dense int8, in the orientation that the codes have. */
static struct tile unpack_block(int8_t *to, const struct factor *f, int64_t line, int64_t lines,
                                int64_t k, int64_t depth)
{
    int64_t runs = f->dense_depth ? lines : depth;
    int64_t length = f->dense_depth ? depth : lines;
    for (int64_t i = 0; i < runs; i++)
        unpack_int4(to + i * length,
                    f->dense_depth ? factor_at(f, line + i, k) : factor_at(f, line, k + i), length);
    for (int64_t at = 0; at < runs * length; at += VBYTES)
        vstore_bytes(to + at, vload_bytes(to + at) >> 4);
    struct tile unpacked = dense_tile(to, I8, length);
    return f->dense_depth ? unpacked : tile_transposed(unpacked);
}

/* The lines are padded with zeros to whole vectors. */
static void copy_lines(char *to, enum dtype dtype, const struct factor *f, int64_t line,
                       int64_t lines, struct part part)
{
    struct scratch *scratch = chunk_scratch();
    int64_t bytes = part.depth * dtype_size(dtype);
    for (int64_t i = 0; i < lines && bytes % VBYTES != 0; i++)
        vstore_bytes(to + i * LINE_STRIDE + bytes - bytes % VBYTES, (vi8){0});
    struct tile from = f->values.dtype == I4
                           ? unpack_block(scratch->unpacked, f, line, lines, part.k, part.depth)
                           : tile_at(f->values, line, part.k);
    move_matrix(&(struct tile){to, dtype, LINE_STRIDE, dtype_size(dtype)}, &from, lines,
                part.depth);
}

INLINE vi32 add_zipped(int size, vi32 a, vi32 b)
{
    return (vi32)vzip(size, false, (vi8)a, (vi8)b) + (vi32)vzip(size, true, (vi8)a, (vi8)b);
}

INLINE void dot_tile_i16(struct scratch *s, int rows, int64_t row, int64_t column, int64_t bytes)
{
    vi32 sums[TILE_ROWS][TILE_COLUMNS] = {0};
    for (int64_t at = 0; at < bytes; at += VBYTES) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            UNROLL
            for (int j = 0; j < TILE_COLUMNS; j++)
                sums[i][j] += vdot_pairs((vi16)vload_bytes(s->left[row + i] + at),
                                         (vi16)vload_bytes(s->right[column + j] + at));
        }
    }
    UNROLL
    for (int i = 0; i < rows; i++) {
        vi32 quads = add_zipped(8, add_zipped(4, sums[i][0], sums[i][1]),
                                add_zipped(4, sums[i][2], sums[i][3]));
        typedef int32_t quad __attribute__((vector_size(16), aligned(4), may_alias));
        UNROLL
        for (int lane = 0; lane < VL; lane += 4)
            *(quad *)&s->sums.i32[row + i][column] +=
                (quad){quads[lane], quads[lane + 1], quads[lane + 2], quads[lane + 3]};
    }
}

/* A last tile reads lines beyond the part's, and nothing reads their sums. */
static void add_products_i16(struct scratch *s, struct part part)
{
    int64_t row = 0;
    for (; row + TILE_ROWS <= part.rows; row += TILE_ROWS)
        for (int64_t column = 0; column < part.columns; column += TILE_COLUMNS)
            dot_tile_i16(s, TILE_ROWS, row, column, 2 * part.depth);
    for (; row < part.rows; row++)
        for (int64_t column = 0; column < part.columns; column += TILE_COLUMNS)
            dot_tile_i16(s, 1, row, column, 2 * part.depth);
}

static void add_products_i64(struct scratch *s, struct part part)
{
    for (int64_t row = 0; row < part.rows; row++) {
        for (int64_t column = 0; column < part.columns; column++) {
            const int64_t *left = (const int64_t *)s->left[row];
            const int64_t *right = (const int64_t *)s->right[column];
            int64_t sum = 0;
            for (int64_t k = 0; k < part.depth; k++)
                sum += left[k] * right[k];
            s->sums.i64[row][column] += sum;
        }
    }
}

static void read_floats(float *to, struct tile from, int64_t count)
{
    pack_rows(to, 0, &from, 1, count);
}

/* Adds the sums, times the scales that hold from part.k on, to the scaled ones, and clears them. */
static void scale_sums(struct scratch *s, const struct factor *right, struct part part)
{
    float scales[BLOCK_COLUMNS];
    read_floats(scales,
                tile_transposed(tile_at(right->scale, part.column, part.k / right->scale_depth)),
                part.columns);
    for (int64_t i = 0; i < part.rows; i++) {
        for (int64_t j = 0; j < part.columns; j++) {
            s->scaled[i][j] += (float)s->sums.i32[i][j] * scales[j];
            s->sums.i32[i][j] = 0;
        }
    }
}

static void deliver_scaled(struct scratch *s, const struct product *p, struct part part)
{
    float addend[BLOCK_COLUMNS] = {0};
    for (int64_t i = 0; i < part.rows; i++) {
        float scale = 1;
        if (p->row_scale.data)
            read_floats(&scale, tile_at(p->row_scale, part.row + i, 0), 1);
        if (p->late_addend.data && (i == 0 || p->late_addend.row_stride != 0))
            read_floats(addend, tile_at(p->late_addend, part.row + i, part.column), part.columns);
        for (int64_t j = 0; j < part.columns; j++)
            s->scaled[i][j] = s->scaled[i][j] * scale + addend[j];
    }
    struct tile out = tile_at(p->out, part.row, part.column);
    struct tile scaled = dense_tile(s->scaled, F32, BLOCK_COLUMNS);
    move_matrix(&out, &scaled, part.rows, part.columns);
}

static void multiply_block(void *context, int64_t chunk)
{
    const struct job *job = context;
    struct scratch *s = chunk_scratch();
    struct product p = product_at(job->batch, chunk / (job->row_blocks * job->column_blocks));
    struct part part = {.row = chunk / job->column_blocks % job->row_blocks * job->height,
                        .column = chunk % job->column_blocks * job->width};
    part.rows = min_i64(job->height, p.rows - part.row);
    part.columns = min_i64(job->width, p.columns - part.column);

    int64_t zero = 0;
    struct tile sums = dense_tile(&s->sums, job->sum_dtype, BLOCK_COLUMNS);
    struct tile start = p.addend.data ? tile_at(p.addend, part.row, part.column)
                                      : (struct tile){(char *)&zero, job->sum_dtype};
    move_matrix(&sums, &start, part.rows, part.columns);
    bool scaled = is_coded(&p.right);
    if (scaled)
        memset(s->scaled, 0, (size_t)part.rows * sizeof s->scaled[0]);

    for (; part.k < p.depth; part.k += part.depth) {
        int64_t end = min_i64(p.depth, multiple_above(part.k + 1, p.right.scale_depth));
        part.depth = min_i64(LINE_BYTES / dtype_size(job->line_dtype), end - part.k);
        copy_lines(s->left[0], job->line_dtype, &p.left, part.row, part.rows, part);
        copy_lines(s->right[0], job->line_dtype, &p.right, part.column, part.columns, part);
        if (job->line_dtype == I16)
            add_products_i16(s, part);
        else
            add_products_i64(s, part);
        if (scaled && part.k + part.depth == end)
            scale_sums(s, &p.right, part);
    }
    if (scaled && p.depth == 0)
        scale_sums(s, &p.right, part);

    struct tile out = tile_at(p.out, part.row, part.column);
    if (scaled)
        deliver_scaled(s, &p, part);
    else
        move_matrix(&out, &sums, part.rows, part.columns);
}

void multiply_integers(const struct batch *batch, enum gemm_op op)
{
    const struct product *p = &batch->first;
    struct job job = {
        .batch = batch,
        .line_dtype = op == GEMM_I32 ? I16 : I64,
        .sum_dtype = op == GEMM_I32 ? I32 : I64,
        .height = even_block(p->rows, BLOCK_ROWS, 2 * TILE_ROWS),
        .width = even_block(p->columns, BLOCK_COLUMNS, TILE_COLUMNS),
    };
    job.row_blocks = ceil_div(p->rows, job.height);
    job.column_blocks = ceil_div(p->columns, job.width);
    parallel_for(batch->count * job.row_blocks * job.column_blocks, multiply_block, &job);
}
