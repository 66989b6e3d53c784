/* Calls every operator with random changes to its example. docs/testing.md has the properties.
 *
 *     fuzz_operators [CALLS_OF_EACH [PATTERN [FIRST_SEED]]]
 *
 * A child process makes the calls. If it dies, this one prints the call, and starts another child
 * at the next operator. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compare.h"
#include "mutate.h"

enum { MOST_REPAIRS = 12, CPU_SECONDS_OF_A_CALL = 5, SEEDS_OF_A_SERIES = 1000000 };
/* As floats, the first is large and the second is NaN. */
static const char plain_filler = 0x7A, other_filler = (char)0xFF;

struct request {
    uint64_t calls;
    const char *pattern;
    uint64_t first_seed;
};

/* Shared between the two processes. */
static struct progress {
    int specimen;
    uint64_t seed;
    struct call call;
    long calls, launched, nonempty, compared, faults;
} *progress;

static aclrtStream stream;
static struct outcome plain, other;

const char *__asan_default_options(void); // NOLINT(bugprone-reserved-identifier)
const char *__asan_default_options(void)  // NOLINT(bugprone-reserved-identifier)
{
    return "hard_rss_limit_mb=3000:quarantine_size_mb=16:malloc_context_size=4:handle_abort=1";
}

static uint64_t hash_of(const char *name, uint64_t seed)
{
    for (; *name; name++) {
        seed = (seed ^ (uint8_t)*name) * 0x9E3779B97F4A7C15U;
        seed ^= seed >> 29;
    }
    return seed;
}

static void make_call(struct call *call, const struct specimen *specimen, uint64_t seed)
{
    call_from_example(call, specimen);
    call->data_seed = seed;
    for (int64_t changes = 1 + random_below(6); changes > 0; changes--)
        mutate(call);
    for (int repairs = one_in(6) ? 0 : MOST_REPAIRS; repairs > 0; repairs--) {
        lay_out_plainly(call);
        if (!plan_call(call) || !repair(call, aclGetRecentErrMsg()))
            break;
    }
}

/* Attention works on each pair of a query and a key, however little memory they take. */
static bool is_rightly_slow(struct call *call)
{
    enum { MOST_POSITIONS = 1100 };
    struct tensor *tensors[MOST_TENSORS];
    int count = strstr(call->specimen->name, "Attention") ? list_tensors(call, tensors) : 0;
    for (int i = 0; i < count; i++)
        for (int dim = 0; dim < tensors[i]->rank; dim++)
            if (tensors[i]->shape[dim] > MOST_POSITIONS)
                return true;
    return false;
}

static bool wrote_anything(const struct outcome *outcome)
{
    for (const struct result *it = outcome->results; it < outcome->results + outcome->count; it++)
        if (it->elements && element_count(&it->tensor) > 0)
            return true;
    return false;
}

/* Returns the outputs that the example leaves unwritten, or gives as empty placeholders. */
static uint64_t try_example(struct call *call, const struct specimen *specimen)
{
    call_from_example(call, specimen);
    lay_out_plainly(call);
    run_call(call, plain_filler, stream, &plain);
    run_call(call, other_filler, stream, &other);
    if (plain.status || other.status)
        violation("the example fails: %s", aclGetRecentErrMsg());
    starve_plan(call, false);
    starve_plan(call, true);
    uint64_t unwritten = unwritten_outputs(call, &plain, &other);
    for (int i = 0; i < call->count; i++)
        if (specimen->parameters[i].tensors && element_count(specimen->parameters[i].tensors) == 0)
            unwritten |= 1ULL << i;
    free_outcome(&plain);
    free_outcome(&other);
    return unwritten;
}

static void compare_runs(struct call *call, uint64_t may_be_unwritten)
{
    if (other.status != plain.status)
        violation("the status depends on the layout: %d or %d, \"%s\"", plain.status, other.status,
                  aclGetRecentErrMsg());
    if (plain.status)
        return;
    progress->compared++;
    expect_same_results(call, &plain, &other);
    uint64_t unwritten = unwritten_outputs(call, &plain, &other) & ~may_be_unwritten;
    if (unwritten && !call->options_changed)
        violation("%s is not written in full",
                  call->values[__builtin_ctzll(unwritten)].parameter->name);
}

