/* Handles, devices and the runtime itself: who opened each, and what is left open at the exit. */
#include <stdlib.h>
#include <string.h>

#include "base/handle.h"
#include "base/settings.h"
#include "observe/checker.h"

enum { REMEMBERED_HANDLES = 1 << 12 };

struct resource {
    const void *handle; /* null if the slot is free */
    enum handle_kind kind;
    uint64_t serial;
    const struct site *made;
    const struct site *closed;
    struct range first_mapping;
};

struct opening {
    uint64_t serial; /* 0 while closed */
    const struct site *made;
};

struct leak {
    enum rule rule;
    const struct site *site;
    uint64_t serial;
    size_t bytes;
    size_t count;
};

static struct resource *open_handles; /* by slot */
static size_t slot_count;
static size_t slot_capacity;
/* By hash, each until another takes its place. Descriptors come and go too fast to share a table
 * with the others. */
static struct resource closed_handles[2][REMEMBERED_HANDLES];
static struct opening runtime;
static struct opening graph_mode;
static struct opening set_devices[MAX_DEVICES];

static uint64_t last_serial;
static uint64_t last_inherited;
static struct leak *leaks;
static size_t leak_count;
static size_t leak_capacity;

uint64_t next_serial(void) { return ++last_serial; }

void resources_after_fork(void) { last_inherited = last_serial; }

static enum rule leak_rule(enum handle_kind kind)
{
    switch (kind) {
    case HANDLE_CONTEXT: return RULE_LEAK_CONTEXT;
    case HANDLE_STREAM: return RULE_LEAK_STREAM;
    case HANDLE_EVENT: return RULE_LEAK_EVENT;
    case HANDLE_PHYSICAL_MEMORY: return RULE_LEAK_DEVICE_MEMORY;
    case HANDLE_TENSOR_DESC:
    case HANDLE_DATA_BUFFER:
    case HANDLE_ATTRIBUTES:
    case HANDLE_TENSOR:
    case HANDLE_SCALAR:
    case HANDLE_INT_ARRAY:
    case HANDLE_FLOAT_ARRAY:
    case HANDLE_BOOL_ARRAY: return RULE_LEAK_DESCRIPTOR;
    case HANDLE_TENSOR_LIST:
    case HANDLE_SCALAR_LIST: return RULE_LEAK_LIST;
    case HANDLE_EXECUTOR: return RULE_LEAK_EXECUTOR;
    default: return RULE_LEAK_HANDLE;
    }
}

/* ---- Handles ---- */

static bool is_short_lived(enum handle_kind kind)
{
    enum rule rule = leak_rule(kind);
    return rule == RULE_LEAK_DESCRIPTOR || rule == RULE_LEAK_LIST || rule == RULE_LEAK_EXECUTOR;
}

static struct resource *find_open(const void *handle)
{
    size_t slot = handle_slot(handle);
    return slot < slot_count && open_handles[slot].handle == handle ? &open_handles[slot] : NULL;
}

static struct resource *place_when_closed(enum handle_kind kind, const void *handle)
{
    size_t index = hash_in(0, (uintptr_t)handle) % REMEMBERED_HANDLES;
    return &closed_handles[is_short_lived(kind)][index];
}

static void on_open(enum handle_kind kind, const void *handle)
{
    const struct site *site = site_of_call();
    size_t slot = handle_slot(handle);
    tools_lock();
    while (slot >= slot_count &&
           make_room(&open_handles, slot_count, &slot_capacity, sizeof *open_handles))
        open_handles[slot_count++].handle = NULL;
    if (slot < slot_count)
        open_handles[slot] = (struct resource){handle, kind, next_serial(), site};
    tools_unlock();
}

static void on_close(enum handle_kind kind, const void *handle)
{
    /* A stack for each descriptor's end would nearly double the cost of the check. */
    const struct site *site = is_short_lived(kind) ? NULL : site_of_call();
    tools_lock();
    struct resource *resource = find_open(handle);
    if (resource) {
        resource->closed = site;
        *place_when_closed(kind, handle) = *resource;
        resource->handle = NULL;
    }
    tools_unlock();
}

static void on_stale(enum handle_kind kind, const void *handle)
{
    const struct site *site = site_of_call();
    bool releases = strstr(site->function, "Destroy") || strstr(site->function, "Free");
    struct finding finding = {releases ? RULE_DOUBLE_FREE : RULE_USE_AFTER_FREE, {{"in", site}}};
    tools_lock();
    const struct resource *resource = place_when_closed(kind, handle);
    if (resource->handle == handle) {
        finding.witnesses[1] = (struct witness){"destroyed by", resource->closed};
        finding.witnesses[2] = (struct witness){"made by", resource->made};
    }
    report(&finding, "%s is given a handle that was already %s", site->function,
           kind == HANDLE_EXECUTOR ? "launched or destroyed" : "destroyed");
    tools_unlock();
}

