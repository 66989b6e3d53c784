#include "cli/report.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "cli/json.h"
#include "cli/suppressions.h"

enum { JSON_VERSION = 1 };

static const char *log_path;
static const char *json_path;
static FILE *log_file;
static FILE *json_file;
static json_t *findings;
static size_t suppressed;

const struct command_option log_file_option = {
    "log-file", "FILE", "Write the report there, not to standard error", &log_path};
const struct command_option json_option = {"json", "FILE", "Also write the findings as JSON",
                                           &json_path};
const struct command_option suppressions_option = {
    "suppressions", "FILE", "Leave out the findings that the file lists; may be repeated",
    .take = read_suppressions};

FILE *open_report(void)
{
    /* Each finding goes out in one piece, between the program's own lines. */
    static char buffer[64 * KIB];
    log_file = log_path ? create_file(log_path) : stderr;
    setvbuf(log_file, buffer, _IOFBF, sizeof buffer);
    json_file = json_path ? create_file(json_path) : NULL;
    findings = checked(json_array());
    return log_file;
}

struct finding take_finding(struct record *record)
{
    struct finding finding = {.rule = (enum rule)((uint64_t)take_number(record) % RULE_COUNT),
                              .process = record->process.id,
                              .program = text_of("%s", record->process.name),
                              .in_child = !record->process.is_first};
    snprintf(finding.text, sizeof finding.text, "%s", take_text(record));
    finding.count = (int)min_i64(take_number(record), MAX_FINDING_SITES);
    for (int i = 0; i < finding.count; i++) {
        snprintf(finding.witnesses[i].label, sizeof finding.witnesses[i].label, "%s",
                 take_text(record));
        finding.witnesses[i].stack = take_stack(record);
    }
    return finding;
}

static void print_finding(const struct finding *finding)
{
    struct failure *failure = finding->failure;
    if (failure && !failure->shown) {
        fprintf(log_file, "\nfoothill: with --fail %s:%" PRId64 "\n", failure->stack->call,
                failure->ordinal);
        print_stack(log_file, 2, "the failing", failure->stack);
        failure->shown = true;
    }
    fprintf(log_file, "%s%s: %s", failure ? "  " : "\nfoothill: ", rule_name(finding->rule),
            finding->text);
    if (finding->in_child)
        fprintf(log_file, " (in %s, process %d)", finding->program.chars, finding->process);
    fputc('\n', log_file);
    for (int i = 0; i < finding->count; i++)
        print_stack(log_file, failure ? 4 : 2, finding->witnesses[i].label,
                    finding->witnesses[i].stack);
    fflush(log_file);
}

static json_t *finding_json(const struct finding *finding)
{
    json_t *stacks = json_array();
    for (int i = 0; i < finding->count; i++)
        json_array_append_new(stacks,
                              stack_json(finding->witnesses[i].label, finding->witnesses[i].stack));
    json_t *object = json_pack("{ss so si so so}", "rule", rule_name(finding->rule), "message",
                               json_text(finding->text), "process", finding->process, "program",
                               json_text(finding->program.chars), "stacks", stacks);
    if (finding->failure) {
        json_t *failure = stack_json("the failing", finding->failure->stack);
        json_object_set_new(failure, "number", json_integer(finding->failure->ordinal));
        json_object_set_new(object, "failure", failure);
    }
    return checked(object);
}

void report(const struct finding *finding)
{
    if (finding->failure)
        resolve_stack(finding->failure->stack);
    for (int i = 0; i < finding->count; i++)
        resolve_stack(finding->witnesses[i].stack);
    if (is_suppressed(finding)) {
        suppressed++;
        return;
    }
    print_finding(finding);
    json_array_append_new(findings, finding_json(finding));
}

void close_log(void)
{
    fflush(log_file);
    if (log_path)
        close_file(log_file, log_path);
}

int close_report(const char *tool, char **program, int program_status)
{
    size_t count = json_array_size(findings);
    struct text summary =
        count ? text_of("%zu finding%s", count, count == 1 ? "" : "s") : text_of("no findings");
    if (suppressed)
        text_append(&summary, ", %zu suppressed", suppressed);
    if (program_status)
        text_append(&summary, "; the program's exit status was %d", program_status);
    fprintf(log_file, "%sfoothill %s: %s\n", count ? "\n" : "", tool, summary.chars);
    close_log();
    if (log_path && count)
        fprintf(stderr, "foothill %s: %s; see %s\n", tool, summary.chars, log_path);

    if (json_file) {
        json_t *root = json_pack("{si ss so si sI so}", "version", JSON_VERSION, "tool", tool,
                                 "command", json_texts(program), "exit_status", program_status,
                                 "suppressed", (json_int_t)suppressed, "findings", findings);
        json_dumpf(checked(root), json_file, JSON_INDENT(2));
        fputc('\n', json_file);
        close_file(json_file, json_path);
    }
    return count ? EXIT_FINDING : program_status;
}
