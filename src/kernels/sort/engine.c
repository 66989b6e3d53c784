/* The sort engine: whole sorts, and the first few of a row without sorting the rest. */
#include <stdalign.h>

#include "kernels/sort/words.h"
#include "runtime/pool.h"

engine_function sort_engine PER_ISA(sort_engine);

enum { BLOCK = 256, CHUNK_ELEMENTS = 4 * KIB, LEAST_SHARED_ROW = 32 * KIB };
/* Selecting keeps candidates, and sorts them whenever there are twice too many. */
enum { LEAST_CANDIDATES = 32, LEAST_SELECTED_FROM = 4, MOST_SELECTED = 32 * KIB };

_Static_assert(2 * sizeof(word) * SORT_LONGEST_WITHOUT_SPACE <= SCRATCH_BYTES / 2, "rows fit");

struct row {
    struct keys keys;
    int half;
    int64_t length;
    struct word_list list;
};

/* ---- Sorting ---- */

static void make_words(const void *context, int64_t range, int64_t begin, int64_t end)
{
    (void)range;
    const struct row *row = context;
    word *words = row->list.words;
    for (; begin < end; begin += BLOCK) {
        uint32_t keys[BLOCK];
        int64_t count = min_i64(BLOCK, end - begin);
        load_keys(keys, &row->keys, 0, begin, count);
        for (int64_t i = 0; i < count; i++)
            words[begin + i] = (word)keys[i] << 32 | (word)(begin + i);
    }
}

static void replace_range(const void *context, int64_t range, int64_t begin, int64_t end)
{
    (void)range;
    const struct row *row = context;
    replace_keys(row->list.words + begin, &row->keys, row->half, end - begin);
}

/* The words need no keys, unless `keyed` says that they have the low halves. */
static void sort_list(struct row *row, bool keyed)
{
    for (row->half = 0; row->half < halves_of_key(row->keys.dtype); row->half++) {
        if (row->half > 0 || !keyed)
            for_ranges(&row->list, replace_range, row);
        sort_words(&row->list);
    }
}

static void sort_beginning(struct row *row, int64_t count)
{
    row->list.count = count;
    for_ranges(&row->list, make_words, row);
    sort_list(row, true);
}

/* ---- Selecting ---- */

static int64_t candidates_for(int64_t wanted) { return max_i64(2 * wanted, LEAST_CANDIDATES); }

static bool is_worth_selecting(int64_t length, int64_t wanted)
{
    return wanted <= MOST_SELECTED && length >= LEAST_SELECTED_FROM * candidates_for(wanted);
}

/* The whole key of the last of the wanted words. A later element must be below it to matter. */
static uint64_t bar_to_pass(const struct row *row, int64_t wanted)
{
    word last = row->list.words[wanted - 1];
    if (halves_of_key(row->keys.dtype) == 1)
        return key_in(last);
    uint32_t low;
    load_keys(&low, &row->keys, 0, position_in(last), 1);
    return (uint64_t)key_in(last) << 32 | low;
}

/* Which of a vector of keys are below the bar. */
INLINE vi32 below_bar(uint32_t halves[2][BLOCK], int at, uint64_t bar, bool wide)
{
    vi32 low_is_below = (vu32)vload_bytes(halves[0] + at) < (uint32_t)bar;
    if (!wide)
        return low_is_below;
    vu32 high = (vu32)vload_bytes(halves[1] + at);
    return (high < (uint32_t)(bar >> 32)) | ((high == (uint32_t)(bar >> 32)) & low_is_below);
}

