#include "ops/attention/rotary.h"

#include "plan/matmul.h"
#include "plan/reduce.h"
#include "steps/rotary.h"

enum mode { HALF, INTERLEAVE, QUARTER, INTERLEAVE_HALF };

static bool expect_rotary(struct plan *p, const view *x, const view *cosines, const view *sines,
                          int64_t mode)
{
    expect_dtype_in(p, x, FLOATS);
    expect_rank(p, x, 1, MAX_RANK - 1);
    expect_range(p, "mode", mode, HALF, INTERLEAVE_HALF);
    expect_same_dtype(p, cosines, x);
    expect_like(p, sines, cosines);
    if (!expect_broadcasts_to(p, cosines, x))
        return false;
    int pieces = mode == QUARTER ? 4 : 2;
    return x->shape[x->rank - 1] % pieces == 0 ||
           plan_refuse(p, "%s is %s, but its last extent must be a multiple of %d", x->name,
                       shape_text(x).chars, pieces);
}

/* The last dimension as [2, n / 2], or with `inner` as [n / 2, 2]. */
static const view *split_rows(struct plan *p, const view *v, bool inner)
{
    view split = *v;
    split.shape[v->rank - inner] = v->shape[v->rank - 1] / 2;
    split.shape[v->rank - !inner] = 2;
    return plan_reshape(p, v, split.shape, v->rank + 1);
}

/* The even elements of each row and then the odd ones, as [2, n / 2]. */
static const view *even_then_odd(struct plan *p, const view *v)
{
    return plan_move_dim(p, split_rows(p, v, true), v->rank, v->rank - 1);
}

static const view *unzipped(struct plan *p, const view *v)
{
    const view *copy = plan_temp_like(p, v->dtype, v);
    plan_copy(p, split_rows(p, copy, false), even_then_odd(p, v));
    return copy;
}

/* Dense rows before it is broadcast, so that a copy stays small. */
static const view *as_angles(struct plan *p, const view *v, const view *x)
{
    view rows = *v;
    rows.rank = v->rank > 0 ? v->rank : 1;
    rows.shape[rows.rank - 1] = x->shape[x->rank - 1];
    v = plan_dense_rows(p, plan_expand(p, v, rows.shape, rows.rank));
    return plan_expand(p, v, x->shape, x->rank);
}

static void plan_turn(struct plan *p, const view *x, const view *cosines, const view *sines,
                      int64_t mode, bool transposed, const view *out)
{
    const view *result = plan_dense_rows_for(p, out);
    struct step step = {
        .engine = ENGINE_ROTARY,
        .op = mode == INTERLEAVE ? ROTARY_NEIGHBOURS : ROTARY_HALVES,
        .in_place = true,
        .out = {result},
        .in = {plan_dense_rows(p, x), as_angles(p, cosines, x), as_angles(p, sines, x)},
        .attributes = &(struct rotary_attributes){transposed},
    };
    if (mode == QUARTER) {
        step.out[0] = split_rows(p, result, false);
        for (int i = 0; i < 3; i++)
            step.in[i] = split_rows(p, step.in[i], false);
    }
    plan_step(p, &step, sizeof(struct rotary_attributes));
    plan_copy(p, out, result);
}

static void plan_turn_by_matrix(struct plan *p, const view *x, const view *cosines,
                                const view *sines, const view *matrix, const view *out)
{
    int64_t width = x->shape[x->rank - 1];
    if (!expect_same_dtype(p, matrix, x) || !expect_shape(p, matrix, (int64_t[]){width, width}, 2))
        return;
    const view *turned = plan_temp_like(p, F32, x);
    plan_gemm(p, &(struct matmul){.out = plan_unsqueeze(p, turned, 0),
                                  .a = plan_unsqueeze(p, x, 0),
                                  .b = matrix});
    plan_map_step(p, MAP_MUL, F32, turned, VIEWS(turned, sines));
    plan_map_step(p, MAP_ADDCMUL, F32, out, VIEWS(turned, x, cosines, plan_real(p, 1)));
}

