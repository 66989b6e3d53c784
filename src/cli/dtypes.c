/* One tensor leads. Of the others that have its dtype in the example, some must follow it, and some
 * must not, such as statistics in float32 or the result of a sine of integers. Trials tell which.
 */
#include "cli/dtypes.h"

typedef uint64_t argument_set;

/* Beside a bit for each family of chips: phase one accepts the call. */
#define WITHOUT_REFUSALS FAMILY(CHIP_FAMILIES)

struct search {
    const char *name;
    const struct example_call *example;
    int lead;
    argument_set tied; /* the tensors that always get the dtype on trial */
    enum dtype dtypes[MAX_ARGUMENTS];
};

static argument_set only(int index) { return (argument_set)1 << index; }

static bool holds_tensors(const struct example_argument *it)
{
    return it->form == FORM_TENSOR || it->form == FORM_TENSORS;
}

/* Of a list, that of the first member that is present. */
static enum dtype own_dtype(const struct search *s, int index)
{
    const struct example_argument *it = &s->example->arguments[index];
    for (int i = 0; i < it->count; i++)
        if (it->items[i].dtype != ACL_DT_UNDEFINED)
            return dtype_from_acl(it->items[i].dtype);
    return NO_DTYPE;
}

/* The first input, but not a condition if there is any other; without inputs, the first output. */
static int find_lead(const struct search *s)
{
    int lead = 0;
    int best = 0;
    for (int i = 0; i < s->example->count; i++) {
        const struct example_argument *it = &s->example->arguments[i];
        int merit = !holds_tensors(it) ? 0 : !it->is_input ? 1 : own_dtype(s, i) == BOOL ? 2 : 3;
        if (merit > best) {
            best = merit;
            lead = i;
        }
    }
    return lead;
}

/* ---- One dtype ---- */

static bool chip_takes(const struct search *s, const struct chip *chip, argument_set arguments)
{
    for (int i = 0; i < s->example->count; i++) {
        const struct example_argument *it = &s->example->arguments[i];
        for (int j = 0; arguments & only(i) && holds_tensors(it) && j < it->count; j++)
            if (chip_refusal_of(chip, s->name, it->name, item_dtype(&it->items[j], s->dtypes[i])))
                return false;
    }
    return !chip_lacks_operator(chip, s->name);
}

static unsigned families_that_take(const struct search *s, argument_set arguments)
{
    unsigned families = WITHOUT_REFUSALS;
    for (const struct chip *chip = chips; chip < chips + chip_count; chip++)
        families |= chip_takes(s, chip, arguments) ? FAMILY(chip->family) : 0;
    return families;
}

/* What an argument that is not tied may become, beside what it is. */
static dtype_set alternatives(const struct search *s, int index, enum dtype dtype)
{
    const struct example_argument *it = &s->example->arguments[index];
    enum dtype own = own_dtype(s, index);
    if (it->form == FORM_SCALAR || it->form == FORM_SCALARS)
        return dtype == BOOL ? SET(BOOL) : dtype_in(dtype, INTS) && own == F64 ? SET(I64) : 0;
    if (!holds_tensors(it) && it->form != FORM_DTYPE)
        return 0;
    dtype_set choices = own == own_dtype(s, s->lead) ? SET(dtype) : 0;
    /* A complex tensor and a real one must often have the same precision. */
    if (dtype_real_part(dtype) == F64 && dtype_real_part(own) == F32)
        choices |= own == C64 ? SET(C128) : SET(F64);
    if (dtype == F16 && own == C64)
        choices |= SET(C32);
    return choices;
}

/* Tries the choices for the arguments from `index` on, until all the wanted families have taken
 * one. Returns those that have. */
static unsigned try_choices(struct search *s, int index, enum dtype dtype, unsigned wanted)
{
    if (index == s->example->count)
        return trial_succeeds(s->name, s->example, s->dtypes) ? families_that_take(s, ~0ULL) : 0;
    if (s->tied & only(index))
        return try_choices(s, index + 1, dtype, wanted);

    dtype_set choices = (alternatives(s, index, dtype) & ~SET(own_dtype(s, index))) | SET(NO_DTYPE);
    unsigned found = 0;
    for (enum dtype choice = BOOL; choice <= NO_DTYPE && wanted & ~found; choice++) {
        if (!dtype_in(choice, choices))
            continue;
        s->dtypes[index] = choice;
        found |= try_choices(s, index + 1, dtype, wanted & ~found);
    }
    return found;
}

static unsigned try_dtype(struct search *s, enum dtype dtype)
{
    for (int i = 0; i < s->example->count; i++)
        s->dtypes[i] = dtype == own_dtype(s, s->lead) ? NO_DTYPE : dtype;
    return try_choices(s, 0, dtype, families_that_take(s, s->tied));
}

/* ---- All dtypes ---- */

static argument_set inputs_like_lead(const struct search *s)
{
    argument_set alike = 0;
    for (int i = s->lead + 1; i < s->example->count; i++) {
        const struct example_argument *it = &s->example->arguments[i];
        if (it->is_input && holds_tensors(it) && own_dtype(s, i) == own_dtype(s, s->lead))
            alike |= only(i);
    }
    return alike;
}

/* Ties each input that can follow the lead to one other dtype, a half if that will do. */
static void tie_inputs(struct search *s)
{
    static const enum dtype others[] = {F16, F32, BF16, F64, I32, I64};
    argument_set alike = inputs_like_lead(s);
    for (const enum dtype *other = others; other < others + COUNT_OF(others); other++) {
        if (*other == own_dtype(s, s->lead) || !try_dtype(s, *other))
            continue;
        for (int i = 0; i < s->example->count; i++) {
            argument_set before = s->tied;
            s->tied |= alike & only(i);
            if (s->tied != before && !try_dtype(s, *other))
                s->tied = before;
        }
        return;
    }
    s->tied |= alike;
}

struct accepted_dtypes find_accepted_dtypes(const char *name, const struct example_call *example)
{
    struct search s = {name, example};
    struct accepted_dtypes accepted = {{""}};
    s.lead = find_lead(&s);
    s.tied = only(s.lead);
    if (!try_dtype(&s, own_dtype(&s, s.lead)))
        return accepted;

    tie_inputs(&s);
    for (int i = 0; i < example->count; i++)
        if (s.tied & only(i))
            text_append_item(&accepted.names, text_of("`%s`", example->arguments[i].name).chars);
    for (enum dtype dtype = BOOL; dtype < NO_DTYPE; dtype++) {
        unsigned families = try_dtype(&s, dtype);
        accepted.any |= families ? SET(dtype) : 0;
        for (int family = 0; family < CHIP_FAMILIES; family++)
            accepted.by_family[family] |= families & FAMILY(family) ? SET(dtype) : 0;
    }
    return accepted;
}
