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

/* Levenshtein's, one row at a time. */
static int64_t edit_distance(const struct text *a, const struct text *b)
{
    int64_t row[sizeof b->chars], length = (int64_t)strlen(b->chars);
    for (int64_t j = 0; j <= length; j++)
        row[j] = j;
    for (const char *letter = a->chars; *letter; letter++) {
        int64_t diagonal = row[0]++;
        for (int64_t j = 1; j <= length; j++) {
            int64_t replaced = diagonal + (*letter != b->chars[j - 1]);
            diagonal = row[j];
            row[j] = min_i64(replaced, min_i64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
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
