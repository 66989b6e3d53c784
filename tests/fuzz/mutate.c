/* A change is either made in one place, or wherever the same extent or dtype occurs. The second
 * kind usually leaves a valid call. */
#include "mutate.h"

#include <stdio.h>

#include "elements.h"

/* The call, its tensors, and the one of them that the change starts from. */
struct target {
    struct call *call;
    struct tensor *tensors[MOST_TENSORS];
    int count;
    struct tensor *chosen;
    int dim; /* of the chosen one */
};

static int64_t random_extent(void)
{
    if (one_in(12))
        return hostile_integer();
    if (one_in(40))
        return ONE_OF(255, 256, 300, 513, 1025, 4099);
    return one_in(3) ? ONE_OF(0, 1)
                     : ONE_OF(2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 32, 33, 64, 70);
}

static aclDataType random_type(void)
{
    if (one_in(40))
        return (aclDataType)ONE_OF(ACL_DT_UNDEFINED, ACL_STRING, 5, 42, 1000, INT32_MAX);
    return element_types[random_below(one_in(2) ? 3 : one_in(3) ? ALL_TYPES : COMMON_TYPES)].type;
}

/* A random argument of one of the kinds, or null. */
static struct value *pick(struct call *call, enum kind first, enum kind last)
{
    struct value *chosen = NULL;
    int seen = 0;
    for (struct value *it = call->values; it < call->values + call->count; it++)
        if (it->parameter->kind >= first && it->parameter->kind <= last && one_in(++seen))
            chosen = it;
    return chosen;
}

static void replace_in_numbers(struct call *call, enum kind kind, int64_t old, int64_t new)
{
    for (struct value *it = call->values; it < call->values + call->count; it++)
        for (int i = 0; it->parameter->kind == kind && i < it->count; i++)
            if (it->numbers[i].integer == old) {
                it->numbers[i].integer = new;
                call->options_changed = true;
            }
}

/* ---- Shapes and dtypes ---- */

static void change_extent_everywhere(struct target *t)
{
    int64_t old = t->chosen->shape[t->dim];
    int64_t new = random_extent();
    for (int i = 0; i < t->count; i++)
        for (int dim = 0; dim < t->tensors[i]->rank; dim++)
            if (t->tensors[i]->shape[dim] == old)
                t->tensors[i]->shape[dim] = new;
    if (one_in(2)) {
        replace_in_numbers(t->call, KIND_INTS, old, new);
        replace_in_numbers(t->call, KIND_INTEGER, old, new);
    }
}

/* At one position, counted from the front or from the back. Multiples stay multiples. */
static void change_dimension(struct target *t)
{
    bool from_back = one_in(2);
    int position = from_back ? t->dim - t->chosen->rank : t->dim;
    int64_t old = t->chosen->shape[t->dim];
    int64_t new = random_extent();
    for (int i = 0; i < t->count && old > 0; i++) {
        struct tensor *it = t->tensors[i];
        int dim = from_back ? it->rank + position : position;
        if (dim >= 0 && dim < it->rank && it->shape[dim] % old == 0)
            (void)__builtin_mul_overflow(it->shape[dim] / old, new, &it->shape[dim]);
    }
}

/* An empty tensor needs no memory, so its call is launched however large the other extents are. */
static void make_empty_and_vast(struct target *t)
{
    int64_t old = t->chosen->shape[t->dim];
    int64_t other = t->chosen->shape[t->chosen->rank > 0 ? random_below(t->chosen->rank) : 0];
    int64_t vast = 1LL << ONE_OF(20, 27, 31, 32, 40, 54);
    for (int i = 0; i < t->count; i++)
        for (int64_t *it = t->tensors[i]->shape; it < t->tensors[i]->shape + MOST_DIMS; it++)
            *it = *it == old ? 0 : *it == other ? vast : *it;
}

static void change_rank_everywhere(struct target *t)
{
    int old = t->chosen->rank;
    int new = one_in(3) ? (int)ONE_OF(0, 7, 8, 8, 9) : old + (int)ONE_OF(-1, 1, 1, 2);
    int64_t extent = random_extent();
    for (int i = 0; i < t->count && new >= 0; i++) {
        if (t->tensors[i]->rank != old)
            continue;
        set_rank(t->tensors[i], new);
        if (new > old)
            t->tensors[i]->shape[0] = extent;
    }
}

static void change_type_everywhere(struct target *t)
{
    aclDataType old = t->chosen->type;
    aclDataType new = random_type();
    for (int i = 0; i < t->count; i++)
        if (t->tensors[i]->type == old)
            t->tensors[i]->type = new;
    replace_in_numbers(t->call, KIND_DTYPE, old, new);
}

static void change_one_tensor(struct target *t)
{
    switch (random_below(5)) {
    case 0: set_rank(t->chosen, (int)random_below(MOST_DIMS + 1)); break;
    case 1:
    case 2: t->chosen->type = random_type(); break;
    default: t->chosen->shape[t->dim] = random_extent();
    }
}

