/* Arguments are sorted by address and put into groups whose ranges of bytes meet. Only members of
 * one group are compared, so a list of thousands of tensors costs little more for each than a few
 * do. */
#include "plan/hazards.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/overlap.h"
#include "plan/plan_internal.h"

enum { FEW_SITES = 16, LOCAL_BYTES = 2 * KIB };

/* An output of a step that the walk has passed. */
struct write {
    const struct step_node *node;
    const view *output;
    const struct write *earlier; /* in the same group */
};

/* Where an argument lies. */
struct site {
    uintptr_t begin, end;
    int buffer;
    const struct write *latest; /* in the group that begins with this site */
};

struct survey {
    const struct plan *plan;
    struct site *sites; /* by address */
    int site_count;
    struct site **groups; /* for each buffer, its group's first site; null if it meets no other */
    bool any_meet;
    struct write *next_write;
    char *heap;
    alignas(max_align_t) char local[LOCAL_BYTES];
};

/* ---- The survey ---- */

/* `spare` has room for the first half. */
static void merge_sites(struct site *sites, struct site *spare, int half, int count)
{
    memcpy(spare, sites, (size_t)half * sizeof *sites);
    for (int left = 0, right = half, to = 0; left < half; to++) {
        bool takes_right = right < count && sites[right].begin < spare[left].begin;
        sites[to] = takes_right ? sites[right++] : spare[left++];
    }
}

/* The members of a list are often in order already. qsort would take a tenth of such a call. */
static void sort_sites(struct site *sites, struct site *spare, int count)
{
    if (count > FEW_SITES) {
        int half = count / 2;
        sort_sites(sites, spare, half);
        sort_sites(sites + half, spare, count - half);
        if (sites[half].begin < sites[half - 1].begin)
            merge_sites(sites, spare, half, count);
        return;
    }
    for (int i = 1; i < count; i++) {
        struct site site = sites[i];
        int at = i;
        for (; at > 0 && sites[at - 1].begin > site.begin; at--)
            sites[at] = sites[at - 1];
        sites[at] = site;
    }
}

static void locate_arguments(struct survey *s)
{
    s->site_count = 0;
    for (int i = 0; i < s->plan->buffer_count; i++) {
        const struct buffer *buffer = &s->plan->buffers[i];
        s->groups[i] = NULL;
        /* A null address is still to be set, and will be checked then. */
        if (!buffer->used || !buffer->address)
            continue;
        struct span span = view_span(buffer->view);
        uintptr_t address = (uintptr_t)buffer->address;
        s->sites[s->site_count++] = (struct site){address + span.begin, address + span.end, i};
    }
    sort_sites(s->sites, s->sites + s->site_count, s->site_count);
}

static void form_groups(struct survey *s)
{
    struct site *first = s->sites;
    uintptr_t end = 0;
    s->any_meet = false;
    for (struct site *site = s->sites; site < s->sites + s->site_count; site++) {
        if (site->begin < end) {
            s->groups[site->buffer] = s->groups[first->buffer] = first;
            s->any_meet = true;
        } else {
            first = site;
        }
        end = site->end > end ? site->end : end;
    }
}

/* False if the host is out of memory. Otherwise the caller frees `heap`. */
static bool take_survey(struct survey *s, const struct plan *p)
{
    size_t writes = 0;
    for (const struct step_node *node = p->steps; node; node = node->next)
        writes += (size_t)node->output_count;
    size_t sites = (size_t)p->buffer_count * 3 / 2; /* with room for sorting */
    size_t bytes = sites * sizeof(struct site) + (size_t)p->buffer_count * sizeof(struct site *) +
                   writes * sizeof(struct write);
    s->heap = bytes > LOCAL_BYTES ? malloc(bytes) : NULL;
    if (bytes > LOCAL_BYTES && !s->heap)
        return false;

    s->plan = p;
    s->sites = (struct site *)(s->heap ? s->heap : s->local);
    s->groups = (struct site **)(s->sites + sites);
    s->next_write = (struct write *)(s->groups + p->buffer_count);
    locate_arguments(s);
    form_groups(s);
    return true;
}