void plan_rotary(struct plan *p, const view *x, const view *cosines, const view *sines,
                 int64_t mode, const view *matrix, const view *out)
{
    if (!expect_rotary(p, x, cosines, sines, mode) || !expect_like(p, out, x))
        return;
    if (mode == INTERLEAVE_HALF)
        x = unzipped(p, x);
    if (matrix)
        plan_turn_by_matrix(p, x, cosines, sines, matrix, out);
    else
        plan_turn(p, x, cosines, sines, mode, false, out);
}

/* ---- Backward ---- */

/* The first (0) or the second (1) of each pair. */
static const view *of_pairs(struct plan *p, const view *v, int64_t mode, int member)
{
    int last = v->rank - 1;
    if (mode == INTERLEAVE)
        return plan_slice(p, v, last, member, v->shape[last] / 2, 2);
    if (mode == QUARTER) {
        v = split_rows(p, v, false);
        last++;
    }
    return plan_slice(p, v, last, member * v->shape[last] / 2, v->shape[last] / 2, 1);
}

static void plan_angle_gradients(struct plan *p, const view *dy, const view *x, int64_t mode,
                                 const view *dcos, const view *dsin)
{
    const view *products = plan_temp_like(p, F32, x);
    plan_map_step(p, MAP_MUL, F32, products, VIEWS(dy, x));
    plan_sum_to(p, dcos, products);
    for (int member = 0; member < 2; member++)
        plan_map_step(p, MAP_MUL_SCALED, F32, of_pairs(p, products, mode, member),
                      VIEWS(of_pairs(p, dy, mode, member), of_pairs(p, x, mode, 1 - member),
                            plan_real(p, member ? 1 : -1)));
    plan_sum_to(p, dsin, products);
}

void plan_rotary_backward(struct plan *p, const view *dy, const view *cosines, const view *sines,
                          const view *x, int64_t mode, const view *dx, const view *dcos,
                          const view *dsin)
{
    expect_rotary(p, dy, cosines, sines, mode);
    expect_like(p, x, dy);
    if (x) {
        expect_like(p, dcos, cosines);
        expect_like(p, dsin, sines);
    }
    if (!expect_like(p, dx, dy))
        return;

    bool unzips = mode == INTERLEAVE_HALF;
    if (x)
        plan_angle_gradients(p, dy, unzips ? unzipped(p, x) : x, mode, dcos, dsin);
    const view *result = unzips ? plan_temp_like(p, dx->dtype, dx) : dx;
    plan_turn(p, dy, cosines, sines, mode, true, result);
    if (unzips)
        plan_copy(p, even_then_odd(p, dx), split_rows(p, result, false));
}

/* ---- Queries and keys together ---- */

/* In layout BSH, a row holds as many heads as the cosines fit into it. */
static void turn_in_place(struct plan *p, const view *x, const view *cosines, const view *sines,
                          int64_t mode, bool merged_heads)
{
    int64_t width = cosines->shape[cosines->rank - 1];
    if (merged_heads && width > 0 && x->shape[2] % width == 0) {
        x = plan_reshape(p, x, (int64_t[]){x->shape[0], x->shape[1], x->shape[2] / width, width},
                         4);
        cosines = plan_unsqueeze(p, cosines, 2);
        sines = plan_unsqueeze(p, sines, 2);
    }
    plan_rotary(p, x, cosines, sines, mode, NULL, x);
}

void plan_rotary_in_place(struct plan *p, const view *query, const view *key, const view *cosines,
                          const view *sines, int64_t layout, const char *mode)
{
    enum { BSND_OR_BSH = 1, TND = 4 };
    expect_range(p, "layout", layout, BSND_OR_BSH, TND);
    int choice = expect_choice(p, "rotaryMode", mode, CHOICES("half", "interleave", "quarter"));
    expect_rank(p, query, layout == BSND_OR_BSH || layout == TND ? 3 : 4, layout == TND ? 3 : 4);
    const view *others[] = {key, cosines, sines};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        expect_rank(p, others[i], query->rank, query->rank);
    if (!plan_ok(p))
        return;
    bool merged_heads = layout == BSND_OR_BSH && query->rank == 3;
    turn_in_place(p, query, cosines, sines, choice, merged_heads);
    turn_in_place(p, key, cosines, sines, choice, merged_heads);
}
