/* Bounds, sides, bytes never written, pools and NaN. */
#include <math.h>

#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_index_select.h"
#include "aclnnop/aclnn_log.h"
#include "aclnnop/aclnn_zero.h"
#include "foothill/pool.h"
#include "support.h"

static aclnnStatus zero(aclTensor *tensor)
{
    uint64_t size;
    aclOpExecutor *executor;
    OK(aclnnInplaceZeroGetWorkspaceSize(tensor, &size, &executor));
    return aclnnInplaceZero(NULL, 0, executor, first);
}

void view_past_block(void)
{
    float *block = unwritten(wrong ? 2048 : 512 * 896 * sizeof(float)); /* marked */
    zero(matrix(block, ACL_FLOAT, 512, 896, 896));                      /* marked */
}

void copy_past_block(void)
{
    static char host[BYTES + 1];
    float *block = unwritten(BYTES);           /* marked */
    upload(block, host, BYTES + wrong, first); /* marked */
}

void workspace_size_too_small(void)
{
    uint64_t size;
    aclOpExecutor *executor = shifted_gelu(&size);
    aclnnGelu(unwritten(size), size - wrong, executor, first); /* marked */
}

void workspace_block_too_small(void)
{
    uint64_t size;
    aclOpExecutor *executor = shifted_gelu(&size);
    aclnnGelu(unwritten(size - wrong), size, executor, first); /* marked */
}

void device_pointer_as_host(void)
{
    aclrtMemcpyKind kind = wrong ? ACL_MEMCPY_HOST_TO_DEVICE : ACL_MEMCPY_DEVICE_TO_DEVICE;
    OK(aclrtMemcpy(unwritten(BYTES), BYTES, zeros(BYTES), BYTES, kind)); /* marked */
}

void copy_kind_reversed(void)
{
    static float host[COUNT];
    aclrtMemcpyKind kind = wrong ? ACL_MEMCPY_HOST_TO_DEVICE : ACL_MEMCPY_DEFAULT;
    aclrtMemcpy(host, BYTES, zeros(BYTES), BYTES, kind); /* marked */
}

void pageable_tensor(void)
{
    static float host[COUNT];
    gelu(wrong ? host : zeros(BYTES), unwritten(BYTES), first); /* marked */
}

/* Registering is what makes host memory visible to the device. */
void pinned_tensor(void)
{
    static float host[COUNT];
    void *mapped;
    OK(aclrtHostRegister(host, BYTES, ACL_HOST_REGISTER_MAPPED, &mapped));
    OK(gelu(wrong ? pinned(BYTES) : mapped, unwritten(BYTES), first)); /* marked */
    OK(aclrtSynchronizeStream(first));
    OK(aclrtHostUnregister(host));
}

void device_pointer_dereferenced(void)
{
    volatile float *values = wrong ? zeros(BYTES) : pinned(BYTES); /* marked */
    values[5] = 1;                                                 /* marked */
}

/* ---- Bytes never written ---- */

void unwritten_input(void)
{
    float *input = wrong ? unwritten(BYTES) : zeros(BYTES); /* marked */
    float *output = unwritten(BYTES);
    OK(gelu(input, output, first)); /* marked */
    OK(gelu(output, output, first));
}

void one_unwritten_byte(void)
{
    float *input = unwritten(BYTES); /* marked */
    OK(aclrtMemsetAsync(input, BYTES, 0, BYTES - wrong, first));
    OK(gelu(input, unwritten(BYTES), first)); /* marked */
}

void unwritten_padding(void)
{
    float *cache = unwritten(BYTES); /* marked */
    OK(zero(matrix(cache, ACL_FLOAT, 32, 20, 32)));
    int64_t columns = 20 + wrong;
    aclTensor *out = matrix(unwritten(BYTES), ACL_FLOAT, 32, columns, columns);
    OK(gelu_of(matrix(cache, ACL_FLOAT, 32, columns, 32), out, first)); /* marked */
}

