/* foothill run: becomes a program, in the environment that set_env.sh would give it. */
#include <errno.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/program.h"

int command_run(int argc, char **argv)
{
    const struct command_help help = {
        "Checks the settings, and runs a program against this installation.",
        "The exit status is the program's."};
    char **program = prepare_program(argc, argv, &(struct command_option){0}, help);
    execvp(program[0], program);
    die_of_exec(program[0], errno);
}
