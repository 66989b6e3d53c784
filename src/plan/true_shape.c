#include "plan/true_shape.h"

#include <string.h>

#include "plan/descriptor.h"
#include "plan/plan_internal.h"
#include "plan/views.h"
#include "steps/true_shape.h"

struct true_shape {
    int buffer;
    int dim;
    int64_t count_offset; /* in the workspace */
    uint64_t edition;     /* of the descriptor, in phase one */
    const struct true_shape *next;
};

const view *plan_count(struct plan *p) { return plan_temp(p, I64, NULL, 0); }

void plan_true_extent(struct plan *p, const view *out, int dim, const view *count)
{
    struct true_shape *shape = plan_ok(p) && out->buffer >= 0 ? plan_alloc(p, sizeof *shape) : NULL;
    if (!shape)
        return;
    const struct tensor *t = handle_get(HANDLE_TENSOR, p->buffers[out->buffer].descriptor);
    *shape =
        (struct true_shape){out->buffer, dim, count->offset, t ? t->edition : 0, p->true_shapes};
    p->true_shapes = shape;
}

static const struct true_shape *find(const struct plan *p, int buffer)
{
    const struct true_shape *shape = p->true_shapes;
    while (shape && shape->buffer != buffer)
        shape = shape->next;
    return shape;
}

bool has_true_shape(const struct plan *p, int buffer) { return find(p, buffer) != NULL; }

view true_view(const struct plan *p, int buffer, const char *workspace)
{
    const struct true_shape *shape = find(p, buffer);
    if (!shape)
        return *p->buffers[buffer].view;
    int64_t count;
    memcpy(&count, workspace + shape->count_offset, sizeof count);
    return view_cut_to(p->buffers[buffer].view, shape->dim, count);
}

struct report {
    uint64_t edition;
    view result;
};

static void update_descriptor(void *descriptor, const void *context)
{
    struct tensor *t = descriptor;
    const struct report *report = context;
    if (t->edition != report->edition)
        return;
    const view *result = &report->result;
    int64_t inner_span = 1;
    for (int dim = result->rank - 1; dim >= 0; dim--) {
        t->view.shape[dim] = t->numbers[dim] = result->shape[dim];
        t->view.strides[dim] = result->strides[dim];
        /* A view has 0 where the extent is 1, but programs expect to read what PyTorch has. */
        int64_t stride = result->shape[dim] > 1 ? result->strides[dim] : inner_span;
        t->numbers[result->rank + dim] = stride;
        inner_span = stride * max_i64(result->shape[dim], 1);
    }
}

void report_true_shapes(const struct plan *p, const char *workspace)
{
    for (const struct true_shape *shape = p->true_shapes; shape; shape = shape->next) {
        struct report report = {shape->edition, true_view(p, shape->buffer, workspace)};
        handle_visit(HANDLE_TENSOR, p->buffers[shape->buffer].descriptor, update_descriptor,
                     &report);
    }
}
