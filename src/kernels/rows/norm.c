/* Lanes: f32 f64 */
/* The layer and RMS norms, alone or after an addition. */
#include "kernels/rows/norm.h"

#include "kernels/vec/adders.h"

/* ---- The first pass over a row ---- */

struct reading {
    const char *x, *addend, *bias;
    char *kept;     /* where later passes find what is normalised */
    char *streamed; /* the output of the sum, if that is another place */
    vreal shift;
    struct running_sum values, squares;
};

INLINE struct reading begin_reading(const struct rows_tile *tile, int64_t row, const char *bias)
{
    /* A sum that y will replace need not reach memory. */
    bool streams = tile->spare.data && tile->out[NORM_SUM].data != tile->out[NORM_Y].data;
    return (struct reading){
        .x = row_of(&tile->in[NORM_X], row),
        .addend = optional_row_of(&tile->in[NORM_ADDEND], row),
        .bias = bias,
        .kept = row_of(norm_source(tile), row),
        .streamed = streams ? optional_row_of(&tile->out[NORM_SUM], row) : NULL,
    };
}

/* Stores the sum, and returns it as stored. */
INLINE struct block add_inputs(const struct reading *reading, struct place at)
{
    struct block x = load_at(reading->x, at);
    struct block addend = load_at(reading->addend, at);
    struct block sum = {vadd_on_multipliers(x.first, addend.first),
                        vadd_on_multipliers(x.second, addend.second)};
    if (reading->bias) {
        struct block bias = load_columns(reading->bias, at);
        sum = (struct block){sum.first + bias.first, sum.second + bias.second};
    }
    struct block rounded = round_block(at.dtype, sum);
    store_at(reading->kept, at, sum, false);
    if (__builtin_expect(reading->streamed != NULL, 0))
        store_at(reading->streamed, at, sum, true);
    return rounded;
}

/* ---- RMS statistics ---- */

INLINE void square(void *context, struct place at)
{
    struct reading *reading = context;
    struct block x = load_at(reading->x, at);
    add_product_to(&reading->squares, at, x, x);
}

INLINE void add_and_square(void *context, struct place at)
{
    struct reading *reading = context;
    struct block x = add_inputs(reading, at);
    add_product_to(&reading->squares, at, x, x);
}

INLINE void sum_squares_as(enum dtype dtype, const struct rows_tile *tile)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        struct reading reading = begin_reading(tile, row, NULL);
        if (reading.addend)
            for_blocks(dtype, tile->columns, add_and_square, &reading);
        else
            for_blocks(dtype, tile->columns, square, &reading);
        tile->found[row] = (struct row_facts){{total_of(&reading.squares)}};
    }
}

static void sum_squares(const struct rows_tile *tile) { for_dtype(tile, sum_squares_as); }

static void finish_rms(const struct rows_tile *tile)
{
    double share = 1 / (double)tile->step->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        double rstd = 1 / sqrt(tile->found[row].at[0] * share + tile->step->epsilon);
        tile->known[row] = (struct row_facts){{[KNOWN_RSTD] = rstd}};
        store_statistic(&tile->out[NORM_RSTD], row, (real)rstd);
    }
}

const struct rows_pass rms_statistics = {.run = sum_squares, .finish = finish_rms};

/* ---- Layer statistics ---- */

enum { FOUND_COUNT, FOUND_MEAN, FOUND_SPREAD }; /* the spread is the sum of squared deviations */

INLINE void note_moments(struct reading *reading, struct place at, struct block x)
{
    add_to(&reading->values, at, x);
    add_product_to(&reading->squares, at, x, x);
}

INLINE void plain_moments(void *context, struct place at)
{
    struct reading *reading = context;
    note_moments(reading, at, load_at(reading->x, at));
}

INLINE void added_moments(void *context, struct place at)
{
    note_moments(context, at, add_inputs(context, at));
}

INLINE void shifted_moments(void *context, struct place at)
{
    struct reading *reading = context;
    struct block x = load_at(reading->x, at);
    x = (struct block){x.first - reading->shift, x.second - reading->shift};
    note_moments(reading, at, fill_rest(at.dtype, x, at.count, (vreal){0}));
}

/* Moments about zero serve most rows. Where the mean is larger than the standard deviation they
 * would cancel, so the segment, which is now in L1, is measured again about that mean. */
INLINE void measure_moments_as(enum dtype dtype, const struct rows_tile *tile)
{
    const char *bias = rows_optional_columns(tile, NORM_BIAS);
    double count = (double)tile->columns;
    double share = count > 0 ? 1 / count : 0;
    for (int64_t row = 0; row < tile->rows; row++) {
        struct reading reading = begin_reading(tile, row, bias);
        if (reading.addend)
            for_blocks(dtype, tile->columns, added_moments, &reading);
        else
            for_blocks(dtype, tile->columns, plain_moments, &reading);
        double sum = total_of(&reading.values);
        double mean = sum * share;
        double spread = total_of(&reading.squares) - sum * mean;

        if (!(sum * mean <= spread && spread < INFINITY) && isfinite(sum)) {
            real shift = (real)mean;
            reading = (struct reading){.x = reading.kept, .shift = vconst(shift)};
            for_blocks(dtype, tile->columns, shifted_moments, &reading);
            sum = total_of(&reading.values);
            mean = shift + sum * share;
            spread = total_of(&reading.squares) - sum * sum * share;
            spread = spread < 0 ? 0 : spread;
        }
        tile->found[row] = (struct row_facts){{count, mean, spread}};
    }
}