INLINE void add_candidates(struct row *row, int64_t first, int count, uint64_t bar, bool wide)
{
    alignas(VBYTES) uint32_t halves[2][BLOCK];
    for (int half = 0; half <= wide; half++) {
        /* The greatest key is below no bar. */
        vstore_bytes(halves[half] + (count - 1) / VL * VL, ~(vi8){0});
        load_keys(halves[half], &row->keys, half, first, count);
    }
    /* Few vectors have a candidate. Listing them first spares a branch that cannot be predicted. */
    int promising[BLOCK / VL];
    int vectors = 0;
    for (int at = 0; at < count; at += VL) {
        promising[vectors] = at;
        vectors += vany(below_bar(halves, at, bar, wide));
    }

    word *words = row->list.words;
    int64_t found = row->list.count;
    for (int v = 0; v < vectors; v++) {
        int32_t passes[VL];
        vstore_bytes(passes, (vi8)below_bar(halves, promising[v], bar, wide));
        UNROLL
        for (int lane = 0; lane < VL; lane++) {
            int i = promising[v] + lane;
            words[found] = make_word(halves[0][i], (uint32_t)(first + i));
            found -= passes[lane];
        }
    }
    row->list.count = found;
}

static void select_first(struct row *row, int64_t wanted)
{
    bool keyed = halves_of_key(row->keys.dtype) == 1;
    int64_t enough = candidates_for(wanted);
    sort_beginning(row, enough);
    for (int64_t next = enough; next < row->length;) {
        uint64_t bar = bar_to_pass(row, wanted);
        row->list.count = wanted;
        while (next < row->length && row->list.count < enough) {
            /* Early on, much of a whole block would pass. */
            int count = (int)min_i64(min_i64(BLOCK, next), row->length - next);
            if (keyed)
                add_candidates(row, next, count, bar, false);
            else
                add_candidates(row, next, count, bar, true);
            next += count;
        }
        sort_list(row, keyed);
    }
}

/* ---- Rows ---- */

struct job {
    const struct bound_step *bound;
    const struct sort_attributes *attributes;
    int64_t rows, length, kept; /* the last two of one row */
    int64_t rows_per_chunk;
    bool selects;
};

struct results {
    const word *words;
    const char *elements;
    int64_t size;
    char *values;
    int64_t *positions;
};

INLINE void copy_values(struct results it, int64_t begin, int64_t end, int size)
{
    for (int64_t i = begin; i < end; i++)
        memcpy(it.values + i * size, it.elements + (int64_t)position_in(it.words[i]) * size,
               (size_t)size);
}

/* Values come from the input, as keys have lost the signs of zeros and the payloads of NaNs. */
static void write_results(const void *context, int64_t range, int64_t begin, int64_t end)
{
    (void)range;
    struct results it = *(const struct results *)context;
    for (int64_t i = begin; it.positions && i < end; i++)
        it.positions[i] = position_in(it.words[i]);
    switch (it.values ? it.size : 0) {
    case 0: break;
    case 1: copy_values(it, begin, end, 1); break;
    case 2: copy_values(it, begin, end, 2); break;
    case 4: copy_values(it, begin, end, 4); break;
    default: copy_values(it, begin, end, 8); break;
    }
}

static struct keys keys_of_row(const struct job *job, int64_t index)
{
    enum dtype dtype = job->bound->step->in[0]->dtype;
    const char *data = job->bound->in[0] + index * job->length * dtype_size(dtype);
    return (struct keys){dtype, data, 1, job->attributes->descending};
}

/* From the words of that row, in order. */
static struct results results_of_row(const struct job *job, int64_t index, const word *words)
{
    char *const *outs = job->bound->out;
    struct keys keys = keys_of_row(job, index);
    struct results results = {words + job->attributes->first, keys.data, dtype_size(keys.dtype)};
    if (outs[0])
        results.values = outs[0] + index * job->kept * results.size;
    if (outs[1])
        results.positions = (int64_t *)outs[1] + index * job->kept;
    return results;
}

static void sort_row(const struct job *job, int64_t index, struct word_list list)
{
    struct row row = {.keys = keys_of_row(job, index), .length = job->length, .list = list};
    if (job->selects)
        select_first(&row, job->attributes->first + job->kept);
    else
        sort_beginning(&row, job->length);

    struct results results = results_of_row(job, index, row.list.words);
    row.list.count = job->kept;
    for_ranges(&row.list, write_results, &results);
}

