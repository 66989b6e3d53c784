#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static enum log_level threshold = LOG_ERROR;

void log_set_level(enum log_level level) { threshold = level; }

bool log_enabled(enum log_level level) { return level >= threshold; }

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const names[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    if (!log_enabled(level))
        return;

    char message[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "[%s] foothill: %s\n", names[level], message);
}
