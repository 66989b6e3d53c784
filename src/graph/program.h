/* A compiled graph.
 *
 * Its operations are ordered, and no value is ever overwritten: an update of a variable makes a new
 * value, which the session keeps if the whole run succeeds. A run of operations whose shapes follow
 * from those of its inputs is a stage, and becomes one plan for each set of such shapes. Most
 * graphs have a single stage, after one for the constants that runs when they are compiled. */
#pragma once

#include "ge/foothill_session.h"
#include "graph/declared.h"

struct variable {
    char *name;
    bool has_value;
    struct datum value;
    /* While a graph is compiled: its latest value, and the one from before that one's epoch. */
    struct value *latest;
    struct value *settled;
};

/* A session's variables, by name. */
struct variables {
    void *tree;
};

/* Null if it does not exist and is not to be made, or if the host is out of memory. */
struct variable *variables_find(struct variables *variables, const char *name, bool make);
void variables_free(struct variables *variables);

struct value {
    struct operation *producer;
    struct variable *variable;    /* whose contents it is */
    struct operation *readers[2]; /* the first two that are live */
    int last_stage;               /* that reads it */
    bool escapes;                 /* its stage */
    bool kept;                    /* until the end of a run, or for good if it is constant */
    bool read_as_ints;
    struct datum datum; /* its latest type, and its data where stages meet */
    const view *view;   /* while a stage is planned */
};

enum source { NO_SOURCE, SOURCE_DATA, SOURCE_CONST, SOURCE_VARIABLE };

struct operation {
    const foothill_node *node;
    const struct node_type *type;
    char *label;
    enum source source;
    const struct port **ports; /* for each of the type's inputs; null if absent */
    struct value **inputs;
    struct value *results;
    struct datum declared; /* of a Data or a Variable */
    struct value *final;   /* a Variable's value at the end of a run */
    struct datum update;   /* its data, until the variable takes it */

    int epoch; /* see order.c */
    int position;
    int stage;
    bool live;
    bool deferred;           /* a later operation lowers it, fused or not */
    struct operation *fuses; /* the deferred one that feeds it */
};

enum { EPOCH_OF_CONSTANTS = -1, NO_STAGE = -1 };

static inline bool is_constant(const struct operation *op)
{
    return op->epoch == EPOCH_OF_CONSTANTS;
}

struct stage {
    struct operation **operations;
    int count;
    struct value **arguments; /* its inputs, and then its outputs */
    int input_count;
    int output_count;
    struct variant *variants; /* the most recently used first */
};

struct program {
    const struct graph *graph;
    bool optimize;
    struct operation *operations; /* by the nodes' indices */
    struct operation **order;
    int count;

    struct operation **sources; /* first the Data, by index, and then the Variables */
    int data_count;
    int source_count;
    struct value **outputs;

    struct operation **staged;
    struct value **stage_arguments;
    struct stage *stages;
    int stage_count;
    int constant_stages;
    foothill_summary summary;
};

/* ---- Compiling. The plan only holds the first error. ---- */

bool order_operations(struct plan *p, struct program *program, struct variables *variables);
bool cut_into_stages(struct plan *p, struct program *program);
void find_fusions(struct stage *stage);

/* Inputs may be null, or lack data. The graph and the variables must outlive the program. */
aclError program_new(struct program **program, const struct graph *graph, bool optimize,
                     struct variables *variables, const foothill_tensor *inputs, size_t count);
void program_free(struct program *program);
/* Makes the plans that the inputs' types already decide. */
aclError program_prepare(struct program *program, const foothill_tensor *inputs, size_t count);
/* On success, each of the graph's outputs has a block of its own, for the caller to release. */
aclError program_run(struct program *program, const foothill_tensor *inputs, size_t count,
                     struct datum *outputs);
/* Follows every run. Only now do the variables take their new values, or else keep the old. */
void program_end_updates(struct program *program, bool commit);

/* ---- Stages ---- */

/* Begins the operation's call on the values as they stand, and sets its results' types. */
bool infer_operation(struct plan *p, struct call *call, const struct operation *op);
/* Binds a call's inputs and outputs to views. */
void bind_operation(struct plan *p, struct call *call, const struct operation *op);
/* False if the shapes and dtypes do not allow it; then nothing was added. */
bool lower_fused(struct plan *p, const struct operation *op);

/* False in *planned if the inputs do not decide the plan yet. */
aclError stage_prepare(struct program *program, struct stage *stage, bool *planned);
aclError stage_run(struct program *program, struct stage *stage);
void stage_free(struct stage *stage);
