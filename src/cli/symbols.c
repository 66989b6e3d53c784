#include "cli/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

struct module {
    char *path;
    Dwfl_Module *handle; /* null if the file cannot be read */
    struct module *next;
};

static Dwfl_Module *open_module(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    static struct module *modules;
    for (const struct module *it = modules; it; it = it->next)
        if (strcmp(it->path, path) == 0)
            return it->handle;

    struct module *module = malloc(sizeof *module);
    char *copy = strdup(path);
    Dwfl *session = module && copy ? dwfl_begin(&callbacks) : NULL;
    if (!session) {
        free(module);
        free(copy);
        return NULL;
    }
    *module = (struct module){copy, dwfl_report_elf(session, path, path, -1, 0, true), modules};
    dwfl_report_end(session, NULL, NULL);
    modules = module;
    return module->handle;
}

/* A C++ name comes without its parameters, which can run to pages. */
static const char *readable(const char *name)
{
    static char *(*demangle)(const char *name, char *buffer, size_t *length, int *status);
    if (!name || strncmp(name, "_Z", 2) != 0)
        return name;
    if (!demangle) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
    }
    int status;
    char *text = demangle ? demangle(name, NULL, NULL, &status) : NULL;
    if (!text)
        return name;
    int depth = 0;
    for (char *it = strrchr(text, ')'); it && it > text; it--) {
        depth += (*it == ')') - (*it == '(');
        if (depth == 0) {
            *it = 0;
            break;
        }
    }
    return text;
}

/* Clang writes no index from addresses to units. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) == 1)
        return unit;
    unit = NULL;
    do
        unit = dwfl_module_nextcu(module, unit, bias);
    while (unit && dwarf_haspc(unit, address - *bias) != 1);
    return unit;
}

static const char *function_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? readable(name) : dwarf_diename(function);
}

static struct place call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct place){0};
    return (struct place){NULL, dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

static int add_inlined(Dwarf_Die *unit, Dwarf_Addr address, struct place *places, int capacity)
{
    /* The first call follows an inlined function to its definition, the second to its callers. */
    Dwarf_Die *innermost = NULL;
    Dwarf_Die *scopes = NULL;
    int depth = dwarf_getscopes(unit, address, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    int count = 1;
    for (int i = 0; i < depth && count < capacity; i++) {
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram) {
            places[count - 1].function = function_name(&scopes[i]);
            break;
        }
        if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine) {
            places[count - 1].function = function_name(&scopes[i]);
            places[count++] = call_of(unit, &scopes[i]);
        }
    }
    free(innermost);
    free(scopes);
    return count;
}

int foothill_find_places(const char *module, uint64_t address, struct place *places, int capacity)
{
    places[0] = (struct place){0};
    Dwfl_Module *handle = open_module(module);
    if (!handle)
        return 1;

    int count = 1;
    Dwarf_Addr bias;
    Dwarf_Die *unit = unit_at(handle, address, &bias);
    if (unit) {
        Dwarf_Line *line = dwarf_getsrc_die(unit, address - bias);
        if (line && dwarf_lineno(line, &places[0].line) == 0)
            places[0].file = dwarf_linesrc(line, NULL, NULL);
        count = add_inlined(unit, address - bias, places, capacity);
    }
    if (!places[count - 1].function)
        places[count - 1].function = readable(dwfl_module_addrname(handle, address));
    return count;
}
