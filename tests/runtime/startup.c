/* aclInit and its file, settings, error text and injected failures. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

static aclError init_with(const char *json)
{
    int file = memfd_create("acl.json", 0);
    assert_int_equal(write(file, json, strlen(json)), strlen(json));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    aclError status = aclInit(path);
    close(file);
    return status;
}

static void second_init_is_refused_and_harmless(void)
{
    assert_fails(aclFinalize(), ACL_ERROR_UNINITIALIZE, "aclInit");
    aclrtStream stream = start_device();
    assert_fails(aclInit(NULL), 100002, "already called");
    char *block = device_bytes(8, 0);
    assert_ok(aclrtMemsetAsync(block, 8, 1, 8, stream));
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(block, 1, 8);

    assert_ok(aclFinalize());
    assert_fails(aclFinalize(), ACL_ERROR_REPEAT_FINALIZE, "already called");
    assert_ok(aclInit(""));
    assert_ok(aclnnInit(NULL));
    assert_ok(aclnnFinalize());
}

static void *expect_device_1(void *unused)
{
    int32_t device;
    assert_ok(aclrtGetDevice(&device));
    assert_int_equal(device, 1);
    assert_ok(aclrtSynchronizeDevice());
    assert_true(free_memory() > 0);
    return unused;
}

static void file_names_a_default_device(void)
{
    static const char *const files[] = {
        "{\"dump\": {\"dump_scene\": \"x\"}, \"defaultDevice\": {\"default_device\": \"1\"}}",
        "\xEF\xBB\xBF{\r\n\"defaultDevice\": {\r\n\"default_device\": \"1\"\r\n}\r\n}\r\n",
        "{\"defaultDevice\": {\"default_device\": 1}}",
        " \n\t{ \"defaultDevice\" : { \"default_device\" : \" 1 \" } } ",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(init_with(files[i]));
        on_other_thread(expect_device_1, NULL);
        assert_ok(aclFinalize());
        assert_ok(aclInit(NULL));
        assert_fails(aclrtSynchronizeDevice(), 107002, "");
        assert_ok(aclFinalize());
    }

    int32_t device;
    assert_ok(init_with(files[0]));
    assert_ok(aclrtSetDevice(0));
    assert_ok(aclrtGetDevice(&device));
    assert_int_equal(device, 0);
    on_other_thread(expect_device_1, NULL);
}

static void file_may_name_no_device(void)
{
    static const char *const files[] = {"", " \r\n", "\xEF\xBB\xBF", "{}"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(init_with(files[i]));
        assert_fails(aclrtSynchronizeDevice(), 107002, "");
        assert_ok(aclFinalize());
    }
}

static void broken_file_is_refused(void)
{
    assert_fails(aclInit("/no/such/acl.json"), ACL_ERROR_INVALID_FILE, "/no/such/acl.json");
    assert_fails(init_with("{\r\n\"a\": 1,\r\n\"b\" 2\r\n}"), ACL_ERROR_PARSE_FILE, "line 3");
    assert_fails(init_with("{\n\"a\": \"\\\n\"}"), ACL_ERROR_PARSE_FILE, "line 2");
    assert_fails(init_with("{\n\"a\": \"\\u1\n\"}"), ACL_ERROR_PARSE_FILE, "line 2");
    assert_fails(init_with("{\n\xFF}"), ACL_ERROR_PARSE_FILE, "line 2");
    assert_fails(aclInit("/"), ACL_ERROR_INVALID_FILE, "Is a directory");
    assert_fails(init_with("[]"), ACL_ERROR_PARSE_FILE, "JSON object");
    assert_fails(init_with("{\"defaultDevice\": 0}"), ACL_ERROR_PARSE_FILE, "default_device");
    assert_fails(init_with("{\"defaultDevice\": {\"default_device\": \"-1\"}}"),
                 ACL_ERROR_PARSE_FILE, "default_device");
    assert_fails(init_with("{\"defaultDevice\": {\"default_device\": \"1\"}}"),
                 ACL_ERROR_RT_INVALID_DEVICEID, "visible devices is 1");
    assert_ok(aclInit(NULL));
}

static void expect_refused_setting(const char *name, const char *value, const char *allowed)
{
    pid_t child = fork();
    if (child == 0) {
        setenv(name, value, true);
        assert_fails(aclInit(NULL), ACL_ERROR_INVALID_PARAM, name);
        assert_fails(aclrtSetDevice(0), ACL_ERROR_INVALID_PARAM, allowed);
        assert_non_null(aclrtGetSocName());
        _exit(EXIT_SUCCESS);
    }
    assert_child_succeeds(child);
}

static void bad_settings_are_named(void)
{
    expect_refused_setting("FOOTHILL_SOC", "Ascend1", "Ascend910B3");
    expect_refused_setting("FOOTHILL_STRICT", "no", "0 to 1");
    expect_refused_setting("FOOTHILL_DEVICES", "0", "1 to 64");
    expect_refused_setting("FOOTHILL_MEMORY", "8X", "64M");
    expect_refused_setting("FOOTHILL_THREADS", "2.5", "1 to 256");
    expect_refused_setting("FOOTHILL_ISA", "mmx", "generic");
    expect_refused_setting("FOOTHILL_FAIL", "aclrtNothing:1", "FUNCTION:N");
    expect_refused_setting("FOOTHILL_FAIL", "aclrtSetDevice:0", "FUNCTION:N");
    expect_refused_setting("ASCEND_RT_VISIBLE_DEVICES", "1,0", "ascending");
}

static void injection_fails_the_nth_call(void)
{
    void *block;
    assert_ok(aclInit(NULL));
    assert_fails(aclrtSetDevice(0), ACL_ERROR_RT_INTERNAL_ERROR, "FOOTHILL_FAIL");
    assert_fails(aclrtSynchronizeDevice(), 107002, "");
    assert_ok(aclrtSetDevice(0));
    assert_ok(aclrtMalloc(&block, 8, ACL_MEM_MALLOC_HUGE_FIRST));
    assert_fails(aclrtMalloc(&block, 8, ACL_MEM_MALLOC_HUGE_FIRST), 207001, "call 2");
    assert_ok(aclrtMalloc(&block, 8, ACL_MEM_MALLOC_HUGE_FIRST));
}

static void *expect_no_error(void *unused)
{
    assert_string_equal(aclGetRecentErrMsg(), "");
    assert_ok(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL));
    return unused;
}

static void last_error_is_per_thread_and_never_stale(void)
{
    expect_no_error(NULL);
    assert_fails(aclrtSetDevice(7), 107001, "aclrtSetDevice: deviceId is 7");
    on_other_thread(expect_no_error, NULL);
    assert_int_equal(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), 107001);
    assert_int_equal(aclrtGetLastError(ACL_RT_THREAD_LEVEL), 107001);
    assert_ok(aclrtGetLastError(ACL_RT_THREAD_LEVEL));

    assert_fails(aclrtSetDevice(7), 107001, "");
    assert_fails(aclrtGetDeviceCount(NULL), ACL_ERROR_INVALID_PARAM, "is null");
    assert_ok(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL));
}

/* What the action writes to standard error. */
static const char *log_of(void (*action)(void))
{
    static char text[1024];
    int original = dup(STDERR_FILENO);
    int file = memfd_create("log", 0);
    if (original < 0 || file < 0)
        abort();
    dup2(file, STDERR_FILENO);
    action();
    dup2(original, STDERR_FILENO);
    memset(text, 0, sizeof text);
    assert_true(pread(file, text, sizeof text - 1, 0) >= 0);
    close(file);
    close(original);
    return text;
}

