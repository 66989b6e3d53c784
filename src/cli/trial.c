#include "cli/trial.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "cli/cli.h"
#include "foothill/host.h"

static void *core;

static void *find_symbol(const char *name)
{
    void *symbol = dlsym(core, name);
    if (!symbol)
        die(EXIT_FAILURE, "the library does not belong to this command: %s", dlerror());
    return symbol;
}

#define IN_CORE(function) ((__typeof__(&(function)))find_symbol(#function))

const char *trial_message(void)
{
    const char *message = IN_CORE(aclGetRecentErrMsg)();
    return message ? message : "";
}

static void load_core(void)
{
    /* Refusals are expected, and no failure may be taken for one. */
    setenv("ASCEND_GLOBAL_LOG_LEVEL", "4", true);
    unsetenv("FOOTHILL_FAIL");
    load_settings();
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/lib64/libfoothill.so", installation_root());
    core = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!core)
        die(EXIT_FAILURE, "cannot load the library: %s", dlerror());
    if (IN_CORE(foothill_host_begin)(NULL))
        die(EXIT_FAILURE, "%s", trial_message());
}

static aclDataType dtype_to_acl(enum dtype dtype)
{
    int type = 0;
    while (dtype_from_acl((aclDataType)type) != dtype)
        type++;
    return (aclDataType)type;
}

/* Phase one accepts a tensor that has no address yet. */
static const aclTensor *create_tensor(const struct example_item *item, enum dtype chosen)
{
    enum dtype dtype = item_dtype(item, chosen);
    uint64_t rank = (uint64_t)item->length;
    if (dtype == NO_DTYPE)
        return NULL;
    return checked(IN_CORE(aclCreateTensor)(item->integers, rank, dtype_to_acl(dtype), NULL, 0,
                                            ACL_FORMAT_ND, item->integers, rank, NULL));
}

static const aclScalar *create_scalar(const struct example_item *item, enum dtype chosen)
{
    enum dtype dtype = item_dtype(item, chosen);
    double real = item->real;
    int64_t integer = fabs(real) < 0x1p62 ? (int64_t)real + (real > (double)(int64_t)real) : 0;
    bool truth = real != 0;
    void *value = dtype == BOOL ? &truth : dtype == I64 ? (void *)&integer : &real;
    return checked(IN_CORE(aclCreateScalar)(value, dtype_to_acl(dtype)));
}

static void *create_list(const struct example_argument *it, enum dtype chosen)
{
    uint64_t count = (uint64_t)it->count;
    if (it->form == FORM_TENSORS) {
        const aclTensor *tensors[count];
        for (int i = 0; i < it->count; i++)
            tensors[i] = create_tensor(&it->items[i], chosen);
        return IN_CORE(aclCreateTensorList)(tensors, count);
    }
    const aclScalar *scalars[count];
    for (int i = 0; i < it->count; i++)
        scalars[i] = create_scalar(&it->items[i], chosen);
    return IN_CORE(aclCreateScalarList)(scalars, count);
}

static void *create_array(const struct example_argument *it)
{
    const struct example_item *array = it->items;
    if (it->form == FORM_INTS)
        return IN_CORE(aclCreateIntArray)(array->integers, (uint64_t)array->length);
    bool truths[array->length + 1];
    for (int i = 0; i < array->length; i++)
        truths[i] = array->integers[i] != 0;
    return IN_CORE(aclCreateBoolArray)(truths, (uint64_t)array->length);
}

static union plain_value create(const struct example_argument *it, enum dtype chosen)
{
    switch (it->form) {
    case FORM_DTYPE:
        return (union plain_value){.integer = dtype_to_acl(item_dtype(it->items, chosen))};
    case FORM_TENSOR: return (union plain_value){create_tensor(it->items, chosen)};
    case FORM_SCALAR: return (union plain_value){create_scalar(it->items, chosen)};
    case FORM_TENSORS:
    case FORM_SCALARS: return (union plain_value){checked(create_list(it, chosen))};
    case FORM_INTS:
    case FORM_BOOLS: return (union plain_value){checked(create_array(it))};
    default: return it->plain;
    }
}

static void destroy(enum argument_form form, const void *handle)
{
    switch (form) {
    case FORM_TENSOR: IN_CORE(aclDestroyTensor)(handle); break;
    case FORM_TENSORS: IN_CORE(aclDestroyTensorList)(handle); break;
    case FORM_SCALAR: IN_CORE(aclDestroyScalar)(handle); break;
    case FORM_SCALARS: IN_CORE(aclDestroyScalarList)(handle); break;
    case FORM_INTS: IN_CORE(aclDestroyIntArray)(handle); break;
    case FORM_BOOLS: IN_CORE(aclDestroyBoolArray)(handle); break;
    default: break;
    }
}

bool trial_succeeds(const char *name, const struct example_call *example, const enum dtype *dtypes)
{
    if (!core)
        load_core();
    union plain_value values[MAX_ARGUMENTS];
    for (int i = 0; i < example->count; i++)
        values[i] = create(&example->arguments[i], dtypes[i]);

    aclOpExecutor *executor = NULL;
    void *phase_one = find_symbol(text_of("%sGetWorkspaceSize", name).chars);
    aclnnStatus status = example->call(phase_one, values, &executor);
    if (status == ACLNN_ERR_INNER)
        die(EXIT_FAILURE, "%s", trial_message());
    if (executor)
        IN_CORE(aclDestroyAclOpExecutor)(executor);
    for (int i = 0; i < example->count; i++)
        destroy(example->arguments[i].form, values[i].pointer);
    return status == ACLNN_SUCCESS;
}
