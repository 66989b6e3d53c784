#include "run.h"

#include <stdio.h>
#include <unistd.h>

#include "elements.h"
#include "scarcity.h"

enum { MOST_WORKSPACE = 32 * MIB, WORKSPACE_MARGIN = 64 };

void violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("violation: ", stdout);
    vprintf(format, arguments);
    va_end(arguments);
    puts("");
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

/* ---- Memory ---- */

struct block {
    char *device;
    size_t bytes;
    char *before, *after;
    bool borrowed; /* from the input under an output */
};

/* A call with its memory and its descriptors. */
struct setup {
    struct call *call;
    int count;
    struct tensor *tensors[MOST_TENSORS];
    struct block blocks[MOST_TENSORS];
    aclTensor *descriptors[MOST_TENSORS];
    union argument arguments[MOST_ARGUMENTS];
};

/* Whether its strides lead to each of its elements, and stay inside its block. */
static bool is_backed(const struct tensor *t)
{
    return element_count(t) <= MOST_ELEMENTS && t->flaw != FLAW_WILD_LAYOUT;
}

enum direction { TO_BLOCK, FROM_BLOCK };

static void move_elements(const struct tensor *t, char *block, char *elements, enum direction way)
{
    int64_t count = element_count(t);
    size_t size = bytes_of(t->type, 1);
    if (element_type(t->type)->bits < 8) {
        size = bytes_of(t->type, count);
        count = count > 0;
    }
    int64_t index[MOST_DIMS] = {0};
    int64_t at = t->offset;
    for (int64_t i = 0; i < count; i++, elements += size) {
        char *element = block + at * (int64_t)size;
        memcpy(way == TO_BLOCK ? element : elements, way == TO_BLOCK ? elements : element, size);
        int dim = t->rank - 1;
        for (; dim >= 0 && ++index[dim] == t->shape[dim]; dim--) {
            at -= (t->shape[dim] - 1) * t->strides[dim];
            index[dim] = 0;
        }
        at += dim >= 0 ? t->strides[dim] : 0;
    }
}

static char *room_for(const struct tensor *t)
{
    return malloc(bytes_of(t->type, element_count(t)) + 1);
}

static int index_of(const struct setup *s, const struct tensor *t)
{
    int index = 0;
    while (s->tensors[index] != t)
        index++;
    return index;
}

