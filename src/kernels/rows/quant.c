/* Lanes: f32 */
/* The quantising norms: the plain norms' statistics, and then the quantising stage.
 *
 * Codes are made from values in their natural order, so these passes do not load in blocks. */
#include "kernels/quant/codec.h"
#include "kernels/quant/stage.h"
#include "kernels/rows/columns.h"
#include "kernels/rows/norm.h"
#include "kernels/rows/norm_grad.h"
#include "steps/norm_quant.h"

_Static_assert(ROWS_SEGMENT_BYTES == QUANT_PIECE * sizeof(float), "a segment is a piece");

/* ---- Operands ---- */

static const struct norm_quant_options *options_of(const struct rows_tile *tile)
{
    return tile->step->options;
}

static bool has_branch(const struct rows_tile *tile, int branch)
{
    return tile->columns > 0 && tile->out[branch_codes(branch)].data;
}

/* Folded columns are dense and padded as they are, and need no staging. */
static const float *folded(const struct rows_tile *tile, int slot)
{
    const float *columns = (const float *)tile->stage->bound->in[slot];
    return columns ? columns + tile->column : NULL;
}

static struct codes codes_of(const struct rows_tile *tile, int branch, int64_t row)
{
    enum dtype format = options_of(tile)->rules[branch].format;
    /* The engine has found the tile's first column only if a code is a byte. */
    return codes_at(format, row_of(&tile->out[branch_codes(branch)], row),
                    dtype_bits(format) == 8 ? 0 : tile->column);
}

/* ---- A branch's values ---- */

/* How much of (x - mean) * rstd * multiplier + addend is needed. */
enum terms { PRODUCT_ONLY, WITH_ADDEND, WITH_MEAN };

struct branch_row {
    enum dtype dtype; /* a constant, as is the next */
    enum terms terms;
    struct norm_row norm;
    const float *multipliers, *addends;
    int64_t columns;
    int64_t whole;    /* columns in whole groups */
    const char *rest; /* the others, followed by zeros, after copy_rest */
};

INLINE struct branch_row seek_branch(enum dtype dtype, enum terms terms,
                                     const struct rows_tile *tile, int branch, int64_t row)
{
    struct branch_row b = {.dtype = dtype,
                           .terms = terms,
                           .multipliers = folded(tile, BRANCH_MULTIPLIERS + branch),
                           .addends = folded(tile, BRANCH_ADDENDS + branch),
                           .columns = tile->columns,
                           .whole = tile->columns & -CODE_GROUP};
    norm_seek(&b.norm, tile, row);
    return b;
}

/* False if there is none. */
INLINE bool copy_rest(struct branch_row *b, char rest[static CODE_GROUP * sizeof(float)])
{
    int64_t size = dtype_size(b->dtype);
    int64_t bytes = (b->columns - b->whole) * size;
    if (bytes == 0)
        return false;
    const char *from = b->norm.x + b->whole * size;
    UNROLL
    for (int64_t at = 0; at < CODE_GROUP * size; at += VBYTES) {
        int part = (int)min_i64(bytes - at, VBYTES);
        vstore_bytes(rest + at, part > 0 ? vload_part(from + at, part) : (vi8){0});
    }
    b->rest = rest;
    return true;
}

INLINE vf32 branch_value(const struct branch_row *b, const char *from, int64_t group, int lane)
{
    if (lane == 0)
        norm_prefetch(&b->norm, (struct place){.dtype = b->dtype, .column = group});
    vf32 x = vload(b->dtype, from, lane);
    vf32 n = b->terms == WITH_MEAN ? vfma(x - b->norm.mean, b->norm.rstd, b->norm.correction)
                                   : x * b->norm.rstd;
    vf32 multiplier = vload(F32, b->multipliers, group + lane);
    if (b->terms == PRODUCT_ONLY)
        return n * multiplier;
    return vfma(n, multiplier, vload(F32, b->addends, group + lane));
}

INLINE vf32 whole_value(const void *source, int64_t group, int lane)
{
    const struct branch_row *b = source;
    return branch_value(b, b->norm.x + group * dtype_size(b->dtype), group, lane);
}

