#include "observe/listener.h"

#include "observe/checker.h"

static _Thread_local struct listener *current;

void listen_to(struct listener *listener, const struct work *work)
{
    listener->site = work->site;
    listener->function = work->site->function;
    current = listener;
    if (work->describe)
        work->describe(work->subject);
    else
        observe_hidden_order();
    current = NULL;
}

void observe_operand(const struct operand *operand) { current->operand(current, operand); }

void observe_bytes(const char *name, const void *address, size_t bytes, unsigned use)
{
    const int64_t count = (int64_t)bytes;
    const int64_t stride = 1;
    observe_operand(&(struct operand){name, address, U8, 1, &count, &stride, use});
}

void observe_copy(const struct operand *to, const struct operand *from)
{
    if (current->copy) {
        current->copy(current, to, from);
        return;
    }
    observe_operand(from);
    observe_operand(to);
}

void observe_flops(int64_t flops) { current->flops += flops; }

void observe_part(const char *name, const struct site *site)
{
    current->site = site ? site : current->site;
    current->function = name ? name : current->site->function;
}

void observe_after(const struct lane *lane, uint64_t ticket)
{
    if (current->lane && lane && lane != current->lane)
        order_add_wait(current->lane, current->ticket, lane, ticket);
}

void observe_meeting(uint64_t key, int members)
{
    if (current->lane && members > 1)
        order_meet(current->lane, current->ticket, key, members);
}

void observe_hidden_order(void)
{
    if (current->lane)
        order_hide(current->lane, current->ticket);
}
