/* Mistakes in a call's own arguments. The runtime refuses most of them anyway; a program may not
 * look at the status, though, and hardware may not refuse. */
#include <stdarg.h>
#include <stdio.h>

#include "observe/checker.h"

static _Thread_local bool call_was_reported;

void misuse_enter_call(void) { call_was_reported = false; }

static enum rule exact_rule(enum rule rule, const struct block *block, uintptr_t address)
{
    if (rule == RULE_INVALID_FREE)
        return block->freed && address == block->begin ? RULE_DOUBLE_FREE : rule;
    if (block->freed)
        return RULE_USE_AFTER_FREE;
    return rule == RULE_HOST_AS_DEVICE ? RULE_OUT_OF_BOUNDS : rule;
}

aclError observe_misuse(enum rule rule, const void *address, aclError status)
{
    if (!observed.check || call_was_reported)
        return status;
    struct finding finding = {rule, {{"in", site_of_call()}}};
    tools_lock();
    const struct block *block = block_at((uintptr_t)address);
    if (block) {
        finding.rule = exact_rule(rule, block, (uintptr_t)address);
        finding.witnesses[1] = (struct witness){"freed by", block->freed};
        finding.witnesses[2] = origin_of(block, (uintptr_t)address);
    }
    report(&finding, "%s", error_message());
    tools_unlock();
    return status;
}

aclError fail_misuse(enum rule rule, const void *address, aclError status, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return observe_misuse(rule, address, fail(status, "%s", text));
}

void observe_copy_side(const char *argument, const void *address, bool on_device)
{
    if (!observed.check || !address || call_was_reported)
        return;
    tools_lock();
    const struct block *block = block_at((uintptr_t)address);
    bool is_on_device = block && !block_is_host(block);
    /* Registered memory has an address on either side. */
    bool either = block && (block->kind == BLOCK_REGISTERED || block->freed);
    if (!either && is_on_device != on_device) {
        struct finding finding = {RULE_COPY_KIND, {{"in", site_of_call()}}};
        if (block)
            finding.witnesses[1] = origin_of(block, (uintptr_t)address);
        report(&finding, "%s: kind says that %s is on the %s, but it is %s memory", site_function(),
               argument, on_device ? "device" : "host", on_device ? "host" : "device");
        call_was_reported = true;
    }
    tools_unlock();
}
