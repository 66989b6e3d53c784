/* The foothill command. */
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static const struct command {
    const char *name;
    int (*function)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", command_run, "Run a program against this installation"},
    {"check", command_check, "Find a program's leaks, overruns, races and unwritten reads"},
    {"faults", command_faults, "Make each of a program's calls fail, and check what it does then"},
    {"profile", command_profile, "Time a program's operators, and write a trace"},
    {"env", command_env, "Print the exports that point a shell at this installation"},
    {"info", command_info, "Show the installation, the chip and the settings in force"},
    {"ops", command_ops, "List the operators, describe one, or print a program that calls it"},
};

static void print_usage(FILE *to)
{
    fputs("Usage: foothill COMMAND [ARGUMENT]...\n"
          "Runs programs written for Ascend NPUs on this machine's CPUs.\n\n",
          to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\nfoothill COMMAND --help says more. foothill --version prints the version.\n", to);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return finish_output();
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("foothill " FOOTHILL_VERSION);
        return finish_output();
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].function(argc - 1, argv + 1);
    die(EXIT_USAGE, "\"%s\" is not a command; see foothill --help", argv[1]);
}
