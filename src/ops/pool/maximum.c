#include "ops/pool/maximum.h"

#include "plan/reduce.h"

struct max_pool plan_max_options(struct plan *p, int dims, const int_list *size,
                                 const int_list *stride, const int_list *padding,
                                 const int_list *dilation, bool ceil_mode)
{
    return (struct max_pool){expect_pool_window(p, dims, size, stride, padding, dilation),
                             ceil_mode};
}

struct max_pool plan_padded_max_options(struct plan *p, const int_list *size,
                                        const int_list *stride, int64_t auto_pad,
                                        const int_list *pads, const int_list *dilation,
                                        int64_t ceil_mode)
{
    if (auto_pad != 0)
        plan_refuse(p, "autoPad is %ld, but only 0 is implemented", auto_pad);
    int_list padding = *pads;
    if (pads->count == 4) {
        const int64_t *it = pads->items;
        if (it[1] != it[0] || it[2] != it[0] || it[3] != it[0])
            plan_refuse(p, "%s is %s, but four entries are implemented only if they are equal",
                        pads->name, text_of_ints(it, 4).chars);
        padding.count = 1;
    }
    /* DIOPI passes a bool, which leaves the rest of the register undefined. */
    return plan_max_options(p, 2, size, stride, pads->count > 0 ? &padding : NULL,
                            dilation->count > 0 ? dilation : NULL, (uint8_t)ceil_mode != 0);
}

static bool expect_indices(struct plan *p, const view *indices, const view *out, const view *self,
                           int dims)
{
    return !indices || (expect_positions(p, indices, plane_size(self, dims)) &&
                        expect_same_shape(p, indices, out));
}

static bool expect_maxima(struct plan *p, const view *maxima, const view *self,
                          const struct max_pool *pool)
{
    return expect_planes(p, self, pool->window.dims) && expect_same_dtype(p, maxima, self) &&
           expect_pooled(p, maxima, self, &pool->window, pool->ceil_mode);
}

void plan_max_pool(struct plan *p, const view *self, struct max_pool pool, const view *out,
                   const view *indices)
{
    int dims = pool.window.dims;
    if (expect_maxima(p, out, self, &pool) && expect_indices(p, indices, out, self, dims))
        plan_pooling(p, WINDOW_MAX, sliding(&pool.window), dims, self, out, indices);
}

void plan_max_pool_backward(struct plan *p, const view *grad_output, const view *self,
                            const view *indices, struct max_pool pool, const view *grad_input)
{
    if (expect_maxima(p, grad_output, self, &pool))
        plan_adaptive_max_pool_backward(p, pool.window.dims, grad_output, self, indices,
                                        grad_input);
}

void plan_adaptive_max_pool(struct plan *p, int dims, const view *self, const int_list *size,
                            const view *out, const view *indices)
{
    if (expect_planes(p, self, dims) && expect_same_dtype(p, out, self) &&
        expect_planes_of_size(p, out, self, size, dims) &&
        expect_indices(p, indices, out, self, dims))
        plan_pooling(p, WINDOW_MAX, (struct window_attributes){.adaptive = true}, dims, self, out,
                     indices);
}

void plan_adaptive_max_pool_backward(struct plan *p, int dims, const view *grad_output,
                                     const view *self, const view *indices, const view *grad_input)
{
    if (expect_dtype_in(p, self, ALL_FLOATS) && expect_planes(p, self, dims) &&
        expect_same_dtype(p, grad_output, self) && expect_same_planes(p, grad_output, self, dims) &&
        expect_dtype_in(p, indices, INDEX_DTYPES) && expect_same_shape(p, indices, grad_output) &&
        expect_like(p, grad_input, self))
        plan_move_by_index(p, WINDOW_SCATTER_ADD, dims, grad_output, indices, grad_input);
}

/* ---- Masks ----
 *
 * A mask has a row for each tap, of more than two bytes for each window. We keep a plane's int32
 * indices in its first two rows. With a single tap there is nothing to remember. */

