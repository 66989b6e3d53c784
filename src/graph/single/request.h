/* One call of the single-operator interface. */
#pragma once

#include "graph/call.h"
#include "graph/single/objects.h"

/* A description and its buffer, once they are read. */
struct given_tensor {
    bool present;
    bool on_host;
    char *address;
    size_t bytes;
    struct description *description;
};

enum action { COMPILE, INFER, EXECUTE };

struct operands {
    int count;
    const aclTensorDesc *const *descs;
    const aclDataBuffer *const *buffers; /* null if the action has no use for them */
};

struct request {
    enum action action;
    const char *type;
    struct operands given_inputs, given_outputs;
    const aclopAttr *attributes;
    aclrtStream stream;
    bool describes_outputs;

    /* Filled in by request_read. */
    struct call call;
    struct given_tensor inputs[MAX_PORTS], outputs[MAX_PORTS];
};

/* The whole of a public function. */
aclError request_serve(const char *function, struct request *request);

/* Checks the call and infers its results. If it needs the values of inputs that are on the device,
 * it waits for the stream and copies them. */
aclError request_read(struct plan *p, struct request *request);
/* The outputs' descriptions and buffers suit the results, as far as those are known. */
bool expect_outputs(struct plan *p, const struct request *request);
void request_describe_outputs(const struct request *request);
void request_end(struct request *request);
