#include "ops/pool/average.h"

#include "ops/matmul/matmul.h"
#include "plan/reduce.h"

struct average_pool plan_average_options(struct plan *p, int dims, const int_list *size,
                                         const int_list *stride, const int_list *padding,
                                         bool ceil_mode, bool counts_padding, int64_t divisor,
                                         int8_t cube_math_type)
{
    expect_cube_math_type(p, cube_math_type);
    return (struct average_pool){expect_pool_window(p, dims, size, stride, padding, NULL),
                                 ceil_mode, counts_padding, divisor};
}

static struct window_attributes attributes_of(const struct average_pool *pool)
{
    struct window_attributes attributes = sliding(&pool->window);
    attributes.counts_padding = pool->counts_padding;
    attributes.divisor = pool->divisor;
    return attributes;
}

/* A window that is a whole plane needs no transposition, and the reduce engine sums it better. */
static void plan_plane_means(struct plan *p, int dims, const view *self, const view *out)
{
    plan_reduce(p, REDUCE_MEAN, out, self, all_dims(self) & ~(one_dim(self->rank - dims) - 1));
}

static bool covers_planes(const struct average_pool *pool, const view *self)
{
    bool covers = pool->divisor == 0 && dtype_in(self->dtype, ALL_FLOATS);
    for (int i = 1; i <= pool->window.dims; i++) {
        const struct window_axis *axis = &pool->window.axes[SPATIAL_DIMS - i];
        covers &= axis->size == self->shape[self->rank - i] && axis->before + axis->after == 0;
    }
    return covers;
}

void plan_average_pool(struct plan *p, const view *self, struct average_pool pool, const view *out)
{
    int dims = pool.window.dims;
    if (!expect_planes(p, self, dims) || !expect_same_dtype(p, out, self) ||
        !expect_pooled(p, out, self, &pool.window, pool.ceil_mode))
        return;
    if (covers_planes(&pool, self))
        plan_plane_means(p, dims, self, out);
    else
        plan_pooling(p, WINDOW_AVERAGE, attributes_of(&pool), dims, self, out, NULL);
}

static bool expect_gradients(struct plan *p, int dims, const view *grad_output, const view *self,
                             const view *grad_input)
{
    return expect_dtype_in(p, self, ALL_FLOATS) && expect_planes(p, self, dims) &&
           expect_same_dtype(p, grad_output, self) && expect_like(p, grad_input, self);
}

void plan_average_pool_backward(struct plan *p, const view *grad_output, const view *self,
                                struct average_pool pool, const view *grad_input)
{
    int dims = pool.window.dims;
    if (expect_gradients(p, dims, grad_output, self, grad_input) &&
        expect_pooled(p, grad_output, self, &pool.window, pool.ceil_mode))
        plan_pooling(p, WINDOW_AVERAGE_BACKWARD, attributes_of(&pool), dims, grad_output,
                     grad_input, NULL);
}

void plan_adaptive_average_pool(struct plan *p, int dims, const view *self, const int_list *size,
                                const view *out)
{
    if (!expect_dtype_in(p, self, ALL_FLOATS) || !expect_planes(p, self, dims) ||
        !expect_same_dtype(p, out, self) || !expect_planes_of_size(p, out, self, size, dims))
        return;
    if (plane_size(out, dims) == 1)
        plan_plane_means(p, dims, self, out);
    else
        plan_pooling(p, WINDOW_AVERAGE, (struct window_attributes){.adaptive = true}, dims, self,
                     out, NULL);
}

void plan_adaptive_average_pool_backward(struct plan *p, int dims, const view *grad_output,
                                         const view *self, const view *grad_input)
{
    if (expect_gradients(p, dims, grad_output, self, grad_input) &&
        expect_same_planes(p, grad_output, self, dims))
        plan_pooling(p, WINDOW_AVERAGE_BACKWARD, (struct window_attributes){.adaptive = true}, dims,
                     grad_output, grad_input, NULL);
}
