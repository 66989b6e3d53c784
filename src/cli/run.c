/* foothill run: becomes a program, in the environment that set_env.sh would give it. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

/* As a shell reports them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const struct setting_option {
    const char *name;
    const char *value;
    const char *variable;
    const char *meaning;
} setting_options[] = {
    {"soc", "CHIP", "FOOTHILL_SOC", "The chip to behave as"},
    {"strict", "0|1", "FOOTHILL_STRICT", "0 lifts the chip's refusals"},
    {"devices", "N", "FOOTHILL_DEVICES", "The number of devices"},
    {"memory", "SIZE", "FOOTHILL_MEMORY", "Each device's memory, such as 8G"},
    {"threads", "N", "FOOTHILL_THREADS", "Threads that compute at once"},
    {"isa", "ISA", "FOOTHILL_ISA", "generic, avx2, avx512 or neon"},
    {"fail", "FUNCTION:N", "FOOTHILL_FAIL", "Make the Nth call fail"},
    {"log-level", "N", "ASCEND_GLOBAL_LOG_LEVEL", "0 (every call) to 4 (silent)"},
};
enum { SETTING_OPTIONS = COUNT_OF(setting_options) };

static int print_help(void)
{
    puts("Usage: foothill run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
         "Checks the settings, and runs a program against this installation.\n"
         "An option overrides the variable beside it.\n");
    for (const struct setting_option *it = setting_options; it < setting_options + SETTING_OPTIONS;
         it++)
        printf("  %-19s%-25s%s\n", text_of("--%s %s", it->name, it->value).chars, it->variable,
               it->meaning);
    puts("\nThe exit status is the program's; or 2 for a wrong option or setting, 126 if\n"
         "the program cannot be run, and 127 if it is not found.");
    return finish_output();
}

static void set_variable(const char *name, const char *value)
{
    if (!value || setenv(name, value, 1) != 0)
        die(EXIT_FAILURE, "cannot set %s: %s", name, strerror(errno));
}

/* Sets a variable to a directory of the installation, followed by a list of others. */
static void set_path(const char *name, const char *directory, const char *others)
{
    char *value;
    bool more = others && others[0];
    if (asprintf(&value, "%s/%s%s%s", installation_root(), directory, more ? ":" : "",
                 more ? others : "") < 0)
        value = NULL;
    set_variable(name, value);
    free(value);
}

static void enter_installation(void)
{
    const char *root = installation_root();
    if (strpbrk(root, ":;"))
        die(EXIT_FAILURE, "%s has a colon or semicolon, so it cannot be on a search path", root);
    set_variable("ASCEND_HOME_PATH", root);
    set_variable("ASCEND_TOOLKIT_HOME", root);
    set_path("ASCEND_OPP_PATH", "opp", NULL);
    set_path("LD_LIBRARY_PATH", "lib64", getenv("LD_LIBRARY_PATH"));
    set_path("PKG_CONFIG_PATH", "share/pkgconfig", getenv("PKG_CONFIG_PATH"));
    set_path("PATH", "bin", getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
}

int command_run(int argc, char **argv)
{
    struct option options[SETTING_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    /* Distinct values make getopt_long refuse an ambiguous abbreviation. */
    for (int i = 0; i < SETTING_OPTIONS; i++)
        options[i + 1] = (struct option){setting_options[i].name, required_argument, NULL, i};

    for (int found; (found = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        if (found == 'h')
            return print_help();
        if (found >= SETTING_OPTIONS)
            die_of_option(found, argv);
        set_variable(setting_options[found].variable, optarg);
    }
    if (optind == argc)
        die(EXIT_USAGE, "run needs a program, as in: foothill run ./gelu");

    load_settings();
    enter_installation();
    const char *program = argv[optind];
    execvp(program, argv + optind);

    int error = errno;
    if (error == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
        die(EXIT_NOT_FOUND, "%s is not on PATH; for the one here, write ./%s", program, program);
    die(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", program,
        strerror(error));
}
