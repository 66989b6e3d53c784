/* Copies and fills of plain bytes, at once or on a stream. */
#include <stdlib.h>
#include <string.h>

#include "acl/acl_rt.h"
#include "runtime/allocation.h"
#include "runtime/api.h"
#include "runtime/capture.h"
#include "runtime/pages.h"
#include "runtime/pool.h"
#include "runtime/stream.h"
#include "runtime/watch.h"

enum { CHUNK_BYTES = 256 * KIB, TINY_BYTES = 64 * KIB };

/* `height` rows of `width` bytes. With no source, the rows are filled with `value`. */
struct transfer {
    char *to;
    const char *from;
    size_t to_pitch;
    size_t from_pitch;
    size_t width;
    size_t height;
    int value;
    struct allocation *to_block;
    struct allocation *from_block;
};

struct transfer_task {
    struct task task;
    struct transfer transfer;
    char staged[];
};

/* ---- Moving the bytes ---- */

static size_t bytes_of(const struct transfer *t) { return t->width * t->height; }

static size_t extent(const struct transfer *t, size_t pitch)
{
    return pitch * (t->height - 1) + t->width;
}

static void move_range(const struct transfer *t, size_t begin, size_t end)
{
    size_t row = begin / t->width;
    ptrdiff_t to_shift = allocation_shift(t->to_block);
    ptrdiff_t from_shift = allocation_shift(t->from_block);
    for (size_t column = begin % t->width; begin < end; row++, column = 0) {
        size_t count = (size_t)min_i64((int64_t)(t->width - column), (int64_t)(end - begin));
        char *to = t->to + to_shift + row * t->to_pitch + column;
        if (t->from)
            memmove(to, t->from + from_shift + row * t->from_pitch + column, count);
        else
            memset(to, t->value, count);
        begin += count;
    }
}

static void move_chunk(void *context, int64_t chunk)
{
    const struct transfer *t = context;
    int64_t begin = chunk * CHUNK_BYTES;
    move_range(t, (size_t)begin, (size_t)min_i64(begin + CHUNK_BYTES, (int64_t)bytes_of(t)));
}

static bool overlaps(const struct transfer *t)
{
    return t->from && t->from < t->to + extent(t, t->to_pitch) &&
           t->to < t->from + extent(t, t->from_pitch);
}

static void move(struct transfer *t)
{
    if (!overlaps(t)) {
        parallel_for(ceil_div((int64_t)bytes_of(t), CHUNK_BYTES), move_chunk, t);
        return;
    }
    /* As memmove does: away from the bytes that are still to be read. */
    for (size_t i = 0; i < t->height; i++) {
        size_t row = t->to < t->from ? i : t->height - 1 - i;
        move_range(t, row * t->width, (row + 1) * t->width);
    }
}

static void release_blocks(const struct transfer *t)
{
    allocation_release(t->to_block);
    allocation_release(t->from_block);
}

static void compute_task(struct task *task, struct fault *fault)
{
    (void)fault;
    move(&((struct transfer_task *)task)->transfer);
}

static void destroy_task(struct task *task)
{
    release_blocks(&((struct transfer_task *)task)->transfer);
    free(task);
}

static void describe_task(const void *task)
{
    const struct transfer *t = &((const struct transfer_task *)task)->transfer;
    const int64_t shape[] = {(int64_t)t->height, (int64_t)t->width};
    const int64_t to_strides[] = {(int64_t)t->to_pitch, 1};
    const int64_t from_strides[] = {(int64_t)t->from_pitch, 1};
    struct operand to = {t->from ? "dst" : "devPtr", t->to, U8, 2, shape, to_strides,
                         USE_WRITE | USE_ANYWHERE};
    struct operand from = {"src", t->from, U8, 2, shape, from_strides, USE_READ | USE_ANYWHERE};
    if (t->from)
        observe_copy(&to, &from);
    else
        observe_operand(&to);
}

static const struct task_type transfer_type = {
    .compute = compute_task, .destroy = destroy_task, .describe = describe_task};

/* ---- Checks ---- */

