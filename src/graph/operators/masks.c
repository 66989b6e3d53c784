/* ReLU's masks of bits. Eight bools are one uint64, which a multiplication packs or spreads. */
#include "graph/operators/masks.h"

static int64_t channels_in_block(const view *x) { return dtype_size(x->dtype) == 1 ? 32 : 16; }

static view blocked_mask(const view *x)
{
    int64_t block = channels_in_block(x);
    int64_t blocks = x->shape[1] < 0 ? UNKNOWN_EXTENT : ceil_div(x->shape[1], block);
    return (view){"mask", U8, 5,
                  .shape = {x->shape[0], blocks, x->shape[2], x->shape[3], block / 8}};
}

void infer_mask(struct plan *p, view *mask, const view *x, enum dtype declared)
{
    mask->dtype = U8;
    if (declared != U8) {
        infer_as(p, mask, x, U1);
    } else if (x->rank == 4) {
        view blocked = blocked_mask(x);
        infer_like(p, mask, &blocked);
    } else if (x->rank != UNKNOWN_RANK) {
        set_shape(mask, (int64_t[]){shape_is_known(x) ? ceil_div(view_count(x), 8) : -1}, 1);
    }
}

static bool is_blocked(const view *mask, const view *x)
{
    return mask->dtype == U8 && x->rank == 4 && mask->rank == 5;
}

/* The start of a dense view's memory, seen as another dense tensor. */
static const view *overlay(struct plan *p, const view *v, enum dtype dtype, const int64_t *shape,
                           int rank)
{
    view type = {v->name, dtype};
    set_shape(&type, shape, rank);
    view dense = dense_view(&type);
    dense.buffer = v->buffer;
    dense.offset = v->offset;
    return plan_named(p, &dense, v->name);
}

/* One byte for each bit of a mask. */
struct flags {
    const view *words;
    const view *bytes;  /* of the mask itself, one for each word */
    const view *blocks; /* of a blocked mask, as [N, blocks, channels in a block, H, W] */
};

static struct flags flags_of(struct plan *p, const view *mask, const view *x)
{
    int64_t words = is_blocked(mask, x) ? view_count(mask) : ceil_div(view_count(x), 8);
    struct flags flags = {plan_temp(p, U64, &words, 1), overlay(p, mask, U8, &words, 1)};
    if (is_blocked(mask, x)) {
        view blocked = blocked_mask(x);
        blocked.shape[4] = channels_in_block(x);
        flags.blocks = plan_move_dim(p, overlay(p, flags.words, U8, blocked.shape, 5), 4, 2);
    }
    return flags;
}

/* The first channels of a dense tensor with the shape of `blocks`. */
static const view *channels_of(struct plan *p, const view *padded, const view *x)
{
    int64_t shape[] = {x->shape[0], padded->shape[1] * padded->shape[2], x->shape[2], x->shape[3]};
    return plan_slice(p, overlay(p, padded, U8, shape, 4), 1, 0, x->shape[1], 1);
}

void lower_mask(struct plan *p, const view *x, const view *mask)
{
    if (view_count(x) == 0)
        return;
    struct flags flags = flags_of(p, mask, x);
    const view *const *positive = VIEWS(plan_integer(p, 0), x);
    if (flags.blocks) {
        const view *padded = plan_temp_like(p, U8, flags.blocks);
        plan_fill(p, padded, 0);
        plan_map_step(p, MAP_LESS, x->dtype, channels_of(p, padded, x), positive);
        plan_copy(p, flags.blocks, padded);
    } else {
        plan_fill(p, plan_select(p, flags.words, 0, flags.words->shape[0] - 1), 0);
        plan_map_step(p, MAP_LESS, x->dtype, overlay(p, flags.words, BOOL, x->shape, x->rank),
                      positive);
    }
    const view *gathered = lower_map(p, MAP_MUL, U64, flags.words,
                                     VIEWS(flags.words, plan_integer(p, 0x0102040810204080)));
    plan_map_step(p, MAP_SHIFT_RIGHT, U64, flags.bytes, VIEWS(gathered, plan_integer(p, 56)));
}

void lower_masked(struct plan *p, const view *gradients, const view *mask, const view *backprops)
{
    if (is_blocked(mask, gradients))
        expect_shape(p, mask, blocked_mask(gradients).shape, 5);
    else if (view_count(mask) * dtype_bits(mask->dtype) < view_count(gradients))
        plan_refuse(p, "mask is %s, which has fewer bits than gradients, %s, has elements",
                    type_text(mask).chars, shape_text(gradients).chars);
    if (!plan_ok(p) || view_count(gradients) == 0)
        return;

    struct flags flags = flags_of(p, plan_dense(p, mask), gradients);
    const view *repeated = lower_map(p, MAP_MUL, U64, flags.words,
                                     VIEWS(flags.bytes, plan_integer(p, 0x0101010101010101)));
    plan_map_step(p, MAP_AND, U64, flags.words,
                  VIEWS(repeated, plan_integer(p, (int64_t)0x8040201008040201)));
    const view *condition = flags.blocks
                                ? channels_of(p, plan_dense(p, flags.blocks), gradients)
                                : overlay(p, flags.words, U8, gradients->shape, gradients->rank);
    plan_map_step(p, MAP_WHERE, backprops->dtype, backprops,
                  VIEWS(condition, gradients, plan_integer(p, 0)));
}