static void fill_block(struct setup *s, int index, char filler)
{
    const struct tensor *t = s->tensors[index];
    struct block *block = &s->blocks[index];
    size_t bytes = bytes_of(t->type, t->length);
    if (bytes == 0 || t->on_top_of)
        return;
    block->before = memset(malloc(bytes), filler, bytes);
    block->after = memset(malloc(bytes), filler, bytes);
    if (parameter_of(s->call, t)->is_input && is_backed(t)) {
        char *elements = room_for(t);
        fill_elements(elements, t, s->call->data_seed + (uint64_t)index * 1000003);
        move_elements(t, block->before, elements, TO_BLOCK);
        memcpy(block->after, block->before, bytes);
        free(elements);
    }
    block->bytes = t->flaw == FLAW_SHORT_BLOCK ? (bytes + 1) / 2 : bytes;
    assert_ok(aclrtMalloc((void **)&block->device, block->bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    assert_ok(aclrtMemcpy(block->device, block->bytes, block->before, block->bytes,
                          ACL_MEMCPY_HOST_TO_DEVICE));
}

static void fill_blocks(struct setup *s, char filler)
{
    for (int i = 0; i < s->count; i++)
        fill_block(s, i, filler);
    for (int i = 0; i < s->count; i++) {
        if (s->tensors[i]->on_top_of) {
            s->blocks[i] = s->blocks[index_of(s, s->tensors[i]->on_top_of)];
            s->blocks[i].borrowed = true;
        }
    }
}

static char *flawed_address(char *address, enum flaw flaw)
{
    static _Alignas(64) const char read_only[64];
    if (flaw == FLAW_HOST_DATA)
        return (char *)read_only;
    return flaw == FLAW_NULL_DATA || !address ? NULL : address + (flaw == FLAW_MISALIGNED);
}

/* ---- Descriptors ---- */

static aclTensor *describe_tensor(struct setup *s, const struct tensor *t)
{
    if (t->absent)
        return NULL;
    if (t->flaw == FLAW_OTHER_KIND)
        return (aclTensor *)s;
    int index = index_of(s, t);
    bool is_tiled = t->flaw == FLAW_FORMAT;
    aclTensor *descriptor = s->descriptors[index] =
        aclCreateTensor(t->shape, (uint64_t)t->rank, t->type, t->strides, t->offset, t->format,
                        is_tiled ? t->shape : &t->length, is_tiled ? (uint64_t)t->rank : 1,
                        flawed_address(s->blocks[index].device, t->flaw));
    assert_non_null(descriptor);
    if (t->flaw == FLAW_DESTROYED)
        assert_ok(aclDestroyTensor(descriptor));
    return descriptor;
}

static aclScalar *describe_scalar(struct number number)
{
    char bytes[16];
    store_number(bytes, number.type, number);
    return aclCreateScalar(bytes, number.type);
}

static void *describe_list(struct setup *s, const struct value *value)
{
    const aclTensor *tensors[MOST_MEMBERS];
    const aclScalar *scalars[MOST_MEMBERS];
    int64_t integers[MOST_MEMBERS];
    bool truths[MOST_MEMBERS];
    enum kind kind = value->parameter->kind;
    uint64_t count = (uint64_t)value->count;
    for (uint64_t i = 0; i < count; i++) {
        tensors[i] = kind == KIND_TENSORS ? describe_tensor(s, &value->tensors[i]) : NULL;
        scalars[i] = kind == KIND_SCALARS ? describe_scalar(value->numbers[i]) : NULL;
        integers[i] = value->numbers[i].integer;
        truths[i] = integers[i] != 0;
    }
    switch (kind) {
    case KIND_TENSORS: return aclCreateTensorList(tensors, count);
    case KIND_SCALARS: return aclCreateScalarList(scalars, count);
    case KIND_INTS: return aclCreateIntArray(integers, count);
    default: return aclCreateBoolArray(truths, count);
    }
}

static union argument describe(struct setup *s, const struct value *value)
{
    if (value->absent)
        return (union argument){NULL};
    switch (value->parameter->kind) {
    case KIND_TENSOR: return (union argument){describe_tensor(s, &value->tensors[0])};
    case KIND_SCALAR: return (union argument){describe_scalar(value->numbers[0])};
    case KIND_STRING: return (union argument){strdup(value->text)};
    case KIND_REAL: return (union argument){.real = value->numbers[0].real};
    case KIND_DTYPE:
    case KIND_BOOL:
    case KIND_INTEGER: return (union argument){.integer = value->numbers[0].integer};
    default: return (union argument){describe_list(s, value)};
    }
}

static void destroy_argument(const struct value *value, void *pointer)
{
    switch (value->parameter->kind) {
    case KIND_TENSOR: aclDestroyTensor(pointer); break; /* which refuses the flawed ones */
    case KIND_TENSORS: assert_ok(aclDestroyTensorList(pointer)); break;
    case KIND_SCALAR: assert_ok(aclDestroyScalar(pointer)); break;
    case KIND_SCALARS: assert_ok(aclDestroyScalarList(pointer)); break;
    case KIND_INTS: assert_ok(aclDestroyIntArray(pointer)); break;
    case KIND_BOOLS: assert_ok(aclDestroyBoolArray(pointer)); break;
    case KIND_STRING: free(pointer); break;
    default: break;
    }
}

static struct setup *set_up(struct call *call)
{
    static struct setup s;
    s.call = call;
    s.count = list_tensors(call, s.tensors);
    memset(s.blocks, 0, (size_t)s.count * sizeof *s.blocks);
    return &s;
}

static void tear_down(struct setup *s)
{
    for (int i = 0; i < s->call->count; i++)
        destroy_argument(&s->call->values[i], s->arguments[i].pointer);
    for (const struct block *it = s->blocks; it < s->blocks + s->count; it++) {
        if (it->device && !it->borrowed) {
            assert_ok(aclrtFree(it->device));
            free(it->before);
            free(it->after);
        }
    }
}

/* ---- The two phases ---- */

static void expect_message(const struct call *call, aclError status)
{
    char ending[16];
    snprintf(ending, sizeof ending, "(%d)", status);
    const char *message = aclGetRecentErrMsg();
    if (!strstr(message, call->specimen->name) || !strstr(message, ending))
        violation("status %d comes with the message \"%s\"", status, message);
}

static aclError checked_refusal(const struct call *call, aclError status)
{
    if (status)
        expect_message(call, status);
    if (status == ACLNN_ERR_INNER && allocations_refused() > 0)
        return status;
    if (status && status != ACLNN_ERR_PARAM_NULLPTR && status != ACLNN_ERR_PARAM_INVALID)
        violation("this is no refusal: %s", aclGetRecentErrMsg());
    return status;
}

static aclError phase_one(struct setup *s, uint64_t *size, aclOpExecutor **executor)
{
    for (int i = 0; i < s->call->count; i++)
        s->arguments[i] = describe(s, &s->call->values[i]);
    aclrtGetDevice(NULL); /* replaces the last message */
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): tear_down frees the strings. */
    return checked_refusal(s->call, s->call->specimen->prepare(s->arguments, size, executor));
}

aclError plan_call(struct call *call)
{
    struct setup *s = set_up(call);
    uint64_t size;
    aclOpExecutor *executor;
    aclError status = phase_one(s, &size, &executor);
    if (!status)
        assert_ok(aclDestroyAclOpExecutor(executor));
    tear_down(s);
    return status;
}

static void phase_two(const struct call *call, uint64_t size, aclOpExecutor *executor, char filler,
                      aclrtStream stream, struct outcome *outcome)
{
    bool is_short = size > MOST_WORKSPACE || call->workspace_flaw == FLAW_SHORT_BLOCK;
    size_t bytes = size > MOST_WORKSPACE ? 8 : is_short ? size / 2 : size;
    /* Without a margin, AddressSanitizer also sees a read past the end. */
    size_t margin = filler & 1 ? WORKSPACE_MARGIN : 0;
    char *workspace = bytes ? device_bytes(bytes + margin, filler) : NULL;
    char *address = flawed_address(workspace, call->workspace_flaw);

    outcome->status =
        checked_refusal(call, call->specimen->launch(address, size, executor, stream));
    outcome->launched = !outcome->status;
    aclError fault = aclrtSynchronizeStream(stream);
    if (fault) {
        expect_message(call, fault);
        outcome->status = fault;
    }

    char found[WORKSPACE_MARGIN];
    if (workspace && margin && !is_short) {
        assert_ok(aclrtMemcpy(found, margin, workspace + bytes, margin, ACL_MEMCPY_DEVICE_TO_HOST));
        if (found[0] != filler || memcmp(found, found + 1, margin - 1) != 0)
            violation("a byte past the workspace was written");
    }
    if (workspace)
        assert_ok(aclrtFree(workspace));
}

/* ---- Afterwards ---- */

/* Some operators cut an output to the shape that the data gives it. */
static void read_layout(const aclTensor *descriptor, struct tensor *t)
{
    int64_t *shape, *strides;
    uint64_t rank;
    assert_ok(aclGetViewShape(descriptor, &shape, &rank));
    assert_ok(aclGetViewStrides(descriptor, &strides, &rank));
    memcpy(t->shape, shape, rank * sizeof *shape);
    memcpy(t->strides, strides, rank * sizeof *strides);
    free(shape);
    free(strides);
}

/* Also notes the output's elements in `before`, as changes that are allowed. */
static void collect_output(struct setup *s, int index, struct result *result)
{
    const struct tensor *t = s->tensors[index];
    struct block *block = &s->blocks[index];
    if (!is_backed(t) || t->flaw == FLAW_MISALIGNED) {
        if (block->device)
            memcpy(block->before, block->after, block->bytes);
        return;
    }
    result->elements = room_for(t);
    move_elements(t, block->after, result->elements, FROM_BLOCK);
    move_elements(t, block->before, result->elements, TO_BLOCK);
    if (!t->flaw) {
        read_layout(s->descriptors[index], &result->tensor);
        move_elements(&result->tensor, block->after, result->elements, FROM_BLOCK);
    }
}

static void collect(struct setup *s, char filler, struct outcome *outcome)
{
    for (const struct block *it = s->blocks; it < s->blocks + s->count; it++)
        if (it->device)
            assert_ok(aclrtMemcpy(it->after, it->bytes, it->device, it->bytes,
                                  ACL_MEMCPY_DEVICE_TO_HOST));
    outcome->count = s->count;
    for (int i = 0; i < s->count; i++) {
        outcome->results[i] = (struct result){*s->tensors[i], NULL, filler};
        if (outcome->launched && parameter_of(s->call, s->tensors[i])->is_output)
            collect_output(s, i, &outcome->results[i]);
    }
    for (int i = 0; i < s->count; i++) {
        const struct block *it = &s->blocks[i];
        if (it->device && memcmp(it->before, it->after, it->bytes) != 0)
            violation("the block of %s was written where no output is (status %d)",
                      parameter_of(s->call, s->tensors[i])->name, outcome->status);
    }
}

void run_call(struct call *call, char filler, aclrtStream stream, struct outcome *outcome)
{
    struct setup *s = set_up(call);
    fill_blocks(s, filler);
    uint64_t size;
    aclOpExecutor *executor;
    outcome->launched = false;
    outcome->status = phase_one(s, &size, &executor);
    if (!outcome->status)
        phase_two(call, size, executor, filler, stream, outcome);
    collect(s, filler, outcome);
    tear_down(s);
}

void free_outcome(struct outcome *outcome)
{
    for (int i = 0; i < outcome->count; i++)
        free(outcome->results[i].elements);
}