static enum overlap overlap_of(const struct plan *p, const view *a, const view *b)
{
    return views_overlap(a, p->buffers[a->buffer].address, b, p->buffers[b->buffer].address);
}

/* ---- Outputs against each other ---- */

static bool outputs_collide(const struct plan *p, int first, int second)
{
    const struct buffer *a = &p->buffers[first];
    const struct buffer *b = &p->buffers[second];
    if (!a->written || !b->written)
        return false;
    enum overlap overlap = overlap_of(p, a->view, b->view);
    bool may_overlap = first < 64 && (b->may_overlap >> first & 1);
    return overlap != OVERLAP_NONE && !(may_overlap && overlap == OVERLAP_SAME);
}

static aclnnStatus check_outputs_apart(const struct survey *s)
{
    const struct site *end = s->sites + s->site_count;
    for (const struct site *a = s->sites; a < end; a++) {
        if (!s->plan->buffers[a->buffer].written)
            continue;
        for (const struct site *b = a + 1; b < end && b->begin < a->end; b++) {
            int first = a->buffer < b->buffer ? a->buffer : b->buffer;
            int second = a->buffer < b->buffer ? b->buffer : a->buffer;
            if (outputs_collide(s->plan, first, second))
                return fail(ACLNN_ERR_PARAM_INVALID, "%s and %s are both written, but overlap",
                            s->plan->buffers[first].view->name,
                            s->plan->buffers[second].view->name);
        }
    }
    return ACLNN_SUCCESS;
}

/* ---- Inputs against outputs, in a walk over the steps ---- */

static struct site *group_of(const struct survey *s, const view *v)
{
    return v && v->buffer >= 0 && s->groups[v->buffer] && view_count(v) > 0 ? s->groups[v->buffer]
                                                                            : NULL;
}

static void note_writes(struct survey *s, const struct step_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        struct site *group = group_of(s, node->step.out[i]);
        if (group) {
            *s->next_write = (struct write){node, node->step.out[i], group->latest};
            group->latest = s->next_write++;
        }
    }
}

/* The output of another argument that overwrites an input before its step has read it, or null. */
static const view *clobberer(const struct survey *s, const struct step_node *reader,
                             const view *input)
{
    const struct site *group = group_of(s, input);
    if (!group || !(s->plan->buffers[input->buffer].role & ROLE_IN))
        return NULL;
    for (const struct write *write = group->latest; write; write = write->earlier) {
        if (write->output->buffer == input->buffer)
            continue;
        enum overlap overlap = overlap_of(s->plan, input, write->output);
        bool harmless = overlap == OVERLAP_SAME && write->node == reader && reader->step.in_place;
        if (overlap != OVERLAP_NONE && !harmless)
            return write->output;
    }
    return NULL;
}

/* Puts a copy to the workspace before all other steps. */
static const view *save_first(struct plan *p, const view *input)
{
    struct step_node *later = p->steps;
    struct step_node **later_end = p->steps_end;
    p->steps = NULL;
    p->steps_end = &p->steps;
    const view *saved = plan_snapshot(p, input);
    *p->steps_end = later;
    p->steps_end = later_end;
    return saved;
}

static void save_clobbered_inputs(struct plan *p, struct survey *s)
{
    for (struct step_node *node = p->steps; node && plan_ok(p); node = node->next) {
        note_writes(s, node);
        for (int i = 0; i < node->input_count; i++) {
            const view *input = node->step.in[i];
            const view *output = clobberer(s, node, input);
            if (output && dtype_bits(input->dtype) < 8)
                plan_refuse(p, "%s is %s, and %s overlaps it", input->name,
                            dtype_name(input->dtype), output->name);
            else if (output)
                node->step.in[i] = save_first(p, input);
        }
    }
}