static void run_correctly(void)
{
    int32_t device;
    assert_int_equal(aclrtGetDevice(&device), 107002);
    assert_ok(aclrtDestroyStream(start_device()));
    assert_int_equal(aclInit(NULL), 100002);
    aclAppLog(ACL_INFO, "f", "client.c", 3, "below the level");
}

static void make_mistakes(void)
{
    assert_int_equal(aclrtFree(NULL), ACL_ERROR_INVALID_PARAM);
    aclAppLog(ACL_ERROR, "f", "client.c", 3, "%d wrong", 2);
}

static void only_mistakes_are_logged(void)
{
    assert_string_equal(log_of(run_correctly), "");
    assert_string_equal(log_of(make_mistakes),
                        "[ERROR] foothill: aclrtFree: devPtr is null (100000)\n"
                        "[ERROR] foothill: client.c:3: f: 2 wrong\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(second_init_is_refused_and_harmless),
        TEST_WITH(file_names_a_default_device, "FOOTHILL_DEVICES=2"),
        TEST(file_may_name_no_device),
        TEST(broken_file_is_refused),
        TEST(bad_settings_are_named),
        TEST_WITH(injection_fails_the_nth_call, "FOOTHILL_FAIL=aclrtSetDevice:1,aclrtMalloc:2"),
        TEST(last_error_is_per_thread_and_never_stale),
        TEST_WITH(only_mistakes_are_logged, "ASCEND_GLOBAL_LOG_LEVEL=3"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
