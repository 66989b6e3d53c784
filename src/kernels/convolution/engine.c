/* The convolution engine: describes a step's operands, and moves panels. */
#include "kernels/convolution/job.h"
#include "runtime/pool.h"

engine_function convolution_engine PER_ISA(convolution_engine);
product_function convolution_product_f32 PER_ISA(convolution_product_f32);
product_function convolution_product_f64 PER_ISA(convolution_product_f64);
product_function convolution_product_i64 PER_ISA(convolution_product_i64);

_Static_assert(sizeof(struct scratch) <= SCRATCH_BYTES, "a chunk's buffers fit its scratch");

static struct box box_of(const view *v, const char *data, const int dims[BOX_RANK])
{
    struct box box = {(char *)data, v->dtype, {0}};
    for (int i = 0; i < BOX_RANK; i++)
        box.strides[i] = dims[i] < 0 ? 0 : v->strides[dims[i]] * dtype_size(v->dtype);
    return box;
}

static struct lanes lanes_of(const struct job *job, struct box box, const view *v, int group_dim)
{
    int64_t size = dtype_size(v->dtype);
    struct lanes lanes = {box, v->strides[group_dim] * size, v->strides[group_dim + 1] * size};
    lanes.box.strides[LANE] =
        job->patching.across_groups ? lanes.group_stride : lanes.output_stride;
    return lanes;
}

struct lanes output_lanes(const struct job *job, const view *v, const char *data)
{
    return lanes_of(job, box_of(v, data, (int[]){0, 3, 4, 5, -1, -1}), v, 1);
}

struct lanes weight_lanes(const struct job *job, const view *v, const char *data, int first)
{
    int dims[] = {-1, first + 3, first + 4, first + 5, first + 2, -1};
    return lanes_of(job, box_of(v, data, dims), v, first);
}

/* Both sides of a panel's move. */
struct transfer {
    struct box operand, rows;
    int64_t shape[BOX_RANK];
    int64_t bytes; /* of the rows */
};

static void describe(struct transfer *t, const struct job *job, const struct lanes *operand,
                     const char *rows, const struct panel *panel, struct range channels,
                     const struct range *ranges)
{
    t->operand = operand->box;
    t->operand.data +=
        panel->group * operand->group_stride + panel->output * operand->output_stride;
    t->rows.data = (char *)rows;
    t->rows.dtype = job->patching.dtype;
    t->rows.strides[LANE] = dtype_size(t->rows.dtype);
    t->shape[LANE] = panel->lanes;
    t->bytes = PANEL_ROW_BYTES;
    static const int planar[] = {3, 2, 1, 0, CHANNEL};
    static const int interleaved[] = {CHANNEL, 3, 2, 1, 0};
    for (int i = 0; i <= AXES; i++) {
        int dim = (job->patching.planar ? planar : interleaved)[i];
        struct range range = dim == CHANNEL ? channels : ranges[dim];
        t->operand.data += range.first * t->operand.strides[dim];
        t->shape[dim] = range.count;
        t->rows.strides[dim] = t->bytes;
        t->bytes *= range.count;
    }
}

void load_panel(const struct job *job, char *to, const struct lanes *from,
                const struct panel *panel, struct range channels, const struct range *ranges)
{
    struct transfer t;
    describe(&t, job, from, to, panel, channels, ranges);
    if (panel->lanes * t.rows.strides[LANE] < PANEL_ROW_BYTES)
        memset(to, 0, (size_t)t.bytes);
    move_box(&t.rows, &t.operand, t.shape);
}

void store_panel(const struct job *job, const struct lanes *to, const char *from,
                 const struct panel *panel, struct range channels, const struct range *ranges)
{
    struct transfer t;
    describe(&t, job, to, from, panel, channels, ranges);
    move_box(&t.operand, &t.rows, t.shape);
}

void fetch_panel(const struct job *job, struct scratch *s, struct product *product,
                 const struct lanes *operand, const struct panel *panel, struct range channels,
                 const struct range *ranges)
{
    struct transfer t;
    describe(&t, job, operand, s->panel, panel, channels, ranges);
    product->ahead_count +=
        list_lines(s->ahead + product->ahead_count, MOST_LINES_AHEAD - product->ahead_count,
                   &t.operand, t.shape);
}

bool aim_product(const struct job *job, struct product *product, const struct lanes *to,
                 const struct panel *panel, const struct range *ranges)
{
    int64_t size = dtype_size(to->box.dtype);
    if (to->box.dtype != job->patching.dtype || to->box.strides[LANE] != size ||
        panel->lanes * size != PANEL_ROW_BYTES)
        return false;
    struct transfer t;
    describe(&t, job, to, NULL, panel, ONE_CHANNEL, ranges);
    int64_t rows = 1;
    int64_t stride = 0;
    for (int i = AXES - 1; i >= 0; i--) {
        if (rows == 1)
            stride = t.operand.strides[i];
        if (t.shape[i] > 1 && t.operand.strides[i] != rows * stride)
            return false;
        rows *= t.shape[i];
    }
    product->sums = t.operand.data;
    product->sums_stride = stride;
    return true;
}

static product_function *product_in(enum dtype dtype)
{
    switch (dtype) {
    case F32: return convolution_product_f32;
    case F64: return convolution_product_f64;
    default: return convolution_product_i64;
    }
}

void convolution_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct convolution_attributes *attributes = step->attributes;
    bool correlates = step->op == CONVOLUTION_WEIGHT_GRADIENT;
    const view *image = step->in[0];
    const view *outputs = correlates ? step->in[1] : step->out[0];
    struct job job = {
        .bound = bound,
        .multiply = product_in(attributes->dtype),
        .axes = {{image->shape[0], image->shape[0], .taps = 1, .stride = 1, .dilation = 1}},
        .patching.dtype = attributes->dtype,
        .groups = image->shape[1],
        .inputs = image->shape[2],
        .outputs = outputs->shape[2],
        .image = box_of(image, bound->in[0], (int[]){0, 3, 4, 5, 2, 1}),
    };
    for (int i = 0; i < SPATIAL_DIMS; i++) {
        const struct window_axis *a = &attributes->axes[i];
        job.axes[1 + i] = (struct axis){
            image->shape[3 + i], outputs->shape[3 + i], a->size, -a->before, a->stride,
            a->dilation};
    }
    int64_t lanes = PANEL_ROW_BYTES / dtype_size(attributes->dtype);
    job.patching.across_groups = job.groups > job.outputs && 2 * job.outputs < lanes;
    job.groups_at_once = job.patching.across_groups ? lanes : 1;
    job.outputs_per_panel = job.patching.across_groups ? 1 : lanes;
    (correlates ? correlate : convolve)(&job);
}
