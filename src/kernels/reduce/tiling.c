#include "kernels/reduce/tiling.h"

#include "kernels/tile.h"

enum { TILE_ELEMENTS = 64 * KIB };
enum { MOST_ROWS_ACROSS = 128 }; /* few enough for sums in fp32 */
enum { STAGED_ROWS = 16 };
/* Enough pieces of work for a large machine, while each remains worth handing out. */
enum { ENOUGH_TASKS = 256, LEAST_TASK = 32 * KIB };
/* Up to this size the input is likely to be in a cache, where short runs cost no bandwidth. */
enum { CACHED_BYTES = 4 * MIB, CACHED_RUN_BYTES = 1 * KIB };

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

static struct extents staged_tile(const struct tiling *t, struct extents whole, int64_t widest)
{
    int64_t elements = TILE_BYTES / widest;
    int64_t columns = min_i64(elements / min_i64(whole.rows, STAGED_ROWS), SEGMENT);
    columns = max_i64(columns & -t->block, 2 * t->block);
    return (struct extents){elements / max_i64(min_i64(columns, whole.columns), t->block), columns};
}

static struct extents direct_tile(const struct tiling *t, const struct recipe *recipe,
                                  struct extents whole, int64_t count)
{
    /* A tile that is read twice should stay in the cache. */
    int64_t elements = recipe->totals > 1 ? TILE_ELEMENTS / 2 : TILE_ELEMENTS;
    if (t->segmented)
        return (struct extents){1, elements};
    if (t->along)
        return (struct extents){elements / min_i64(whole.columns, SEGMENT) & -4, SEGMENT};

    int64_t size = dtype_size(recipe->element_dtype);
    int64_t columns = GROUP_BYTES / dtype_size(recipe->total_dtype);
    if (count * size <= CACHED_BYTES && whole.rows >= MOST_ROWS_ACROSS)
        columns = CACHED_RUN_BYTES / size;
    if (recipe->totals > 1)
        return (struct extents){elements / min_i64(columns, whole.columns) & -4, columns};
    return (struct extents){MOST_ROWS_ACROSS, columns};
}

static void cut_tiles(struct tiling *t, const struct recipe *recipe, const view *in)
{
    const struct nest *inner = t->along ? &t->reduced : &t->kept;
    const struct nest *outer = t->along ? &t->kept : &t->reduced;
    struct extents whole = {outer->shape[0], inner->shape[0]};
    int64_t size = dtype_size(in->dtype);
    t->staged = in->dtype != recipe->element_dtype || inner->strides[NEST_IN][0] != size ||
                whole.columns < t->block;
    t->segmented = t->along && !t->staged && whole.columns >= 4 * SEGMENT;

    struct extents tile =
        t->staged ? staged_tile(t, whole, max_i64(size, dtype_size(recipe->element_dtype)))
                  : direct_tile(t, recipe, whole, view_count(in));
    int64_t most_slices = GROUP_BYTES / dtype_size(recipe->total_dtype);
    if (t->along) {
        t->groups = cut(&t->kept, min_i64(tile.rows, most_slices), 1);
        t->slabs = cut(&t->reduced, tile.columns, t->block);
    } else {
        t->groups = cut(&t->kept, min_i64(tile.columns, most_slices), t->block);
        t->slabs = cut(&t->reduced, min_i64(tile.rows, MOST_ROWS_ACROSS), 1);
    }
}

static int64_t count_parts(const struct tiling *t, const struct step *step)
{
    const view *scratch = step->out[REDUCE_SCRATCH];
    if (!scratch)
        return 1;
    int64_t tasks = min_i64(view_count(step->in[0]) / LEAST_TASK, ENOUGH_TASKS);
    /* Joining parts costs a second round of the threads, which a few more tasks do not repay. */
    if (tasks < 4 * t->groups.count && t->groups.count > 1)
        return 1;
    return min_i64(max_i64(tasks / t->groups.count, 1), min_i64(scratch->shape[0], t->slabs.count));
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
    cut_tiles(t, recipe, step->in[0]);
    t->parts = count_parts(t, step);
}
