/* Tensors, scalars, arrays and lists. */
#include <math.h>

#include "aclnnop/aclnn_fill_scalar.h"
#include "support.h"

typedef aclnnStatus numbers_getter(const aclTensor *, int64_t **, uint64_t *);

static void assert_numbers(numbers_getter *get, const aclTensor *tensor, const int64_t *expected,
                           uint64_t expected_count)
{
    int64_t *numbers;
    uint64_t count;
    assert_ok(get(tensor, &numbers, &count));
    assert_int_equal(count, expected_count);
    assert_memory_equal(numbers, expected, count * sizeof *numbers);
    free(numbers);
}

static void tensor_keeps_copies_of_what_it_was_given(void)
{
    int64_t numbers[] = {2, 3, 1, 2, 11};
    aclTensor *tensor = aclCreateTensor(numbers, 2, ACL_BF16, numbers + 2, 5, ACL_FORMAT_NCHW,
                                        numbers + 4, 1, numbers);
    memset(numbers, 0, sizeof numbers);
    assert_numbers(aclGetViewShape, tensor, INTS(2, 3), 2);
    assert_numbers(aclGetViewStrides, tensor, INTS(1, 2), 2);
    assert_numbers(aclGetStorageShape, tensor, INTS(11), 1);

    int64_t offset;
    aclFormat format;
    aclDataType type;
    void *address;
    assert_ok(aclGetViewOffset(tensor, &offset));
    assert_ok(aclGetFormat(tensor, &format));
    assert_ok(aclGetDataType(tensor, &type));
    assert_ok(aclGetRawTensorAddr(tensor, &address));
    assert_int_equal(offset, 5);
    assert_int_equal(format, ACL_FORMAT_NCHW);
    assert_int_equal(type, ACL_BF16);
    assert_ptr_equal(address, numbers);
    assert_fails(aclGetFormat(tensor, NULL), 161001, "is null");
    assert_fails(aclGetFormat(NULL, &format), 161001, "is null");
}

static void init_describes_a_tensor_anew(void)
{
    const aclFormat nd = ACL_FORMAT_ND;
    aclTensor *tensor = new_view(ACL_FLOAT, 0, NULL, NULL, 0, NULL);
    assert_numbers(aclGetViewShape, tensor, INTS(0), 0);
    assert_ok(aclInitTensor(tensor, INTS(2, 3, 4), 3, ACL_INT8, NULL, 0, nd, NULL, 0, NULL));
    assert_fails(aclInitTensor(tensor, NULL, 1, ACL_INT8, NULL, 0, nd, NULL, 0, NULL), 161001,
                 "viewDims is null");
    assert_numbers(aclGetViewStrides, tensor, INTS(12, 4, 1), 3);
    assert_null(aclCreateTensor(INTS(1), UINT64_MAX, ACL_INT8, NULL, 0, nd, NULL, 0, NULL));
}

static void expect_unusable(aclTensor *tensor, const char *reason)
{
    uint64_t size;
    aclOpExecutor *executor;
    assert_fails(aclnnInplaceZeroGetWorkspaceSize(tensor, &size, &executor), 161002, reason);
    assert_null(executor);
}

static void phase_one_refuses_impossible_tensors(void)
{
    const int64_t huge = (int64_t)1 << 40;
    expect_unusable(new_vector(ACL_FLOAT, -1, NULL), "negative extent");
    expect_unusable(new_vector(ACL_STRING, 1, NULL), "dtype");
    expect_unusable(new_vector(1000, 1, NULL), "dtype");
    expect_unusable(new_view(ACL_FLOAT, 2, INTS(huge, huge), NULL, 0, NULL), "too many elements");
    expect_unusable(new_view(ACL_FLOAT, 1, INTS(3), INTS(INT64_MIN), 0, NULL), "a stride");
    expect_unusable(new_view(ACL_FLOAT, 1, INTS(3), NULL, INT64_MAX, NULL), "an offset");
    expect_unusable(new_view(ACL_INT4, 1, INTS(2), NULL, 1, NULL), "middle of a byte");
    expect_unusable(aclCreateTensor(INTS(16, 16), 2, ACL_FLOAT16, NULL, 0, ACL_FORMAT_FRACTAL_NZ,
                                    INTS(1, 1, 16, 16), 4, NULL),
                    "private format");
}

