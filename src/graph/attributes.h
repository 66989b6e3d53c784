/* The named attributes of a node or of a single-operator call. */
#pragma once

#include <stdalign.h>

#include "base/error.h"
#include "graph/foothill_graph.h"

struct attribute {
    foothill_attribute value;
    struct attribute *next;
    alignas(foothill_tensor_head) char data[];
};

struct attributes {
    struct attribute *first;
};

/* Replaces any attribute of that name by a copy, and returns its data, which the caller fills in if
 * the model has none. Null, with a message, if the host is out of memory. */
void *attributes_put(struct attributes *set, const foothill_attribute *model);
/* A null set is empty. */
const foothill_attribute *attributes_find(const struct attributes *set, const char *name);
bool attributes_copy(struct attributes *to, const struct attributes *from);
void attributes_clear(struct attributes *set);
