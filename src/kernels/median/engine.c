/* The median engine: selection by rank among integer keys that are ordered as the elements are.
 *
 * A short row's keys fit in a buffer, and go straight to quickselect. A long row is read several
 * times, by all threads if there are few rows: histograms narrow the range of keys that holds the
 * median, until those left fit in the buffer. */
#include <stdatomic.h>

#include "kernels/convert.h"
#include "kernels/engines.h"
#include "runtime/pool.h"
#include "steps/median.h"

engine_function median_engine PER_ISA(median_engine);

enum { BUFFER_KEYS = 4096, BUCKET_BITS = 11, BUCKETS = 1 << BUCKET_BITS };
enum { LEAST_PIECE = 32 * KIB, MOST_PIECES = 64, LEAST_CHUNK = 4 * KIB };

/* No float has this key. An integer may, but then nothing asks for NaNs. */
#define NAN_KEY INT64_MAX

struct row {
    const char *data;
    enum dtype dtype;
    int64_t length;
    bool skips_nans;
};

/* An element, as the one of a rank among all that have its key. */
struct choice {
    int64_t key, rank;
};

/* ---- Keys ---- */

static void read_keys(int64_t *keys, const struct row *row, int64_t start, int64_t count)
{
    const char *from = row->data + start * dtype_size(row->dtype);
    if (!dtype_in(row->dtype, ALL_FLOATS)) {
        convert(keys, I64, from, row->dtype, count, false);
    } else if (row->dtype == F64) {
        for (int64_t i = 0; i < count; i++) {
            int64_t bits;
            memcpy(&bits, from + i * 8, sizeof bits);
            int64_t magnitude = bits & INT64_MAX;
            int64_t key = bits < 0 ? -magnitude : magnitude;
            keys[i] = magnitude > 0x7ff0000000000000 ? NAN_KEY : key;
        }
    } else {
        int32_t infinity = row->dtype == F32 ? 0x7f800000 : row->dtype == F16 ? 0x7c00 : 0x7f80;
        int32_t magnitude_bits = row->dtype == F32 ? INT32_MAX : INT16_MAX;
        convert(keys, I64, from, row->dtype == F32 ? I32 : I16, count, false);
        for (int64_t i = 0; i < count; i++) {
            int64_t magnitude = keys[i] & magnitude_bits;
            int64_t key = keys[i] < 0 ? -magnitude : magnitude;
            keys[i] = magnitude > infinity ? NAN_KEY : key;
        }
    }
}

static int64_t count_equal(const int64_t *keys, int64_t count, int64_t key)
{
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found += keys[i] == key;
    return found;
}

/* The choice is among the keys. */
static int64_t position_among(const int64_t *keys, struct choice choice)
{
    int64_t position = 0;
    while ((choice.rank -= keys[position] == choice.key) >= 0)
        position++;
    return position;
}

/* The rank of the median; or -1 if the answer is the first NaN. */
static int64_t rank_of_median(const struct row *row, int64_t nan_keys)
{
    int64_t nans = dtype_in(row->dtype, ALL_FLOATS) ? nan_keys : 0;
    if (nans == row->length || (nans > 0 && !row->skips_nans))
        return -1;
    return (row->length - nans - 1) / 2;
}

/* ---- Short rows ---- */

static int64_t middle_of(int64_t a, int64_t b, int64_t c)
{
    return max_i64(min_i64(a, b), min_i64(max_i64(a, b), c));
}

/* Each round counts, and then keeps one side in `kept`, which may be `keys`: no branch depends on
 * a single key. */
static struct choice quickselect(const int64_t *keys, int64_t *kept, int64_t count, int64_t rank)
{
    for (;; keys = kept) {
        int64_t pivot = middle_of(keys[count / 4], keys[count / 2], keys[3 * count / 4]);
        int64_t below = 0;
        int64_t above = 0;
        for (int64_t i = 0; i < count; i++) {
            below += keys[i] < pivot;
            above += keys[i] > pivot;
        }
        if (rank >= below && rank < count - above)
            return (struct choice){pivot, rank - below};

        int64_t flip = rank < below ? 0 : -1; /* complements are in the opposite order */
        rank -= rank < below ? 0 : count - above;
        int64_t left = 0;
        for (int64_t i = 0; i < count; i++) {
            int64_t key = keys[i];
            kept[left] = key;
            left += (key ^ flip) < (pivot ^ flip);
        }
        count = left;
    }
}