static void expect_scalar(aclDataType type, void *value, double expected)
{
    char *block = device_bytes(sizeof expected, 0);
    aclScalar *scalar = aclCreateScalar(value, type);
    memset(value, 0, aclDataTypeSize(type));
    uint64_t size;
    aclOpExecutor *executor;
    assert_ok(aclnnInplaceFillScalarGetWorkspaceSize(new_vector(ACL_DOUBLE, 1, block), scalar,
                                                     &size, &executor));
    assert_ok(aclDestroyScalar(scalar));
    assert_ok(aclnnInplaceFillScalar(NULL, size, executor, NULL));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_equal(block, &expected, sizeof expected);
}

static void scalars_of_every_type_keep_their_value(void)
{
    start_device();
    expect_scalar(ACL_BOOL, &(uint8_t){2}, 1);
    expect_scalar(ACL_INT8, &(int8_t){-3}, -3);
    expect_scalar(ACL_UINT8, &(uint8_t){200}, 200);
    expect_scalar(ACL_INT16, &(int16_t){-300}, -300);
    expect_scalar(ACL_UINT16, &(uint16_t){60000}, 60000);
    expect_scalar(ACL_INT32, &(int32_t){INT32_MIN}, -0x1p31);
    expect_scalar(ACL_UINT32, &(uint32_t){1U << 31}, 0x1p31);
    expect_scalar(ACL_INT64, &(int64_t){INT64_MIN}, -0x1p63);
    expect_scalar(ACL_UINT64, &(uint64_t){1ULL << 63}, 0x1p63);
    expect_scalar(ACL_FLOAT16, &(uint16_t){0xBE00}, -1.5);
    expect_scalar(ACL_BF16, &(uint16_t){0x3FC0}, 1.5);
    expect_scalar(ACL_FLOAT, &(float){0.1F}, 0.1F);
    expect_scalar(ACL_DOUBLE, &(double){0.1}, 0.1);
    expect_scalar(ACL_COMPLEX64, (float[]){2.5F, 0}, 2.5);
    expect_scalar(ACL_COMPLEX128, (double[]){0.1, 0}, 0.1);
    assert_null(aclCreateScalar(NULL, ACL_FLOAT));
    assert_null(aclCreateScalar(&(double){0}, ACL_STRING));
}

static void arrays_know_their_size(void)
{
    uint64_t size;
    aclIntArray *ints = aclCreateIntArray(NULL, 0);
    aclFloatArray *floats = aclCreateFloatArray((float[]){1, 2}, 2);
    aclBoolArray *bools = aclCreateBoolArray((bool[]){true, false, true}, 3);
    assert_ok(aclGetIntArraySize(ints, &size));
    assert_int_equal(size, 0);
    assert_ok(aclGetFloatArraySize(floats, &size));
    assert_int_equal(size, 2);
    assert_ok(aclGetBoolArraySize(bools, &size));
    assert_int_equal(size, 3);
    assert_ok(aclDestroyIntArray(ints));
    assert_ok(aclDestroyFloatArray(floats));
    assert_ok(aclDestroyBoolArray(bools));
    assert_ok(aclDestroyIntArray(NULL));
    assert_null(aclCreateIntArray(NULL, 1));
    assert_null(aclCreateIntArray(INTS(1), UINT64_MAX));
}

static void lists_destroy_their_members(void)
{
    uint64_t size;
    const aclTensor *twice = new_vector(ACL_FLOAT, 1, NULL);
    const aclTensor *gone = new_vector(ACL_FLOAT, 1, NULL);
    aclTensorList *tensors =
        aclCreateTensorList((const aclTensor *[]){twice, NULL, gone, twice}, 4);
    assert_ok(aclGetTensorListSize(tensors, &size));
    assert_int_equal(size, 4);
    assert_ok(aclDestroyTensor(gone));
    assert_ok(aclDestroyTensorList(tensors));
    assert_fails(aclDestroyTensor(twice), 161002, "already destroyed");

    const aclScalar *scalar = aclCreateScalar(&(double){1}, ACL_DOUBLE);
    aclScalarList *scalars = aclCreateScalarList(&scalar, 1);
    assert_ok(aclGetScalarListSize(scalars, &size));
    assert_int_equal(size, 1);
    assert_ok(aclDestroyScalarList(scalars));
    assert_fails(aclDestroyScalar(scalar), 161002, "already destroyed");
}