void resources_start(void)
{
    static const struct handle_watcher watcher = {on_open, on_close, on_stale};
    handle_watch(&watcher);
}

struct range note_mapping(const void *physical_handle, struct range mapping)
{
    struct resource *resource = find_open(physical_handle);
    if (!resource)
        return mapping;
    struct range first = resource->first_mapping;
    if (!first.begin)
        resource->first_mapping = mapping;
    return first;
}

/* ---- The runtime and its devices. One reset answers any number of aclrtSetDevice. ---- */

static void note_state(struct opening *opening, bool open)
{
    if (!observed.check)
        return;
    tools_lock();
    if (!open)
        opening->serial = 0;
    else if (opening->serial <= last_inherited)
        *opening = (struct opening){next_serial(), site_of_call()};
    tools_unlock();
}

void observe_initialised(bool initialised) { note_state(&runtime, initialised); }

void observe_graph_mode(bool initialised) { note_state(&graph_mode, initialised); }
void observe_device_set(int device, bool set) { note_state(&set_devices[device], set); }

/* ---- Leaks ---- */

void note_leak(enum rule rule, const struct site *site, uint64_t serial, size_t bytes)
{
    if (serial <= last_inherited)
        return;
    for (size_t i = 0; i < leak_count; i++) {
        if (leaks[i].rule == rule && leaks[i].site->fingerprint == site->fingerprint) {
            leaks[i].count++;
            leaks[i].bytes += bytes;
            return;
        }
    }
    if (make_room(&leaks, leak_count, &leak_capacity, sizeof *leaks))
        leaks[leak_count++] = (struct leak){rule, site, serial, bytes, 1};
}

static int by_age(const void *left, const void *right)
{
    const struct leak *a = left;
    const struct leak *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static void report_leak(const struct leak *leak)
{
    static const char *const nouns[] = {
        [RULE_LEAK_DEVICE_MEMORY] = "block", [RULE_LEAK_HOST_MEMORY] = "block",
        [RULE_LEAK_STREAM] = "stream",       [RULE_LEAK_EVENT] = "event",
        [RULE_LEAK_CONTEXT] = "context",     [RULE_LEAK_DESCRIPTOR] = "descriptor",
        [RULE_LEAK_LIST] = "list",           [RULE_LEAK_EXECUTOR] = "executor",
        [RULE_LEAK_HANDLE] = "handle",
    };
    const char *fate = leak->rule <= RULE_LEAK_HOST_MEMORY ? "freed" : "destroyed";
    if (leak->rule == RULE_LEAK_EXECUTOR)
        fate = "launched or destroyed";
    struct text size =
        leak->bytes ? text_of(" (%s)", text_of_bytes(leak->bytes).chars) : (struct text){""};
    report(&(struct finding){leak->rule, {{"made by", leak->site}}}, "%zu %s%s%s %s never %s",
           leak->count, nouns[leak->rule], leak->count == 1 ? "" : "s", size.chars,
           leak->count == 1 ? "was" : "were", fate);
}

/* A task group goes with its model, and the context that comes with a device with the reset. */
static bool is_programs(const struct resource *r)
{
    if (r->kind == HANDLE_CONTEXT)
        return strcmp(r->made->function, "aclrtCreateContext") == 0;
    return r->kind != HANDLE_TASK_GROUP;
}

void report_leaks(void)
{
    blocks_note_leaks();
    for (size_t slot = 0; slot < slot_count; slot++) {
        const struct resource *it = &open_handles[slot];
        if (it->handle && is_programs(it))
            note_leak(leak_rule(it->kind), it->made, it->serial, 0);
    }
    if (leak_count > 0)
        qsort(leaks, leak_count, sizeof *leaks, by_age);
    for (size_t i = 0; i < leak_count; i++)
        report_leak(&leaks[i]);

    for (int id = 0; id < MAX_DEVICES; id++)
        if (set_devices[id].serial > last_inherited)
            report(&(struct finding){RULE_MISSING_RESET, {{"set by", set_devices[id].made}}},
                   "device %d was set, but aclrtResetDevice was not called for it", id);
    if (runtime.serial > last_inherited)
        report(&(struct finding){RULE_MISSING_FINALIZE, {{"started by", runtime.made}}},
               "aclInit succeeded, but aclFinalize was not called");
    if (graph_mode.serial > last_inherited)
        report(&(struct finding){RULE_MISSING_FINALIZE, {{"started by", graph_mode.made}}},
               "GEInitialize succeeded, but GEFinalize was not called");
}
