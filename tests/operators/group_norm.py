import math

import torch

from tests.harness import ALL_FLOATS, Refusal, entry
from tests.harness.library import NULLPTR
from tests.operators.batch_norm import MASKS, aten, batches, gradient_like

GROUPS = {
    (2, 6, 5): 3,
    (3, 4): 2,
    (5, 64): 1,
    (2, 1200, 2): 1,
    (3, 300, 3): 300,
    (2, 12, 7, 7): 4,
    (1, 6, 15001): 1,
    (2, 4, 1, 3, 1, 2, 3, 2): 2,
    (0, 4, 3): 2,
    (5, 32, 24, 24): 8,
}


def sizes_of(x):
    shape = tuple(x.shape)
    return {"N": shape[0], "C": shape[1], "HxW": math.prod(shape[2:]), "group": GROUPS[shape]}


def forward_samples(g, dtype):
    for x, parameter in batches(g, dtype, GROUPS):
        gamma, beta = parameter(optional=True), parameter(optional=True)
        yield {"self": x, "gamma": gamma, "beta": beta, "eps": 1e-5} | sizes_of(x)
    for x, parameter in batches(g, dtype, [(2, 12, 7, 7)]):
        x[0, :3] = 5
        x[1, 4, 2, 2] = math.nan
        yield {"self": x, "gamma": parameter(), "beta": parameter(), "eps": 0.5} | sizes_of(x)


entry(
    "aclnnGroupNorm",
    aten.native_group_norm,
    forward_samples,
    ALL_FLOATS,
    refusals=[
        Refusal("C is 6, which is no multiple of group, 4", {"group": 4}),
        Refusal("group is 0", {"group": 0}),
        Refusal("N is -2", {"N": -2, "HxW": -5}),
        Refusal("but N, C and HxW are 2, 6 and 4", {"HxW": 4}),
        Refusal("but N, C and HxW are", {"N": 2**62}),
        Refusal(r"gamma is \[3\], but needs 6", {"gamma": torch.ones(3)}),
    ],
)


def backward(dy, x, mean, rstd, gamma, n, c, pixels, groups, mask):
    gamma = torch.ones(c, dtype=mean.dtype) if gamma is None else gamma
    sizes = n, c, pixels, groups
    results = aten.native_group_norm_backward(dy, x, mean, rstd, gamma, *sizes, [True] * 3)
    return [it if wanted else None for it, wanted in zip(results, mask, strict=True)]


def backward_samples(g, dtype):
    def sample(x, parameter, mask):
        sizes = sizes_of(x)
        _, mean, rstd = aten.native_group_norm(x.double(), None, None, *sizes.values(), 0.1)
        return sizes | {
            "gradOutput": gradient_like(g, x),
            "input": x,
            "mean": mean.to(parameter().dtype),
            "rstd": rstd.to(parameter().dtype),
            "gamma": parameter(optional=True),
            "outputMask": list(mask),
        }

    for x, parameter in batches(g, dtype, GROUPS):
        yield sample(x, parameter, MASKS[0])
    for mask, (x, parameter) in zip(MASKS[1:], batches(g, dtype, GROUPS), strict=False):
        yield sample(x, parameter, mask)


entry(
    "aclnnGroupNormBackward",
    backward,
    backward_samples,
    ALL_FLOATS,
    refusals=[
        Refusal("outputMask", {"outputMask": [True]}),
        Refusal(r"mean is \[2, 2\], but needs 6", {"mean": torch.ones(2, 2)}),
        Refusal("gradGamma is null", {"gradGamma": None}, NULLPTR),
    ],
)