static void float16_converts_exactly_and_rounds_to_even(void)
{
    for (aclFloat16 half = 0; half < 0x7C00; half++) {
        int exponent = half >> 10;
        float step = ldexpf(1, (exponent ? exponent : 1) - 25);
        float value = step * (float)((half & 0x3FF) + (exponent ? 0x400 : 0));
        float tie = value + step / 2;
        assert_true(aclFloat16ToFloat(half) == value);
        assert_int_equal(aclFloatToFloat16(-value), half | 0x8000);
        assert_int_equal(aclFloatToFloat16(nextafterf(tie, 0)), half);
        assert_int_equal(aclFloatToFloat16(tie), half + half % 2);
        assert_int_equal(aclFloatToFloat16(nextafterf(tie, INFINITY)), half + 1);
    }
    assert_true(isnan(aclFloat16ToFloat(aclFloatToFloat16(NAN))));
    assert_true(aclFloat16ToFloat(0x7C00) == INFINITY);
}

static void a_transformed_weight_keeps_its_size(void)
{
    aclIntArray *shape = aclCreateIntArray(INTS(5, 7), 2);
    aclIntArray *vector = aclCreateIntArray(INTS(5), 1);
    aclIntArray *huge = aclCreateIntArray(INTS(INT64_MAX, 2), 2);
    uint64_t size = 0;
    assert_int_equal(aclnnCalculateMatmulWeightSizeV2(shape, ACL_FLOAT, &size), ACLNN_SUCCESS);
    assert_int_equal(size, 140);
    assert_int_equal(aclnnCalculateMatmulWeightSize(shape, &size), ACLNN_SUCCESS);
    assert_int_equal(size, 70);
    assert_int_equal(aclnnCalculateMatmulWeightSizeV2(shape, ACL_BOOL, &size),
                     ACLNN_ERR_PARAM_INVALID);
    assert_int_equal(aclnnCalculateMatmulWeightSize(vector, &size), ACLNN_ERR_PARAM_INVALID);
    assert_int_equal(aclnnCalculateMatmulWeightSize(huge, &size), ACLNN_ERR_PARAM_INVALID);
    assert_int_equal(aclnnCalculateMatmulWeightSize(shape, NULL), ACLNN_ERR_PARAM_NULLPTR);
    aclDestroyIntArray(shape);
    aclDestroyIntArray(vector);
    aclDestroyIntArray(huge);
}

static void a_format_cast_keeps_the_plain_layout(void)
{
    aclTensor *weight =
        aclCreateTensor(INTS(5, 7), 2, ACL_FLOAT16, NULL, 0, ACL_FORMAT_ND, NULL, 0, NULL);
    int64_t *shape = NULL;
    uint64_t rank = 0;
    int format = -1;
    assert_int_equal(aclnnNpuFormatCastCalculateSizeAndFormat(weight, ACL_FORMAT_FRACTAL_NZ,
                                                              ACL_FLOAT16, &shape, &rank, &format),
                     ACLNN_SUCCESS);
    assert_int_equal(format, ACL_FORMAT_ND);
    assert_int_equal(rank, 2);
    assert_memory_equal(shape, INTS(5, 7), 2 * sizeof *shape);
    free(shape);
    assert_int_equal(aclnnNpuFormatCastCalculateSizeAndFormat(weight, ACL_FORMAT_ND, ACL_FLOAT16,
                                                              &shape, NULL, &format),
                     ACLNN_ERR_PARAM_NULLPTR);
    aclDestroyTensor(weight);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tensor_keeps_copies_of_what_it_was_given),
        TEST(init_describes_a_tensor_anew),
        TEST(phase_one_refuses_impossible_tensors),
        TEST(scalars_of_every_type_keep_their_value),
        TEST(arrays_know_their_size),
        TEST(a_transformed_weight_keeps_its_size),
        TEST(a_format_cast_keeps_the_plain_layout),
        TEST(lists_destroy_their_members),
        TEST(float16_converts_exactly_and_rounds_to_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