static void measure_moments(const struct rows_tile *tile) { for_dtype(tile, measure_moments_as); }

/* Chan, Golub and LeVeque's update. */
static void merge_moments(struct row_facts *total, const struct row_facts *next)
{
    double *a = total->at;
    const double *b = next->at;
    double weight = b[FOUND_COUNT] / (a[FOUND_COUNT] + b[FOUND_COUNT]);
    double gap = b[FOUND_MEAN] - a[FOUND_MEAN];
    a[FOUND_SPREAD] += b[FOUND_SPREAD] + gap * gap * weight * a[FOUND_COUNT];
    a[FOUND_MEAN] = isfinite(gap) ? a[FOUND_MEAN] + gap * weight : a[FOUND_MEAN] + b[FOUND_MEAN];
    a[FOUND_COUNT] += b[FOUND_COUNT];
}

static void finish_layer(const struct rows_tile *tile)
{
    double share = 1 / (double)tile->step->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        const double *found = tile->found[row].at;
        double rstd = 1 / sqrt(found[FOUND_SPREAD] * share + tile->step->epsilon);
        real mean = (real)found[FOUND_MEAN];
        tile->known[row] = (struct row_facts){{rstd, mean, found[FOUND_MEAN] - mean}};
        store_statistic(&tile->out[NORM_MEAN], row, mean);
        store_statistic(&tile->out[NORM_RSTD], row, (real)rstd);
    }
}

const struct rows_pass layer_statistics = {measure_moments, finish_layer, merge_moments};

/* ---- The last pass ---- */

struct writing {
    struct norm_row norm;
    char *y, *wide_y;
    bool stream;
};

INLINE void write_rms(void *context, struct place at)
{
    const struct writing *writing = context;
    norm_prefetch(&writing->norm, at);
    store_at(writing->y, at, rms_normalised(&writing->norm, at), writing->stream);
}

INLINE void write_rms_twice(void *context, struct place at)
{
    const struct writing *writing = context;
    norm_prefetch(&writing->norm, at);
    struct block y = rms_normalised(&writing->norm, at);
    store_wide_at(writing->wide_y, at, y, writing->stream);
    store_at(writing->y, at, y, writing->stream);
}

INLINE void write_layer(void *context, struct place at)
{
    const struct writing *writing = context;
    norm_prefetch(&writing->norm, at);
    store_at(writing->y, at, layer_normalised(&writing->norm, at), writing->stream);
}

/* Rows in the cache get a loop of their own, which neither prefetches nor streams. */
INLINE void write_rows(enum dtype dtype, const struct rows_tile *tile, bool with_beta, bool near,
                       void (*write)(void *, struct place))
{
    struct writing writing = {norm_begin(tile, with_beta), .stream = !near && tile->stream};
    for (int64_t row = 0; row < tile->rows; row++) {
        norm_seek(&writing.norm, tile, row);
        if (near)
            writing.norm.x_ahead = 0;
        writing.y = row_of(&tile->out[NORM_Y], row);
        writing.wide_y = optional_row_of(&tile->out[NORM_WIDE_Y], row);
        for_blocks(dtype, tile->columns, write, &writing);
    }
}

INLINE void normalise_rms_as(enum dtype dtype, const struct rows_tile *tile)
{
    if (dtype != F64 && tile->out[NORM_WIDE_Y].data)
        write_rows(dtype, tile, false, false, write_rms_twice);
    else if (dtype != F64 && !tile->far)
        write_rows(dtype, tile, false, true, write_rms);
    else
        write_rows(dtype, tile, false, false, write_rms);
}

INLINE void normalise_layer_as(enum dtype dtype, const struct rows_tile *tile)
{
    if (dtype != F64 && !tile->far)
        write_rows(dtype, tile, true, true, write_layer);
    else
        write_rows(dtype, tile, true, false, write_layer);
}

static void normalise_rms(const struct rows_tile *tile) { for_dtype(tile, normalise_rms_as); }
static void normalise_layer(const struct rows_tile *tile) { for_dtype(tile, normalise_layer_as); }

static const struct rows_pass rms_results = {.run = normalise_rms};
static const struct rows_pass layer_results = {.run = normalise_layer};

rows_table rows_norm PER_LANE(rows_norm) = {
    [ROWS_RMS_NORM] = {{&rms_statistics, &rms_results}},
    [ROWS_LAYER_NORM] = {{&layer_statistics, &layer_results}},
};
