/* The report of check and faults: as text while the program runs, and as JSON at its end. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "cli/program.h"
#include "cli/rules.h"
#include "cli/stack.h"

enum { EXIT_FINDING = 99 };

/* The call that foothill faults made fail. */
struct failure {
    struct stack *stack;
    int64_t ordinal; /* among the calls of its function */
    bool shown;
};

struct finding {
    enum rule rule;
    char text[MESSAGE_SIZE];
    pid_t process;
    struct text program;
    bool in_child;
    struct failure *failure;
    int count;
    struct {
        char label[32];
        struct stack *stack;
    } witnesses[MAX_FINDING_SITES];
};

extern const struct command_option log_file_option;
extern const struct command_option json_option;
extern const struct command_option suppressions_option;

/* Creates the files, so that a wrong path shows before the program runs. Returns the log. */
FILE *open_report(void);
struct finding take_finding(struct record *record);
/* Unless it is suppressed. */
void report(const struct finding *finding);
/* Sums up, writes the JSON, and returns the command's exit status. */
int close_report(const char *tool, char **program, int program_status);
void close_log(void);
