#include "ops/attention/quantised.h"

#include <string.h>

#include "ops/matmul/quantised.h"

const view *plan_code_bytes(struct plan *p, const view *codes)
{
    if (!codes || codes->rank == 0 || !dtype_in(codes->dtype, SET(I4) | SET(I32)))
        return codes;
    view bytes = codes->dtype == I32 ? *plan_dense_rows(p, codes) : *codes;
    int last = bytes.rank - 1;
    int bits = dtype_bits(codes->dtype);
    bool whole =
        bytes.shape[last] * bits % 8 == 0 && (bytes.shape[last] < 2 || bytes.strides[last] == 1);
    for (int dim = 0; dim < last; dim++) {
        whole &= bytes.strides[dim] * bits % 8 == 0;
        bytes.strides[dim] = bytes.strides[dim] * bits / 8;
    }
    if (!whole)
        plan_refuse(p, "%s is int4, so its rows must be dense and begin and end at a byte",
                    codes->name);
    bytes.shape[last] = bytes.shape[last] * bits / 8;
    bytes.strides[last] = bytes.shape[last] > 1;
    return plan_reinterpret(p, &bytes, U8);
}

int64_t cache_width(const view *cache)
{
    return cache->shape[ELEMENT] * (cache->dtype == U8 ? 2 : 1);
}

/* ---- Caches ---- */

enum decoding_mode {
    BY_CHANNEL, /* or one for all */
    BY_TOKEN,
    BY_HEAD,
    BY_HEAD_AND_TOKEN,
    BY_SLOT,
    BY_HEAD_AND_SLOT,
};

/* Only the number of elements matters, since callers add dimensions of extent 1 as they like. */
static const view *as_factors(struct plan *p, const view *v, struct extents extents)
{
    if (!v || !expect_dtype_in(p, v, FLOATS))
        return NULL;
    if (view_count(v) == shape_count(extents.of, CANONICAL_RANK))
        return plan_reshape(p, plan_dense_as(p, v, F32), extents.of, CANONICAL_RANK);
    plan_refuse(p, "%s is %s, but must have the elements of %s", v->name, shape_text(v).chars,
                text_of_ints(extents.of, CANONICAL_RANK).chars);
    return NULL;
}

static struct extents channel_extents(const view *factors, int64_t heads, int64_t width)
{
    return view_count(factors) == 1 ? (struct extents){{1, 1, 1, 1}}
                                    : (struct extents){{1, heads, 1, width}};
}

/* A scale for each token may go on beyond the keys. */
static int64_t scaled_tokens(const struct attention *a, const view *cache, const view *scale)
{
    int64_t tokens = scale->rank > 0 ? scale->shape[scale->rank - 1] : 1;
    if (a->in[ATTENTION_KEY_PADDING])
        tokens = max_i64(tokens, cache->shape[POSITION]);
    for (int64_t i = 0; i < a->attributes->count; i++) {
        const struct attention_sequence *s = &a->attributes->sequences[i];
        tokens = max_i64(tokens, s->key_start + s->key_length);
    }
    return tokens;
}

static struct extents decoding_extents(const struct attention *a, const view *cache,
                                       struct decoding decoding)
{
    int64_t heads = cache->shape[HEAD];
    int64_t batch = a->attributes->packed && !a->in[ATTENTION_PAGES] ? 1 : a->attributes->count;
    int64_t tokens = scaled_tokens(a, cache, decoding.scale);
    switch (decoding.mode) {
    case BY_CHANNEL: return channel_extents(decoding.scale, heads, cache_width(cache));
    case BY_TOKEN: return (struct extents){{batch, 1, tokens, 1}};
    case BY_HEAD: return (struct extents){{1, heads, 1, 1}};
    case BY_HEAD_AND_TOKEN: return (struct extents){{batch, heads, tokens, 1}};
    case BY_SLOT: return (struct extents){{cache->shape[BATCH], 1, cache->shape[POSITION], 1}};
    default: return with_width(extents_of(cache), 1);
    }
}

/* Sets the scale at that input, and the offset at the next. */
static void set_decoding(struct plan *p, struct attention *a, const view *cache,
                         struct decoding decoding, enum attention_input input)
{
    if (!decoding.scale)
        return;
    if (dtype_in(cache->dtype, FLOATS))
        plan_refuse(p, "%s is given, but %s is %s and not quantised", decoding.scale->name,
                    cache->name, dtype_name(cache->dtype));
    if (decoding.mode >= BY_SLOT)
        expect_present(p, a->in[ATTENTION_PAGES], "blockTable");
    struct extents extents = decoding_extents(a, cache, decoding);
    a->in[input] = as_factors(p, decoding.scale, extents);
    a->in[input + 1] = as_factors(p, decoding.offset, extents);
}

static struct decoding half_of(struct plan *p, struct decoding joint, int index)
{
    return (struct decoding){plan_select(p, joint.scale, 0, index),
                             joint.offset ? plan_select(p, joint.offset, 0, index) : NULL,
                             joint.mode};
}

