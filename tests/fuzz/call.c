#include "call.h"

#include <stdio.h>

#include "elements.h"

bool holds_tensors(const struct value *value)
{
    return value->parameter->kind == KIND_TENSOR || value->parameter->kind == KIND_TENSORS;
}

void call_from_example(struct call *call, const struct specimen *specimen)
{
    call->specimen = specimen;
    call->count = specimen->count;
    call->data_seed = 0;
    call->options_changed = false;
    call->workspace_flaw = FLAW_NONE;
    for (int i = 0; i < call->count; i++) {
        const struct parameter *it = &specimen->parameters[i];
        struct value *value = &call->values[i];
        assert_in_range(it->count, 0, MOST_MEMBERS);
        value->parameter = it;
        value->absent = it->absent;
        value->count = it->count;
        for (int j = 0; j < it->count; j++) {
            if (it->tensors)
                value->tensors[j] = it->tensors[j];
            else
                value->numbers[j] = it->numbers[j];
        }
        snprintf(value->text, sizeof value->text, "%s", it->text ? it->text : "");
    }
}

int list_tensors(struct call *call, struct tensor *tensors[MOST_TENSORS])
{
    int count = 0;
    for (struct value *value = call->values; value < call->values + call->count; value++)
        for (int i = 0; holds_tensors(value) && !value->absent && i < value->count; i++)
            if (!value->tensors[i].absent)
                tensors[count++] = &value->tensors[i];
    return count;
}

const struct parameter *parameter_of(const struct call *call, const struct tensor *tensor)
{
    size_t distance = (size_t)((const char *)tensor - (const char *)call->values);
    return call->values[distance / sizeof(struct value)].parameter;
}

int64_t element_count(const struct tensor *tensor)
{
    int64_t count = 1;
    for (int dim = 0; dim < tensor->rank; dim++) {
        int64_t extent = tensor->shape[dim];
        if (extent < 0)
            return MOST_ELEMENTS + 1;
        if (__builtin_mul_overflow(count, extent, &count) || count > MOST_ELEMENTS)
            count = MOST_ELEMENTS + 1;
    }
    return count;
}

bool same_shape(const struct tensor *a, const struct tensor *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof(int64_t)) == 0;
}

void set_count(struct value *value, int count)
{
    static const struct tensor first_tensor = {ACL_FLOAT, 1, {2}};
    static const struct number first_number = {ACL_INT64, 1};
    count = count < MOST_MEMBERS ? count : MOST_MEMBERS;
    for (int i = value->count; i < count; i++) {
        value->tensors[i] = i > 0 ? value->tensors[i - 1] : first_tensor;
        value->numbers[i] = i > 0 ? value->numbers[i - 1] : first_number;
    }
    value->count = count;
}

/* Adds or drops leading dimensions. */
void set_rank(struct tensor *tensor, int rank)
{
    struct tensor old = *tensor;
    tensor->rank = rank < MOST_DIMS ? rank : MOST_DIMS;
    for (int dim = 0; dim < tensor->rank; dim++) {
        int from = dim + old.rank - tensor->rank;
        tensor->shape[dim] = from >= 0 ? old.shape[from] : 1;
    }
}

void make_present(struct call *call, struct value *value)
{
    struct tensor *others[MOST_TENSORS];
    int count = list_tensors(call, others);
    if (value->count == 0) {
        set_count(value, 1);
        if (holds_tensors(value) && count > 0)
            value->tensors[0] = *others[random_below(count)];
    }
    for (int i = 0; holds_tensors(value) && i < value->count; i++)
        value->tensors[i].absent = false;
    value->absent = false;
    call->options_changed = true;
}

/* ---- Printing ---- */

static void print_integers(const char *opening, const int64_t *integers, int count)
{
    printf("%s[", opening);
    for (int i = 0; i < count; i++)
        printf("%s%ld", i ? "," : "", integers[i]);
    printf("]");
}

static const char *const flaw_names[FLAW_COUNT] = {
    "",
    "destroyed",
    "another kind of handle",
    "null data",
    "host data",
    "misaligned",
    "short block",
    "wild layout",
    "odd format",
};

static void print_tensor(const struct call *call, const struct tensor *t)
{
    static const char *const fillings[] = {"", "signed", "indices", "rising", "special", "noise"};
    if (t->absent) {
        printf(" null");
        return;
    }
    printf(" %s", element_type(t->type)->name);
    print_integers("", t->shape, t->rank);
    print_integers(" strides ", t->strides, t->rank);
    if (t->offset)
        printf(" offset %ld", t->offset);
    if (t->format != ACL_FORMAT_ND)
        printf(" format %d", t->format);
    if (t->filling)
        printf(" (%s, %ld)", fillings[t->filling], t->bound);
    if (t->on_top_of)
        printf(" on top of %s", parameter_of(call, t->on_top_of)->name);
    if (t->flaw)
        printf(" (%s)", flaw_names[t->flaw]);
}

static void print_number(const struct value *value, struct number number)
{
    enum kind kind = value->parameter->kind;
    if (kind == KIND_SCALAR || kind == KIND_SCALARS)
        printf(" %s", element_type(number.type)->name);
    if (kind == KIND_DTYPE)
        printf(" %s", element_type((aclDataType)number.integer)->name);
    else if (is_inexact(number.type))
        printf(" %g", number.real);
    else
        printf(" %ld", number.integer);
}

void print_call(const struct call *call)
{
    for (const struct value *value = call->values; value < call->values + call->count; value++) {
        printf("    %s:", value->parameter->name);
        if (value->absent)
            printf(" null");
        else if (value->parameter->kind == KIND_STRING)
            printf(" \"%s\"", value->text);
        for (int i = 0; !value->absent && i < value->count; i++) {
            if (holds_tensors(value))
                print_tensor(call, &value->tensors[i]);
            else
                print_number(value, value->numbers[i]);
        }
        printf("\n");
    }
    if (call->workspace_flaw)
        printf("    workspace: %s\n", flaw_names[call->workspace_flaw]);
}
