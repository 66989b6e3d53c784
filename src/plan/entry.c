/* Phase one's frame: from the caller's descriptors to a plan's arguments, and on to an executor. */
#include <string.h>

#include "base/settings.h"
#include "plan/descriptor.h"
#include "plan/hazards.h"
#include "plan/plan_internal.h"
#include "plan/views.h"
#include "runtime/host.h"

/* The low half of chip_refusals is a dtype_set. */
#define REFUSALS_KNOWN (1ULL << 32)
#define REFUSES_OPERATOR (1ULL << 33)

static const char strict_hint[] = "FOOTHILL_STRICT=0 lifts this";

static uint64_t chip_refusals(struct operator_info *info)
{
    uint64_t refusals = atomic_load_explicit(&info->chip_refusals, memory_order_relaxed);
    if (refusals)
        return refusals;
    refusals = REFUSALS_KNOWN;
    if (settings.strict)
        refusals |= chip_refused_dtypes(settings.chip, info->name) |
                    (chip_lacks_operator(settings.chip, info->name) ? REFUSES_OPERATOR : 0);
    info->chip_refusals = refusals;
    return refusals;
}

aclnnStatus plan_begin(struct plan **p, struct operator_info *info, const char *function)
{
    aclnnStatus status = operator_enter(function);
    if (status)
        return status;
    error_set_subject(info->name);
    *p = plan_new(info);
    if (!*p)
        return fail(ACLNN_ERR_INNER, "the host is out of memory");

    uint64_t refusals = host_is_chosen() ? 0 : chip_refusals(info);
    (*p)->importing = true;
    (*p)->refused_dtypes = (dtype_set)refusals;
    if (refusals & REFUSES_OPERATOR)
        plan_refuse(*p, "%s does not have this operator; %s", settings.soc_name, strict_hint);
    return ACLNN_SUCCESS;
}

static const void *find(struct plan *p, const char *name, unsigned role, enum handle_kind kind,
                        const void *handle)
{
    const void *descriptor = handle_get(kind, handle);
    if (!descriptor && (handle || !(role & ROLE_OPTIONAL)))
        plan_fail(p, handle ? ACLNN_ERR_PARAM_INVALID : ACLNN_ERR_PARAM_NULLPTR, "%s %s", name,
                  handle_problem(kind, handle));
    return descriptor;
}

/* ---- Tensors ---- */

static struct buffer *add_buffer(struct plan *p, unsigned role)
{
    if (p->buffer_count == p->buffer_capacity) {
        int capacity = p->buffer_capacity ? 4 * p->buffer_capacity : 4;
        struct buffer *larger = plan_alloc(p, (size_t)capacity * sizeof *larger);
        if (!larger)
            return NULL;
        for (int i = 0; i < p->buffer_count; i++)
            larger[i] = p->buffers[i];
        p->buffers = larger;
        p->buffer_capacity = capacity;
    }
    struct buffer *buffer = &p->buffers[p->buffer_count++];
    *buffer = (struct buffer){.role = role, .parameter = p->parameter_count};
    return buffer;
}

/* Points to the first chip that takes the dtype, if any does. */
static struct text chip_hint(const struct plan *p, enum dtype dtype)
{
    for (const struct chip *chip = chips; chip < chips + chip_count; chip++)
        if (!dtype_in(dtype, chip_refused_dtypes(chip, p->info->name)))
            return text_of("FOOTHILL_SOC=%s does not, and ", chip->name);
    return (struct text){""};
}

static bool chip_accepts(struct plan *p, const char *name, enum dtype dtype)
{
    const struct refusal *refusal = chip_refusal_of(settings.chip, p->info->name, name, dtype);
    if (!refusal)
        return true;
    struct text taken = {""};
    if (refusal->exhaustive)
        taken = text_of(": it takes %s", dtype_set_text(STANDARD & ~p->refused_dtypes).chars);
    return plan_refuse(p, "%s is %s, which %s refuses here%s; %s%s", name, dtype_name(dtype),
                       settings.soc_name, taken.chars, chip_hint(p, dtype).chars, strict_hint);
}

static bool accept_tensor(struct plan *p, const char *name, const struct tensor *t)
{
    if (t->rank > MAX_RANK)
        return plan_refuse(p, "%s has rank %lu, but the limit is %d", name, t->rank, MAX_RANK);
    if (t->problem)
        return plan_refuse(p, "%s %s: shape %s, strides %s, offset %ld, dtype %d, format %d", name,
                           t->problem, text_of_ints(t->numbers, (int64_t)t->rank).chars,
                           text_of_ints(t->numbers + t->rank, (int64_t)t->rank).chars, t->offset,
                           t->type, t->format);
    return !dtype_in(t->view.dtype, p->refused_dtypes) || chip_accepts(p, name, t->view.dtype);
}

static const view *add_tensor(struct plan *p, const char *name, unsigned role,
                              const aclTensor *handle)
{
    const struct tensor *t = find(p, name, role, HANDLE_TENSOR, handle);
    struct buffer *buffer = add_buffer(p, role);
    if (!t || !buffer || !accept_tensor(p, name, t))
        return NULL;

    view *v = plan_clone(p, &t->view);
    v->name = name;
    v->buffer = p->buffer_count - 1;
    buffer->view = v;
    buffer->descriptor = handle;
    buffer->address = t->data;
    buffer->channels_last = t->format == ACL_FORMAT_NHWC || t->format == ACL_FORMAT_NDHWC;
    return v;
}

