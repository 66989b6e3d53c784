#include "cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "observe/injection.h"

void die(int status, const char *format, ...)
{
    fprintf(stderr, "%s: ", program_invocation_short_name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(status);
}

void die_of_option(int result, char **argv)
{
    if (result == ':')
        die(EXIT_USAGE, "%s needs a value", argv[optind - 1]);
    /* Within a group of letters, optind has not moved on yet. */
    bool is_letter = optopt && strncmp(argv[optind - 1], "--", 2) != 0;
    struct text option = is_letter ? text_of("-%c", optopt) : text_of("%s", argv[optind - 1]);
    die(EXIT_USAGE, "%s is not an option of %s; see foothill %s --help", option.chars, argv[0],
        argv[0]);
}

int finish_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
    return EXIT_SUCCESS;
}

void *checked(void *allocation)
{
    if (!allocation)
        die(EXIT_FAILURE, "out of memory");
    return allocation;
}

void *with_room(void *items, size_t count, size_t item_size)
{
    bool is_full = (count & (count - 1)) == 0;
    return is_full ? checked(reallocarray(items, count ? 2 * count : 1, item_size)) : items;
}

FILE *create_file(const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        die(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
    return file;
}

void close_file(FILE *file, const char *path)
{
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        die(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
}

bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

void load_settings(void)
{
    settings_load();
    injection_load();
    if (settings.problem[0])
        die(EXIT_USAGE, "%s", settings.problem);
}

const char *installation_root(void)
{
    static char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path))
        die(EXIT_FAILURE, "cannot find the installation: /proc/self/exe: %s", strerror(errno));
    return dirname(dirname(path));
}
