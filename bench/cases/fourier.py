"""Spectrograms: half a minute of speech as Whisper frames it, and a batch of music."""

import torch

from bench.registry import Shape, Work, benchmark, random


def spectrogram(length: int, hop: int, signals: Shape) -> None:
    @benchmark(f"stft of {length}", shapes=(signals,), dtypes=(torch.float32,))
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, window = random(shape, dtype), torch.hann_window(length)

        def theirs() -> torch.Tensor:
            return torch.stft(x, length, hop, window=window, center=False, return_complex=True)

        out = torch.empty(theirs().shape, dtype=torch.complex64)
        sizes = {"nFft": length, "hopLength": hop, "winLength": length}
        flags = {"normalized": False, "onesided": True, "returnComplex": True}
        return Work("aclStft", {"self": x, "window": window, "out": out} | sizes | flags, theirs)


spectrogram(400, 160, (1, 480000))
spectrogram(2048, 512, (4, 132300))
