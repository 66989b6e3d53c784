/* Moves by position within planes: unpooling, and the gradients of it and of max pooling. One chunk
 * owns whole planes and visits their positions in order, which makes its sums repeatable. */
/* Lanes: f32 f64 i64 */
#include <stdatomic.h>

#include "kernels/box.h"
#include "kernels/window/lane.h"
#include "runtime/pool.h"
#include "steps/window.h"

engine_function window_move PER_LANE(window_move);

enum {
    CHUNK_ELEMENTS = 8 * KIB,
    HALVES_PER_LINE = CACHE_LINE / 2,
    MOST_CHANNELS = 256,
    STAGED_VALUES = 4 * KIB,
    STAGED_PLANES = SCRATCH_BYTES / LANE_BYTES - STAGED_VALUES,
};

struct job {
    const struct bound_step *bound;
    enum window_op op;
    int64_t plane;               /* elements in one */
    int64_t channels;            /* of a chunk */
    bool interleaved;            /* the planes lie channels-last */
    _Atomic int64_t first_fault; /* counted over all the indices */
};

/* The dimensions of a box. */
enum { CHANNEL, PLACE };

static struct box in_tensor(const view *v, const char *data, int64_t image, int64_t channel)
{
    int64_t size = dtype_size(v->dtype);
    return (struct box){(char *)data + (image * v->strides[0] + channel * v->strides[1]) * size,
                        v->dtype,
                        {v->strides[1] * size, v->strides[2] * size}};
}

static struct box in_scratch(const struct job *job, lane *data, int64_t channels, int64_t places)
{
    if (job->interleaved)
        return (struct box){(char *)data, LANE_DTYPE, {LANE_BYTES, channels * LANE_BYTES}};
    return (struct box){(char *)data, LANE_DTYPE, {places * LANE_BYTES, LANE_BYTES}};
}

static struct box from_place(struct box box, int64_t place)
{
    box.data += place * box.strides[PLACE];
    return box;
}

static void move(struct box to, struct box from, int64_t channels, int64_t places)
{
    move_box(&to, &from, (int64_t[]){channels, places, 1, 1, 1, 1});
}

INLINE int64_t load_index(enum dtype dtype, const char *from)
{
    int32_t narrow;
    int64_t wide;
    if (dtype == I32)
        return *(int32_t *)memcpy(&narrow, from, sizeof narrow);
    return *(int64_t *)memcpy(&wide, from, sizeof wide);
}

static bool is_fault(const struct job *job, int64_t index)
{
    return index >= job->plane || index < (job->op == WINDOW_SCATTER_ADD ? -1 : 0);
}

static void note_fault(struct job *job, int64_t at)
{
    int64_t first = job->first_fault;
    while (at < first && !atomic_compare_exchange_weak(&job->first_fault, &first, at))
        ;
}

/* Looks through some planes' indices, once one of them has proved to be wrong. */
static void find_fault(struct job *job, int64_t image, struct range channels)
{
    const view *v = job->bound->step->in[1];
    for (int64_t channel = channels.first; channel < channels.first + channels.count; channel++) {
        struct box indices = in_tensor(v, job->bound->in[1], image, channel);
        for (int64_t place = 0; place < v->shape[2]; place++) {
            if (is_fault(job, load_index(v->dtype, from_place(indices, place).data))) {
                note_fault(job, (image * v->shape[1] + channel) * v->shape[2] + place);
                return;
            }
        }
    }
}

/* ---- Scattering ---- */

struct scatter {
    struct box planes, values, indices;
    struct range places; /* the part of each plane that is at hand */
    int64_t counts[2];
};

/* False if an index is wrong. */
INLINE bool scatter_as(const struct job *job, struct scatter s, enum dtype index_dtype, bool adds)
{
    int inner = job->interleaved ? CHANNEL : PLACE;
    int outer = job->interleaved ? PLACE : CHANNEL;
    int64_t value_step = s.values.strides[inner];
    int64_t index_step = s.indices.strides[inner];
    int64_t plane_step = job->interleaved ? s.planes.strides[CHANNEL] : 0;
    int64_t place_stride = s.planes.strides[PLACE];
    int64_t count = s.counts[inner];
    bool sound = true;
    for (int64_t i = 0; i < s.counts[outer]; i++) {
        const char *value = s.values.data + i * s.values.strides[outer];
        const char *index = s.indices.data + i * s.indices.strides[outer];
        char *plane = s.planes.data + (job->interleaved ? 0 : i * s.planes.strides[CHANNEL]);
#pragma GCC unroll 2
        for (int64_t j = 0; j < count; j++) {
            int64_t place = load_index(index_dtype, index) - s.places.first;
            if (__builtin_expect((uint64_t)place < (uint64_t)s.places.count, true)) {
                lane *target = (lane *)(plane + place * place_stride);
                *target = adds ? *target + *(const lane *)value : *(const lane *)value;
            } else if (is_fault(job, place + s.places.first)) {
                sound = false;
            }
            value += value_step;
            index += index_step;
            plane += plane_step;
        }
    }
    return sound;
}

static bool scatter(const struct job *job, const struct scatter *s)
{
    bool narrow = s->indices.dtype == I32;
    if (job->op == WINDOW_SCATTER_ADD)
        return narrow ? scatter_as(job, *s, I32, true) : scatter_as(job, *s, I64, true);
    return narrow ? scatter_as(job, *s, I32, false) : scatter_as(job, *s, I64, false);
}

