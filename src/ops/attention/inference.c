#include "ops/attention/inference.h"

#include <string.h>

#include "ops/attention/quantised.h"

/* A call, with what has been worked out from it so far. */
struct described {
    const struct inference *call;
    struct attention attention;
    char layout[CANONICAL_RANK + 1];
    const char *out_layout;
    struct extents query;
    int64_t key_heads;
    const view **keys, **values; /* one of each, or one for each sequence */
};

/* "A_B" reads A and writes B. */
static bool read_layout(struct plan *p, struct described *d)
{
    const char *given = d->call->layout;
    expect_choice(p, "inputLayout", given,
                  CHOICES("BSND", "BNSD", "BSH", "TND", "NTD", "NSD", "BNSD_BSND", "BSH_BNSD",
                          "BSND_BNSD", "BSH_NBSD", "BSND_NBSD", "BNSD_NBSD", "TND_NTD", "NTD_TND"));
    if (!plan_ok(p))
        return false;
    size_t length = strcspn(given, "_");
    memcpy(d->layout, given, length);
    d->out_layout = given[length] ? given + length + 1 : given;
    return true;
}

static bool expect_options(struct plan *p, const struct described *d)
{
    const struct inference *call = d->call;
    expect_range(p, "numHeads", call->heads, 1, INT32_MAX);
    expect_range(p, "numKeyValueHeads", call->key_heads, 0, call->heads);
    if (plan_ok(p) && call->heads % d->key_heads != 0)
        plan_refuse(p, "numKeyValueHeads is %ld, which does not divide numHeads, %ld", d->key_heads,
                    call->heads);
    expect_range(p, "sparseMode", call->sparse_mode, 0, SPARSE_BAND);
    expect_range(p, "innerPrecise", call->inner_precise, 0, 3);
    if (unless_empty_list(call->query_start) || unless_empty_list(call->key_start))
        plan_refuse(p, "qStartIdx and kvStartIdx are not implemented");
    if (call->key_rope_scale)
        plan_refuse(p, "keyRopeAntiquantScale is not implemented");
    if (call->query_rope || call->key_rope) {
        expect_present(p, call->query_rope, "queryRope");
        expect_present(p, call->key_rope, "keyRope");
    }
    expect_dtype_in(p, call->query, FLOATS | SET(I8));
    expect_same_dtype(p, call->query_rope, call->query);
    expect_same_dtype(p, call->key_rope, call->query);
    if (expect_members(p, call->keys) && expect_members(p, call->values) &&
        call->values->count != call->keys->count)
        plan_refuse(p, "key has %d members, but value has %d", call->keys->count,
                    call->values->count);
    return plan_ok(p);
}

/* Paging, lists, a shared prefix and padding each place the keys in their own way. */
static void expect_one_arrangement(struct plan *p, const struct described *d)
{
    const struct inference *call = d->call;
    bool prefixed = call->key_prefix || call->value_prefix;
    bool padded = call->query_padding || call->key_padding;
    bool listed = call->keys->count > 1;
    if ((call->block_table != NULL) + prefixed + padded + listed > 1)
        plan_refuse(p, "only one of blockTable, a shared prefix, padding sizes and a key list with "
                       "several members can be given");
    if (is_packed(d->layout) && (prefixed || padded || listed))
        plan_refuse(p,
                    "inputLayout %s takes no shared prefix, padding size or key list with "
                    "several members",
                    call->layout);
    if (call->key_rope && (prefixed || listed))
        plan_refuse(p, "keyRope takes no shared prefix and no key list with several members");
    if (listed && call->keys->count != d->query.of[BATCH])
        plan_refuse(p, "key has %d members, but the batch has %ld", call->keys->count,
                    d->query.of[BATCH]);
}

/* ---- Caches ---- */

