/* The named attributes of a node or of a single-operator call. */
#pragma once

#include <stdalign.h>

#include "base/error.h"

/* What an attribute's data is made of. */
enum attribute_kind {
    ATTRIBUTE_BOOL,      /* int64_t */
    ATTRIBUTE_INT,       /* int64_t */
    ATTRIBUTE_TYPE,      /* int64_t, an aclDataType */
    ATTRIBUTE_FLOAT,     /* float */
    ATTRIBUTE_STRING,    /* strings with their terminators, end to end */
    ATTRIBUTE_INT_LISTS, /* int64_t: each list's length, then all the values */
};

struct attribute {
    struct attribute *next;
    const char *name;
    enum attribute_kind kind;
    bool is_list;
    int64_t count;
    size_t bytes;
    alignas(CACHE_LINE / 4) char data[];
};

struct attributes {
    struct attribute *first;
};

/* Replaces any attribute of that name by one whose data the caller fills in. Null, with a message,
 * if the host is out of memory. */
struct attribute *attributes_put(struct attributes *set, const char *name, enum attribute_kind kind,
                                 bool is_list, int64_t count, size_t bytes);
const struct attribute *attributes_find(const struct attributes *set, const char *name);
void attributes_clear(struct attributes *set);
