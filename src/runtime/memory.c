/* Device and pinned memory. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "acl/acl_rt.h"
#include "runtime/allocation.h"
#include "runtime/api.h"
#include "runtime/device.h"
#include "runtime/pages.h"

enum { BLOCK_ALIGNMENT = 512 }; /* torch_npu cuts its blocks at multiples of this */

static bool on_huge_pages(size_t size) { return size >= HUGE_PAGE / 2; }

static void destroy_block(struct allocation *block)
{
    if (on_huge_pages(block->size))
        munmap(block->storage, round_up(block->size, HUGE_PAGE));
    else
        free(block->storage);
    free(block);
}

static aclError new_block(void **address, size_t size, enum allocation_kind kind, int device)
{
    struct allocation *block = size <= MAX_BLOCK_SIZE ? calloc(1, sizeof *block) : NULL;
    void *start = NULL;
    if (block && on_huge_pages(size))
        start = pages_map(round_up(size, HUGE_PAGE), HUGE_PAGE, true);
    else if (block && posix_memalign(&start, BLOCK_ALIGNMENT, size) != 0)
        start = NULL;
    if (!start) {
        free(block);
        return fail(ACL_ERROR_RT_MEMORY_ALLOCATION,
                    "Failed to allocate %s: the host is out of memory", text_of_bytes(size).chars);
    }

    /* A forked child cannot use the block, and sharing it would split the parent's huge pages. */
    if (kind == ALLOCATION_DEVICE && on_huge_pages(size))
        madvise(start, round_up(size, HUGE_PAGE), MADV_DONTFORK);

    *block = (struct allocation){
        .storage = start, .size = size, .kind = kind, .device = device, .destroy = destroy_block};
    aclError status = allocation_insert(block);
    if (!status)
        *address = block->start;
    return status;
}

static aclError allocate(const char *function, void **address, size_t size,
                         enum allocation_kind kind)
{
    aclError status = api_enter(function);
    if (status)
        return status;
    if (!address)
        return fail_null(kind == ALLOCATION_DEVICE ? "devPtr" : "hostPtr");
    *address = NULL;
    if (size == 0)
        return fail(ACL_ERROR_INVALID_PARAM, "size is 0");

    int device;
    size_t charge = kind == ALLOCATION_DEVICE ? size : 0;
    status = device_current(&device);
    if (!status)
        status = device_charge(device, charge);
    if (status)
        return status;

    status = new_block(address, size, kind, device);
    if (status)
        device_refund(device, charge);
    return status;
}

/* The memory goes when queued work is done with it; the device's account is credited at once. */
static aclError release(const char *function, void *address, enum allocation_kind kind)
{
    struct allocation *block = NULL;
    aclError status = api_enter(function);
    if (!status)
        status = allocation_remove(kind == ALLOCATION_DEVICE ? "devPtr" : "hostPtr", address, kind,
                                   &block);
    if (status)
        return status;

    if (kind == ALLOCATION_DEVICE)
        device_refund(block->device, block->size);
    /* Registered memory is the program's, which is free to release it next. */
    if (kind == ALLOCATION_REGISTERED && block->references > 1)
        status = device_drain_all();
    allocation_release(block);
    return status;
}

/* Policies and attributes choose among page sizes and banks that the host does not tell apart. */
aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy)
{
    (void)policy;
    return allocate(__func__, devPtr, size, ALLOCATION_DEVICE);
}

aclError aclrtMallocAlign32(void **devPtr, size_t size, aclrtMemMallocPolicy policy)
{
    (void)policy;
    return allocate(__func__, devPtr, size, ALLOCATION_DEVICE);
}

aclError aclrtMallocHost(void **hostPtr, size_t size)
{
    return allocate(__func__, hostPtr, size, ALLOCATION_PINNED);
}

aclError aclrtMallocHostWithCfg(void **hostPtr, uint64_t size, aclrtMallocConfig *config)
{
    (void)config;
    return allocate(__func__, hostPtr, size, ALLOCATION_PINNED);
}

aclError aclrtFree(void *devPtr) { return release(__func__, devPtr, ALLOCATION_DEVICE); }

aclError aclrtFreeHost(void *hostPtr) { return release(__func__, hostPtr, ALLOCATION_PINNED); }

aclError aclrtGetMemInfo(aclrtMemAttr attribute, size_t *free, size_t *total)
{
    int device = 0;
    aclError status = api_enter(__func__);
    if (!status)
        status = device_current(&device);
    if (status)
        return status;
    if (!free || !total)
        return fail_null(free ? "total" : "free");
    if ((unsigned)attribute > ACL_HBM_MEM_P2P_HUGE1G)
        return fail(ACL_ERROR_INVALID_PARAM, "attribute is %d, but must be 0 to 11", attribute);

    *total = settings.device_memory;
    *free = settings.device_memory - devices[device].memory_used;
    return ACL_SUCCESS;
}

static void destroy_registration(struct allocation *registration) { free(registration); }

static aclError register_host(const char *function, void *start, size_t size, void **device_address)
{
    int device = 0;
    aclError status = api_enter(function);
    if (!status)
        status = device_current(&device);
    if (status)
        return status;
    if (!start || !device_address)
        return fail_null(start ? "devPtr" : "hostPtr");
    if (size == 0 || size > MAX_BLOCK_SIZE)
        return fail(ACL_ERROR_INVALID_PARAM, "size is %zu", size);

    struct allocation *registration = malloc(sizeof *registration);
    if (!registration)
        return fail_host_memory();
    *registration = (struct allocation){.storage = start,
                                        .size = size,
                                        .kind = ALLOCATION_REGISTERED,
                                        .device = device,
                                        .destroy = destroy_registration};
    *device_address = start;
    return allocation_insert(registration);
}

aclError aclrtHostRegister(void *hostPtr, uint64_t size, aclrtHostRegisterType type, void **devPtr)
{
    (void)type;
    return register_host(__func__, hostPtr, size, devPtr);
}

aclError aclrtHostRegisterV2(void *hostPtr, uint64_t size, uint32_t flags)
{
    (void)flags;
    void *device_address;
    return register_host(__func__, hostPtr, size, &device_address);
}

aclError aclrtHostUnregister(void *hostPtr)
{
    return release(__func__, hostPtr, ALLOCATION_REGISTERED);
}

aclError aclrtPointerGetAttributes(const void *ptr, aclrtPtrAttributes *attributes)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;
    if (!attributes)
        return fail_null("attributes");

    *attributes = (aclrtPtrAttributes){.location.type = ACL_MEM_LOCATION_TYPE_UNREGISTERED,
                                       .pageSize = (uint32_t)sysconf(_SC_PAGESIZE)};
    struct allocation *block = allocation_acquire(ptr);
    if (block && allocation_is_host(block))
        attributes->location.type = ACL_MEM_LOCATION_TYPE_HOST;
    else if (block)
        attributes->location =
            (aclrtMemLocation){(uint32_t)block->device, ACL_MEM_LOCATION_TYPE_DEVICE};
    allocation_release(block);
    return ACL_SUCCESS;
}
