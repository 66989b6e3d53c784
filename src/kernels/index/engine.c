#include "kernels/index/kernels.h"

engine_function index_engine PER_ISA(index_engine);

void fault_index(struct fault *fault, const view *index, int64_t position, int64_t value,
                 const view *table, int dim, bool wraps)
{
    int64_t coordinates[MAX_RANK];
    for (int i = index->rank - 1; i >= 0; i--) {
        coordinates[i] = position % index->shape[i];
        position /= index->shape[i];
    }
    int64_t extent = table->shape[dim];
    struct text at = index->rank > 0 ? text_of_ints(coordinates, index->rank) : (struct text){""};
    struct text allowed = extent > 0
                              ? text_of("must be %ld to %ld", wraps ? -extent : 0, extent - 1)
                              : text_of("no index is valid");
    fault_set(fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "%s%s is %ld, but %s, as dimension %d of %s has %ld positions", index->name, at.chars,
              value, allowed.chars, dim, table->name, extent);
}

void index_engine(const struct bound_step *bound)
{
    switch ((enum index_op)bound->step->op) {
    case INDEX_GATHER:
    case INDEX_ASSIGN:
    case INDEX_ADD:
    case INDEX_MULTIPLY:
    case INDEX_MAX:
    case INDEX_MIN: index_walk(bound); break;
    case INDEX_NONZERO:
    case INDEX_COMPRESS:
    case INDEX_EXPAND: index_mask(bound); break;
    case INDEX_KEEP_UPPER:
    case INDEX_KEEP_LOWER: index_triangle(bound); break;
    case INDEX_JOIN: index_join(bound); break;
    case INDEX_REPEAT: index_repeat(bound); break;
    case INDEX_GROUP: index_group(bound); break;
    case INDEX_BAG_SUM:
    case INDEX_BAG_ADD:
    case INDEX_BAG_MEAN:
    case INDEX_BAG_MAX: index_bags(bound); break;
    }
}