/* Past the row's end, the multipliers make it zero. */
INLINE vf32 rest_value(const void *source, int64_t group, int lane)
{
    const struct branch_row *b = source;
    return branch_value(b, b->rest, group, lane);
}

/* Where a row's values go. Peaks are the largest magnitude_bits in each lane. */
struct computed {
    float *values;
    bool by_blocks; /* a constant: whether there are peaks for each MX_BLOCK, or for the row */
    vi32 *peaks;
};

/* Returns the peaks so far. */
INLINE vi32 compute_group(struct computed to, source_function *value_at, const struct branch_row *b,
                          int64_t group, vi32 peaks)
{
    enum { SPAN = (int)CODE_GROUP < MX_BLOCK ? CODE_GROUP : MX_BLOCK };
    UNROLL
    for (int lane = 0; lane < CODE_GROUP; lane += VL) {
        vf32 value = value_at(b, group, lane);
        vstore(F32, to.values, group + lane, value);
        bool begins_block =
            lane % MX_BLOCK == 0 && (SPAN == (int)MX_BLOCK || group % MX_BLOCK == 0);
        peaks = to.by_blocks && begins_block ? magnitude_bits(value)
                                             : vmax_i32(peaks, magnitude_bits(value));
        if (to.by_blocks && (lane + VL) % SPAN == 0)
            to.peaks[(uint64_t)group / MX_BLOCK + lane / MX_BLOCK] = peaks;
    }
    return peaks;
}

INLINE void compute_as(enum dtype dtype, enum terms terms, struct computed to,
                       const struct rows_tile *tile, int branch, int64_t row)
{
    char rest[CODE_GROUP * sizeof(float)];
    struct branch_row b = seek_branch(dtype, terms, tile, branch, row);
    vi32 peaks = {0};
    for (int64_t group = 0; group < b.whole; group += CODE_GROUP)
        peaks = compute_group(to, whole_value, &b, group, peaks);
    if (copy_rest(&b, rest))
        peaks = compute_group(to, rest_value, &b, b.whole, peaks);
    if (!to.by_blocks)
        *to.peaks = peaks;
}

INLINE void compute_terms(enum dtype dtype, struct computed to, const struct rows_tile *tile,
                          int branch, int64_t row)
{
    /* A layer norm always has addends, and an RMS norm knows its mean to be 0. */
    if (folded(tile, BRANCH_ADDENDS + branch))
        compute_as(dtype, WITH_MEAN, to, tile, branch, row);
    else
        compute_as(dtype, PRODUCT_ONLY, to, tile, branch, row);
}

INLINE void compute_values(struct computed to, const struct rows_tile *tile, int branch,
                           int64_t row)
{
    switch (tile->step->dtype) {
    case F32: compute_terms(F32, to, tile, branch, row); break;
    case F16: compute_terms(F16, to, tile, branch, row); break;
    default: compute_terms(BF16, to, tile, branch, row); break;
    }
}

/* ---- Static scales: straight from x to the codes ---- */

INLINE void encode_rows(enum dtype dtype, enum terms terms, enum code_kind kind,
                        const struct rows_tile *tile, int branch)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        char rest[CODE_GROUP * sizeof(float)];
        struct branch_row b = seek_branch(dtype, terms, tile, branch, row);
        struct codes codes = codes_of(tile, branch, row);
        encode_groups(codes, kind, ANY_VALUE, whole_value, &b, b.columns);
        if (copy_rest(&b, rest))
            encode_rest(codes, kind, ANY_VALUE, rest_value, &b, b.columns);
    }
}

INLINE void encode_branches(enum dtype dtype, enum terms terms, const struct rows_tile *tile)
{
    for (int branch = 0; branch < BRANCHES; branch++) {
        if (!has_branch(tile, branch))
            continue;
        if (is_integer(options_of(tile)->rules[branch].format))
            encode_rows(dtype, terms, SIGNED_CODES, tile, branch);
        else
            encode_rows(dtype, terms, FLOAT_CODES, tile, branch);
    }
}

INLINE void encode_rms_as(enum dtype dtype, const struct rows_tile *tile)
{
    encode_branches(dtype, WITH_ADDEND, tile);
}

