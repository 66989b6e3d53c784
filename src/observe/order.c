/* Races are found when a task is submitted, from what the program has arranged and not from what
 * happens to run first.
 *
 * An earlier access is ordered before a new one if the program has synchronised with it, or if the
 * new one's lane has waited for it, however indirectly. The program's threads count as one, since
 * the checker cannot see how they order each other. A lane keeps its accesses only until they are
 * synchronised, so with one stream in use there is nothing to search. */
#include <stdlib.h>
#include <string.h>

#include "observe/checker.h"

enum { MAX_HISTORY = 1 << 13 };

struct mark {
    struct lane *lane;
    uint64_t ticket;
};

/* What a lane has waited for, from one of its tasks on: a vector clock. */
struct clock {
    uint64_t since;
    struct clock *earlier;
    size_t count;
    struct mark marks[];
};

struct lane {
    int stream_id;
    bool in_use;
    uint64_t synchronised;
    uint64_t hidden_until; /* the last unfinished task with a hidden order, or 0 */
    int early;             /* its arrivals at meetings that still lack a member */
    struct clock *clock;
    struct access *history; /* oldest first */
    size_t count;
    size_t capacity;
    struct lane *next;
};

struct arrival {
    uint64_t key;
    struct mark task;
};

static struct lane *lanes;
static struct arrival *arrivals;
static size_t arrival_count;
static size_t arrival_capacity;
static uint64_t last_ticket;
static int hidden_lanes;
/* Tasks up to this one may have been ordered by means that the checker cannot follow. */
static uint64_t excused;

/* A task behind an incomplete meeting may come after tasks that have yet to be submitted. */
void order_note_task(struct lane *lane, uint64_t ticket)
{
    last_ticket = ticket;
    if (lane->early)
        order_hide(lane, ticket);
}

/* ---- Clocks ---- */

static const struct clock *clock_at(const struct lane *lane, uint64_t ticket)
{
    const struct clock *clock = lane->clock;
    while (clock && clock->since > ticket)
        clock = clock->earlier;
    return clock;
}

static size_t count_of(const struct clock *clock) { return clock ? clock->count : 0; }

static void add_mark(struct clock *clock, struct mark mark)
{
    if (mark.ticket <= mark.lane->synchronised)
        return;
    size_t at = 0;
    while (at < clock->count && clock->marks[at].lane != mark.lane)
        at++;
    if (at == clock->count)
        clock->marks[clock->count++] = mark;
    else if (clock->marks[at].ticket < mark.ticket)
        clock->marks[at] = mark;
}

static void merge_clock(struct lane *lane, uint64_t ticket, struct mark awaited,
                        const struct clock *other)
{
    const struct clock *own = lane->clock;
    size_t most = count_of(own) + count_of(other) + 1;
    struct clock *clock = tools_allocate(sizeof *clock + most * sizeof(struct mark));
    if (!clock)
        return;
    *clock = (struct clock){ticket, lane->clock};
    add_mark(clock, awaited);
    for (size_t i = 0; i < count_of(own); i++)
        add_mark(clock, own->marks[i]);
    for (size_t i = 0; i < count_of(other); i++)
        add_mark(clock, other->marks[i]);
    lane->clock = clock;
}

void order_add_wait(struct lane *lane, uint64_t ticket, const struct lane *awaited, uint64_t until)
{
    merge_clock(lane, ticket, (struct mark){(struct lane *)awaited, until},
                clock_at(awaited, until));
    for (size_t i = 0; i < arrival_count; i++)
        if (arrivals[i].task.lane == awaited && arrivals[i].task.ticket <= until)
            order_hide(lane, ticket);
}

/* The last task of `other` that comes before what is submitted to the lane now. */
static uint64_t last_ordered(const struct lane *lane, const struct lane *other)
{
    uint64_t ticket = other->synchronised > excused ? other->synchronised : excused;
    const struct clock *clock = lane ? lane->clock : NULL;
    for (size_t i = 0; i < count_of(clock); i++)
        if (clock->marks[i].lane == other && clock->marks[i].ticket > ticket)
            ticket = clock->marks[i].ticket;
    return ticket;
}

/* ---- Meetings ---- */

static void remove_arrival(size_t index)
{
    arrivals[index].task.lane->early--;
    arrivals[index] = arrivals[--arrival_count];
}

static struct mark before(struct mark task) { return (struct mark){task.lane, task.ticket - 1}; }

/* The last member gathers what all have waited for, and hands that to the others. Under a hidden
 * order there is no need, and only then can their lanes have gone on. */
static void complete_meeting(uint64_t key, struct mark last)
{
    for (size_t i = 0; i < arrival_count && !order_is_hidden(); i++) {
        struct mark earlier = before(arrivals[i].task);
        if (arrivals[i].key == key)
            merge_clock(last.lane, last.ticket, earlier, clock_at(earlier.lane, earlier.ticket));
    }
    for (size_t i = arrival_count; i-- > 0;) {
        struct mark task = arrivals[i].task;
        if (arrivals[i].key != key)
            continue;
        if (!order_is_hidden())
            merge_clock(task.lane, task.ticket, before(last), last.lane->clock);
        remove_arrival(i);
    }
}

void order_meet(struct lane *lane, uint64_t ticket, uint64_t key, int members)
{
    int present = 1;
    for (size_t i = 0; i < arrival_count; i++)
        present += arrivals[i].key == key;
    if (present == members) {
        complete_meeting(key, (struct mark){lane, ticket});
    } else if (make_room(&arrivals, arrival_count, &arrival_capacity, sizeof *arrivals)) {
        arrivals[arrival_count++] = (struct arrival){key, {lane, ticket}};
        lane->early++;
    }
}

