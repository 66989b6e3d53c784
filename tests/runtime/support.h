/* What the C tests share. They use the public interface alone.
 *
 * Each test runs in a process of its own, in which the library has not started yet. So it can have
 * its own settings, it need not tidy up, and any of its threads may assert. */
#pragma once

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include <cmocka.h>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_gelu.h"
#include "aclnnop/aclnn_zero.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define INTS(...) ((const int64_t[]){__VA_ARGS__})

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

enum { KIB = 1024, MIB = 1024 * KIB };

/* ---- Running ---- */

struct test {
    void (*body)(void);
    const char *settings; /* "NAME=value NAME=value" */
};

void run_in_child(void **test);
/* Replaces those of the environment, and silences the log. */
void apply_settings(const char *settings);

#define TEST_WITH(body, settings)                                          \
    {                                                                      \
        #body, run_in_child, NULL, NULL, &(struct test) { body, settings } \
    }
#define TEST(body) TEST_WITH(body, "")

void assert_child_succeeds(pid_t child);
pthread_t start_thread(void *(*main)(void *), void *argument);
/* Runs the function on a new thread, and waits for it. */
void on_other_thread(void *(*main)(void *), void *argument);
/* Polls without calling the library. The test's watchdog ends a wait that is in vain. */
void await_count(atomic_int *counter, int wanted);
void pause_briefly(void);
/* From 0 to bound - 1. Each thread has the same sequence on every run. */
int64_t random_below(int64_t bound);
void random_seed(uint64_t seed);

/* ---- Statuses ---- */

void check_status(aclError found, aclError expected, const char *text, const char *file, int line);

#define assert_ok(call) check_status(call, ACL_SUCCESS, "", __FILE__, __LINE__)
/* The message must hold the text. */
#define assert_fails(call, status, text) check_status(call, status, text, __FILE__, __LINE__)

/* ---- Devices, streams and memory ---- */

/* Initialises the library, sets device 0 and returns a new stream. */
aclrtStream start_device(void);
aclrtStream new_stream(void);
aclrtEvent new_event(void);
bool is_complete(aclrtStream stream);
size_t free_memory(void);

/* Work that is queued after this does not run until the gate is opened. */
aclrtEvent close_gate(aclrtStream stream);
void open_gate(aclrtEvent gate);

/* A host function that adds one to an atomic_int. */
void count_call(void *counter);

/* Every byte of the block has the value. */
char *device_bytes(size_t size, int value);
char *pinned_bytes(size_t size, int value);
char *device_copy(const void *host, size_t size);
void assert_device_equal(const void *device, const void *expected, size_t size);
void assert_device_filled(const void *device, int value, size_t size);

/* ---- Operators ---- */

aclTensor *new_view(aclDataType type, int rank, const int64_t *shape, const int64_t *strides,
                    int64_t offset, void *data);
aclTensor *new_vector(aclDataType type, int64_t length, void *data);
/* Phase one of aclnnInplaceCopy, which must need no workspace. */
aclOpExecutor *plan_copy(aclTensor *to, const aclTensor *from);
/* Queues a converting copy, and destroys its descriptors at once. */
void launch_convert(void *to, aclDataType to_type, void *from, aclDataType from_type,
                    int64_t length, aclrtStream stream);
