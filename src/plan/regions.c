#include "plan/regions.h"

#include <stdlib.h>

static bool is_temporary(const view *v)
{
    return v && v->buffer == BUFFER_WORKSPACE && view_count(v) > 0;
}

static int by_offset(const void *a, const void *b)
{
    int64_t first = ((const struct region *)a)->span.begin;
    int64_t second = ((const struct region *)b)->span.begin;
    return (first > second) - (first < second);
}

static void add_uses(struct regions *uses, const view *const *views, int count, int64_t step,
                     bool reads)
{
    for (int i = 0; i < count; i++)
        if (is_temporary(views[i]))
            uses->items[uses->count++] =
                (struct region){view_span(views[i]), step, reads ? step : -1};
}

bool find_regions(struct plan *p, struct regions *regions)
{
    int64_t operands = 0;
    for (const struct step_node *node = p->steps; node; node = node->next)
        operands += node->input_count + node->output_count;
    struct regions uses = {plan_calloc(p, operands, sizeof *uses.items), 0};
    *regions = uses;
    if (!uses.items)
        return false;

    int64_t step = 0;
    for (const struct step_node *node = p->steps; node; node = node->next, step++) {
        add_uses(&uses, node->step.in, node->input_count, step, true);
        /* Other engines may read what they write, as scratch or as a running total. */
        add_uses(&uses, node->step.out, node->output_count, step, node->step.engine != ENGINE_MAP);
    }
    qsort(uses.items, (size_t)uses.count, sizeof *uses.items, by_offset);

    for (const struct region *use = uses.items; use < uses.items + uses.count; use++) {
        struct region *last = regions->count > 0 ? &regions->items[regions->count - 1] : NULL;
        if (!last || use->span.begin >= last->span.end) {
            regions->items[regions->count++] = *use;
            continue;
        }
        last->span.end = max_i64(last->span.end, use->span.end);
        last->last_step = max_i64(last->last_step, use->last_step);
        last->last_read = max_i64(last->last_read, use->last_read);
    }
    return true;
}

struct region *workspace_region(const struct regions *regions, const view *v)
{
    if (!is_temporary(v))
        return NULL;
    int64_t low = 0;
    for (int64_t high = regions->count - 1; low < high;) {
        int64_t middle = (low + high) / 2;
        if (regions->items[middle].span.end <= v->offset)
            low = middle + 1;
        else
            high = middle;
    }
    return &regions->items[low];
}
