#include "runtime/config_file.h"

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

/* Also steps over a byte-order mark. */
static bool is_blank(FILE *file)
{
    char mark[3];
    long start = fread(mark, 1, 3, file) == 3 && memcmp(mark, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    fseek(file, start, SEEK_SET);
    char first;
    bool blank = fscanf(file, " %c", &first) == EOF && !ferror(file);
    fseek(file, start, SEEK_SET);
    return blank;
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
    if (!parse_integer(text.chars, 0, INT32_MAX, &id))
        return fail(ACL_ERROR_PARSE_FILE,
                    "%s: defaultDevice.default_device must be a device number, such as \"0\"",
                    path);
    *device = (int)id;
    return ACL_SUCCESS;
}

static aclError parse(FILE *file, const char *path, int *default_device)
{
    struct jansson json;
    if (!load_jansson(&json))
        return fail(ACL_ERROR_INTERNAL_ERROR, "cannot read %s: %s", path, dlerror());

    json_error_t error;
    json_t *root = json.load(file, 0, &error);
    if (!root)
        return fail(ACL_ERROR_PARSE_FILE, "%s, line %d: %s", path, error.line, error.text);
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
    aclError status = is_blank(file) ? ACL_SUCCESS : parse(file, path, default_device);
    fclose(file);
    return status;
}
