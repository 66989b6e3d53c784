/* Matrix products and convolutions. Transposed and channels-last operands become views. */
#include "graph/operators/products.h"

#include "ops/conv/convolution.h"
#include "plan/matmul.h"

/* ---- Matrix products ---- */

void infer_product(struct plan *p, view *y, const view *a, bool a_transposed, const view *b,
                   bool b_transposed)
{
    bool known = expect_known_rank(p, a, 2, MAX_RANK);
    if (!expect_known_rank(p, b, 2, MAX_RANK) || !known)
        return;
    view a_batch = *a;
    view b_batch = *b;
    a_batch.rank -= 2;
    b_batch.rank -= 2;
    const int64_t *a_matrix = a->shape + a_batch.rank;
    const int64_t *b_matrix = b->shape + b_batch.rank;
    expect_extent(p, b, b_batch.rank + b_transposed, a_matrix[!a_transposed],
                  "the length of the sums in x1");
    infer_broadcast(p, y, VIEWS(&a_batch, &b_batch));
    y->shape[y->rank++] = a_matrix[a_transposed];
    y->shape[y->rank++] = b_matrix[!b_transposed];
}

void lower_product(struct plan *p, const view *a, bool a_transposed, const view *b,
                   bool b_transposed, const view *bias, const view *y)
{
    if (expect_broadcasts_to(p, bias, y))
        plan_gemm(p, &(struct matmul){y, a_transposed ? plan_transpose(p, a) : a,
                                      b_transposed ? plan_transpose(p, b) : b, bias});
}

/* ---- Convolutions ---- */

enum { FORMAT_DHWCN = 31 };

static bool is_channels_first(aclFormat format)
{
    return format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NCDHW;
}

static bool is_channels_last(aclFormat format)
{
    return format == ACL_FORMAT_NHWC || format == ACL_FORMAT_NDHWC;
}

static bool has_channels_last(struct plan *p, const struct sliding *s)
{
    if (is_channels_first(s->format) || is_channels_last(s->format))
        return is_channels_last(s->format);
    return expect_choice(p, "data_format", s->data_format,
                         s->rank == 4 ? CHOICES("NCHW", "NHWC") : CHOICES("NCDHW", "NDHWC")) == 1;
}

static const view *data_view(struct plan *p, const view *v, const struct sliding *s)
{
    if (!expect_rank(p, v, s->rank, s->rank) || !has_channels_last(p, s))
        return v;
    return plan_move_dim(p, v, s->rank - 1, 1);
}

/* As [output channels, input channels, ...]. */
static const view *filter_view(struct plan *p, const view *v, const struct sliding *s)
{
    int last = s->rank - 1;
    aclFormat format = s->filter_format;
    if (!expect_rank(p, v, s->rank, s->rank) || is_channels_first(format))
        return v;
    if (is_channels_last(format))
        return plan_move_dim(p, v, last, 1);
    bool taps_first = format == ACL_FORMAT_HWCN || (int)format == FORMAT_DHWCN;
    if (!taps_first && format != ACL_FORMAT_ND)
        plan_refuse(p, "%s has format %d, which a convolution does not take", v->name, format);
    if (taps_first || has_channels_last(p, s))
        return plan_move_dim(p, plan_move_dim(p, v, last, 0), last, 1);
    return v;
}

static void expect_spatial_only(struct plan *p, const int_list *list, int rank, int channel_dim)
{
    if (expect_count(p, list, rank) && (list->items[0] != 1 || list->items[channel_dim] != 1))
        plan_refuse(p, "%s is %s, but must be 1 for the batch and the channels", list->name,
                    text_of_ints(list->items, list->count).chars);
}

static struct convolution expect_options(struct plan *p, const struct sliding *s)
{
    int dims = s->rank - 2;
    int first = has_channels_last(p, s) ? 1 : 2;
    expect_spatial_only(p, s->strides, s->rank, first == 1 ? s->rank - 1 : 1);
    expect_spatial_only(p, s->dilations, s->rank, first == 1 ? s->rank - 1 : 1);
    struct convolution c = {.groups = s->groups};
    if (!expect_count(p, s->pads, 2 * dims))
        return c;

    int64_t before[SPATIAL_DIMS];
    for (int dim = 0; dim < dims; dim++)
        before[dim] = s->pads->items[2 * dim];
    c.window = expect_window(p, dims, NULL, &(int_list){"strides", dims, s->strides->items + first},
                             &(int_list){"pads", dims, before},
                             &(int_list){"dilations", dims, s->dilations->items + first});
    for (int dim = 0; dim < dims; dim++) {
        int64_t after = s->pads->items[2 * dim + 1];
        expect_range(p, "an entry of pads", after, 0, INT32_MAX);
        c.window.axes[SPATIAL_DIMS - dims + dim].after = after;
    }
    return c;
}

static int64_t windows_along(struct plan *p, struct window_axis axis, int64_t extent, int64_t taps)
{
    if (extent < 0 || taps < 0 || !expect_range(p, "an extent of filter", taps, 1, INT32_MAX))
        return UNKNOWN_EXTENT;
    axis.size = taps;
    int64_t room = extent + axis.before + axis.after - window_span(&axis);
    if (room < 0)
        plan_refuse(p, "x has an extent of %ld, which even with its pads is less than filter spans",
                    extent);
    return room / axis.stride + 1;
}

void infer_convolution(struct plan *p, view *y, const view *x, const view *filter,
                       const struct sliding *s)
{
    struct convolution c = expect_options(p, s);
    if (x->rank == UNKNOWN_RANK || filter->rank == UNKNOWN_RANK)
        return;
    view result = *data_view(p, x, s);
    filter = filter_view(p, filter, s);
    if (!plan_ok(p))
        return;
    result.shape[1] = filter->shape[0];
    for (int dim = 2; dim < s->rank; dim++)
        result.shape[dim] = windows_along(p, c.window.axes[SPATIAL_DIMS - s->rank + dim],
                                          result.shape[dim], filter->shape[dim]);
    infer_like(p, y, has_channels_last(p, s) ? plan_move_dim(p, &result, 1, s->rank - 1) : &result);
}

void lower_convolution(struct plan *p, const view *x, const view *filter, const view *bias,
                       const struct sliding *s, const view *y)
{
    plan_convolution(p, data_view(p, x, s), filter_view(p, filter, s), bias, expect_options(p, s),
                     data_view(p, y, s));
}

/* A gradient does not read the tensor that it belongs to, and so stands in for it. */
void lower_input_gradient(struct plan *p, const view *filter, const view *gradient,
                          const struct sliding *s, const view *y)
{
    y = data_view(p, y, s);
    plan_convolution_gradients(p, data_view(p, gradient, s), y, filter_view(p, filter, s),
                               expect_options(p, s), y, NULL, NULL);
}

void lower_filter_gradient(struct plan *p, const view *x, const view *gradient,
                           const struct sliding *s, const view *y)
{
    y = filter_view(p, y, s);
    plan_convolution_gradients(p, data_view(p, gradient, s), data_view(p, x, s), y,
                               expect_options(p, s), NULL, y, NULL);
}
