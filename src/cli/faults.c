/* foothill faults: lists a program's calls, and runs it again with each of them failing.
 *
 * A call is known by its stack and by how often that has come up before, which holds from run to
 * run better than a count over all threads and processes would. */
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/settings.h"
#include "base/sync.h"
#include "cli/cli.h"
#include "cli/report.h"

enum { SECOND = 1000 * MILLISECOND, LEAST_SECONDS = 10, SLOWDOWN_ALLOWED = 10 };

struct call {
    struct stack *stack;
    int64_t occurrence;
};

struct findings {
    struct finding *items;
    size_t count;
};

static struct call *calls;
static size_t call_count;
static struct findings usual; /* of the run in which nothing fails */
static struct findings latest;
static int64_t failed_ordinal;
static const char *with_releases;

/* ---- Calls that release ---- */

#define RULE_BIT(rule) (1U << (rule))
_Static_assert(RULE_COUNT <= 32, "a set of rules is an unsigned");

/* What stays behind, by no fault of the program, if such a call fails. The first match counts. */
static const struct release {
    const char *word;
    unsigned leaves;
} releases[] = {
    {"FreeHost", RULE_BIT(RULE_LEAK_HOST_MEMORY)},
    {"HostUnregister", RULE_BIT(RULE_LEAK_HOST_MEMORY)},
    {"Free", RULE_BIT(RULE_LEAK_DEVICE_MEMORY)},
    {"ReleaseMem", RULE_BIT(RULE_LEAK_DEVICE_MEMORY)},
    {"UnmapMem", 0},
    {"UnSubscribe", 0},
    {"DestroyStream", RULE_BIT(RULE_LEAK_STREAM)},
    {"DestroyEvent", RULE_BIT(RULE_LEAK_EVENT)},
    {"DestroyContext", RULE_BIT(RULE_LEAK_CONTEXT)},
    {"DestroyAclOpExecutor", RULE_BIT(RULE_LEAK_EXECUTOR)},
    {"Destroy",
     RULE_BIT(RULE_LEAK_DESCRIPTOR) | RULE_BIT(RULE_LEAK_LIST) | RULE_BIT(RULE_LEAK_HANDLE)},
    {"ResetDevice", RULE_BIT(RULE_MISSING_RESET)},
    {"Finalize", RULE_BIT(RULE_MISSING_FINALIZE)},
};

static const struct release *release_of(const char *function)
{
    bool is_operator = strncmp(function, "aclnn", 5) == 0 && strcmp(function, "aclnnFinalize") != 0;
    for (size_t i = 0; i < COUNT_OF(releases) && !is_operator; i++)
        if (strstr(function, releases[i].word))
            return &releases[i];
    return NULL;
}

/* ---- Records ---- */

static void add_call(struct record *record)
{
    struct call call = {.occurrence = take_number(record)};
    call.stack = take_stack(record);
    if (!with_releases && release_of(call.stack->call))
        return;
    /* Several processes may run the same code. */
    for (size_t i = 0; i < call_count; i++)
        if (calls[i].stack == call.stack && calls[i].occurrence == call.occurrence)
            return;
    calls = with_room(calls, call_count, sizeof call);
    calls[call_count++] = call;
}

static void handle(struct record *record)
{
    if (record->kind == RECORD_CALL) {
        add_call(record);
    } else if (record->kind == RECORD_FAILED) {
        failed_ordinal = take_number(record);
    } else if (record->kind == RECORD_FINDING) {
        latest.items = with_room(latest.items, latest.count, sizeof *latest.items);
        latest.items[latest.count++] = take_finding(record);
    }
}

/* ---- Judging a run ---- */

static bool is_usual(const struct finding *finding)
{
    for (size_t i = 0; i < usual.count; i++)
        if (usual.items[i].rule == finding->rule &&
            usual.items[i].witnesses[0].stack == finding->witnesses[0].stack)
            return true;
    return false;
}

static void judge_ending(const struct watch *watch, struct outcome outcome, struct failure *failure)
{
    struct finding finding = {.failure = failure, .program = text_of("%s", watch->program[0])};
    struct text text;
    if (outcome.timed_out) {
        finding.rule = RULE_HANG;
        text = text_of("the program had not ended after %d s", (int)(watch->time_limit / SECOND));
    } else if (outcome.signal) {
        finding.rule = RULE_CRASH;
        text = text_of("the program died of signal %d (%s)", outcome.signal,
                       strsignal(outcome.signal));
    } else if (outcome.status == 128 + SIGSEGV || outcome.status == 128 + SIGABRT ||
               outcome.status == 128 + SIGBUS) {
        finding.rule = RULE_CRASH;
        text = text_of("the program exited with %d, as a shell does whose child died of signal %d",
                       outcome.status, outcome.status - 128);
    } else if (outcome.status == 0) {
        finding.rule = RULE_IGNORED_FAILURE;
        text = text_of("the program exited with 0");
    } else {
        return;
    }
    memcpy(finding.text, text.chars, sizeof text.chars);
    report(&finding);
}

