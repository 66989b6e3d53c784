#include "run.h"
#include "scarcity.h"

enum { MOST_FAILURES = 400 };

static struct {
    const struct specimen *specimen;
    long successes;
    bool lasting;
} starved;

static aclnnStatus prepare_starved(const union argument *arguments, uint64_t *size,
                                   aclOpExecutor **executor)
{
    begin_scarcity(starved.successes, starved.lasting);
    aclnnStatus status = starved.specimen->prepare(arguments, size, executor);
    end_scarcity();
    return status;
}

void starve_plan(struct call *call, bool lasting)
{
    static struct specimen stand_in;
    stand_in = *call->specimen;
    stand_in.prepare = prepare_starved;
    starved.specimen = call->specimen;
    starved.lasting = lasting;
    call->specimen = &stand_in;

    long held = blocks_held();
    for (starved.successes = 0; starved.successes < MOST_FAILURES; starved.successes++) {
        aclError status = plan_call(call);
        if (blocks_held() != held)
            violation("a failure of allocation %ld leaks", starved.successes);
        if (allocations_refused() == 0)
            break;
        if (status != ACLNN_ERR_INNER)
            violation("a failure of allocation %ld gives status %d", starved.successes, status);
    }
    call->specimen = starved.specimen;
}
