/* foothill ops: the operator reference. The pages under docs/operators are this command's output.
 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/chip.h"
#include "cli/catalog.h"
#include "cli/cli.h"
#include "cli/dtypes.h"

static const char help[] =
    "Usage: foothill ops                 List the operators\n"
    "       foothill ops NAME...         Describe these\n"
    "       foothill ops NAME --example  Print a whole C program that calls this one\n\n"
    "In a name, case, underscores and the leading aclnn are optional: gelu, inplace_copy.";

static void print_list(void)
{
    for (const struct catalog_entry *it = catalog; it < catalog + catalog_size; it++)
        printf("%-35s %-12s %s\n", it->name, it->family, it->summary);
}

static const struct catalog_entry *find_or_die(const char *name)
{
    const struct catalog_entry *entry = catalog_find(name);
    if (entry)
        return entry;

    const struct catalog_entry *similar[5];
    int count = catalog_suggest(similar, COUNT_OF(similar), name);
    struct text names = {""};
    for (int i = 0; i < count; i++)
        text_append_item(&names, similar[i]->name);
    if (count > 0)
        die(EXIT_FAILURE, "there is no operator %s; similar names: %s", name, names.chars);
    die(EXIT_FAILURE, "there is no operator %s; foothill ops lists them all", name);
}

static struct text family_names(unsigned families)
{
    static const char *const names[] = {
        [CHIP_910A] = "910A", [CHIP_910B] = "910B", [CHIP_910_93] = "910_93",
        [CHIP_950] = "950",   [CHIP_310P] = "310P", [CHIP_310B] = "310B",
    };
    struct text text = {""};
    for (size_t family = 0; family < COUNT_OF(names); family++)
        if (families & FAMILY(family))
            text_append_item(&text, names[family]);
    return text;
}

static void print_refusal(const struct refusal *refusal)
{
    const char *ending = __builtin_popcount(refusal->families) == 1 ? "s" : "";
    printf("  - %s refuse%s %s", family_names(refusal->families).chars, ending,
           refusal->dtypes ? dtype_set_text(refusal->dtypes).chars : "the whole operator");
    if (refusal->argument)
        printf(" in %s", refusal->argument);
    if (refusal->exhaustive)
        printf(", and take%s %s", ending, dtype_set_text(STANDARD & ~refusal->dtypes).chars);
    printf(". Evidence: %s.\n", refusal->evidence);
}

/* A null name stands for what the chips refuse in every operator. */
static void print_chips(const char *name)
{
    const struct refusal *refusal;
    bool any = false;
    for (size_t i = 0; (refusal = chip_refusal(i)); i++) {
        const char *subject = refusal->operator_name;
        if (name && subject ? strcmp(name, subject) != 0 : name != subject)
            continue;
        if (!any)
            puts("- Chips: all, with these refusals.");
        any = true;
        print_refusal(refusal);
    }
    if (!any)
        puts("- Chips: all.");
}

/* The standard dtypes are named as a whole where that is shorter. */
static void print_dtype_set(dtype_set set)
{
    dtype_set missing = STANDARD & ~set;
    if (__builtin_popcount(missing) > 3) {
        printf("%s", dtype_set_text(set).chars);
        return;
    }
    printf("the standard dtypes");
    if (missing)
        printf(" but %s", dtype_set_text(missing).chars);
    if (set & ~STANDARD)
        printf("; also %s", dtype_set_text(set & ~STANDARD).chars);
}

/* One line for all families that lack the same dtypes. */
static void print_shortfalls(const struct accepted_dtypes *accepted)
{
    unsigned done = 0;
    for (int family = 0; family < CHIP_FAMILIES; family++) {
        dtype_set taken = accepted->by_family[family];
        if (taken == accepted->any || done & FAMILY(family))
            continue;
        unsigned alike = 0;
        for (int other = family; other < CHIP_FAMILIES; other++)
            alike |= accepted->by_family[other] == taken ? FAMILY(other) : 0;
        done |= alike;
        printf("  - On %s: %s%s.\n", family_names(alike).chars, taken ? "not " : "none",
               taken ? dtype_set_text(accepted->any & ~taken).chars : "");
    }
}

static void print_dtypes(const struct catalog_entry *entry)
{
    struct accepted_dtypes accepted = find_accepted_dtypes(entry->name, &entry->call);
    if (!accepted.any) {
        printf("- Dtypes: unknown, since the example is refused here. %s\n", trial_message());
        return;
    }
    /* Such a tensor is not read, so the list would say nothing. */
    if (accepted.any == SET(NO_DTYPE) - 1)
        return;
    printf("- Dtypes of %s, in the example: ", accepted.names.chars);
    print_dtype_set(accepted.any);
    puts(".");
    print_shortfalls(&accepted);
}

static void print_entries(int count, char **names)
{
    for (int i = 0; i < count; i++)
        find_or_die(names[i]);
    for (int i = 0; i < count; i++) {
        const struct catalog_entry *entry = catalog_find(names[i]);
        fputs(entry->reference, stdout);
        print_dtypes(entry);
        print_chips(entry->name);
        putchar('\n');
    }
    fputs(catalog_conventions, stdout);
    print_chips(NULL);
}

static bool runs_example(const struct chip *chip, const struct catalog_entry *entry)
{
    dtype_set refused = chip_refused_dtypes(chip, entry->name);
    for (const aclDataType *type = entry->example_dtypes; *type != ACL_DT_UNDEFINED; type++)
        if (dtype_in(dtype_from_acl(*type), refused))
            return false;
    return !chip_lacks_operator(chip, entry->name);
}

/* The setting without which the example would be refused, or "". */
static struct text needed_setting(const struct catalog_entry *entry)
{
    if (runs_example(chip_find(DEFAULT_CHIP), entry))
        return (struct text){""};
    for (const struct chip *chip = chips; chip < chips + chip_count; chip++)
        if (runs_example(chip, entry))
            return text_of("FOOTHILL_SOC=%s", chip->name);
    return text_of("FOOTHILL_STRICT=0");
}

static void print_example(const struct catalog_entry *entry)
{
    struct text setting = needed_setting(entry);
    printf("/* Calls %s on small inputs, in compute() below, and prints the results.\n",
           entry->name);
    if (setting.chars[0])
        printf(" * The default chip refuses this call. Environment: %s\n", setting.chars);
    printf(" *\n"
           " *     cc example.c -o example -I\"$ASCEND_HOME_PATH/include\" "
           "-L\"$ASCEND_HOME_PATH/lib64\" \\\n"
           " *         -lascendcl -lnnopbase -lopapi -lm\n"
           " *     %s%s./example\n"
           " */",
           setting.chars, setting.chars[0] ? " " : "");
    for (const char *const *paragraph = entry->example; *paragraph; paragraph++)
        printf("\n%s", *paragraph);
}

int command_ops(int argc, char **argv)
{
    static const struct option options[] = {
        {"example", no_argument, NULL, 'e'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool example = false;
    for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (found == 'h') {
            puts(help);
            return finish_output();
        }
        if (found != 'e')
            die_of_option(found, argv);
        example = true;
    }

    int count = argc - optind;
    if (example && count != 1)
        die(EXIT_USAGE, "--example needs one name, as in: foothill ops aclnnGelu --example");
    if (example)
        print_example(find_or_die(argv[optind]));
    else if (count > 0)
        print_entries(count, argv + optind);
    else
        print_list();
    return finish_output();
}
