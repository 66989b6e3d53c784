/* Runs a call, and checks what must hold for any call, valid or not. */
#pragma once

#include "call.h"

/* An output's elements in row-major order, after a run. */
struct result {
    struct tensor tensor; /* with the shape that the run gave it */
    char *elements;       /* null for a tensor that is no output */
    char filler;          /* the byte that it was filled with before */
};

struct outcome {
    aclError status; /* of the first of phase one, the launch and the synchronise that failed */
    bool launched;
    int count;
    struct result results[MOST_TENSORS]; /* in the order of list_tensors */
};

/* Phase one alone, with no memory behind the tensors. */
aclError plan_call(struct call *call);
/* Outputs, the workspace and the gaps between elements start as copies of the filler. */
void run_call(struct call *call, char filler, aclrtStream stream, struct outcome *outcome);
void free_outcome(struct outcome *outcome);
/* Makes each allocation of a valid call's phase one fail in turn, alone or with all later ones. */
void starve_plan(struct call *call, bool lasting);

/* Says which property does not hold, and ends the process. */
_Noreturn void violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