static void sort_chunk(void *context, int64_t chunk)
{
    const struct job *job = context;
    word *space = chunk_scratch();
    int64_t room =
        job->selects ? candidates_for(job->attributes->first + job->kept) + BLOCK : job->length;
    int64_t end = min_i64((chunk + 1) * job->rows_per_chunk, job->rows);
    for (int64_t index = chunk * job->rows_per_chunk; index < end; index++)
        sort_row(job, index, (struct word_list){space, space + room});
}

static void sort_short_rows(void *context, int64_t chunk)
{
    const struct job *job = context;
    int64_t end = min_i64((chunk + 1) * job->rows_per_chunk, job->rows);
    for (int64_t first = chunk * job->rows_per_chunk; first < end; first += BAND_ROWS) {
        word orders[BAND_ROWS][LONGEST_IN_BAND];
        int rows = (int)min_i64(BAND_ROWS, end - first);
        struct keys keys = keys_of_row(job, first);
        sort_band(orders, &keys, rows, (int)job->length);
        for (int row = 0; row < rows; row++) {
            struct results results = results_of_row(job, first + row, orders[row]);
            write_results(&results, 0, 0, job->kept);
        }
    }
}

static struct word_list shared_list(const struct bound_step *bound, int64_t length)
{
    word *space = bound->out[SORT_SPACE] ? (word *)bound->out[SORT_SPACE] : step_scratch();
    return (struct word_list){space, space + length, length, length >= LEAST_SHARED_ROW};
}

static void sort_rows(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const view *in = step->in[0];
    const view *out = step->out[0] ? step->out[0] : step->out[1];
    struct job job = {.bound = bound,
                      .attributes = step->attributes,
                      .rows = shape_count(in->shape, in->rank - 1),
                      .length = in->shape[in->rank - 1],
                      .kept = out->shape[out->rank - 1]};
    job.selects = is_worth_selecting(job.length, job.attributes->first + job.kept);
    bool too_few_rows = job.length >= LEAST_SHARED_ROW && job.rows < pool_threads();
    if (!job.selects && (job.length > SORT_LONGEST_WITHOUT_SPACE || too_few_rows)) {
        for (int64_t index = 0; index < job.rows; index++)
            sort_row(&job, index, shared_list(bound, job.length));
        return;
    }
    job.rows_per_chunk = ceil_div(CHUNK_ELEMENTS, job.length);
    bool in_bands = job.length <= LONGEST_IN_BAND && job.rows >= BAND_ROWS;
    parallel_for(ceil_div(job.rows, job.rows_per_chunk), in_bands ? sort_short_rows : sort_chunk,
                 &job);
}

/* By each column in turn, from the last. */
static void sort_whole_rows(const struct bound_step *bound)
{
    const view *in = bound->step->in[0];
    struct row column = {.keys = {.dtype = in->dtype, .stride = in->shape[1]},
                         .list = shared_list(bound, in->shape[0])};
    for (int64_t i = 0; i < in->shape[0]; i++)
        column.list.words[i] = (word)i;
    for (int64_t i = in->shape[1] - 1; i >= 0; i--) {
        column.keys.data = bound->in[0] + i * dtype_size(in->dtype);
        sort_list(&column, false);
    }
    struct results results = {.words = column.list.words, .positions = (int64_t *)bound->out[1]};
    for_ranges(&column.list, write_results, &results);
}

void sort_engine(const struct bound_step *bound)
{
    switch ((enum sort_op)bound->step->op) {
    case SORT_ROWS: sort_rows(bound); break;
    case SORT_WHOLE_ROWS: sort_whole_rows(bound); break;
    case SORT_RUNS: sort_runs(bound); break;
    case SORT_SEARCH_LEFT:
    case SORT_SEARCH_RIGHT: sort_search(bound); break;
    }
}