static int64_t locate_in_short_row(const struct row *row)
{
    int64_t keys[BUFFER_KEYS];
    int64_t kept[BUFFER_KEYS];
    read_keys(keys, row, 0, row->length);
    int64_t rank = rank_of_median(row, count_equal(keys, row->length, NAN_KEY));
    if (rank < 0)
        return position_among(keys, (struct choice){NAN_KEY, 0});
    return position_among(keys, quickselect(keys, kept, row->length, rank));
}

/* ---- Long rows ---- */

enum pass { SURVEY, COUNT_BUCKETS, COLLECT, COUNT_CHOSEN };

struct search {
    const struct row *row;
    int64_t pieces, piece_length;
    enum pass pass;
    int64_t low, high; /* of the keys that are still of interest */
    int shift;         /* from a key above `low` to its bucket */

    struct summary {
        int64_t least, beyond; /* the keys' range, NAN_KEY aside */
        int64_t matches;       /* of `low` */
    } summaries[MOST_PIECES];
    _Atomic int64_t buckets[BUCKETS];
    _Atomic int64_t collected;
    int64_t candidates[BUFFER_KEYS];
};

static void survey(struct summary *summary, const int64_t *keys, int64_t count)
{
    int64_t least = summary->least;
    int64_t beyond = summary->beyond;
    for (int64_t i = 0; i < count; i++) {
        least = min_i64(least, keys[i]);
        beyond = max_i64(beyond, keys[i] + 1); /* which wraps NAN_KEY round to the least */
    }
    summary->least = least;
    summary->beyond = beyond;
}

/* Moves the keys of interest to the front, and counts them. */
static int64_t keep_in_range(const struct search *s, int64_t *keys, int64_t count)
{
    int64_t low = s->low;
    uint64_t width = (uint64_t)(s->high - low);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t key = keys[i];
        keys[kept] = key;
        kept += (uint64_t)(key - low) <= width;
    }
    return kept;
}

static void read_piece(void *context, int64_t piece)
{
    struct search *s = context;
    int64_t keys[BUFFER_KEYS / 4];
    int64_t buckets[BUCKETS];
    if (s->pass == COUNT_BUCKETS)
        memset(buckets, 0, sizeof buckets);
    struct summary summary = {INT64_MAX, INT64_MIN, 0};

    int64_t end = min_i64((piece + 1) * s->piece_length, s->row->length);
    for (int64_t at = piece * s->piece_length; at < end; at += COUNT_OF(keys)) {
        int64_t count = min_i64(COUNT_OF(keys), end - at);
        read_keys(keys, s->row, at, count);
        if (s->pass == SURVEY || s->pass == COUNT_CHOSEN)
            summary.matches += count_equal(keys, count, s->low);
        else
            count = keep_in_range(s, keys, count);

        if (s->pass == SURVEY)
            survey(&summary, keys, count);
        if (s->pass == COLLECT && count > 0)
            memcpy(s->candidates + atomic_fetch_add(&s->collected, count), keys,
                   (size_t)count * sizeof keys[0]);
        for (int64_t i = 0; s->pass == COUNT_BUCKETS && i < count; i++)
            buckets[(uint64_t)(keys[i] - s->low) >> s->shift]++;
    }

    s->summaries[piece] = summary;
    for (int i = 0; s->pass == COUNT_BUCKETS && i < BUCKETS; i++)
        if (buckets[i] > 0)
            atomic_fetch_add_explicit(&s->buckets[i], buckets[i], memory_order_relaxed);
}

static void read_row(struct search *s, enum pass pass)
{
    s->pass = pass;
    parallel_for(s->pieces, read_piece, s);
}

/* Narrows the range to the bucket that holds the rank, which then counts from there. Returns the
 * number of keys in it. */
