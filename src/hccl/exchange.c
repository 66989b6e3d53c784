#include "hccl/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "observe/observe.h"

const char *collective_name(enum collective collective)
{
    static const char *const names[] = {
        [ALL_REDUCE] = "HcclAllReduce",
        [REDUCE] = "HcclReduce",
        [REDUCE_SCATTER] = "HcclReduceScatter",
        [REDUCE_SCATTER_V] = "HcclReduceScatterV",
        [BROADCAST] = "HcclBroadcast",
        [ALL_GATHER] = "HcclAllGather",
        [ALL_GATHER_V] = "HcclAllGatherV",
        [SCATTER] = "HcclScatter",
        [ALL_TO_ALL] = "HcclAlltoAll",
        [ALL_TO_ALL_V] = "HcclAlltoAllV",
        [BARRIER] = "HcclBarrier",
        [SEND] = "HcclSend",
        [RECEIVE] = "HcclRecv",
    };
    return collective < COUNT_OF(names) ? names[collective] : "an unknown call";
}

static size_t size_with(int legs) { return sizeof(struct exchange) + legs * sizeof(struct leg); }

struct exchange *exchange_new(struct communicator *comm, struct signature signature)
{
    int legs = is_between_two(signature.collective) ? 1 : comm->ranks;
    struct exchange *exchange = calloc(1, size_with(legs));
    if (!exchange)
        return NULL;
    exchange->comm = comm;
    exchange->signature = signature;
    exchange->site = observe_site();
    exchange->leg_count = legs;
    for (int i = 0; i < legs; i++)
        exchange->legs[i].peer = i;
    communicator_retain(comm);
    return exchange;
}

struct exchange *exchange_copy(const struct exchange *exchange)
{
    struct exchange *copy = malloc(size_with(exchange->leg_count));
    if (!copy)
        return NULL;
    memcpy(copy, exchange, size_with(exchange->leg_count));
    copy->next = NULL;
    if (copy->input.block)
        copy->input.block->references++;
    if (copy->output.block)
        copy->output.block->references++;
    communicator_retain(copy->comm);
    return copy;
}

void exchange_free(struct exchange *exchange)
{
    for (struct exchange *next; exchange; exchange = next) {
        next = exchange->next;
        allocation_release(exchange->input.block);
        allocation_release(exchange->output.block);
        communicator_release(exchange->comm);
        free(exchange->snapshot);
        free(exchange->scratch);
        free(exchange);
    }
}

static int64_t end_of(struct part part) { return part.bytes ? part.offset + part.bytes : 0; }

static aclError bind_buffer(struct buffer *buffer, int64_t bytes)
{
    if (bytes == 0)
        return ACL_SUCCESS;
    if (!buffer->address)
        return fail_pointer(buffer->name);
    aclError status = allocation_bind(buffer->name, buffer->address, bytes, true, &buffer->block);
    buffer->bytes = (char *)buffer->address + allocation_shift(buffer->block);
    return status;
}

int64_t exchange_input_bytes(const struct exchange *exchange)
{
    int64_t bytes = 0;
    for (int i = 0; i < exchange->leg_count; i++)
        bytes = max_i64(bytes, end_of(exchange->legs[i].send));
    return bytes;
}

static int64_t output_bytes(const struct exchange *exchange)
{
    int64_t bytes = end_of(exchange->folded);
    for (int i = 0; i < exchange->leg_count; i++)
        bytes = max_i64(bytes, end_of(exchange->legs[i].receive));
    return bytes;
}

aclError exchange_bind(struct exchange *exchange)
{
    aclError status = bind_buffer(&exchange->input, exchange_input_bytes(exchange));
    return status ? status : bind_buffer(&exchange->output, output_bytes(exchange));
}

/* ---- For the tools ---- */

static void describe_part(const struct buffer *buffer, struct part part, unsigned use)
{
    if (part.bytes)
        observe_bytes(buffer->name, buffer->address + part.offset, part.bytes, use);
}

void exchange_describe(const struct exchange *exchange)
{
    enum collective collective = exchange->signature.collective;
    /* Programs move padding that they never wrote. */
    unsigned read = is_reduction(collective) ? USE_READ : USE_READ | USE_UNDEFINED;
    observe_part(collective_name(collective), exchange->site);
    for (int i = 0; i < exchange->leg_count; i++)
        describe_part(&exchange->input, exchange->legs[i].send, read);
    for (int i = 0; i < exchange->leg_count; i++)
        describe_part(&exchange->output, exchange->legs[i].receive, USE_WRITE);
    describe_part(&exchange->output, exchange->folded, USE_WRITE);
}

void exchange_describe_order(const struct exchange *exchange)
{
    const struct communicator *comm = exchange->comm;
    enum collective collective = exchange->signature.collective;
    int members = 0;
    for (int i = 0; i < exchange->leg_count; i++)
        members += comm->peers[exchange->legs[i].peer].is_in_process;
    if (!is_between_two(collective)) {
        observe_meeting(message_tag(comm, 0, CHANNEL_COLLECTIVE, exchange->number), members);
        return;
    }
    int sender = collective == SEND ? comm->rank : exchange->legs[0].peer;
    int receiver = collective == SEND ? exchange->legs[0].peer : comm->rank;
    int pair = sender * MAX_RANKS + receiver;
    observe_meeting(message_tag(comm, pair, CHANNEL_SEND, exchange->number), members + 1);
}

static void describe_buffer(const struct buffer *buffer, enum dtype dtype, int64_t bytes,
                            unsigned use)
{
    if (bytes == 0)
        return;
    const int64_t count = bytes / dtype_size(dtype);
    const int64_t stride = 1;
    observe_operand(
        &(struct operand){buffer->name, buffer->address, dtype, 1, &count, &stride, use});
}

/* Each buffer once, however many peers get it. */
static void describe_buffers(const void *subject)
{
    const struct exchange *x = subject;
    observe_part(collective_name(x->signature.collective), NULL);
    describe_buffer(&x->input, x->signature.dtype, exchange_input_bytes(x), USE_READ);
    describe_buffer(&x->output, x->signature.dtype, output_bytes(x), USE_WRITE);
}

void exchange_profile(const struct exchange *exchange, const struct stream *stream)
{
    struct work work = {exchange->site, describe_buffers, exchange};
    observe_run_end(&(struct run){work, stream->device, stream->id, exchange->started});
}