enum { INDEX_ROWS = 2 };

static int64_t taps_of(const struct max_pool *pool)
{
    return pool->window.axes[1].size * pool->window.axes[2].size;
}

static bool expect_mask(struct plan *p, const view *mask, const view *maxima, const view *self,
                        const struct max_pool *pool)
{
    if (!expect_maxima(p, maxima, self, pool))
        return false;
    if (plane_size(self, 2) > INT32_MAX)
        return plan_refuse(p, "%s is %s, but a mask cannot describe a plane of 2^31 elements",
                           self->name, shape_text(self).chars);
    view model = *maxima;
    model.shape[model.rank - 2] = taps_of(pool);
    model.shape[model.rank - 1] = 32 * (ceil_div(plane_size(maxima, 2), 16) + 1);
    return expect_dtype(p, mask, I8) && expect_shape(p, mask, model.shape, model.rank);
}

static const view *index_rows(struct plan *p, const view *mask)
{
    return plan_slice(p, mask, mask->rank - 2, 0, INDEX_ROWS, 1);
}

static bool holds_indices(const view *rows)
{
    bool holds = rows->strides[rows->rank - 1] == 1 &&
                 rows->strides[rows->rank - 2] == rows->shape[rows->rank - 1];
    for (int dim = 0; dim < rows->rank - 2; dim++)
        holds &= rows->strides[dim] % (int64_t)sizeof(int32_t) == 0;
    return holds;
}

/* The engine reads and writes indices at any alignment. */
static const view *indices_in(struct plan *p, const view *rows, const view *maxima)
{
    view *indices = plan_alloc(p, sizeof *indices);
    if (!indices)
        return maxima;
    *indices = *rows;
    indices->dtype = I32;
    int64_t dense = 1;
    for (int dim = rows->rank - 1; dim >= 0; dim--) {
        int64_t stride =
            dim < rows->rank - 2 ? rows->strides[dim] / (int64_t)sizeof(int32_t) : dense;
        indices->shape[dim] = maxima->shape[dim];
        indices->strides[dim] = maxima->shape[dim] == 1 ? 0 : stride;
        dense *= maxima->shape[dim];
    }
    return indices;
}

void plan_masked_max_pool(struct plan *p, const view *self, struct max_pool pool, const view *out,
                          const view *mask)
{
    if (!expect_mask(p, mask, out, self, &pool))
        return;
    if (taps_of(&pool) == 1) {
        plan_max_pool(p, self, pool, out, NULL);
        return;
    }
    const view *rows = index_rows(p, mask);
    const view *staged = holds_indices(rows) ? rows : plan_temp_like(p, I8, rows);
    /* The bytes after the last index would otherwise be whatever the workspace held. */
    if (staged != rows)
        plan_copy(p, staged, rows);
    plan_max_pool(p, self, pool, out, indices_in(p, staged, out));
    plan_copy(p, rows, staged);
}

void plan_masked_max_pool_backward(struct plan *p, const view *grad_output, const view *self,
                                   const view *mask, struct max_pool pool, const view *grad_input)
{
    if (!expect_dtype_in(p, self, ALL_FLOATS) || !expect_mask(p, mask, grad_output, self, &pool) ||
        !expect_like(p, grad_input, self))
        return;
    if (taps_of(&pool) == 1) {
        struct window_attributes attributes = sliding(&pool.window);
        attributes.divisor = 1;
        plan_pooling(p, WINDOW_AVERAGE_BACKWARD, attributes, 2, grad_output, grad_input, NULL);
        return;
    }
    const view *rows = index_rows(p, mask);
    const view *staged = holds_indices(rows) ? rows : plan_dense(p, rows);
    plan_move_by_index(p, WINDOW_SCATTER_ADD, 2, grad_output, indices_in(p, staged, grad_output),
                       grad_input);
}
