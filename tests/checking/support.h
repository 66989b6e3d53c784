/* Scenarios for the checker: `scenarios NAME wrong` has a bug, and `scenarios NAME right` does the
 * same without it. A comment marks each line that a finding's stacks must lead to. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_gelu.h"

enum { COUNT = 1024, BYTES = COUNT * sizeof(float) };

extern bool wrong;
extern aclrtStream first;
extern aclrtStream second;

/* Exits with 3, which no test expects, unless the condition holds. */
void require(bool condition, const char *text, int line);
#define EXPECT(condition) require(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == ACL_SUCCESS)
#define REFUSED(call) EXPECT((call) != ACL_SUCCESS)

/* These three are freed after the scenario, once the device is synchronised. */
float *unwritten(size_t bytes);
float *zeros(size_t bytes);
float *pinned(size_t bytes);
/* Likewise destroyed. */
aclTensor *matrix(void *data, aclDataType type, int64_t rows, int64_t columns, int64_t row_stride);
aclTensor *floats(void *data, int64_t count);
aclrtEvent new_event(void);

aclnnStatus gelu_of(const aclTensor *self, aclTensor *out, aclrtStream stream);
aclnnStatus gelu(void *self, void *out, aclrtStream stream); /* on COUNT floats */
/* An operator that needs a workspace, since its output overlaps its input. */
aclOpExecutor *shifted_gelu(uint64_t *workspace_size);
aclError download(void *to, const void *from, size_t bytes, aclrtStream stream);
aclError upload(void *to, const void *from, size_t bytes, aclrtStream stream);
void wait_for(aclrtStream waiter, aclrtStream awaited);
