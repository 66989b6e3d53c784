"""The FlashAttentionScore family and its gradients."""

import math

import numpy as np
import torch

from tests.harness import FLOATS, Out, Refusal, entry
from tests.harness.library import NULLPTR, OPERATORS

from .attention_reference import (
    Arguments,
    attend,
    by_name,
    from_bnsd,
    hidden_by_pattern,
    length,
    part_for,
    spans,
    to_bnsd,
    wide,
)
from .attention_samples import (
    FAR,
    Tensors,
    applicable,
    causal_bias,
    complete,
    parameter_names,
    pattern,
    thinned,
)

GRADIENTS = {
    "query": "dqOut",
    "key": "dkOut",
    "value": "dvOut",
    "queryRope": "dqRopeOut",
    "keyRope": "dkRopeOut",
    "pse": "dpseOut",
    "sink": "dsinkOut",
}
SLOPED = 2, 3  # values of pseType

# ---- The reference ----


def sequences_of(a, q, k):
    if a.inputLayout != "TND":
        return [(b, slice(0, q.shape[2]), slice(0, k.shape[2])) for b in range(q.shape[0])]
    pairs = zip(spans(a.actualSeqQLen), spans(a.actualSeqKvLen), strict=True)
    return [(0, *it) for it in pairs]


def hidden_keys(a, index, sequences):
    mode, (_, queries, keys) = a.sparseMode, sequences[index]
    used = [i for i, it in enumerate(sequences) if length(it[1])]
    if mode == 7:
        mode = 4 if index == used[-1] else 3
    if mode == 8:
        mode = 4 if index == used[0] else 2
    sizes = length(queries), length(keys)
    hidden = torch.zeros(sizes, dtype=torch.bool)
    if a.attenMask is not None and mode != 1:
        prefix = a.prefix[index] if a.prefix else 0
        hidden = hidden_by_pattern(mode, *sizes, a.preTokens, a.nextTokens, prefix)
    if a.attenMask is not None and mode in (0, 1, 5):
        mask = a.attenMask[None, None] if a.attenMask.dim() == 2 else a.attenMask
        hidden = hidden | part_for(mask, index, *map(slice, sizes)).bool()
    return hidden


def run_forward(a):
    """The output, the maxima and the totals as [B, N, S, ...], and the sequences."""
    q = to_bnsd(wide(a.query), a.inputLayout, a.headNum)
    key_heads = a.key.shape[-1] // q.shape[-1] if "H" in a.inputLayout else None
    k, v = (to_bnsd(wide(it), a.inputLayout, key_heads) for it in (a.key, a.value))
    if a.queryRope is not None:
        q = torch.cat([q, to_bnsd(wide(a.queryRope), a.inputLayout, a.headNum)], -1)
        k = torch.cat([k, to_bnsd(wide(a.keyRope), a.inputLayout, key_heads)], -1)
    out = q.new_zeros(*q.shape[:3], v.shape[-1])
    maximum, total = q.new_full((*q.shape[:3], 1), -math.inf), q.new_zeros(*q.shape[:3], 1)

    first, sequences = 0, sequences_of(a, q, k)
    for index, (b, queries, keys) in enumerate(sequences):
        shape = a.headNum, length(queries), length(keys)
        scores = slice(first, first := first + math.prod(shape))
        bias, kept = 0, 1
        if a.pseType in SLOPED:
            i = torch.arange(shape[1])[:, None] + sum(a.qStartIdx or [])
            j = torch.arange(shape[2]) + sum(a.kvStartIdx or [])
            distance = (i - j).abs().to(q.dtype) ** (0.5 if a.pseType == 3 else 1)
            bias = -wide(a.pse).expand(len(sequences), -1)[index, :, None, None] * distance
        elif a.pse is not None and a.pse.dim() == 1:
            bias = wide(a.pse[scores]).view(shape)
        elif a.pse is not None:
            bias = wide(part_for(a.pse, index, slice(shape[1]), slice(shape[2])))
        if a.dropMask is not None:
            bits = np.unpackbits(a.dropMask.numpy(), bitorder="little")[scores]
            kept = torch.from_numpy(bits).view(shape).to(q.dtype) / a.keepProb
        bias = bias if a.pseType in (0, *SLOPED) else bias * a.scale
        inputs = q[b, :, queries], k[b, :, keys], v[b, :, keys]
        results = attend(*inputs, a.scale, bias, hidden_keys(a, index, sequences), a.sink, kept)
        out[b, :, queries], maximum[b, :, queries], total[b, :, queries] = results
    return out, maximum, total, sequences


