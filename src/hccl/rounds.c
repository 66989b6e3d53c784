/* Runs an exchange as rounds of transfers. In the first the ranks compare their calls, so that no
 * data moves if they disagree. A reduction then takes a round for each chunk. */
#include <stdlib.h>
#include <string.h>

#include "hccl/exchange.h"
#include "observe/finding.h"
#include "observe/observe.h"

/* Of each peer: it is folded and sent on while it is still in the cache. */
enum { CHUNK_BYTES = 256 * KIB };

static bool is_own(const struct exchange *x, const struct leg *leg)
{
    return leg->peer == x->comm->rank && !is_between_two(x->signature.collective);
}

/* ---- Transfers ---- */

static void post(struct exchange *x, struct leg *leg, bool sends, void *base, struct part part)
{
    if (part.bytes == 0 || is_own(x, leg))
        return;
    struct communicator *comm = x->comm;
    enum channel channel = CHANNEL_COLLECTIVE;
    if (is_between_two(x->signature.collective))
        channel = sends == (x->signature.collective == SEND) ? CHANNEL_SEND : CHANNEL_RECEIVE;
    uint64_t tag = message_tag(comm, sends ? comm->rank : leg->peer, channel, x->number);

    struct transfer *transfer = &leg->transfers[leg->transfer_count++];
    *transfer = (struct transfer){leg->peer, tag, (char *)base + part.offset, part.bytes};
    (sends ? comm->transport->send : comm->transport->receive)(comm->port, transfer);
}

static void send_part(struct exchange *x, struct leg *leg, void *base, struct part part)
{
    post(x, leg, true, base, part);
}

static void receive_part(struct exchange *x, struct leg *leg, void *base, struct part part)
{
    post(x, leg, false, base, part);
}

/* A failed transfer stays unsettled, until the communicator has learnt why its peer is gone. */
static bool is_settled(const struct exchange *x, struct leg *leg)
{
    for (int i = 0; i < leg->transfer_count; i++)
        if (x->comm->transport->test(&leg->transfers[i]) != TRANSFER_DONE)
            return false;
    leg->transfer_count = 0;
    return true;
}

static bool round_is_over(struct exchange *x)
{
    struct communicator *comm = x->comm;
    const char *name = collective_name(x->signature.collective);
    bool is_late = now() > x->deadline;
    bool is_over = true;
    struct text late = {""};
    for (struct leg *leg = x->legs; leg < x->legs + x->leg_count; leg++) {
        if (is_settled(x, leg))
            continue;
        is_over = false;
        if (comm->peers[leg->peer].is_drained)
            communicator_break(comm, HCCL_E_REMOTE, "%s: rank %d %s", name, leg->peer,
                               comm->peers[leg->peer].gone);
        else if (is_late)
            text_append_item(&late, text_of("rank %d", leg->peer).chars);
    }
    if (late.chars[0])
        communicator_break(comm, HCCL_E_TIMEOUT,
                           "%s: %s did not answer within HCCL_EXEC_TIMEOUT (%ld s)", name,
                           late.chars, comm->exec_seconds);
    return is_over;
}

void exchange_abandon(struct exchange *x)
{
    for (struct leg *leg = x->legs; leg < x->legs + x->leg_count; leg++)
        for (int i = 0; i < leg->transfer_count; i++)
            x->comm->transport->abandon(x->comm->port, &leg->transfers[i]);
}

/* ---- Agreement ---- */

static void post_headers(struct exchange *x)
{
    struct part whole = {0, sizeof(struct header)};
    for (struct leg *leg = x->legs; leg < x->legs + x->leg_count; leg++) {
        int64_t expected =
            is_reduction(x->signature.collective) ? x->folded.bytes : leg->receive.bytes;
        leg->ours = leg->theirs = (struct header){x->signature, leg->send.bytes, expected};
        receive_part(x, leg, &leg->theirs, whole);
        send_part(x, leg, &leg->ours, whole);
    }
}

