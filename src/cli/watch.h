/* Runs a program with tools switched on, and reads its processes' records as they come. */
#pragma once

#include <sys/types.h>

#include "base/util.h"
#include "observe/records.h"

struct process {
    pid_t id;
    const char *name;
    bool is_first; /* the one that the command started */
};

/* Its fields are taken in order. A text is valid until the handler returns. */
struct record {
    enum record_kind kind;
    struct process process;
    const char *next;
    const char *end;
};

int64_t take_number(struct record *record);
const char *take_text(struct record *record);

struct watch {
    char **program;
    unsigned tools;
    uint64_t failing_site;
    int64_t failing_occurrence;
    void (*handle)(struct record *record);
    /* An unattended program gets no input, and its output is dropped unless it is wanted. */
    bool unattended;
    bool output_wanted;
    int64_t time_limit; /* in nanoseconds, or 0 */
};

struct outcome {
    int status; /* as a shell gives it */
    int signal; /* that ended the program, or 0 */
    bool timed_out;
    bool interrupted; /* the command itself was told to stop */
    bool loaded;      /* some process loaded the library */
    int64_t duration;
};

/* Exits with a message if the tools ran out of memory or lost records. */
struct outcome watch_program(const struct watch *watch);
/* Exits with a message unless the library was loaded. */
void expect_loaded(const struct watch *watch, struct outcome outcome);
