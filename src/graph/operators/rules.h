/* What the rules in the tables are written with.
 *
 * A rule sees types whose extents may be -1 and whose rank may be -2, and an input of `ints` is
 * null while its values are unknown. Its results start with the leading input's dtype and an
 * unknown rank. It must refuse what it cannot make sense of; the plan functions check the rest. */
#pragma once

#include "graph/call.h"
#include "ops/ops.h"
#include "plan/reduce.h"

enum {
    ANY_DTYPE = SET(NO_DTYPE) - 1,
    HALF_OR_FLOAT = SET(F16) | SET(F32),
};

/* ---- Checks. A null view is absent, and passes. ---- */

/* Also false, without refusing, while the rank is unknown. */
bool expect_known_rank(struct plan *p, const view *v, int low, int high);
bool expect_agreeing(struct plan *p, const view *v, const view *model);
/* An extent of v that must equal another, which `what` describes. */
bool expect_extent(struct plan *p, const view *v, int dim, int64_t extent, const char *what);
/* Shape [] or [1]. */
bool expect_single(struct plan *p, const view *v);
/* A list whose entries lie from `least` up to more than any extent. False if it is null. */
bool expect_entries_from(struct plan *p, const int_list *list, int64_t least);
/* An attribute that holds a ge::DataType. After refusing, F32. */
enum dtype expect_dtype_number(struct plan *p, const char *name, int64_t number, dtype_set dtypes);

/* ---- Results ---- */

void set_shape(view *out, const int64_t *shape, int rank);
/* The list is the shape. */
bool infer_from_list(struct plan *p, view *out, const int_list *shape, int64_t least);
void infer_like(struct plan *p, view *out, const view *model);
/* The model's shape, with another dtype. */
void infer_as(struct plan *p, view *out, const view *model, enum dtype dtype);
void infer_broadcast(struct plan *p, view *out, const view *const *inputs);
void infer_reduced(struct plan *p, view *out, const view *in, dim_set dims, bool keep);

/* ---- Lowering ---- */

/* One map, into a new temporary of the model's shape. */
const view *lower_map(struct plan *p, enum map_op op, enum dtype dtype, const view *model,
                      const view *const *operands);
/* The one element of a tensor, with rank 0. */
const view *lower_single(struct plan *p, const view *v);
