/* Reserved address ranges, physical memory, and mappings between the two.
 *
 * Physical memory is a range of one sparse in-memory file, so it keeps its contents between
 * mappings and needs no descriptor of its own. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "acl/acl_rt.h"
#include "base/handle.h"
#include "base/sync.h"
#include "observe/observe.h"
#include "runtime/allocation.h"
#include "runtime/api.h"
#include "runtime/device.h"
#include "runtime/pages.h"

enum { GRANULARITY = HUGE_PAGE };

struct physical {
    off_t file_offset;
    size_t size;
    int device;
    int users;      /* the handle and the live mappings: while any, it counts against the device */
    int references; /* those and the retired mappings: while any, it keeps its pages */
};

/* An unmapped range that queued work may still touch is retired: closed to new work, but kept. */
struct mapping {
    size_t begin;
    size_t end;
    struct physical *physical;
    bool retired;
    struct mapping *next; /* in order of address */
};

struct reservation {
    struct allocation allocation;
    struct mapping *mappings;
};

/* Guards everything here. Taken after the scheduler's lock, never before it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static off_t file_size;

static void drop_user(struct physical *physical)
{
    if (--physical->users == 0)
        device_refund(physical->device, physical->size);
}

static void drop_reference(struct physical *physical)
{
    if (--physical->references > 0)
        return;
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, physical->file_offset,
              (off_t)physical->size);
    free(physical);
}

static void retire(struct mapping *mapping)
{
    if (!mapping->retired)
        drop_user(mapping->physical);
    mapping->retired = true;
}

/* Removes the retired mappings that meet a range of the reservation. */
static void sweep(struct reservation *reservation, size_t begin, size_t end)
{
    for (struct mapping **link = &reservation->mappings; *link;) {
        struct mapping *mapping = *link;
        if (!mapping->retired || mapping->end <= begin || mapping->begin >= end) {
            link = &mapping->next;
            continue;
        }
        (void)mmap(reservation->allocation.storage + mapping->begin, mapping->end - mapping->begin,
                   PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        drop_reference(mapping->physical);
        *link = mapping->next;
        free(mapping);
    }
}

static void sweep_if_unused(struct reservation *reservation)
{
    enum { TABLE_AND_CALLER = 2 };
    if (reservation->allocation.references <= TABLE_AND_CALLER)
        sweep(reservation, 0, SIZE_MAX);
}

static bool is_backed(struct allocation *allocation, size_t offset, size_t bytes)
{
    size_t covered = offset;
    lock(&mutex);
    const struct mapping *mapping = ((struct reservation *)allocation)->mappings;
    for (; mapping && mapping->begin <= covered && covered < offset + bytes;
         mapping = mapping->next)
        if (!mapping->retired && mapping->end > covered)
            covered = mapping->end;
    unlock(&mutex);
    return covered >= offset + bytes;
}

static void destroy_reservation(struct allocation *allocation)
{
    struct reservation *reservation = (struct reservation *)allocation;
    lock(&mutex);
    for (struct mapping *mapping = reservation->mappings; mapping; mapping = mapping->next)
        retire(mapping);
    sweep(reservation, 0, SIZE_MAX);
    unlock(&mutex);
    munmap(allocation->storage, allocation->size);
    free(reservation);
}

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp *prop,
                                          aclrtMemGranularityOptions option, size_t *granularity)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;
    if (!prop || !granularity)
        return fail_null(prop ? "granularity" : "prop");
    if ((unsigned)option > ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return fail(ACL_ERROR_INVALID_PARAM, "option is %d, but must be 0 or 1", option);
    *granularity = GRANULARITY;
    return ACL_SUCCESS;
}

