import torch
from torch.nn import functional

from tests.harness import ALL_FLOATS, Out, Refusal, entry


def cross_entropy_samples(g, dtype):
    for shape in (3, 5), (0, 4), (1, 1), (67, 131), (2, 9001):
        labels = g.tensor(shape, torch.float64).softmax(1).to(dtype)
        yield {"features": g.tensor(shape, dtype), "labels": labels}
    yield {"features": 100 * g.tensor((9, 9), dtype), "labels": torch.eye(9, dtype=dtype)}


entry(
    "aclnnSoftmaxCrossEntropyWithLogits",
    lambda x, labels: (
        functional.cross_entropy(x, labels, reduction="none"),
        x.softmax(1) - labels,
    ),
    cross_entropy_samples,
    ALL_FLOATS,
    refusals=[
        Refusal("features.*rank", {"features": torch.ones(5)}),
        Refusal(r"labels is \[3, 4\]", {"labels": torch.ones(3, 4)}),
        Refusal("loss is float16", {"loss": Out(torch.float16, (3,))}),
    ],
)
