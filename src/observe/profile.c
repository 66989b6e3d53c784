/* The profiler's records. The command sums them and writes the trace. */
#include "base/sync.h"
#include "observe/channel.h"
#include "observe/listener.h"
#include "observe/region.h"

/* Of a long list of tensors, the first tell enough. */
enum { MAX_SHOWN = 12 };

struct summary {
    struct listener listener;
    int64_t bytes;
    int count;
    struct text names[MAX_SHOWN];
    struct text types[MAX_SHOWN];
};

static void on_operand(struct listener *listener, const struct operand *operand)
{
    struct summary *summary = (struct summary *)listener;
    struct region region;
    if (!(operand->use & (USE_CONSTANT | USE_PARTIAL)) && region_of(&region, operand)) {
        int passes = (operand->use & USE_READ ? 1 : 0) + (operand->use & USE_WRITE ? 1 : 0);
        summary->bytes += passes * region.run * region_runs(&region);
    }
    if (summary->count < MAX_SHOWN) {
        summary->names[summary->count] = text_of("%s", operand->name ? operand->name : "operand");
        summary->types[summary->count++] = text_of(
            "%s%s", dtype_name(operand->dtype), text_of_ints(operand->shape, operand->rank).chars);
    }
}

void profile_run(const struct run *run, int64_t end)
{
    struct summary summary = {{on_operand}};
    listen_to(&summary.listener, &run->work);

    tools_lock();
    record_begin(RECORD_RUN);
    record_text(summary.listener.function);
    record_number(run->device);
    record_number(run->stream_id);
    record_number(run->start);
    record_number(end - run->start);
    record_number(summary.bytes);
    record_number(summary.listener.flops);
    for (int i = 0; i < summary.count; i++) {
        record_text(summary.names[i].chars);
        record_text(summary.types[i].chars);
    }
    record_end();
    if (run->stream_id == NO_STREAM)
        channel_flush();
    tools_unlock();
}

void observe_memory_used(int device, size_t bytes)
{
    if (!observed.profile)
        return;
    tools_lock();
    record_begin(RECORD_MEMORY);
    record_number(device);
    record_number(now());
    record_number((int64_t)bytes);
    record_end();
    tools_unlock();
}
