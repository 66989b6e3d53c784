#include "cli/suppressions.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "cli/cli.h"

#define HEADING "foothill-suppressions"
#define VERSION "1"

struct suppression {
    char *rule;
    char *pattern;
};

static struct suppression *suppressions;
static size_t count;

static bool matches(const char *pattern, const char *text)
{
    return text && fnmatch(pattern, text, 0) == 0;
}

static char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = 0;
    return text;
}

/* Ends the text after its first word, and returns the rest. */
static char *split_word(char *text)
{
    char *rest = text + strcspn(text, " \t");
    if (*rest)
        *rest++ = 0;
    return trimmed(rest);
}

static void add(const char *path, int line, const char *rule, const char *pattern)
{
    enum rule known = 0;
    while (known < RULE_COUNT && !matches(rule, rule_name(known)))
        known++;
    if (known == RULE_COUNT)
        die(EXIT_USAGE, "%s:%d: \"%s\" is not a rule; foothill check --rules lists them", path,
            line, rule);
    if (!pattern[0])
        die(EXIT_USAGE,
            "%s:%d: %s needs a function, file or library to look for in the stacks, or * for any",
            path, line, rule);
    suppressions = with_room(suppressions, count, sizeof *suppressions);
    suppressions[count++] = (struct suppression){checked(strdup(rule)), checked(strdup(pattern))};
}

static _Noreturn void die_of_heading(const char *path, int line)
{
    die(EXIT_USAGE, "%s:%d: a suppression file must begin with \"" HEADING " " VERSION "\"", path,
        line);
}

void read_suppressions(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));

    char *buffer = NULL;
    size_t capacity = 0;
    bool has_heading = false;
    for (int line = 1; !feof(file) && !ferror(file); line++) {
        ssize_t length = getline(&buffer, &capacity, file);
        if (length < 0)
            break;
        if (strlen(buffer) != (size_t)length)
            die(EXIT_USAGE, "%s:%d: this is not UTF-8 text", path, line);
        char *word = trimmed(buffer + (strncmp(buffer, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0));
        if (!word[0] || word[0] == '#')
            continue;

        const char *rest = split_word(word);
        bool is_heading = strcmp(word, HEADING) == 0;
        if (is_heading && strcmp(rest, VERSION) != 0)
            die(EXIT_USAGE, "%s:%d: the version is \"%s\", but this Foothill reads only " VERSION,
                path, line, rest);
        has_heading |= is_heading;
        if (!has_heading)
            die_of_heading(path, line);
        if (!is_heading)
            add(path, line, word, rest);
    }
    if (ferror(file))
        die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    if (!has_heading)
        die_of_heading(path, 1);
    free(buffer);
    fclose(file);
}

static bool matches_path(const char *pattern, const char *path)
{
    return path && (matches(pattern, path) || matches(pattern, basename(path)));
}

static bool occurs_in(const char *pattern, const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct stack_frame *it = &stack->frames[i];
        if (matches(pattern, it->place.function) || matches_path(pattern, it->place.file) ||
            matches_path(pattern, it->module))
            return true;
    }
    return matches(pattern, stack->call);
}

bool is_suppressed(const struct finding *finding)
{
    for (size_t i = 0; i < count; i++) {
        const struct suppression *it = &suppressions[i];
        if (!matches(it->rule, rule_name(finding->rule)))
            continue;
        if (finding->failure && occurs_in(it->pattern, finding->failure->stack))
            return true;
        for (int j = 0; j < finding->count; j++)
            if (occurs_in(it->pattern, finding->witnesses[j].stack))
                return true;
    }
    return false;
}
