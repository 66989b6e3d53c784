#include "ops/attention/problem.h"

#include "ops/other/sequence.h"

/* Further than any key is from any query. */
#define FAR ((int64_t)1 << 40)

/* The compressed masks that stand for a pattern. */
enum { PATTERN_SIDE = 2048, PREFIX_PATTERN_ROWS = 3072 };

bool plan_sequences(struct plan *p, struct attention *a, int64_t count, int64_t query_length,
                    int64_t key_length)
{
    expect_range(p, "the batch size", count, 0, 1 << 24);
    expect_range(p, "the number of queries", query_length, 0, INT32_MAX / 2);
    expect_range(p, "the number of keys", key_length, 0, INT32_MAX / 2);
    if (plan_ok(p))
        a->attributes = plan_alloc(p, sizeof *a->attributes +
                                          (size_t)count * sizeof(struct attention_sequence));
    if (!plan_ok(p))
        return false;
    *a->attributes =
        (struct attention_attributes){.bias_scale = 1, .kept_scale = 1, .count = count};
    for (int64_t i = 0; i < count; i++)
        a->attributes->sequences[i] = (struct attention_sequence){
            .query_length = query_length, .key_length = key_length, .lowest = -FAR, .highest = FAR};
    return true;
}

/* ---- Lengths ---- */

static int64_t *length_of(struct attention_sequence *s, enum side side)
{
    return side == QUERIES ? &s->query_length : &s->key_length;
}

static bool expect_item(struct plan *p, const int_list *list, int64_t index, int64_t low,
                        int64_t high)
{
    int64_t item = list->items[index];
    return (item >= low && item <= high) ||
           plan_refuse(p, "%s[%ld] is %ld, but must be from %ld to %ld", list->name, index, item,
                       low, high);
}

void set_lengths(struct plan *p, struct attention *a, enum side side, const int_list *lengths)
{
    int64_t count = a->attributes->count;
    if (!lengths ||
        (lengths->count != 1 && lengths->count < count && !expect_count(p, lengths, count)))
        return;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = lengths->count == 1 ? 0 : i;
        int64_t *length = length_of(&a->attributes->sequences[i], side);
        if (expect_item(p, lengths, index, 0, *length))
            *length = lengths->items[index];
    }
}

void set_ends(struct plan *p, struct attention *a, enum side side, const int_list *ends)
{
    if (!expect_count(p, ends, a->attributes->count))
        return;
    int used = ends->count;
    while (used > 0 && ends->items[used - 1] == 0)
        used--;

    int64_t start = 0;
    for (int i = 0; i < ends->count; i++) {
        struct attention_sequence *s = &a->attributes->sequences[i];
        if (i < used && !expect_item(p, ends, i, start, *length_of(s, side)))
            return;
        *(side == QUERIES ? &s->query_start : &s->key_start) = start;
        *length_of(s, side) = i < used ? ends->items[i] - start : 0;
        start += *length_of(s, side);
    }
}

int64_t count_scores(struct attention *a)
{
    double scores = 0; /* cannot overflow, and is exact for any tensor that there is memory for */
    for (int64_t i = 0; i < a->attributes->count; i++) {
        struct attention_sequence *s = &a->attributes->sequences[i];
        s->first_score = (int64_t)scores;
        scores +=
            (double)a->in[ATTENTION_QUERY]->shape[HEAD] * (double)(s->query_length * s->key_length);
        scores = scores < 0x1p53 ? scores : 0x1p53;
    }
    return (int64_t)scores;
}

/* ---- Biases and masks ---- */

/* What a bias or a mask must cover. */
static struct extents score_extents(const struct attention *a)
{
    struct extents scores = {{a->attributes->count, a->in[ATTENTION_QUERY]->shape[HEAD], 0, 0}};
    for (int64_t i = 0; i < a->attributes->count; i++) {
        const struct attention_sequence *s = &a->attributes->sequences[i];
        scores.of[POSITION] = max_i64(scores.of[POSITION], s->query_length);
        scores.of[ELEMENT] = max_i64(scores.of[ELEMENT], s->key_length);
    }
    if (a->in[ATTENTION_QUERY_PADDING])
        scores.of[POSITION] = a->in[ATTENTION_QUERY]->shape[POSITION];
    if (a->in[ATTENTION_KEY_PADDING])
        scores.of[ELEMENT] = a->in[ATTENTION_KEY]->shape[POSITION];
    return scores;
}