aclError aclrtReserveMemAddress(void **virPtr, size_t size, size_t alignment, void *hint,
                                uint64_t flags)
{
    (void)hint;
    (void)flags; /* the page size */
    int device = 0;
    aclError status = api_enter(__func__);
    if (!status)
        status = virPtr ? device_current(&device) : fail_null("virPtr");
    if (status)
        return status;
    if (size == 0 || size > MAX_BLOCK_SIZE)
        return fail(ACL_ERROR_INVALID_PARAM, "size is %zu", size);
    if ((alignment & (alignment - 1)) != 0 || alignment > MAX_BLOCK_SIZE)
        return fail(ACL_ERROR_INVALID_PARAM, "alignment is %zu, but must be 0 or a power of two",
                    alignment);

    size = round_up(size, GRANULARITY);
    struct reservation *reservation = calloc(1, sizeof *reservation);
    char *start = reservation
                      ? pages_map(size, alignment > GRANULARITY ? alignment : GRANULARITY, false)
                      : NULL;
    if (!start) {
        free(reservation);
        return fail(ACL_ERROR_RT_MEMORY_ALLOCATION,
                    "Failed to allocate %s of addresses: the host is out of them, or of memory",
                    text_of_bytes(size).chars);
    }
    reservation->allocation = (struct allocation){.storage = start,
                                                  .size = size,
                                                  .kind = ALLOCATION_RESERVED,
                                                  .device = device,
                                                  .destroy = destroy_reservation,
                                                  .is_backed = is_backed};
    status = allocation_insert(&reservation->allocation);
    *virPtr = status ? NULL : reservation->allocation.start;
    return status;
}

aclError aclrtReleaseMemAddress(void *virPtr)
{
    struct allocation *allocation = NULL;
    aclError status = api_enter(__func__);
    if (!status)
        status = allocation_remove("virPtr", virPtr, ALLOCATION_RESERVED, &allocation);
    if (!status)
        allocation_release(allocation);
    return status;
}

static void *open_physical(int device, size_t size)
{
    if (file < 0)
        file = memfd_create("foothill", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, file_size + (off_t)size) != 0)
        return NULL;

    struct physical *physical = malloc(sizeof *physical);
    void *handle = physical ? handle_open(HANDLE_PHYSICAL_MEMORY, physical) : NULL;
    if (!handle) {
        free(physical);
        return NULL;
    }
    *physical = (struct physical){file_size, size, device, .users = 1, .references = 1};
    file_size += (off_t)size;
    return handle;
}

aclError aclrtMallocPhysical(aclrtDrvMemHandle *handle, size_t size,
                             const aclrtPhysicalMemProp *prop, uint64_t flags)
{
    (void)flags;
    aclError status = api_enter(__func__);
    if (status)
        return status;
    if (!handle || !prop)
        return fail_null(handle ? "prop" : "handle");
    if (size == 0)
        return fail(ACL_ERROR_INVALID_PARAM, "size is 0");
    if (prop->location.type != ACL_MEM_LOCATION_TYPE_DEVICE)
        return fail(ACL_ERROR_INVALID_PARAM, "prop->location.type is %d, but must be a device (1)",
                    prop->location.type);

    int device = (int)prop->location.id;
    size = size > MAX_BLOCK_SIZE ? size : round_up(size, GRANULARITY);
    status = device_check_id("prop->location.id", prop->location.id);
    if (!status)
        status = device_charge(device, size);
    if (status)
        return status;

    lock(&mutex);
    *handle = open_physical(device, size);
    unlock(&mutex);
    if (*handle)
        return ACL_SUCCESS;
    device_refund(device, size);
    return fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "Failed to allocate %s: the host is out of memory",
                text_of_bytes(size).chars);
}

aclError aclrtFreePhysical(aclrtDrvMemHandle handle)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;

    lock(&mutex);
    struct physical *physical = handle_close(HANDLE_PHYSICAL_MEMORY, handle);
    if (physical) {
        drop_user(physical);
        drop_reference(physical);
    } else {
        status = fail_handle(ACL_ERROR_RT_INVALID_HANDLE, "handle", HANDLE_PHYSICAL_MEMORY, handle);
    }
    unlock(&mutex);
    return status;
}

/* api_enter, then a reference to the reservation around an address. */
static aclError reservation_enter(const char *function, void *address, struct reservation **found)
{
    aclError status = api_enter(function);
    struct allocation *allocation = status ? NULL : allocation_acquire(address);
    *found = (struct reservation *)allocation;
    if (status || (allocation && allocation->kind == ALLOCATION_RESERVED))
        return status;
    allocation_release(allocation);
    return fail(ACL_ERROR_RT_PARAM_INVALID,
                "virPtr (%p) is not in a range from aclrtReserveMemAddress", address);
}

