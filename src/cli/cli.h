/* What the commands share. */
#pragma once

#include "base/util.h"

enum { EXIT_USAGE = 2 };

/* Each takes its own name as argv[0], and returns the exit status. */
int command_run(int argc, char **argv);
int command_info(int argc, char **argv);
int command_ops(int argc, char **argv);

/* Prints "program: message" on standard error, and exits. */
_Noreturn void die(int status, const char *format, ...) PRINTF_LIKE(2);
/* Exits with what getopt_long's result, '?' or ':', says is wrong. */
_Noreturn void die_of_option(int result, char **argv);
/* Returns the exit status of a command that has printed all it had to. */
int finish_output(void);
bool asks_for_help(const char *argument);

/* Reads the settings as the library would, and exits if one is wrong. */
void load_settings(void);
/* The directory above the one that holds this program. */
const char *installation_root(void);
