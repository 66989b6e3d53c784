#include "observe/region.h"

enum { SEARCH_BUDGET = 1 << 16 };

static void insert_axis(struct region *region, struct axis axis)
{
    int at = region->rank++;
    for (; at > 0 && region->axes[at - 1].stride > axis.stride; at--)
        region->axes[at] = region->axes[at - 1];
    region->axes[at] = axis;
}

/* Folds axes that leave no gap into the run, or into the axis below. */
static void merge_axes(struct region *region)
{
    int kept = 0;
    for (int i = 0; i < region->rank; i++) {
        struct axis axis = region->axes[i];
        struct axis *below = kept ? &region->axes[kept - 1] : NULL;
        if (!below && axis.stride <= region->run)
            region->run += axis.stride * (axis.count - 1);
        else if (below && axis.stride == below->stride * below->count)
            below->count *= axis.count;
        else
            region->axes[kept++] = axis;
    }
    region->rank = kept;
}

bool region_of(struct region *region, const struct operand *operand)
{
    /* In elements at first. */
    int64_t lowest = 0;
    int64_t span = 1;
    region->run = 1;
    region->rank = 0;
    for (int dim = 0; dim < operand->rank; dim++) {
        struct axis axis = {operand->shape[dim], abs_i64(operand->strides[dim])};
        if (axis.count == 0)
            return false;
        if (axis.count == 1 || axis.stride == 0)
            continue;
        lowest += min_i64(operand->strides[dim], 0) * (axis.count - 1);
        span += axis.stride * (axis.count - 1);
        insert_axis(region, axis);
    }
    merge_axes(region);

    int bits = dtype_bits(operand->dtype);
    region->begin = (uintptr_t)operand->address - (uintptr_t)ceil_div(-lowest * bits, 8);
    region->end = (uintptr_t)operand->address + (uintptr_t)ceil_div((lowest + span) * bits, 8);
    region->exact = bits % 8 == 0 || region->rank == 0;
    if (bits % 8) {
        region->run = (int64_t)(region->end - region->begin);
        region->rank = 0;
        return true;
    }
    region->run *= bits / 8;
    for (int i = 0; i < region->rank; i++)
        region->axes[i].stride *= bits / 8;
    return true;
}

int64_t region_runs(const struct region *region)
{
    int64_t runs = 1;
    for (int i = 0; i < region->rank; i++)
        runs *= region->axes[i].count;
    return runs;
}

uintptr_t region_run_at(const struct region *region, int64_t index)
{
    uintptr_t address = region->begin;
    for (const struct axis *it = region->axes; it < region->axes + region->rank; it++) {
        address += (uintptr_t)(index % it->count * it->stride);
        index /= it->count;
    }
    return address;
}

/* A part of a region: its first `rank` axes, from some address. */
struct slice {
    const struct axis *axes;
    int rank;
    int64_t begin;
    int64_t span;
};

static int64_t outer_stride(struct slice s) { return s.rank ? s.axes[s.rank - 1].stride : 0; }

/* Cuts the coarser of the two along its outer axis, and tries the parts that reach the other. */
static bool slices_meet(struct slice a, struct slice b, int *budget)
{
    if (a.begin >= b.begin + b.span || b.begin >= a.begin + a.span)
        return false;
    if (outer_stride(a) < outer_stride(b))
        return slices_meet(b, a, budget);
    if (a.rank == 0)
        return true;

    struct axis axis = a.axes[a.rank - 1];
    struct slice part = {a.axes, a.rank - 1, .span = a.span - axis.stride * (axis.count - 1)};
    int64_t first = max_i64((b.begin - a.begin - part.span) / axis.stride, 0);
    int64_t last = min_i64((b.begin + b.span - a.begin) / axis.stride, axis.count - 1);
    for (int64_t i = first; i <= last && (*budget)-- > 0; i++) {
        part.begin = a.begin + i * axis.stride;
        if (slices_meet(part, b, budget))
            return true;
    }
    return false;
}

static struct slice whole(const struct region *r)
{
    return (struct slice){r->axes, r->rank, (int64_t)r->begin, (int64_t)(r->end - r->begin)};
}

bool regions_meet(const struct region *a, const struct region *b)
{
    int budget = SEARCH_BUDGET;
    return slices_meet(whole(a), whole(b), &budget);
}