/* Work that a failed synchronise did not wait for is no more the program's fault than a leak. */
static unsigned excused_rules(const char *function)
{
    const struct release *release = release_of(function);
    if (release)
        return release->leaves;
    return strstr(function, "Synchronize") ? RULE_BIT(RULE_PENDING_COPY) : 0;
}

static void judge(const struct watch *watch, struct outcome outcome, struct failure *failure)
{
    judge_ending(watch, outcome, failure);
    unsigned excused = excused_rules(failure->stack->call);
    for (size_t i = 0; i < latest.count; i++) {
        latest.items[i].failure = failure;
        if (!is_usual(&latest.items[i]) && !(excused & RULE_BIT(latest.items[i].rule)))
            report(&latest.items[i]);
    }
}

/* ---- The sweep ---- */

/* On a terminal one line is rewritten; a log gets a line every few seconds. */
static void show_progress(size_t done, const char *function)
{
    static int64_t next_line;
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "foothill faults: %zu of %zu, %s\r", done + 1, call_count, function);
    } else if (now() >= next_line) {
        fprintf(stderr, "foothill faults: %zu of %zu, %s\n", done + 1, call_count, function);
        next_line = now() + 5LL * SECOND;
    }
    fflush(stderr);
}

static void clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    fflush(stderr);
}

/* Returns false if it was interrupted. */
static bool sweep(struct watch *watch, FILE *log)
{
    struct rlimit cores;
    getrlimit(RLIMIT_CORE, &cores);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, cores.rlim_max});
    watch->tools = TOOL_CHECK | TOOL_FAIL;
    watch->output_wanted = false;

    size_t failed = 0;
    size_t tried = 0;
    for (; tried < call_count; tried++) {
        const struct call *call = &calls[tried];
        show_progress(tried, call->stack->call);
        latest.count = 0;
        failed_ordinal = 0;
        watch->failing_site = call->stack->fingerprint;
        watch->failing_occurrence = call->occurrence;
        struct outcome outcome = watch_program(watch);
        clear_progress();
        if (outcome.interrupted)
            break;
        failed += failed_ordinal > 0;
        if (failed_ordinal > 0)
            judge(watch, outcome, &(struct failure){call->stack, failed_ordinal});
    }
    fprintf(log, "foothill faults: %zu of %zu calls were made to fail\n", failed, call_count);
    if (failed < tried)
        fprintf(log, "foothill faults: %zu did not come up again; the program's runs differ\n",
                tried - failed);
    return tried == call_count;
}

int command_faults(int argc, char **argv)
{
    const char *all = NULL;
    const char *timeout = NULL;
    const struct command_option options[] = {
        {"all", NULL, "Fail every call, not only the first from each stack", &all},
        {"releases", NULL, "Also fail the calls that free, destroy, reset and finalize",
         &with_releases},
        {"timeout", "SECONDS", "A longer run hangs (default: 10 s and 10 times the first run)",
         &timeout},
        suppressions_option,
        json_option,
        log_file_option,
        {0},
    };
    const struct command_help help = {
        "Runs a program under the checker, and then again with each of its calls failing.\n"
        "Reports the runs that leak, crash, hang or exit with 0. The program gets no input.",
        "The exit status is 99 if there is a finding, and otherwise that of the first run."};
    struct watch watch = {prepare_program(argc, argv, options, help), .handle = handle,
                          .unattended = true, .output_wanted = true};
    watch.tools = TOOL_CHECK | (all ? TOOL_LIST_CALLS : TOOL_LIST_SITES);
    int64_t seconds = 0;
    if (timeout && !parse_integer(timeout, 1, INT32_MAX, &seconds))
        die(EXIT_USAGE, "--timeout is \"%s\", but must be a whole number of seconds from 1",
            timeout);

    FILE *log = open_report();
    struct outcome first = watch_program(&watch);
    expect_loaded(&watch, first);
    usual = latest;
    latest = (struct findings){0};
    for (size_t i = 0; i < usual.count; i++)
        report(&usual.items[i]);
    if (first.status || first.interrupted) {
        fputs("foothill faults: no call was made to fail, since the program fails without\n", log);
        return close_report("faults", watch.program, first.status);
    }

    watch.time_limit = seconds
                           ? seconds * SECOND
                           : (int64_t)LEAST_SECONDS * SECOND + SLOWDOWN_ALLOWED * first.duration;
    bool complete = sweep(&watch, log);
    int status = close_report("faults", watch.program, 0);
    return status || complete ? status : 128 + SIGINT;
}
