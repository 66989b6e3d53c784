#include "base/handle.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/sync.h"

/* From the top: a tag that no user-space address has, the kind, the generation, the slot. */
enum { SLOT_BITS = 26, GENERATION_BITS = 30, KIND_SHIFT = SLOT_BITS + GENERATION_BITS, TAG = 0xC0 };
enum { PAGE_SLOTS = 1 << 12, PAGES = (1 << SLOT_BITS) / PAGE_SLOTS };

struct slot {
    _Atomic uintptr_t handle; /* 0 while free */
    void *_Atomic object;
    uint32_t generation;
    uint32_t next_free;
};

/* Pages are never freed or moved, which lets handle_get go without the lock. */
static struct slot *_Atomic pages[PAGES];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint32_t slots_made;
static uint32_t first_free; /* equal to slots_made when there is none */
static const struct handle_watcher *watcher;

static void before_fork(void) { lock(&mutex); }
static void after_fork(void) { unlock(&mutex); }

void handle_survive_forks(void) { pthread_atfork(before_fork, after_fork, after_fork); }

void handle_watch(const struct handle_watcher *new_watcher) { watcher = new_watcher; }

uint32_t handle_slot(const void *handle) { return (uintptr_t)handle & ((1U << SLOT_BITS) - 1); }

static int kind_of(const void *handle) { return (int)((uintptr_t)handle >> KIND_SHIFT) - TAG; }

static struct slot *slot_at(uint32_t index)
{
    struct slot *page = atomic_load_explicit(&pages[index / PAGE_SLOTS], memory_order_acquire);
    return page ? &page[index % PAGE_SLOTS] : NULL;
}

static bool add_page(void)
{
    struct slot *page = slots_made < 1U << SLOT_BITS ? calloc(PAGE_SLOTS, sizeof *page) : NULL;
    if (!page)
        return false;
    for (uint32_t i = 0; i < PAGE_SLOTS; i++)
        page[i].next_free = slots_made + i + 1;
    atomic_store_explicit(&pages[slots_made / PAGE_SLOTS], page, memory_order_release);
    slots_made += PAGE_SLOTS;
    return true;
}

void *handle_open(enum handle_kind kind, void *object)
{
    uintptr_t handle = 0;
    lock(&mutex);
    if (first_free < slots_made || add_page()) {
        struct slot *slot = slot_at(first_free);
        slot->generation = (slot->generation + 1) & ((1U << GENERATION_BITS) - 1);
        handle = (uintptr_t)(TAG + kind) << KIND_SHIFT | (uintptr_t)slot->generation << SLOT_BITS |
                 first_free;
        first_free = slot->next_free;
        atomic_store_explicit(&slot->object, object, memory_order_release);
        atomic_store_explicit(&slot->handle, handle, memory_order_release);
        if (watcher)
            watcher->opened(kind, (void *)handle);
    }
    unlock(&mutex);
    return (void *)handle;
}

void *handle_get(enum handle_kind kind, const void *handle)
{
    struct slot *slot = kind_of(handle) == (int)kind ? slot_at(handle_slot(handle)) : NULL;
    if (!slot)
        return NULL;
    /* The object first: if the slot is reused meanwhile, the comparison then fails. */
    void *object = atomic_load_explicit(&slot->object, memory_order_acquire);
    bool open = atomic_load_explicit(&slot->handle, memory_order_acquire) == (uintptr_t)handle;
    return open ? object : NULL;
}

void *handle_close(enum handle_kind kind, const void *handle)
{
    lock(&mutex);
    void *object = handle_get(kind, handle);
    if (object) {
        struct slot *slot = slot_at(handle_slot(handle));
        atomic_store_explicit(&slot->handle, 0, memory_order_release);
        atomic_store_explicit(&slot->object, NULL, memory_order_release);
        slot->next_free = first_free;
        first_free = handle_slot(handle);
        if (watcher)
            watcher->closed(kind, handle);
    }
    unlock(&mutex);
    return object;
}

void handle_replace(const void *handle, void *object)
{
    lock(&mutex);
    atomic_store_explicit(&slot_at(handle_slot(handle))->object, object, memory_order_release);
    unlock(&mutex);
}

void handle_visit(enum handle_kind kind, const void *handle,
                  void (*visit)(void *object, const void *context), const void *context)
{
    lock(&mutex);
    void *object = handle_get(kind, handle);
    if (object)
        visit(object, context);
    unlock(&mutex);
}

const char *handle_problem(enum handle_kind kind, const void *handle)
{
    if (!handle)
        return "is null";
    if (kind_of(handle) == (int)kind && watcher)
        watcher->stale(kind, handle);
    if (kind_of(handle) == (int)kind)
        return kind == HANDLE_EXECUTOR ? "was already launched or destroyed"
                                       : "was already destroyed";
    if (kind_of(handle) > 0 && kind_of(handle) < HANDLE_KIND_END)
        return "is a handle of another kind";
    return "is not a handle that this library made";
}
