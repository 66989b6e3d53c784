#include "cli/json.h"

#include <string.h>

#include "cli/cli.h"

/* The length of the character that starts here, or 0 if none does. Jansson is the judge. */
static size_t character_length(const char *bytes, size_t available)
{
    for (size_t length = 1; length <= 4 && length <= available; length++) {
        json_t *character = json_stringn(bytes, length);
        json_decref(character);
        if (character)
            return length;
    }
    return 0;
}

json_t *json_text(const char *bytes)
{
    static const char replacement[] = "\xEF\xBF\xBD";
    json_t *text = bytes ? json_string(bytes) : json_null();
    if (text || !bytes)
        return text;

    size_t count = strlen(bytes);
    char *repaired = checked(malloc(count * strlen(replacement) + 1));
    char *end = repaired;
    for (size_t i = 0; i < count;) {
        size_t length = character_length(bytes + i, count - i);
        end = length ? mempcpy(end, bytes + i, length) : stpcpy(end, replacement);
        i += length ? length : 1;
    }
    text = json_stringn(repaired, (size_t)(end - repaired));
    free(repaired);
    return text;
}

json_t *json_texts(char *const *until_null)
{
    json_t *array = json_array();
    for (; *until_null; until_null++)
        json_array_append_new(array, json_text(*until_null));
    return array;
}
