#include "graph/attributes.h"

#include <stdlib.h>
#include <string.h>

struct attribute *attributes_put(struct attributes *set, const char *name, enum attribute_kind kind,
                                 bool is_list, int64_t count, size_t bytes)
{
    size_t name_size = strlen(name) + 1;
    struct attribute *fresh = malloc(sizeof *fresh + bytes + name_size);
    if (!fresh) {
        fail_host_memory();
        return NULL;
    }
    *fresh = (struct attribute){.kind = kind, .is_list = is_list, .count = count, .bytes = bytes};
    fresh->name = memcpy(fresh->data + bytes, name, name_size);

    struct attribute **link = &set->first;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    fresh->next = *link ? (*link)->next : NULL;
    free(*link);
    *link = fresh;
    return fresh;
}

const struct attribute *attributes_find(const struct attributes *set, const char *name)
{
    const struct attribute *it = set ? set->first : NULL;
    while (it && strcmp(it->name, name) != 0)
        it = it->next;
    return it;
}

void attributes_clear(struct attributes *set)
{
    for (struct attribute *it = set->first, *next; it; it = next) {
        next = it->next;
        free(it);
    }
    set->first = NULL;
}
