#include "ops/quant/codes.h"

enum { INT4_IN_INT32 = 8 };

static bool expect_whole_bytes(struct plan *p, const view *codes)
{
    int last = codes->rank - 1;
    if (last < 0 || codes->shape[last] % 2 != 0)
        return plan_refuse(p, "%s is %s %s, but must end in an even extent", codes->name,
                           dtype_name(codes->dtype), shape_text(codes).chars);
    bool whole = codes->strides[last] == 1;
    for (int dim = 0; dim < last; dim++)
        whole &= codes->strides[dim] % 2 == 0;
    if (whole || view_count(codes) == 0)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s with strides %s, but the last must be 1 and the others even",
                       codes->name, dtype_name(codes->dtype),
                       text_of_ints(codes->strides, codes->rank).chars);
}

bool expect_codes(struct plan *p, const view *codes, dtype_set dtypes, const view *values)
{
    if (!codes || !expect_dtype_in(p, codes, dtypes))
        return plan_ok(p);
    if (codes->dtype != I32)
        return expect_same_shape(p, codes, values) &&
               (dtype_bits(codes->dtype) == 8 || expect_whole_bytes(p, codes));

    view unpacked = *codes;
    if (codes->rank > 0)
        unpacked.shape[codes->rank - 1] *= INT4_IN_INT32;
    if (codes->rank > 0 && same_shape(&unpacked, values))
        return plan_ok(p);
    return plan_refuse(
        p, "%s is int32 %s, with 8 int4 in each along the last dimension, but %s is %s",
        codes->name, shape_text(codes).chars, values->name, shape_text(values).chars);
}

bool expect_format_attribute(struct plan *p, enum dtype dtype, const view *codes)
{
    return dtype == format_of(codes) ? plan_ok(p)
                                     : expect_dtype_attribute(p, "dstType", dtype, codes);
}

bool expect_parameter(struct plan *p, const view *parameter, dtype_set dtypes, const view *x,
                      int dim)
{
    if (!parameter || !expect_dtype_in(p, parameter, dtypes) || view_count(parameter) == 1)
        return plan_ok(p);
    int64_t extent = x->rank > 0 ? x->shape[dim] : 1;
    int own = parameter->rank == 1 ? 0 : dim - (x->rank - parameter->rank);
    if (own >= 0 && own < parameter->rank && parameter->shape[own] == extent &&
        view_count(parameter) == extent)
        return true;
    return plan_refuse(p, "%s is %s, but must be [1] or [%ld], for dimension %d of %s, which is %s",
                       parameter->name, shape_text(parameter).chars, extent, dim, x->name,
                       shape_text(x).chars);
}

bool expect_scale_of_each_row(struct plan *p, const view *scales, const view *x)
{
    if (!scales || !expect_dtype(p, scales, F32))
        return plan_ok(p);
    view kept = *x;
    kept.shape[x->rank - 1] = 1;
    return same_shape(scales, &kept) || expect_shape(p, scales, x->shape, x->rank - 1);
}

const view *plan_code_storage(struct plan *p, const view *codes)
{
    if (!codes || dtype_in(codes->dtype, STANDARD))
        return codes;
    view bytes = *codes;
    if (dtype_bits(codes->dtype) == 4) {
        int last = codes->rank - 1;
        for (int dim = 0; dim < last; dim++)
            bytes.strides[dim] /= 2;
        bytes.shape[last] /= 2;
        bytes.strides[last] = bytes.shape[last] > 1;
    }
    return plan_reinterpret(p, &bytes, U8);
}

struct staged plan_stage(struct plan *p, const view *out)
{
    const view *storage = plan_code_storage(p, out);
    return (struct staged){plan_dense_for(p, storage), storage};
}

void plan_deliver(struct plan *p, struct staged out) { plan_copy(p, out.storage, out.dense); }

struct dynamic_rule symmetric_rule(enum dtype format)
{
    float highest = quant_highest(format);
    return (struct dynamic_rule){.format = format, .lowest = -highest, .highest = highest};
}