static aclnnStatus check_inputs_intact(struct survey *s)
{
    for (const struct step_node *node = s->plan->steps; node; node = node->next) {
        note_writes(s, node);
        for (int i = 0; i < node->input_count; i++) {
            const view *output = clobberer(s, node, node->step.in[i]);
            if (output)
                return fail(ACLNN_ERR_PARAM_INVALID,
                            "at their new addresses %s overlaps %s, which it did not when the "
                            "executor was made; run phase one again",
                            output->name, node->step.in[i]->name);
        }
    }
    return ACLNN_SUCCESS;
}

/* ---- Steps that may run side by side, such as those for the members of a list ---- */

/* Fewer steps, or less work, would gain less than finding out costs. */
enum { LEAST_INDEPENDENT_STEPS = 4, LEAST_INDEPENDENT_ELEMENTS = 256 * KIB };

/* One buffer stands for all of its group. */
static int representative(const struct survey *s, const view *v)
{
    return s->groups[v->buffer] ? s->groups[v->buffer]->buffer : v->buffer;
}

/* `writers` has a null for each buffer. */
static bool maps_are_independent(const struct survey *s, const struct step_node **writers)
{
    for (const struct step_node *node = s->plan->steps; node; node = node->next) {
        const struct step_node **writer = &writers[representative(s, node->step.out[0])];
        if (*writer)
            return false;
        *writer = node;
    }
    for (const struct step_node *node = s->plan->steps; node; node = node->next) {
        for (int i = 0; i < node->input_count; i++) {
            const view *input = node->step.in[i];
            const struct step_node *writer =
                input->buffer >= 0 ? writers[representative(s, input)] : NULL;
            if (writer && writer != node)
                return false;
        }
    }
    return true;
}

static void list_independent_steps(struct plan *p, const struct survey *s)
{
    if (p->elements < LEAST_INDEPENDENT_ELEMENTS || p->workspace_size > 0 || p->true_shapes)
        return;
    int64_t count = 0;
    for (const struct step_node *node = p->steps; node; node = node->next, count++)
        if (node->step.engine != ENGINE_MAP)
            return;
    if (count < LEAST_INDEPENDENT_STEPS)
        return;

    /* No two write one buffer, so the list then fits where the writers were. */
    size_t bytes = (size_t)p->buffer_count * sizeof(struct step_node *);
    const struct step_node **nodes = plan_alloc(p, bytes);
    if (!nodes)
        return;
    memset((void *)nodes, 0, bytes);
    if (!maps_are_independent(s, nodes))
        return;
    for (const struct step_node *node = p->steps; node; node = node->next)
        nodes[p->independent_count++] = node;
    p->independent_steps = nodes;
}

void resolve_hazards(struct plan *p)
{
    for (const struct buffer *it = p->buffers; it < p->buffers + p->buffer_count; it++)
        if (it->written && !it->filled && view_overlaps_itself(it->view))
            plan_refuse(p, "%s overlaps itself: it is %s with strides %s", it->view->name,
                        shape_text(it->view).chars,
                        text_of_ints(it->view->strides, it->view->rank).chars);

    struct survey survey;
    if (!take_survey(&survey, p)) {
        plan_fail(p, ACLNN_ERR_INNER, "the host is out of memory");
        return;
    }
    if (survey.any_meet && plan_ok(p)) {
        p->status = check_outputs_apart(&survey);
        save_clobbered_inputs(p, &survey);
    }
    if (plan_ok(p))
        list_independent_steps(p, &survey);
    free(survey.heap);
}

aclnnStatus recheck_hazards(const struct plan *p)
{
    struct survey survey;
    if (!take_survey(&survey, p))
        return fail(ACLNN_ERR_INNER, "the host is out of memory");
    aclnnStatus status = check_inputs_intact(&survey);
    status = status ? status : check_outputs_apart(&survey);
    free(survey.heap);
    return status;
}
