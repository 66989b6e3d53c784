#include "compare.h"

#include "elements.h"

static bool is_filler(const struct result *result, size_t at, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (result->elements[at + i] != result->filler)
            return false;
    return true;
}

static size_t bytes_in(const struct result *result)
{
    return result->elements ? bytes_of(result->tensor.type, element_count(&result->tensor)) : 0;
}

uint64_t unwritten_outputs(struct call *call, const struct outcome *a, const struct outcome *b)
{
    struct tensor *tensors[MOST_TENSORS];
    uint64_t unwritten = 0;
    for (int i = list_tensors(call, tensors); i-- > 0;) {
        const struct parameter *parameter = parameter_of(call, tensors[i]);
        size_t size = bytes_of(tensors[i]->type, 1);
        for (size_t at = 0; !parameter->is_input && at < bytes_in(&a->results[i]); at += size)
            if (is_filler(&a->results[i], at, size) && is_filler(&b->results[i], at, size))
                unwritten |= 1ULL << (parameter - call->specimen->parameters);
    }
    return unwritten;
}

/* A layout may change the order of a sum, and so the last bits of the narrowest type in the call.
 */
static double tolerance_of(const struct outcome *outcome)
{
    double tolerance = 0x1p-14;
    for (const struct result *it = outcome->results; it < outcome->results + outcome->count; it++) {
        aclDataType part = element_type(it->tensor.type)->part;
        if (part == ACL_FLOAT16 || part == ACL_BF16)
            tolerance = 0x1p-6;
    }
    return tolerance;
}

/* Sums of such values overflow or cancel according to their order. */
static bool has_noise(const struct outcome *outcome)
{
    for (const struct result *it = outcome->results; it < outcome->results + outcome->count; it++)
        if (it->tensor.filling == FILL_NOISE && is_inexact(it->tensor.type))
            return true;
    return false;
}

/* A scale is applied to each weight or to a sum of them, whichever suits the layout. An infinite
 * one gives NaN in the one case and infinity in the other. */
static bool has_special_scale(const struct call *call)
{
    for (const struct value *it = call->values; it < call->values + call->count; it++)
        if (strncmp(it->parameter->name, "antiquant", strlen("antiquant")) == 0 &&
            holds_tensors(it) && it->count > 0 && it->tensors[0].filling == FILL_SPECIAL)
            return true;
    return false;
}

static void expect_same_elements(const char *name, const struct result *a, const struct result *b,
                                 double tolerance)
{
    aclDataType part = element_type(a->tensor.type)->part;
    size_t size = bytes_of(part, 1);
    /* The spare bits of a last byte belong to nobody. */
    size_t bytes = (size_t)(element_count(&a->tensor) * element_type(a->tensor.type)->bits / 8);
    if (memcmp(a->elements, b->elements, bytes) == 0)
        return;
    for (size_t at = 0; at < bytes; at += size) {
        if (memcmp(a->elements + at, b->elements + at, size) == 0)
            continue;
        if (is_filler(a, at, size) && (is_filler(b, at, size) || b->tensor.on_top_of))
            continue;
        if (!is_inexact(part))
            violation("element %zu of %s depends on the layout: it starts with %d or with %d",
                      at / size, name, a->elements[at], b->elements[at]);
        double x = load_real(a->elements + at, part);
        double y = load_real(b->elements + at, part);
        double allowed = tolerance * fmax(1, fmin(fabs(x), fabs(y)));
        if (!(isnan(x) && isnan(y)) && !(isfinite(x - y) && fabs(x - y) <= allowed))
            violation("element %zu of %s depends on the layout: %g or %g", at / size, name, x, y);
    }
}

void expect_same_results(struct call *call, const struct outcome *plain,
                         const struct outcome *other)
{
    struct tensor *tensors[MOST_TENSORS];
    for (int i = list_tensors(call, tensors); i-- > 0;) {
        const char *name = parameter_of(call, tensors[i])->name;
        const struct result *a = &plain->results[i];
        const struct result *b = &other->results[i];
        if (!same_shape(&a->tensor, &b->tensor))
            violation("the shape of %s depends on the layout", name);
        if (a->elements && !has_noise(plain) && !has_special_scale(call))
            expect_same_elements(name, a, b, tolerance_of(plain));
    }
}