static void try_seed(struct call *call, const struct specimen *specimen, uint64_t seed,
                     uint64_t may_be_unwritten)
{
    seed = hash_of(specimen->name, seed);
    random_seed(seed);
    make_call(call, specimen, seed);
    lay_out_plainly(call);
    progress->calls++;
    if (is_rightly_slow(call)) {
        plan_call(call);
        return;
    }
    run_call(call, plain_filler, stream, &plain);
    progress->launched += plain.launched;
    progress->nonempty += wrote_anything(&plain);
    progress->faults += plain.launched && plain.status;

    if (plain.launched) {
        random_seed(hash_of("layout", seed));
        lay_out_at_random(call);
        bool flawed = one_in(5);
        if (flawed)
            add_flaw(call);
        run_call(call, other_filler, stream, &other);
        if (!flawed)
            compare_runs(call, may_be_unwritten);
        free_outcome(&other);
        if (!flawed && one_in(32))
            starve_plan(call, one_in(2));
    }
    free_outcome(&plain);
}

/* In CPU time, so that a busy machine does not look like a hang. */
static void start_watchdog(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_OF_A_CALL}, NULL);
}

static _Noreturn void try_the_rest(const struct request *request)
{
    stream = start_device();
    for (; progress->specimen < specimen_count; progress->specimen++) {
        const struct specimen *specimen = &specimens[progress->specimen];
        if (fnmatch(request->pattern, specimen->name, FNM_EXTMATCH) != 0)
            continue;
        progress->seed = request->first_seed;
        start_watchdog();
        uint64_t unwritten = try_example(&progress->call, specimen);
        for (; progress->seed - request->first_seed < request->calls; progress->seed++) {
            start_watchdog();
            try_seed(&progress->call, specimen, progress->seed, unwritten);
        }
    }
    exit(EXIT_SUCCESS);
}

/* Returns the number of operators that failed. */
static int supervise(const struct request *request, const char *program)
{
    int failures = 0;
    for (; progress->specimen < specimen_count; progress->specimen++) {
        fflush(stdout);
        pid_t child = fork();
        if (child == 0)
            try_the_rest(request);
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        if (status == 0)
            break;
        failures++;
        if (WIFSIGNALED(status))
            printf("violation: %s\n", strsignal(WTERMSIG(status)));
        if (progress->specimen == specimen_count)
            break; /* a leak, which is found at the exit */
        print_call(&progress->call);
        printf("FAILED: %s 1 %s %lu\n\n", program, specimens[progress->specimen].name,
               progress->seed);
    }
    return failures;
}

int main(int argc, char **argv)
{
    const char *series = getenv("FOOTHILL_TEST_SEED");
    uint64_t first_seed = series ? strtoull(series, NULL, 10) * SEEDS_OF_A_SERIES : 0;
    struct request request = {argc > 1 ? strtoull(argv[1], NULL, 10) : 100,
                              argc > 2 ? argv[2] : "*",
                              argc > 3 ? strtoull(argv[3], NULL, 10) : first_seed};
    apply_settings("FOOTHILL_STRICT=0");
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(progress != MAP_FAILED);

    int failures = supervise(&request, argv[0]);
    printf("%ld calls: %ld launched, %ld with elements to write, %ld compared in two layouts, %ld "
           "faults in the data; %d operators failed\n",
           progress->calls, progress->launched, progress->nonempty, progress->compared,
           progress->faults, failures);
    /* Refusals alone would prove little. */
    bool reached_kernels = progress->calls < 1000 || progress->nonempty > progress->calls / 4;
    return failures == 0 && progress->calls > 0 && reached_kernels ? EXIT_SUCCESS : EXIT_FAILURE;
}