/* Rank 3 lacks the heads. Rank 2 lacks the batch too, unless there is only one query. */
static const view *as_scores(struct plan *p, const struct attention *a, const view *given)
{
    if (!given || !expect_rank(p, given, 2, CANONICAL_RANK))
        return NULL;
    struct extents scores = score_extents(a);
    const view *v = given;
    if (v->rank == 2) {
        bool by_batch =
            a->in[ATTENTION_QUERY]->shape[POSITION] == 1 && v->shape[0] == scores.of[BATCH];
        v = plan_unsqueeze(p, v, by_batch ? 1 : 0);
    }
    if (v->rank == 3)
        v = plan_unsqueeze(p, v, HEAD);

    for (int dim = 0; dim < CANONICAL_RANK; dim++) {
        bool has_room = a->roomy && dim >= POSITION && v->shape[dim] > scores.of[dim];
        if (v->shape[dim] != 1 && v->shape[dim] != scores.of[dim] && !has_room)
            plan_refuse(p, "%s is %s, but the scores are %s", v->name, shape_text(given).chars,
                        text_of_ints(scores.of, CANONICAL_RANK).chars);
    }
    return v;
}

void set_bias(struct plan *p, struct attention *a, const view *bias, int64_t type)
{
    bias = unless_empty(bias);
    if (!expect_range(p, "pseType", type, 0, PSE_ROOTED_SLOPES) || !bias)
        return;
    if (type >= PSE_SLOPES)
        plan_refuse(p, "pseType is %ld, which is not implemented for this operator", type);
    expect_dtype_in(p, bias, FLOATS);
    a->attributes->bias_scale = type == PSE_BEFORE_SCALE ? a->attributes->scale : 1;
    if (bias->rank == 1 && a->attributes->packed) {
        expect_shape(p, bias, (int64_t[]){count_scores(a)}, 1);
        a->in[ATTENTION_BIAS] = bias;
    } else if (expect_rank(p, bias, CANONICAL_RANK, CANONICAL_RANK)) {
        a->in[ATTENTION_BIAS] = as_scores(p, a, bias);
    }
}

/* A dense [B, N, 1, 2S - 1] as [B, N, S, S], with one element all along each diagonal. */
static const view *plan_diagonals(struct plan *p, const view *table)
{
    int64_t side = (table->shape[ELEMENT] + 1) / 2;
    view matrix = *table;
    matrix.offset += (side - 1) * (int64_t)dtype_size(table->dtype);
    matrix.shape[POSITION] = matrix.shape[ELEMENT] = side;
    matrix.strides[POSITION] = -matrix.strides[ELEMENT];
    return plan_expand(p, &matrix, matrix.shape, CANONICAL_RANK);
}

void set_slopes(struct plan *p, struct attention *a, const view *slopes, int64_t type,
                int64_t shift)
{
    struct extents scores = score_extents(a);
    if (!expect_dtype_in(p, slopes, FLOATS) || !expect_rank(p, slopes, 1, 2) ||
        !expect_shape(p, slopes, scores.of + 2 - slopes->rank, slopes->rank))
        return;
    /* No open source says which diagonal has distance 0 otherwise. */
    for (int64_t i = 0; i < a->attributes->count; i++) {
        const struct attention_sequence *s = &a->attributes->sequences[i];
        if (s->query_length != s->key_length)
            plan_refuse(p, "pseType %ld is not implemented for %ld queries with %ld keys", type,
                        s->query_length, s->key_length);
    }

    int64_t side = max_i64(1, scores.of[POSITION]);
    int64_t shape[] = {slopes->rank == 2 ? scores.of[BATCH] : 1, scores.of[HEAD], 1, 2 * side - 1};
    a->has_slopes = true;
    a->attributes->slope_shift = shift;
    a->attributes->rooted_distances = type == PSE_ROOTED_SLOPES;
    const view *closeness = plan_temp(p, F64, &shape[ELEMENT], 1);
    plan_range(p, plan_integer(p, 1 - side - shift), plan_integer(p, side - shift),
               plan_integer(p, 1), false, closeness);
    plan_map_step(p, MAP_ABS, F64, closeness, VIEWS(closeness));
    if (type == PSE_ROOTED_SLOPES)
        plan_map_step(p, MAP_SQRT, F64, closeness, VIEWS(closeness));
    plan_map_step(p, MAP_NEG, F64, closeness, VIEWS(closeness));
    const view *table = plan_temp(p, F32, shape, CANONICAL_RANK);
    slopes = plan_reshape(p, slopes, with_width(extents_of(table), 1).of, CANONICAL_RANK);
    plan_map_step(p, MAP_MUL, F64, table, VIEWS(closeness, slopes));
    a->in[ATTENTION_BIAS] = plan_diagonals(p, table);
}

