/* Lanes: f32 f64 */
/* The short-time Fourier transform. Each lane has a frame, as neighbours in the output do.
 *
 * A real frame is transformed as half as many complex numbers, with its odd samples as their
 * imaginary parts, and the two spectra are then parted. */
#include "steps/stft.h"

#include "kernels/block.h"
#include "kernels/linalg/fft.h"
#include "kernels/linalg/kernels.h"
#include "kernels/tile.h"
#include "runtime/pool.h"

engine_function stft PER_LANE(stft);

_Static_assert(2 * sizeof(struct phasor) * STFT_LONGEST_FRAME <= SCRATCH_BYTES, "a frame fits");

enum { CHUNK_PHASORS = 2048 };

struct stft_job {
    const struct bound_step *bound;
    struct stft_attributes sizes;
    struct fft fft;
    bool is_real;
    int64_t chunk_frames, chunks; /* for each signal */
};

/* Frames that are transformed together. */
struct group {
    const char *signal;
    real *out;
    int64_t bin_stride; /* in reals */
    int frames;
};

static void load_frames(const struct stft_job *job, struct phasor *data, const struct group *group)
{
    int64_t length = job->fft.length;
    if (group->frames < REAL_LANES)
        memset(data, 0, (size_t)length * sizeof *data);
    int64_t hop_bytes = job->sizes.hop * dtype_size(job->bound->step->in[0]->dtype);
    struct tile from = {(char *)group->signal, REAL_DTYPE, sizeof(real), hop_bytes};
    struct tile to = dense_tile(data, REAL_DTYPE, REAL_LANES);
    move_tile(&to, &from, 2 * length, group->frames, false);

    const struct root *window = (const struct root *)job->bound->in[1];
    for (int64_t i = 0; i < length && job->is_real; i++)
        data[i] = (struct phasor){data[i].re * window[i].re, data[i].im * window[i].im};
    for (int64_t i = 0; i < length && !job->is_real; i++)
        data[i] = phasor_mul(data[i], window[i]);
}

INLINE void store_bin(struct group group, int64_t bin, struct phasor value)
{
    real *to = group.out + bin * group.bin_stride;
    /* The bins' rows are too many for hardware to follow. */
    __builtin_prefetch(to + 2 * BLOCK_LANES - 1, 1, 2);
    if (!REAL_IS_F64 && group.frames == REAL_LANES) {
        store_block(F32, (char *)to, 0, zip_block((struct block){value.re, value.im}), false);
        return;
    }
    for (int64_t lane = 0; lane < group.frames; lane++) {
        to[2 * lane] = value.re[lane];
        to[2 * lane + 1] = value.im[lane];
    }
}

static void store_complex(const struct stft_job *job, const struct phasor *data, struct group group)
{
    for (int64_t bin = 0; bin < job->sizes.bins; bin++)
        store_bin(group, bin, data[job->fft.positions[bin]]);
}

static void store_real(const struct stft_job *job, const struct phasor *data, struct group group)
{
    struct fft fft = job->fft;
    int64_t half = fft.length;
    bool two_sided = job->sizes.bins > half + 1;
    for (int64_t bin = 0; 2 * bin <= half; bin++) {
        struct phasor own = data[fft.positions[bin]];
        struct phasor mirror = conjugate(data[fft.positions[bin ? half - bin : 0]]);
        own = (struct phasor){own.re / 2, own.im / 2};
        mirror = (struct phasor){mirror.re / 2, mirror.im / 2};
        struct phasor evens = phasor_add(own, mirror);
        struct phasor odds = phasor_mul(phasor_sub(own, mirror), fft.roots[bin]);
        struct phasor low = sub_turned(evens, odds);
        struct phasor high = add_turned(evens, odds);
        store_bin(group, half - bin, conjugate(high));
        store_bin(group, bin, low);
        if (two_sided) {
            store_bin(group, half + bin, high);
            if (bin > 0)
                store_bin(group, 2 * half - bin, conjugate(low));
        }
    }
}

static void transform_chunk(void *context, int64_t chunk)
{
    const struct stft_job *job = context;
    const view *signals = job->bound->step->in[0];
    struct stft_attributes sizes = job->sizes;
    int64_t signal = chunk / job->chunks;
    int64_t frame = chunk % job->chunks * job->chunk_frames;
    int64_t end = min_i64(frame + job->chunk_frames, sizes.frames);
    struct phasor *data = chunk_scratch();
    for (; frame < end; frame += REAL_LANES) {
        int64_t first_sample = signal * signals->shape[1] + frame * sizes.hop;
        struct group group = {
            .signal = job->bound->in[0] + first_sample * dtype_size(signals->dtype),
            .out = (real *)job->bound->out[0] + 2 * (signal * sizes.bins * sizes.frames + frame),
            .bin_stride = 2 * sizes.frames,
            .frames = (int)min_i64(REAL_LANES, end - frame),
        };
        load_frames(job, data, &group);
        fft_run(&job->fft, data, data + job->fft.length);
        (job->is_real ? store_real : store_complex)(job, data, group);
    }
}

void stft(const struct bound_step *bound)
{
    const view *signals = bound->step->in[0];
    int64_t length = bound->step->in[1]->shape[0];
    struct stft_job job = {bound, *(const struct stft_attributes *)bound->step->attributes,
                           .is_real = signals->dtype == REAL_DTYPE};
    job.fft = fft_prepare(job.is_real ? length / 2 : length, length, step_scratch());
    job.chunk_frames = ceil_div(CHUNK_PHASORS, job.fft.length) * REAL_LANES;
    job.chunks = ceil_div(job.sizes.frames, job.chunk_frames);
    parallel_for(signals->shape[0] * job.chunks, transform_chunk, &job);
}
