/* Plans without descriptors or executors, for callers inside the library. Their arguments come from
 * import_view, and may be plain host memory. */
#pragma once

#include "plan/entry.h"

/* Null, with a message, if the host is out of memory. */
struct plan *plan_open(struct operator_info *info);
/* Accepts null. */
void plan_close(struct plan *p);
aclError plan_status(const struct plan *p);
/* Like plan_refuse, with another status. */
bool plan_refuse_with(struct plan *p, aclError status, const char *text);
/* Names what the next refusals and steps belong to. The text must outlive the plan. */
void plan_set_origin(struct plan *p, const char *origin);
/* Zeroed memory for the caller to free. Null, with the plan failed, if there is none. */
void *plan_calloc(struct plan *p, int64_t count, size_t size);

int64_t plan_workspace_size(const struct plan *p);
int64_t plan_step_count(const struct plan *p);

/* Runs the steps on the pool and waits for them; it needs no device. There is one address for each
 * argument. The caller answers for their bounds, and that no output overlaps another argument. */
aclError plan_run_on_host(const struct plan *p, char *const *addresses, char *workspace);
