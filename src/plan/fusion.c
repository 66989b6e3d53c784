/* Joins consecutive map steps over one shape into chain steps. */
#include <string.h>

#include "plan/checks.h"
#include "plan/regions.h"
#include "steps/chain.h"

struct chain {
    struct plan *plan;
    const struct regions *regions;
    int64_t last_step;
    struct step_node *nodes[CHAIN_MAX_LINKS];
    int input_count;
    struct step step;
    struct chain_attributes attributes;
};

static bool same_memory(const struct chain *chain, const view *a, const view *b)
{
    return a->buffer == b->buffer && a->buffer != BUFFER_CONSTANT &&
           workspace_region(chain->regions, a) == workspace_region(chain->regions, b);
}

static bool same_view(const view *a, const view *b)
{
    if (a->buffer == BUFFER_CONSTANT)
        return a == b;
    return a->buffer == b->buffer && a->offset == b->offset && a->dtype == b->dtype &&
           same_shape(a, b) &&
           memcmp(a->strides, b->strides, (size_t)a->rank * sizeof(int64_t)) == 0;
}

/* A chain reads in the order of its output, so a transposed input is better left to a map. */
static bool is_read_along_rows(const view *v)
{
    int dim = v->rank - 1;
    while (dim > 0 && v->shape[dim] == 1)
        dim--;
    return dim < 0 || v->strides[dim] == 0 || v->strides[dim] == 1;
}

static bool is_single(const view *v)
{
    for (int dim = 0; dim < v->rank; dim++)
        if (v->strides[dim] != 0)
            return false;
    return true;
}

static bool can_be_link(const struct step_node *node)
{
    const struct step *step = &node->step;
    if (step->engine != ENGINE_MAP || !view_is_dense(step->out[0]) || view_count(step->out[0]) < 2)
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (!is_read_along_rows(step->in[i]))
            return false;
    return step->op != MAP_COPY || !is_single(step->in[0]);
}

static const view *result_of(const struct chain *chain, int link)
{
    return chain->nodes[link]->step.out[0];
}

/* Tiles are independent only while memory that the chain writes is seen through a single view. */
static bool conflicts(const struct chain *chain, const view *a, const view *b)
{
    return same_memory(chain, a, b) && !same_view(a, b);
}

static bool keeps_tiles_apart(const struct chain *chain, const struct step_node *node)
{
    const view *out = node->step.out[0];
    for (int i = 0; i < chain->input_count; i++)
        if (conflicts(chain, out, chain->step.in[i]))
            return false;
    for (int i = 0; i < node->input_count; i++)
        if (conflicts(chain, out, node->step.in[i]))
            return false;
    for (int link = 0; link < chain->attributes.count; link++) {
        if (conflicts(chain, out, result_of(chain, link)))
            return false;
        for (int i = 0; i < node->input_count; i++)
            if (conflicts(chain, node->step.in[i], result_of(chain, link)))
                return false;
    }
    return true;
}

/* The latest result or the input that is this view; otherwise -1. */
static int find_operand(const struct chain *chain, const view *v)
{
    for (int link = chain->attributes.count - 1; link >= 0; link--)
        if (same_view(v, result_of(chain, link)))
            return CHAIN_FIRST_RESULT + link;
    for (int i = 0; i < chain->input_count; i++)
        if (same_view(v, chain->step.in[i]))
            return i;
    return -1;
}

static bool is_needed_after(const struct chain *chain, int link, int64_t step)
{
    const struct region *region = workspace_region(chain->regions, result_of(chain, link));
    return !region || region->last_read > step;
}

static bool has_room_for(const struct chain *chain, const struct step_node *node)
{
    int inputs = chain->input_count;
    for (int i = 0; i < node->input_count; i++)
        inputs += find_operand(chain, node->step.in[i]) < 0;
    int outputs = 1;
    for (int link = 0; link < chain->attributes.count; link++)
        outputs += is_needed_after(chain, link, chain->last_step + 1);
    return chain->attributes.count < CHAIN_MAX_LINKS && inputs <= MAX_STEP_INPUTS &&
           outputs <= MAX_STEP_OUTPUTS;
}

static bool can_join(const struct chain *chain, const struct step_node *node)
{
    if (!can_be_link(node))
        return false;
    bool fits = chain->attributes.count == 0 || same_shape(node->step.out[0], result_of(chain, 0));
    return fits && keeps_tiles_apart(chain, node) && has_room_for(chain, node);
}

static void add_link(struct chain *chain, struct step_node *node)
{
    const struct step *step = &node->step;
    int index = chain->attributes.count;
    struct chain_link *link = &chain->attributes.links[index];
    *link = (struct chain_link){step->op,
                                ((const struct map_attributes *)step->attributes)->dtype,
                                step->out[0]->dtype,
                                node->input_count,
                                .last_reader = (int8_t)index,
                                .output = CHAIN_NO_OUTPUT};
    for (int i = 0; i < node->input_count; i++) {
        int operand = find_operand(chain, step->in[i]);
        if (operand < 0)
            chain->step.in[operand = chain->input_count++] = step->in[i];
        if (operand >= CHAIN_FIRST_RESULT)
            chain->attributes.links[operand - CHAIN_FIRST_RESULT].last_reader = (int8_t)index;
        link->operands[i] = (int8_t)operand;
    }
    chain->nodes[chain->attributes.count++] = node;
}

static void keep(struct plan *p, struct step_node *node)
{
    node->next = NULL;
    *p->steps_end = node;
    p->steps_end = &node->next;
}

static void close_chain(struct chain *chain)
{
    int count = chain->attributes.count;
    if (count == 1)
        keep(chain->plan, chain->nodes[0]);
    if (count > 1) {
        for (int link = 0, outputs = 0; link < count; link++) {
            const view *result = result_of(chain, link);
            bool overwritten = find_operand(chain, result) != CHAIN_FIRST_RESULT + link;
            if (overwritten || !is_needed_after(chain, link, chain->last_step))
                continue;
            chain->attributes.links[link].output = (int8_t)outputs;
            chain->step.out[outputs++] = result;
        }
        chain->plan->origin = chain->nodes[count - 1]->origin;
        plan_step(chain->plan, &chain->step,
                  offsetof(struct chain_attributes, links) +
                      (size_t)count * sizeof(struct chain_link));
    }
    chain->step = (struct step){ENGINE_CHAIN, .attributes = &chain->attributes};
    chain->attributes.count = chain->input_count = 0;
}

void fuse_maps(struct plan *p, const struct regions *regions)
{
    struct chain chain = {p, regions, .last_step = -1};
    struct step_node *steps = p->steps;
    p->steps = NULL;
    p->steps_end = &p->steps;
    close_chain(&chain);
    for (struct step_node *node = steps, *next; node; node = next, chain.last_step++) {
        next = node->next;
        if (!can_join(&chain, node))
            close_chain(&chain);
        if (can_join(&chain, node))
            add_link(&chain, node);
        else
            keep(p, node);
    }
    close_chain(&chain);
}
