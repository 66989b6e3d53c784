/* The file through which the watched processes report to the foothill command.
 *
 * The command puts "VERSION:TOOLS:FINGERPRINT:OCCURRENCE:PATH" in FOOTHILL_TOOL. Each process
 * appends whole records to PATH. A record is a header and then fields: a number is an int64_t, a
 * text ends in a zero byte, and a site is its function, its fingerprint, its depth, and a module
 * and an offset for each frame. */
#pragma once

#include <stdint.h>

#define TOOL_VARIABLE "FOOTHILL_TOOL"
enum { RECORDS_VERSION = 1, MAX_FRAMES = 20, MAX_FINDING_SITES = 3 };

/* In place of a stream's id: a blocking call. The ids below it are the branches of a replay. */
enum { NO_STREAM = -1 };

enum tool {
    TOOL_CHECK = 1,
    TOOL_NAN = 2,
    TOOL_PROFILE = 4,
    TOOL_LIST_SITES = 8,  /* the first fallible call from each site */
    TOOL_LIST_CALLS = 16, /* every one */
    TOOL_FAIL = 32,       /* this OCCURRENCE of the site with this FINGERPRINT */
};

enum record_kind {
    RECORD_PROCESS, /* version, name */
    RECORD_FINDING, /* rule, text, count; then for each a label and a site */
    RECORD_CALL,    /* occurrence, site */
    RECORD_FAILED,  /* which call of its function it was */
    RECORD_RUN,     /* name, device, stream, start, duration, bytes, flops; then names and texts */
    RECORD_MEMORY,  /* device, time, bytes */
    RECORD_EXHAUSTED, /* the tools had no memory; the process's last record */
};

struct record_header {
    uint32_t size; /* with the header */
    uint32_t kind;
    int32_t process;
};
