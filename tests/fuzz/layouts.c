#include "elements.h"
#include "mutate.h"

enum { ELEMENTS_OF_A_SHORT_BLOCK = 16 };

static bool is_placeable(const struct tensor *t)
{
    int64_t count = element_count(t);
    return count > 0 && count <= MOST_ELEMENTS && element_type(t->type)->bits >= 8;
}

void lay_out_plainly(struct call *call)
{
    struct tensor *tensors[MOST_TENSORS];
    for (int i = list_tensors(call, tensors); i-- > 0;) {
        struct tensor *t = tensors[i];
        uint64_t stride = 1;
        for (int dim = t->rank; dim-- > 0; stride *= (uint64_t)t->shape[dim])
            t->strides[dim] = (int64_t)stride;
        int64_t count = element_count(t);
        t->length = count <= MOST_ELEMENTS ? count : ELEMENTS_OF_A_SHORT_BLOCK;
        t->offset = 0;
        t->format = ACL_FORMAT_ND;
        t->on_top_of = NULL;
        t->flaw = FLAW_NONE;
    }
    call->workspace_flaw = FLAW_NONE;
}

static void scatter(struct tensor *t, bool is_output)
{
    int order[MOST_DIMS] = {0};
    bool shuffled = one_in(2);
    for (int dim = 0; dim < t->rank; dim++) {
        int other = shuffled ? (int)random_below(dim + 1) : dim;
        order[dim] = order[other];
        order[other] = dim;
    }

    t->length = ONE_OF(1, 1, 1, 2);
    t->offset = ONE_OF(0, 0, 1, 7, 64);
    int64_t margins = t->offset + ONE_OF(0, 0, 64);
    for (int position = t->rank - 1; position >= 0; position--) {
        int dim = order[position];
        if (t->shape[dim] == 1) {
            t->strides[dim] = ONE_OF(t->length, 0, hostile_integer());
        } else if (!is_output && t->constant_dims >> dim & 1) {
            t->strides[dim] = 0;
        } else {
            bool flipped = one_in(8);
            t->strides[dim] = flipped ? -t->length : t->length;
            t->offset += flipped ? t->length * (t->shape[dim] - 1) : 0;
            t->length = t->length * t->shape[dim] + (one_in(4) ? ONE_OF(1, 5) : 0);
        }
    }
    t->length += margins;
}

static bool can_cover(const struct call *call, const struct tensor *out, const struct tensor *in)
{
    return !parameter_of(call, out)->is_input && !parameter_of(call, in)->is_output &&
           is_placeable(out) && out->type == in->type && same_shape(out, in) && !in->constant_dims;
}

void lay_out_at_random(struct call *call)
{
    struct tensor *tensors[MOST_TENSORS];
    int count = list_tensors(call, tensors);
    lay_out_plainly(call);
    for (int i = 0; i < count; i++)
        if (is_placeable(tensors[i]) && !one_in(4))
            scatter(tensors[i], parameter_of(call, tensors[i])->is_output);

    for (int tries = one_in(4) ? 2 * count : 0; tries > 0; tries--) {
        struct tensor *out = tensors[random_below(count)];
        const struct tensor *in = tensors[random_below(count)];
        if (can_cover(call, out, in)) {
            memcpy(out->strides, in->strides, sizeof out->strides);
            out->offset = in->offset;
            out->length = in->length;
            out->on_top_of = in;
            return;
        }
    }
}

void add_flaw(struct call *call)
{
    struct tensor *tensors[MOST_TENSORS];
    int count = list_tensors(call, tensors);
    if (count == 0 || one_in(8)) {
        call->workspace_flaw =
            (enum flaw)ONE_OF(FLAW_NULL_DATA, FLAW_HOST_DATA, FLAW_MISALIGNED, FLAW_SHORT_BLOCK);
        return;
    }

    struct tensor *t = tensors[random_below(count)];
    t->flaw = one_in(2) ? FLAW_WILD_LAYOUT : (enum flaw)(1 + random_below(FLAW_COUNT - 1));
    int64_t wild = one_in(2) ? hostile_integer() : random_below(7) - 3;
    if (t->flaw == FLAW_WILD_LAYOUT && t->rank > 0 && !one_in(4))
        t->strides[random_below(t->rank)] = wild;
    else if (t->flaw == FLAW_WILD_LAYOUT)
        t->offset = wild;
    else if (t->flaw == FLAW_FORMAT)
        t->format = (aclFormat)(one_in(8) ? INT32_MAX : random_below(50) - 2);
}
