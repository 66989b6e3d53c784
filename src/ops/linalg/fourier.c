#include "ops/linalg/fourier.h"

#include <math.h>

#include "steps/stft.h"

enum { SIGNALS = SET(F32) | SET(F64) | SET(C64) | SET(C128), WIDE = SET(F64) | SET(C128) };
/* A prime factor is a plain sum of that many terms, and a longer one errs too much in fp32. */
enum { LARGEST_FP32_FACTOR = 31 };

static enum dtype signal_dtype(bool is_complex, bool wide)
{
    static const enum dtype dtypes[2][2] = {{F32, F64}, {C64, C128}};
    return dtypes[is_complex][wide];
}

static int64_t largest_prime_factor(int64_t number)
{
    for (int64_t factor = 2; factor * factor <= number; factor++)
        while (number % factor == 0 && number > factor)
            number /= factor;
    return number;
}

/* In the middle of a frame, and with the transform's scale. */
static const view *plan_whole_window(struct plan *p, const view *window, enum dtype dtype,
                                     struct stft_options o)
{
    if (window && o.window_length == o.length && !o.normalized)
        return plan_dense_as(p, window, dtype);
    const view *whole = plan_temp(p, dtype, &o.length, 1);
    int64_t start = (o.length - o.window_length) / 2;
    const view *scale = plan_real(p, o.normalized ? 1 / sqrt((double)o.length) : 1);
    plan_fill(p, whole, 0);
    plan_map_step(p, MAP_MUL, dtype, plan_slice(p, whole, 0, start, o.window_length, 1),
                  VIEWS(window ? window : plan_real(p, 1), scale));
    return whole;
}

static bool expect_spectra(struct plan *p, const view *out, const view *self,
                           const struct stft_attributes *sizes, bool complex_out)
{
    int64_t shape[] = {self->shape[0], sizes->bins, sizes->frames, 2};
    expect_dtype(p, out, signal_dtype(complex_out, dtype_in(self->dtype, WIDE)));
    return expect_shape(p, out, shape + (self->rank == 1), self->rank + (complex_out ? 1 : 2));
}

void plan_stft(struct plan *p, const view *self, const view *window, const view *out,
               struct stft_options o)
{
    expect_dtype_in(p, self, SIGNALS);
    expect_dtype_in(p, window, SIGNALS);
    if (!expect_rank(p, self, 1, 2))
        return;
    int64_t samples = self->shape[self->rank - 1];
    expect_range(p, "nFft", o.length, 1, min_i64(samples, STFT_LONGEST_FRAME));
    expect_range(p, "hopLength", o.hop, 1, INT64_MAX);
    expect_range(p, "winLength", o.window_length, 1, o.length);
    expect_shape(p, window, &o.window_length, 1);
    dtype_set dtypes = SET(self->dtype) | (window ? SET(window->dtype) : 0);
    if (o.one_sided && dtypes & COMPLEX)
        plan_refuse(p, "onesided is true, but self or window is complex");
    if (!plan_ok(p))
        return;
    struct stft_attributes sizes = {.hop = min_i64(o.hop, samples),
                                    .frames = (samples - o.length) / o.hop + 1,
                                    .bins = o.one_sided ? o.length / 2 + 1 : o.length};
    if (!expect_spectra(p, out, self, &sizes, o.complex_out) || view_count(out) == 0)
        return;

    int64_t factor = largest_prime_factor(o.length);
    bool wide = dtypes & WIDE || factor > LARGEST_FP32_FACTOR;
    enum dtype dtype = signal_dtype(dtypes & COMPLEX || o.length % 2 == 1, wide);
    enum dtype out_dtype = signal_dtype(o.complex_out, wide);
    const view *signals = self->rank == 1 ? plan_unsqueeze(p, self, 0) : self;
    struct step step = {
        ENGINE_LINALG,
        LINALG_STFT,
        .partial = (sizes.frames - 1) * sizes.hop + o.length < samples || o.hop > o.length,
        .flops = view_count(out) * (factor + 5 * (int64_t)log2((double)o.length)),
        .out = {out->dtype == out_dtype ? plan_dense_for(p, out)
                                        : plan_temp_like(p, out_dtype, out)},
        .in = {plan_dense_as(p, signals, dtype), plan_whole_window(p, window, dtype, o)},
        .attributes = &sizes};
    plan_step(p, &step, sizeof sizes);
    plan_copy(p, out, step.out[0]);
}