INLINE void encode_layer_as(enum dtype dtype, const struct rows_tile *tile)
{
    encode_branches(dtype, WITH_MEAN, tile);
}

static void encode_rms(const struct rows_tile *tile) { for_dtype(tile, encode_rms_as); }
static void encode_layer(const struct rows_tile *tile) { for_dtype(tile, encode_layer_as); }

/* ---- Dynamic scales ---- */

/* Such a row is encoded as soon as it is measured. A longer one is computed again. */
static bool is_one_piece(const struct rows_tile *tile)
{
    return tile->step->columns <= QUANT_PIECE;
}

static float compute_peak(float *values, const struct rows_tile *tile, int branch, int64_t row)
{
    vi32 peaks;
    compute_values((struct computed){values, false, &peaks}, tile, branch, row);
    return extremes_of_peaks(peaks).high;
}

static float scale_for(const struct rows_tile *tile, int branch, double peak)
{
    struct extremes extremes = {(float)-peak, (float)peak};
    return choose_scaling(&options_of(tile)->rules[branch], extremes).scale;
}

static void emit(const struct rows_tile *tile, int branch, int64_t row, float scale, float *values)
{
    quantise_piece(&options_of(tile)->rules[branch], (struct scaling){scale, -0.0F},
                   codes_of(tile, branch, row), values, tile->columns);
}

static void find_peaks(const struct rows_tile *tile)
{
    alignas(CACHE_LINE) float values[QUANT_PIECE];
    /* Short rows are taken several at a time, so that their divisions overlap. */
    int64_t length = max_i64(quant_padded(tile->columns), 1);
    int64_t batch = max_i64(QUANT_PIECE / 2 / length, 1);
    memset(tile->found, 0, (size_t)tile->rows * sizeof *tile->found);
    for (int branch = 0; branch < BRANCHES; branch++) {
        for (int64_t first = 0; has_branch(tile, branch) && first < tile->rows; first += batch) {
            int64_t count = min_i64(batch, tile->rows - first);
            float scales[ROWS_MAX_TILE];
            for (int64_t i = 0; i < count; i++) {
                float peak = compute_peak(values + i * length, tile, branch, first + i);
                tile->found[first + i].at[branch] = peak;
                scales[i] = scale_for(tile, branch, peak);
            }
            for (int64_t i = 0; is_one_piece(tile) && i < count; i++)
                emit(tile, branch, first + i, scales[i], values + i * length);
        }
    }
}

static void merge_peaks(struct row_facts *total, const struct row_facts *next)
{
    for (int branch = 0; branch < BRANCHES; branch++)
        if (next->at[branch] > total->at[branch] || isnan(next->at[branch]))
            total->at[branch] = next->at[branch];
}

static void store_scales(const struct rows_tile *tile)
{
    for (int branch = 0; branch < BRANCHES; branch++) {
        const struct rows_operand *scales = &tile->out[BRANCH_SCALES + branch];
        for (int64_t row = 0; scales->data && row < tile->rows; row++)
            store_statistic(scales, row, scale_for(tile, branch, tile->found[row].at[branch]));
    }
}

static void encode_long_rows(const struct rows_tile *tile)
{
    alignas(CACHE_LINE) float values[QUANT_PIECE];
    for (int branch = 0; !is_one_piece(tile) && branch < BRANCHES; branch++) {
        for (int64_t row = 0; has_branch(tile, branch) && row < tile->rows; row++) {
            compute_peak(values, tile, branch, row);
            emit(tile, branch, row, load_statistic(&tile->out[BRANCH_SCALES + branch], row),
                 values);
        }
    }
}

/* ---- Microscaling ---- */

static void encode_mx(const struct rows_tile *tile)
{
    struct mx_piece piece;
    for (int64_t row = 0; has_branch(tile, 0) && row < tile->rows; row++) {
        compute_values((struct computed){piece.values, true, piece.peaks}, tile, 0, row);
        char *scales = row_of(&tile->out[BRANCH_SCALES], row) + tile->column / MX_BLOCK;
        quantise_mx_piece(&options_of(tile)->mx, codes_of(tile, 0, row), scales, &piece,
                          tile->columns);
    }
}

/* ---- The gradient ---- */

