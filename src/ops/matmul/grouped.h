#pragma once

#include "ops/matmul/quantised.h"

/* The arguments of all versions. An absent list is null or empty. */
struct grouped_matmul {
    const view_list *out, *x, *weight, *bias, *scale, *offset, *antiquant_scale, *antiquant_offset;
    int64_t split_item;

    const int_list *host_list;
    const view *group_list;
    int64_t group_type, list_type;

    const view_list *token_scale;
    int64_t activation, scale_depth;
    const view_list *unimplemented[5];
    const int_list *tuning_hint; /* changes no result */
};

void plan_grouped_matmul(struct plan *p, struct grouped_matmul g);
