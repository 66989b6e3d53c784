/* Damaged settings and files for aclInit: each is understood, or refused with a message that says
 * where the trouble is. */
#include <regex.h>
#include <stdio.h>
#include <unistd.h>

#include "support.h"

enum { MOST_BYTES = 2048 };

static int rounds(int quick) { return getenv("FOOTHILL_TEST_FULL") ? 50 * quick : quick; }

static void seed_from_environment(void)
{
    const char *seed = getenv("FOOTHILL_TEST_SEED");
    random_seed(seed ? strtoull(seed, NULL, 10) : 1);
}

static void splice(char *text, size_t at, size_t removed, const char *piece)
{
    size_t added = strlen(piece);
    if (strlen(text) + added >= MOST_BYTES)
        return;
    memmove(text + at + added, text + at + removed, strlen(text + at + removed) + 1);
    memcpy(text + at, piece, added); // NOLINT(bugprone-not-null-terminated-result)
}

static void damage(char *text)
{
    static const char *const pieces[] = {
        "",   "",   "0", "1",  "7",  ",",    ":",
        ".",  "-",  " ", "\n", "K",  "B",    "e",
        "\"", "\\", "{", "]",  "%n", "\xff", "99999999999999999999",
    };
    for (int64_t edits = 1 + random_below(2); edits > 0; edits--) {
        size_t at = (size_t)random_below((int64_t)strlen(text) + 1);
        const char *piece = pieces[random_below(COUNT_OF(pieces))];
        splice(text, at, text[at] && random_below(2), piece);
        for (int copies = random_below(20) ? 0 : 300; copies > 0; copies--)
            splice(text, at, 0, piece);
    }
}

/* ---- Settings ---- */

#define CALL "0*[1-9][0-9]*"

/* What a setting takes, as a pattern. One that has a range as well is only held to the pattern. */
static const struct setting {
    const char *name, *example, *form;
    bool has_range;
} settings_to_damage[] = {
    {"FOOTHILL_STRICT", "1", "^0*[01]$"},
    {"FOOTHILL_DEVICES", "2", "^0*([1-9]|[1-5][0-9]|6[0-4])$"},
    {"FOOTHILL_THREADS", "2", "^0*([1-9][0-9]?|1[0-9][0-9]|2[0-4][0-9]|25[0-6])$"},
    {"ASCEND_GLOBAL_LOG_LEVEL", "4", "^0*[0-4]$"},
    {"FOOTHILL_ISA", "generic", "^generic$"},
    {"FOOTHILL_SOC", "Ascend910_9391", "^Ascend910_93[0-9][0-9]$"},
    {"FOOTHILL_MEMORY", "1.5GiB", "^[0-9]*\\.?[0-9]*([KG](iB)?|[KG]?B)?$", true},
    {"ASCEND_RT_VISIBLE_DEVICES", "0,2,3", "^[0-9]+(,[0-9]+)*$", true},
    {"FOOTHILL_FAIL", "aclrtFree:2,aclnnAdd:1", "^aclrtFree:" CALL ",aclnnAdd:" CALL "$", true},
};

static void try_setting(const struct setting *setting, const char *value)
{
    regex_t form;
    assert_int_equal(regcomp(&form, setting->form, REG_EXTENDED | REG_NOSUB), 0);
    bool is_well_formed = !value[0] || regexec(&form, value, 0, NULL, 0) == 0;
    regfree(&form);

    setenv(setting->name, value, true);
    if (strcmp(setting->name, "ASCEND_GLOBAL_LOG_LEVEL") == 0)
        assert_non_null(freopen("/dev/null", "w", stderr));
    aclError status = aclInit(NULL);
    bool is_named =
        status == ACL_ERROR_INVALID_PARAM && strstr(aclGetRecentErrMsg(), setting->name);
    if (status ? !is_named || (is_well_formed && !setting->has_range) : !is_well_formed)
        fail_msg("%s=\"%s\" gives %d: %s", setting->name, value, status, aclGetRecentErrMsg());
}

static void a_damaged_setting_is_understood_or_named(void)
{
    seed_from_environment();
    for (int round = rounds(200); round > 0; round--) {
        const struct setting *setting = &settings_to_damage[round % COUNT_OF(settings_to_damage)];
        char value[MOST_BYTES];
        snprintf(value, sizeof value, "%s", setting->example);
        damage(value);
        pid_t child = fork();
        if (child == 0) {
            try_setting(setting, value);
            _exit(EXIT_SUCCESS);
        }
        assert_child_succeeds(child);
    }
}

/* ---- aclInit's file ---- */

struct reading {
    aclError status;
    int32_t device;
    long line;
};

/* Through a pipe, which cannot be read twice. */
static struct reading read_config(const char *text)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
    close(ends[1]);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    struct reading reading = {aclInit(path), -1};
    close(ends[0]);

    if (!reading.status) {
        aclrtGetDevice(&reading.device);
        assert_ok(aclFinalize());
        return reading;
    }
    const char *message = aclGetRecentErrMsg();
    const char *line = strstr(message, ", line ");
    reading.line = line ? strtol(line + strlen(", line "), NULL, 10) : 0;
    if (reading.line < 1 && !strstr(message, "device") && !strstr(message, "JSON object"))
        fail_msg("\"%s\" gives: %s", text, message);
    return reading;
}

static void a_damaged_file_reads_the_same_from_windows(void)
{
    seed_from_environment();
    int understood = 0;
    for (int round = rounds(2000); round > 0; round--) {
        char text[MOST_BYTES] = "{\n\"dump\": [1, {}],\n\"defaultDevice\": {\n"
                                "\"default_device\": \"1\"\n}\n}\n";
        damage(text);
        char other[3 * MOST_BYTES];
        char *end = stpcpy(other, "\xEF\xBB\xBF \r\n\t");
        for (const char *it = text; *it; it++)
            end = *it == '\n' ? stpcpy(end, " \r\n") : mempcpy(end, it, 1);
        *end = '\0';

        struct reading plain = read_config(text);
        struct reading dressed = read_config(other);
        if (plain.status != dressed.status || plain.device != dressed.device ||
            dressed.line != (plain.line ? plain.line + 1 : 0))
            fail_msg("\"%s\" reads differently: %s", text, aclGetRecentErrMsg());
        understood += plain.device == 1;
    }
    assert_in_range(understood, rounds(2000) / 50, rounds(2000) / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_damaged_setting_is_understood_or_named),
        TEST_WITH(a_damaged_file_reads_the_same_from_windows, "FOOTHILL_DEVICES=2"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
