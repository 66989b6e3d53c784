#include "kernels/reduce/tiling.h"

#include "kernels/tile.h"

enum { TILE_ELEMENTS = 64 * KIB };
enum { MOST_ROWS_ACROSS = 128 }; /* few enough for sums in fp32 */
enum { STAGED_ROWS = 16, STAGED_DENSE_ROWS = 4 };
/* Enough pieces of work for a large machine, while each remains worth handing out. */
enum { ENOUGH_TASKS = 256, LEAST_TASK = 32 * KIB };
/* Reading whole rows is fastest, so they are narrowed only for want of this many tasks. */
enum { FEW_TASKS = 4, LEAST_RUN_BYTES = 1 * KIB };
enum { SHARED_STRIPS = 128 * KIB }; /* the elements from which a second strip repays its thread */
enum { JOINED_SLICES = 1024 };

/* The input with only the reduced dimensions, or only the others. */
static view part_of_input(const struct step *step, bool reduced)
{
    const struct reduce_attributes *attributes = step->attributes;
    view part = *step->in[0];
    for (int dim = 0; dim < part.rank; dim++) {
        if ((attributes->dims >> dim & 1) != reduced) {
            part.shape[dim] = 1;
            part.strides[dim] = 0;
        }
    }
    return part;
}

static void init_nests(struct tiling *t, const struct step *step)
{
    view kept = part_of_input(step, false);
    view reduced = part_of_input(step, true);
    const view *views[] = {&kept, step->out[0], step->out[1], step->in[1]};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        views[i] = views[i] ? views[i] : &kept;
    nest_init(&t->kept, views, COUNT_OF(views));
    nest_init(&t->reduced, (const view *[]){&reduced}, 1);
}

static struct cuts cut(const struct nest *nest, int64_t step, int64_t least)
{
    struct cuts cuts = {min_i64(step, nest->shape[0]), least, ceil_div(nest->shape[0], step), 0};
    cuts.count = cuts.per_row * shape_count(nest->shape + 1, nest->rank - 1);
    return cuts;
}

struct extents {
    int64_t rows, columns;
};

static int64_t most_parts(const struct step *step)
{
    return step->out[REDUCE_SCRATCH] ? step->out[REDUCE_SCRATCH]->shape[0] : 1;
}

static int64_t most_slices(const struct recipe *recipe)
{
    return GROUP_BYTES / recipe->totals / dtype_size(recipe->total_dtype);
}

static struct extents staged_tile(const struct tiling *t, struct extents whole, int64_t widest,
                                  bool dense_rows)
{
    int64_t elements = TILE_BYTES / widest;
    int64_t rows = min_i64(whole.rows, t->along && dense_rows ? STAGED_DENSE_ROWS : STAGED_ROWS);
    int64_t columns = max_i64(min_i64(elements / rows, SEGMENT) & -t->block, 2 * t->block);
    return (struct extents){elements / max_i64(min_i64(columns, whole.columns), t->block), columns};
}

static struct extents direct_tile(const struct tiling *t, const struct step *step,
                                  const struct recipe *recipe, struct extents whole)
{
    /* A tile that is read twice should stay in the cache. */
    int64_t elements = recipe->totals > 1 ? TILE_ELEMENTS / 2 : TILE_ELEMENTS;
    if (t->segmented)
        return (struct extents){1, elements};
    if (t->along)
        return (struct extents){elements / min_i64(whole.columns, SEGMENT) & -4, SEGMENT};

    int64_t count = view_count(step->in[0]);
    int64_t matrices = count / (whole.rows * whole.columns);
    int64_t tasks = count < SHARED_STRIPS ? 1 : count < 4 * SHARED_STRIPS ? 2 : FEW_TASKS;
    int64_t strips = ceil_div(tasks, matrices * most_parts(step));
    int64_t columns =
        (int64_t)round_up((size_t)ceil_div(whole.columns, strips),
                          LEAST_RUN_BYTES / (size_t)dtype_size(recipe->element_dtype));
    columns = min_i64(columns, most_slices(recipe));
    if (recipe->totals > 1)
        return (struct extents){elements / min_i64(columns, whole.columns) & -4, columns};
    return (struct extents){MOST_ROWS_ACROSS, columns};
}

static void cut_tiles(struct tiling *t, const struct step *step, const struct recipe *recipe)
{
    const struct nest *inner = t->along ? &t->reduced : &t->kept;
    const struct nest *outer = t->along ? &t->kept : &t->reduced;
    struct extents whole = {outer->shape[0], inner->shape[0]};
    enum dtype dtype = step->in[0]->dtype;
    bool dense_rows = inner->strides[NEST_IN][0] == dtype_size(dtype);
    t->staged = dtype != recipe->element_dtype || !dense_rows || whole.columns < t->block;
    t->segmented = t->along && !t->staged && whole.columns >= 4 * SEGMENT;

    int64_t widest = max_i64(dtype_size(dtype), dtype_size(recipe->element_dtype));
    struct extents tile =
        t->staged ? staged_tile(t, whole, widest, dense_rows) : direct_tile(t, step, recipe, whole);
    if (t->along) {
        t->groups = cut(&t->kept, min_i64(tile.rows, most_slices(recipe)), 1);
        t->slabs = cut(&t->reduced, tile.columns, t->block);
    } else {
        t->groups = cut(&t->kept, min_i64(tile.columns, most_slices(recipe)), t->block);
        t->slabs = cut(&t->reduced, min_i64(tile.rows, MOST_ROWS_ACROSS), 1);
    }
    t->joins = cut(&t->kept, JOINED_SLICES, 1);
}

static int64_t count_parts(const struct tiling *t, const struct step *step)
{
    int64_t tasks = min_i64(view_count(step->in[0]) / LEAST_TASK, ENOUGH_TASKS);
    /* Joining parts costs a second round of the threads, which a few more tasks do not repay. */
    if (tasks < 4 * t->groups.count && t->groups.count > 1)
        return 1;
    return min_i64(max_i64(tasks / t->groups.count, 1), min_i64(most_parts(step), t->slabs.count));
}

void tiling_init(struct tiling *t, const struct step *step, const struct recipe *recipe)
{
    t->block = FOLD_BLOCK_BYTES / dtype_size(recipe->result_dtype);
    init_nests(t, step);
    nest_avoid_short_rows(&t->kept, t->block);
    nest_avoid_short_rows(&t->reduced, t->block);
    bool slices_are_denser =
        abs_i64(t->reduced.strides[NEST_IN][0]) <= abs_i64(t->kept.strides[NEST_IN][0]);
    t->along =
        t->reduced.shape[0] >= t->block && (t->kept.shape[0] < t->block || slices_are_denser);
    cut_tiles(t, step, recipe);
    t->parts = count_parts(t, step);
}
