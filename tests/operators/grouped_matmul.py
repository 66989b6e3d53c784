"""Grouped matrix products, against a loop over the groups."""

import itertools

import torch
from torch.nn.functional import gelu, silu

from tests.harness.call import Out
from tests.harness.dtypes import STANDARD
from tests.harness.entries import Refusal, entry

from .quant_matmul import (
    HALF_FIRST,
    codes_in,
    first_of,
    integer_product,
    packed_scale,
    to_int8,
    weighted,
)

SIZES = 3, 0, 20, 1
ACTIVATIONS = {
    0: lambda x: x,
    1: torch.relu,
    2: lambda x: gelu(x, approximate="tanh"),
    4: lambda x: x * torch.sigmoid(1.702 * x),
    5: silu,
}
ABSENT = dict.fromkeys(["bias", "scale", "offset", "antiquantScale", "antiquantOffset"])
ABSENT |= dict.fromkeys(["groupList", "tuningConfig", "activationOut", "dynQuantScaleOut"])
# op-plugin sends absent lists as empty ones.
ABSENT |= {name: [] for name in ("perTokenScale", "activationInput", "activationQuantScale")}
ABSENT |= {"activationQuantOffset": None, "quantGroupSize": 0}
ABSENT |= {"splitItem": 3, "groupType": 0, "groupListType": 0, "actType": 0}


def groups_in(group_list, list_type):
    """Each group's index and its slice."""
    values = group_list if isinstance(group_list, list) else group_list.tolist()
    indices = [it[0] for it in values] if list_type == 2 else range(len(values))
    ends = [it[1] for it in values] if list_type == 2 else values
    ends = list(itertools.accumulate(ends)) if list_type else ends
    return zip(indices, itertools.starmap(slice, itertools.pairwise([0, *ends])), strict=True)


def one_product(x, weight, bias, scale, offset, antiquant_scale, antiquant_offset, token_scale):
    steps = antiquant_scale if scale is None else scale
    group = x.shape[-1] // len(steps) if steps is not None and steps.dim() == 2 else 0
    if scale is not None:
        return integer_product(x, weight, scale, token_scale, bias, offset, group)
    if antiquant_scale is not None:
        return weighted(x, weight, antiquant_scale, antiquant_offset, bias, group)
    dtype = torch.promote_types(x.dtype, torch.float32)
    return x.to(dtype) @ weight.to(dtype) + (0 if bias is None else bias)


def grouped(x, weight, parameters, token_scale, group_list, split_item, *options):
    group_type, list_type, activation = options
    stacked = weight[0].dim() == 3

    def product(part, index, scales=None):
        own = [(it[0] if stacked else it)[index] if it else None for it in (weight, *parameters)]
        return one_product(part, *own, scales)

    if group_list is None:
        results = [
            product(it, i, token_scale[i] if token_scale else None) for i, it in enumerate(x)
        ]
    elif group_type == 2:
        whole = torch.cat(weight)
        parts = [(x[0][:, it], whole[it]) for _, it in groups_in(group_list, list_type)]
        results = [one_product(*it, *[None] * 6) for it in parts]
    else:
        results = [
            product(x[0][rows], index, token_scale[0][rows] if token_scale else None)
            for index, rows in groups_in(group_list, list_type)
        ]
    if split_item >= 2 and group_type == 2:
        results = [torch.stack(results)]
    elif split_item >= 2:
        joint = torch.cat(results)
        results = [torch.nn.functional.pad(joint, (0, 0, 0, sum(map(len, x)) - len(joint)))]
    results = [ACTIVATIONS[activation](it) for it in results]
    # The samples give an offset exactly where the output is int8.
    return [to_int8(it) for it in results] if parameters[2] else results


def version_1(x, weight, *others):
    *parameters, group_list, split_item = others
    return grouped(x, weight, parameters, None, group_list, split_item, 0, 0, 0)


def version_3(x, weight, *others):
    *parameters, group_list, split_item, group_type = others
    return grouped(x, weight, parameters, None, group_list, split_item, group_type, 0, 0)


def version_4(x, weight, *others):
    return grouped(x, weight, others[:5], *others[5:7], *others[10:14]), None, None


def arguments(dtype, **given):
    return ABSENT | {"out": Out(dtype)} | given


def ends():
    return torch.tensor(SIZES).cumsum(0)


