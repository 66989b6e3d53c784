"""A format's tag must not be ignored where it changes what the dimensions mean."""

import pytest
import torch

from tests.harness import Out
from tests.harness import call as calls
from tests.harness.library import AclError

NHWC = 1
CUBE = torch.ones(2, 3, 3, 3)
RESULT, STATISTIC = Out(torch.float32, (2, 3, 3, 3)), Out(torch.float32, (3,))
GROUPS = Out(torch.float32, (2, 1))
CALLS = {
    "aclnnBatchNormStats": {
        "input": CUBE,
        "eps": 1e-5,
        "meanOut": STATISTIC,
        "invstdOut": STATISTIC,
    },
    "aclnnPrelu": {"self": CUBE, "weight": torch.ones(3), "out": RESULT},
    "aclnnGroupNorm": {
        "self": CUBE,
        "gamma": None,
        "beta": None,
        "N": 2,
        "C": 3,
        "HxW": 9,
        "group": 1,
        "eps": 1e-5,
        "out": RESULT,
        "meanOut": GROUPS,
        "rstdOut": GROUPS,
    },
}


@pytest.mark.parametrize("name", CALLS)
def test_channels_last_tag_is_refused_where_channels_matter(library, monkeypatch, name):
    calls.run(library, name, **CALLS[name])
    monkeypatch.setattr(calls, "FORMAT_ND", NHWC)
    with pytest.raises(AclError, match="has a channels-last format"):
        calls.run(library, name, **CALLS[name])


def test_channels_last_tag_is_plain_data_elsewhere(library, monkeypatch):
    monkeypatch.setattr(calls, "FORMAT_ND", NHWC)
    assert torch.equal(calls.run(library, "aclnnNeg", self=CUBE, out=RESULT)["out"], -CUBE)
