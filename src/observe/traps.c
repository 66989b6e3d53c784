/* The handler for the program's own accesses to addresses that the checker has closed. Those
 * faults are synchronous and come from the program's code, so it may lock and allocate. */
#include <errno.h>
#include <signal.h>

#include "observe/checker.h"

static struct sigaction previous;

/* Returns whether the access may be tried again. */
static bool explain(uintptr_t address)
{
    static _Thread_local uintptr_t last_retried;
    static _Thread_local int retries;

    struct block *block = block_at(address);
    if (!block || !block->reserved)
        return false;
    if (block_is_host(block) && !block->freed && address < round_up(block->end, page_size())) {
        /* Another thread may have opened the page meanwhile; or the program closed it itself. */
        enum { MAX_RETRIES = 1 << 16 };
        pending_trapped(block, address);
        retries = address == last_retried ? retries + 1 : 0;
        last_retried = address;
        return retries < MAX_RETRIES;
    }

    struct finding finding = {
        RULE_DEVICE_DEREFERENCE,
        {{"at", site_of_trap()}, {"freed by", block->freed}, origin_of(block, address)}};
    if (block_is_host(block))
        finding.rule = block->freed ? RULE_USE_AFTER_FREE : RULE_OUT_OF_BOUNDS;
    report(&finding, "the host touches byte %zu of a %sblock of %s of %s memory",
           address - block->begin, block->freed ? "freed " : "",
           text_of_bytes(block->end - block->begin).chars,
           block_is_host(block) ? "pinned" : "device");
    return false;
}

static void handle(int signal, siginfo_t *info, void *context)
{
    int program_errno = errno;
    bool is_fault = info->si_code > 0;
    bool retry = false;
    if (is_fault && !tools_locked_here()) {
        tools_lock();
        retry = explain((uintptr_t)info->si_addr);
        tools_unlock();
    }
    errno = program_errno;
    if (retry)
        return;

    /* The program goes on as it would have on hardware: to its own handler, or to its end. */
    bool has_handler = previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN;
    if (!has_handler || previous.sa_flags & SA_RESETHAND) {
        sigaction(signal, &previous, NULL);
        if (!is_fault)
            raise(signal);
    } else if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(signal, info, context);
    } else {
        previous.sa_handler(signal);
    }
}

/* As late as can be, so as to come before the handlers that the program sets up as it starts. */
void traps_install(void)
{
    static bool installed;
    if (installed)
        return;
    installed = true;
    sigaction(SIGSEGV, NULL, &previous);
    struct sigaction action = {.sa_sigaction = handle, .sa_mask = previous.sa_mask};
    action.sa_flags = SA_SIGINFO | (previous.sa_flags & (SA_ONSTACK | SA_NODEFER));
    sigaction(SIGSEGV, &action, NULL);
}
