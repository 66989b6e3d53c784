#include "observe/observe.h"

#include "observe/injection.h"

bool observe_start(void) { return injection_load() || log_enabled(LOG_DEBUG); }

aclError observe_call(const char *function)
{
    log_line(LOG_DEBUG, "call %s", function);
    return injection_check(function);
}
