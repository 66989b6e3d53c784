#include "kernels/nest.h"

static void swap(int64_t *a, int64_t *b)
{
    int64_t kept = *a;
    *a = *b;
    *b = kept;
}

void nest_move(struct nest *nest, int from, int to)
{
    for (int dim = from; dim > to; dim--) {
        swap(&nest->shape[dim], &nest->shape[dim - 1]);
        for (int i = 0; i < nest->operands; i++)
            swap(&nest->strides[i][dim], &nest->strides[i][dim - 1]);
    }
}

void nest_avoid_short_rows(struct nest *nest, int64_t least)
{
    int longest = 0;
    for (int dim = 1; dim < nest->rank; dim++)
        longest = nest->shape[dim] > nest->shape[longest] ? dim : longest;
    if (nest->shape[0] < least)
        nest_move(nest, longest, 0);
}

static void insert_in_order(struct nest *nest, const view *const *views, int dim)
{
    int last = nest->rank++;
    nest->shape[last] = views[0]->shape[dim];
    for (int i = 0; i < nest->operands; i++) {
        int own = dim - (views[0]->rank - views[i]->rank);
        nest->strides[i][last] =
            own >= 0 ? views[i]->strides[own] * dtype_size(views[i]->dtype) : 0;
    }

    int place = last;
    while (place > 0 && abs_i64(nest->strides[0][place - 1]) > abs_i64(nest->strides[0][last]))
        place--;
    nest_move(nest, last, place);
}

static bool continues(const struct nest *nest, int inner, int outer)
{
    for (int i = 0; i < nest->operands; i++)
        if (nest->strides[i][outer] != nest->strides[i][inner] * nest->shape[inner])
            return false;
    return true;
}

void nest_init(struct nest *nest, const view *const *views, int count)
{
    nest->rank = 0;
    nest->operands = count;
    for (int dim = views[0]->rank - 1; dim >= 0; dim--)
        if (views[0]->shape[dim] != 1)
            insert_in_order(nest, views, dim);

    int merged = 0;
    for (int dim = 0; dim < nest->rank; dim++) {
        if (merged > 0 && continues(nest, merged - 1, dim))
            nest->shape[merged - 1] *= nest->shape[dim];
        else
            nest_move(nest, dim, merged++);
    }

    nest->rank = merged;
    for (int dim = merged; dim < 2; dim++) {
        nest->shape[dim] = 1;
        for (int i = 0; i < count; i++)
            nest->strides[i][dim] = 0;
    }
}
