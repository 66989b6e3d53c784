/* Patches whose vectors lie across the channels. */
/* Lanes: f32 f64 */
#include "kernels/channels/loops.h"

/* ---- Values for each column ---- */

enum { FOLDED_COLUMNS = 128 };

/* In the order in which blocks hold the columns. */
struct column_blocks {
    struct block blocks[MAX_COLUMNS / BLOCK_LANES];
};

static bool is_unzipped(const struct patch *patch) { return !REAL_IS_F64 && patch->dtype == BF16; }

/* Gives each of `count` columns its channel's value. Past the last channel comes the first. */
static void spread(struct column_blocks *to, const struct patch *patch, const real *values,
                   int64_t count)
{
    real columns[MAX_COLUMNS];
    int64_t width = patch->channels * patch->length;
    if (patch->length > 1 || count > width) {
        for (int64_t i = 0; i < patch->length; i++)
            for (int64_t channel = 0; channel < patch->channels; channel++)
                columns[channel * patch->length + i] = values[channel];
        for (int64_t done = width; done < count; done *= 2)
            memcpy(columns + done, columns, (size_t)min_i64(done, count - done) * sizeof(real));
        values = columns;
    }
    bool unzipped = is_unzipped(patch);
    for (int64_t i = 0, b = 0; i < count; i += BLOCK_LANES, b++) {
        struct block block = load_block(REAL_DTYPE, (const char *)values, block_start(i, count));
        to->blocks[b] = unzipped ? unzip_block(block) : block;
    }
}

/* Adds the first `used` of `count` columns to their channels' sums. */
static void collect(double *sums, const struct patch *patch, const struct column_blocks *from,
                    int64_t count, int64_t used)
{
    real columns[MAX_COLUMNS];
    bool unzipped = is_unzipped(patch);
    for (int64_t i = 0, b = 0; i < count; i += BLOCK_LANES, b++)
        store_block(REAL_DTYPE, (char *)columns, block_start(i, count),
                    unzipped ? zip_block(from->blocks[b]) : from->blocks[b], false);

    int64_t channels = patch->channels;
    int64_t length = patch->length;
    for (const real *row = columns; row < columns + used; row += channels * length) {
        if (length == 1)
            for (int64_t channel = 0; channel < channels; channel++)
                sums[channel] += row[channel];
        else
            for (int64_t i = 0; i < length; i++)
                for (int64_t channel = 0; channel < channels; channel++)
                    sums[channel] += row[channel * length + i];
    }
}

/* Short rows that follow one another are laid end to end. A patch is then two sheets: its long
 * rows, and one more of those that are left over. A sheet has one "channel", which is a whole row.
 */
static struct patch sheet_of(const struct patch *patch, bool left_over)
{
    int64_t width = patch->channels * patch->length;
    int64_t fold = width == patch->row_stride ? max_i64(1, FOLDED_COLUMNS / width) : 1;
    struct patch sheet = *patch;
    sheet.channels = 1;
    sheet.rows = patch->rows / fold;
    sheet.length = width * fold;
    sheet.row_stride *= fold;
    if (left_over) {
        sheet = patch_from(&sheet, sheet.rows * sheet.row_stride);
        sheet.length = patch->rows % fold * width;
        sheet.rows = sheet.length > 0;
    }
    return sheet;
}

/* A row that is shorter than a block, padded to one. */
struct padded_row {
    char x[BLOCK_LANES * sizeof(real)], dy[BLOCK_LANES * sizeof(real)],
        out[BLOCK_LANES * sizeof(real)];
};

static struct patch pad_row(struct padded_row *padded, const struct patch *sheet, int64_t row)
{
    struct patch from = patch_from(sheet, row * sheet->row_stride);
    size_t bytes = (size_t)(sheet->length * dtype_size(sheet->dtype));
    memset(padded, 0, sizeof *padded);
    memcpy(padded->x, from.x, bytes);
    if (from.dy)
        memcpy(padded->dy, from.dy, bytes);
    return (struct patch){sheet->dtype, padded->x,     from.dy ? padded->dy : NULL, padded->out,
                          .rows = 1,    .channels = 1, .length = BLOCK_LANES};
}

/* Hardware loses track of a sheet whose rows are only parts of the tensor's. */
INLINE void prefetch_next_rows(enum dtype dtype, bool with_dy, const struct patch *p, int64_t at,
                               int rows)
{
    if (p->row_stride == p->length)
        return;
    UNROLL
    for (int r = rows; r < 2 * rows; r++) {
        int64_t bytes = (at + r * p->row_stride) * dtype_size(dtype);
        __builtin_prefetch(p->x + bytes, 0, 2);
        if (with_dy)
            __builtin_prefetch(p->dy + bytes, 0, 2);
    }
}

/* ---- Sums ---- */

struct column_sums {
    struct column_blocks center, first, second;
};

INLINE void sum_rows(enum dtype dtype, bool with_dy, const struct patch *p, int64_t row, int rows,
                     struct column_sums *columns)
{
    for (int64_t i = 0, b = 0; i < p->length; i += BLOCK_LANES, b++) {
        int64_t at = row * p->row_stride + block_start(i, p->length);
        struct block center = columns->center.blocks[b];
        struct block_sums sums = {0};
        prefetch_next_rows(dtype, with_dy, p, at, rows);
        UNROLL
        for (int r = 0; r < rows; r++)
            accumulate(&sums, load_factors(dtype, with_dy, p, at + r * p->row_stride, center));
        columns->first.blocks[b] = block_add(columns->first.blocks[b], sums.first);
        columns->second.blocks[b] = block_add(columns->second.blocks[b], sums.second);
    }
}

