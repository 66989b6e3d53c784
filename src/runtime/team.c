#include "runtime/team.h"

#include <fenv.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/settings.h"
#include "runtime/pages.h"
#include "runtime/ranges.h"

struct loop {
    const foothill_team *team;
    chunk_function *function;
    void *context;
    int members;
    struct shared_loop shared;
    struct claims claims[MAX_THREADS];
};

static _Thread_local struct {
    const foothill_team *team;
    bool in_chunk;
    bool backwards;
    char *scratch; /* kept until the thread ends */
} me;

static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t scratch_key;
static bool has_key;

static void free_scratch(void *scratch)
{
    munmap(scratch, 2 * SCRATCH_BYTES);
    me.scratch = NULL;
}

static void make_key(void) { has_key = pthread_key_create(&scratch_key, free_scratch) == 0; }

static bool have_scratch(void)
{
    if (me.scratch)
        return true;
    pthread_once(&key_made, make_key);
    me.scratch = has_key ? pages_map(2 * SCRATCH_BYTES, HUGE_PAGE, true) : NULL;
    if (me.scratch && pthread_setspecific(scratch_key, me.scratch) != 0)
        free_scratch(me.scratch);
    return me.scratch != NULL;
}

int team_size(void) { return me.team ? me.team->size : 0; }

char *team_scratch(void) { return me.scratch; }

static void run_range(struct loop *loop, int index)
{
    struct chunk_range range = range_in(&loop->shared, index, loop->members);
    for (int64_t chunk; (chunk = claim_chunk(&loop->shared, range)) >= 0;)
        loop->function(loop->context, chunk);
}

static void run_member(void *job, int index)
{
    if (!have_scratch())
        return;
    struct loop *loop = job;
    const foothill_team *own_team = me.team;
    femode_t own_mode;
    fegetmode(&own_mode);
    fesetmode(FE_DFL_MODE);
    me.team = loop->team;
    me.in_chunk = true;
    for (int i = 0; i < loop->members; i++)
        run_range(loop, (index + i) % loop->members);
    me.in_chunk = false;
    me.team = own_team;
    fesetmode(&own_mode);
}

void team_parallel_for(int64_t count, chunk_function *function, void *context)
{
    if (count < 2 || team_size() < 2 || me.in_chunk) {
        for (int64_t chunk = 0; chunk < count; chunk++)
            function(context, chunk);
        return;
    }

    struct loop loop; /* with no initialiser, which would clear every range */
    loop.team = me.team;
    loop.function = function;
    loop.context = context;
    loop.members = (int)min_i64(me.team->size, count);
    me.backwards = !me.backwards;
    loop.shared = (struct shared_loop){loop.claims, .chunks = count, .backwards = me.backwards};
    for (int i = 0; i < loop.members; i++)
        atomic_init(&loop.claims[i].count, 0);
    me.team->run(me.team->context, loop.members, run_member, &loop);
    /* Chunks are left only if no member could get scratch. This thread has its own. */
    run_member(&loop, 0);
}

bool team_compute(const foothill_team *team, void (*work)(void *), void *argument)
{
    if (!have_scratch())
        return false;
    femode_t own_mode;
    fegetmode(&own_mode);
    fesetmode(FE_DFL_MODE);
    me.team = team;
    work(argument);
    me.team = NULL;
    fesetmode(&own_mode);
    return true;
}
