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

aclError exchange_bind(struct exchange *exchange)
{
    int64_t input_bytes = 0;
    int64_t output_bytes = end_of(exchange->folded);
    for (int i = 0; i < exchange->leg_count; i++) {
        input_bytes = max_i64(input_bytes, end_of(exchange->legs[i].send));
        output_bytes = max_i64(output_bytes, end_of(exchange->legs[i].receive));
    }
    aclError status = bind_buffer(&exchange->input, input_bytes);
    return status ? status : bind_buffer(&exchange->output, output_bytes);
}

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
