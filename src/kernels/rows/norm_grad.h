/* The pieces of the norms' gradients, for kernels that store dx in their own way.
 *
 * With n = (x - mean) * rstd and g = dy * gamma, dx = rstd * (g - mean(g) - n * mean(g * n)). The
 * RMS norm is not centred: it lacks both `mean` and mean(g). */
#pragma once

#include "kernels/rows/loops.h"
#include "steps/norm.h"

/* First passes, which leave the two means known. They do nothing if GRAD_DX is absent. */
extern const struct rows_pass rms_grad_means PER_LANE(rms_grad_means);
extern const struct rows_pass layer_grad_means PER_LANE(layer_grad_means);

enum { KNOWN_MEAN_GN, KNOWN_MEAN_G };

struct grad_row {
    bool centred; /* a constant */
    const char *x, *dy, *gamma;
    char *dgamma, *dbeta;
    vreal mean, rstd;
    vreal minus_mean_gn, minus_mean_g;
    uintptr_t x_ahead, dy_ahead; /* the first is 0 for no prefetching */
};

/* Once for each tile; then grad_seek, and in the last pass grad_recall, for each of its rows. */
INLINE struct grad_row grad_begin(const struct rows_tile *tile, bool centred)
{
    return (struct grad_row){
        .centred = centred,
        .gamma = rows_columns(tile, GRAD_GAMMA, 1),
        .dgamma = tile->out[GRAD_DGAMMA].data,
        .dbeta = centred ? tile->out[GRAD_DBETA].data : NULL,
    };
}

INLINE void grad_seek(struct grad_row *grad, const struct rows_tile *tile, int64_t row)
{
    grad->x = row_of(&tile->in[GRAD_X], row);
    grad->dy = row_of(&tile->in[GRAD_DY], row);
    grad->mean = vconst(grad->centred ? load_statistic(&tile->in[GRAD_MEAN], row) : 0);
    grad->rstd = vconst(load_statistic(&tile->in[GRAD_RSTD], row));
}

INLINE void grad_recall(struct grad_row *grad, const struct rows_tile *tile, int64_t row)
{
    grad->minus_mean_gn = vconst(-tile->known[row].at[KNOWN_MEAN_GN]);
    grad->minus_mean_g = vconst(-tile->known[row].at[KNOWN_MEAN_G]);
    grad->x_ahead = tile->far ? row_ahead(&tile->in[GRAD_X], row) : 0;
    grad->dy_ahead = row_ahead(&tile->in[GRAD_DY], row);
}

/* n. Lanes past the row's end may hold anything. */
INLINE struct block grad_normalised(const struct grad_row *grad, struct place at)
{
    struct block x = load_at(grad->x, at);
    if (grad->centred)
        x = (struct block){x.first - grad->mean, x.second - grad->mean};
    return (struct block){x.first * grad->rstd, x.second * grad->rstd};
}

INLINE vreal input_gradient(const struct grad_row *grad, vreal n, vreal dy, vreal gamma)
{
    /* Not fused: g must be rounded as it was for its mean, or a row of equal g would not cancel. */
    vreal g = grad->centred ? dy * gamma + grad->minus_mean_g : dy * gamma;
    return vfma(n, grad->minus_mean_gn, g) * grad->rstd;
}

/* For the last pass: adds one block to dgamma and dbeta, prefetches, and returns dx. */
INLINE struct block grad_step(const struct grad_row *grad, struct place at)
{
    if (grad->x_ahead) {
        prefetch_at(grad->x_ahead, at);
        prefetch_at(grad->dy_ahead, at);
    }
    struct block n = grad_normalised(grad, at);
    struct block dy = load_at(grad->dy, at);
    struct block gamma = load_columns(grad->gamma, at);
    /* The two sums often lie a multiple of 4 KiB apart, where a load waits for an earlier store. */
    struct block dbeta = grad->dbeta ? load_columns(grad->dbeta, at) : (struct block){0};
    if (grad->dgamma) {
        struct block dgamma = load_columns(grad->dgamma, at);
        dgamma.first = vfma(dy.first, n.first, dgamma.first);
        dgamma.second = vfma(dy.second, n.second, dgamma.second);
        store_columns(grad->dgamma, at, dgamma);
    }
    if (grad->dbeta)
        store_columns(grad->dbeta, at,
                      (struct block){dbeta.first + dy.first, dbeta.second + dy.second});
    return (struct block){input_gradient(grad, n.first, dy.first, gamma.first),
                          input_gradient(grad, n.second, dy.second, gamma.second)};
}
