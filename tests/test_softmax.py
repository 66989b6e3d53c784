"""Softmax along rows: a row's bits do not depend on the rows around it."""

import pytest
import torch

from tests.harness import FLOATS, Out
from tests.harness.call import run
from tests.harness.dtypes import short_name
from tests.harness.samples import Generator

REFERENCES = {"aclnnSoftmax": torch.softmax, "aclnnLogSoftmax": torch.log_softmax}


def softmax(library, name, x):
    return run(library, name, self=x, dim=1, out=Out(x.dtype, tuple(x.shape)))["out"]


@pytest.mark.parametrize("dtype", FLOATS, ids=short_name)
@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("columns", [13, 2064])
def test_a_row_is_the_same_alone_and_in_any_batch(library, name, dtype, columns):
    rows = Generator(columns).tensor((7, columns), dtype)
    alone = torch.cat([softmax(library, name, row[None]) for row in rows])
    torch.testing.assert_close(alone, REFERENCES[name](rows.double(), 1).to(dtype))
    # The last batch of long rows exceeds a last-level cache of 32 MiB, and so is streamed past it.
    for copies in 1, 2500 // dtype.itemsize:
        found = softmax(library, name, rows.repeat(copies, 1))
        assert torch.equal(found, alone.repeat(copies, 1))