/* Pages are [page, slot, H], [page, N, slot, D], or that with D cut up around the slots. */
static const view *as_pages(struct plan *p, const struct described *d, const view *v)
{
    if (!expect_rank(p, v, 3, 5))
        return NULL;
    if (v->rank == 5) {
        int64_t shape[] = {v->shape[0], v->shape[1], v->shape[3], v->shape[2] * v->shape[4]};
        v = plan_reshape(p, plan_move_dim(p, v, 3, 2), shape, CANONICAL_RANK);
    }
    const char *layout = v->rank == 3 ? "BSH" : "BNSD";
    struct extents extents = expect_extents(p, v, layout, d->key_heads);
    if (plan_ok(p) && (d->call->block_size < 1 || extents.of[POSITION] != d->call->block_size))
        plan_refuse(p, "blockSize is %ld, but %s has blocks of %ld", d->call->block_size, v->name,
                    extents.of[POSITION]);
    return plan_canonical(p, v, layout, extents);
}

static const view *as_cache(struct plan *p, const struct described *d, const view *v, int64_t batch)
{
    v = plan_code_bytes(p, v);
    if (d->call->block_table)
        return as_pages(p, d, v);
    struct extents extents = expect_extents(p, v, d->layout, d->key_heads);
    extents.of[BATCH] = batch;
    return plan_canonical(p, v, d->layout, extents);
}

static void expect_same_keys(struct plan *p, const view *v, const view *key)
{
    if (plan_ok(p) &&
        (v->shape[BATCH] != key->shape[BATCH] || v->shape[POSITION] != key->shape[POSITION]))
        plan_refuse(p, "%s has %ld × %ld positions, but %s has %ld × %ld", v->name, v->shape[BATCH],
                    v->shape[POSITION], key->name, key->shape[BATCH], key->shape[POSITION]);
}

static void expect_width(struct plan *p, const view *cache, int64_t width, const char *model)
{
    if (plan_ok(p) && cache_width(cache) != width)
        plan_refuse(p, "%s has heads of size %ld, but %s has %ld", cache->name, cache_width(cache),
                    model, width);
}

static void describe_caches(struct plan *p, struct described *d)
{
    const struct inference *call = d->call;
    int count = call->keys->count;
    d->keys = (const view **)plan_alloc(p, 2 * (size_t)count * sizeof(view *));
    if (!d->keys)
        return;
    d->values = d->keys + count;
    expect_dtype_in(p, call->keys->items[0], SET(call->query->dtype) | CACHE_CODES);
    expect_dtype_in(p, call->values->items[0], SET(call->query->dtype) | CACHE_CODES);
    for (int i = 0; i < count && plan_ok(p); i++) {
        expect_same_dtype(p, call->keys->items[i], call->keys->items[0]);
        expect_same_dtype(p, call->values->items[i], call->values->items[0]);
        int64_t batch = count > 1 ? 1 : d->query.of[BATCH];
        d->keys[i] = as_cache(p, d, call->keys->items[i], batch);
        d->values[i] = as_cache(p, d, call->values->items[i], batch);
        expect_same_keys(p, d->values[i], d->keys[i]);
        expect_width(p, d->keys[i], d->query.of[ELEMENT], "query");
        if (plan_ok(p))
            expect_width(p, d->values[i], cache_width(d->values[0]), d->values[0]->name);
    }
}

static void describe_rope(struct plan *p, struct described *d)
{
    const struct inference *call = d->call;
    const view **in = d->attention.in;
    int64_t width = expect_extents(p, call->query_rope, d->layout, call->heads).of[ELEMENT];
    const view *query = plan_canonical(p, call->query_rope, d->layout, with_width(d->query, width));
    const view *key = as_cache(p, d, call->key_rope, d->query.of[BATCH]);
    expect_same_keys(p, key, d->keys[0]);
    expect_width(p, key, width, "queryRope");
    if (!plan_ok(p))
        return;
    in[ATTENTION_QUERY] = plan_joined(p, in[ATTENTION_QUERY], query, ELEMENT);
    in[ATTENTION_KEY_TAIL] = plan_dense_rows(p, key);
}

