/* Fails each allocation in turn while the checker, the profiler and the fault injector are on. The
 * program's results must stay right, no finding may be false, and a tool that has missed anything
 * must say so. This program stands in for the foothill command, and reads the records. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exhaust.h"
#include "foothill/pool.h"
#include "observe/records.h"
#include "observe/rules.h"

enum { RECORDS_FILE = 100, BYTES = 4 * KIB, HALF = BYTES / 2, INJECTED = 507000 };

static aclrtStream first, second;
static aclrtEvent event;
static char *device, *pinned;

/* ---- The program ---- */

/* Correct, but a checker that forgets any of these calls takes a later one for a mistake. */
static void use_correctly(void)
{
    foothill_pool_event(FOOTHILL_POOL_TAKE, device, HALF);
    foothill_pool_event(FOOTHILL_POOL_TAKE, device + HALF, HALF);
    memset(pinned, 7, BYTES);
    ok(aclrtMemcpyAsync(device, HALF, pinned, HALF, ACL_MEMCPY_HOST_TO_DEVICE, first));
    ok(aclrtMemcpyAsync(device + HALF, HALF, device, HALF, ACL_MEMCPY_DEVICE_TO_DEVICE, first));
    ok(aclrtMemsetAsync(device, HALF, 8, HALF, first));
    ok(aclrtMemcpyAsync(pinned, HALF, device + HALF, HALF, ACL_MEMCPY_DEVICE_TO_HOST, first));
    ok(aclrtRecordEvent(event, first));
    ok(aclrtStreamWaitEvent(second, event));
    if (failed)
        return;
    ok(aclrtMemcpyAsync(pinned + HALF, HALF, device, HALF, ACL_MEMCPY_DEVICE_TO_HOST, second));
    if (failed || !ok(aclrtSynchronizeStream(second)))
        return;
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(pinned[i], i < HALF ? 7 : 8);
}

enum { RUNS = 7 }; /* the copies and fills of the whole program */
static const int mistakes[RULE_COUNT] = {[RULE_RACE] = 1, [RULE_DOUBLE_FREE] = 1};

static void make_mistakes(void)
{
    ok(aclrtMemsetAsync(device, 8, 0, 8, first));
    ok(aclrtMemsetAsync(device, 8, 0, 8, second));
    for (int i = 0; i < 2; i++)
        foothill_pool_event(FOOTHILL_POOL_RETURN, device + HALF, 0);
}

static void program(void)
{
    if (!ok(aclInit(NULL)))
        return;
    assert_fails(aclrtSynchronizeDevice(), INJECTED, "FOOTHILL_FAIL");
    if (ok(aclrtSetDevice(0))) {
        if (ok(aclrtCreateStream(&first)) && ok(aclrtCreateStream(&second)) &&
            ok(aclrtCreateEvent(&event)) && ok(aclrtMallocHost((void **)&pinned, BYTES)) &&
            ok(aclrtMalloc((void **)&device, BYTES, ACL_MEM_MALLOC_HUGE_FIRST)))
            use_correctly();
        if (!failed)
            make_mistakes();
        assert_ok(aclrtSynchronizeDevice());
        assert_ok(device ? aclrtFree(device) : 0);
        assert_ok(pinned ? aclrtFreeHost(pinned) : 0);
        assert_ok(event ? aclrtDestroyEvent(event) : 0);
        assert_ok(second ? aclrtDestroyStream(second) : 0);
        assert_ok(first ? aclrtDestroyStream(first) : 0);
        assert_ok(aclrtResetDevice(0));
    }
    assert_ok(aclFinalize());
}

/* ---- Its records ---- */

struct tally {
    int records[RECORD_EXHAUSTED + 1];
    int findings[RULE_COUNT];
};

static struct tally take_records(void)
{
    struct tally tally = {0};
    struct record_header header;
    for (off_t at = 0; pread(RECORDS_FILE, &header, sizeof header, at) > 0; at += header.size) {
        tally.records[header.kind]++;
        int64_t rule;
        if (header.kind == RECORD_FINDING &&
            pread(RECORDS_FILE, &rule, sizeof rule, at + (off_t)sizeof header) == sizeof rule)
            tally.findings[rule]++;
    }
    assert_ok(ftruncate(RECORDS_FILE, 0));
    return tally;
}

static int exhausted_runs, whole_runs;

static void judge(bool call_failed)
{
    struct tally tally = take_records();
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (tally.findings[rule] > mistakes[rule])
            fail_msg("there is a false finding of rule %d", rule);
    exhausted_runs += tally.records[RECORD_EXHAUSTED];
    if (call_failed || tally.records[RECORD_EXHAUSTED])
        return;
    assert_memory_equal(tally.findings, mistakes, sizeof mistakes);
    assert_int_equal(tally.records[RECORD_RUN], RUNS);
    whole_runs++;
}

static bool run_once_short(long successes) { return run_short(program, successes, false); }

static void all_tools(void)
{
    exhaust_processes(run_once_short, judge);
    assert_true(exhausted_runs > 0 && whole_runs > 0);
}

/* The library looks for tools as it loads. */
static int start_again_with_tools(char **argv)
{
    char request[100];
    unsigned tools = TOOL_CHECK | TOOL_NAN | TOOL_PROFILE | TOOL_LIST_CALLS;
    snprintf(request, sizeof request, "%d:%u:0:0:/proc/self/fd/%d", RECORDS_VERSION, tools,
             RECORDS_FILE);
    setenv(TOOL_VARIABLE, request, true);
    dup2(memfd_create("records", MFD_CLOEXEC), RECORDS_FILE);
    execv(argv[0], argv);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    (void)argc;
    if (!getenv(TOOL_VARIABLE))
        return start_again_with_tools(argv);
    const struct CMUnitTest tests[] = {
        TEST_WITH(all_tools, "FOOTHILL_FAIL=aclrtSynchronizeDevice:1"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
