#include "cli/program.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/environment.h"

enum { MAX_COMMAND_OPTIONS = 8 };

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

static _Noreturn void print_help(const char *command, const struct command_option *options,
                                 struct command_help help)
{
    printf("Usage: foothill %s [OPTION]... [--] PROGRAM [ARGUMENT]...\n%s\n\n", command,
           help.purpose);
    for (const struct command_option *it = options; it->name; it++) {
        struct text usage = it->letter ? text_of("-%c, ", it->letter) : (struct text){""};
        text_append(&usage, "--%s %s", it->name, it->value ? it->value : "");
        printf("  %-21s%s\n%s", usage.chars, it->meaning, it[1].name ? "" : "\n");
    }
    puts("Each of these options overrides the variable beside it:");
    for (const struct setting_option *it = setting_options; it < setting_options + SETTING_OPTIONS;
         it++)
        printf("  %-19s%-25s%s\n", text_of("--%s %s", it->name, it->value).chars, it->variable,
               it->meaning);
    printf("\n%s\nA wrong option or setting gives 2, a program that cannot be run 126, and one "
           "that\nis not found 127.\n",
           help.exit_status);
    exit(finish_output());
}

static void apply_option(const struct command_option *option, const char *value)
{
    if (option->take)
        option->take(value);
    else
        *option->target = value ? value : "";
}

char **prepare_program(int argc, char **argv, const struct command_option *options,
                       struct command_help help)
{
    /* Distinct values make getopt_long refuse an ambiguous abbreviation. */
    struct option all[1 + SETTING_OPTIONS + MAX_COMMAND_OPTIONS + 1] = {
        {"help", no_argument, NULL, 'h'}};
    struct text letters = {"+:h"};
    int count = 0;
    for (int i = 0; i < SETTING_OPTIONS; i++)
        all[1 + i] = (struct option){setting_options[i].name, required_argument, NULL, i};
    struct option *own = all + 1 + SETTING_OPTIONS;
    for (const struct command_option *it = options; it->name; it++, count++) {
        own[count] = (struct option){it->name, it->value ? required_argument : no_argument, NULL,
                                     it->letter ? it->letter : SETTING_OPTIONS + count};
        if (it->letter)
            text_append(&letters, "%c%s", it->letter, it->value ? ":" : "");
    }

    for (int found; (found = getopt_long(argc, argv, letters.chars, all, NULL)) != -1;) {
        int index = 0;
        while (index < count && own[index].val != found)
            index++;
        if (found == 'h')
            print_help(argv[0], options, help);
        else if (found < SETTING_OPTIONS)
            set_variable(setting_options[found].variable, optarg);
        else if (index < count)
            apply_option(&options[index], optarg);
        else
            die_of_option(found, argv);
    }
    if (optind == argc)
        die(EXIT_USAGE, "%s needs a program, as in: foothill %s ./gelu", argv[0], argv[0]);

    load_settings();
    enter_installation();
    return argv + optind;
}

void die_of_exec(const char *program, int error)
{
    if (error == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
        die(EXIT_NOT_FOUND, "%s is not on PATH; for the one here, write ./%s", program, program);
    die(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", program,
        strerror(error));
}
