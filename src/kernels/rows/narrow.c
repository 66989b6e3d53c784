/* Rows of only a few columns, which would leave most lanes idle. A tile is transposed, so that each
 * lane has a row to itself, and all passes are one. */
/* Lanes: f32 f64 */
#include <stdalign.h>

#include "kernels/math/log.h"
#include "kernels/rows/loops.h"
#include "kernels/softmax.h"
#include "kernels/tile.h"
#include "steps/norm.h"
#include "steps/softmax.h"

rows_chooser rows_narrow PER_LANE(rows_narrow);

enum { MOST_COLUMNS = 40, BLOCKS = ROWS_MAX_TILE / BLOCK_LANES };

/* One column of a tile. Lanes past its rows may hold anything. */
struct column {
    struct block of[BLOCKS];
};

static int64_t blocks_of(const struct rows_tile *tile) { return ceil_div(tile->rows, BLOCK_LANES); }

static void read_columns(struct column *columns, const struct rows_tile *tile,
                         const struct rows_operand *in)
{
    /* Stale bytes in the idle lanes could be subnormal, and so slow. */
    for (int64_t i = 0; tile->rows % BLOCK_LANES != 0 && i < tile->columns; i++)
        columns[i].of[tile->rows / BLOCK_LANES] = block_of(0);
    struct tile to = {(char *)columns, REAL_DTYPE, sizeof *columns, sizeof(real)};
    struct tile from = {in->data, in->dtype, dtype_size(in->dtype), in->stride};
    move_tile(&to, &from, tile->columns, tile->rows, false);
}

static void write_columns(const struct rows_tile *tile, int slot, struct column *columns)
{
    const struct rows_operand *out = &tile->out[slot];
    struct tile to = {out->data, out->dtype, out->stride, dtype_size(out->dtype)};
    struct tile from = {(char *)columns, REAL_DTYPE, sizeof(real), sizeof *columns};
    move_tile(&to, &from, tile->rows, tile->columns, false);
}

static void write_statistic(const struct rows_tile *tile, int slot, struct column *values)
{
    const struct rows_operand *out = &tile->out[slot];
    struct tile to = {out->data, out->dtype, 0, out->stride};
    struct tile from = dense_tile(values, REAL_DTYPE, tile->rows);
    if (out->data)
        move_tile(&to, &from, 1, tile->rows, false);
}

INLINE struct block reciprocal(struct block a) { return (struct block){1 / a.first, 1 / a.second}; }

/* ---- Softmax ---- */

INLINE struct block maximum_of(const struct column *x, int64_t columns, int64_t block)
{
    struct block maximum = block_of(LEAST_MAXIMUM);
    for (int64_t i = 0; i < columns; i++)
        maximum = raise_maximum(maximum, x[i].of[block]);
    return maximum;
}

static void softmax(const struct rows_tile *tile)
{
    const int64_t columns = tile->columns;
    struct column x[MOST_COLUMNS];
    read_columns(x, tile, &tile->in[SOFTMAX_X]);
    for (int64_t block = 0; block < blocks_of(tile); block++) {
        struct block maximum = maximum_of(x, columns, block);
        struct block sum = block_of(0);
        for (int64_t i = 0; i < columns; i++) {
            x[i].of[block] = lifted_exp_below(REAL_DTYPE, x[i].of[block], maximum, RESULT_LIFT);
            sum = block_add(sum, x[i].of[block]);
        }
        struct block normalizer = reciprocal(sum);
        for (int64_t i = 0; i < columns; i++)
            x[i].of[block] = block_mul(x[i].of[block], normalizer);
    }
    write_columns(tile, SOFTMAX_OUT, x);
}

static void log_softmax(const struct rows_tile *tile)
{
    const int64_t columns = tile->columns;
    struct column x[MOST_COLUMNS];
    read_columns(x, tile, &tile->in[SOFTMAX_X]);
    for (int64_t block = 0; block < blocks_of(tile); block++) {
        struct block maximum = maximum_of(x, columns, block);
        struct block sum = block_of(0);
        for (int64_t i = 0; i < columns; i++)
            sum = add_exp_below(REAL_DTYPE, sum, x[i].of[block], maximum);
        struct block logarithm = {vlog(sum.first, false), vlog(sum.second, false)};
        for (int64_t i = 0; i < columns; i++)
            x[i].of[block] = block_sub(block_sub(x[i].of[block], maximum), logarithm);
    }
    write_columns(tile, SOFTMAX_OUT, x);
}

INLINE void gradient(const struct rows_tile *tile, bool logarithmic)
{
    const int64_t columns = tile->columns;
    struct column y[MOST_COLUMNS];
    struct column dy[MOST_COLUMNS];
    read_columns(y, tile, &tile->in[SOFTMAX_X]);
    read_columns(dy, tile, &tile->in[SOFTMAX_DY]);
    for (int64_t block = 0; block < blocks_of(tile); block++) {
        struct block sum = block_of(0);
        for (int64_t i = 0; i < columns; i++)
            sum = logarithmic ? block_add(dy[i].of[block], sum)
                              : block_fma(dy[i].of[block], y[i].of[block], sum);
        for (int64_t i = 0; i < columns; i++)
            y[i].of[block] = logarithmic
                                 ? log_softmax_gradient(y[i].of[block], dy[i].of[block], sum)
                                 : softmax_gradient(y[i].of[block], dy[i].of[block], sum);
    }
    write_columns(tile, SOFTMAX_OUT, y);
}

static void softmax_backward(const struct rows_tile *tile) { gradient(tile, false); }
static void log_softmax_backward(const struct rows_tile *tile) { gradient(tile, true); }

