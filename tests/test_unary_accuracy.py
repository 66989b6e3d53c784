"""Holds each function of one tensor to its entry's accuracy, over the whole range of each dtype."""

import pytest
import torch

from tests.harness.accuracy import assert_accurate
from tests.harness.dtypes import short_name
from tests.harness.samples import FULL
from tests.harness.sweeps import swept_dtypes, swept_results, unary_functions

FUNCTIONS = unary_functions()
STRIDE = 1021 if FULL else 32749


def test_functions_are_found():
    assert {"aclnnExp", "aclnnGelu", "aclnnFloor"} <= set(FUNCTIONS)


@pytest.mark.parametrize("entry", FUNCTIONS.values(), ids=FUNCTIONS)
def test_whole_range(entry, each_isa):
    for dtype in swept_dtypes(entry):
        stride = 3 * STRIDE if dtype == torch.float64 else STRIDE
        for library, x, found, check, *expected in swept_results(entry, dtype, stride, each_isa):
            context = f"{library.label}: {short_name(dtype)} from {x[0]:.9g} to {x[-1]:.9g}"
            assert_accurate(check, found, *expected, context)
