/* Random changes to a call. */
#pragma once

#include "call.h"

/* One change to its shapes, dtypes, options or data. */
void mutate(struct call *call);
/* Does what a refusal's message asks for. False if it does not understand the message. */
bool repair(struct call *call, const char *message);

/* Row-major, each tensor in a block that it fills. */
void lay_out_plainly(struct call *call);
/* Other strides and offsets, and outputs on top of inputs, for the same values. */
void lay_out_at_random(struct call *call);
/* Spoils one descriptor, or the workspace. */
void add_flaw(struct call *call);