/* Those of tasks that have failed for want of a member. */
static void drop_arrivals(const struct lane *lane, uint64_t oldest)
{
    tools_lock();
    for (size_t i = arrival_count; i-- > 0;)
        if (arrivals[i].task.lane == lane && arrivals[i].task.ticket < oldest)
            remove_arrival(i);
    tools_unlock();
}

/* ---- Synchronising ---- */

static void drop_oldest(struct lane *lane, size_t count)
{
    lane->count -= count;
    if (count > 0)
        memmove(lane->history, lane->history + count, lane->count * sizeof *lane->history);
}

void order_synchronised(struct lane *lane, uint64_t ticket)
{
    if (ticket <= lane->synchronised)
        return;
    lane->synchronised = ticket;
    size_t done = 0;
    while (done < lane->count && lane->history[done].ticket <= ticket)
        done++;
    drop_oldest(lane, done);

    struct clock **link = &lane->clock;
    while (*link && (*link)->since > ticket)
        link = &(*link)->earlier;
    struct clock *past = *link;
    *link = NULL;
    for (size_t i = 0; past && i < past->count; i++)
        order_synchronised(past->marks[i].lane, past->marks[i].ticket);
    for (struct clock *earlier; past; past = earlier) {
        earlier = past->earlier;
        free(past);
    }
}

bool order_is_synchronised(const struct lane *lane, uint64_t ticket)
{
    return ticket <= lane->synchronised;
}

void order_hide(struct lane *lane, uint64_t ticket)
{
    hidden_lanes += lane->hidden_until == 0;
    lane->hidden_until = ticket;
    pending_disarm();
}

bool order_is_hidden(void) { return hidden_lanes > 0 || tools_gave_up(); }

void observe_progress(struct lane *lane, uint64_t oldest)
{
    /* The scheduler's lock guards these two fields too. */
    if (lane->early)
        drop_arrivals(lane, oldest);
    if (!lane->hidden_until || oldest <= lane->hidden_until)
        return;
    tools_lock();
    lane->hidden_until = 0;
    hidden_lanes--;
    excused = last_ticket;
    tools_unlock();
}

/* Lanes are reused and never freed: an old mark cannot reach a new stream's tickets. */
struct lane *observe_lane(int stream_id)
{
    tools_lock();
    struct lane **link = &lanes;
    while (*link && (*link)->in_use)
        link = &(*link)->next;
    if (!*link)
        *link = tools_allocate(sizeof **link);
    struct lane *lane = *link;
    if (lane) {
        lane->in_use = true;
        lane->stream_id = stream_id;
    }
    tools_unlock();
    return lane;
}

void observe_lane_end(struct lane *lane)
{
    tools_lock();
    observe_synchronised(lane, last_ticket);
    lane->in_use = false;
    tools_unlock();
}

/* ---- Races ---- */

static bool is_vague(const struct access *a) { return a->use & USE_PARTIAL || !a->region.exact; }

static bool covers(const struct access *a, const struct access *b)
{
    return !is_vague(a) && a->region.rank == 0 && a->region.begin <= b->region.begin &&
           a->region.end >= b->region.end;
}

/* Two scatters into one cache may well keep to their own rows. */
static bool surely_conflict(const struct access *a, const struct access *b)
{
    if (a->block_serial != b->block_serial || !((a->use | b->use) & USE_WRITE))
        return false;
    if (is_vague(a) || is_vague(b))
        return covers(a, b) || covers(b, a);
    return regions_meet(&a->region, &b->region);
}

static const char *verb(const struct access *a) { return a->use & USE_WRITE ? "writes" : "reads"; }

static struct text on_stream(const struct lane *lane)
{
    if (!lane)
        return (struct text){""};
    return lane->stream_id < 0 ? text_of(" in a branch of a replay")
                               : text_of(" on stream %d", lane->stream_id);
}

static void report_race(const struct lane *lane, const struct access *access,
                        const struct lane *other, const struct access *earlier,
                        const struct block *block)
{
    struct finding finding = {lane ? RULE_RACE : RULE_MISSING_SYNC,
                              {{"in", access->site},
                               {"queued earlier by", earlier->site},
                               origin_of(block, access->region.begin)}};
    report(&finding, "%s%s %s %s, which %s%s %s as %s, with no %s between them", access->function,
           on_stream(lane).chars, verb(access), access->name, earlier->function,
           on_stream(other).chars, verb(earlier), earlier->name,
           lane ? "event or synchronise" : "synchronise");
}

void order_check(struct lane *lane, const struct block *block, const struct access *access)
{
    if (order_is_hidden())
        return;
    for (const struct lane *other = lanes; other; other = other->next) {
        if (other == lane || other->count == 0)
            continue;
        uint64_t ordered = last_ordered(lane, other);
        for (size_t i = other->count; i > 0 && other->history[i - 1].ticket > ordered; i--) {
            if (surely_conflict(access, &other->history[i - 1])) {
                report_race(lane, access, other, &other->history[i - 1], block);
                break;
            }
        }
    }

    /* A blocking call is over before anything else is submitted. */
    if (lane && lane->count == MAX_HISTORY)
        drop_oldest(lane, MAX_HISTORY / 4);
    if (lane && make_room(&lane->history, lane->count, &lane->capacity, sizeof *access))
        lane->history[lane->count++] = *access;
}
