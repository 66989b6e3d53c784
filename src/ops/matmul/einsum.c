/* Einstein summation, as a chain of batched matrix products. */
#include "ops/matmul/einsum.h"

#include <string.h>

#include "plan/reduce.h"

/* Labels are numbered as an implicit output orders them: the dimensions of an ellipsis, aligned at
 * their last, and then the letters. */
enum { FIRST_LETTER = MAX_RANK, LETTERS = 26, LABELS = FIRST_LETTER + 2 * LETTERS };
typedef uint64_t label_set;

/* A tensor with a label for each dimension. */
struct term {
    const view *values;
    int count;
    int labels[MAX_RANK];
};

struct einsum {
    struct plan *p;
    const char *equation;
    enum dtype dtype; /* of partial results */
    int64_t extents[LABELS];
    int uses[LABELS];
};

static label_set set_of(int label) { return (label_set)1 << label; }

static label_set labels_of(const struct term *t)
{
    label_set set = 0;
    for (int dim = 0; dim < t->count; dim++)
        set |= set_of(t->labels[dim]);
    return set;
}

static int position_of(const struct term *t, int label)
{
    int dim = 0;
    while (dim < t->count && t->labels[dim] != label)
        dim++;
    return dim;
}

/* ---- The equation ---- */

static bool refuse_equation(struct einsum *e, const char *problem)
{
    return plan_refuse(e->p, "equation is \"%.80s\", which %s", e->equation, problem);
}

static int letter_label(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return FIRST_LETTER + letter - 'A';
    return letter >= 'a' && letter <= 'z' ? FIRST_LETTER + LETTERS + letter - 'a' : -1;
}

static bool refuse_rank(struct einsum *e, const view *v)
{
    return refuse_equation(e, text_of("does not fit %s, %s", v->name, shape_text(v).chars).chars);
}

/* Reads the subscripts of one tensor, whose ellipsis covers the dimensions that are left. */
static bool read_term(struct einsum *e, struct term *t, const view *v, const char *text,
                      const char *end)
{
    int letters = 0;
    for (const char *it = text; it < end; it++)
        letters += letter_label(*it) >= 0;
    if (letters > v->rank)
        return refuse_rank(e, v);

    *t = (struct term){v};
    for (bool has_ellipsis = false; text < end; text++) {
        if (letter_label(*text) >= 0) {
            t->labels[t->count++] = letter_label(*text);
        } else if (strncmp(text, "...", 3) == 0 && !has_ellipsis) {
            has_ellipsis = true;
            text += 2;
            for (int label = FIRST_LETTER - (v->rank - letters); label < FIRST_LETTER; label++)
                t->labels[t->count++] = label;
        } else if (*text != ' ') {
            return refuse_equation(e, text_of("has an unexpected '%c'", *text).chars);
        }
    }
    return t->count == v->rank || refuse_rank(e, v);
}

static bool note_extents(struct einsum *e, const struct term *t)
{
    for (int dim = 0; dim < t->count; dim++) {
        int label = t->labels[dim];
        int64_t extent = t->values->shape[dim];
        if (e->uses[label]++ == 0 || e->extents[label] == 1)
            e->extents[label] = extent;
        if ((extent != 1 && extent != e->extents[label]) ||
            extent != t->values->shape[position_of(t, label)])
            return plan_refuse(e->p,
                               "%s is %s, but equation \"%.80s\" ties its dimension %d to "
                               "another extent",
                               t->values->name, shape_text(t->values).chars, e->equation, dim);
    }
    return true;
}

static bool read_inputs(struct einsum *e, struct term *terms, const view_list *tensors,
                        const char *end)
{
    const char *text = e->equation;
    for (int i = 0; i < tensors->count; i++) {
        const char *comma = memchr(text, ',', (size_t)(end - text));
        if ((comma != NULL) != (i + 1 < tensors->count))
            return refuse_equation(e, text_of("is not for %d tensors", tensors->count).chars);
        const char *stop = comma ? comma : end;
        if (!read_term(e, &terms[i], tensors->items[i], text, stop) || !note_extents(e, &terms[i]))
            return false;
        text = stop + 1;
    }
    return true;
}

