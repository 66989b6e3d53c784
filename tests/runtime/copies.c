/* Copies and fills of bytes. */
#include "support.h"

static const aclrtMemcpyKind to_device = ACL_MEMCPY_HOST_TO_DEVICE;
static const aclrtMemcpyKind to_host = ACL_MEMCPY_DEVICE_TO_HOST;
static const aclrtMemcpyKind on_device = ACL_MEMCPY_DEVICE_TO_DEVICE;

/* Pageable host memory, with a pattern that no power of two is a period of. */
static char pattern[2 * MIB];
static char scratch[2 * MIB];

static aclrtStream start(void)
{
    for (size_t i = 0; i < 251; i++)
        pattern[i] = (char)(i + 1);
    for (size_t at = 251; at + 251 <= sizeof pattern; at += 251)
        memcpy(pattern + at, pattern, 251);
    return start_device();
}

static void any_size_and_alignment_makes_the_round_trip(void)
{
    static const size_t sizes[] = {1, 63, 64 * KIB + 1, 256 * KIB, MIB + 13};
    aclrtStream stream = start();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i];
        char *first = device_bytes(size + 4, 0);
        char *second = device_bytes(size + 2, 0);
        assert_ok(aclrtMemcpy(first + 3, size, pattern + i, size, to_device));
        assert_ok(aclrtMemcpyAsync(second + 1, size, first + 3, size, on_device, stream));
        assert_ok(aclrtMemcpyAsync(scratch, size + 2, second, size + 2, to_host, stream));
        assert_ok(aclrtSynchronizeStream(stream));
        assert_memory_equal(scratch + 1, pattern + i, size);
        assert_int_equal(scratch[0] | scratch[size + 1], 0);

        assert_ok(aclrtMemsetAsync(second + 1, size, 0x1AB, size, stream));
        assert_ok(aclrtSynchronizeStream(stream));
        assert_device_filled(second + 1, 0xAB, size);
        assert_device_filled(second + 1 + size, 0, 1);
    }
}

static void every_kind_copies(void)
{
    start();
    char *source = device_copy(pattern, 16);
    for (int kind = ACL_MEMCPY_HOST_TO_HOST; kind <= ACL_MEMCPY_INTER_DEVICE_TO_DEVICE; kind++) {
        char *target = device_bytes(16, 0);
        assert_ok(aclrtMemcpy(target, 16, source, 16, kind));
        assert_device_equal(target, pattern, 16);
    }
    assert_ok(aclrtMemcpy(scratch, MIB, pattern, MIB, ACL_MEMCPY_HOST_TO_HOST));
    assert_memory_equal(scratch, pattern, MIB);
    assert_fails(aclrtMemcpy(source, 1, source, 1, 8), ACL_ERROR_INVALID_PARAM, "kind is 8");
}

static void overlapping_copies_move(void)
{
    start();
    char *block = device_copy(pattern, MIB + 5);
    assert_ok(aclrtMemcpy(block + 5, MIB, block, MIB, on_device));
    assert_device_equal(block + 5, pattern, MIB);
    assert_ok(aclrtMemcpy(block, MIB, block + 5, MIB, on_device));
    assert_device_equal(block, pattern, MIB);
}

static void check_rows(size_t width, size_t height, aclrtStream stream)
{
    size_t to_pitch = width + 3;
    size_t from_pitch = width + 8;
    size_t extent = to_pitch * (height - 1) + width;
    memset(scratch, 0, extent);
    for (size_t row = 0; row < height; row++)
        memcpy(scratch + row * to_pitch, pattern + row * from_pitch, width);

    char *block = device_bytes(extent, 0);
    assert_ok(aclrtMemcpy2d(block, to_pitch, pattern, from_pitch, width, height, to_device));
    assert_device_equal(block, scratch, extent);

    block = device_bytes(extent, 0);
    aclrtEvent gate = close_gate(stream);
    assert_ok(
        aclrtMemcpy2dAsync(block, to_pitch, pattern, from_pitch, width, height, to_device, stream));
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_equal(block, scratch, extent);
}

static void rows_are_copied_and_gaps_kept(void)
{
    aclrtStream stream = start();
    check_rows(1, 1, stream);
    check_rows(7, 5, stream);
    check_rows(1001, 999, stream);
    check_rows(300 * KIB, 3, stream);
}