INLINE void sum_sheet_as(enum dtype dtype, bool with_dy, const struct patch *sheet,
                         struct column_sums *columns)
{
    const struct patch p = *sheet;
    int together = with_dy ? 4 : 8; /* as many streams as L1 has ways */
    int64_t row = 0;
    for (; row + together <= p.rows; row += together)
        sum_rows(dtype, with_dy, &p, row, together, columns);
    for (; row < p.rows; row++)
        sum_rows(dtype, with_dy, &p, row, 1, columns);
}

static void sum_sheet(const struct patch *sheet, struct column_sums *columns)
{
    if (sheet->length >= BLOCK_LANES) {
        SPECIALIZED(sum_sheet_as, sheet, columns);
        return;
    }
    for (int64_t row = 0; row < sheet->rows; row++) {
        struct padded_row padded;
        struct patch one = pad_row(&padded, sheet, row);
        sum_sheet(&one, columns);
    }
}

void sum_columns(double *first, double *second, const struct patch *patch, const real *center)
{
    memset(first, 0, (size_t)patch->channels * sizeof *first);
    memset(second, 0, (size_t)patch->channels * sizeof *second);
    for (int left_over = 0; left_over < 2; left_over++) {
        struct patch sheet = sheet_of(patch, left_over);
        if (sheet.rows == 0)
            continue;
        struct column_sums columns;
        int64_t count = max_i64(sheet.length, BLOCK_LANES);
        size_t bytes = (size_t)ceil_div(count, BLOCK_LANES) * sizeof(struct block);
        if (center)
            spread(&columns.center, patch, center, count);
        else
            memset(&columns.center, 0, bytes);
        memset(&columns.first, 0, bytes);
        memset(&columns.second, 0, bytes);
        sum_sheet(&sheet, &columns);
        collect(first, patch, &columns.first, count, sheet.length);
        collect(second, patch, &columns.second, count, sheet.length);
    }
}

/* ---- The affine map ---- */

enum { MAPPED_ROWS = 2 };

struct column_affine {
    struct column_blocks center, scale, offset, dy_scale;
};

INLINE struct block_affine affine_of_block(bool with_dy, const struct column_affine *columns,
                                           int64_t b)
{
    return (struct block_affine){columns->center.blocks[b], columns->scale.blocks[b],
                                 columns->offset.blocks[b],
                                 with_dy ? columns->dy_scale.blocks[b] : block_of(0)};
}

/* Several rows share the loads of the coefficients. */
INLINE void map_rows(enum dtype dtype, bool with_dy, const struct patch *p, int64_t row, int rows,
                     const struct column_affine *columns)
{
    /* In place, the last block must be read before the one that it overlaps is written. */
    int64_t start = row * p->row_stride;
    int64_t last = start + p->length - BLOCK_LANES;
    struct block last_blocks[MAPPED_ROWS];
    struct block_affine affine = affine_of_block(with_dy, columns, (p->length - 1) / BLOCK_LANES);
    UNROLL
    for (int r = 0; r < rows; r++)
        last_blocks[r] = map_block(dtype, with_dy, p, last + r * p->row_stride, &affine);

    for (int64_t i = start, b = 0; i < last; i += BLOCK_LANES, b++) {
        affine = affine_of_block(with_dy, columns, b);
        prefetch_next_rows(dtype, with_dy, p, i, rows);
        UNROLL
        for (int r = 0; r < rows; r++) {
            int64_t at = i + r * p->row_stride;
            store_mapped(dtype, p, at, map_block(dtype, with_dy, p, at, &affine), p->stream);
        }
    }
    UNROLL
    for (int r = 0; r < rows; r++)
        store_mapped(dtype, p, last + r * p->row_stride, last_blocks[r], p->stream);
}

INLINE void map_sheet_as(enum dtype dtype, bool with_dy, const struct patch *sheet,
                         const struct column_affine *columns)
{
    struct patch p = *sheet;
    p.stream = can_stream(sheet);
    int64_t row = 0;
    /* Streaming parts of lines to rows that are far apart, in turn, is slow. */
    bool streams_parts =
        p.stream && BLOCK_LANES * dtype_size(dtype) < CACHE_LINE && p.row_stride != p.length;
    for (; !streams_parts && row + MAPPED_ROWS <= p.rows; row += MAPPED_ROWS)
        map_rows(dtype, with_dy, &p, row, MAPPED_ROWS, columns);
    for (; row < p.rows; row++)
        map_rows(dtype, with_dy, &p, row, 1, columns);
}

static void map_sheet(const struct patch *sheet, const struct column_affine *columns)
{
    if (sheet->length >= BLOCK_LANES) {
        SPECIALIZED(map_sheet_as, sheet, columns);
        return;
    }
    for (int64_t row = 0; row < sheet->rows; row++) {
        struct padded_row padded;
        struct patch one = pad_row(&padded, sheet, row);
        map_sheet(&one, columns);
        memcpy(sheet->out + row * sheet->row_stride * dtype_size(sheet->dtype), padded.out,
               (size_t)(sheet->length * dtype_size(sheet->dtype)));
    }
}

void map_columns(const struct patch *patch, const struct affine *affine)
{
    for (int left_over = 0; left_over < 2; left_over++) {
        struct patch sheet = sheet_of(patch, left_over);
        if (sheet.rows == 0)
            continue;
        struct column_affine columns;
        int64_t count = max_i64(sheet.length, BLOCK_LANES);
        spread(&columns.center, patch, affine->center, count);
        spread(&columns.scale, patch, affine->scale, count);
        spread(&columns.offset, patch, affine->offset, count);
        if (patch->dy)
            spread(&columns.dy_scale, patch, affine->dy_scale, count);
        map_sheet(&sheet, &columns);
    }
}
