#include "hccl/transport.h"

#include <dlfcn.h>
#include <signal.h>

#include "base/error.h"
#include "base/sync.h"
#include "base/text.h"
#include "hccl/hccl_types.h"

static pthread_once_t tried = PTHREAD_ONCE_INIT;
static const struct transport *transport;
static struct text why_not;

static void load(void)
{
    /* UCX takes these as it loads, but they are the program's and the checker's. */
    static const int signals[] = {SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    struct sigaction actions[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    void *module = dlopen("libfoothill_ucx.so", RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &actions[i], NULL);

    transport = module ? dlsym(module, "foothill_transport") : NULL;
    if (transport)
        transport->start(log_line);
    else
        why_not = text_of("%s", dlerror());
}

const struct transport *transport_load(void)
{
    pthread_once(&tried, load);
    if (!transport)
        fail(HCCL_E_UNAVAIL,
             "a communicator needs UCX (Debian's libucx0, and libucx-dev when Foothill is "
             "built): %s",
             why_not.chars);
    return transport;
}