void set_decodings(struct plan *p, struct attention *a, const struct inference *call)
{
    struct decoding joint = call->joint_decoding;
    struct decoding key = call->key_decoding;
    struct decoding value = call->value_decoding;
    expect_range(p, "antiquantMode", joint.mode, BY_CHANNEL, BY_TOKEN);
    expect_range(p, "keyAntiquantMode", key.mode, BY_CHANNEL, BY_HEAD_AND_SLOT);
    expect_range(p, "valueAntiquantMode", value.mode, BY_CHANNEL, BY_HEAD_AND_SLOT);
    if (joint.offset)
        expect_present(p, joint.scale, "antiquantScale");
    if (joint.scale) {
        expect_same_shape(p, joint.offset, joint.scale);
        if (key.scale || value.scale || key.offset || value.offset)
            plan_refuse(p, "antiquantScale is given, and so are the key's or the value's own");
        else if (joint.scale->rank == 0 || joint.scale->shape[0] != 2)
            plan_refuse(p, "antiquantScale is %s, but must begin with 2",
                        shape_text(joint.scale).chars);
        if (!plan_ok(p))
            return;
        key = half_of(p, joint, 0);
        value = half_of(p, joint, 1);
    }
    if (key.offset || (dtype_in(call->keys->items[0]->dtype, CACHE_CODES) && !call->score_scale))
        expect_present(p, key.scale, "antiquantScale or keyAntiquantScale");
    if (value.offset || (dtype_in(call->values->items[0]->dtype, CACHE_CODES) && !call->sum_scale))
        expect_present(p, value.scale, "antiquantScale or valueAntiquantScale");

    set_decoding(p, a, a->in[ATTENTION_KEY], key, ATTENTION_KEY_SCALE);
    set_decoding(p, a, a->in[ATTENTION_VALUE], value, ATTENTION_VALUE_SCALE);
    a->attributes->key_scales_paged = key.mode >= BY_SLOT;
    a->attributes->value_scales_paged = value.mode >= BY_SLOT;
}

/* ---- Queries ---- */

static const view *one_factor(struct plan *p, const view *v)
{
    return as_factors(p, plan_float_scale(p, v), (struct extents){{1, 1, 1, 1}});
}

static const view *row_factors(struct plan *p, const view *scale, const view *query,
                               const char *layout)
{
    char by_head[CANONICAL_RANK + 1] = "BSND";
    if (!strchr(layout, 'H'))
        memcpy(by_head, layout, strlen(layout) + 1);
    expect_dtype_in(p, scale, FLOATS);
    return plan_canonical(p, plan_unsqueeze(p, scale, scale->rank), by_head,
                          with_width(extents_of(query), 1));
}

const view *plan_decoded_query(struct plan *p, const struct inference *call, const view *query,
                               const char *layout)
{
    enum { BY_ROW = 3 };
    const view *scales[] = {call->query_scale, call->score_scale, call->weight_scale,
                            call->sum_scale};
    if (query->dtype != I8) {
        for (size_t i = 0; i < COUNT_OF(scales); i++)
            if (scales[i])
                plan_refuse(p, "%s is given, but query is %s and not int8", scales[i]->name,
                            dtype_name(query->dtype));
        return query;
    }
    if (call->query_rope)
        plan_refuse(p, "queryRope is not implemented for a query of int8");
    if (!call->query_scale == !call->score_scale)
        plan_refuse(p, "query is int8, and so needs one of deqScale1 and dequantScaleQuery");
    if (call->query_scale)
        expect_range(p, "queryQuantMode", call->query_quant_mode, BY_ROW, BY_ROW);
    if (!plan_ok(p))
        return query;

    const view *factors = call->query_scale ? row_factors(p, call->query_scale, query, layout)
                                            : one_factor(p, call->score_scale);
    const view *decoded = plan_temp_like(p, F32, query);
    if (plan_ok(p))
        plan_map_step(p, MAP_MUL, F32, decoded, VIEWS(query, factors));
    return decoded;
}

/* ---- Outputs ---- */

const view *plan_unencoded_output(struct plan *p, const struct inference *call, const view *out)
{
    if (call->out_offset)
        expect_present(p, call->out_scale, "quantScale2");
    if (call->out_scale)
        expect_dtype(p, out, I8);
    else if (call->query->dtype == I8)
        expect_dtype_in(p, out, FLOATS);
    else
        expect_same_dtype(p, out, call->query);
    bool scaled = call->out_scale || call->weight_scale || call->sum_scale;
    return scaled ? plan_temp_like(p, F32, out) : out;
}

static void apply(struct plan *p, enum map_op op, const view *result, const view *operand)
{
    if (plan_ok(p))
        plan_map_step(p, op, F32, result, VIEWS(result, operand));
}

static const view *channel_factors(struct plan *p, const view *v, const view *out)
{
    return as_factors(p, v, channel_extents(v, out->shape[HEAD], out->shape[ELEMENT]));
}

void plan_encoded_output(struct plan *p, const struct inference *call, const view *out,
                         const view *result)
{
    /* The weights are not rounded to int8, so their scale simply passes through the sum. */
    if (call->weight_scale)
        apply(p, MAP_MUL, result, one_factor(p, call->weight_scale));
    if (call->sum_scale)
        apply(p, MAP_MUL, result, one_factor(p, call->sum_scale));
    if (call->out_scale) {
        apply(p, MAP_MUL, result, channel_factors(p, call->out_scale, out));
        if (call->out_offset)
            apply(p, MAP_ADD, result, channel_factors(p, call->out_offset, out));
        plan_round_to_int8(p, out, result);
    } else {
        plan_copy(p, out, result);
    }
}
