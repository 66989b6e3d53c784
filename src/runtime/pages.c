#include "runtime/pages.h"

#include <sys/mman.h>

char *pages_map(size_t bytes, size_t alignment, bool accessible)
{
    int protection = accessible ? PROT_READ | PROT_WRITE : PROT_NONE;
    char *padded = mmap(NULL, bytes + alignment, protection,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (padded == MAP_FAILED)
        return NULL;

    size_t lead = round_up((uintptr_t)padded, alignment) - (uintptr_t)padded;
    if (lead)
        munmap(padded, lead);
    munmap(padded + lead + bytes, alignment - lead);
    if (accessible)
        madvise(padded + lead, bytes, MADV_HUGEPAGE);
    return padded + lead;
}
