#include "graph/call.h"

#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "plan/checks.h"

static int compare_name(const void *name, const void *type)
{
    return strcmp(name, ((const struct node_type *)type)->info.name);
}

struct node_type *node_type_find(const char *name)
{
    return bsearch(name, node_types, node_type_count, sizeof *node_types, compare_name);
}

struct node_type *expect_node_type(struct plan *p, const char *name)
{
    struct node_type *type = node_type_find(name);
    if (!type)
        plan_refuse_with(p, ACL_ERROR_OP_NOT_FOUND,
                         text_of("there is no graph operator of type %s", name).chars);
    return type;
}

const view *plan_named(struct plan *p, const view *v, const char *name)
{
    view *named = plan_alloc(p, sizeof *named);
    if (!named)
        return v;
    *named = *v;
    named->name = name;
    return named;
}

/* ---- Attributes ---- */

static bool refuse_attribute(struct plan *p, const char *name, const char *problem)
{
    return plan_refuse_with(p, ACL_ERROR_OP_ATTR_NOT_MATCH,
                            text_of("attribute %s %s", name, problem).chars);
}

static bool is_whole(foothill_kind kind)
{
    return kind == FOOTHILL_BOOL || kind == FOOTHILL_INT || kind == FOOTHILL_TYPE;
}

static const char *demand_for(const struct setting_spec *spec)
{
    if (spec->is_list)
        return "must be a list of integers";
    switch (spec->kind) {
    case FOOTHILL_BOOL: return "must be a bool";
    case FOOTHILL_FLOAT: return "must be a float";
    case FOOTHILL_STRING: return "must be a string";
    case FOOTHILL_TENSOR: return "must be a tensor";
    default: return "must be an integer";
    }
}

static union setting read_setting(struct plan *p, const struct setting_spec *spec,
                                  const foothill_attribute *given)
{
    bool same_kind = given->kind == spec->kind || (is_whole(given->kind) && is_whole(spec->kind));
    if (!same_kind || given->is_list != spec->is_list || given->count > INT32_MAX) {
        refuse_attribute(p, spec->name, demand_for(spec));
        return spec->fallback;
    }
    if (spec->is_list)
        return (union setting){.ints = {spec->name, (int)given->count, given->data}};
    if (spec->kind == FOOTHILL_FLOAT)
        return (union setting){.real = *(const float *)given->data};
    if (is_whole(spec->kind))
        return (union setting){.integer = *(const int64_t *)given->data};
    return (union setting){.text = given->data};
}

/* Names that begin with an underscore are hints to the vendor's compiler. */
static void expect_known_attributes(struct plan *p, const struct node_type *type,
                                    const struct attributes *attributes)
{
    for (const struct attribute *it = attributes ? attributes->first : NULL; it; it = it->next) {
        bool known = it->value.name[0] == '_';
        for (int i = 0; i < type->setting_count && !known; i++)
            known = strcmp(type->settings[i].name, it->value.name) == 0;
        if (!known)
            refuse_attribute(p, it->value.name, "is not one that this operator takes");
    }
}

bool call_begin(struct plan *p, struct call *call, const struct node_type *type,
                const struct attributes *attributes, const struct attributes *defaults)
{
    call->type = type;
    memset(call->in, 0, sizeof call->in);
    memset(call->ints, 0, sizeof call->ints);
    for (int i = 0; i < type->result_count; i++) {
        call->declared[i] = unknown_datum.type;
        call->declared_formats[i] = ACL_FORMAT_ND;
    }

    expect_known_attributes(p, type, attributes);
    for (int i = 0; i < type->setting_count; i++) {
        const struct setting_spec *spec = &type->settings[i];
        const foothill_attribute *given = attributes_find(attributes, spec->name);
        given = given ? given : attributes_find(defaults, spec->name);
        if (!given && spec->required)
            refuse_attribute(p, spec->name, "is required, but not set");
        call->settings[i] = given ? read_setting(p, spec, given) : spec->fallback;
    }
    return plan_ok(p);
}

/* ---- Inputs ---- */

void call_set_input(struct call *call, int port, const struct datum *datum)
{
    call->inputs[port] = *datum;
    call->inputs[port].type.name = call->type->inputs[port].name;
    call->in[port] = &call->inputs[port].type;
}

