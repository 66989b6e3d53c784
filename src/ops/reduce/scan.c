#include "ops/reduce/scan.h"

#include "plan/reduce.h"

static void plan_scan(struct plan *p, enum scan_op op, const view *self, int dim, const view *out,
                      const view *positions)
{
    if (plan_ok(p) && slice_length(self, one_dim(dim)) == 1) {
        plan_copy(p, out, self);
        plan_copy(p, positions, plan_integer(p, 0));
        return;
    }
    struct scan_attributes attributes = {dim};
    struct step step = {ENGINE_SCAN,
                        (int)op,
                        .in_place = !positions,
                        .out = {plan_at_least_1d(p, out), plan_at_least_1d(p, positions)},
                        .in = {plan_at_least_1d(p, self)},
                        .attributes = &attributes};
    plan_step(p, &step, sizeof attributes);
}

void plan_cumulation(struct plan *p, enum scan_op op, const view *self, int64_t dim,
                     enum dtype dtype, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_dtype_in(p, self, STANDARD);
    expect_dtype_attribute(p, "dtype", dtype, out);
    expect_dtype_in(p, out, NUMBERS);
    if (expect_same_shape(p, out, self))
        plan_scan(p, op, plan_rounded_to(p, self, dtype), along, out, NULL);
}

void plan_cumprod(struct plan *p, const view *self, const view *dim, enum dtype dtype,
                  const view *out)
{
    if (dim->dtype == I64 || (dim->dtype == U64 && dim->value.integer >= 0))
        plan_cumulation(p, SCAN_PROD, self, dim->value.integer, dtype, out);
    else
        plan_refuse(p, "dim is %g of %s, but must be an integer that names a dimension",
                    scalar_real(dim), dtype_name(dim->dtype));
}

void plan_running_extreme(struct plan *p, enum scan_op op, const view *self, int64_t dim,
                          const view *values, const view *indices)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_dtype_in(p, self, ORDERED);
    expect_like(p, values, self);
    expect_positions(p, indices, slice_length(self, one_dim(along)));
    expect_same_shape(p, indices, self);
    plan_scan(p, op, self, along, values, indices);
}
