/* What the commands that run a program share: their options, and the program's environment. */
#pragma once

#include "base/util.h"

/* As a shell reports them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct command_option {
    const char *name;
    const char *value; /* what the help calls it; null for a switch */
    const char *meaning;
    /* Either receives the value, which for a switch is "". */
    const char **target;
    void (*take)(const char *value);
    char letter;
};

struct command_help {
    const char *purpose;
    const char *exit_status;
};

/* Reads the command's options, which end in one without a name, and those for the settings.
 * Enters the environment that set_env.sh would give, and returns the program's arguments. */
char **prepare_program(int argc, char **argv, const struct command_option *options,
                       struct command_help help);
/* Exits with the reason why execvp failed. */
_Noreturn void die_of_exec(const char *program, int error);