void set_sink(struct plan *p, struct attention *a, const view *sink)
{
    sink = unless_empty(sink);
    int64_t heads = a->in[ATTENTION_QUERY]->shape[HEAD];
    if (sink && expect_dtype_in(p, sink, FLOATS) && expect_shape(p, sink, &heads, 1))
        a->in[ATTENTION_SINK] = plan_reshape(p, plan_dense_as(p, sink, F32),
                                             (int64_t[]){1, heads, 1, 1}, CANONICAL_RANK);
}

/* ---- Sparse modes ---- */

static void set_band(struct attention_sequence *s, int64_t diagonal, int64_t before, int64_t after)
{
    s->lowest = diagonal - max_i64(-FAR, min_i64(before, FAR));
    s->highest = diagonal + max_i64(-FAR, min_i64(after, FAR));
}

/* Modes 7 and 8 serve a long sequence that is cut across devices: its piece has the band. */
static int64_t banded_sequence(const struct attention_attributes *attributes, int64_t mode)
{
    int64_t found = -1;
    for (int64_t i = 0; i < attributes->count; i++)
        if (attributes->sequences[i].query_length > 0 && (mode == SPARSE_BAND_LAST || found < 0))
            found = i;
    return mode >= SPARSE_BAND_LAST ? found : -1;
}

/* Returns whether the pattern hides anything. */
static bool set_pattern(struct plan *p, struct attention *a, const struct sparsity *sparsity)
{
    int64_t mode = sparsity->mode;
    int64_t banded = banded_sequence(a->attributes, mode);
    bool from_top = mode == SPARSE_CAUSAL_FROM_TOP || mode == SPARSE_BAND_FIRST;
    bool hides = false;
    for (int64_t i = 0; i < a->attributes->count; i++) {
        struct attention_sequence *s = &a->attributes->sequences[i];
        int64_t bottom = s->key_length - s->query_length;
        if (mode == SPARSE_BAND || i == banded)
            set_band(s, bottom, sparsity->before, sparsity->after);
        else
            set_band(s, from_top ? 0 : bottom, FAR, 0);
        if (sparsity->prefix && expect_item(p, sparsity->prefix, i, 0, s->key_length))
            s->prefix = sparsity->prefix->items[i];
        bool sees_all =
            s->lowest <= 1 - s->query_length && max_i64(s->highest + 1, s->prefix) >= s->key_length;
        hides |= !sees_all && s->query_length > 0 && s->key_length > 0;
    }
    return hides;
}

static void expect_pattern_mask(struct plan *p, const view *mask, int64_t mode)
{
    int64_t rows = mode == SPARSE_PREFIX ? PREFIX_PATTERN_ROWS : PATTERN_SIDE;
    if (mask->rank < 2 || view_count(mask) != rows * PATTERN_SIDE ||
        mask->shape[mask->rank - 2] != rows || mask->shape[mask->rank - 1] != PATTERN_SIDE)
        plan_refuse(p, "%s is %s, but sparseMode %ld takes the compressed mask, [%ld, %d]",
                    mask->name, shape_text(mask).chars, mode, rows, PATTERN_SIDE);
}

void set_sparsity(struct plan *p, struct attention *a, const struct sparsity *sparsity)
{
    int64_t mode = sparsity->mode;
    const view *mask = unless_empty(sparsity->mask);
    expect_dtype_in(p, mask, SET(BOOL) | SET(U8) | SET(I8));
    if (mode == SPARSE_PREFIX_AND_MASK || mode == SPARSE_PREFIX) {
        if (expect_present(p, sparsity->prefix, "prefix"))
            expect_count(p, sparsity->prefix, a->attributes->count);
    } else if (sparsity->prefix) {
        plan_refuse(p, "prefix is given, but sparseMode is %ld and not 5 or 6", mode);
    }
    if (!plan_ok(p))
        return;

    if (mode <= SPARSE_MASK || mode == SPARSE_PREFIX_AND_MASK)
        a->in[ATTENTION_MASK] = as_scores(p, a, mask);
    else if (mask)
        expect_pattern_mask(p, mask, mode);
    if (mode > SPARSE_MASK && set_pattern(p, a, sparsity))
        expect_present(p, mask, "attenMask");
    for (int64_t i = 0; mode == SPARSE_MASK_IN_BAND && mask && i < a->attributes->count; i++)
        set_band(&a->attributes->sequences[i], 0, sparsity->before, sparsity->after);
}