static struct text text_of_call(int rank, struct signature call)
{
    static const char *const ops[] = {"sum", "product", "max", "min"};
    struct text arguments = {""};
    if (call.count >= 0)
        text_append_item(&arguments, text_of("count %ld", call.count).chars);
    if (call.dtype >= 0 && call.dtype < NO_DTYPE)
        text_append_item(&arguments, dtype_name(call.dtype));
    if (call.op >= 0 && call.op <= FOLD_MIN)
        text_append_item(&arguments, ops[call.op]);
    if (call.root >= 0)
        text_append_item(&arguments, text_of("root %ld", call.root).chars);
    return text_of("rank %d calls %s(%s)", rank, collective_name(call.collective), arguments.chars);
}

static struct text text_of_sizes(int sender, int64_t sent, int receiver, int64_t expected)
{
    return text_of("rank %d sends %ld bytes to rank %d, which expects %ld", sender, sent, receiver,
                   expected);
}

/* Empty if there is none. */
static struct text disagreement(const struct exchange *x, const struct leg *leg)
{
    int rank = x->comm->rank;
    struct signature theirs = leg->theirs.signature;
    if (is_between_two(x->signature.collective))
        theirs.collective = x->signature.collective;
    if (memcmp(&theirs, &x->signature, sizeof theirs) != 0)
        return text_of("%s, but %s", text_of_call(rank, x->signature).chars,
                       text_of_call(leg->peer, leg->theirs.signature).chars);
    if (leg->ours.bytes_sent != leg->theirs.bytes_expected)
        return text_of_sizes(rank, leg->ours.bytes_sent, leg->peer, leg->theirs.bytes_expected);
    if (leg->theirs.bytes_sent != leg->ours.bytes_expected)
        return text_of_sizes(leg->peer, leg->theirs.bytes_sent, rank, leg->ours.bytes_expected);
    return (struct text){""};
}

static void expect_agreement(struct exchange *x)
{
    const char *name = collective_name(x->signature.collective);
    for (struct leg *leg = x->legs; leg < x->legs + x->leg_count; leg++) {
        struct text problem = disagreement(x, leg);
        if (!problem.chars[0])
            continue;
        if (observed.check)
            report(&(struct finding){RULE_RANK_MISMATCH, {{"in", x->site}}}, "%s: %s", name,
                   problem.chars);
        communicator_break(x->comm, HCCL_E_PARA, "%s: %s", name, problem.chars);
        return;
    }
}

/* ---- Buffers ---- */

static uintptr_t address_of(const struct buffer *buffer, struct part part)
{
    return (uintptr_t)buffer->bytes + part.offset;
}

/* A reduction writes a chunk only after that chunk of every part has gone. */
static bool spoils_input(const struct exchange *x, struct part written)
{
    uintptr_t to = address_of(&x->output, written);
    for (const struct leg *leg = x->legs; written.bytes && leg < x->legs + x->leg_count; leg++) {
        uintptr_t from = address_of(&x->input, leg->send);
        bool overlaps = leg->send.bytes && from < to + written.bytes && to < from + leg->send.bytes;
        if (overlaps && !(from == to && is_reduction(x->signature.collective)))
            return true;
    }
    return false;
}

static bool stays_in_place(const struct exchange *x, const struct leg *leg)
{
    return is_own(x, leg) &&
           address_of(&x->output, leg->receive) == address_of(&x->input, leg->send);
}

static int64_t scratch_stride(const struct exchange *x)
{
    return min_i64(x->folded.bytes, CHUNK_BYTES);
}

/* Copies an input that would be overwritten too early. */
static bool prepare_buffers(struct exchange *x)
{
    bool is_spoilt = spoils_input(x, x->folded);
    for (const struct leg *leg = x->legs; leg < x->legs + x->leg_count; leg++)
        is_spoilt |= !stays_in_place(x, leg) && spoils_input(x, leg->receive);
    int64_t input_bytes = exchange_input_bytes(x);
    if (is_spoilt && input_bytes) {
        x->snapshot = malloc(input_bytes);
        if (!x->snapshot)
            return false;
        x->input.bytes = memcpy(x->snapshot, x->input.bytes, input_bytes);
    }
    if (x->folded.bytes)
        x->scratch = malloc(scratch_stride(x) * x->leg_count);
    return x->scratch || !x->folded.bytes;
}

