#include "observe/site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "observe/channel.h"

enum { OWN_FRAMES = 12, BUCKETS = 1 << 14 };

struct module {
    const char *path;
    uint64_t hash;
    struct module *next;
    char loaded_as[];
};

static int (*unwind)(void **addresses, int capacity);
static struct site *buckets[BUCKETS];
static struct module *modules;
static const struct site unknown_site = {.function = ""};

static _Thread_local struct {
    const char *function;
    const struct site *site;
} call;

void sites_start(bool with_stacks)
{
    if (!with_stacks)
        return;
    /* The first backtrace loads a library, which a signal handler had better not. */
    void *address;
    backtrace(&address, 1);
    /* libunwind remembers each frame's layout, which glibc's unwinder works out on every call.
     * But it takes a lock as a thread ends, later than ThreadSanitizer survives. */
    bool sanitized = dlsym(RTLD_DEFAULT, "__tsan_init") != NULL;
    void *library = sanitized ? NULL : dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwind = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!unwind)
        unwind = backtrace;
}

/* ---- From addresses to modules, while those are still loaded ---- */

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    while (*text)
        hash = hash_in(hash, (unsigned char)*text++);
    return hash;
}

static const struct module *module_named(const char *name)
{
    for (const struct module *it = modules; it; it = it->next)
        if (strcmp(it->loaded_as, name) == 0)
            return it;

    struct module *module = tools_allocate(sizeof *module + strlen(name) + 1);
    if (!module)
        return NULL;
    memcpy(module->loaded_as, name, strlen(name) + 1);
    const char *path = realpath(name[0] ? name : "/proc/self/exe", NULL);
    module->path = path ? path : module->loaded_as;
    module->hash = hash_text(basename(module->path));
    module->next = modules;
    return modules = module;
}

struct location {
    uintptr_t address;
    uintptr_t base;
    const char *name;
};

static int match_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct location *location = argument;
    for (const ElfW(Phdr) *it = info->dlpi_phdr; it < info->dlpi_phdr + info->dlpi_phnum; it++) {
        if (it->p_type == PT_LOAD &&
            location->address - info->dlpi_addr - it->p_vaddr < it->p_memsz) {
            location->base = info->dlpi_addr;
            location->name = info->dlpi_name;
            return 1;
        }
    }
    return 0;
}

static struct location locate(uintptr_t address)
{
    struct location location = {address};
    dl_iterate_phdr(match_module, &location);
    return location;
}

static void resolve(struct site *site, void *const *addresses, int count, bool trapped)
{
    uintptr_t own_base = locate((uintptr_t)buckets).base;
    int first = 0;
    while (first < count && locate((uintptr_t)addresses[first]).base != own_base)
        first++; /* a sanitizer's interceptor */
    while (first < count && locate((uintptr_t)addresses[first]).base == own_base)
        first++;
    first += trapped; /* the return from the handler */

    site->fingerprint = hash_text(site->function);
    for (int i = first; i < count && site->depth < MAX_FRAMES; i++) {
        bool is_return_address = !trapped || i > first;
        struct location location = locate((uintptr_t)addresses[i] - is_return_address);
        const struct module *module = location.name ? module_named(location.name) : NULL;
        if (!module)
            continue;
        uintptr_t offset = location.address - location.base;
        site->frames[site->depth++] = (struct frame){module->path, offset};
        site->fingerprint = hash_in(hash_in(site->fingerprint, module->hash), offset);
    }
}

/* ---- The table ---- */

static const struct site *capture(const char *function, bool trapped)
{
    void *addresses[OWN_FRAMES + MAX_FRAMES];
    int count = unwind ? (trapped ? backtrace : unwind)(addresses, COUNT_OF(addresses)) : 0;
    uint64_t key = hash_in(0, (uintptr_t)function);
    for (int i = 0; i < count; i++)
        key = hash_in(key, (uintptr_t)addresses[i]);

    tools_lock();
    struct site **bucket = &buckets[key % BUCKETS];
    struct site *site = *bucket;
    while (site && site->key != key)
        site = site->next;
    struct site *fresh = site ? NULL : tools_allocate(sizeof *fresh);
    if (fresh) {
        *fresh = (struct site){.function = function, .key = key, .next = *bucket};
        resolve(fresh, addresses, count, trapped);
        site = *bucket = fresh;
    }
    tools_unlock();
    return site ? site : &unknown_site;
}

void site_enter_call(const char *function)
{
    call.function = function;
    call.site = NULL;
}

const char *site_function(void) { return call.function ? call.function : ""; }

const struct site *site_of_call(void)
{
    if (!call.site)
        call.site = capture(site_function(), false);
    return call.site;
}

const struct site *site_of_trap(void) { return capture("", true); }

void record_site(const struct site *site)
{
    record_text(site->function);
    record_number((int64_t)site->fingerprint);
    record_number(site->depth);
    for (const struct frame *it = site->frames; it < site->frames + site->depth; it++) {
        record_text(it->module);
        record_number((int64_t)it->offset);
    }
}
