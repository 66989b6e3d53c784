/* What a reduction computes: which kernels fold its tiles, how their results are joined into
 * totals, and how totals become outputs. */
#pragma once

#include "kernels/reduce/fold.h"
#include "steps/reduce.h"

enum { MAX_TOTALS = 2 };

struct recipe {
    enum reduce_op op;
    double parameter;
    int64_t length; /* of a slice */

    int totals; /* for each slice: one for each fold, or a value and its position */
    enum fold folds[MAX_TOTALS];
    fold_function *kernels[MAX_TOTALS];
    bool locates;
    bool needs_finish;

    enum dtype element_dtype; /* as the kernels read them */
    enum dtype result_dtype;  /* as the kernels write them */
    enum dtype total_dtype;
};

/* Each array has one entry for each of several slices. */
struct totals {
    void *of[MAX_TOTALS];
};

/* False if no kernel computes the step. */
bool recipe_init(struct recipe *recipe, const struct step *step) PER_ISA(recipe_init);
/* `later` has the totals of elements that come after those of `totals`. */
void recipe_join(const struct recipe *recipe, struct totals totals, struct totals later,
                 int64_t count) PER_ISA(recipe_join);
/* Turns totals into the values of the outputs. Centres are of the result dtype. */
void recipe_finish(const struct recipe *recipe, struct totals totals, const void *centres,
                   int64_t count) PER_ISA(recipe_finish);
