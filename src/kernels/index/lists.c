/* Lists of indices, made from counts and from other indices. */
#include "kernels/index/kernels.h"

enum { WRITTEN_AHEAD = 4 };

void index_repeat(const struct bound_step *bound)
{
    const view *repeats = bound->step->in[0];
    const int64_t *counts = (const int64_t *)bound->in[0];
    int64_t *out = (int64_t *)bound->out[0];
    int64_t room = view_count(bound->step->out[0]);
    int64_t length = view_count(repeats);
    int64_t filled = 0;
    for (int64_t i = 0; i < length; i++) {
        int64_t count = counts[i];
        if (count < 0 || count > room - filled) {
            fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "%s[%ld] is %ld, but must be 0 to %ld, as all must sum to %ld", repeats->name,
                      i, count, room - filled, room);
            return;
        }
        /* Writing ahead spares small counts a branch that cannot be predicted. */
        int64_t written = 0;
        if (room - filled >= WRITTEN_AHEAD)
            for (; written < WRITTEN_AHEAD; written++)
                out[filled + written] = i;
        for (; written < count; written++)
            out[filled + written] = i;
        filled += count;
    }
    if (filled < room)
        fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s sums to %ld, but must sum to %ld", repeats->name, filled, room);
}

/* A counting sort. */
void index_group(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const int64_t *values = (const int64_t *)bound->in[0];
    int64_t *starts = (int64_t *)bound->out[0];
    int64_t *positions = (int64_t *)bound->out[1];
    int64_t length = view_count(step->in[0]);
    int64_t groups = view_count(step->out[0]) - 1;
    const struct bag_attributes *attributes = step->attributes;
    int64_t skipped = attributes->skipped_row;
    int64_t wrap = attributes->wraps ? groups : 0;

    memset(starts, 0, (size_t)(groups + 1) * sizeof *starts);
    for (int64_t i = 0; i < length; i++) {
        int64_t value = values[i] + (values[i] < 0 ? wrap : 0);
        if (value < 0 || value >= groups) {
            const view table = {.name = step->out[0]->name, .rank = 1, .shape = {groups}};
            fault_index(bound->fault, step->in[0], i, values[i], &table, 0, attributes->wraps);
            return;
        }
        starts[value] += value != skipped;
    }
    for (int64_t group = 0; group < groups; group++)
        starts[group + 1] += starts[group];
    /* Each entry is now its group's end, and walks back to its start. The tests repeat in case
     * another stream has written the values since. */
    for (int64_t i = length - 1; i >= 0; i--) {
        int64_t value = values[i] + (values[i] < 0 ? wrap : 0);
        if (value >= 0 && value < groups && value != skipped && starts[value] > 0)
            positions[--starts[value]] = i;
    }
}
