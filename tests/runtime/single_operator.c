/* The single-operator interface: its objects, its options, and calls by type name. */
#include "acl/acl_op_compiler.h"
#include "support.h"

static void descriptions_keep_what_they_are_given(void)
{
    aclTensorDesc *desc = aclCreateTensorDesc(ACL_FLOAT16, 2, INTS(2, 3), ACL_FORMAT_ND);
    assert_int_equal(aclGetTensorDescType(desc), ACL_FLOAT16);
    assert_int_equal(aclGetTensorDescElementCount(desc), 6);
    assert_int_equal(aclGetTensorDescSize(desc), 12);

    assert_ok(aclSetTensorFormat(desc, ACL_FORMAT_NCL));
    assert_ok(aclSetTensorShape(desc, 3, INTS(1, -1, 3)));
    assert_ok(aclSetTensorOriginFormat(desc, ACL_FORMAT_NC));
    assert_ok(aclSetTensorOriginShape(desc, 1, INTS(6)));
    assert_int_equal(aclGetTensorDescFormat(desc), ACL_FORMAT_NCL);
    assert_int_equal(aclGetTensorDescNumDims(desc), 3);
    assert_int_equal(aclGetTensorDescSize(desc), 0);
    int64_t numbers[2];
    assert_ok(aclGetTensorDescDimV2(desc, 2, numbers));
    assert_int_equal(numbers[0], 3);
    assert_fails(aclGetTensorDescDimV2(desc, 3, numbers), ACL_ERROR_INVALID_PARAM, "the rank is 3");

    assert_ok(aclSetTensorShapeRange(desc, 3, (int64_t[][2]){{1, 1}, {2, 9}, {3, 3}}));
    assert_ok(aclGetTensorDescDimRange(desc, 1, 2, numbers));
    assert_memory_equal(numbers, INTS(2, 9), sizeof numbers);
    aclSetTensorDescName(desc, "x");
    assert_string_equal(aclGetTensorDescName(desc), "x");
    assert_ok(aclSetTensorDynamicInput(desc, "x"));
    assert_ok(aclSetTensorConst(desc, numbers, sizeof numbers));
    assert_fails(aclSetTensorPlaceMent(desc, 7), ACL_ERROR_INVALID_PARAM, "memType is 7");
    assert_ok(aclSetTensorShape(desc, 1, INTS(-2)));
    assert_int_equal(aclGetTensorDescNumDims(desc), ACL_UNKNOWN_RANK);

    aclDestroyTensorDesc(desc);
    assert_fails(aclSetTensorFormat(desc, 0), ACL_ERROR_INVALID_PARAM, "already destroyed");
    assert_null(aclCreateTensorDesc(ACL_FLOAT, 1, NULL, ACL_FORMAT_ND));
}

static void buffers_are_an_address_and_a_size(void)
{
    char bytes[4];
    aclDataBuffer *buffer = aclCreateDataBuffer(NULL, 0);
    assert_ok(aclUpdateDataBuffer(buffer, bytes, sizeof bytes));
    assert_ptr_equal(aclGetDataBufferAddr(buffer), bytes);
    assert_int_equal(aclGetDataBufferSizeV2(buffer), sizeof bytes);
    assert_ok(aclDestroyDataBuffer(buffer));
    assert_fails(aclDestroyDataBuffer(buffer), ACL_ERROR_INVALID_PARAM, "already destroyed");
}

static void attributes_of_every_kind_can_replace_each_other(void)
{
    aclopAttr *attr = aclopCreateAttr();
    assert_ok(aclopSetAttrBool(attr, "a", 1));
    assert_ok(aclopSetAttrInt(attr, "b", 1));
    assert_ok(aclopSetAttrFloat(attr, "a", 1));
    assert_ok(aclopSetAttrString(attr, "b", "text"));
    assert_ok(aclopSetAttrDataType(attr, "a", ACL_INT8));
    assert_ok(aclopSetAttrListBool(attr, "a", 2, (uint8_t[]){0, 1}));
    assert_ok(aclopSetAttrListInt(attr, "a", 0, NULL));
    assert_ok(aclopSetAttrListFloat(attr, "a", 1, (float[]){1}));
    assert_ok(aclopSetAttrListString(attr, "a", 2, (const char *[]){"", "b"}));
    assert_ok(aclopSetAttrListDataType(attr, "a", 1, (aclDataType[]){ACL_BOOL}));
    assert_ok(aclopSetAttrListListInt(attr, "a", 2, (int[]){2, 0},
                                      (const int64_t *[]){INTS(1, 2), NULL}));
    assert_fails(aclopSetAttrListInt(attr, "a", 1, NULL), ACL_ERROR_INVALID_PARAM, "is null");
    aclopDestroyAttr(attr);
    assert_fails(aclopSetAttrInt(attr, "a", 1), ACL_ERROR_INVALID_PARAM, "already destroyed");
}

static void compiling_just_in_time_reads_as_disabled_until_it_is_set(void)
{
    char value[8];
    assert_int_equal(aclGetCompileoptSize(ACL_OP_JIT_COMPILE), 8);
    assert_ok(aclGetCompileopt(ACL_OP_JIT_COMPILE, value, sizeof value));
    assert_string_equal(value, "disable");
    assert_fails(aclGetCompileopt(ACL_OP_JIT_COMPILE, value, 7), ACL_ERROR_INVALID_PARAM, "8 by");
    assert_ok(aclSetCompileopt(ACL_OP_JIT_COMPILE, "enable"));
    assert_ok(aclGetCompileopt(ACL_OP_JIT_COMPILE, value, sizeof value));
    assert_string_equal(value, "enable");
    assert_int_equal(aclGetCompileoptSize(ACL_DEBUG_DIR), 0);
    assert_ok(aclopSetCompileFlag(ACL_OP_COMPILE_FUZZ));
}

static void an_unknown_type_is_named(void)
{
    aclrtStream stream = start_device();
    assert_fails(aclopCompileAndExecute("Mystery", 0, NULL, NULL, 0, NULL, NULL, NULL,
                                        ACL_ENGINE_SYS, ACL_COMPILE_SYS, NULL, stream),
                 ACL_ERROR_OP_NOT_FOUND, "Mystery");
    assert_fails(aclopCompileAndExecuteV2("Mystery", 0, NULL, NULL, 0, NULL, NULL, NULL,
                                          ACL_ENGINE_SYS, ACL_COMPILE_SYS, NULL, stream),
                 ACL_ERROR_OP_NOT_FOUND, "Mystery");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(descriptions_keep_what_they_are_given),
        TEST(buffers_are_an_address_and_a_size),
        TEST(attributes_of_every_kind_can_replace_each_other),
        TEST(compiling_just_in_time_reads_as_disabled_until_it_is_set),
        TEST(an_unknown_type_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
