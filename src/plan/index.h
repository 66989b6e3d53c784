/* Gathers and scatters: steps for the index engine. */
#pragma once

#include "plan/views.h"
#include "steps/index.h"

/* A selection of a table's elements, which has a shape of its own. */
struct selection {
    int rank;
    int64_t shape[MAX_RANK];
    const view *indices[MAX_RANK];
    struct index_attributes attributes;
};

/* Both check the index, and return plan_ok. The table has at least rank 1. */

/* Whole slices, as numpy.take selects: the index's shape takes the place of one dimension. */
bool select_slices(struct plan *p, struct selection *selection, const view *table, int dim,
                   const view *index);
/* Single elements, as torch.gather selects: one for each of the index, which has the table's rank.
 */
bool select_elements(struct plan *p, struct selection *selection, const view *table, int dim,
                     const view *index);

/* `out` has the selection's shape and the table's dtype. With a count, only that many of a
 * one-dimensional index are used, and `out` is cut to them. */
void plan_gather_step(struct plan *p, const view *out, const view *table,
                      const struct selection *selection, const view *count);
/* The source broadcasts to the selection, and is converted if need be. Unless `op` assigns, the
 * table's dtype is COMBINABLE. */
void plan_scatter_step(struct plan *p, enum index_op op, const view *table,
                       const struct selection *selection, const view *source);

/* The COMBINABLE dtype in which elements of a standard one are combined. */
enum dtype combining_dtype(enum dtype dtype);
/* out = self, with the source assigned to or combined with the selection. Both have one shape and
 * any standard dtype, and may be one view. Halves are rounded once. */
void plan_scatter_into(struct plan *p, enum index_op op, const view *out, const view *self,
                       const struct selection *selection, const view *source);

/* ---- Bags ---- */

/* Folds into each row of the dense matrix `out` the rows of `rows` whose entry of `index` names it.
 * `op` is INDEX_BAG_SUM, INDEX_BAG_ADD or INDEX_BAG_MEAN. */
void plan_fold_rows_by_index(struct plan *p, enum index_op op, const view *out, const view *rows,
                             const view *index, struct bag_attributes grouping);