const view *import_tensor(struct plan *p, const char *name, unsigned role, const aclTensor *handle)
{
    const view *v = add_tensor(p, name, role, handle);
    p->parameter_count++;
    return v;
}

const view *import_view(struct plan *p, const view *layout, unsigned role, void *address)
{
    struct buffer *buffer = add_buffer(p, role);
    view *v = plan_clone(p, layout);
    if (buffer) {
        v->buffer = p->buffer_count - 1;
        buffer->view = v;
        buffer->address = address;
    }
    p->parameter_count++;
    return v;
}

const view *import_scalar(struct plan *p, const char *name, unsigned role, const aclScalar *handle)
{
    const struct scalar *scalar = find(p, name, role, HANDLE_SCALAR, handle);
    return scalar ? plan_constant(p, name, scalar->dtype, scalar->value) : NULL;
}

/* ---- Lists ---- */

/* "list[index]", without printf, which would take longer than the rest of a member's import. */
static const char *member_name(struct plan *p, const char *list, int index)
{
    size_t length = strlen(list);
    size_t size = length + sizeof "[2147483647]";
    char *name = plan_alloc(p, size);
    if (!name)
        return list;
    char *at = name + size;
    *--at = '\0';
    *--at = ']';
    do {
        *--at = (char)('0' + index % 10);
        index /= 10;
    } while (index > 0);
    *--at = '[';
    return memcpy(at - length, list, length);
}

/* The descriptors of a long list are seldom in a near cache. */
enum { MEMBERS_AHEAD = 6 };

static void prefetch_tensor(const void *handle)
{
    const char *t = handle_get(HANDLE_TENSOR, handle);
    for (size_t at = 0; t && at < sizeof(struct tensor) + CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch(t + at);
}

static const view_list *import_list(struct plan *p, const char *name, unsigned role,
                                    enum handle_kind kind, const void *handle)
{
    const struct array *array = find(p, name, role, kind, handle);
    view_list *list = array ? plan_alloc(p, sizeof *list + array->count * sizeof(view *)) : NULL;
    if (!list)
        return NULL;

    *list = (view_list){name, (int)array->count, (const view **)(list + 1)};
    const void *const *members = (const void *const *)array->items;
    for (int i = 0; i < list->count; i++) {
        if (kind == HANDLE_TENSOR_LIST && i + MEMBERS_AHEAD < list->count)
            prefetch_tensor(members[i + MEMBERS_AHEAD]);
        const char *member = member_name(p, name, i);
        list->items[i] = kind == HANDLE_TENSOR_LIST
                             ? add_tensor(p, member, role | ROLE_OPTIONAL, members[i])
                             : import_scalar(p, member, ROLE_IN, members[i]);
    }
    return list;
}

const view_list *import_tensors(struct plan *p, const char *name, unsigned role,
                                const aclTensorList *handle)
{
    const view_list *list = import_list(p, name, role, HANDLE_TENSOR_LIST, handle);
    if (!list || list->count == 0)
        add_buffer(p, role); /* keeps the list's place when addresses are set by index */
    p->parameter_count++;
    return list;
}

const view_list *import_scalars(struct plan *p, const char *name, unsigned role,
                                const aclScalarList *handle)
{
    return import_list(p, name, role, HANDLE_SCALAR_LIST, handle);
}

static const int_list *import_array(struct plan *p, const char *name, unsigned role,
                                    enum handle_kind kind, const void *handle)
{
    const struct array *array = find(p, name, role, kind, handle);
    int_list *list = array ? plan_alloc(p, sizeof *list + array->count * sizeof(int64_t)) : NULL;
    if (!list)
        return NULL;

    int64_t *items = (int64_t *)(list + 1);
    for (uint64_t i = 0; i < array->count; i++)
        items[i] =
            kind == HANDLE_BOOL_ARRAY ? array->items[i] != 0 : ((const int64_t *)array->items)[i];
    *list = (int_list){name, (int)array->count, items};
    return list;
}

const int_list *import_ints(struct plan *p, const char *name, unsigned role,
                            const aclIntArray *handle)
{
    return import_array(p, name, role, HANDLE_INT_ARRAY, handle);
}

const int_list *import_bools(struct plan *p, const char *name, unsigned role,
                             const aclBoolArray *handle)
{
    return import_array(p, name, role, HANDLE_BOOL_ARRAY, handle);
}

const char *import_string(struct plan *p, const char *name, unsigned role, const char *text)
{
    if (!(role & ROLE_OPTIONAL))
        expect_present(p, text, name);
    return text;
}

/* ---- The end of phase one ---- */

bool plan_ready(struct plan *p, const uint64_t *workspace_size, aclOpExecutor *const *executor)
{
    expect_present(p, workspace_size, "workspaceSize");
    expect_present(p, (const void *)executor, "executor");
    p->importing = false;
    return plan_ok(p);
}

aclnnStatus plan_finish(struct plan *p, uint64_t *workspace_size, aclOpExecutor **executor)
{
    if (plan_ok(p))
        resolve_hazards(p);
    aclOpExecutor *handle = plan_ok(p) ? handle_open(HANDLE_EXECUTOR, p) : NULL;
    if (executor)
        *executor = handle;
    if (workspace_size)
        *workspace_size = handle ? (uint64_t)p->workspace_size : 0;
    if (handle)
        return ACLNN_SUCCESS;

    aclnnStatus status = p->status ? p->status : fail(ACLNN_ERR_INNER, "the host is out of memory");
    plan_release(p);
    return status;
}
