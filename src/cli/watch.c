#include "cli/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sync.h"
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/program.h"

enum { POLL_NANOSECONDS = 50 * MILLISECOND, BUFFER_BYTES = MIB };
/* How long a child that outlives the program has to load the library, and so be waited for. */
enum { GRACE_NANOSECONDS = 1000 * MILLISECOND };

static char path[PATH_MAX];

struct reader {
    const struct watch *watch;
    int file;
    off_t offset;
    pid_t first;
    struct process *processes;
    size_t process_count;
    struct process exhausted; /* the first in which the tools ran out of memory */
};

/* ---- Records ---- */

static _Noreturn void die_of_damage(void)
{
    die(EXIT_FAILURE, "the program's records in %s are damaged; is that disk full?", path);
}

int64_t take_number(struct record *record)
{
    int64_t number;
    if (record->end - record->next < (ptrdiff_t)sizeof number)
        die_of_damage();
    memcpy(&number, record->next, sizeof number);
    record->next += sizeof number;
    return number;
}

const char *take_text(struct record *record)
{
    const char *text = record->next;
    const char *zero = memchr(text, 0, (size_t)(record->end - text));
    if (!zero)
        die_of_damage();
    record->next = zero + 1;
    return text;
}

static void dispatch(struct reader *reader, struct record_header header, const char *start)
{
    struct record record = {header.kind, .next = start + sizeof header, .end = start + header.size};
    if (record.kind == RECORD_PROCESS) {
        if (take_number(&record) != RECORDS_VERSION)
            die_of_damage();
        reader->processes =
            with_room(reader->processes, reader->process_count, sizeof(struct process));
        reader->processes[reader->process_count++] = (struct process){
            header.process, checked(strdup(take_text(&record))), header.process == reader->first};
    }
    size_t index = reader->process_count;
    while (index > 0 && reader->processes[index - 1].id != header.process)
        index--;
    if (index == 0)
        die_of_damage();
    record.process = reader->processes[index - 1];
    if (record.kind == RECORD_EXHAUSTED && !reader->exhausted.id)
        reader->exhausted = record.process;
    reader->watch->handle(&record);
}

/* Leaves a record that is still being written for the next time. */
static void read_records(struct reader *reader)
{
    static char buffer[BUFFER_BYTES];
    for (size_t used = 1; used > 0; reader->offset += (off_t)used) {
        ssize_t count = pread(reader->file, buffer, sizeof buffer, reader->offset);
        struct record_header header;
        for (used = 0; (ssize_t)(used + sizeof header) <= count; used += header.size) {
            memcpy(&header, buffer + used, sizeof header);
            if (header.size < sizeof header || header.size > sizeof buffer)
                die_of_damage();
            if ((ssize_t)(used + header.size) > count)
                break;
            dispatch(reader, header, buffer + used);
        }
    }
}

static void remove_file(void)
{
    if (path[0])
        unlink(path);
    path[0] = 0;
}

static int create_records_file(const struct watch *watch)
{
    static bool registered;
    registered = registered || atexit(remove_file) == 0;
    const char *directory = getenv("TMPDIR");
    directory = directory && directory[0] == '/' ? directory : "/tmp";
    snprintf(path, sizeof path, "%s/foothill-XXXXXX", directory);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        die(EXIT_FAILURE, "cannot create a file in %s: %s", directory, strerror(errno));

    char request[sizeof path + 100];
    snprintf(request, sizeof request, "%d:%u:%" PRIu64 ":%" PRId64 ":%s", RECORDS_VERSION,
             watch->tools, watch->failing_site, watch->failing_occurrence, path);
    set_variable(TOOL_VARIABLE, request);
    return file;
}

/* ---- Processes ---- */

