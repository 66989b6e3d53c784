/* LINALG_STFT: the discrete Fourier transform of each windowed frame of a signal.
 *
 * in[0] holds signals [batch, sample], and in[1] the window, which is as long as a frame. They have
 * one dtype: C64 or C128, or for frames of even length F32 or F64. out[0] gets [batch, bin, frame]
 * pairs of a real and an imaginary part, in that precision. */
#pragma once

#include "steps/linalg.h"

enum { STFT_LONGEST_FRAME = 32768 };

struct stft_attributes {
    int64_t hop, frames;
    int64_t bins; /* the first half and one more, or all */
};
