#include "base/lapack.h"

#include <dlfcn.h>

#include "base/sync.h"

static pthread_once_t tried = PTHREAD_ONCE_INIT;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct lapack real_routines;
static struct lapack complex_routines;

static void load(void)
{
    static const char *const names[] = {"liblapack.so.3", "libopenblas.so.0"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        void *it = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
        if (!it || !dlsym(it, "dgesdd_"))
            continue;
        real_routines =
            (struct lapack){dlsym(it, "dgetrf_"), dlsym(it, "dgesv_"),  dlsym(it, "dpotrf_"),
                            dlsym(it, "dgeqrf_"), dlsym(it, "dorgqr_"), dlsym(it, "dgesdd_")};
        complex_routines =
            (struct lapack){dlsym(it, "zgetrf_"), dlsym(it, "zgesv_"), dlsym(it, "zpotrf_"),
                            dlsym(it, "zgeqrf_"), dlsym(it, "zungqr_")};
        return;
    }
}

const struct lapack *lapack_for(bool is_complex)
{
    pthread_once(&tried, load);
    if (!real_routines.getrf)
        return NULL;
    return is_complex ? &complex_routines : &real_routines;
}

void lapack_lock(void) { lock(&mutex); }
void lapack_unlock(void) { unlock(&mutex); }
