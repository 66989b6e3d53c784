#include "observe/ranges.h"

#include <string.h>

#include "observe/channel.h"

enum { MAX_RANGES = 1 << 14 };

static size_t first_ending_after(const struct ranges *set, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Puts `count` ranges, at most one more than there were, in place of those from first to last. */
static void splice(struct ranges *set, size_t first, size_t last, const struct range *with,
                   size_t count)
{
    bool grows = count > last - first;
    if (grows && (set->count == MAX_RANGES ||
                  !make_room(&set->items, set->count, &set->capacity, sizeof *with)))
        count--;
    if (count != last - first)
        memmove(set->items + first + count, set->items + last, (set->count - last) * sizeof *with);
    for (size_t i = 0; i < count; i++)
        set->items[first + i] = with[i];
    set->count += count - (last - first);
}

void ranges_add(struct ranges *set, uintptr_t begin, uintptr_t end)
{
    size_t first = first_ending_after(set, begin - 1);
    size_t last = first;
    for (; last < set->count && set->items[last].begin <= end; last++) {
        begin = set->items[last].begin < begin ? set->items[last].begin : begin;
        end = set->items[last].end > end ? set->items[last].end : end;
    }
    splice(set, first, last, &(struct range){begin, end}, 1);
}

void ranges_remove(struct ranges *set, uintptr_t begin, uintptr_t end)
{
    size_t first = first_ending_after(set, begin);
    size_t last = first;
    while (last < set->count && set->items[last].begin < end)
        last++;
    if (first == last)
        return;

    struct range rest[2];
    size_t count = 0;
    if (set->items[first].begin < begin)
        rest[count++] = (struct range){set->items[first].begin, begin};
    if (set->items[last - 1].end > end)
        rest[count++] = (struct range){end, set->items[last - 1].end};
    splice(set, first, last, rest, count);
}

struct range ranges_first(const struct ranges *set, uintptr_t begin, uintptr_t end)
{
    size_t index = first_ending_after(set, begin);
    if (begin >= end || index == set->count || set->items[index].begin >= end)
        return (struct range){end, end};
    struct range found = set->items[index];
    return (struct range){found.begin > begin ? found.begin : begin,
                          found.end < end ? found.end : end};
}