static bool read_output(struct einsum *e, struct term *t, const view *out, const char *arrow)
{
    *t = (struct term){out};
    if (arrow && !read_term(e, t, out, arrow + 2, arrow + strlen(arrow)))
        return false;
    for (int label = 0; !arrow && label < LABELS; label++) {
        if (label < FIRST_LETTER ? e->uses[label] == 0 : e->uses[label] != 1)
            continue;
        if (t->count == out->rank)
            return refuse_rank(e, out);
        t->labels[t->count++] = label;
    }

    int64_t shape[MAX_RANK];
    for (int dim = 0; dim < t->count; dim++) {
        int label = t->labels[dim];
        if (e->uses[label] == 0 && label < FIRST_LETTER)
            return refuse_rank(e, out);
        if (e->uses[label] == 0 || position_of(t, label) != dim)
            return refuse_equation(e, "has an output label that is new or repeated");
        shape[dim] = e->extents[label];
    }
    for (int label = 0; arrow && strstr(arrow, "...") && label < FIRST_LETTER; label++)
        if (e->uses[label] > 0 && position_of(t, label) == t->count)
            return refuse_rank(e, out);
    return expect_shape(e->p, out, shape, t->count);
}

/* ---- Terms ---- */

/* Takes the diagonals of repeated labels, and drops extents of 1, which is how they broadcast. */
static struct term simplified(struct einsum *e, const struct term *t)
{
    struct term simple = {0};
    view v = *t->values;
    for (int dim = 0; dim < t->count; dim++) {
        if (t->values->shape[dim] == 1)
            continue;
        int at = position_of(&simple, t->labels[dim]);
        if (at == simple.count) {
            simple.labels[simple.count++] = t->labels[dim];
            v.shape[at] = t->values->shape[dim];
            v.strides[at] = 0;
        }
        v.strides[at] += t->values->strides[dim];
    }
    v.rank = simple.count;
    simple.values = plan_expand(e->p, &v, v.shape, v.rank);
    return simple;
}

/* Appends those of a term's labels that are in the set, in their order. */
static void append_labels(struct einsum *e, struct term *to, const struct term *from, label_set set)
{
    for (int dim = 0; dim < from->count; dim++) {
        if (!(set & set_of(from->labels[dim])))
            continue;
        if (to->count == MAX_RANK)
            refuse_equation(e, "needs a partial result with more than 8 dimensions");
        else
            to->labels[to->count++] = from->labels[dim];
    }
}

static void give_memory(struct einsum *e, struct term *t)
{
    int64_t shape[MAX_RANK];
    for (int dim = 0; dim < t->count; dim++)
        shape[dim] = e->extents[t->labels[dim]];
    t->values = plan_temp(e->p, e->dtype, shape, t->count);
}

/* The term's values with their dimensions in another's order. Both have the same labels. */
static const view *ordered_as(struct einsum *e, const struct term *t, const struct term *model)
{
    int order[MAX_RANK];
    for (int dim = 0; dim < model->count; dim++)
        order[dim] = position_of(t, model->labels[dim]);
    return plan_permute(e->p, t->values, order);
}

static struct term summed_to(struct einsum *e, const struct term *t, label_set kept)
{
    dim_set dims = 0;
    for (int dim = 0; dim < t->count; dim++)
        dims |= kept & set_of(t->labels[dim]) ? 0 : one_dim(dim);
    if (dims == 0)
        return *t;
    struct term sum = {0};
    append_labels(e, &sum, t, kept);
    give_memory(e, &sum);
    plan_reduction(
        e->p,
        &(struct reduction){
            .op = REDUCE_SUM, .in = t->values, .dims = dims, .dtype = e->dtype, .out = sum.values});
    return sum;
}

/* ---- Products ---- */

/* The labels of a batch of matrices. Those of the rows are merged, and so are the columns'. */
struct matrices {
    struct term order;
    int64_t shape[MAX_RANK];
    int rank;
};

static int64_t count_of(const struct einsum *e, const struct term *t, int first)
{
    int64_t count = 1;
    for (int dim = first; dim < t->count; dim++)
        count *= e->extents[t->labels[dim]];
    return count;
}

