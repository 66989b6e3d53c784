/* Follows a refusal's advice, as a user would. That gives a changed stride or padding the output
 * that goes with it, and finds the ends of each range, without any knowledge of the operator. */
#include <ctype.h>
#include <stdio.h>

#include "elements.h"
#include "mutate.h"

/* What a name such as "x" or "x[2]" stands for. */
struct subject {
    struct value *value;
    int member;
};

static struct subject subject_at(struct call *call, const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    int member = text[length] == '[' ? (int)strtol(text + length + 1, NULL, 10) : 0;
    for (struct value *it = call->values; it < call->values + call->count; it++)
        if (strlen(it->parameter->name) == length && !strncmp(it->parameter->name, text, length))
            return (struct subject){it, member >= 0 && member < it->count ? member : 0};
    return (struct subject){NULL};
}

static const char *after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    return found ? found + strlen(words) : NULL;
}

static bool take_shape(struct tensor *tensor, const char *advice)
{
    const char *text = after(advice, " [");
    if (!text)
        return false;
    tensor->rank = 0;
    for (char *end; *text != ']' && tensor->rank < MOST_DIMS; text = end + (*end == ',')) {
        tensor->shape[tensor->rank] = strtoll(text, &end, 10);
        if (end == text)
            break;
        tensor->rank++;
    }
    return true;
}

/* Any of the dtypes that the advice names. */
static bool take_type(aclDataType *type, const char *advice)
{
    int seen = 0;
    for (const struct element_type *it = element_types; it < element_types + ALL_TYPES; it++) {
        const char *found = strstr(advice, it->name);
        if (found && found > advice && found[-1] == ' ' && one_in(++seen))
            *type = it->type;
    }
    return seen > 0;
}

/* Any of the numbers that the advice names. */
static bool take_integer(int64_t *integer, const char *advice)
{
    int seen = 0;
    for (const char *at = strchr(advice, ' '); at; at = strchr(at + 1, ' '))
        if (isdigit((unsigned char)at[1 + (at[1] == '-')]) && one_in(++seen))
            *integer = strtoll(at, NULL, 10);
    return seen > 0;
}

static bool take_text(char *text, const char *advice)
{
    int seen = 0;
    for (const char *at = after(advice, " \""); at; at = after(at, " \""))
        if (one_in(++seen))
            snprintf(text, MOST_TEXT, "%.*s", (int)strcspn(at, "\""), at);
    return seen > 0;
}

static bool repair_tensor(struct tensor *tensor, bool is_about_shape, const char *advice)
{
    int64_t rank = 0;
    if (strstr(advice, "rank ") && take_integer(&rank, advice) && rank >= 0 && rank < MOST_DIMS) {
        set_rank(tensor, (int)rank);
        return true;
    }
    return is_about_shape ? take_shape(tensor, advice) : take_type(&tensor->type, advice);
}

static bool repair_option(struct subject it, const char *advice)
{
    struct number *number = &it.value->numbers[it.member];
    aclDataType type = ACL_FLOAT;
    switch (it.value->parameter->kind) {
    case KIND_STRING: return take_text(it.value->text, advice);
    case KIND_INTS:
    case KIND_INTEGER: return take_integer(&number->integer, advice);
    case KIND_DTYPE:
        if (!take_type(&type, advice))
            return false;
        number->integer = type;
        return true;
    default: return false;
    }
}

bool repair(struct call *call, const char *message)
{
    message = after(after(message, call->specimen->name), ": ");
    struct subject it = subject_at(call, message);
    if (!it.value)
        return false;
    if (strstr(message, " is null")) {
        make_present(call, it.value);
        return true;
    }

    char advice[256];
    const char *rest =
        after(message, ", but") ? after(message, ", but") : after(message, ", which");
    if (!rest || it.value->absent)
        return false;
    const char *status = strrchr(rest, '(');
    snprintf(advice, sizeof advice, "%.*s", (int)(status ? status - rest : 0), rest);

    int64_t count = 0;
    bool is_about_length = strstr(message, " entries") || strstr(message, " has length");
    if (is_about_length && take_integer(&count, advice) && count >= 0 && count <= MOST_MEMBERS) {
        call->options_changed = true;
        set_count(it.value, (int)count);
        return true;
    }
    if (!holds_tensors(it.value)) {
        call->options_changed = true;
        return repair_option(it, advice);
    }
    const char *shape = strstr(message, " is [");
    return it.value->count > 0 &&
           repair_tensor(&it.value->tensors[it.member], shape && shape < rest, advice);
}
