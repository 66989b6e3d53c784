#include "exhaust.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

bool failed;

bool ok(aclError status)
{
    const char *message = aclGetRecentErrMsg();
    if (status && !failed && !strstr(message, "memory") && !strstr(message, "thread"))
        fail_msg("the first failure, %d, says \"%s\"", status, message);
    failed |= status != ACL_SUCCESS;
    return !status;
}

void *made(void *object)
{
    ok(object ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC);
    return object;
}

bool run_short(void (*scenario)(void), long successes, bool lasting)
{
    failed = false;
    begin_scarcity(successes, lasting);
    scenario();
    bool refused = end_scarcity() > 0;
    assert_true(refused || !failed);
    return refused;
}

static long files_open(void)
{
    long count = 0;
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        abort();
    while (readdir(files))
        count++;
    closedir(files);
    return count;
}

/* The library's threads free what they held a moment after the program has gone on. */
static void await_release(long blocks, long files, long successes)
{
    for (int pauses = 0; blocks_held() > blocks || files_open() > files; pauses++) {
        if (pauses == 60000)
            fail_msg("a failure of allocation %ld leaks %ld blocks and %ld files", successes,
                     blocks_held() - blocks, files_open() - files);
        pause_briefly();
    }
}

static bool run_prepared(void (*prepare)(void), void (*scenario)(void), long successes,
                         bool lasting)
{
    if (prepare)
        prepare();
    return run_short(scenario, successes, lasting);
}

void exhaust(void (*prepare)(void), void (*scenario)(void))
{
    run_prepared(prepare, scenario, LONG_MAX, false); /* what is made once and kept is no leak */
    long blocks = blocks_held();
    long files = files_open();
    for (int lasting = 0; lasting < 2; lasting++) {
        long successes = 0;
        for (; run_prepared(prepare, scenario, successes, lasting); successes++) {
            run_prepared(prepare, scenario, LONG_MAX, false);
            await_release(blocks, files, successes);
        }
        assert_true(successes > 2);
    }
}

void exhaust_processes(bool (*attempt)(long successes), void (*judge)(bool call_failed))
{
    struct {
        bool refused;
        bool failed;
    } *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    long successes = 0;
    do {
        pid_t child = fork();
        if (child == 0) {
            outcome->refused = attempt(successes);
            outcome->failed = failed;
            exit(EXIT_SUCCESS);
        }
        assert_child_succeeds(child);
        if (judge)
            judge(outcome->failed);
        successes++;
    } while (outcome->refused);
    assert_true(successes > 2);
}
