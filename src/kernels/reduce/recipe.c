#include "kernels/reduce/recipe.h"

extern fold_table folds_f32 PER_ISA(folds_f32);
extern fold_table folds_f64 PER_ISA(folds_f64);
extern fold_table folds_u8 PER_ISA(folds_u8);
extern fold_table folds_i8 PER_ISA(folds_i8);
extern fold_table folds_i16 PER_ISA(folds_i16);
extern fold_table folds_i32 PER_ISA(folds_i32);
extern fold_table folds_i64 PER_ISA(folds_i64);

/* ---- Choosing kernels ---- */

static const struct fold_kernel *kernel_for(enum fold fold, enum dtype dtype)
{
    static const struct fold_kernel *const tables[NO_DTYPE] = {
        [BOOL] = folds_u8, [U8] = folds_u8,   [I8] = folds_i8,   [I16] = folds_i16,
        [I32] = folds_i32, [I64] = folds_i64, [F16] = folds_f32, [BF16] = folds_f32,
        [F32] = folds_f32, [F64] = folds_f64, [C64] = folds_f32, [C128] = folds_f64,
    };
    const struct fold_kernel *kernel = tables[dtype] ? &tables[dtype][fold] : NULL;
    if (!kernel || !kernel->function || (dtype_in(dtype, HALVES) && !kernel->reads_halves))
        return NULL;
    return kernel;
}

/* The dtype itself if a kernel reads it, or else a wider one that holds its values. */
static enum dtype readable_dtype(enum fold fold, enum dtype dtype)
{
    if (kernel_for(fold, dtype))
        return dtype;
    if (dtype_in(dtype, ALL_FLOATS))
        return dtype_in(dtype, HALVES) && kernel_for(fold, F32) ? F32 : F64;
    return I64;
}

static enum fold fold_of_norm(double order)
{
    if (isinf(order))
        return order > 0 ? FOLD_MAX_MAGNITUDE : FOLD_MIN_MAGNITUDE;
    if (order == 0)
        return FOLD_NONZEROS;
    if (order == 1)
        return FOLD_MAGNITUDES;
    return order == 2 ? FOLD_SQUARES : FOLD_POWERS;
}

static enum fold first_fold(enum reduce_op op, const struct reduce_attributes *attributes)
{
    bool is_complex = dtype_in(attributes->dtype, COMPLEX);
    switch (op) {
    case REDUCE_NANSUM: return FOLD_NUMBERS;
    case REDUCE_PROD: return is_complex ? FOLD_COMPLEX_PRODUCT : FOLD_PRODUCT;
    case REDUCE_MAX: return FOLD_MAX;
    case REDUCE_MIN:
    case REDUCE_MIN_MAX: return FOLD_MIN;
    case REDUCE_ARGMAX: return FOLD_ARGMAX;
    case REDUCE_ARGMIN: return FOLD_ARGMIN;
    case REDUCE_NORM: return fold_of_norm(attributes->parameter);
    case REDUCE_VAR:
    case REDUCE_STD: return FOLD_SQUARED_DEVIATIONS;
    case REDUCE_LOG_SUM_EXP: return FOLD_EXPONENTIALS;
    default: return is_complex ? FOLD_COMPLEX_SUM : FOLD_SUM;
    }
}

bool recipe_init(struct recipe *r, const struct step *step)
{
    const struct reduce_attributes *attributes = step->attributes;
    enum reduce_op op = (enum reduce_op)step->op;
    *r = (struct recipe){
        .op = op,
        .parameter = attributes->parameter,
        .totals = reduce_totals_per_slice(op),
        .folds = {first_fold(op, attributes), op == REDUCE_MIN_MAX ? FOLD_MAX : FOLD_DEVIATIONS},
        .locates = op == REDUCE_ARGMAX || op == REDUCE_ARGMIN,
        .needs_finish = op == REDUCE_MEAN || op >= REDUCE_NORM,
        .total_dtype = reduce_total_dtype(attributes->dtype),
    };
    r->element_dtype = readable_dtype(r->folds[0], attributes->dtype);
    r->result_dtype = dtype_in(r->element_dtype, HALVES) ? F32 : r->element_dtype;
    if (r->result_dtype == BOOL)
        r->result_dtype = U8; /* so that any byte but 0 counts as true */

    for (int i = 0; i < r->totals - r->locates; i++) {
        const struct fold_kernel *kernel = kernel_for(r->folds[i], r->element_dtype);
        if (!kernel)
            return false;
        r->kernels[i] = kernel->function;
    }
    return true;
}

/* ---- Joining totals ---- */

INLINE bool real_beats(double later, double best, bool greatest)
{
    return !(greatest ? later <= best : later >= best) & (best == best);
}

static void multiply_complex(double *restrict totals, const double *restrict later, int64_t count)
{
    for (int64_t i = 0; i < 2 * count; i += 2) {
        double real = totals[i] * later[i] - totals[i + 1] * later[i + 1];
        totals[i + 1] = totals[i] * later[i + 1] + totals[i + 1] * later[i];
        totals[i] = real;
    }
}