def as_statistic(a, x, sequences):
    x = x.expand(*x.shape[:3], 8)
    if a.inputLayout != "TND":
        return x
    in_order = from_bnsd(x, "TND")
    if not a.softmaxLayout:
        blocks = torch.cat([x[0, :, queries].flatten() for _, queries, _ in sequences])
        in_order.view(-1)[: blocks.numel()] = blocks
    return in_order


def forward(a):
    out, maximum, total, sequences = run_forward(a)
    return {
        "softmaxMaxOut": as_statistic(a, maximum, sequences),
        "softmaxSumOut": as_statistic(a, total, sequences),
        "attentionOut": from_bnsd(out, a.inputLayout).to(a.query.dtype),
    }


FEW_KEYS = 96  # up to which the gradients are free of the stored output's error


def backward(a):
    given = {name: getattr(a, name) for name in GRADIENTS if getattr(a, name) is not None}
    leaves = {name: wide(it).clone().requires_grad_() for name, it in given.items()}
    out, _, total, sequences = run_forward(Arguments(**vars(a) | leaves))
    dy = to_bnsd(wide(a.dy), a.inputLayout, a.headNum)
    loss = (out * dy).sum()
    if a.attentionIn is not None:
        # The gradient is taken at the output as it was stored. Its rounding error enters through
        # each row's sum of dy · out, whose factor is the gradient of the logarithm of the total.
        error = out.detach() - to_bnsd(wide(a.attentionIn), a.inputLayout, a.headNum)
        has_slopes = a.pse is not None and a.pseType in SLOPED
        for b, queries, keys in sequences:
            if has_slopes or (length(keys) <= FEW_KEYS and a.sink is None):
                error[b, :, queries] = 0
        loss = loss + ((error * dy).sum(-1, keepdim=True) * total.where(total != 0, 1).log()).sum()
    loss = loss + sum(it[:0].sum() for it in leaves.values())
    loss.backward()
    results = {gradient: a.query.new_empty(0) for gradient in GRADIENTS.values()}
    return results | {GRADIENTS[name]: it.grad.to(given[name].dtype) for name, it in leaves.items()}


# ---- Samples ----

DEFAULTS = {
    "keepProb": 1.0,
    "preTokens": FAR,
    "nextTokens": FAR,
    "innerPrecise": 0,
    "sparseMode": 0,
    "pseType": 1,
    "softmaxLayout": "",
    "outDtype": 0,
    "seed": 0,
    "offset": 0,
    "softmaxOut": Out(torch.float32, (0,)),
}


