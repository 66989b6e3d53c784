/* The loss engine's steps. */
#pragma once

#include "steps/step.h"

enum loss_op {
    /* Functions of x and a target, element by element; and their derivatives by x. */
    LOSS_SQUARED,
    LOSS_SQUARED_GRAD,
    LOSS_ABSOLUTE,
    LOSS_ABSOLUTE_GRAD,
    LOSS_SMOOTH,
    LOSS_SMOOTH_GRAD,
    LOSS_SOFT_MARGIN,
    LOSS_SOFT_MARGIN_GRAD,
    LOSS_BINARY,
    LOSS_BINARY_GRAD,
    LOSS_LOGITS,
    LOSS_LOGITS_GRAD,
    LOSS_DIVERGENCE,
    LOSS_DIVERGENCE_GRAD,
    LOSS_DIVERGENCE_TARGET_GRAD,
    LOSS_LOG_DIVERGENCE, /* the target is a logarithm too */
    LOSS_LOG_DIVERGENCE_GRAD,
    LOSS_LOG_DIVERGENCE_TARGET_GRAD,
    LOSS_POINTWISE_COUNT,

    LOSS_NLL = LOSS_POINTWISE_COUNT,
    LOSS_NLL_GRAD,
    LOSS_MULTILABEL,
    LOSS_CTC,
    LOSS_CTC_GRAD,
};

/* As the interface numbers them. */
enum loss_reduction { REDUCTION_NONE, REDUCTION_MEAN, REDUCTION_SUM };

/* The first inputs of every step. Its result is out[0]. */
enum { LOSS_X, LOSS_TARGET, LOSS_GRADIENT, LOSS_WEIGHT, LOSS_OWN_INPUTS };

/* ---- Pointwise: function(x, target) * gradient * weight / divisor ----
 *
 * Each input is dense with `count` elements, or has one; an absent one is 1. They may have any real
 * dtypes. The result is dense, or is the sum. */

enum { LOSS_POSITIVE_WEIGHT = LOSS_OWN_INPUTS, POINTWISE_INPUTS };

struct pointwise_attributes {
    enum dtype dtype; /* computed in: F32 or F64 */
    int64_t count;
    bool sums;
    double divisor;
    double beta;
};

/* ---- Negative log likelihood ----
 *
 * x, or the gradient's result, is [N, C, H, W] with any strides; the gradient's step writes only
 * where the targets point. The targets are dense int64. The weights have any stride. The gradient
 * and the losses are dense, or have one element. */

enum { NLL_TOTAL_WEIGHT = LOSS_OWN_INPUTS }; /* an input of the gradient's step */
enum { NLL_TOTAL_WEIGHT_OUT = 1 };

struct nll_attributes {
    enum loss_reduction reduction;
    int64_t ignored;
};

/* ---- Multilabel margin ----
 *
 * All is dense: x is [N, C] of F32 or F64, the targets int64, the losses [N] of F64, and the marks
 * of the targets bool. */

enum { MULTILABEL_MARKS = 1 };

/* ---- Connectionist temporal classification ----
 *
 * All is dense, and F32 or F64 but for the int64 targets. x is [T, N, C]. The forward step writes
 * the losses [N] and the logarithms of the forward variables [N, T, states or more], which the
 * gradient's step takes as inputs. */

enum { CTC_LOSSES = LOSS_OWN_INPUTS, CTC_ALPHAS };
enum { CTC_ALPHAS_OUT = 1 };
enum { CTC_LONGEST_TARGET = 1 << 16 };

struct ctc_sequence {
    int64_t frames, labels;
    int64_t first_label; /* among all the targets */
};

struct ctc_attributes {
    int64_t blank;
    bool zero_infinity;
    struct ctc_sequence sequences[];
};
