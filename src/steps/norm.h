/* Where the layer and RMS norms have their operands in a step of the rows engine. Operations that
 * extend them go on from NORM_INPUTS, NORM_OUTPUTS and so on. */
#pragma once

#include "steps/rows.h"

/* With an addend, what is normalised is x + addend + bias, as it is stored in NORM_SUM. */
enum { NORM_X, NORM_ADDEND, NORM_BIAS, NORM_GAMMA, NORM_BETA, NORM_INPUTS };
/* NORM_SUM may be the same elements as NORM_Y. NORM_WIDE_Y is the RMS norm's y, in fp32. */
enum { NORM_Y, NORM_SUM, NORM_MEAN, NORM_RSTD, NORM_WIDE_Y, NORM_OUTPUTS };

enum { GRAD_X, GRAD_DY, GRAD_MEAN, GRAD_RSTD, GRAD_GAMMA, GRAD_INPUTS };
enum { GRAD_DX, GRAD_DGAMMA, GRAD_DBETA, GRAD_OUTPUTS };