static pid_t start(const struct watch *watch, const sigset_t *mask)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_setsigmask(&attributes, mask);
    /* A group of its own lets all of it be stopped, but would cut a program off its terminal. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK |
                                              (watch->unattended ? POSIX_SPAWN_SETPGROUP : 0));
    int last_silenced = watch->output_wanted ? STDIN_FILENO : STDERR_FILENO;
    for (int stream = 0; watch->unattended && stream <= last_silenced; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);

    pid_t id;
    int error =
        posix_spawnp(&id, watch->program[0], &actions, &attributes, watch->program, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error)
        die_of_exec(watch->program[0], error);
    return id;
}

/* Returns whether any descendant is left. Sets the duration once the first has ended. */
static bool reap(pid_t first, int64_t elapsed, struct outcome *outcome)
{
    int status;
    pid_t id;
    while ((id = waitpid(-1, &status, WNOHANG)) > 0) {
        if (id == first) {
            outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            outcome->status = outcome->signal ? 128 + outcome->signal : WEXITSTATUS(status);
            outcome->duration = max_i64(elapsed, 1);
        }
    }
    return id == 0;
}

static bool any_watched_is_alive(const struct reader *reader)
{
    for (size_t i = 0; i < reader->process_count; i++)
        if (kill(reader->processes[i].id, 0) == 0)
            return true;
    return false;
}

static void pass_on(const struct watch *watch, pid_t first, const siginfo_t *signal, bool has_ended)
{
    if (watch->unattended)
        kill(-first, SIGKILL);
    else if (!has_ended && signal->si_code != SI_KERNEL) /* the terminal tells the program itself */
        kill(first, signal->si_signo);
}

static struct outcome supervise(struct reader *reader, const sigset_t *signals)
{
    const struct watch *watch = reader->watch;
    struct outcome outcome = {0};
    for (int64_t started = now();;) {
        siginfo_t signal;
        if (sigtimedwait(signals, &signal, &(struct timespec){0, POLL_NANOSECONDS}) > 0 &&
            signal.si_signo != SIGCHLD) {
            outcome.interrupted = true;
            pass_on(watch, reader->first, &signal, outcome.duration > 0);
        }
        int64_t elapsed = now() - started;
        bool any_left = reap(reader->first, elapsed, &outcome);
        read_records(reader);

        /* A daemon that has nothing to do with us must not keep the command from ending. */
        bool waits =
            !outcome.duration ||
            (any_left && !outcome.interrupted && !outcome.timed_out &&
             (elapsed - outcome.duration < GRACE_NANOSECONDS || any_watched_is_alive(reader)));
        if (!waits)
            return outcome;
        if (watch->time_limit && elapsed > watch->time_limit) {
            outcome.timed_out = true;
            kill(-reader->first, SIGKILL);
        }
    }
}

static void expect_complete(const struct reader *reader, int status)
{
    if (reader->exhausted.id)
        die(status,
            "the host ran out of memory in %s (process %d), which was not watched from then on",
            reader->exhausted.name, reader->exhausted.id);
    if (access(path, F_OK) != 0)
        die(status, "the program's records were lost: %s could not be written, or was removed",
            path);
}

struct outcome watch_program(const struct watch *watch)
{
    sigset_t signals;
    sigset_t previous;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    const int stops[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct sigaction action;
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stops[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, &previous);
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, no status would be kept for us */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct reader reader = {watch, create_records_file(watch)};
    reader.first = start(watch, &previous);
    struct outcome outcome = supervise(&reader, &signals);
    read_records(&reader);
    outcome.loaded = reader.process_count > 0;
    expect_complete(&reader, outcome.status ? outcome.status : EXIT_FAILURE);

    for (size_t i = 0; i < reader.process_count; i++)
        free((char *)reader.processes[i].name);
    free(reader.processes);
    close(reader.file);
    remove_file();
    sigprocmask(SIG_SETMASK, &previous, NULL);
    return outcome;
}

void expect_loaded(const struct watch *watch, struct outcome outcome)
{
    if (!outcome.loaded)
        die(outcome.status ? outcome.status : EXIT_FAILURE,
            "%s never loaded Foothill, so nothing was watched. It may use no device, find another "
            "libascendcl.so first, or drop " TOOL_VARIABLE " from its environment.",
            watch->program[0]);
}
