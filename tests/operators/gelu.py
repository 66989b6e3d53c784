import torch
from torch.nn import functional

from tests.harness import FLOATS, Out, Refusal, entry, unary_samples

entry(
    "aclnnGelu",
    lambda x: functional.gelu(x, approximate="tanh"),
    unary_samples(),
    FLOATS,
    needs_no_workspace=True,
    refusals=[
        Refusal("out is float16, but self is float32", {"out": Out(torch.float16, (3, 5))}),
        Refusal(r"out is \[5, 3\], but self is \[3, 5\]", {"out": Out(torch.float32, (5, 3))}),
        Refusal(r"out is \[3, 5\], but self is \[5\]", {"self": torch.zeros(5)}),
    ],
)