/* Moving such bytes is harmless, and they stay what they were. */
void unwritten_after_copies(void)
{
    static float host[COUNT];
    float *source = unwritten(BYTES);
    float *middle = zeros(BYTES);
    float *target = zeros(BYTES); /* marked */
    OK(aclrtMemset(source, BYTES, 0, BYTES / 2));
    OK(aclrtMemcpy(host, BYTES, source, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
    OK(aclrtMemcpy(middle, BYTES, source, BYTES, ACL_MEMCPY_DEVICE_TO_DEVICE));

    uint64_t size;
    aclOpExecutor *executor;
    OK(aclnnInplaceCopyGetWorkspaceSize(floats(target, COUNT), floats(middle, COUNT), &size,
                                        &executor));
    OK(aclnnInplaceCopy(NULL, 0, executor, first));
    int64_t count = COUNT / 2 + wrong;
    OK(gelu_of(floats(target, count), floats(unwritten(BYTES), count), first)); /* marked */
}

void unwritten_cast(void)
{
    uint64_t size;
    aclOpExecutor *executor;
    aclTensor *self = floats(wrong ? unwritten(BYTES) : zeros(BYTES), COUNT); /* marked */
    aclTensor *out = matrix(unwritten(BYTES), ACL_FLOAT16, 1, COUNT, COUNT);
    OK(aclnnCastGetWorkspaceSize(self, ACL_FLOAT16, out, &size, &executor));
    OK(aclnnCast(NULL, 0, executor, first)); /* marked */
}

/* Which rows are read depends on data, so only a table with no row at all is sure to be wrong. */
void gather_from_unwritten(void)
{
    float *table = unwritten(BYTES); /* marked */
    if (!wrong)
        OK(aclrtMemset(table, BYTES, 0, 32 * sizeof(float)));
    const int64_t one = 1;
    aclTensor *index =
        aclCreateTensor(&one, 1, ACL_INT64, &one, 0, ACL_FORMAT_ND, &one, 1, zeros(8));
    uint64_t size;
    aclOpExecutor *executor;
    OK(aclnnIndexSelectGetWorkspaceSize(matrix(table, ACL_FLOAT, 32, 32, 32), 0, index,
                                        floats(unwritten(BYTES), 32), &size, &executor));
    OK(aclnnIndexSelect(unwritten(size + 1), size, executor, first)); /* marked */
    OK(aclDestroyTensor(index));
}

void workspace_read_afterwards(void)
{
    uint64_t size;
    aclOpExecutor *executor = shifted_gelu(&size);
    float *workspace = zeros(size); /* marked */
    OK(aclnnGelu(workspace, size, executor, first));
    OK(aclrtSynchronizeStream(first));
    float left;
    OK(aclrtMemcpy(&left, sizeof left, workspace, sizeof left, ACL_MEMCPY_DEVICE_TO_HOST));
    EXPECT(isnan(left));
    OK(gelu(wrong ? workspace : zeros(BYTES), workspace, first)); /* marked */
}

/* Physical memory keeps its contents from one mapping to the next. */
void unwritten_mapping(void)
{
    enum { PAGE = 2 << 20 };
    const aclrtPhysicalMemProp properties = {.location.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    void *range;
    aclrtDrvMemHandle handles[2];
    OK(aclrtReserveMemAddress(&range, 2 * PAGE, 0, NULL, 1)); /* marked */
    OK(aclrtMallocPhysical(&handles[0], PAGE, &properties, 0));
    OK(aclrtMallocPhysical(&handles[1], PAGE, &properties, 0));
    OK(aclrtMapMem(range, PAGE, 0, handles[0], 0));
    OK(aclrtMemset(range, BYTES, 0, BYTES));
    OK(aclrtUnmapMem(range));

    char *address = (char *)range + PAGE;
    OK(aclrtMapMem(address, PAGE, 0, handles[wrong], 0));
    OK(gelu(address, address, first)); /* marked */
    OK(aclrtSynchronizeStream(first));
    OK(aclrtUnmapMem(address));
    OK(aclrtFreePhysical(handles[0]));
    OK(aclrtFreePhysical(handles[1]));
    OK(aclrtReleaseMemAddress(range));
}

/* ---- A client's own pool ---- */

static void overrun_and_read(float *pool)
{
    OK(zero(floats(pool, wrong ? 32 : 24)));
    OK(zero(floats(pool + 128, wrong ? 12 : 24)));
    OK(gelu_of(floats(pool + 128, 24), floats(pool, 24), first));
}

void undeclared_pool(void) { overrun_and_read(unwritten(BYTES)); }

void declared_pool(void)
{
    float *pool = unwritten(BYTES);
    foothill_pool_take(pool, 96);       /* marked */
    foothill_pool_take(pool + 128, 96); /* marked */
    overrun_and_read(pool);             /* marked */
}

void piece_used_after_return(void)
{
    float *pool = unwritten(BYTES);
    foothill_pool_take(pool, 96); /* marked */
    foothill_pool_return(pool);   /* marked */
    if (!wrong)
        foothill_pool_take(pool, 128);
    OK(zero(floats(pool, 24))); /* marked */
}

void piece_returned_twice(void)
{
    float *pool = unwritten(BYTES);
    foothill_pool_take(pool, 96); /* marked */
    foothill_pool_take(pool + 24, 96);
    foothill_pool_return(pool);                     /* marked */
    foothill_pool_return(wrong ? pool : pool + 24); /* marked */
}

void pieces_overlap(void)
{
    float *pool = unwritten(BYTES);
    foothill_pool_take(pool, 96 + wrong); /* marked */
    foothill_pool_take(pool + 24, 96);    /* marked */
}

/* ---- NaN ---- */

static void log_in_place(float *data)
{
    uint64_t size;
    aclOpExecutor *executor;
    OK(aclnnInplaceLogGetWorkspaceSize(floats(data, 4), &size, &executor));
    OK(aclnnInplaceLog(NULL, 0, executor, first));
}

/* Only the second logarithm goes wrong. The third passes its NaN on, and the last is not first. */
void nan_from_finite(void)
{
    const float values[] = {1e30F, 1e30F, wrong ? 0.5F : NAN, 1e30F};
    float *data = unwritten(sizeof values); /* marked */
    OK(upload(data, values, sizeof values, first));
    log_in_place(data);
    log_in_place(data); /* marked */
    log_in_place(data);
    if (wrong)
        log_in_place(zeros(BYTES));
}
