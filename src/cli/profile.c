/* foothill profile: a table by operator, and a trace in the JSON format that Perfetto reads. */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/settings.h"
#include "base/sync.h"
#include "cli/cli.h"
#include "cli/json.h"
#include "cli/report.h"

/* An amount, and the time of those calls for which it is known. */
struct rate {
    double amount;
    int64_t time;
};

struct row {
    const char *name;
    int64_t calls;
    int64_t time;
    struct rate bytes;
    struct rate flops;
};

struct track {
    pid_t process;
    int64_t number;
};

static struct row **rows;
static size_t row_count;
static struct track *tracks;
static size_t track_count;
static int64_t peaks[MAX_DEVICES];
static FILE *trace;
static int64_t origin;

/* ---- The trace ---- */

static void write_event(json_t *event)
{
    static bool any;
    fputs(any ? ",\n" : "\n", trace);
    any = true;
    json_dumpf(checked(event), trace, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

static double microseconds(int64_t nanoseconds) { return (double)nanoseconds / MICROSECOND; }

static void write_name(const char *kind, struct track track, const char *name)
{
    write_event(json_pack("{ss ss si sI s{so}}", "ph", "M", "name", kind, "pid", track.process,
                          "tid", (json_int_t)track.number, "args", "name", json_text(name)));
}

/* Viewers take a track for a thread, whose number no other process may have. */
static int64_t track_of(pid_t process, int64_t device, int64_t stream)
{
    size_t index = 0;
    while (index < track_count &&
           (tracks[index].process != process || tracks[index].number != stream))
        index++;
    if (index == track_count) {
        tracks = with_room(tracks, track_count, sizeof *tracks);
        tracks[track_count++] = (struct track){process, stream};
        struct text name = text_of("device %" PRId64 ", stream %" PRId64, device, stream);
        if (stream == NO_STREAM)
            name = text_of("blocking calls");
        else if (stream < 0)
            name = text_of("replays, branch %" PRId64, NO_STREAM - stream);
        write_name("thread_name", (struct track){process, (int64_t)index + 1}, name.chars);
    }
    return (int64_t)index + 1;
}

/* ---- Records ---- */

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct row *)left)->name, ((const struct row *)right)->name);
}

/* A graph has a row for each of its nodes. */
static struct row *row_named(const char *name)
{
    static void *known;
    struct row key = {name};
    struct row **node = checked(tsearch(&key, &known, by_name));
    if (*node == &key) {
        *node = checked(malloc(sizeof key));
        **node = (struct row){checked(strdup(name))};
        rows = with_room(rows, row_count, sizeof(struct row *));
        rows[row_count++] = *node;
    }
    return *node;
}

static void add_to_rate(struct rate *rate, json_t *arguments, const char *key, int64_t amount,
                        int64_t time)
{
    if (amount == 0)
        return;
    rate->amount += (double)amount;
    rate->time += time;
    json_object_set_new(arguments, key, json_integer(amount));
}

static void take_run(struct record *record)
{
    struct row *row = row_named(take_text(record));
    int64_t device = take_number(record);
    int64_t stream = take_number(record);
    int64_t start = take_number(record);
    int64_t time = take_number(record);
    json_t *arguments = json_object();
    row->calls++;
    row->time += time;
    add_to_rate(&row->bytes, arguments, "bytes", take_number(record), time);
    add_to_rate(&row->flops, arguments, "flops", take_number(record), time);
    while (record->next < record->end) {
        const char *name = take_text(record);
        json_object_set_new(arguments, name, json_text(take_text(record)));
    }

    json_int_t track = track_of(record->process.id, device, stream);
    write_event(json_pack("{ss so si sI sf sf so}", "ph", "X", "name", json_text(row->name), "pid",
                          record->process.id, "tid", track, "ts", microseconds(start - origin),
                          "dur", microseconds(time), "args", arguments));
}

static void take_memory(struct record *record)
{
    int device = (int)((uint64_t)take_number(record) % MAX_DEVICES);
    int64_t time = take_number(record);
    json_int_t bytes = take_number(record);
    peaks[device] = max_i64(peaks[device], bytes);
    write_event(json_pack("{ss ss si sf s{sI}}", "ph", "C", "name",
                          text_of("device %d memory", device).chars, "pid", record->process.id,
                          "ts", microseconds(time - origin), "args", "bytes", bytes));
}

static void handle(struct record *record)
{
    if (record->kind == RECORD_PROCESS)
        write_name("process_name", (struct track){record->process.id}, record->process.name);
    else if (record->kind == RECORD_RUN)
        take_run(record);
    else if (record->kind == RECORD_MEMORY)
        take_memory(record);
}

/* ---- The table ---- */

static int by_time(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    return (a->time < b->time) - (a->time > b->time);
}

static struct text rate_text(struct rate rate)
{
    return rate.time ? text_of("%.1f", rate.amount / (double)rate.time) : text_of("-");
}

static void print_table(FILE *to, int64_t duration)
{
    int64_t total = 0;
    int width = (int)strlen("Operator");
    for (size_t i = 0; i < row_count; i++) {
        total += rows[i]->time;
        width = (int)max_i64(width, (int64_t)strlen(rows[i]->name));
    }
    if (row_count > 0)
        qsort(rows, row_count, sizeof(struct row *), by_time);

    fprintf(to, "%-*s %9s %11s %6s %11s %8s %8s\n", width, "Operator", "Calls", "Total ms", "Share",
            "Mean us", "GB/s", "GFLOP/s");
    for (size_t i = 0; i < row_count; i++) {
        const struct row *it = rows[i];
        fprintf(to, "%-*s %9" PRId64 " %11.3f %5.1f%% %11.1f %8s %8s\n", width, it->name, it->calls,
                (double)it->time / MILLISECOND,
                100.0 * (double)it->time / (double)max_i64(total, 1),
                microseconds(it->time) / (double)it->calls, rate_text(it->bytes).chars,
                rate_text(it->flops).chars);
    }
    fprintf(to, "\nOperators, copies and collectives took %.3f ms, and the program %.3f ms.\n",
            (double)total / MILLISECOND, (double)duration / MILLISECOND);
    for (int device = 0; device < MAX_DEVICES; device++)
        if (peaks[device] > 0)
            fprintf(to, "Peak memory of device %d: %" PRId64 " bytes (%.1f MiB)\n", device,
                    peaks[device], (double)peaks[device] / MIB);
}

int command_profile(int argc, char **argv)
{
    const char *path = "foothill-trace.json";
    const struct command_option options[] = {
        {"output", "FILE", "The trace (default: foothill-trace.json)", &path, .letter = 'o'},
        log_file_option,
        {0},
    };
    const struct command_help help = {
        "Runs a program and its children, prints their time by operator and their peak\n"
        "memory, and writes a trace that ui.perfetto.dev opens.",
        "The exit status is the program's."};
    struct watch watch = {prepare_program(argc, argv, options, help), TOOL_PROFILE,
                          .handle = handle};

    FILE *log = open_report();
    trace = create_file(path);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", trace);
    origin = now();
    struct outcome outcome = watch_program(&watch);
    fputs("\n]}\n", trace);
    close_file(trace, path);
    expect_loaded(&watch, outcome);

    print_table(log, outcome.duration);
    fprintf(log, "Trace: %s\n", path);
    close_log();
    return outcome.status;
}
