/* What the examples share; gelu.c spells the same steps out. A function that returns false has
 * printed why. Whatever one acquires goes on a stack, which run_example releases from the top. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"

static inline bool check(bool succeeded, const char *call)
{
    if (!succeeded)
        fprintf(stderr, "%s failed: %s\n", call, aclGetRecentErrMsg());
    return succeeded;
}

#define OK(call) check((call) == ACL_SUCCESS, #call)

enum { MAX_HELD = 256 };
static struct held {
    bool (*release)(void *resource);
    void *resource;
} held[MAX_HELD];
static int held_count;

/* Takes the result of the call that made a resource, which is null if that failed. */
static inline bool hold(void *resource, bool (*release)(void *resource), const char *call)
{
    if (!check(resource != NULL, call))
        return false;
    if (held_count == MAX_HELD) {
        fprintf(stderr, "%s: more than %d resources are held\n", call, MAX_HELD);
        release(resource);
        return false;
    }
    held[held_count++] = (struct held){release, resource};
    return true;
}

/* Runs an example's body between aclInit and aclFinalize, and returns the exit status. */
static inline int run_example(bool (*body)(void))
{
    if (!OK(aclInit(NULL)))
        return EXIT_FAILURE;
    bool ok = body();
    while (held_count-- > 0)
        ok &= held[held_count].release(held[held_count].resource);
    ok &= OK(aclFinalize());
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

enum { MAX_DEVICES = 8 };
static struct device {
    int32_t id;
    aclrtContext context;
    aclrtStream stream;
} devices[MAX_DEVICES];

static inline bool reset_device(void *device)
{
    return OK(aclrtResetDevice(((struct device *)device)->id));
}

static inline bool destroy_stream(void *device)
{
    const struct device *d = device;
    bool ok = OK(aclrtSetCurrentContext(d->context));
    /* Only its own device can destroy a stream, so that is worth a second try. */
    if (!ok)
        OK(aclrtSetCurrentContext(d->context));
    ok &= OK(aclrtDestroyStream(d->stream));
    return ok;
}

/* Gives devices[id] a context and a stream. */
static inline bool open_device(int32_t id)
{
    struct device *d = &devices[id];
    d->id = id;
    return OK(aclrtSetDevice(id)) && hold(d, reset_device, "aclrtSetDevice") &&
           OK(aclrtGetCurrentContext(&d->context)) && OK(aclrtCreateStream(&d->stream)) &&
           hold(d, destroy_stream, "aclrtCreateStream");
}

static inline bool free_memory(void *address) { return OK(aclrtFree(address)); }

static inline bool allocate(int32_t device, void **address, size_t bytes)
{
    *address = NULL;
    return bytes == 0 || (OK(aclrtSetCurrentContext(devices[device].context)) &&
                          OK(aclrtMalloc(address, bytes, ACL_MEM_MALLOC_HUGE_FIRST)) &&
                          hold(*address, free_memory, "aclrtMalloc"));
}

enum { MAX_RANK = 8 };
struct shape {
    int rank;
    int64_t dims[MAX_RANK];
};

#define SHAPE(...) \
    ((struct shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

struct tensor {
    aclTensor *descriptor;
    void *data;
    size_t bytes;
};

static inline size_t bits_of(aclDataType type)
{
    switch (type) {
    case ACL_UINT1: return 1;
    case ACL_INT4:
    case ACL_FLOAT4_E2M1:
    case ACL_FLOAT4_E1M2: return 4;
    case ACL_FLOAT6_E3M2:
    case ACL_FLOAT6_E2M3: return 6;
    default: return 8 * aclDataTypeSize(type);
    }
}

static inline bool destroy_tensor(void *tensor) { return OK(aclDestroyTensor(tensor)); }

/* A dense row-major tensor that holds the values, or zeros if those are null. */
static inline bool create_tensor(int32_t device, struct tensor *t, aclDataType type,
                                 struct shape shape, const void *values)
{
    int64_t strides[MAX_RANK] = {0}, count = 1;
    for (int i = shape.rank - 1; i >= 0; i--) {
        strides[i] = count;
        count *= shape.dims[i];
    }
    t->bytes = ((size_t)count * bits_of(type) + 7) / 8;
    if (!allocate(device, &t->data, t->bytes))
        return false;
    t->descriptor = aclCreateTensor(shape.dims, shape.rank, type, strides, 0, ACL_FORMAT_ND,
                                    shape.dims, shape.rank, t->data);
    if (!hold(t->descriptor, destroy_tensor, "aclCreateTensor"))
        return false;
    if (!values)
        return t->bytes == 0 || OK(aclrtMemset(t->data, t->bytes, 0, t->bytes));
    return OK(aclrtMemcpy(t->data, t->bytes, values, t->bytes, ACL_MEMCPY_HOST_TO_DEVICE));
}

static inline bool read_tensor(void *values, const struct tensor *t)
{
    return OK(aclrtMemcpy(values, t->bytes, t->data, t->bytes, ACL_MEMCPY_DEVICE_TO_HOST));
}

static inline bool destroy_scalar(void *scalar) { return OK(aclDestroyScalar(scalar)); }

static inline bool create_scalar(aclScalar **scalar, aclDataType type, void *value)
{
    *scalar = aclCreateScalar(value, type);
    return hold(*scalar, destroy_scalar, "aclCreateScalar");
}

static inline bool destroy_ints(void *array) { return OK(aclDestroyIntArray(array)); }

static inline bool create_ints(aclIntArray **array, const int64_t *values, size_t count)
{
    *array = aclCreateIntArray(values, count);
    return hold(*array, destroy_ints, "aclCreateIntArray");
}

static inline bool destroy_bools(void *array) { return OK(aclDestroyBoolArray(array)); }

static inline bool create_bools(aclBoolArray **array, const bool *values, size_t count)
{
    *array = aclCreateBoolArray(values, count);
    return hold(*array, destroy_bools, "aclCreateBoolArray");
}

/* What phase one of an operator returns. */
struct call {
    uint64_t workspace_size;
    aclOpExecutor *executor;
};

typedef aclnnStatus phase_two(void *workspace, uint64_t workspace_size, aclOpExecutor *executor,
                              aclrtStream stream);

/* Runs phase two to its end. The executor is gone afterwards, whatever happens. */
static inline bool launch(int32_t device, phase_two *aclnn_operator, struct call call)
{
    void *workspace;
    aclrtStream stream = devices[device].stream;
    if (!OK(aclrtSetCurrentContext(devices[device].context)) ||
        !allocate(device, &workspace, call.workspace_size)) {
        OK(aclDestroyAclOpExecutor(call.executor));
        return false;
    }
    return OK(aclnn_operator(workspace, call.workspace_size, call.executor, stream)) &&
           OK(aclrtSynchronizeStream(stream));
}

/* Prints the rows of a result, and holds every value to what a formula gave in double. */
static inline bool print_and_verify(const char *name, const float *values, const double *expected,
                                    int rows, int columns)
{
    printf("%s:\n", name);
    for (int i = 0; i < rows * columns; i++)
        printf("%11.6f%s", values[i], (i + 1) % columns ? "" : "\n");

    bool all_right = true;
    for (int i = 0; i < rows * columns; i++) {
        bool right = values[i] == expected[i] ||
                     (isfinite(expected[i]) &&
                      fabs(values[i] - expected[i]) <= 1e-5 + 1.3e-6 * fabs(expected[i]));
        if (!right)
            fprintf(stderr, "%s[%d] is %.9g, not %.9g\n", name, i, values[i], expected[i]);
        all_right &= right;
    }
    return all_right;
}
