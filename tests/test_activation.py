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


def test_exact_gelu_gradient_keeps_its_digits_where_it_changes_sign(each_isa):
    x = torch.cat([torch.linspace(-2, 2, 40001), torch.linspace(-0.7519, -0.7517, 4001)])
    grad = torch.full_like(x, 1e30)
    truth = torch.ops.aten.gelu_backward(grad.double(), x.double())
    arguments = {"gradOutput": grad, "self": x, "gradInput": Out(x.dtype, x.shape)}
    for library in each_isa:
        found = run(library, "aclnnGeluBackwardV2", approximate="none", **arguments)["gradInput"]
        torch.testing.assert_close(found, truth.float())


def test_elu_gradient_of_a_huge_result_does_not_overflow_early(library):
    grad, result = torch.tensor([0.25]), torch.tensor([-3e38])
    arguments = {"gradOutput": grad, "selfOrResult": result, "gradInput": Out(grad.dtype, (1,))}
    options = {"alpha": 1, "scale": 1, "inputScale": 2, "isResult": True}
    found = run(library, "aclnnEluBackward", **arguments, **options)["gradInput"]
    assert torch.equal(found, result / 2)
