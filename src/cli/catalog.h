/* What the operator tables say, as text. tools/generate/catalog.py writes the data. */
#pragma once

#include "cli/trial.h"

struct catalog_entry {
    const char *name;
    const char *family;
    const char *summary;
    const char *reference;      /* Markdown that ends in a list, which lacks dtypes and chips */
    const char *const *example; /* a program's paragraphs, ending in null */
    const aclDataType *example_dtypes; /* ending in ACL_DT_UNDEFINED */
    struct example_call call;
};

/* In order of family, then name. */
extern const struct catalog_entry catalog[];
extern const size_t catalog_size;
/* Markdown: what holds for every operator. Like an entry, it lacks the chips. */
extern const char catalog_conventions[];

/* Ignores case, underscores, "aclnn" and "GetWorkspaceSize". Null for an unknown name. */
const struct catalog_entry *catalog_find(const char *name);
/* Writes the entries whose names are most like this one, best first, and returns how many. */
int catalog_suggest(const struct catalog_entry **found, int capacity, const char *name);