static struct matrices matrices_of(struct einsum *e, const struct term *batch,
                                   const struct term *rows, const struct term *columns)
{
    struct matrices m = {*batch};
    for (; m.rank < batch->count && m.rank < MAX_RANK - 3; m.rank++)
        m.shape[m.rank] = e->extents[batch->labels[m.rank]];
    m.shape[m.rank] = count_of(e, batch, m.rank);
    m.shape[m.rank + 1] = count_of(e, rows, 0);
    m.shape[m.rank + 2] = count_of(e, columns, 0);
    m.rank += 3;
    append_labels(e, &m.order, rows, UINT64_MAX);
    append_labels(e, &m.order, columns, UINT64_MAX);
    return m;
}

static const view *as_factor(struct einsum *e, const struct term *t, struct matrices m)
{
    return plan_reshape(e->p, ordered_as(e, t, &m.order), m.shape, m.rank);
}

/* Writes to `target`, which may be null, if its strides allow. */
static struct term multiplied(struct einsum *e, struct term a, struct term b, label_set kept,
                              const struct term *target)
{
    a = summed_to(e, &a, kept | labels_of(&b));
    b = summed_to(e, &b, kept | labels_of(&a));
    struct term batch = {0}, rows = {0}, depth = {0}, columns = {0};
    append_labels(e, &batch, &a, labels_of(&b) & kept);
    append_labels(e, &depth, &a, ~kept);
    append_labels(e, &rows, &a, ~labels_of(&b));
    append_labels(e, &columns, &b, ~labels_of(&a));
    struct matrices m = matrices_of(e, &batch, &rows, &columns);
    if (!plan_ok(e->p))
        return a;

    struct term result = m.order;
    const view *out =
        target ? plan_try_reshape(e->p, ordered_as(e, target, &result), m.shape, m.rank) : NULL;
    if (out) {
        result = *target;
    } else {
        give_memory(e, &result);
        out = plan_reshape(e->p, result.values, m.shape, m.rank);
    }
    const view *left = as_factor(e, &a, matrices_of(e, &batch, &rows, &depth));
    const view *right = as_factor(e, &b, matrices_of(e, &batch, &depth, &columns));
    plan_gemm(e->p, &(struct matmul){.out = out, .a = left, .b = right});
    return result;
}

static bool expect_dtypes(struct einsum *e, const view_list *tensors, const view *out)
{
    enum dtype dtype = BOOL;
    for (int i = 0; i < tensors->count && expect_dtype_in(e->p, tensors->items[i], FACTOR_DTYPES);
         i++)
        dtype = dtype_promote(dtype, tensors->items[i]->dtype);
    e->dtype = dtype_in(dtype, HALVES) ? F32 : dtype == BOOL ? I64 : dtype;
    return expect_dtype_in(e->p, out, FACTOR_DTYPES) && expect_castable(e->p, dtype, out);
}

void plan_einsum(struct plan *p, const view_list *tensors, const char *equation, const view *out)
{
    struct einsum e = {p, equation};
    if (!expect_members(p, tensors) || !expect_dtypes(&e, tensors, out))
        return;
    const char *arrow = strstr(equation, "->");
    struct term *terms = plan_alloc(p, (size_t)tensors->count * sizeof *terms);
    struct term target;
    if (!terms || !read_inputs(&e, terms, tensors, arrow ? arrow : equation + strlen(equation)) ||
        !read_output(&e, &target, out, arrow))
        return;
    target = simplified(&e, &target);
    for (int i = 0; i < tensors->count; i++)
        terms[i] = simplified(&e, &terms[i]);

    struct term result = terms[0];
    for (int i = 1; i < tensors->count && plan_ok(p); i++) {
        label_set kept = labels_of(&target);
        for (int later = i + 1; later < tensors->count; later++)
            kept |= labels_of(&terms[later]);
        result = multiplied(&e, result, terms[i], kept, i + 1 == tensors->count ? &target : NULL);
    }
    result = summed_to(&e, &result, labels_of(&target));
    if (plan_ok(p) && result.values != target.values)
        plan_copy(p, target.values, ordered_as(&e, &result, &target));
}