/* The workspace has room for the whole prefix, so that its size does not depend on `length`. */
static const view *with_prefix(struct plan *p, const view *prefix, int64_t length,
                               const view *cache)
{
    view both = *cache;
    both.shape[POSITION] += prefix->shape[POSITION];
    const view *joined = plan_temp_like(p, cache->dtype, &both);
    plan_copy(p, plan_slice(p, joined, POSITION, 0, length, 1),
              plan_slice(p, prefix, POSITION, 0, length, 1));
    plan_copy(p, plan_slice(p, joined, POSITION, length, cache->shape[POSITION], 1), cache);
    return plan_slice(p, joined, POSITION, 0, length + cache->shape[POSITION], 1);
}

static void describe_prefix(struct plan *p, struct described *d)
{
    const struct inference *call = d->call;
    expect_present(p, call->key_prefix, "keySharedPrefix");
    expect_present(p, call->value_prefix, "valueSharedPrefix");
    if (!expect_same_dtype(p, call->key_prefix, call->keys->items[0]) ||
        !expect_same_dtype(p, call->value_prefix, call->values->items[0]))
        return;
    const view *key = as_cache(p, d, call->key_prefix, 1);
    const view *value = as_cache(p, d, call->value_prefix, 1);
    expect_same_keys(p, value, key);
    expect_width(p, key, cache_width(d->keys[0]), "key");
    expect_width(p, value, cache_width(d->values[0]), "value");
    if (!plan_ok(p))
        return;

    int64_t length = key->shape[POSITION];
    const int_list *given = unless_empty_list(call->prefix_length);
    if (given && expect_count(p, given, 1) &&
        expect_range(p, given->name, given->items[0], 0, length))
        length = given->items[0];
    d->keys[0] = with_prefix(p, key, length, d->keys[0]);
    d->values[0] = with_prefix(p, value, length, d->values[0]);
    for (int64_t i = 0; i < d->attention.attributes->count; i++)
        d->attention.attributes->sequences[i].key_length += length;
}

/* ---- Sequences ---- */

/* Returns the most keys that the table can reach for a sequence. */
static int64_t describe_pages(struct plan *p, struct described *d, int64_t count)
{
    const view *table = d->call->block_table;
    expect_present(p, unless_empty_list(d->call->key_lengths), "the list of key lengths");
    if (!expect_dtype(p, table, I32) || !expect_rank(p, table, 2, 2))
        return 0;
    if (table->shape[0] < count)
        plan_refuse(p, "blockTable is %s, but there are %ld sequences", shape_text(table).chars,
                    count);
    d->attention.in[ATTENTION_PAGES] = plan_unsqueeze(p, plan_unsqueeze(p, table, 1), 1);
    return min_i64(table->shape[1], INT32_MAX / 2 / d->call->block_size) * d->call->block_size;
}

static const view *as_padding(struct plan *p, const view *padding, const int_list *lengths)
{
    if (padding && expect_dtype(p, padding, I64) && (view_count(padding) != 1 || !lengths))
        plan_refuse(p, "%s must have one element, and needs the sequences' lengths", padding->name);
    return padding;
}

static bool describe_sequences(struct plan *p, struct described *d)
{
    const struct inference *call = d->call;
    struct attention *a = &d->attention;
    const int_list *query_lengths = unless_empty_list(call->query_lengths);
    const int_list *key_lengths = unless_empty_list(call->key_lengths);
    bool packed = is_packed(d->layout);
    if (packed && !(expect_present(p, query_lengths, "actualSeqLengths") &&
                    expect_present(p, key_lengths, "actualSeqLengthsKv")))
        return false;

    int64_t count = packed ? query_lengths->count : d->query.of[BATCH];
    int64_t keys = call->block_table ? describe_pages(p, d, count) : d->keys[0]->shape[POSITION];
    if (!plan_sequences(p, a, count, d->query.of[POSITION], keys))
        return false;
    for (int i = 1; i < call->keys->count; i++) {
        a->attributes->sequences[i].key_length = d->keys[i]->shape[POSITION];
        expect_range(p, "the number of keys", d->keys[i]->shape[POSITION], 0, INT32_MAX / 2);
    }
    a->attributes->packed = packed;
    (packed ? set_ends : set_lengths)(p, a, QUERIES, query_lengths);
    (packed && !call->block_table ? set_ends : set_lengths)(p, a, KEYS, key_lengths);
    a->in[ATTENTION_QUERY_PADDING] = as_padding(p, call->query_padding, query_lengths);
    a->in[ATTENTION_KEY_PADDING] = as_padding(p, call->key_padding, key_lengths);
    return plan_ok(p);
}

