#pragma once

#include "ops/ops.h"

struct stft_options {
    int64_t length, hop, window_length;
    bool normalized, one_sided, complex_out;
};

void plan_stft(struct plan *p, const view *self, const view *window, const view *out,
               struct stft_options options);