/* ---- Data. Each round begins with the next rank, so that not all send to the same one. ---- */

static struct leg *leg_in_turn(struct exchange *x, int turn)
{
    return &x->legs[(x->comm->rank + 1 + turn) % x->leg_count];
}

static void post_moves(struct exchange *x)
{
    for (int turn = 0; turn < x->leg_count; turn++) {
        struct leg *leg = leg_in_turn(x, turn);
        receive_part(x, leg, x->output.bytes, leg->receive);
        send_part(x, leg, x->input.bytes, leg->send);
        if (is_own(x, leg) && leg->send.bytes && !stays_in_place(x, leg))
            memcpy(x->output.bytes + leg->receive.offset, x->input.bytes + leg->send.offset,
                   leg->send.bytes);
    }
}

static struct part chunk_of(struct part part, int64_t chunk)
{
    int64_t skipped = chunk * CHUNK_BYTES;
    if (chunk < 0 || skipped >= part.bytes)
        return (struct part){0};
    return (struct part){part.offset + skipped, min_i64(part.bytes - skipped, CHUNK_BYTES)};
}

static void fold_chunk(struct exchange *x, int64_t chunk)
{
    struct part result = chunk_of(x->folded, chunk);
    if (!result.bytes)
        return;
    const char *sources[MAX_RANKS];
    for (int rank = 0; rank < x->leg_count; rank++)
        sources[rank] = x->scratch + rank * scratch_stride(x);
    sources[x->comm->rank] = x->input.bytes + chunk_of(x->legs[x->comm->rank].send, chunk).offset;
    enum dtype dtype = x->signature.dtype;
    fold_run(&(struct fold){x->signature.op, dtype, x->output.bytes + result.offset, sources,
                            x->leg_count, result.bytes / dtype_size(dtype)});
}

/* Folds the chunk before, and hands that out while this one comes in. Returns whether there is
 * more to do. */
static bool post_reduction(struct exchange *x, int64_t chunk)
{
    fold_chunk(x, chunk - 1);
    int64_t incoming = chunk_of(x->folded, chunk).bytes;
    bool has_more = incoming > 0;
    for (int turn = 0; turn < x->leg_count; turn++) {
        struct leg *leg = leg_in_turn(x, turn);
        if (x->shares_result) {
            receive_part(x, leg, x->output.bytes, chunk_of(leg->receive, chunk - 1));
            send_part(x, leg, x->output.bytes, chunk_of(x->folded, chunk - 1));
        }
        receive_part(x, leg, x->scratch, (struct part){leg->peer * scratch_stride(x), incoming});
        send_part(x, leg, x->input.bytes, chunk_of(leg->send, chunk));
        has_more |= leg->transfer_count > 0;
    }
    return has_more;
}

enum advance exchange_advance(struct exchange *x)
{
    struct communicator *comm = x->comm;
    const char *name = collective_name(x->signature.collective);
    if (!round_is_over(x))
        return EXCHANGE_WAITING;
    int64_t round = x->round++;
    x->deadline = comm->exec_seconds ? deadline_in_seconds(comm->exec_seconds) : NO_DEADLINE;

    if (x->is_refused)
        communicator_break(comm, HCCL_E_RUNTIME, "%s: the stream of rank %d has failed", name,
                           comm->rank);
    else if (round == 0 && !prepare_buffers(x))
        communicator_break(comm, HCCL_E_MEMORY, "%s: rank %d is out of memory", name, comm->rank);
    else if (round == 0)
        post_headers(x);
    else if (round == 1)
        expect_agreement(x);
    if (round == 0 || comm->is_broken)
        return EXCHANGE_ADVANCED;

    if (is_reduction(x->signature.collective))
        return post_reduction(x, round - 1) ? EXCHANGE_ADVANCED : EXCHANGE_COMPLETE;
    if (round > 1)
        return EXCHANGE_COMPLETE;
    post_moves(x);
    return EXCHANGE_ADVANCED;
}