static void expect_input_dtype(struct plan *p, const struct call *call, int port)
{
    const struct input_spec *spec = &call->type->inputs[port];
    const view *v = call->in[port];
    const view *model = spec->same_dtype_as == NO_PORT ? NULL : call->in[spec->same_dtype_as];
    struct text problem = {""};
    if (!dtype_in(v->dtype, spec->dtypes))
        problem = text_of("but must be one of %s", dtype_set_text(spec->dtypes).chars);
    else if (model && model->dtype != v->dtype)
        problem = text_of("but %s is %s", model->name, dtype_name(model->dtype));
    else if (settings.strict && dtype_in(v->dtype, chip_refused_dtypes(settings.chip, NULL)))
        problem = text_of("which %s refuses; FOOTHILL_STRICT=0 lifts this", settings.soc_name);
    if (problem.chars[0])
        plan_refuse_with(
            p, ACL_ERROR_UNSUPPORTED_DATA_TYPE,
            text_of("%s is %s, %s", v->name, dtype_name(v->dtype), problem.chars).chars);
}

static const int_list *read_ints(struct plan *p, const struct datum *datum)
{
    const view *v = &datum->type;
    if (!shape_is_known(v) || (!datum->data && view_count(v) > 0))
        return NULL;
    int64_t count = view_count(v);
    if (count > MAX_INTS) {
        plan_refuse(p, "%s is %s, but may have at most %d elements", v->name, shape_text(v).chars,
                    MAX_INTS);
        return NULL;
    }
    int_list *list = plan_alloc(p, sizeof *list + (size_t)count * sizeof(int64_t));
    if (!list)
        return NULL;
    int64_t *items = (int64_t *)(list + 1);
    for (int64_t i = 0; i < count; i++)
        items[i] = datum_integer(datum, i);
    *list = (int_list){v->name, (int)count, items};
    return list;
}

/* Returns whether the dtypes of all are known. */
static bool expect_inputs(struct plan *p, struct call *call)
{
    bool typed = true;
    for (int port = 0; port < call->type->input_count; port++) {
        const struct input_spec *spec = &call->type->inputs[port];
        if (!call->in[port] && !(spec->flags & INPUT_OPTIONAL))
            plan_refuse_with(p, ACL_ERROR_OP_INPUT_NOT_MATCH,
                             text_of("input %s is missing", spec->name).chars);
        typed = typed && (!call->in[port] || call->in[port]->dtype != NO_DTYPE);
    }
    for (int port = 0; port < call->type->input_count && typed && plan_ok(p); port++) {
        if (!call->in[port])
            continue;
        expect_input_dtype(p, call, port);
        if (call->type->inputs[port].flags & INPUT_INTS && plan_ok(p))
            call->ints[port] = read_ints(p, &call->inputs[port]);
    }
    return typed;
}

/* ---- Results ---- */

/* The input whose dtype and format the results have unless the rule says otherwise. */
static const struct datum *leading_input(const struct call *call)
{
    for (int port = 0; port < call->type->input_count; port++)
        if (call->in[port] && !(call->type->inputs[port].flags & (INPUT_INTS | INPUT_TARGET)))
            return &call->inputs[port];
    return &unknown_datum;
}

bool call_infer(struct plan *p, struct call *call)
{
    bool typed = expect_inputs(p, call);
    const struct datum *leader = typed ? leading_input(call) : &unknown_datum;
    for (int i = 0; i < call->type->result_count; i++) {
        call->results[i] = unknown_datum;
        call->results[i].type.name = call->type->outputs[i].name;
        call->results[i].type.dtype = leader->type.dtype;
        call->results[i].format = leader->format;
    }
    if (!typed || !plan_ok(p))
        return plan_ok(p);

    call->type->infer(p, call);
    for (int i = 0; i < call->type->result_count && plan_ok(p); i++) {
        struct datum *result = &call->results[i];
        if (result->type.rank != leader->type.rank)
            result->format = ACL_FORMAT_ND;
        if (is_too_large(&result->type))
            plan_refuse(p, "%s would be %s, which is larger than any memory", result->type.name,
                        extents_text(&result->type).chars);
    }
    return plan_ok(p);
}
