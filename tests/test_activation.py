"""What the entries of the activations cannot express."""

import torch
from torch.nn import functional

from tests.harness.call import Out, run


def test_log_sigmoid_takes_an_empty_buffer(library):
    x = torch.linspace(-5, 5, 11)
    outputs = {"out": Out(x.dtype, (11,)), "buffer": Out(x.dtype, (0,))}
    results = run(library, "aclnnLogSigmoidForward", self=x, **outputs)
    torch.testing.assert_close(results["out"], functional.logsigmoid(x))
