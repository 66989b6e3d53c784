/* Starting and ending the tools, and the events that concern several of them. */
#include "observe/observe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "base/sync.h"
#include "observe/checker.h"
#include "observe/injection.h"
#include "observe/listener.h"

struct observed observed;

static struct {
    uint64_t tools;
    uint64_t failing_site;
    uint64_t failing_occurrence;
} request;

/* ---- Start and end ---- */

/* Reads a decimal number and the colon after it. */
static bool read_field(const char **text, uint64_t *number)
{
    char *end;
    *number = strtoull(*text, &end, 10);
    bool understood = end > *text && *end == ':';
    *text = end + understood;
    return understood;
}

static void after_fork_in_child(void)
{
    channel_after_fork();
    resources_after_fork();
    pending_disarm();
    tools_unlock();
}

static void read_request(void)
{
    const char *text = setting_text(TOOL_VARIABLE);
    uint64_t version = 0;
    if (!text)
        return;
    if (!read_field(&text, &version) || version != RECORDS_VERSION ||
        !read_field(&text, &request.tools) || !read_field(&text, &request.failing_site) ||
        !read_field(&text, &request.failing_occurrence)) {
        setting_refuse(TOOL_VARIABLE, "left to the foothill command of this installation");
        return;
    }
    if (!channel_open(text))
        return;

    observed = (struct observed){.any = true,
                                 .check = request.tools & TOOL_CHECK,
                                 .nan = request.tools & TOOL_NAN,
                                 .profile = request.tools & TOOL_PROFILE};
    sites_start(observed.check);
    if (observed.check)
        resources_start();
    pthread_atfork(tools_lock, tools_unlock, after_fork_in_child);
    tools_lock();
    channel_announce();
    tools_unlock();
}

/* At loading, so that the command can tell a program that makes no call from one without us. */
__attribute__((constructor)) static void start_tools(void)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, read_request);
}

static void finish_tools(int status, void *unused)
{
    (void)status;
    (void)unused;
    tools_lock();
    if (observed.check)
        report_leaks();
    channel_flush();
    tools_unlock();
}

/* A handler registered now runs after all other libraries' destructors, which may still free. */
__attribute__((destructor)) static void schedule_finish(void)
{
    if (observed.any && on_exit(finish_tools, NULL) != 0)
        finish_tools(0, NULL);
}

bool observe_start(void)
{
    start_tools();
    return injection_load() || observed.any || log_enabled(LOG_DEBUG);
}

/* ---- Calls ---- */

/* For foothill faults: lists the call, or makes it fail. */
static aclError sweep_call(const char *function)
{
    const struct site *site = site_of_call();
    aclError status = ACL_SUCCESS;
    tools_lock();
    int64_t ordinal = count_occurrence((uintptr_t)function);
    int64_t occurrence = count_occurrence(site->fingerprint);
    if (request.tools & TOOL_LIST_CALLS || (request.tools & TOOL_LIST_SITES && occurrence == 1)) {
        record_begin(RECORD_CALL);
        record_number(occurrence);
        record_site(site);
        record_end();
    } else if (request.tools & TOOL_FAIL && site->fingerprint == request.failing_site &&
               (uint64_t)occurrence == request.failing_occurrence) {
        record_begin(RECORD_FAILED);
        record_number(ordinal);
        record_end();
        status = fail(injection_status(function),
                      "call %" PRId64 " fails because foothill faults asks for it", ordinal);
    }
    channel_flush();
    tools_unlock();
    return status;
}

static _Thread_local int inner_depth;

void observe_inner_calls_begin(void) { inner_depth++; }
void observe_inner_calls_end(void) { inner_depth--; }

aclError observe_call(const char *function)
{
    if (inner_depth > 0)
        return ACL_SUCCESS;
    if (log_enabled(LOG_DEBUG))
        log_line(LOG_DEBUG, "call %s", function);
    site_enter_call(function);
    misuse_enter_call();
    aclError status = injection_check(function);
    bool sweeps = request.tools & (TOOL_LIST_SITES | TOOL_LIST_CALLS | TOOL_FAIL);
    if (status || !observed.check || !sweeps || !find_fallible(function))
        return status;
    return sweep_call(function);
}

const struct site *observe_site(void) { return observed.any ? site_of_call() : NULL; }

/* ---- Tasks ---- */

void observe_synchronised(struct lane *lane, uint64_t ticket)
{
    tools_lock();
    if (lane) {
        order_synchronised(lane, ticket);
        pending_settle();
    }
    /* A process may end without running its exit handlers, but seldom without synchronising. */
    channel_flush();
    tools_unlock();
}

void observe_run_begin(struct run *run)
{
    run->finite = observed.nan && inputs_are_finite(&run->work);
    run->start = observed.profile ? now() : 0;
}

void observe_run_end(struct run *run)
{
    if (observed.profile)
        profile_run(run, now());
    if (run->finite)
        check_outputs_finite(&run->work);
}
