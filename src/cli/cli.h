/* What the commands share. */
#pragma once

#include <stdio.h>

#include "base/util.h"

enum { EXIT_USAGE = 2 };

/* Each takes its own name as argv[0], and returns the exit status. */
int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_faults(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_env(int argc, char **argv);
int command_info(int argc, char **argv);
int command_ops(int argc, char **argv);

/* Prints "program: message" on standard error, and exits. */
_Noreturn void die(int status, const char *format, ...) PRINTF_LIKE(2);
/* Exits with what getopt_long's result, '?' or ':', says is wrong. */
_Noreturn void die_of_option(int result, char **argv);
/* Returns the exit status of a command that has printed all it had to. */
int finish_output(void);
bool asks_for_help(const char *argument);

/* These exit where they fail. */
void *checked(void *allocation) __attribute__((returns_nonnull));
/* An array that only ever grows by one item, with room for the next. */
void *with_room(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
FILE *create_file(const char *path);
void close_file(FILE *file, const char *path);

/* Reads the settings as the library would, and exits if one is wrong. */
void load_settings(void);
/* The directory above the one that holds this program. */
const char *installation_root(void);
