#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "graph/program.h"

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct variable *)a)->name, ((const struct variable *)b)->name);
}

static void variable_free(void *object)
{
    struct variable *variable = object;
    datum_release(&variable->value);
    free(variable->name);
    free(variable);
}

struct variable *variables_find(struct variables *variables, const char *name, bool make)
{
    struct variable **found = tfind(&(struct variable){(char *)name}, &variables->tree, by_name);
    if (found || !make)
        return found ? *found : NULL;
    struct variable *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    fresh->name = strdup(name);
    if (fresh->name && tsearch(fresh, &variables->tree, by_name))
        return fresh;
    variable_free(fresh);
    return NULL;
}

void variables_free(struct variables *variables)
{
    tdestroy(variables->tree, variable_free);
    variables->tree = NULL;
}
