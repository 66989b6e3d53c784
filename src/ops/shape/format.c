#include "ops/shape/format.h"

static const view *plan_as_bytes(struct plan *p, const view *v)
{
    int64_t bits = view_count(v) * dtype_bits(v->dtype);
    if (!view_is_dense(v) || bits % 8 != 0)
        plan_refuse(p, "%s is %s %s, but must be dense and fill whole bytes", v->name,
                    dtype_name(v->dtype), shape_text(v).chars);
    view bytes = {v->name, U8, 1, v->buffer, v->offset, {bits / 8}, {1}};
    return plan_slice(p, &bytes, 0, 0, bits / 8, 1);
}

void plan_format_cast(struct plan *p, const view *source, const view *out)
{
    if (!expect_like(p, out, source))
        return;
    if (dtype_bits(source->dtype) < 8)
        plan_copy(p, plan_as_bytes(p, out), plan_as_bytes(p, source));
    else
        plan_copy(p, out, source);
}
