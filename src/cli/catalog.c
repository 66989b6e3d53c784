#include "cli/catalog.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static struct text search_key(const char *name)
{
    static const char prefix[] = "aclnn", suffix[] = "getworkspacesize";
    struct text key = {""};
    for (size_t length = 0; *name && length < sizeof key.chars - 1; name++)
        if (*name != '_')
            key.chars[length++] = (char)tolower((unsigned char)*name);

    char *end = strstr(key.chars, suffix);
    if (end && strcmp(end, suffix) == 0)
        *end = '\0';
    bool has_prefix = strncmp(key.chars, prefix, strlen(prefix)) == 0;
    return text_of("%s", key.chars + (has_prefix ? strlen(prefix) : 0));
}

const struct catalog_entry *catalog_find(const char *name)
{
    struct text key = search_key(name);
    const struct catalog_entry *loose = NULL;
    for (const struct catalog_entry *it = catalog; it < catalog + catalog_size; it++) {
        if (strcmp(it->name, name) == 0)
            return it;
        if (!loose && strcmp(search_key(it->name).chars, key.chars) == 0)
            loose = it;
    }
    return loose;
}

/* Counts insertions, deletions, replacements and swaps of neighbours, keeping three rows. */
static int64_t edit_distance(const struct text *a, const struct text *b)
{
    const char *x = a->chars, *y = b->chars;
    int64_t rows[3][sizeof b->chars], height = (int64_t)strlen(x), width = (int64_t)strlen(y);
    for (int64_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (int64_t i = 1; i <= height; i++) {
        int64_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (int64_t j = 1; j <= width; j++) {
            int64_t replaced = above[j - 1] + (x[i - 1] != y[j - 1]);
            row[j] = min_i64(replaced, min_i64(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && x[i - 1] == y[j - 2] && x[i - 2] == y[j - 1])
                row[j] = min_i64(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

/* A few slips of the finger apart, or one a telling part of the other. */
static bool is_similar(const struct text *given, const struct text *known, int64_t distance)
{
    int64_t length = (int64_t)strlen(given->chars);
    return distance <= min_i64(length / 2, 2) ||
           (length >= 3 && strstr(known->chars, given->chars)) ||
           (strlen(known->chars) >= 4 && strstr(given->chars, known->chars));
}

int catalog_suggest(const struct catalog_entry **found, int capacity, const char *name)
{
    enum { MAX_DISTANCE = 24 };
    struct text given = search_key(name);
    int count = 0;
    for (int64_t distance = 1; distance <= MAX_DISTANCE; distance++) {
        for (size_t i = 0; i < catalog_size && count < capacity; i++) {
            struct text known = search_key(catalog[i].name);
            if (edit_distance(&given, &known) == distance && is_similar(&given, &known, distance))
                found[count++] = &catalog[i];
        }
    }
    return count;
}
