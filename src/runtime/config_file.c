#include "runtime/config_file.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/settings.h"

/* Jansson is loaded on demand, since most programs pass no file. */
struct jansson {
    __typeof__(json_loadf) *load;
    __typeof__(json_object_get) *member;
    __typeof__(json_string_value) *string;
    __typeof__(json_integer_value) *integer;
    __typeof__(json_delete) *destroy;
};

static bool load_jansson(struct jansson *json)
{
    void *library = dlopen(JANSSON_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    *json = (struct jansson){dlsym(library, "json_loadf"), dlsym(library, "json_object_get"),
                             dlsym(library, "json_string_value"),
                             dlsym(library, "json_integer_value"), dlsym(library, "json_delete")};
    return true;
}

/* Where a line's end is itself the fault, as after a backslash, Jansson has counted it already. */
static int line_of(const json_error_t *error)
{
    return error->line -
           (error->column == 0 && json_error_code(error) == json_error_invalid_syntax);
}

/* Steps over a byte-order mark and white space, without seeking, since the file may be a pipe.
 * Returns the number of whole lines that it has passed. */
static int skip_to_content(FILE *file)
{
    static const unsigned char mark[] = {0xEF, 0xBB, 0xBF};
    size_t matched = 0;
    int next = getc(file);
    for (; matched < sizeof mark && next == mark[matched]; matched++)
        next = getc(file);
    if (next != EOF && matched > 0 && matched < sizeof mark)
        next = mark[0]; /* for the parser to refuse */

    int lines = 0;
    for (; next != EOF && isspace(next); next = getc(file))
        lines += next == '\n';
    if (next != EOF)
        ungetc(next, file);
    return lines;
}

static char *without_spaces(char *text)
{
    for (char *end = strchr(text, '\0'); end > text && end[-1] == ' ';)
        *--end = '\0';
    return text + strspn(text, " ");
}

static aclError read_default_device(const struct jansson *json, const json_t *root,
                                    const char *path, int *device)
{
    if (!json_is_object(root))
        return fail(ACL_ERROR_PARSE_FILE, "%s must hold a JSON object", path);
    const json_t *section = json->member(root, "defaultDevice");
    if (!section)
        return ACL_SUCCESS;

    const json_t *value = json->member(section, "default_device");
    struct text text = {""};
    if (json_is_integer(value))
        text = text_of("%lld", json->integer(value));
    else if (json_is_string(value))
        text = text_of("%s", json->string(value));
    int64_t id;
    if (!parse_integer(without_spaces(text.chars), 0, INT32_MAX, &id))
        return fail(ACL_ERROR_PARSE_FILE,
                    "%s: defaultDevice.default_device must be a device number, such as \"0\"",
                    path);
    *device = (int)id;
    return ACL_SUCCESS;
}

static aclError parse(FILE *file, const char *path, int *default_device)
{
    int skipped_lines = skip_to_content(file);
    if (ferror(file))
        return fail(ACL_ERROR_INVALID_FILE, "cannot read %s: %s", path, strerror(errno));
    if (feof(file))
        return ACL_SUCCESS;
    struct jansson json;
    if (!load_jansson(&json))
        return fail(ACL_ERROR_INTERNAL_ERROR, "cannot read %s: %s", path, dlerror());

    json_error_t error;
    json_t *root = json.load(file, 0, &error);
    if (!root)
        return fail(ACL_ERROR_PARSE_FILE, "%s, line %d: %s", path, skipped_lines + line_of(&error),
                    error.text);
    aclError status = read_default_device(&json, root, path, default_device);
    json.destroy(root);
    return status;
}

aclError config_file_read(const char *path, int *default_device)
{
    *default_device = -1;
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(ACL_ERROR_INVALID_FILE, "cannot open %s: %s", path, strerror(errno));
    aclError status = parse(file, path, default_device);
    fclose(file);
    return status;
}
