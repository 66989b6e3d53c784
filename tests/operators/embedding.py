"""Embedding tables, bags of their rows, and sparse tensors."""

import torch

from tests.harness import ALL_FLOATS, Refusal, entry
from tests.operators.moving import (
    indices,
    summing_entry,
    terms,
)

aten = torch.ops.aten


def embedding_gradient_samples(g, dtype):
    for chosen, rows, width in ((4,), 3, 5), ((), 2, 1), ((0,), 2, 3), ((9, 50), 170, 131):
        for padding, scale in (-1, False), (1, True):
            yield {
                "gradOutput": terms(g, (*chosen, width), dtype),
                "indices": indices(g, chosen, rows),
                "numWeights": rows,
                "paddingIdx": padding,
                "scaleGradByFreq": scale,
            }


def bag_samples(g, dtype):
    for count, bags, width in (7, 3, 5), (0, 2, 3), (5, 9, 1), (500, 60, 131):
        for mode in range(3):
            last = g.rng.random() < 0.5
            starts = sorted(g.rng.randint(0, count) for _ in range(bags - 1))
            yield {
                "weight": terms(g, (11, width), dtype),
                "indices": indices(g, (count,), 11),
                "offsets": torch.tensor([0, *starts] + [count] * last),
                "scaleGradByFreq": False,
                "mode": mode,
                "sparse": False,
                "perSampleWeights": terms(g, (count,), dtype) if mode == 0 and bags != 9 else None,
                "includeLastOffset": last,
                "paddingIdx": g.rng.choice([-1, 4]),
            }


def embedding_bag(weight, chosen, offsets, _scale, mode, _sparse, factors, last, padding):
    chosen = chosen.long()
    out, _, _, winners = aten._embedding_bag(
        weight, chosen, offsets, False, mode, False, factors, last, padding
    )
    starts = offsets[: len(offsets) - last].contiguous()
    owners = torch.searchsorted(starts, torch.arange(len(chosen)), right=True) - 1
    sizes = torch.bincount(owners[chosen != padding], minlength=len(starts))
    return out, owners, sizes, winners * (sizes > 0)[:, None] if mode == 2 else sizes * 0


def renorm_samples(g, dtype):
    for shape, chosen, power in ((3, 5), (4,), 2), ((3, 5), (0,), 1), ((50, 131), (3, 20), 1.5):
        limits = {"maxNorm": 3.0 * shape[1] ** (1 / power), "normType": power}
        yield {"selfRef": g.tensor(shape, dtype), "indices": indices(g, chosen, shape[0]), **limits}
    sparse = g.tensor((9, 5), dtype) * g.tensor((9, 5), torch.bool)
    yield {"selfRef": sparse, "indices": torch.arange(9), "maxNorm": 2.5, "normType": 0}


entry(
    "aclnnEmbeddingDenseBackward",
    aten.embedding_dense_backward,
    embedding_gradient_samples,
    ALL_FLOATS,
    refusals=[Refusal("a row for each entry", {"gradOutput": torch.ones(3, 5)})],
)
entry(
    "aclnnEmbeddingBag",
    embedding_bag,
    bag_samples,
    ALL_FLOATS,
    caller_sizes_output=True,
    refusals=[Refusal("mode is 3", {"mode": 3}), Refusal("needs mode 0", {"mode": 1})],
)
entry(
    "aclnnEmbeddingRenorm",
    torch.embedding_renorm_,
    renorm_samples,
    ALL_FLOATS,
    refusals=[Refusal("maxNorm is -1", {"maxNorm": -1})],
)


def coalesce_samples(g, dtype):
    for count, dense in (6, ()), (300, (3, 7)):
        coordinates = g.tensor((count, 2), torch.int32, 0, 3)
        distinct, targets = coordinates.unique(dim=0, return_inverse=True)
        yield {
            "uniqueLen": distinct[:, 0],
            "uniqueIndices": targets.int(),
            "indices": coordinates,
            "values": terms(g, (count, *dense), dtype),
        }


def coalesce(_distinct, _targets, coordinates, values):
    size = (4, 4, *values.shape[1:])
    sparse = torch.sparse_coo_tensor(
        coordinates.t(), values, size, check_invariants=True
    ).coalesce()
    return sparse.indices().t().int(), sparse.values()


summing_entry("aclnnCoalesceSparse", coalesce, coalesce_samples)
