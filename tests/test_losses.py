"""What the losses do with targets that name no class."""

import pytest
import torch

from tests.harness.call import Out, run
from tests.harness.library import AclError

DATA_FAULT = 507035
NUMBER = Out(torch.float32, ())
SCORES = torch.zeros(3000, 5)
TARGETS = torch.zeros(3000, dtype=torch.int64).index_fill(0, torch.tensor([1500, 2999]), 5)
NLL = {
    "self": SCORES,
    "target": TARGETS,
    "weight": torch.ones(5),
    "reduction": 1,
    "ignoreIndex": -1,
}
CALLS = {
    "aclnnNLLLoss": (NLL | {"out": NUMBER, "totalWeightOut": NUMBER}, r"target\[1500\] is 5"),
    "aclnnNLLLossBackward": (
        NLL | {"gradOutput": torch.ones(()), "totalWeight": torch.ones(()), "gradInput": SCORES},
        r"target\[1500\] is 5",
    ),
    "aclnnMultilabelMarginLoss": (
        {
            "self": SCORES[0],
            "target": torch.tensor([1, -1, -2, 0, 0]),
            "reduction": 1,
            "out": NUMBER,
            "isTarget": SCORES[0],
        },
        r"target\[2\] is -2",
    ),
    "aclnnCtcLoss": (
        {
            "logProbs": SCORES[:4],
            "targets": torch.tensor([1, 5]),
            "inputLengths": [4],
            "targetLengths": [2],
            "blank": 0,
            "zeroInfinity": False,
            "negLogLikelihoodOut": NUMBER,
            "logAlphaOut": Out(torch.float32, (1, 4, 5)),
        },
        r"targets\[1\] is 5",
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_first_bad_target_is_reported(library, name):
    arguments, message = CALLS[name]
    with pytest.raises(AclError, match=f"{name}: {message}.*below 5") as caught:
        run(library, name, **arguments)
    assert caught.value.status == DATA_FAULT
