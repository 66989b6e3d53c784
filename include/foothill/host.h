/* Runs aclnn operators on ordinary host memory, with no aclInit, device, context or stream.
 *
 *     foothill_host_begin(NULL);
 *     aclTensor *x = aclCreateTensor(shape, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 2, array);
 *     aclnnGeluGetWorkspaceSize(x, x, &size, &executor);
 *     aclnnGelu(workspace, size, executor, NULL);    -- the result is in the array
 *     aclDestroyTensor(x);
 *     foothill_host_end();
 *
 * Hardware has no such interface. Link with -lfoothill. */
#ifndef FOOTHILL_HOST_H
#define FOOTHILL_HOST_H

#include <stddef.h>

#include "../acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Threads of the program, for operators to compute on. Two pools in one process would take the
 * cores from each other, since each spins for a while before it sleeps. */
typedef struct foothill_team {
    int size;
    /* Calls member(job, i) for each i from 0 to count - 1, and returns when all calls have. They
     * never wait for each other, so they may also run in turn. count is from 2 to size. With a size
     * of 1, the calling thread computes alone and this may be null. */
    void (*run)(void *context, int count, void (*member)(void *job, int index), void *job);
    void *context;
} foothill_team;

/* From here to foothill_host_end, for the aclnn calls of this thread alone:
 *
 * - Tensors and the workspace are host memory. The caller answers for their bounds.
 * - Phase two takes a null stream, and returns when the result is written. It returns the faults
 *   that a synchronise would report, such as an index out of range.
 * - No chip is emulated, so nothing is refused for being unsupported by FOOTHILL_SOC.
 * - The calls work in a forked child, whatever its parent did.
 *
 * The team is copied. With null, Foothill's own threads compute; in a child that was forked after
 * those had started, the calling thread does. A second call before foothill_host_end fails. */
aclError foothill_host_begin(const foothill_team *team);
aclError foothill_host_end(void);

/* Memory for results, aligned to 64 bytes; null if there is none. A fresh page costs more than most
 * operators' work on it, so blocks from 1 MiB lie on huge pages and are kept for reuse when they
 * are freed: up to 512 MiB, or a sixteenth of the machine's memory. Any thread may call these, at
 * any time. Freeing null does nothing. */
void *foothill_host_malloc(size_t bytes);
void foothill_host_free(void *memory);

#ifdef __cplusplus
}
#endif

#endif
