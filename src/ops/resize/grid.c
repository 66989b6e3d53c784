#include "ops/resize/grid.h"

#include "ops/other/sequence.h"
#include "plan/matmul.h"
#include "steps/resample.h"

static bool expect_sampling(struct plan *p, struct grid_sampling how, const view *input,
                            const view *grid, const view *result)
{
    int rank = how.axes + 2;
    expect_range(p, "interpolationMode", how.interpolation, 0,
                 how.axes == 2 ? FILTER_CUBIC : FILTER_NEAREST);
    expect_range(p, "paddingMode", how.padding, 0, PADDING_REFLECTION);
    expect_dtype_in(p, input, ALL_FLOATS);
    expect_same_dtype(p, grid, input);
    expect_same_dtype(p, result, input);
    expect_channels_first(p, input);
    expect_rank(p, input, rank, rank);
    if (!expect_rank(p, grid, rank, rank))
        return false;
    if (shape_count(input->shape + 2, how.axes) == 0)
        return plan_refuse(p, "%s is %s, which has no pixels", input->name,
                           shape_text(input).chars);
    if (grid->shape[0] != input->shape[0] || grid->shape[rank - 1] != how.axes)
        return plan_refuse(p, "%s is %s, but must begin with %ld and end with %d", grid->name,
                           shape_text(grid).chars, input->shape[0], how.axes);

    int64_t shape[MAX_RANK] = {input->shape[0], input->shape[1]};
    for (int i = 0; i < how.axes; i++)
        shape[2 + i] = grid->shape[1 + i];
    return expect_shape(p, result, shape, rank);
}

static struct step sampling_step(struct plan *p, const view *input, const view *grid,
                                 const view *gradient)
{
    enum dtype dtype = lane_dtype(input);
    return (struct step){ENGINE_RESAMPLE, .partial = true,
                         .in = {plan_dense_as(p, input, dtype), plan_dense_as(p, grid, dtype),
                                plan_dense_as(p, gradient, dtype)}};
}

static void plan_result(struct plan *p, struct grid_sampling how, struct step step,
                        enum resample_op op, const view *out)
{
    if (!out || !plan_ok(p))
        return;
    struct grid_attributes attributes = {(enum filter)how.interpolation,
                                         (enum grid_padding)how.padding, how.align_corners};
    enum dtype dtype = lane_dtype(out);
    step.op = (int)op;
    step.attributes = &attributes;
    step.out[0] = plan_dense_for_as(p, out, dtype);
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, step.out[0]);
}

void plan_grid_sample(struct plan *p, struct grid_sampling how, const view *input, const view *grid,
                      const view *out)
{
    if (expect_sampling(p, how, input, grid, out))
        plan_result(p, how, sampling_step(p, input, grid, NULL), RESAMPLE_GRID, out);
}

void plan_grid_sample_backward(struct plan *p, struct grid_sampling how, const view *grad_output,
                               const view *input, const view *grid, const int_list *mask,
                               const view *grad_input, const view *grad_grid)
{
    if (!expect_count(p, mask, 2) || !expect_sampling(p, how, input, grid, grad_output))
        return;
    grad_input = wanted_output(p, mask->items[0], grad_input, "gradInput");
    grad_grid = wanted_output(p, mask->items[1], grad_grid, "gradGrid");
    expect_like(p, grad_input, input);
    expect_like(p, grad_grid, grid);

    struct step step = sampling_step(p, input, grid, grad_output);
    plan_result(p, how, step, RESAMPLE_GRID_INPUT_GRADIENT, grad_input);
    plan_result(p, how, step, RESAMPLE_GRID_GRADIENT, grad_grid);
}

/* The centres of an axis's pixels, from -1 to 1, to broadcast along it. */
static const view *plan_centres(struct plan *p, enum dtype dtype, int64_t size, bool align_corners,
                                int later_axes)
{
    const view *centres = plan_temp(p, dtype, &size, 1);
    double end = size == 1 ? 0 : align_corners ? 1 : 1 - 1 / (double)size;
    plan_linspace(p, plan_real(p, -end), plan_real(p, end), size, centres);
    for (int i = 0; i < later_axes; i++)
        centres = plan_unsqueeze(p, centres, centres->rank);
    return centres;
}

void plan_affine_grid(struct plan *p, const view *theta, const int_list *size, bool align_corners,
                      const view *out)
{
    expect_dtype_in(p, theta, ALL_FLOATS);
    expect_same_dtype(p, out, theta);
    if (!expect_range(p, "the length of size", size->count, 4, 5))
        return;
    int axes = size->count - 2;
    int64_t shape[MAX_RANK] = {size->items[0]};
    for (int i = 0; i < axes; i++)
        shape[1 + i] = size->items[2 + i];
    shape[axes + 1] = axes;
    expect_shape(p, theta, (int64_t[]){size->items[0], axes, axes + 1}, 3);
    if (!expect_shape(p, out, shape, axes + 2) || view_count(out) == 0)
        return;

    /* Each point is (x, y, z, 1) times the transpose of its image's matrix. */
    shape[axes + 1] = axes + 1;
    const view *points = plan_temp(p, lane_dtype(theta), shape + 1, axes + 1);
    for (int i = 0; i < axes; i++)
        plan_copy(p, plan_select(p, points, axes, i),
                  plan_centres(p, points->dtype, shape[axes - i], align_corners, i));
    plan_fill(p, plan_select(p, points, axes, axes), 1);

    const view *result = plan_dense_for(p, out);
    int64_t count = shape_count(shape + 1, axes);
    if (!plan_ok(p))
        return;
    plan_gemm(p,
              &(struct matmul){plan_try_reshape(p, result, (int64_t[]){shape[0], count, axes}, 3),
                               plan_try_reshape(p, points, (int64_t[]){count, axes + 1}, 2),
                               plan_transpose(p, theta)});
    plan_copy(p, out, result);
}
