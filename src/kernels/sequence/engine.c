/* Evenly spaced numbers. */
#include <errno.h>
#include <time.h>

#include "kernels/engines.h"
#include "kernels/tile.h"
#include "runtime/pool.h"
#include "steps/sequence.h"

engine_function sequence_engine PER_ISA(sequence_engine);

enum { BLOCK = 512, CHUNK = 16 * KIB, POWERS_CHUNK = 2 * BLOCK };

static void count_from(double *values, double origin, double step, int64_t first, int count)
{
    double position = (double)first;
    for (int i = 0; i < count; i++)
        values[i] = origin + step * (position + i);
}

static void compute_reals(double *values, const struct step *step, int64_t first, int count)
{
    const struct sequence_attributes *it = step->attributes;
    int64_t length = step->out[0]->shape[0];
    int forwards = count;
    if (step->op != SEQUENCE_REALS && length > 1)
        forwards = (int)min_i64(max_i64(length / 2 - first, 0), count);
    count_from(values, it->start.real, it->step.real, first, forwards);
    count_from(values + forwards, it->end, it->step.real, first + forwards - (length - 1),
               count - forwards);
    for (int i = 0; step->op == SEQUENCE_POWERS && i < count; i++)
        values[i] = pow(it->base, values[i]);
}

static int64_t chunk_length(const struct step *step)
{
    return step->op == SEQUENCE_POWERS ? POWERS_CHUNK : CHUNK;
}

static void write_chunk(void *context, int64_t chunk)
{
    const struct bound_step *bound = context;
    const struct step *step = bound->step;
    const struct sequence_attributes *it = step->attributes;
    const view *out = step->out[0];
    int64_t stride = out->strides[0] * dtype_size(out->dtype);
    int64_t end = min_i64((chunk + 1) * chunk_length(step), out->shape[0]);
    for (int64_t first = chunk * chunk_length(step); first < end; first += BLOCK) {
        int count = (int)min_i64(BLOCK, end - first);
        struct tile from = {chunk_scratch(), step->op == SEQUENCE_INTEGERS ? I64 : F64, 0, 8};
        if (step->op == SEQUENCE_INTEGERS) {
            int64_t increment = it->step.integer;
            int64_t value = it->start.integer + first * increment;
            for (int i = 0; i < count; i++, value += increment)
                ((int64_t *)from.data)[i] = value;
        } else {
            compute_reals((double *)from.data, step, first, count);
        }
        struct tile to = {bound->out[0] + first * stride, out->dtype, 0, stride};
        move_tile(&to, &from, 1, count, false);
    }
}

static void pause_for(int64_t nanoseconds)
{
    enum { SECOND = 1000000000 };
    struct timespec left = {nanoseconds / SECOND, nanoseconds % SECOND};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void sequence_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    if (step->op == SEQUENCE_PAUSE)
        pause_for(((const struct sequence_attributes *)step->attributes)->start.integer);
    else
        parallel_for(ceil_div(step->out[0]->shape[0], chunk_length(step)), write_chunk,
                     (void *)bound);
}