class Maker(Tensors):
    def dropout(self, scores):
        bits = self.g.tensor((-(-scores // 8),), torch.uint8, 0, 255)
        return {"dropMask": bits, "keepProb": 0.5}

    def call(self, layout, batch, heads, queries, keys, width, **more):
        """`heads` and `width` may be pairs, of which the second is the key's or the value's."""
        heads, key_heads = heads if isinstance(heads, tuple) else (heads, heads)
        width, value_width = width if isinstance(width, tuple) else (width, width)
        shapes = {
            "query": (heads, queries, width),
            "key": (key_heads, keys, width),
            "value": (key_heads, keys, value_width),
            "dy": (heads, queries, value_width),
        }
        if rope := more.pop("rope", 0):
            shapes |= {"queryRope": (heads, queries, rope), "keyRope": (key_heads, keys, rope)}
        tensors = {name: from_bnsd(self.tensor(batch, *it), layout) for name, it in shapes.items()}
        return tensors | {"headNum": heads, "inputLayout": layout, "scale": width**-0.5} | more

    def packed(self, heads, query_ends, key_ends, width, spare=0, **more):
        ends = {"actualSeqQLen": query_ends, "actualSeqKvLen": key_ends}
        sizes = max(query_ends) + spare, max(key_ends) + spare
        return self.call("TND", 1, heads, *sizes, width, **ends, **more)


def batched_cases(m):
    blind = m.mask(2, 1, 20, 110)
    blind[0, 0, 3], blind[1] = True, True
    band = {"preTokens": 40, "nextTokens": 3}
    return [
        m.call("BNSD", 2, 2, 3, 5, 8),
        m.call("BSH", 2, (6, 2), 23, 101, (20, 7), attenMask=m.mask(23, 101)),
        m.call("SBH", 3, 2, 17, 9, 64, pse=m.tensor(3, 2, 17, 9), **m.dropout(3 * 2 * 17 * 9)),
        m.call("BSND", 1, 2, 150, 130, 32, **pattern(2, nextTokens=0)),
        m.call("BNSD", 1, (2, 1), 50, 33, 16, **pattern(3)),
        m.call("BNSD", 1, 1, 140, 200, 12, **pattern(4, **band)),
        m.call("BNSD", 2, 2, 20, 110, 16, attenMask=blind, innerPrecise=2),
        m.call("BNSD", 1, 2, 70, 70, 4, attenMask=m.mask(1, 2, 70, 70).to(torch.uint8), **band),
        m.call("BSND", 2, 1, 30, 40, 9, attenMask=m.mask(2, 1, 1, 40), sparseMode=1, **band),
        m.call("BNSD", 2, 1, 30, 40, 8, attenMask=m.mask(30, 40), sparseMode=5, prefix=[25, 0]),
        m.call("BNSD", 2, 1, 30, 40, 8, **pattern(6, prefix=[3, 33])),
        m.call("BNSD", 2, (4, 2), 40, 100, 24, pse=m.tensor(1, 4, 1, 100)),
        m.call("BNSD", 1, 2, 100, 100, 16, pse=causal_bias(100, 100, m.dtype)),
        m.call("BNSD", 1, (2, 1), 300, 500, 16, **m.dropout(2 * 300 * 500)),
        m.call("BNSD", 1, 1, 2, 17000, 2),
        m.call("BNSD", 1, 1, 1, 1, 1),
        m.call("BNSD", 0, 2, 3, 5, 8),
        m.call("BNSD", 2, 2, 0, 5, 8),
        m.call("BNSD", 2, 2, 3, 0, 8),
    ]


def packed_cases(m):
    ends = [20, 20, 23, 90], [30, 35, 35, 150]
    scores = 20 * 30 + 67 * 115
    band = {"preTokens": 200, "nextTokens": -4}
    return [
        m.packed(2, [1, 3], [3, 7], 8),
        m.packed((4, 2), *ends, (24, 16), **m.dropout(4 * scores)),
        m.packed(2, *ends, 16, pse=m.tensor(2 * scores), attenMask=m.mask(67, 115)),
        m.packed(2, *ends, 16, spare=5, pse=m.tensor(4, 2, 1, 115), **pattern(3)),
        m.packed(1, [9, 30, 0], [12, 40, 0], 8, **pattern(7, **band)),
        m.packed(1, [0, 9, 30], [0, 12, 40], 8, **pattern(8, **band)),
        m.packed((2, 1), [100, 290], [90, 300], 8),
    ]


def later_cases(m, packed):
    """For the arguments that later versions add."""

    def call(**more):
        if packed:
            return m.packed((4, 2), [5, 30], [9, 50], 12, **more)
        return m.call("BSH", 2, (4, 2), 25, 41, 12, **more)

    return {
        "pseType": call(pse=m.tensor(2, 4, 25, 41), pseType=0, qStartIdx=[0], kvStartIdx=[]),
        "sink": call(sink=m.g.tensor((4,), torch.float32), attenMask=m.mask(25, 1)),
        "queryRope": call(rope=5),
        "softmaxLayout": call(softmaxLayout="same_as_input"),
    }


def slope_cases(m, packed, has_sink):
    def call(length, slopes, **more):
        more = {"pse": m.g.tensor(slopes, torch.float32, 0.01, 0.5), "pseType": 2} | more
        if packed:
            return m.packed((4, 2), [1, length], [1, length], 12, **more)
        return m.call("SBH", 2, (4, 2), length, length, 12, **more)

    sink = {"sink": torch.tensor([0.5, -1, 2, 0])} if has_sink else {}
    return [
        call(110, (4,), **pattern(3)),
        call(5, (2, 4), qStartIdx=[7], kvStartIdx=[9]),
        call(1, (4,), qStartIdx=[3]),
        call(40, (2, 4), pseType=3, qStartIdx=[11], **m.dropout(2 * 4 * 40 * 40), **sink),
    ]


def with_saved_results(sample):
    results = forward(Arguments(**DEFAULTS | sample))
    return sample | {
        "softmaxMax": results["softmaxMaxOut"],
        "softmaxSum": results["softmaxSumOut"],
        "softmaxIn": sample["query"].new_empty(0),
        "attentionIn": results["attentionOut"],
    }


def samples_of(name):
    names = parameter_names(name)
    packed = "VarLen" in name or "Unpadding" in name

    def samples(g, dtype):
        m = Maker(g, dtype)
        cases = (packed_cases if packed else batched_cases)(m)
        if name[-1].isdigit():
            later = [it for needed, it in later_cases(m, packed).items() if needed in names]
            both = [packed_cases(m)[1]] if not packed and "actualSeqQLen" in names else []
            cases = [
                cases[0],
                *later,
                *both,
                *(slope_cases(m, packed, "sink" in names) if "pseType" in names else []),
            ]
        for case in thinned(cases, dtype):
            yield complete(name, DEFAULTS, with_saved_results(case) if "dy" in names else case)
        if "dy" in names and dtype == torch.float32:
            yield complete(name, DEFAULTS, cases[1])

    return samples


def refusals_of(name):
    some = torch.zeros(3, 3)
    refusals = [
        Refusal("inputLayout", {"inputLayout": "NBSD"}),
        Refusal("does not have 3 heads", {"headNum": 3}),
        Refusal("keepProb is 0", {"keepProb": 0.0}),
        Refusal("needs a bit for each", {"dropMask": torch.zeros(1, dtype=torch.uint8)}),
        Refusal("paddingMask .* not implemented", {"paddingMask": some}),
        Refusal("attenMask is float32", {"attenMask": some}),
        Refusal("but the scores are", {"attenMask": some.bool()}),
        Refusal("compressed mask", {"attenMask": some.bool(), "sparseMode": 2}),
        Refusal("attenMask is null", {"sparseMode": 2}, NULLPTR),
        Refusal("prefix is null", {"sparseMode": 5}, NULLPTR),
        Refusal("prefix is given", {"prefix": [1, 1]}),
        Refusal("sparseMode is 9", {"sparseMode": 9}),
        Refusal("value is float16", {"value": Out(torch.float16, (1, 1, 1))}),
        Refusal("pseType is 4", {"pseType": 4, "pse": some}),
        Refusal(r"pse is \[3, 3\]", {"pseType": 2, "pse": some}),
        Refusal("pseType 2 is not implemented for . queries", {"pseType": 2, "pse": torch.ones(2)}),
        Refusal("keyRope is null", {"queryRope": some}, NULLPTR),
        Refusal("dScaleQ .* not implemented", {"dScaleQ": some}),
    ]
    if "seed" not in parameter_names(name):
        refusals.append(Refusal("dropMask is null", {"keepProb": 0.5}, NULLPTR))
    if "VarLen" in name or "Unpadding" in name:
        refusals += [
            Refusal(r"actualSeqQLen\[1\] is 4", {"actualSeqQLen": [1, 4]}),
            Refusal(r"actualSeqKvLen\[1\] is 2", {"actualSeqKvLen": [3, 2]}),
            Refusal("actualSeqKvLen", {"actualSeqKvLen": [7]}),
        ]
    return applicable(name, refusals)


for name in OPERATORS:
    if name.startswith("aclnnFlashAttention"):
        reference = by_name(name, backward if "Grad" in name else forward)
        entry(name, reference, samples_of(name), FLOATS, refusals=refusals_of(name))