/* One block's dx, in its natural order. */
INLINE struct block ordered_dx(const struct grad_row *grad, struct place at)
{
    struct block dx = grad_step(grad, at);
    return at.dtype == BF16 ? zip_block(dx) : dx;
}

/* Straight from the gradient to the codes, for columns in whole groups. */
INLINE void encode_dx_groups(enum dtype dtype, const struct grad_row *grad, char *codes,
                             const struct rows_tile *tile, int64_t columns)
{
    const float *multipliers = folded(tile, BRANCH_MULTIPLIERS);
    const float *addends = folded(tile, BRANCH_ADDENDS);
    for (int64_t group = 0; group < columns; group += CODE_GROUP) {
        struct block low = ordered_dx(grad, (struct place){dtype, group, BLOCK_LANES, 0});
        struct block high =
            ordered_dx(grad, (struct place){dtype, group + BLOCK_LANES, BLOCK_LANES, 1});
        vf32 four[4] = {low.first, low.second, high.first, high.second};
        UNROLL
        for (int i = 0; i < 4; i++)
            four[i] = vfma(four[i], vload(F32, multipliers + group, i * VL),
                           vload(F32, addends + group, i * VL));
        vstore_bytes(codes + group, integer_codes(four, SIGNED_CODES, ANY_VALUE));
    }
}

/* Columns from `first` on, by way of a buffer. */
struct staged_dx {
    struct grad_row grad;
    int64_t first;
    float *dx;
};

INLINE void stage_dx(void *context, struct place at)
{
    const struct staged_dx *staged = context;
    at.column += staged->first;
    store_block(F32, (char *)staged->dx, at.column, ordered_dx(&staged->grad, at), false);
}

INLINE void encode_dx_as(enum dtype dtype, const struct rows_tile *tile)
{
    alignas(CACHE_LINE) float dx[QUANT_PIECE];
    struct grad_row grad = grad_begin(tile, false);
    if (!has_branch(tile, 0))
        return;
    int64_t whole = options_of(tile)->rules[0].format == I8 ? tile->columns & -CODE_GROUP : 0;
    int64_t rest = tile->columns - whole;
    memset(dx + quant_padded(tile->columns) - QUANT_PADDING, 0, QUANT_PADDING * sizeof *dx);
    for (int64_t row = 0; row < tile->rows; row++) {
        grad_seek(&grad, tile, row);
        grad_recall(&grad, tile, row);
        struct codes codes = codes_of(tile, 0, row);
        encode_dx_groups(dtype, &grad, codes.to, tile, whole);
        if (rest == 0)
            continue;
        for_blocks(dtype, rest, stage_dx, &(struct staged_dx){grad, whole, dx});
        encode_products(codes_at(codes.format, codes.to, whole), dx + whole, rest,
                        folded(tile, BRANCH_MULTIPLIERS) + whole,
                        folded(tile, BRANCH_ADDENDS) + whole);
    }
}

static void encode_dx(const struct rows_tile *tile) { for_dtype(tile, encode_dx_as); }

static const struct rows_pass rms_codes = {.run = encode_rms};
static const struct rows_pass layer_codes = {.run = encode_layer};
static const struct rows_pass peaks = {find_peaks, store_scales, merge_peaks};
static const struct rows_pass long_row_codes = {.run = encode_long_rows};
static const struct rows_pass mx_codes = {.run = encode_mx};
static const struct rows_pass dx_codes = {.run = encode_dx};

rows_table rows_quant PER_LANE(rows_quant) = {
    [ROWS_RMS_STATIC_QUANT] = {{&rms_statistics, &rms_codes}},
    [ROWS_RMS_DYNAMIC_QUANT] = {{&rms_statistics, &peaks, &long_row_codes}},
    [ROWS_RMS_MX_QUANT] = {{&rms_statistics, &mx_codes}},
    [ROWS_LAYER_STATIC_QUANT] = {{&layer_statistics, &layer_codes}},
    [ROWS_LAYER_DYNAMIC_QUANT] = {{&layer_statistics, &peaks, &long_row_codes}},
    [ROWS_RMS_GRAD_QUANT] = {{&rms_grad_means, &dx_codes}},
};
