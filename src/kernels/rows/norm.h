/* The pieces of the layer and RMS norms, for kernels that store their results in their own way. */
#pragma once

#include "kernels/rows/loops.h"
#include "steps/norm.h"

/* First passes. They write NORM_SUM if there is an addend, and the statistics that are present. */
extern const struct rows_pass rms_statistics PER_LANE(rms_statistics);
extern const struct rows_pass layer_statistics PER_LANE(layer_statistics);

/* What they leave known. The mean is a `real` and a remainder. Later passes may use the rest. */
enum { KNOWN_RSTD, KNOWN_MEAN, KNOWN_MEAN_REST, NORM_KNOWN };

/* The rows that are normalised, where passes after the first find them. */
INLINE const struct rows_operand *norm_source(const struct rows_tile *tile)
{
    if (!tile->in[NORM_ADDEND].data)
        return &tile->in[NORM_X];
    return tile->spare.data ? &tile->spare : &tile->out[NORM_SUM];
}

struct norm_row {
    const char *x;
    const char *gamma, *beta;
    vreal mean, rstd, correction;
    uintptr_t x_ahead, addend_ahead; /* 0 for no prefetching */
};

/* Once for each tile; then norm_seek for each of its rows. */
INLINE struct norm_row norm_begin(const struct rows_tile *tile, bool with_beta)
{
    return (struct norm_row){
        .gamma = rows_columns(tile, NORM_GAMMA, 1),
        .beta = with_beta ? rows_columns(tile, NORM_BETA, -0.0) : NULL,
    };
}

INLINE void norm_seek(struct norm_row *norm, const struct rows_tile *tile, int64_t row)
{
    const double *known = tile->known[row].at;
    norm->x = row_of(norm_source(tile), row);
    norm->mean = vconst(known[KNOWN_MEAN]);
    norm->rstd = vconst(known[KNOWN_RSTD]);
    norm->correction = vconst(-known[KNOWN_MEAN_REST] * known[KNOWN_RSTD]);
    norm->x_ahead = tile->far ? row_ahead(&tile->in[NORM_X], row) : 0;
    norm->addend_ahead = row_ahead(&tile->in[NORM_ADDEND], row);
}

/* For one later pass to call, so that the next tile's first pass does not wait for memory. */
INLINE void norm_prefetch(const struct norm_row *norm, struct place at)
{
    if (!norm->x_ahead)
        return;
    prefetch_at(norm->x_ahead, at);
    if (norm->addend_ahead)
        prefetch_at(norm->addend_ahead, at);
}

/* x * rstd * gamma. In this and the next, lanes past the row's end may hold anything. */
INLINE struct block rms_normalised(const struct norm_row *norm, struct place at)
{
    struct block x = load_at(norm->x, at);
    struct block gamma = load_columns(norm->gamma, at);
    return (struct block){x.first * norm->rstd * gamma.first, x.second * norm->rstd * gamma.second};
}

/* (x - mean) * rstd * gamma + beta */
INLINE struct block layer_normalised(const struct norm_row *norm, struct place at)
{
    struct block x = load_at(norm->x, at);
    struct block gamma = load_columns(norm->gamma, at);
    struct block beta = load_columns(norm->beta, at);
    vreal first = vfma(x.first - norm->mean, norm->rstd, norm->correction);
    vreal second = vfma(x.second - norm->mean, norm->rstd, norm->correction);
    return (struct block){vfma(first, gamma.first, beta.first),
                          vfma(second, gamma.second, beta.second)};
}
