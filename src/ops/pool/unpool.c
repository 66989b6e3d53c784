#include "ops/pool/unpool.h"

static bool expect_unpooling(struct plan *p, int dims, const view *self, const view *indices,
                             const int_list *size, const int_list *stride, const int_list *padding,
                             const view *unpooled)
{
    expect_window(p, dims, NULL, stride, padding, NULL);
    return expect_planes(p, self, dims) && expect_dtype_in(p, indices, INDEX_DTYPES) &&
           expect_same_shape(p, indices, self) && expect_same_dtype(p, unpooled, self) &&
           expect_planes_of_size(p, unpooled, self, size, dims);
}

void plan_max_unpool(struct plan *p, int dims, const view *self, const view *indices,
                     const int_list *size, const int_list *stride, const int_list *padding,
                     const view *out)
{
    if (expect_unpooling(p, dims, self, indices, size, stride, padding, out))
        plan_move_by_index(p, WINDOW_SCATTER, dims, self, indices, out);
}

void plan_max_unpool_backward(struct plan *p, int dims, const view *grad_output, const view *self,
                              const view *indices, const int_list *size, const int_list *stride,
                              const int_list *padding, const view *grad_input)
{
    if (expect_unpooling(p, dims, self, indices, size, stride, padding, grad_output) &&
        expect_like(p, grad_input, self))
        plan_move_by_index(p, WINDOW_GATHER, dims, grad_output, indices, grad_input);
}
