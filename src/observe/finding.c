#include "observe/finding.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "observe/channel.h"

struct tally {
    uint64_t key;
    int64_t count;
};

static void *tallies;

static int compare(const void *left, const void *right)
{
    const struct tally *a = left;
    const struct tally *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

int64_t count_occurrence(uint64_t key)
{
    struct tally **node = tfind(&(struct tally){key}, &tallies, compare);
    if (node)
        return ++(*node)->count;
    struct tally *tally = tools_allocate(sizeof *tally);
    if (tally)
        *tally = (struct tally){key, 1};
    if (tally && !tsearch(tally, &tallies, compare)) {
        free(tally);
        tools_out_of_memory();
    }
    return 1;
}

static void record_finding(const struct finding *finding, const char *text)
{
    int count = 0;
    for (int i = 0; i < MAX_FINDING_SITES; i++)
        count += finding->witnesses[i].site != NULL;

    record_begin(RECORD_FINDING);
    record_number(finding->rule);
    record_text(text);
    record_number(count);
    for (int i = 0; i < MAX_FINDING_SITES; i++) {
        if (finding->witnesses[i].site) {
            record_text(finding->witnesses[i].label);
            record_site(finding->witnesses[i].site);
        }
    }
    record_end();
    channel_flush();
}

void report(const struct finding *finding, const char *format, ...)
{
    uint64_t key = hash_in(0, finding->rule + 1);
    for (int i = 0; i < 2; i++)
        if (finding->witnesses[i].site)
            key = hash_in(key, finding->witnesses[i].site->fingerprint);

    tools_lock();
    if (count_occurrence(key) == 1) {
        char text[MESSAGE_SIZE];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        record_finding(finding, text);
    }
    tools_unlock();
}
