#include "ops/attention/qkv.h"

#include <math.h>

#include "ops/attention/layout.h"

enum { PROJECTIONS = 3 };

void plan_split_qkv(struct plan *p, const view *qkv, const view *bias, int64_t heads,
                    const view *query, const view *key, const view *value)
{
    expect_dtype_in(p, qkv, ALL_FLOATS);
    if (!expect_range(p, "numHeads", heads, 1, INT32_MAX))
        return;
    struct extents extents = expect_extents(p, qkv, "BSH", PROJECTIONS * heads);
    int64_t width = extents.of[ELEMENT];
    if (!expect_same_dtype(p, bias, qkv) || !expect_shape(p, bias, &qkv->shape[2], 1))
        return;
    const view *all = plan_canonical(p, qkv, "BSH", extents);
    bias = plan_reshape(p, bias, (int64_t[]){PROJECTIONS * heads, 1, width}, 3);

    const view *outputs[PROJECTIONS] = {query, key, value};
    enum dtype dtype = lane_dtype(qkv);
    for (int i = 0; i < PROJECTIONS; i++) {
        const view *part = plan_slice(p, all, HEAD, i * heads, heads, 1);
        if (!expect_like(p, outputs[i], part))
            return;
        /* The query's sum stays wide until it is scaled, so that halves are rounded once. */
        const view *sum =
            i == 0 && dtype != qkv->dtype ? plan_temp_like(p, dtype, part) : outputs[i];
        plan_map_step(p, MAP_ADD, sum->dtype, sum,
                      VIEWS(part, plan_slice(p, bias, 0, i * heads, heads, 1)));
        if (i == 0)
            plan_map_step(p, MAP_MUL, dtype, query,
                          VIEWS(sum, plan_real(p, 1 / sqrt((double)width))));
    }
}