static void change_data(struct target *t)
{
    const struct tensor *other = t->tensors[random_below(t->count)];
    int64_t extent = other->rank > 0 ? other->shape[random_below(other->rank)] : 1;
    enum filling filling = (enum filling)(FILL_SIGNED + random_below(FILL_NOISE));
    bool everywhere = one_in(2);
    for (int i = 0; i < t->count; i++) {
        struct tensor *it = t->tensors[i];
        if (it == t->chosen || (everywhere && it->type == t->chosen->type)) {
            it->filling = filling;
            it->bound = extent > 0 && extent <= MOST_ELEMENTS ? extent : 1;
        }
    }
    if (one_in(2))
        t->chosen->constant_dims = (unsigned)random_below(1 << MOST_DIMS);
}

/* ---- Options ---- */

static void change_number(struct number *number, enum kind kind)
{
    static const double usual[] = {0, 0.125, 0.5, 0.75, 1, 1.5, 2, 3, -0.5, -1, -2};
    bool hostile = one_in(3);
    number->real = hostile ? hostile_real() : usual[random_below(COUNT_OF(usual))];
    if (kind == KIND_BOOL || kind == KIND_BOOLS)
        number->integer = !number->integer;
    else if (kind == KIND_DTYPE)
        number->integer = random_type();
    else if (hostile)
        number->integer = hostile_integer();
    else
        number->integer = one_in(6) ? random_extent() : random_below(8) - 2;
    if ((kind == KIND_SCALAR || kind == KIND_SCALARS) && one_in(2))
        number->type = element_types[random_below(COMMON_TYPES + 6)].type;
}

/* The example of any parameter with the same name. */
static const char *borrowed_text(const struct parameter *own)
{
    const char *text = "";
    int seen = 0;
    for (const struct specimen *it = specimens; it < specimens + specimen_count; it++)
        for (const struct parameter *p = it->parameters; p < it->parameters + it->count; p++)
            if (p->text && strcmp(p->name, own->name) == 0 && one_in(++seen))
                text = p->text;
    return text;
}

static void change_text(struct value *value)
{
    static const char *const pieces[] = {"",  ",", "->", "...", ".",   " ",
                                         "_", "a", "Z",  "%s",  "\xff"};
    char old[MOST_TEXT];
    int length = snprintf(old, sizeof old, "%s", value->text);
    int cut = (int)random_below(length + 1);
    const char *piece =
        one_in(2) ? pieces[random_below(COUNT_OF(pieces))] : old + random_below(length + 1);
    const char *rest = old + cut + (cut < length && one_in(2));
    if (one_in(3))
        snprintf(value->text, MOST_TEXT, "%s", borrowed_text(value->parameter));
    else if (snprintf(value->text, MOST_TEXT, "%.*s%s%s", cut, old, piece, rest) < 0)
        value->text[0] = '\0';
}

static void change_option(struct target *t)
{
    struct value *value = pick(t->call, KIND_SCALAR, KIND_REAL);
    if (!value)
        return;
    make_present(t->call, value);
    if (value->parameter->kind == KIND_STRING) {
        value->count = 0;
        change_text(value);
        return;
    }
    struct number *number = &value->numbers[random_below(value->count)];
    change_number(number, value->parameter->kind);
    for (int i = one_in(3) ? 0 : value->count; i < value->count; i++)
        value->numbers[i] = *number;
}

static bool is_list(const struct value *value)
{
    enum kind kind = value->parameter->kind;
    return kind == KIND_TENSORS || kind == KIND_SCALARS || kind == KIND_INTS || kind == KIND_BOOLS;
}

static void change_length(struct target *t)
{
    const struct value *chosen = pick(t->call, KIND_TENSORS, KIND_BOOLS);
    if (!chosen || !is_list(chosen))
        return;
    int old = chosen->count;
    int new = (int)ONE_OF(0, 1, 2, 3, old + 1, 2 * old, 9, MOST_MEMBERS);
    bool everywhere = one_in(2);
    for (struct value *it = t->call->values; it < t->call->values + t->call->count; it++)
        if (it == chosen || (everywhere && is_list(it) && it->count == old))
            set_count(it, new);
    t->call->options_changed = true;
}

static void change_presence(struct target *t)
{
    struct value *value = pick(t->call, KIND_TENSOR, KIND_STRING);
    for (int tries = 0; tries < 4 && value && !value->parameter->optional; tries++)
        value = pick(t->call, KIND_TENSOR, KIND_STRING);
    if (!value)
        return;
    if (value->absent)
        make_present(t->call, value);
    else if (value->parameter->kind == KIND_TENSORS && value->count > 0 && one_in(2))
        value->tensors[random_below(value->count)].absent = true;
    else if (value->parameter->optional || one_in(4))
        value->absent = true;
    t->call->options_changed = true;
}

void mutate(struct call *call)
{
    static void (*const changes[])(struct target *) = {
        change_extent_everywhere,
        change_extent_everywhere,
        change_dimension,
        change_dimension,
        change_rank_everywhere,
        change_type_everywhere,
        change_type_everywhere,
        change_one_tensor,
        change_data,
        change_data,
        change_option,
        change_option,
        change_option,
        change_option,
        change_length,
        change_presence,
        make_empty_and_vast,
    };
    struct target t;
    t.call = call;
    t.count = list_tensors(call, t.tensors);
    if (t.count == 0)
        return;
    t.chosen = t.tensors[random_below(t.count)];
    t.dim = t.chosen->rank > 0 ? (int)random_below(t.chosen->rank) : 0;
    changes[random_below(COUNT_OF(changes))](&t);
}