static aclError check_geometry(const struct transfer *t)
{
    if (t->width > t->to_pitch || t->width > t->from_pitch)
        return fail(ACL_ERROR_INVALID_PARAM, "width is %zu, but the pitches are %zu and %zu",
                    t->width, t->to_pitch, t->from_pitch);
    if (t->to_pitch > MAX_BLOCK_SIZE / t->height || t->from_pitch > MAX_BLOCK_SIZE / t->height)
        return fail(ACL_ERROR_INVALID_PARAM, "the sizes are beyond any block");
    return ACL_SUCCESS;
}

static aclError bind_copy(struct transfer *t, aclrtMemcpyKind kind)
{
    bool both = kind == ACL_MEMCPY_DEVICE_TO_DEVICE || kind >= ACL_MEMCPY_INNER_DEVICE_TO_DEVICE;
    bool to_device =
        both || kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE;
    bool from_device = both || kind == ACL_MEMCPY_DEVICE_TO_HOST;

    if (observed.check && kind != ACL_MEMCPY_DEFAULT) {
        observe_copy_side("dst", t->to, to_device);
        observe_copy_side("src", t->from, from_device);
    }

    aclError status = check_geometry(t);
    if (!status)
        status = allocation_bind("dst", t->to, extent(t, t->to_pitch), to_device, &t->to_block);
    if (!status)
        status =
            allocation_bind("src", t->from, extent(t, t->from_pitch), from_device, &t->from_block);
    return status;
}

/* ---- Running. `stream` points to the stream's handle, or is null for a blocking call. ---- */

static void run_now(struct transfer *t)
{
    /* A block shows that a device was set, and so that the pool exists. */
    bool seated = bytes_of(t) > CHUNK_BYTES && (t->to_block || t->from_block) && pool_take_seat();
    if (observed.any)
        compute_watched_now(&(struct transfer_task){{&transfer_type}, *t}.task);
    else
        move(t);
    if (seated)
        pool_leave_seat();
}

static struct transfer_task *new_task(const struct transfer *t, size_t staged_bytes)
{
    struct transfer_task *task = malloc(sizeof *task + staged_bytes);
    if (task) {
        task->task = (struct task){
            &transfer_type, .held_kib = (uint32_t)min_i64((int64_t)staged_bytes / KIB, INT32_MAX)};
        task->transfer = *t;
    }
    return task;
}

/* The program may reuse pageable memory as soon as the call returns. */
static struct transfer_task *new_staged_task(const struct transfer *t)
{
    struct transfer_task *task = new_task(t, bytes_of(t));
    if (task) {
        move(&(struct transfer){task->staged, t->from, t->width, t->from_pitch, t->width,
                                .height = t->height});
        task->transfer.from = task->staged;
        task->transfer.from_pitch = t->width;
    }
    return task;
}

static aclError enqueue(const struct transfer *t, aclrtStream stream)
{
    struct transfer_task *task = new_task(t, 0);
    if (task && t->from && !t->from_block) {
        if (stream_try_run(stream, &task->task))
            return ACL_SUCCESS;
        free(task);
        task = new_staged_task(t);
    }
    if (task)
        return stream_submit(stream, &task->task, bytes_of(t) <= TINY_BYTES);
    release_blocks(t);
    return fail_host_memory();
}

static aclError run(aclError bind_status, struct transfer *t, const aclrtStream *stream)
{
    if (!bind_status && stream)
        return enqueue(t, *stream);
    aclError status = bind_status ? bind_status : capture_allow_blocking_call();
    if (!status) {
        run_now(t);
        scheduler_lock();
        scheduler_poll();
        scheduler_unlock();
    }
    release_blocks(t);
    return status;
}

static aclError copy(struct transfer t, aclrtMemcpyKind kind, const aclrtStream *stream)
{
    if ((unsigned)kind > ACL_MEMCPY_INTER_DEVICE_TO_DEVICE)
        return fail(ACL_ERROR_INVALID_PARAM, "kind is %d, but must be 0 to 7", kind);
    aclError status = stream ? stream_check(*stream) : ACL_SUCCESS;
    if (status || t.width == 0 || t.height == 0)
        return status;
    return run(bind_copy(&t, kind), &t, stream);
}

