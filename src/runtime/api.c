#include "runtime/api.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/handle.h"
#include "base/settings.h"
#include "observe/observe.h"

static pthread_once_t started = PTHREAD_ONCE_INIT;
static atomic_bool nothing_to_check; /* the one test on the usual path */
static atomic_bool device_used;
static bool forked_after_use;

static void after_fork_in_child(void)
{
    if (device_used) {
        forked_after_use = true;
        nothing_to_check = false;
    }
}

static void start(void)
{
    settings_load();
    log_line(LOG_INFO, "%s on %s, %d threads, %s of last-level cache", settings.soc_name,
             isa_name(settings.isa), settings.threads,
             text_of_bytes(settings.last_level_cache).chars);
    bool watched = observe_start();
    /* After the tools, so that a fork takes the table's lock before theirs, as a call does. */
    handle_survive_forks();
    pthread_atfork(NULL, NULL, after_fork_in_child);
    nothing_to_check = !watched && !settings.problem[0];
}

void api_start(void) { pthread_once(&started, start); }

bool api_is_usable(void) { return !forked_after_use; }

void api_note_device_use(void) { device_used = true; }

aclError api_enter_query(const char *function)
{
    error_set_subject(function);
    if (atomic_load_explicit(&nothing_to_check, memory_order_acquire))
        return ACL_SUCCESS;
    api_start();
    if (settings.problem[0])
        return fail(ACL_ERROR_INVALID_PARAM, "%s", settings.problem);
    return observe_call(function);
}

aclError api_enter(const char *function)
{
    aclError status = api_enter_query(function);
    if (!status && forked_after_use)
        return fail(ACL_ERROR_RT_INTERNAL_ERROR,
                    "this process was forked after its parent used a device, and cannot use one; "
                    "fork earlier, or start the child with exec (in Python, the spawn method)");
    return status;
}
