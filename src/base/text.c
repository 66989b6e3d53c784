#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct text text_of(const char *format, ...)
{
    struct text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.chars, sizeof text.chars, format, arguments);
    va_end(arguments);
    return text;
}

void text_append(struct text *text, const char *format, ...)
{
    size_t used = strlen(text->chars);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->chars + used, sizeof text->chars - used, format, arguments);
    va_end(arguments);
}

void text_append_item(struct text *text, const char *item)
{
    text_append(text, "%s%s", text->chars[0] ? ", " : "", item);
}

struct text text_of_ints(const int64_t *values, int64_t count)
{
    struct text text = {"["};
    for (int64_t i = 0; i < count; i++)
        text_append(&text, "%s%" PRId64, i ? ", " : "", values[i]);
    text_append(&text, "]");
    return text;
}

struct text text_of_bytes(size_t bytes)
{
    if (bytes == 0 || bytes % MIB != 0)
        return text_of("%zu bytes", bytes);
    size_t mebibytes = bytes / MIB;
    return mebibytes % 1024 ? text_of("%zu MiB", mebibytes) : text_of("%zu GiB", mebibytes / 1024);
}
