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
#include "observe/observe.h"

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

bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

void load_settings(void)
{
    settings_load();
    observe_start();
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
