#include "observe/injection.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"

enum { MAX_INJECTIONS = 16, MAX_ENTRY_LENGTH = 128 };

static struct injection {
    const char *function;
    int64_t failing_call;
    _Atomic int64_t calls;
} injections[MAX_INJECTIONS];
static int injection_count;

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

const char *find_fallible(const char *name)
{
    const char *const *found = bsearch(name, fallible_functions, fallible_function_count,
                                       sizeof *fallible_functions, compare_name);
    return found ? *found : NULL;
}

static bool add_injection(char *entry)
{
    if (injection_count == MAX_INJECTIONS)
        return false;
    struct injection *injection = &injections[injection_count];
    injection->function = find_fallible(strsep(&entry, ":"));
    if (!injection->function || !entry ||
        !parse_integer(entry, 1, INT64_MAX, &injection->failing_call))
        return false;
    injection_count++;
    return true;
}

bool injection_load(void)
{
    const char *text = setting_text("FOOTHILL_FAIL");
    if (!text)
        return false;

    char list[MAX_INJECTIONS * MAX_ENTRY_LENGTH];
    bool understood = snprintf(list, sizeof list, "%s", text) < (int)sizeof list;
    for (char *rest = list; rest && understood;)
        understood = add_injection(strsep(&rest, ","));
    if (!understood)
        setting_refuse("FOOTHILL_FAIL",
                       "FUNCTION:N, such as aclrtSetDevice:1, with a function that can fail and N "
                       "from 1; up to 16 of them may be joined with commas");
    return understood;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

aclError injection_status(const char *function)
{
    if (starts_with(function, "aclrtMalloc"))
        return ACL_ERROR_RT_MEMORY_ALLOCATION;
    if (starts_with(function, "aclrtCreateStream"))
        return ACL_ERROR_RT_NO_STREAM_RESOURCE;
    if (starts_with(function, "aclrtCreateEvent"))
        return ACL_ERROR_RT_NO_EVENT_RESOURCE;
    if (starts_with(function, "aclrt"))
        return ACL_ERROR_RT_INTERNAL_ERROR;
    return starts_with(function, "aclnn") ? ACLNN_ERR_INNER : ACL_ERROR_INTERNAL_ERROR;
}

aclError injection_check(const char *function)
{
    int64_t failing_call = 0;
    for (struct injection *it = injections; it < injections + injection_count; it++)
        if (strcmp(it->function, function) == 0 && ++it->calls == it->failing_call)
            failing_call = it->failing_call;
    if (!failing_call)
        return ACL_SUCCESS;
    return fail(injection_status(function), "call %ld fails because FOOTHILL_FAIL asks for it",
                failing_call);
}