static bool meets_mapping(const struct reservation *reservation, size_t begin, size_t end,
                          bool retired)
{
    for (const struct mapping *it = reservation->mappings; it && it->begin < end; it = it->next)
        if (it->end > begin && it->retired == retired)
            return true;
    return false;
}

static aclError map(struct reservation *reservation, size_t begin, size_t size, size_t offset,
                    aclrtDrvMemHandle handle)
{
    struct physical *physical = handle_get(HANDLE_PHYSICAL_MEMORY, handle);
    if (!physical)
        return fail_handle(ACL_ERROR_RT_INVALID_HANDLE, "handle", HANDLE_PHYSICAL_MEMORY, handle);
    if (begin % GRANULARITY || offset % GRANULARITY)
        return fail(ACL_ERROR_RT_ADDR_UNALIGNED, "virPtr and offset must be multiples of %d",
                    GRANULARITY);
    if (size == 0 || offset > physical->size || size > physical->size - offset)
        return fail(ACL_ERROR_RT_PARAM_INVALID,
                    "size is %zu at offset %zu, but handle has %zu bytes", size, offset,
                    physical->size);

    size_t end = begin + round_up(size, GRANULARITY);
    if (end > reservation->allocation.size)
        return fail(ACL_ERROR_RT_PARAM_INVALID,
                    "bytes %zu to %zu leave a reserved range of %zu bytes", begin, end,
                    reservation->allocation.size);
    if (meets_mapping(reservation, begin, end, false))
        return fail(ACL_ERROR_RT_PARAM_INVALID, "bytes %zu to %zu of the range are already mapped",
                    begin, end);

    sweep(reservation, begin, end);
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping ||
        mmap(reservation->allocation.storage + begin, end - begin, PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_SHARED, file, physical->file_offset + (off_t)offset) == MAP_FAILED) {
        free(mapping);
        return fail_host_memory();
    }

    struct mapping **link = &reservation->mappings;
    while (*link && (*link)->begin < begin)
        link = &(*link)->next;
    *mapping = (struct mapping){begin, end, physical, .next = *link};
    *link = mapping;
    physical->users++;
    physical->references++;
    if (observed.check)
        observe_mapping(reservation->allocation.start + begin, end - begin, handle);
    return ACL_SUCCESS;
}

/* Work that was queued for the old memory at these addresses must not land in the new. */
static aclError await_users_of_retired(struct reservation *reservation, size_t begin, size_t size)
{
    lock(&mutex);
    sweep_if_unused(reservation);
    bool in_use = meets_mapping(reservation, begin, begin + size, true);
    unlock(&mutex);
    return in_use ? device_drain_all() : ACL_SUCCESS;
}

aclError aclrtMapMem(void *virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle,
                     uint64_t flags)
{
    (void)flags;
    struct reservation *reservation;
    aclError status = reservation_enter(__func__, virPtr, &reservation);
    if (status)
        return status;

    size_t begin = (size_t)((char *)virPtr - reservation->allocation.start);
    status = await_users_of_retired(reservation, begin, size);
    if (!status) {
        lock(&mutex);
        status = map(reservation, begin, size, offset, handle);
        unlock(&mutex);
    }
    allocation_release(&reservation->allocation);
    return status;
}

aclError aclrtUnmapMem(void *virPtr)
{
    struct reservation *reservation;
    aclError status = reservation_enter(__func__, virPtr, &reservation);
    if (status)
        return status;

    lock(&mutex);
    struct mapping *mapping = reservation->mappings;
    while (mapping && reservation->allocation.start + mapping->begin != virPtr)
        mapping = mapping->next;
    if (mapping && !mapping->retired)
        retire(mapping);
    else
        status = fail(ACL_ERROR_RT_PARAM_INVALID, "no mapping starts at virPtr (%p)", virPtr);
    sweep_if_unused(reservation);
    unlock(&mutex);
    allocation_release(&reservation->allocation);
    return status;
}