static bool describe(struct plan *p, struct described *d)
{
    const struct inference *call = d->call;
    struct attention *a = &d->attention;
    if (!read_layout(p, d) || !expect_options(p, d))
        return false;
    d->query = expect_extents(p, call->query, d->layout, call->heads);
    if (call->one_query && (d->query.of[POSITION] != 1 || is_packed(d->layout)))
        plan_refuse(p, "query is %s, but must have one position in each sequence",
                    shape_text(call->query).chars);
    expect_one_arrangement(p, d);
    const view *query = plan_canonical(p, call->query, d->layout, d->query);
    describe_caches(p, d);
    if (!plan_ok(p) || !describe_sequences(p, d))
        return false;

    a->in[ATTENTION_QUERY] = plan_decoded_query(p, call, query, d->layout);
    if (call->query_rope)
        describe_rope(p, d);
    if (call->key_prefix || call->value_prefix || unless_empty_list(call->prefix_length))
        describe_prefix(p, d);
    a->in[ATTENTION_KEY] = d->keys[0];
    a->in[ATTENTION_VALUE] = d->values[0];
    a->attributes->scale = (float)call->scale;
    set_sparsity(
        p, a, &(struct sparsity){call->sparse_mode, call->mask, call->before, call->after, NULL});
    set_bias(p, a, call->bias, call->pse_type);
    set_sink(p, a, call->sink);
    set_decodings(p, a, call);
    return plan_ok(p);
}

/* ---- Steps ---- */

static const view *of_sequence(struct plan *p, const view *v, int index)
{
    return v && v->shape[BATCH] > 1 ? plan_slice(p, v, BATCH, index, 1, 1) : v;
}

/* Where each sequence has a cache of its own, it also has a step. */
static void plan_each_sequence(struct plan *p, const struct described *d,
                               const view *const *outputs)
{
    struct attention one = d->attention;
    if (!plan_sequences(p, &one, 1, 0, 0))
        return;
    *one.attributes = *d->attention.attributes;
    one.attributes->count = 1;
    for (int index = 0; index < d->call->keys->count; index++) {
        const view *own_outputs[MAX_STEP_OUTPUTS];
        for (int i = 0; i < MAX_STEP_OUTPUTS; i++)
            own_outputs[i] = of_sequence(p, outputs[i], index);
        for (int i = 0; i < MAX_STEP_INPUTS; i++)
            one.in[i] = of_sequence(p, d->attention.in[i], index);
        one.in[ATTENTION_KEY] = d->keys[index];
        one.in[ATTENTION_VALUE] = d->values[index];
        one.attributes->sequences[0] = d->attention.attributes->sequences[index];
        plan_attention(p, &one, own_outputs);
    }
}

void plan_inference(struct plan *p, const struct inference *call)
{
    struct described d = {.call = call,
                          .attention.roomy = true,
                          .key_heads = call->key_heads ? call->key_heads : call->heads};
    if (!describe(p, &d))
        return;
    const view *log_total =
        wanted_output(p, call->wants_log_total, call->log_total, "softmaxLseOut");
    expect_dtype(p, log_total, F32);
    log_total =
        plan_canonical(p, log_total, is_packed(d.layout) ? "TND" : "BNSD", with_width(d.query, 1));
    const view *out =
        plan_canonical(p, call->out, d.out_layout, with_width(d.query, cache_width(d.values[0])));
    if (!plan_ok(p))
        return;

    const view *outputs[MAX_STEP_OUTPUTS] = {[ATTENTION_OUT] = plan_unencoded_output(p, call, out),
                                             [ATTENTION_LOG_TOTAL] = log_total};
    if (call->keys->count > 1)
        plan_each_sequence(p, &d, outputs);
    else
        plan_attention(p, &d.attention, outputs);
    plan_encoded_output(p, call, out, outputs[ATTENTION_OUT]);
}