def plain_samples(g, dtype):
    def tensors(*shapes):
        return [g.tensor(it, dtype, -1, 1) for it in shapes]

    x = tensors((26, 40))
    stacked = {"weight": tensors((4, 40, 24)), "bias": tensors((4, 24))}
    listed = {"weight": tensors(*[(40, 24)] * 4), "bias": tensors(*[(24,)] * 4)}
    yield arguments(dtype, x=x, groupList=ends(), **stacked)
    yield arguments(dtype, x=x, groupList=ends(), **listed)
    yield arguments(dtype, x=x, groupList=ends(), splitItem=1, **listed)
    apart = tensors(*((it, 40) for it in SIZES))
    yield arguments(dtype, x=apart, splitItem=2, groupType=-1, **listed)
    unlike = {"x": tensors((2, 3, 5), (4, 7)), "weight": tensors((5, 2), (7, 6))}
    yield arguments(dtype, splitItem=0, groupType=-1, **unlike)
    yield arguments(dtype, x=tensors((0, 40)), groupList=0 * ends(), **stacked)

    along_depth = {"x": tensors((19, 24)), "groupList": ends(), "groupType": 2}
    yield arguments(dtype, weight=tensors((24, 17)), **along_depth)
    yield arguments(dtype, weight=tensors(*((it, 5) for it in SIZES)), splitItem=0, **along_depth)

    pairs = torch.tensor([[2, 5], [0, 20], [3, 0]])
    for weights, activation in zip((stacked, listed) * 2, (1, 2, 4, 5), strict=True):
        lists = {"groupList": torch.tensor(SIZES), "groupListType": 1}
        lists = {"groupList": pairs, "groupListType": 2} if activation > 2 else lists
        yield arguments(dtype, x=x, actType=activation, tuningConfig=[8], **weights, **lists)


def quantised_samples(g, dtype):
    def scales(*shape):
        return g.tensor(shape, torch.float32, -1e-3, 1e-3)

    shared = {"groupList": ends()}
    x = [g.tensor((24, 64), dtype, -1, 1)]
    for form, shape in ("int8", (4, 16)), (-1, (4, 2, 16)), (-2, (4, 16)):
        weights = {"weight": [codes_in(g, (4, 64, 16), form)], "antiquantScale": [scales(*shape)]}
        yield arguments(dtype, x=x, antiquantOffset=[g.tensor(shape, dtype)], **weights, **shared)

    shared |= {"x": [codes_in(g, (24, 64), "int8")]}
    tokens = {"perTokenScale": [g.tensor((24,), torch.float32, 0.5, 2)]}
    listed = {"weight": [codes_in(g, (64, 16), "int8") for _ in SIZES]}
    listed |= {"bias": [g.tensor((16,), torch.int32, -999, 999) for _ in SIZES]}
    yield arguments(dtype, scale=[scales(16) for _ in SIZES], **listed, **tokens, **shared)
    exact = {"scale": [torch.full((16,), 2.0**-10)] * 4, "offset": [torch.arange(16.0)] * 4}
    yield arguments(torch.int8, **listed, **exact, **shared)
    stacked = {"bias": [g.tensor((4, 16), torch.float32)], **tokens, **shared}
    for form, scale in ("int8", scales(4, 16)), (-1, packed_scale(scales(4, 2, 16))):
        yield arguments(dtype, weight=[codes_in(g, (4, 64, 16), form)], scale=[scale], **stacked)


def all_samples(g, dtype):
    yield from plain_samples(g, dtype)
    yield from quantised_samples(g, dtype)


def early_samples(g, dtype):
    """The first versions call their output y."""
    for it in first_of(plain_samples, 6)(g, dtype):
        it["y"] = it.pop("out")
        yield it


def host_list_samples(g, dtype):
    for it in early_samples(g, dtype):
        yield it | {"groupList": None if it["groupList"] is None else it["groupList"].tolist()}


REFUSALS = (
    Refusal("splitItem is 4", {"splitItem": 4}),
    Refusal("bias has 2 tensors", {"bias": [torch.zeros(24)] * 2}),
    Refusal("scale is given, but x is floating", {"scale": [torch.zeros(4, 24)]}),
    Refusal("weight has 4 groups", {"groupList": None}),
    Refusal("inner dimensions differ", {"x": [torch.zeros(26, 8)]}),
)
LATER_REFUSALS = (
    *REFUSALS,
    Refusal("groupType is 1", {"groupType": 1}),
    Refusal("actType is 3", {"actType": 3}),
    Refusal("groupList is int32", {"groupList": ends().int()}),
    Refusal(r"groupList is \[3\]", {"groupList": ends()[:3]}),
    Refusal("activationInput is given", {"activationInput": [torch.zeros(1)]}),
    Refusal("activationOut is given", {"activationOut": [Out(torch.float16, (1,))]}),
)
HOST_REFUSALS = (*REFUSALS, Refusal("a group has a size of -1", {"groupList": [3, 2, 4, 5]}))

for name, reference, samples, refusals in (
    ("", version_1, host_list_samples, HOST_REFUSALS),
    ("V3", version_3, first_of(early_samples, 2), REFUSALS),
    ("V4", version_4, first_of(plain_samples, 1), REFUSALS),
    ("V5", version_4, all_samples, LATER_REFUSALS),
    ("WeightNz", version_4, first_of(plain_samples, 1), REFUSALS),
):
    # int8 and int32 are valid too, for quantised factors.
    refused = tuple(it for it in STANDARD if it not in (*HALF_FIRST, torch.int8, torch.int32))
    entry(
        f"aclnnGroupedMatmul{name}",
        reference,
        samples,
        HALF_FIRST,
        refusals=refusals,
        refused_dtypes=refused,
    )
