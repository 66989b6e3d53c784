/* The registry of graph operators, and one use of one: what graphs and single calls share.
 * The registry is generated from the tables under src/graph/operators. */
#pragma once

#include "graph/attributes.h"
#include "graph/datum.h"
#include "plan/direct.h"

enum { MAX_PORTS = 21, MAX_SETTINGS = 16, NO_PORT = -1 };
/* Of an input whose values decide shapes. */
enum { MAX_INTS = 4 * MAX_RANK };

enum input_flag {
    INPUT_OPTIONAL = 1,
    INPUT_INTS = 2,   /* its values are read while planning */
    INPUT_TARGET = 4, /* it is overwritten, and need not have a value yet */
};

struct input_spec {
    const char *name;
    dtype_set dtypes;
    int same_dtype_as; /* an earlier input */
    unsigned flags;
};

struct output_spec {
    const char *name;
    int updates;            /* the input whose new value it is */
    dtype_set other_dtypes; /* that a single call may ask for */
};

union setting {
    int64_t integer;
    float real;
    const char *text;
    int_list ints;
};

struct setting_spec {
    const char *name;
    foothill_kind kind;
    bool is_list;
    bool required;
    union setting fallback;
};

struct call;
typedef void call_function(struct plan *p, struct call *call);

/* Data, Const and Variable have no functions. Every other type has a rule, and one of the rest. */
struct node_type {
    struct operator_info info;
    int input_count;
    int output_count;
    int result_count; /* the outputs, and then the updates that are not among them */
    int setting_count;
    const struct input_spec *inputs;
    const struct output_spec *outputs;
    const struct setting_spec *settings;
    call_function *infer;
    call_function *lower;    /* adds steps, or replaces out[0] by a view of an input */
    call_function *evaluate; /* computes at once, on host memory, and allocates the results */
};

/* Sorted by name. */
extern struct node_type node_types[];
extern const size_t node_type_count;

struct call {
    const struct node_type *type;
    union setting settings[MAX_SETTINGS];
    struct datum inputs[MAX_PORTS];
    const view *in[MAX_PORTS];       /* null if absent; the type, until it is bound for lowering */
    const int_list *ints[MAX_PORTS]; /* null while the values are not known */
    view declared[MAX_PORTS];        /* what the program has said of each output */
    aclFormat declared_formats[MAX_PORTS];
    struct datum results[MAX_PORTS];
    const view *out[MAX_PORTS];
};

struct node_type *node_type_find(const char *name);
/* Refuses the plan with 100024 if there is none. */
struct node_type *expect_node_type(struct plan *p, const char *name);

/* Each returns plan_ok. A call begins with no inputs, and with nothing declared. */
bool call_begin(struct plan *p, struct call *call, const struct node_type *type,
                const struct attributes *attributes, const struct attributes *defaults);
void call_set_input(struct call *call, int port, const struct datum *datum);
/* Checks the inputs, and finds out as much of the results' types as theirs allow. */
bool call_infer(struct plan *p, struct call *call);
/* The view under its port's name, for messages. */
const view *plan_named(struct plan *p, const view *v, const char *name);
