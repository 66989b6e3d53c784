#include "plan/hazards.h"

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/overlap.h"
#include "plan/plan_internal.h"

static bool is_argument(const view *v) { return v && v->buffer >= 0 && view_count(v) > 0; }

static enum overlap overlap_of(const struct plan *p, const view *a, const view *b)
{
    const char *a_address = p->buffers[a->buffer].address;
    const char *b_address = p->buffers[b->buffer].address;
    /* A null address is still to be set, and will be checked then. */
    return a_address && b_address ? views_overlap(a, a_address, b, b_address) : OVERLAP_NONE;
}

/* The output of another argument that overwrites an input before its step has read it, or null. */
static const view *clobberer(const struct plan *p, const struct step_node *reader,
                             const view *input)
{
    if (!is_argument(input) || !(p->buffers[input->buffer].role & ROLE_IN))
        return NULL;
    for (const struct step_node *node = p->steps; node != reader->next; node = node->next) {
        for (int i = 0; i < node->output_count; i++) {
            const view *output = node->step.out[i];
            if (!is_argument(output) || output->buffer == input->buffer)
                continue;
            enum overlap overlap = overlap_of(p, input, output);
            bool harmless = overlap == OVERLAP_SAME && node == reader && node->step.in_place;
            if (overlap != OVERLAP_NONE && !harmless)
                return output;
        }
    }
    return NULL;
}

static bool may_overlap(const struct buffer *buffer, int other)
{
    return other < 64 && (buffer->may_overlap >> other & 1);
}

static aclnnStatus check_outputs_apart(const struct plan *p)
{
    for (int i = 1; i < p->buffer_count; i++) {
        const struct buffer *a = &p->buffers[i];
        for (int j = 0; a->written && j < i; j++) {
            const struct buffer *b = &p->buffers[j];
            enum overlap overlap = b->written ? overlap_of(p, a->view, b->view) : OVERLAP_NONE;
            bool allowed = may_overlap(a, j) && (overlap == OVERLAP_SAME || a->in_part);
            if (overlap != OVERLAP_NONE && !allowed)
                return fail(ACLNN_ERR_PARAM_INVALID, "%s and %s are both written, but overlap",
                            b->view->name, a->view->name);
        }
    }
    return ACLNN_SUCCESS;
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

void resolve_hazards(struct plan *p)
{
    for (const struct buffer *it = p->buffers; it < p->buffers + p->buffer_count; it++)
        if (it->written && view_overlaps_itself(it->view))
            plan_refuse(p, "%s overlaps itself: it is %s with strides %s", it->view->name,
                        shape_text(it->view).chars,
                        text_of_ints(it->view->strides, it->view->rank).chars);
    if (plan_ok(p))
        p->status = check_outputs_apart(p);

    for (struct step_node *node = p->steps; node && plan_ok(p); node = node->next) {
        for (int i = 0; i < node->input_count; i++) {
            const view *input = node->step.in[i];
            const view *output = clobberer(p, node, input);
            if (output && dtype_bits(input->dtype) < 8)
                plan_refuse(p, "%s is %s, and %s overlaps it", input->name,
                            dtype_name(input->dtype), output->name);
            else if (output)
                node->step.in[i] = save_first(p, input);
        }
    }
}

aclnnStatus recheck_hazards(const struct plan *p)
{
    for (const struct step_node *node = p->steps; node; node = node->next) {
        for (int i = 0; i < node->input_count; i++) {
            const view *output = clobberer(p, node, node->step.in[i]);
            if (output)
                return fail(ACLNN_ERR_PARAM_INVALID,
                            "at their new addresses %s overlaps %s, which it did not when the "
                            "executor was made; run phase one again",
                            output->name, node->step.in[i]->name);
        }
    }
    return check_outputs_apart(p);
}