/* ---- Norms ---- */

/* One element of what rows_columns gives, in every lane. */
INLINE struct block weight_at(const struct rows_tile *tile, const char *weights, int64_t column)
{
    int64_t lane = column % BLOCK_LANES;
    int64_t place = tile->step->dtype == BF16 ? column - lane + ZIPPED(lane) : column;
    return block_of(((const real *)weights)[place]);
}

INLINE struct block mean_of(const struct column *x, int64_t columns, int64_t block, bool squares)
{
    struct block sum = block_of(0);
    for (int64_t i = 0; i < columns; i++)
        sum = squares ? block_fma(x[i].of[block], x[i].of[block], sum)
                      : block_add(x[i].of[block], sum);
    return (struct block){sum.first / (real)columns, sum.second / (real)columns};
}

INLINE struct block subtract_mean(struct column *x, int64_t columns, int64_t block)
{
    struct block mean = mean_of(x, columns, block, false);
    for (int64_t i = 0; i < columns; i++)
        x[i].of[block] = block_sub(x[i].of[block], mean);
    return mean;
}

/* Returns the mean. The rounding of a large one leaves a rest, which is NaN if it is infinite. */
INLINE struct block centre(struct column *x, int64_t columns, int64_t block)
{
    struct block mean = subtract_mean(x, columns, block);
    struct block refined = block_add(mean, subtract_mean(x, columns, block));
    return (struct block){vselect(refined.first == refined.first, refined.first, mean.first),
                          vselect(refined.second == refined.second, refined.second, mean.second)};
}

/* Leaves the sum as it was stored, so that a norm gives the same bits with the addition in it. */
static void add_inputs(struct column *x, const struct rows_tile *tile)
{
    const char *bias = rows_optional_columns(tile, NORM_BIAS);
    struct column addend[MOST_COLUMNS];
    read_columns(addend, tile, &tile->in[NORM_ADDEND]);
    for (int64_t i = 0; i < tile->columns; i++) {
        for (int64_t block = 0; block < blocks_of(tile); block++) {
            struct block sum = block_add(x[i].of[block], addend[i].of[block]);
            x[i].of[block] = bias ? block_add(sum, weight_at(tile, bias, i)) : sum;
        }
    }
    write_columns(tile, NORM_SUM, x);
    if (dtype_in(tile->step->dtype, HALVES))
        read_columns(x, tile, &tile->out[NORM_SUM]);
}

INLINE void normalise(const struct rows_tile *tile, bool centred)
{
    const int64_t columns = tile->columns;
    const real epsilon = (real)tile->step->epsilon;
    const char *gamma = rows_columns(tile, NORM_GAMMA, 1);
    const char *beta = centred ? rows_columns(tile, NORM_BETA, -0.0) : NULL;
    struct column x[MOST_COLUMNS];
    struct column mean;
    struct column rstd;
    read_columns(x, tile, &tile->in[NORM_X]);
    if (tile->in[NORM_ADDEND].data)
        add_inputs(x, tile);
    for (int64_t block = 0; block < blocks_of(tile); block++) {
        if (centred)
            mean.of[block] = centre(x, columns, block);
        struct block variance = mean_of(x, columns, block, true);
        struct block scale = reciprocal(
            (struct block){vsqrt(variance.first + epsilon), vsqrt(variance.second + epsilon)});
        rstd.of[block] = scale;
        for (int64_t i = 0; i < columns; i++) {
            struct block unit = block_mul(x[i].of[block], scale);
            struct block weight = weight_at(tile, gamma, i);
            x[i].of[block] = centred ? block_fma(unit, weight, weight_at(tile, beta, i))
                                     : block_mul(unit, weight);
        }
    }
    if (tile->out[NORM_WIDE_Y].data)
        write_columns(tile, NORM_WIDE_Y, x);
    write_columns(tile, NORM_Y, x);
    write_statistic(tile, NORM_RSTD, &rstd);
    if (centred)
        write_statistic(tile, NORM_MEAN, &mean);
}

static void rms_norm(const struct rows_tile *tile) { normalise(tile, false); }
static void layer_norm(const struct rows_tile *tile) { normalise(tile, true); }

/* ---- Choosing ---- */

static rows_table kernels = {
    [ROWS_SHORT_SOFTMAX] = {{&(const struct rows_pass){.run = softmax}}},
    [ROWS_LOG_SOFTMAX] = {{&(const struct rows_pass){.run = log_softmax}}},
    [ROWS_SOFTMAX_GRAD] = {{&(const struct rows_pass){.run = softmax_backward}}},
    [ROWS_LOG_SOFTMAX_GRAD] = {{&(const struct rows_pass){.run = log_softmax_backward}}},
    [ROWS_RMS_NORM] = {{&(const struct rows_pass){.run = rms_norm}}},
    [ROWS_LAYER_NORM] = {{&(const struct rows_pass){.run = layer_norm}}},
};

static bool is_masked(const struct step *step)
{
    return step->op == ROWS_SHORT_SOFTMAX && step->in[SOFTMAX_MASK];
}

/* The number of rows has no say, so that a row gives the same bits in any batch. */
static bool is_narrow(const struct rows_attributes *rows)
{
    return rows->columns <= MOST_COLUMNS && rows->columns % (WAYS * BLOCK_LANES) != 0;
}

const struct rows_kernel *rows_narrow(const struct step *step)
{
    bool suits = kernels[step->op].passes[0] && is_narrow(step->attributes) && !is_masked(step);
    return suits ? &kernels[step->op] : NULL;
}
