#include "plan/plan_internal.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan/overlap.h"

#ifdef __SANITIZE_ADDRESS__
/* A block for each piece, so that an overrun shows, and a test can make any of them fail. */
enum { FIRST_BLOCK_BYTES = 0, LATER_BLOCK_BYTES = 1 };
#else
/* The first block comes with the plan, and holds all of a simple one. */
enum { FIRST_BLOCK_BYTES = 2 * KIB, LATER_BLOCK_BYTES = 8 * KIB };
#endif
enum { ALIGNMENT = alignof(max_align_t) };

/* About as much arithmetic as takes the time of moving one element. */
enum { FLOPS_PER_ELEMENT = 16 };

struct arena_block {
    struct arena_block *next;
    alignas(ALIGNMENT) char bytes[];
};

struct plan *plan_new(struct operator_info *info)
{
    size_t header = round_up(sizeof(struct plan), ALIGNMENT);
    struct plan *p = malloc(header + FIRST_BLOCK_BYTES);
    if (!p)
        return NULL;
    memset(p, 0, sizeof *p);
    p->info = info;
    p->steps_end = &p->steps;
    atomic_init(&p->references, 1);
    p->arena_next = (char *)p + header;
    p->arena_end = p->arena_next + FIRST_BLOCK_BYTES;
    return p;
}

void plan_release(struct plan *p)
{
    if (--p->references > 0)
        return;
    for (struct arena_block *block = p->arena_blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(p);
}

static bool grow_arena(struct plan *p, size_t needed)
{
    size_t bytes = needed > LATER_BLOCK_BYTES ? needed : LATER_BLOCK_BYTES;
    struct arena_block *block = malloc(sizeof *block + bytes);
    if (!block)
        return plan_fail(p, ACLNN_ERR_INNER, "the host is out of memory");
    block->next = p->arena_blocks;
    p->arena_blocks = block;
    p->arena_next = block->bytes;
    p->arena_end = block->bytes + bytes;
    return true;
}

void *plan_alloc(struct plan *p, size_t bytes)
{
    bytes = round_up(bytes, ALIGNMENT);
    if (bytes > (size_t)(p->arena_end - p->arena_next) && !grow_arena(p, bytes))
        return NULL;
    p->arena_next += bytes;
    return p->arena_next - bytes;
}

/* A plan function goes on for a few steps after the host's memory has run out, and needs distinct
 * views until then. Nothing that it makes with them is run. */
static view *spare_view(void)
{
    static view spares[4 * KIB];
    static atomic_uint taken;
    return &spares[taken++ % COUNT_OF(spares)];
}

view *plan_clone(struct plan *p, const view *v)
{
    view *copy = plan_alloc(p, sizeof *copy);
    return memmove(copy ? copy : spare_view(), v, sizeof *v);
}

/* ---- Errors ---- */

bool plan_ok(const struct plan *p) { return p->status == ACLNN_SUCCESS; }

static void record(struct plan *p, aclnnStatus status, const char *format, va_list arguments)
{
    /* A null argument outranks an invalid one that comes before it in the prototype. */
    bool outranks =
        status == ACLNN_ERR_PARAM_NULLPTR && p->status == ACLNN_ERR_PARAM_INVALID && p->importing;
    if (p->status && !outranks)
        return;
    char text[MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    p->status = fail(status, "%s", text);
}

bool plan_fail(struct plan *p, aclnnStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(p, status, format, arguments);
    va_end(arguments);
    return false;
}

bool plan_refuse(struct plan *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(p, ACLNN_ERR_PARAM_INVALID, format, arguments);
    va_end(arguments);
    return false;
}

bool expect_present(struct plan *p, const void *argument, const char *name)
{
    return argument ? plan_ok(p) : plan_fail(p, ACLNN_ERR_PARAM_NULLPTR, "%s is null", name);
}

/* ---- Steps ---- */

/* Returns one past the last operand that is present. */
static int note_operands(struct plan *p, const view *const *views, int capacity, bool written)
{
    int count = 0;
    for (int i = 0; i < capacity; i++) {
        if (!views[i])
            continue;
        count = i + 1;
        int64_t elements = view_count(views[i]);
        p->elements = min_i64(p->elements + elements, INT64_MAX / 2);
        if (views[i]->buffer >= 0 && elements > 0) {
            p->buffers[views[i]->buffer].used = true;
            p->buffers[views[i]->buffer].written |= written;
        }
    }
    return count;
}

static bool writes_anything(const struct step *step)
{
    for (int i = 0; i < MAX_STEP_OUTPUTS; i++)
        if (step->out[i] && view_count(step->out[i]) > 0)
            return true;
    return false;
}

void plan_step(struct plan *p, const struct step *step, size_t attributes_size)
{
    if (!plan_ok(p) || !writes_anything(step))
        return;
    size_t header = round_up(sizeof(struct step_node), ALIGNMENT);
    struct step_node *node = plan_alloc(p, header + attributes_size);
    if (!node)
        return;

    node->step = *step;
    node->origin = p->origin;
    if (attributes_size > 0)
        node->step.attributes = memcpy((char *)node + header, step->attributes, attributes_size);
    node->output_count = note_operands(p, step->out, MAX_STEP_OUTPUTS, true);
    node->input_count = note_operands(p, step->in, MAX_STEP_INPUTS, false);
    p->elements = min_i64(p->elements + step->flops / FLOPS_PER_ELEMENT, INT64_MAX / 2);
    node->next = NULL;
    *p->steps_end = node;
    p->steps_end = &node->next;
}

void plan_allow_overlap(struct plan *p, const view *a, const view *b)
{
    if (a && b && a->buffer >= 0 && b->buffer >= 0 && a->buffer < 64 && b->buffer < 64) {
        p->buffers[a->buffer].may_overlap |= 1ULL << b->buffer;
        p->buffers[b->buffer].may_overlap |= 1ULL << a->buffer;
    }
}

bool plan_discard_if_overlapping(struct plan *p, const view *a, const view *b)
{
    if (!a || !b || a->buffer < 0 || b->buffer < 0 || view_count(a) == 0 || view_count(b) == 0)
        return false;
    struct buffer *first = &p->buffers[a->buffer];
    struct buffer *second = &p->buffers[b->buffer];
    first->discarded = second->discarded =
        first->address && second->address &&
        views_overlap(a, first->address, b, second->address) == OVERLAP_PARTIAL;
    return first->discarded;
}
