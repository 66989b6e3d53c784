/* From a call's descriptions and buffers to an operator's types. */
#include "graph/single/request.h"

#include <string.h>

#include "acl/acl_rt.h"

static bool refuse(struct plan *p, aclError status, const char *name, const char *problem)
{
    return plan_refuse_with(p, status, text_of("%s %s", name, problem).chars);
}

static void *expect_handle(struct plan *p, enum handle_kind kind, const void *handle,
                           const char *what, const char *name)
{
    void *object = handle_get(kind, handle);
    if (!object)
        refuse(p, ACL_ERROR_INVALID_PARAM, text_of("the %s of %s", what, name).chars,
               handle_problem(kind, handle));
    return object;
}

/* The storage's shape may be flat, or left as it was created; the logical one is what counts. */
static bool read_operand(struct plan *p, struct given_tensor *operand, struct datum *datum,
                         const struct operands *given, int index, const char *name)
{
    struct description *d =
        expect_handle(p, HANDLE_TENSOR_DESC, given->descs[index], "description", name);
    const struct data_buffer *buffer =
        given->buffers ? expect_handle(p, HANDLE_DATA_BUFFER, given->buffers[index], "buffer", name)
                       : &(struct data_buffer){0};
    if (!d || !buffer)
        return false;
    *operand =
        (struct given_tensor){d->type != ACL_DT_UNDEFINED, d->placement != ACL_MEMTYPE_DEVICE,
                              buffer->address, buffer->bytes, d};
    if (d->constant)
        *operand = (struct given_tensor){operand->present, true, d->constant, d->constant_bytes, d};

    const char *problem =
        read_type(datum, d->type, d->format, d->origin_shape.rank, d->origin_shape.extents);
    if (d->format == ACL_FORMAT_ND && d->origin_format != ACL_FORMAT_UNDEFINED)
        datum->format = d->origin_format;
    datum->type.name = name;
    return problem ? refuse(p, ACL_ERROR_INVALID_PARAM, name, problem) : operand->present;
}

static bool expect_room(struct plan *p, aclError status, const struct given_tensor *operand,
                        const view *type)
{
    size_t needed = type_bytes(type);
    if (needed == 0 || (operand->address && operand->bytes >= needed))
        return plan_ok(p);
    return refuse(p, status, type->name,
                  text_of("is %s, which needs %zu bytes, but its buffer has %zu",
                          type_text(type).chars, needed, operand->address ? operand->bytes : 0)
                      .chars);
}

static bool expect_operands(struct plan *p, aclError status, const char *what,
                            const struct operands *given, int least, int most, bool needs_buffers)
{
    if (given->count < least || given->count > most)
        return plan_refuse_with(
            p, status,
            text_of("%d %s are given, but the operator has %d", given->count, what, most).chars);
    if (given->count > 0 && (!given->descs || (needs_buffers && !given->buffers)))
        return refuse(p, ACL_ERROR_INVALID_PARAM, "a null array is given for the", what);
    return plan_ok(p);
}

/* ---- Inputs ---- */

static void read_input(struct plan *p, struct request *r, const struct node_type *type, int index)
{
    struct given_tensor *operand = &r->inputs[index];
    struct datum datum;
    const char *name = type->inputs[index].name;
    if (!read_operand(p, operand, &datum, &r->given_inputs, index, name))
        return;
    bool known = shape_is_known(&datum.type) && datum.type.dtype != NO_DTYPE;
    if (r->action == EXECUTE && !known)
        refuse(p, ACL_ERROR_OP_INPUT_NOT_MATCH, name, "has an unknown shape or dtype");
    /* Inference is given data only where it needs it. */
    bool has_data = r->action == EXECUTE || (known && operand->address);
    if (has_data && plan_ok(p))
        expect_room(p, ACL_ERROR_OP_INPUT_NOT_MATCH, operand, &datum.type);
    if (has_data && plan_ok(p) && operand->on_host && type_bytes(&datum.type) > 0)
        datum.data = operand->address;
    call_set_input(&r->call, index, &datum);
}

static bool is_read_on_host(const struct request *r, int index)
{
    const struct node_type *type = r->call.type;
    bool needed =
        type->inputs[index].flags & INPUT_INTS || (type->evaluate && r->action == EXECUTE);
    return needed && r->call.in[index] && r->inputs[index].address &&
           shape_is_known(r->call.in[index]) && type_bytes(r->call.in[index]) > 0;
}

/* A copy is aligned, wherever the original lies. */
static aclError fetch_values(struct request *r)
{
    aclError status = ACL_SUCCESS;
    bool must_wait = r->action == EXECUTE && r->call.type->evaluate;
    for (int i = 0; i < r->given_inputs.count; i++)
        must_wait |= r->action == EXECUTE && is_read_on_host(r, i) && !r->inputs[i].on_host;
    if (must_wait)
        status = aclrtSynchronizeStream(r->stream);

    for (int i = 0; i < r->given_inputs.count && !status; i++) {
        struct datum *input = &r->call.inputs[i];
        if (!is_read_on_host(r, i))
            continue;
        size_t bytes = type_bytes(&input->type);
        status = r->inputs[i].on_host ? datum_make_private(input) : datum_allocate(input);
        if (!status && !r->inputs[i].on_host)
            status =
                aclrtMemcpy(input->data, bytes, r->inputs[i].address, bytes, ACL_MEMCPY_DEFAULT);
    }
    return status;
}