static void batch_names_its_first_failure(void)
{
    aclrtStream stream = start();
    void *targets[] = {device_bytes(4, 0), device_bytes(8, 0)};
    void *sources[] = {pattern, pattern + 4};
    size_t sizes[] = {4, 8};
    size_t indexes[] = {0};
    aclrtMemcpyBatchAttr attribute = {.dstLoc.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    size_t failed;
    assert_ok(aclrtMemcpyBatch(targets, sizes, sources, sizes, 2, &attribute, indexes, 1, &failed));
    assert_int_equal(failed, SIZE_MAX);
    assert_device_equal(targets[0], pattern, 4);
    assert_device_equal(targets[1], pattern + 4, 8);

    sources[0] = pattern + 20;
    sizes[1] = 9;
    assert_fails(aclrtMemcpyBatchAsync(targets, sizes, sources, sizes, 2, &attribute, indexes, 1,
                                       &failed, stream),
                 ACL_ERROR_RT_PARAM_INVALID, "a block of 8 bytes");
    assert_int_equal(failed, 1);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_equal(targets[0], pattern + 20, 4);
}

static void pageable_is_read_at_the_call_and_pinned_in_order(void)
{
    aclrtStream stream = start();
    for (size_t size = 4; size <= MIB; size *= 512) {
        char *pinned = pinned_bytes(size, 1);
        char *from_pinned = device_bytes(size, 0);
        char *from_pageable = device_bytes(size, 0);
        memset(scratch, 1, size);
        aclrtEvent gate = close_gate(stream);
        assert_ok(aclrtMemcpyAsync(from_pinned, size, pinned, size, to_device, stream));
        assert_ok(aclrtMemcpyAsync(from_pageable, size, scratch, size, to_device, stream));
        memset(pinned, 2, size);
        memset(scratch, 2, size);
        assert_device_filled(from_pageable, 0, size);

        open_gate(gate);
        assert_ok(aclrtSynchronizeStream(stream));
        assert_device_filled(from_pinned, 2, size);
        assert_device_filled(from_pageable, 1, size);

        /* On an idle stream too. */
        assert_ok(aclrtMemcpyAsync(from_pageable, size, scratch, size, to_device, stream));
        memset(scratch, 3, size);
        assert_ok(aclrtSynchronizeStream(stream));
        assert_device_filled(from_pageable, 2, size);
    }
}

static void leaving_a_block_is_refused(void)
{
    const aclError outside = ACL_ERROR_RT_PARAM_INVALID;
    aclrtStream stream = start();
    char *block = device_bytes(64, 5);
    assert_fails(aclrtMemcpy(block + 1, 64, pattern, 64, to_device), outside,
                 "dst covers bytes 1 to 65 of a block of 64 bytes");
    assert_fails(aclrtMemcpyAsync(scratch, 65, block, 65, to_host, stream), outside, "src covers");
    assert_fails(aclrtMemcpy(pinned_bytes(8, 0), 9, block, 9, to_host), outside, "dst covers");
    assert_fails(aclrtMemcpy2d(block, 32, pattern, 1, 1, 3, to_device), outside, "0 to 65");
    assert_fails(aclrtMemset(block, 65, 0, 65), outside, "devPtr covers");
    assert_fails(aclrtMemsetAsync(block, 65, 0, 65, stream), outside, "devPtr covers");
    assert_fails(aclrtMemcpy(scratch, 8, block, 8, to_device), outside, "not device memory");
    assert_fails(aclrtMemcpy(block, 8, pattern, 8, to_host), outside, "not device memory");

    const aclError invalid = ACL_ERROR_INVALID_PARAM;
    assert_fails(aclrtMemcpy(block, 7, pattern, 8, to_device), invalid, "destMax is 7");
    assert_fails(aclrtMemset(block, 7, 0, 8), invalid, "maxCount is 7");
    assert_fails(aclrtMemcpy(block, 8, NULL, 8, to_device), invalid, "src is null");
    assert_fails(aclrtMemcpy2d(block, 3, pattern, 4, 4, 2, to_device), invalid, "pitches");
    assert_fails(aclrtMemset(block, SIZE_MAX, 0, SIZE_MAX), invalid, "beyond any block");
    assert_fails(aclrtMemcpy2d(block, (size_t)1 << 63, pattern, 1, 1, 3, to_device), invalid,
                 "beyond any block");
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(block, 5, 64);
}

static void empty_copies_need_no_memory(void)
{
    aclrtStream stream = start();
    assert_ok(aclrtMemcpy(NULL, 0, NULL, 0, to_device));
    assert_ok(aclrtMemcpyAsync(NULL, 0, NULL, 0, to_host, stream));
    assert_ok(aclrtMemcpy2d(NULL, 4, NULL, 4, 4, 0, to_device));
    assert_ok(aclrtMemsetAsync(NULL, 0, 0, 0, stream));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(any_size_and_alignment_makes_the_round_trip),
        TEST(every_kind_copies),
        TEST(overlapping_copies_move),
        TEST(rows_are_copied_and_gaps_kept),
        TEST(batch_names_its_first_failure),
        TEST(pageable_is_read_at_the_call_and_pinned_in_order),
        TEST(leaving_a_block_is_refused),
        TEST(empty_copies_need_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
