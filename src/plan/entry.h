/* What the generated entry points call. */
#pragma once

#include "acl/acl_base.h"
#include "plan/plan.h"

/* One static instance for each operator. */
struct operator_info {
    const char *name;
    _Atomic uint64_t chip_refusals; /* looked up on first use */
};

enum { ROLE_IN = 1, ROLE_OUT = 2, ROLE_OPTIONAL = 4 };

/* ---- Phase one: begin, import each argument, plan if ready, finish ---- */

aclnnStatus plan_begin(struct plan **p, struct operator_info *info, const char *function);

/* Each checks one argument and copies it into the plan. Null if it is absent or refused. */
const view *import_tensor(struct plan *p, const char *name, unsigned role, const aclTensor *handle);
const view *import_scalar(struct plan *p, const char *name, unsigned role, const aclScalar *handle);
const view_list *import_tensors(struct plan *p, const char *name, unsigned role,
                                const aclTensorList *handle);
const view_list *import_scalars(struct plan *p, const char *name, unsigned role,
                                const aclScalarList *handle);
const int_list *import_ints(struct plan *p, const char *name, unsigned role,
                            const aclIntArray *handle);
const int_list *import_bools(struct plan *p, const char *name, unsigned role,
                             const aclBoolArray *handle);
const char *import_string(struct plan *p, const char *name, unsigned role, const char *text);
/* A tensor that has no descriptor, for callers inside the library. Never null. */
const view *import_view(struct plan *p, const view *layout, unsigned role, void *address);

/* Ends the imports. Returns whether the plan function may run. */
bool plan_ready(struct plan *p, const uint64_t *workspace_size, aclOpExecutor *const *executor);
/* Turns the plan into an executor, or frees it and returns its error. */
aclnnStatus plan_finish(struct plan *p, uint64_t *workspace_size, aclOpExecutor **executor);

/* ---- Phase two ---- */

aclnnStatus executor_launch(const struct operator_info *info, void *workspace,
                            uint64_t workspace_size, aclOpExecutor *executor, aclrtStream stream);