/* ---- Outputs ---- */

static void read_output(struct plan *p, struct request *r, int index)
{
    struct datum datum;
    const char *name = r->call.type->outputs[index].name;
    if (read_operand(p, &r->outputs[index], &datum, &r->given_outputs, index, name) &&
        r->action != INFER) {
        r->call.declared[index] = datum.type;
        r->call.declared_formats[index] = datum.format;
    }
}

static view without_ones(const view *type)
{
    view squeezed = {.rank = type->rank < 0 ? type->rank : 0};
    for (int dim = 0; dim < type->rank; dim++)
        if (type->shape[dim] != 1)
            squeezed.shape[squeezed.rank++] = type->shape[dim];
    return squeezed;
}

/* Callers describe a scalar as [1], and keep or drop reduced dimensions as they please. */
static bool fits(const view *declared, const view *result)
{
    if (shapes_agree(declared, result) || !shape_is_known(result))
        return true;
    view a = without_ones(declared);
    view b = without_ones(result);
    return shapes_agree(&a, &b);
}

bool expect_outputs(struct plan *p, const struct request *r)
{
    const struct call *call = &r->call;
    for (int i = 0; i < r->given_outputs.count && plan_ok(p); i++) {
        const view *result = &call->results[i].type;
        const view *declared = &call->declared[i];
        if (!r->outputs[i].present || result->dtype == NO_DTYPE)
            continue;
        /* Where data decides a shape, the description only offers room. */
        bool shape_is_free = r->describes_outputs && call->type->evaluate;
        if (declared->dtype != result->dtype || !(shape_is_free || fits(declared, result)))
            refuse(p, ACL_ERROR_OP_OUTPUT_NOT_MATCH, result->name,
                   text_of("is described as %s, but the result is %s", type_text(declared).chars,
                           type_text(result).chars)
                       .chars);
        else if (r->action == EXECUTE && shape_is_known(result))
            expect_room(p, ACL_ERROR_OP_OUTPUT_NOT_MATCH, &r->outputs[i], result);
    }
    return plan_ok(p);
}

void request_describe_outputs(const struct request *r)
{
    for (int i = 0; i < r->given_outputs.count; i++) {
        struct description *d = r->outputs[i].description;
        foothill_desc result;
        write_desc(&result, &r->call.results[i]);
        if (!r->outputs[i].present && r->action != INFER)
            continue;
        d->type = result.has_type ? (aclDataType)result.type : ACL_DT_UNDEFINED;
        d->shape.rank = (int)result.shape.rank;
        memcpy(d->shape.extents, result.shape.dims, sizeof result.shape.dims);
        d->origin_shape = d->shape;
    }
}

/* ---- The whole call ---- */

static bool begin(struct plan *p, struct request *r)
{
    const struct node_type *type = expect_node_type(p, r->type);
    if (!type)
        return false;
    plan_set_origin(p, type->info.name);
    if (!type->infer)
        return plan_refuse_with(p, ACL_ERROR_OP_TYPE_NOT_MATCH, "it has a meaning only in a graph");
    const struct attributes *attributes =
        r->attributes ? expect_handle(p, HANDLE_ATTRIBUTES, r->attributes, "set", "attributes")
                      : NULL;
    bool executes = r->action == EXECUTE;
    call_begin(p, &r->call, type, attributes, NULL);
    expect_operands(p, ACL_ERROR_OP_INPUT_NOT_MATCH, "inputs", &r->given_inputs, 0,
                    type->input_count, executes);
    return expect_operands(p, ACL_ERROR_OP_OUTPUT_NOT_MATCH, "outputs", &r->given_outputs,
                           type->output_count, type->output_count, executes);
}

aclError request_read(struct plan *p, struct request *r)
{
    if (!begin(p, r))
        return plan_status(p);
    const struct node_type *type = r->call.type;
    for (int i = 0; i < r->given_inputs.count; i++)
        read_input(p, r, type, i);
    for (int i = 0; i < r->given_outputs.count; i++)
        read_output(p, r, i);
    aclError status = plan_ok(p) ? fetch_values(r) : plan_status(p);
    if (status)
        return status;

    plan_set_origin(p, type->info.name);
    if (!call_infer(p, &r->call) || r->action == INFER)
        return plan_status(p);
    for (int i = 0; i < type->output_count; i++)
        if (dtype_in(r->call.declared[i].dtype, type->outputs[i].other_dtypes))
            r->call.results[i].type.dtype = r->call.declared[i].dtype;
    expect_outputs(p, r);
    return plan_status(p);
}

void request_end(struct request *r)
{
    for (int i = 0; i < MAX_PORTS; i++)
        datum_release(&r->call.inputs[i]);
}