static aclError copy_bytes(void *to, size_t room, const void *from, size_t count,
                           aclrtMemcpyKind kind, const aclrtStream *stream)
{
    if (count > room)
        return fail_misuse(RULE_OUT_OF_BOUNDS, to, ACL_ERROR_INVALID_PARAM,
                           "count is %zu, but destMax is %zu", count, room);
    return copy((struct transfer){to, from, count, count, count, .height = 1}, kind, stream);
}

static aclError fill(void *to, size_t room, int value, size_t count, const aclrtStream *stream)
{
    if (count > room)
        return fail_misuse(RULE_OUT_OF_BOUNDS, to, ACL_ERROR_INVALID_PARAM,
                           "count is %zu, but maxCount is %zu", count, room);
    if (count == 0)
        return stream ? stream_check(*stream) : ACL_SUCCESS;

    struct transfer t = {to, NULL, count, count, count, .height = 1, .value = value};
    aclError status = check_geometry(&t);
    return run(status ? status : allocation_bind("devPtr", to, count, true, &t.to_block), &t,
               stream);
}

/* The pointers tell where each side is, so the batch's attributes add nothing. */
static aclError copy_batch(void **to, const size_t *rooms, void **from, const size_t *sizes,
                           size_t count, size_t *failed, const aclrtStream *stream)
{
    if (failed)
        *failed = SIZE_MAX;
    if (!to || !rooms || !from || !sizes)
        return fail_null("one of dsts, destMaxs, srcs and sizes");
    for (size_t i = 0; i < count; i++) {
        aclError status =
            copy_bytes(to[i], rooms[i], from[i], sizes[i], ACL_MEMCPY_DEFAULT, stream);
        if (status && failed)
            *failed = i;
        if (status)
            return status;
    }
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind)
{
    aclError status = api_enter(__func__);
    return status ? status : copy_bytes(dst, destMax, src, count, kind, NULL);
}

aclError aclrtMemcpyAsync(void *dst, size_t destMax, const void *src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream)
{
    aclError status = api_enter(__func__);
    return status ? status : copy_bytes(dst, destMax, src, count, kind, &stream);
}

aclError aclrtMemcpy2d(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                       size_t height, aclrtMemcpyKind kind)
{
    aclError status = api_enter(__func__);
    struct transfer t = {dst, src, dpitch, spitch, width, .height = height};
    return status ? status : copy(t, kind, NULL);
}

aclError aclrtMemcpy2dAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                            size_t height, aclrtMemcpyKind kind, aclrtStream stream)
{
    aclError status = api_enter(__func__);
    struct transfer t = {dst, src, dpitch, spitch, width, .height = height};
    return status ? status : copy(t, kind, &stream);
}

aclError aclrtMemcpyBatch(void **dsts, size_t *destMaxs, void **srcs, size_t *sizes, size_t count,
                          aclrtMemcpyBatchAttr *attrs, size_t *attrIndexes, size_t attrCount,
                          size_t *failIndex)
{
    (void)attrs;
    (void)attrIndexes;
    (void)attrCount;
    aclError status = api_enter(__func__);
    return status ? status : copy_batch(dsts, destMaxs, srcs, sizes, count, failIndex, NULL);
}

aclError aclrtMemcpyBatchAsync(void **dsts, size_t *destMaxs, void **srcs, size_t *sizes,
                               size_t count, aclrtMemcpyBatchAttr *attrs, size_t *attrIndexes,
                               size_t attrCount, size_t *failIndex, aclrtStream stream)
{
    (void)attrs;
    (void)attrIndexes;
    (void)attrCount;
    aclError status = api_enter(__func__);
    return status ? status : copy_batch(dsts, destMaxs, srcs, sizes, count, failIndex, &stream);
}

aclError aclrtMemset(void *devPtr, size_t maxCount, int32_t value, size_t count)
{
    aclError status = api_enter(__func__);
    return status ? status : fill(devPtr, maxCount, value, count, NULL);
}

aclError aclrtMemsetAsync(void *devPtr, size_t maxCount, int32_t value, size_t count,
                          aclrtStream stream)
{
    aclError status = api_enter(__func__);
    return status ? status : fill(devPtr, maxCount, value, count, &stream);
}
