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

struct operand {
    aclTensorDesc *desc;
    aclDataBuffer *buffer;
    void *data;
};

static struct operand device_vector(aclDataType type, int64_t length, const void *values)
{
    aclTensorDesc *desc = aclCreateTensorDesc(type, 1, &length, ACL_FORMAT_ND);
    void *data = device_copy(values, aclGetTensorDescSize(desc));
    return (struct operand){desc, aclCreateDataBuffer(data, aclGetTensorDescSize(desc)), data};
}

static void host_inputs_are_copied_at_the_call(void)
{
    aclrtStream stream = start_device();
    float addend[] = {10, 20};
    struct operand x = device_vector(ACL_FLOAT, 2, (float[]){1, 2});
    aclTensorDesc *host = aclCreateTensorDesc(ACL_FLOAT, 1, INTS(2), ACL_FORMAT_ND);
    aclDataBuffer *host_buffer = aclCreateDataBuffer(addend, sizeof addend);
    assert_ok(aclSetTensorPlaceMent(host, ACL_MEMTYPE_HOST));
    assert_ok(aclopSetModelDir("models"));

    aclrtEvent gate = close_gate(stream);
    assert_ok(aclopExecuteV2("Add", 2, (aclTensorDesc *[]){x.desc, host},
                             (aclDataBuffer *[]){x.buffer, host_buffer}, 1, &x.desc, &x.buffer,
                             NULL, stream));
    addend[0] = 100;
    assert_ok(aclSetTensorConst(host, addend, sizeof addend));
    assert_ok(aclUpdateDataBuffer(host_buffer, NULL, 0));
    assert_ok(aclopExecute("Add", 2, (const aclTensorDesc *[]){x.desc, host},
                           (const aclDataBuffer *[]){x.buffer, host_buffer}, 1,
                           (const aclTensorDesc *[]){x.desc}, &x.buffer, NULL, stream));
    aclDestroyTensorDesc(host);
    assert_false(is_complete(stream));
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_equal(x.data, (float[]){111, 42}, sizeof addend);
}

static void a_handle_outlives_what_it_was_made_with(void)
{
    aclrtStream stream = start_device();
    struct operand x = device_vector(ACL_FLOAT, 2, (float[]){1, 2});
    const aclTensorDesc *const descs[] = {x.desc};
    aclopAttr *attr = aclopCreateAttr();
    assert_fails(
        aclopCompile("Muls", 1, descs, 1, descs, attr, ACL_ENGINE_SYS, ACL_COMPILE_SYS, NULL),
        ACL_ERROR_OP_ATTR_NOT_MATCH, "value");
    assert_ok(aclopSetAttrFloat(attr, "value", 3));
    aclopHandle *handle;
    assert_ok(aclopCreateHandle("Muls", 1, descs, 1, descs, attr, &handle));
    aclopDestroyAttr(attr);
    aclDestroyTensorDesc(x.desc);

    const aclDataBuffer *const inputs[] = {x.buffer};
    for (int i = 0; i < 2; i++)
        assert_ok(aclopExecWithHandle(handle, 1, inputs, 1, &x.buffer, stream));
    assert_ok(aclUpdateDataBuffer(x.buffer, (float[2]){0}, 8));
    assert_fails(aclopExecWithHandle(handle, 1, inputs, 1, &x.buffer, stream),
                 ACLNN_ERR_PARAM_INVALID, "not device memory");
    aclopDestroyHandle(handle);
    assert_fails(aclopExecWithHandle(handle, 1, inputs, 1, &x.buffer, stream),
                 ACL_ERROR_INVALID_PARAM, "already destroyed");
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_equal(x.data, (float[]){9, 18}, 8);
}

static void inference_uses_values_where_it_is_given_them(void)
{
    aclTensorDesc *inputs[] = {aclCreateTensorDesc(ACL_INT8, 1, INTS(6), ACL_FORMAT_ND),
                               aclCreateTensorDesc(ACL_INT64, 1, INTS(2), ACL_FORMAT_ND)};
    aclDataBuffer *buffers[] = {aclCreateDataBuffer(NULL, 0), aclCreateDataBuffer(NULL, 0)};
    aclTensorDesc *output = aclCreateTensorDesc(ACL_DT_UNDEFINED, 0, NULL, ACL_FORMAT_ND);
    assert_ok(aclopInferShape("Reshape", 2, inputs, buffers, 1, &output, NULL));
    assert_int_equal(aclGetTensorDescType(output), ACL_INT8);
    assert_int_equal(aclGetTensorDescNumDims(output), ACL_UNKNOWN_RANK);

    int64_t shape[] = {2, -1};
    assert_ok(aclUpdateDataBuffer(buffers[1], shape, sizeof shape));
    assert_ok(aclopInferShape("Reshape", 2, inputs, buffers, 1, &output, NULL));
    assert_ok(aclGetTensorDescDimV2(output, 1, shape));
    assert_int_equal(shape[0], 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(descriptions_keep_what_they_are_given),
        TEST(buffers_are_an_address_and_a_size),
        TEST(attributes_of_every_kind_can_replace_each_other),
        TEST(compiling_just_in_time_reads_as_disabled_until_it_is_set),
        TEST(an_unknown_type_is_named),
        TEST(host_inputs_are_copied_at_the_call),
        TEST(a_handle_outlives_what_it_was_made_with),
        TEST(inference_uses_values_where_it_is_given_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
