#include "graph/attributes.h"

#include <stdlib.h>
#include <string.h>

void *attributes_put(struct attributes *set, const foothill_attribute *model)
{
    size_t name_size = strlen(model->name) + 1;
    struct attribute *fresh = malloc(sizeof *fresh + model->bytes + name_size);
    if (!fresh) {
        fail_host_memory();
        return NULL;
    }
    fresh->value = *model;
    fresh->value.data = model->data ? memcpy(fresh->data, model->data, model->bytes) : fresh->data;
    fresh->value.name = memcpy(fresh->data + model->bytes, model->name, name_size);

    struct attribute **link = &set->first;
    while (*link && strcmp((*link)->value.name, model->name) != 0)
        link = &(*link)->next;
    fresh->next = *link ? (*link)->next : NULL;
    free(*link);
    *link = fresh;
    return fresh->data;
}

const foothill_attribute *attributes_find(const struct attributes *set, const char *name)
{
    for (const struct attribute *it = set ? set->first : NULL; it; it = it->next)
        if (strcmp(it->value.name, name) == 0)
            return &it->value;
    return NULL;
}

bool attributes_copy(struct attributes *to, const struct attributes *from)
{
    for (const struct attribute *it = from->first; it; it = it->next)
        if (!attributes_put(to, &it->value))
            return false;
    return true;
}

void attributes_clear(struct attributes *set)
{
    for (struct attribute *it = set->first, *next; it; it = next) {
        next = it->next;
        free(it);
    }
    set->first = NULL;
}
