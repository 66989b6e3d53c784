/* Lanes: f32 f64 */
/* The gradients of the layer and RMS norms. */
#include "kernels/rows/norm_grad.h"

/* ---- The first pass ---- */

struct reading {
    struct grad_row grad;
    struct running_sum gn, g;
};

INLINE void note_products(void *context, struct place at)
{
    struct reading *reading = context;
    struct block n = fill_rest(at.dtype, grad_normalised(&reading->grad, at), at.count, (vreal){0});
    struct block dy = load_at(reading->grad.dy, at);
    struct block gamma = load_columns(reading->grad.gamma, at);
    struct block g = {dy.first * gamma.first, dy.second * gamma.second};
    add_product_to(&reading->gn, at, g, n);
    if (reading->grad.centred)
        add_to(&reading->g, at, g);
}

INLINE void sum_products(enum dtype dtype, const struct rows_tile *tile, bool centred)
{
    struct grad_row grad = grad_begin(tile, centred);
    int64_t columns = tile->out[GRAD_DX].data ? tile->columns : 0;
    for (int64_t row = 0; row < tile->rows; row++) {
        grad_seek(&grad, tile, row);
        struct reading reading = {.grad = grad};
        for_blocks(dtype, columns, note_products, &reading);
        tile->found[row] = (struct row_facts){
            {[KNOWN_MEAN_GN] = total_of(&reading.gn), [KNOWN_MEAN_G] = total_of(&reading.g)}};
    }
}

INLINE void rms_products_as(enum dtype dtype, const struct rows_tile *tile)
{
    sum_products(dtype, tile, false);
}

INLINE void layer_products_as(enum dtype dtype, const struct rows_tile *tile)
{
    sum_products(dtype, tile, true);
}

static void rms_products(const struct rows_tile *tile) { for_dtype(tile, rms_products_as); }
static void layer_products(const struct rows_tile *tile) { for_dtype(tile, layer_products_as); }

static void finish_means(const struct rows_tile *tile)
{
    double share = 1 / (double)tile->step->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        tile->known[row].at[KNOWN_MEAN_GN] = tile->found[row].at[KNOWN_MEAN_GN] * share;
        tile->known[row].at[KNOWN_MEAN_G] = tile->found[row].at[KNOWN_MEAN_G] * share;
    }
}

const struct rows_pass rms_grad_means = {.run = rms_products, .finish = finish_means};
const struct rows_pass layer_grad_means = {.run = layer_products, .finish = finish_means};

/* ---- The last pass ---- */

struct writing {
    struct grad_row grad;
    char *dx;
    bool stream;
};

INLINE void write_gradient(void *context, struct place at)
{
    const struct writing *writing = context;
    struct block dx = grad_step(&writing->grad, at);
    if (writing->dx)
        store_at(writing->dx, at, dx, writing->stream);
}

INLINE void write_rows(enum dtype dtype, const struct rows_tile *tile, bool centred)
{
    struct writing writing = {grad_begin(tile, centred), .stream = tile->stream};
    for (int64_t row = 0; row < tile->rows; row++) {
        grad_seek(&writing.grad, tile, row);
        grad_recall(&writing.grad, tile, row);
        writing.dx = optional_row_of(&tile->out[GRAD_DX], row);
        /* The usual case in the cache gets a loop of its own, from which all tests fold away. */
        bool writes_all = writing.dx && writing.grad.dgamma && (writing.grad.dbeta || !centred);
        if (dtype != F64 && writes_all && !tile->far) {
            struct writing near = {writing.grad, writing.dx, .stream = false};
            near.grad.x_ahead = 0;
            for_blocks(dtype, tile->columns, write_gradient, &near);
        } else {
            for_blocks(dtype, tile->columns, write_gradient, &writing);
        }
    }
}

INLINE void rms_gradients_as(enum dtype dtype, const struct rows_tile *tile)
{
    write_rows(dtype, tile, false);
}

INLINE void layer_gradients_as(enum dtype dtype, const struct rows_tile *tile)
{
    write_rows(dtype, tile, true);
}

static void rms_gradients(const struct rows_tile *tile) { for_dtype(tile, rms_gradients_as); }
static void layer_gradients(const struct rows_tile *tile) { for_dtype(tile, layer_gradients_as); }

static const struct rows_pass rms_results = {.run = rms_gradients};
static const struct rows_pass layer_results = {.run = layer_gradients};

rows_table rows_norm_grad PER_LANE(rows_norm_grad) = {
    [ROWS_RMS_NORM_GRAD] = {{&rms_grad_means, &rms_results}},
    [ROWS_LAYER_NORM_GRAD] = {{&layer_grad_means, &layer_results}},
};
