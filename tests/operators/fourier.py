import warnings

import torch

from tests.harness import COMPLEX, Out, Refusal, entry

# Every butterfly, alone and after others; a length beyond L1; and primes that need float64.
LENGTHS = 8, 1, 2, 3, 6, 10, 14, 15, 22, 64, 143, 400, 441, 74, 127, 1102, 2048


def stft(x, window, length, hop, window_length, normalized, onesided, return_complex):
    options = {"center": False, "normalized": normalized, "onesided": onesided}
    with warnings.catch_warnings(action="ignore"):
        spectra = torch.stft(x, length, hop, window_length, window, **options, return_complex=True)
    return spectra if return_complex else torch.view_as_real(spectra)


def samples(g, dtype):
    def sample(batch, frames, length, hop, window_length, window_dtype, **options):
        signal = g.tensor((*batch, length + (frames - 1) * hop + hop // 2), dtype, -1, 1)
        window = window_dtype and g.tensor((window_length,), window_dtype, 0, 1)
        sizes = {"nFft": length, "hopLength": hop, "winLength": window_length}
        flags = {"normalized": False, "onesided": not dtype.is_complex, "returnComplex": True}
        return {"self": signal, "window": window} | sizes | flags | options

    for index, length in enumerate(LENGTHS):
        one_sided = not dtype.is_complex and index % 3 != 2
        yield sample((2,), 19, length, length // 3 + 1, length, dtype, onesided=one_sided)
    yield sample((), 1, 12, 50, 12, None)
    yield sample((), 700, 16, 1, 9, None, normalized=True)
    yield sample((3,), 5, 10, 13, 7, dtype.to_real(), returnComplex=False)
    yield sample((), 4, 12, 5, 12, dtype.to_complex(), onesided=False, normalized=True)
    yield sample((), 3, 37, 5, 37, dtype, returnComplex=False)


entry(
    "aclStft",
    stft,
    samples,
    (torch.float32, torch.float64, *COMPLEX),
    refusals=[
        Refusal("nFft is 0", {"nFft": 0}),
        Refusal("nFft is 500", {"nFft": 500}),
        Refusal("nFft is 32769", {"self": torch.ones(40000), "nFft": 32769}),
        Refusal("hopLength is 0", {"hopLength": 0}),
        Refusal("winLength is 9", {"winLength": 9}),
        Refusal(r"window is \[8\]", {"winLength": 7}),
        Refusal("onesided is true", {"window": torch.ones(8, dtype=torch.complex64)}),
        Refusal("out is float32", {"out": Out(torch.float32, (2, 5, 19))}),
    ],
)