/* The planes are dense along one of the two dimensions. */
static void clear(struct box planes, int along, const int64_t counts[2])
{
    int across = along == PLACE ? CHANNEL : PLACE;
    int64_t run = counts[along] * LANE_BYTES;
    if (planes.strides[across] == run)
        memset(planes.data, 0, (size_t)(run * counts[across]));
    else
        for (int64_t i = 0; i < counts[across]; i++)
            memset(planes.data + i * planes.strides[across], 0, (size_t)run);
}

static bool scatter_planes(const struct job *job, int64_t image, struct range channels)
{
    const struct bound_step *bound = job->bound;
    struct box out = in_tensor(bound->step->out[0], bound->out[0], image, channels.first);
    struct box values = in_tensor(bound->step->in[0], bound->in[0], image, channels.first);
    struct box indices = in_tensor(bound->step->in[1], bound->in[1], image, channels.first);
    int64_t count = bound->step->in[0]->shape[2];
    lane *scratch = chunk_scratch();
    int along = job->interleaved ? CHANNEL : PLACE;
    bool direct = out.dtype == LANE_DTYPE && out.strides[along] == LANE_BYTES;
    int64_t most_places = direct ? job->plane : STAGED_PLANES / channels.count;
    int64_t most_values = values.dtype == LANE_DTYPE ? count : STAGED_VALUES / channels.count;

    bool sound = true;
    for (int64_t first = 0; first < job->plane; first += most_places) {
        struct scatter s = {.planes = out,
                            .places = {first, min_i64(most_places, job->plane - first)}};
        if (!direct)
            s.planes = in_scratch(job, scratch + STAGED_VALUES, channels.count, s.places.count);
        clear(s.planes, along, (int64_t[]){channels.count, s.places.count});
        for (int64_t at = 0; at < count; at += most_values) {
            s.counts[CHANNEL] = channels.count;
            s.counts[PLACE] = min_i64(most_values, count - at);
            s.indices = from_place(indices, at);
            s.values = from_place(values, at);
            if (values.dtype != LANE_DTYPE) {
                s.values = in_scratch(job, scratch, channels.count, s.counts[PLACE]);
                move(s.values, from_place(values, at), channels.count, s.counts[PLACE]);
            }
            sound &= scatter(job, &s);
        }
        if (!direct)
            move(from_place(out, first), s.planes, channels.count, s.places.count);
    }
    return sound;
}

/* ---- Gathering ---- */

INLINE bool gather_as(const struct job *job, int64_t image, int64_t channel, size_t size)
{
    const struct bound_step *bound = job->bound;
    struct box out = in_tensor(bound->step->out[0], bound->out[0], image, channel);
    struct box plane = in_tensor(bound->step->in[0], bound->in[0], image, channel);
    struct box indices = in_tensor(bound->step->in[1], bound->in[1], image, channel);
    uint64_t limit = (uint64_t)job->plane;
    int64_t count = bound->step->out[0]->shape[2];
    for (int64_t at = 0; at < count; at++) {
        int64_t place = load_index(indices.dtype, indices.data + at * indices.strides[PLACE]);
        if ((uint64_t)place >= limit)
            return false;
        memcpy(out.data + at * out.strides[PLACE], plane.data + place * plane.strides[PLACE], size);
    }
    return true;
}

static bool gather_planes(const struct job *job, int64_t image, struct range channels)
{
    bool sound = true;
    for (int64_t channel = channels.first; channel < channels.first + channels.count; channel++) {
        switch (dtype_size(job->bound->step->out[0]->dtype)) {
        case 1: sound &= gather_as(job, image, channel, 1); break;
        case 2: sound &= gather_as(job, image, channel, 2); break;
        case 4: sound &= gather_as(job, image, channel, 4); break;
        default: sound &= gather_as(job, image, channel, 8); break;
        }
    }
    return sound;
}

/* ---- The step ---- */

static void move_planes(void *context, int64_t chunk)
{
    struct job *job = context;
    struct range channels = take_piece(&chunk, job->bound->step->out[0]->shape[1], job->channels);
    if (!(job->op == WINDOW_GATHER ? gather_planes : scatter_planes)(job, chunk, channels))
        find_fault(job, chunk, channels);
}

static void report_fault(const struct job *job)
{
    const view *v = job->bound->step->in[1];
    int64_t at = job->first_fault;
    int64_t plane = at / v->shape[2];
    struct box indices = in_tensor(v, job->bound->in[1], plane / v->shape[1], plane % v->shape[1]);
    fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "%s[%ld] is %ld, but must be at least 0 and below %ld, the size of a plane", v->name,
              at, load_index(v->dtype, from_place(indices, at % v->shape[2]).data), job->plane);
}

void window_move(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const view *planes = step->op == WINDOW_GATHER ? step->in[0] : step->out[0];
    struct job job = {
        .bound = bound,
        .op = (enum window_op)step->op,
        .plane = planes->shape[2],
        .interleaved = planes->strides[1] == 1 && planes->shape[2] > 1,
        .first_fault = INT64_MAX,
    };
    /* Interleaved planes are split no further than the threads need, to keep runs long. */
    int64_t share = ceil_div(planes->shape[1], ceil_div(pool_threads(), planes->shape[0]));
    job.channels = job.interleaved ? (int64_t)round_up((size_t)share, HALVES_PER_LINE)
                                   : ceil_div(CHUNK_ELEMENTS, job.plane);
    job.channels = min_i64(job.channels, MOST_CHANNELS);
    parallel_for(planes->shape[0] * ceil_div(planes->shape[1], job.channels), move_planes, &job);
    if (job.first_fault != INT64_MAX)
        report_fault(&job);
}
