/* foothill check: runs a program under the checker, and reports what that finds. */
#include "cli/cli.h"
#include "cli/report.h"

static void handle(struct record *record)
{
    if (record->kind == RECORD_FINDING) {
        struct finding finding = take_finding(record);
        report(&finding);
    }
}

static void list_rules(const char *unused)
{
    (void)unused;
    print_rules();
    exit(finish_output());
}

int command_check(int argc, char **argv)
{
    const char *nan = NULL;
    const struct command_option options[] = {
        {"nan", NULL, "Also find the first operator that makes NaN or infinity", &nan},
        suppressions_option,
        json_option,
        log_file_option,
        {"rules", NULL, "List the kinds of finding, and exit", .take = list_rules},
        {0},
    };
    const struct command_help help = {
        "Runs a program and its children, and reports leaks, overruns, races and reads of\n"
        "memory that was never written.",
        "The exit status is 99 if there is a finding, and otherwise the program's."};
    struct watch watch = {prepare_program(argc, argv, options, help), .handle = handle};
    watch.tools = TOOL_CHECK | (nan ? TOOL_NAN : 0);

    open_report();
    struct outcome outcome = watch_program(&watch);
    expect_loaded(&watch, outcome);
    return close_report("check", watch.program, outcome.status);
}
