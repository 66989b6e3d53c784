#include "plan/optimize.h"

#include <stdlib.h>

#include "plan/regions.h"

/* ---- Maps whose results nothing reads ---- */

static void drop_dead_maps(struct plan *p, const struct regions *regions)
{
    struct step_node *reversed = NULL;
    for (struct step_node *node = p->steps, *next; node; node = next) {
        next = node->next;
        node->next = reversed;
        reversed = node;
    }

    bool *needed = plan_calloc(p, regions->count, sizeof *needed);
    p->steps = NULL;
    p->steps_end = &p->steps;
    for (struct step_node *node = reversed, *earlier; node && needed; node = earlier) {
        earlier = node->next;
        const struct region *result = workspace_region(regions, node->step.out[0]);
        if (node->step.engine == ENGINE_MAP && result && !needed[result - regions->items])
            continue;
        for (int i = 0; i < node->input_count + node->output_count; i++) {
            const view *v =
                i < node->input_count ? node->step.in[i] : node->step.out[i - node->input_count];
            const struct region *region = workspace_region(regions, v);
            if (region)
                needed[region - regions->items] = true;
        }
        if (!p->steps)
            p->steps_end = &node->next;
        node->next = p->steps;
        p->steps = node;
    }
    free(needed);
}

/* ---- Sharing the workspace ---- */

/* Free places are listed by size, in four classes for each power of two. */
enum { CLASSES_PER_DOUBLING = 4, CLASS_COUNT = 64 * CLASSES_PER_DOUBLING };
/* A temporary may take a place of up to four times its size. */
enum { CLASSES_TRIED = 2 * CLASSES_PER_DOUBLING + 1 };

struct place {
    bool assigned, released;
    int size_class;
    int64_t offset;
    struct place *next_free;
};

struct workspace {
    const struct regions *regions;
    struct place *places; /* one for each region */
    struct place *free[CLASS_COUNT];
    int64_t size;
};

static int class_of(int64_t bytes)
{
    int64_t lines = ceil_div(bytes, CACHE_LINE);
    int shift = 0;
    while (ceil_div(lines, (int64_t)1 << shift) >= 2 * CLASSES_PER_DOUBLING)
        shift++;
    return shift * CLASSES_PER_DOUBLING + (int)ceil_div(lines, (int64_t)1 << shift);
}

static int64_t size_of_class(int size_class)
{
    int shift = (int)max_i64(size_class / CLASSES_PER_DOUBLING - 1, 0);
    return (int64_t)(size_class - shift * CLASSES_PER_DOUBLING) * CACHE_LINE << shift;
}

static void assign_place(struct workspace *w, struct place *place, int64_t bytes)
{
    int least = class_of(bytes);
    for (int size_class = least; size_class < least + CLASSES_TRIED; size_class++) {
        const struct place *found = w->free[size_class];
        if (found) {
            w->free[size_class] = found->next_free;
            *place = (struct place){true, false, size_class, found->offset};
            return;
        }
    }
    *place = (struct place){true, false, least, w->size};
    w->size += size_of_class(least);
}

/* A region keeps its position within a cache line, and so every view its alignment. */
static const view *relocated(struct plan *p, struct workspace *w, const view *v)
{
    const struct region *region = workspace_region(w->regions, v);
    if (!region)
        return v;
    struct place *place = &w->places[region - w->regions->items];
    int64_t origin = region->span.begin & -CACHE_LINE;
    if (!place->assigned)
        assign_place(w, place, region->span.end - origin);
    view *moved = plan_clone(p, v);
    moved->offset += place->offset - origin;
    return moved;
}

static void release_if_done(struct workspace *w, const view *v, int64_t step)
{
    const struct region *region = workspace_region(w->regions, v);
    struct place *place = region ? &w->places[region - w->regions->items] : NULL;
    if (!place || region->last_step != step || place->released)
        return;
    place->released = true;
    place->next_free = w->free[place->size_class];
    w->free[place->size_class] = place;
}

static void share_workspace(struct plan *p, const struct regions *regions)
{
    struct workspace w = {regions, plan_calloc(p, regions->count, sizeof *w.places)};
    int64_t index = 0;
    for (struct step_node *node = p->steps; node && plan_ok(p); node = node->next, index++) {
        const struct step before = node->step;
        for (int i = 0; i < node->input_count; i++)
            node->step.in[i] = relocated(p, &w, before.in[i]);
        for (int i = 0; i < node->output_count; i++)
            node->step.out[i] = relocated(p, &w, before.out[i]);
        for (int i = 0; i < node->input_count; i++)
            release_if_done(&w, before.in[i], index);
        for (int i = 0; i < node->output_count; i++)
            release_if_done(&w, before.out[i], index);
    }
    p->workspace_size = w.size;
    free(w.places);
}

void plan_optimize(struct plan *p)
{
    void (*const passes[])(struct plan *, const struct regions *) = {drop_dead_maps, fuse_maps,
                                                                     share_workspace};
    for (size_t i = 0; i < COUNT_OF(passes) && plan_ok(p); i++) {
        struct regions regions;
        if (find_regions(p, &regions))
            passes[i](p, &regions);
        free(regions.items);
    }
}
