/* An operator call as plain data, which can be changed at random, printed, and run. */
#pragma once

#include <math.h>

#include "support.h"

enum { MOST_ARGUMENTS = 48, MOST_MEMBERS = 20, MOST_DIMS = 9, MOST_TEXT = 80 };
enum { MOST_TENSORS = MOST_ARGUMENTS * MOST_MEMBERS };

/* A tensor with more elements gets too small a block, so its launch must be refused. */
enum { MOST_ELEMENTS = 1 << 17 };

enum kind {
    KIND_TENSOR,
    KIND_TENSORS,
    KIND_SCALAR,
    KIND_SCALARS,
    KIND_INTS,
    KIND_BOOLS,
    KIND_STRING,
    KIND_DTYPE,
    KIND_BOOL,
    KIND_INTEGER,
    KIND_REAL,
};

enum filling {
    FILL_EXAMPLE, /* the table's values, or else small positive ones */
    FILL_SIGNED,
    FILL_INDICES, /* from 0 to below `bound` */
    FILL_RISING,  /* from 0 to `bound` */
    FILL_SPECIAL, /* some are NaN, infinite, or indices far out of range */
    FILL_NOISE,   /* any bits */
};

/* What may be wrong with a descriptor, apart from its dtype and shape. */
enum flaw {
    FLAW_NONE,
    FLAW_DESTROYED,
    FLAW_OTHER_KIND,
    FLAW_NULL_DATA,
    FLAW_HOST_DATA,
    FLAW_MISALIGNED,
    FLAW_SHORT_BLOCK,
    FLAW_WILD_LAYOUT,
    FLAW_FORMAT,
    FLAW_COUNT,
};

struct tensor {
    aclDataType type;
    int rank;
    int64_t shape[MOST_DIMS];
    int value_count;
    const double *values;
    bool absent;

    enum filling filling;
    int64_t bound;
    unsigned constant_dims; /* a bit for each along which the values repeat */

    /* How a run presents the values, which must not change the result unless there is a flaw. */
    int64_t strides[MOST_DIMS];
    int64_t offset;
    int64_t length; /* of the block, in elements */
    aclFormat format;
    const struct tensor *on_top_of;
    enum flaw flaw;
};

struct number {
    aclDataType type;
    int64_t integer;
    double real;
};

/* ---- The tables' examples, which specimens.py writes ---- */

struct parameter {
    const char *name;
    enum kind kind;
    bool is_input, is_output, optional;
    bool absent;
    int count;
    const struct tensor *tensors;
    const struct number *numbers;
    const char *text;
};

union argument {
    void *pointer;
    int64_t integer;
    double real;
};

struct specimen {
    const char *name;
    aclnnStatus (*prepare)(const union argument *arguments, uint64_t *size,
                           aclOpExecutor **executor);
    aclnnStatus (*launch)(void *workspace, uint64_t size, aclOpExecutor *executor,
                          aclrtStream stream);
    int count;
    const struct parameter *parameters;
};

extern const struct specimen specimens[];
extern const int specimen_count;

/* ---- Calls ---- */

struct value {
    const struct parameter *parameter;
    bool absent;
    int count; /* of tensors or numbers */
    struct tensor tensors[MOST_MEMBERS];
    struct number numbers[MOST_MEMBERS];
    char text[MOST_TEXT];
};

struct call {
    const struct specimen *specimen;
    int count;
    struct value values[MOST_ARGUMENTS];
    uint64_t data_seed;
    bool options_changed; /* so it may leave other outputs alone than its example does */
    enum flaw workspace_flaw;
};

void call_from_example(struct call *call, const struct specimen *specimen);
void print_call(const struct call *call);

bool holds_tensors(const struct value *value);
/* Collects the tensors that are present, and returns how many there are. */
int list_tensors(struct call *call, struct tensor *tensors[MOST_TENSORS]);
const struct parameter *parameter_of(const struct call *call, const struct tensor *tensor);
/* MOST_ELEMENTS + 1 for any more than that, and for a negative extent. */
int64_t element_count(const struct tensor *tensor);
bool same_shape(const struct tensor *a, const struct tensor *b);

/* These keep the call's other parts as they are. */
void set_count(struct value *value, int count);
void set_rank(struct tensor *tensor, int rank);
void make_present(struct call *call, struct value *value);

#define ONE_OF(...) (INTS(__VA_ARGS__)[random_below(COUNT_OF(INTS(__VA_ARGS__)))])

static inline bool one_in(int64_t times) { return random_below(times) == 0; }