static void join_reals(enum fold fold, double *restrict totals, const double *restrict later,
                       int64_t count)
{
    if (fold == FOLD_MAX || fold == FOLD_MAX_MAGNITUDE) {
        for (int64_t i = 0; i < count; i++)
            totals[i] = real_beats(later[i], totals[i], true) ? later[i] : totals[i];
    } else if (fold == FOLD_MIN || fold == FOLD_MIN_MAGNITUDE) {
        for (int64_t i = 0; i < count; i++)
            totals[i] = real_beats(later[i], totals[i], false) ? later[i] : totals[i];
    } else if (fold == FOLD_PRODUCT) {
        for (int64_t i = 0; i < count; i++)
            totals[i] *= later[i];
    } else if (fold == FOLD_COMPLEX_PRODUCT) {
        multiply_complex(totals, later, count);
    } else {
        count *= fold == FOLD_COMPLEX_SUM ? 2 : 1;
        for (int64_t i = 0; i < count; i++)
            totals[i] += later[i];
    }
}

static void join_integers(enum fold fold, int64_t *restrict totals, const int64_t *restrict later,
                          int64_t count)
{
    if (fold == FOLD_MAX) {
        for (int64_t i = 0; i < count; i++)
            totals[i] = max_i64(totals[i], later[i]);
    } else if (fold == FOLD_MIN) {
        for (int64_t i = 0; i < count; i++)
            totals[i] = min_i64(totals[i], later[i]);
    } else if (fold == FOLD_PRODUCT) {
        for (int64_t i = 0; i < count; i++)
            totals[i] *= later[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            totals[i] += later[i];
    }
}

INLINE void join_located_as(struct totals totals, struct totals later, int64_t count, bool is_real,
                            bool greatest)
{
    int64_t *restrict positions = totals.of[1];
    const int64_t *restrict later_positions = later.of[1];
    for (int64_t i = 0; i < count; i++) {
        bool better;
        if (is_real) {
            double *best = (double *)totals.of[0] + i;
            double value = ((const double *)later.of[0])[i];
            better = real_beats(value, *best, greatest);
            *best = better ? value : *best;
        } else {
            int64_t *best = (int64_t *)totals.of[0] + i;
            int64_t value = ((const int64_t *)later.of[0])[i];
            better = greatest ? value > *best : value < *best;
            *best = better ? value : *best;
        }
        int64_t position = later_positions[i];
        positions[i] = better ? position : positions[i];
    }
}

static void join_located(const struct recipe *r, struct totals totals, struct totals later,
                         int64_t count)
{
    if (r->total_dtype == F64 && r->op == REDUCE_ARGMAX)
        join_located_as(totals, later, count, true, true);
    else if (r->total_dtype == F64)
        join_located_as(totals, later, count, true, false);
    else if (r->op == REDUCE_ARGMAX)
        join_located_as(totals, later, count, false, true);
    else
        join_located_as(totals, later, count, false, false);
}

void recipe_join(const struct recipe *r, struct totals totals, struct totals later, int64_t count)
{
    if (r->locates) {
        join_located(r, totals, later, count);
        return;
    }
    for (int i = 0; i < r->totals; i++) {
        if (r->total_dtype == I64)
            join_integers(r->folds[i], totals.of[i], later.of[i], count);
        else
            join_reals(r->folds[i], totals.of[i], later.of[i], count);
    }
}

/* ---- Finishing ---- */

static void divide(double *values, double divisor, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[i] /= divisor;
}

static void take_square_roots(double *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = sqrt(values[i]);
}

/* Moves the sums of deviations and of their squares from the centre to the mean. */
static void finish_variances(const struct recipe *r, double *restrict squares,
                             double *restrict deviations, const double *restrict centres,
                             int64_t count)
{
    double length = (double)r->length;
    double divisor = r->parameter;
    for (int64_t i = 0; i < count; i++) {
        double shift = deviations[i] / length;
        double centred = squares[i] - deviations[i] * shift;
        squares[i] = (centred < 0 ? 0 : centred) / divisor;
        deviations[i] = centres[i] + shift;
    }
}

static void finish_log_sums(const struct recipe *r, double *sums, const void *centres,
                            int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] = log(sums[i]) + (r->result_dtype == F32 ? ((const float *)centres)[i]
                                                         : ((const double *)centres)[i]);
}

void recipe_finish(const struct recipe *r, struct totals totals, const void *centres, int64_t count)
{
    double *values = totals.of[0];
    if (r->op == REDUCE_MEAN) {
        divide(values, (double)r->length, r->total_dtype == C128 ? 2 * count : count);
    } else if (r->folds[0] == FOLD_SQUARES) {
        take_square_roots(values, count);
    } else if (r->folds[0] == FOLD_POWERS) {
        for (int64_t i = 0; i < count; i++)
            values[i] = pow(values[i], 1 / r->parameter);
    } else if (r->op == REDUCE_LOG_SUM_EXP) {
        finish_log_sums(r, values, centres, count);
    } else if (r->op == REDUCE_VAR || r->op == REDUCE_STD) {
        finish_variances(r, values, totals.of[1], centres, count);
        if (r->op == REDUCE_STD)
            take_square_roots(values, count);
    }
}