static int64_t narrow(struct search *s, int64_t *rank)
{
    uint64_t width = (uint64_t)(s->high - s->low);
    s->shift = (int)max_i64(64 - __builtin_clzll(width) - BUCKET_BITS, 0);
    for (int i = 0; i < BUCKETS; i++)
        atomic_init(&s->buckets[i], 0);
    read_row(s, COUNT_BUCKETS);

    uint64_t bucket = 0;
    for (; *rank >= s->buckets[bucket]; bucket++)
        *rank -= s->buckets[bucket];
    s->low += (int64_t)(bucket << s->shift);
    if (bucket < width >> s->shift)
        s->high = s->low + ((int64_t)1 << s->shift) - 1;
    return s->buckets[bucket];
}

static struct choice choose_in_long_row(struct search *s)
{
    s->low = NAN_KEY;
    read_row(s, SURVEY);
    struct summary all = {INT64_MAX, INT64_MIN, 0};
    for (const struct summary *it = s->summaries; it < s->summaries + s->pieces; it++)
        all = (struct summary){min_i64(all.least, it->least), max_i64(all.beyond, it->beyond),
                               all.matches + it->matches};
    int64_t rank = rank_of_median(s->row, all.matches);
    int64_t left = s->row->length - all.matches;
    if (rank < 0 || rank >= left)
        return (struct choice){NAN_KEY, max_i64(rank - left, 0)};

    s->low = all.least;
    s->high = all.beyond - 1;
    while (left > BUFFER_KEYS && s->low < s->high)
        left = narrow(s, &rank);
    if (s->low == s->high)
        return (struct choice){s->low, rank};
    atomic_init(&s->collected, 0);
    read_row(s, COLLECT);
    return quickselect(s->candidates, s->candidates, left, rank);
}

static int64_t locate_in_long_row(const struct row *row)
{
    struct search s;
    s.row = row;
    s.piece_length = max_i64(ceil_div(row->length, MOST_PIECES), LEAST_PIECE);
    s.pieces = ceil_div(row->length, s.piece_length);
    struct choice choice = choose_in_long_row(&s);

    int64_t piece = 0;
    if (s.pieces > 1) {
        s.low = choice.key;
        read_row(&s, COUNT_CHOSEN);
        for (; choice.rank >= s.summaries[piece].matches; piece++)
            choice.rank -= s.summaries[piece].matches;
    }
    for (int64_t at = piece * s.piece_length;; at += BUFFER_KEYS) {
        int64_t count = min_i64(BUFFER_KEYS, row->length - at);
        read_keys(s.candidates, row, at, count);
        int64_t matches = count_equal(s.candidates, count, choice.key);
        if (choice.rank < matches)
            return at + position_among(s.candidates, choice);
        choice.rank -= matches;
    }
}

/* ---- The engine ---- */

struct median_job {
    const struct bound_step *bound;
    int64_t rows, length, rows_per_chunk;
};

static void run_chunk(void *context, int64_t chunk)
{
    const struct median_job *job = context;
    const struct bound_step *bound = job->bound;
    const view *positions = bound->step->out[1];
    struct row row = {.dtype = bound->step->in[0]->dtype,
                      .length = job->length,
                      .skips_nans = bound->step->op == MEDIAN_OF_NUMBERS};
    int64_t size = dtype_size(row.dtype);
    int64_t end = min_i64((chunk + 1) * job->rows_per_chunk, job->rows);
    for (int64_t i = chunk * job->rows_per_chunk; i < end; i++) {
        row.data = bound->in[0] + i * row.length * size;
        int64_t position =
            row.length <= BUFFER_KEYS ? locate_in_short_row(&row) : locate_in_long_row(&row);
        memcpy(bound->out[0] + i * size, row.data + position * size, (size_t)size);
        if (positions)
            convert(bound->out[1] + i * dtype_size(positions->dtype), positions->dtype, &position,
                    I64, 1, false);
    }
}

void median_engine(const struct bound_step *bound)
{
    struct median_job job = {.bound = bound, .rows = view_count(bound->step->out[0])};
    job.length = view_count(bound->step->in[0]) / job.rows;
    job.rows_per_chunk = ceil_div(LEAST_CHUNK, job.length);
    if (job.rows < pool_threads() && job.length >= job.rows * 2 * LEAST_PIECE) {
        for (int64_t row = 0; row < job.rows; row++)
            run_chunk(&job, row);
        return;
    }
    parallel_for(ceil_div(job.rows, job.rows_per_chunk), run_chunk, &job);
}
