"""What the entries of the activations cannot express."""

import pytest
import torch
from torch.nn import functional

from tests.harness import FLOATS
from tests.harness.accuracy import TOLERANCES, assert_accurate, ulp_errors
from tests.harness.call import Out, run
from tests.harness.entries import load_entries
from tests.harness.samples import Generator
from tests.harness.sweeps import sweep

# The sweep of unary functions passes over these, which have further arguments.
WITH_ARGUMENTS = [
    "GeluV2",
    "Softplus",
    "Elu",
    "Celu",
    "SiluBackward",
    "GeluBackward",
    "GeluBackwardV2",
    "FastGeluBackward",
    "MishBackward",
    "SoftplusBackward",
]


@pytest.mark.parametrize("name", WITH_ARGUMENTS)
def test_whole_range(name, each_isa):
    entry = load_entries()[f"aclnn{name}"]
    for dtype in FLOATS:
        sample = next(entry.samples(Generator(name), dtype))
        for x in sweep(dtype, 32749):
            arguments, expectations = entry.prepare(
                sample | {"self": x, "gradOutput": torch.ones_like(x)}
            )
            [(output, (check, *expected))] = expectations.items()
            for library in each_isa:
                found = run(library, entry.name, **arguments)[output]
                assert_accurate(check, found, *expected, f"{library.label}: {dtype}")


@pytest.mark.parametrize("dtype", FLOATS)
def test_sigmoid_keeps_its_relative_accuracy_in_the_tail(dtype, each_isa):
    """The usual tolerance has an absolute term, under which the whole tail could be 0."""
    x = torch.linspace(-20, 20, 100_001).to(dtype)
    truth = torch.sigmoid(x.double())
    for library in each_isa:
        found = run(library, "aclnnSigmoid", self=x, out=Out(dtype, tuple(x.shape)))["out"]
        if dtype == torch.float32:
            assert (found / truth - 1).abs().max() < 2 * TOLERANCES[dtype][0]
        else:
            assert ulp_errors(found, truth).max() < 0.75


def test_log_sigmoid_takes_an_empty_buffer(library):
    x = torch.linspace(-5, 5, 11)
    outputs = {"out": Out(x.dtype, (11,)), "buffer": Out(x.dtype, (0,))}
    results = run(library, "aclnnLogSigmoidForward", self=x, **outputs)
    torch.testing.assert_close(results["out"], functional.logsigmoid(x))
