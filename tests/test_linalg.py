"""What a comparison of single outputs cannot show: that factors fit together, and faults."""

import math

import pytest
import torch

from tests.harness.call import Out, run
from tests.harness.library import AclError
from tests.harness.samples import Generator


def svd(library, x, full=False):
    m, n = x.shape
    k = min(m, n)
    outputs = {"sigma": (k,), "U": (m, m if full else k), "V": (n, n if full else k)}
    arguments = {name: Out(x.dtype, shape) for name, shape in outputs.items()}
    return run(library, "aclnnSvd", input=x, fullMatrices=full, computeUV=True, **arguments)


@pytest.mark.parametrize("shape", [(90, 40), (30, 200), (64, 64)])
@pytest.mark.parametrize("full", [False, True])
def test_singular_factors_give_the_matrix(library, shape, full):
    x = Generator("svd").tensor(shape, torch.float64)
    found, k = svd(library, x, full), min(shape)
    torch.testing.assert_close(found["U"][:, :k] * found["sigma"] @ found["V"][:, :k].T, x)
    for basis in found["U"], found["V"]:
        torch.testing.assert_close(basis.T @ basis, torch.eye(basis.shape[1], dtype=x.dtype))


def test_unfit_matrices_are_reported(library):
    batch = torch.stack([torch.eye(2), torch.ones(2, 2)])
    out = Out(batch.dtype, batch.shape)
    with pytest.raises(AclError, match=r"aclnnInverse: matrix 1 of the input is singular.*507018"):
        run(library, "aclnnInverse", self=batch, out=out)
    with pytest.raises(AclError, match="matrix 1 of the input is not positive definite"):
        run(library, "aclnnLinalgCholesky", self=batch, upper=False, out=out)
    with pytest.raises(AclError, match="not finite"):
        svd(library, torch.full((3, 3), math.inf))
