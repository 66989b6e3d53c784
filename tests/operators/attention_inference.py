"""FusedInferAttentionScore, PromptFlashAttention and IncreFlashAttention."""

import math

import torch

from tests.harness import CLOSE, FLOATS, Refusal, entry
from tests.harness.library import NULLPTR, OPERATORS

from .attention_reference import (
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

# ---- The reference ----


def numbers_of(codes):
    if codes.dtype != torch.int32:
        return codes
    nibbles = (codes[..., None] >> torch.arange(0, 32, 4)) & 15
    return ((nibbles ^ 8) - 8).flatten(-2)


def as_cache(a, x, dtype):
    x, heads = numbers_of(x).to(dtype), a.numKeyValueHeads or a.numHeads
    if a.blockTable is None:
        return to_bnsd(x, a.inputLayout.split("_")[0], heads)
    if x.dim() == 5:
        return x.transpose(2, 3).flatten(-2)
    return to_bnsd(x, "BSH" if x.dim() == 3 else "BNSD", heads)


def unpaged(a, x):
    if a.blockTable is None:
        return x
    return x[a.blockTable.clamp(0, len(x) - 1).long()].transpose(1, 2).flatten(2, 3)


def decoded(a, x, side):
    """From [B, N, S, D] or its pages."""
    index = ("key", "value").index(side)
    scale, offset, mode = (getattr(a, f"{side}Antiquant{it}") for it in ("Scale", "Offset", "Mode"))
    if a.antiquantScale is not None:
        scale, mode = a.antiquantScale[index], a.antiquantMode or 0
        offset = None if a.antiquantOffset is None else a.antiquantOffset[index]
    if scale is None:
        return unpaged(a, x)
    x = x if mode >= 4 else unpaged(a, x)
    batch, heads, keys, width = x.shape
    shape = {
        0: (1, 1, 1, 1) if scale.numel() == 1 else (1, heads, 1, width),
        1: (batch, 1, keys, 1),
        2: (1, heads, 1, 1),
        3: (batch, heads, keys, 1),
    }[{4: 1, 5: 3}.get(mode, mode)]
    x = (x + (0 if offset is None else offset.reshape(shape))) * scale.reshape(shape)
    return unpaged(a, x) if mode >= 4 else x


def caches(a, side, dtype):
    """For each element of the batch, [N, S, D]; and the length of the shared prefix in it."""
    given = getattr(a, side)
    members = [as_cache(a, it, dtype) for it in (given if isinstance(given, list) else [given])]
    if len(members) > 1:
        return [decoded(a, it, side)[0] for it in members], 0
    x, shared = members[0], 0
    if (prefix := getattr(a, f"{side}SharedPrefix")) is not None:
        prefix = as_cache(a, prefix, dtype)
        shared = a.actualSharedPrefixLen[0] if a.actualSharedPrefixLen else prefix.shape[2]
        x = torch.cat([prefix[:, :, :shared].expand(len(x), -1, -1, -1), x], 2)
    x = decoded(a, x, side)
    if side == "key" and a.keyRope is not None:
        x = torch.cat([x, unpaged(a, as_cache(a, a.keyRope, dtype))], -1)
    return list(x), shared


def span_of(lengths, padding, index, extent, shared=0):
    used = lengths[index if len(lengths) > 1 else 0] + shared if lengths else extent
    end = used if padding is None else extent - int(padding)
    return slice(end - used, end)


def factor(x):
    if x is None:
        return 1
    return x.int().view(torch.float32) if x.dtype == torch.int64 else x


def as_scores(x, batch, queries):
    if x.dim() == 2:
        x = x[:, None] if queries == 1 and len(x) == batch else x[None]
    return x[:, None] if x.dim() == 3 else x


def attend_all(a, q, query_lengths, key_lengths):
    (keys, shared), (values, _) = caches(a, "key", q.dtype), caches(a, "value", q.dtype)
    out = q.new_zeros(*q.shape[:3], values[0].shape[-1] if values else q.shape[-1])
    log_total = q.new_full((*q.shape[:3], 1), -math.inf)
    packed = "T" in a.inputLayout
    count = len(query_lengths) if packed else len(q)
    for index in range(count):
        b, c = 0 if packed else index, 0 if packed and a.blockTable is None else index
        rows = span_of(query_lengths, a.queryPaddingSize, index, q.shape[2])
        columns = span_of(key_lengths, a.kvPaddingSize, index, keys[c].shape[1], shared)
        where = rows, columns
        if packed:
            rows = spans(query_lengths)[index]
            columns = spans(key_lengths)[index] if a.blockTable is None else columns
            where = slice(length(rows)), slice(length(columns))

        bias, hidden, mode = 0, None, 1 if a.preTokens is None else a.sparseMode or 0
        if a.pseShift is not None:
            bias = part_for(a.pseShift, index, *where).to(q.dtype) * (a.scale if a.pseType else 1)
        if a.attenMask is not None:
            sizes = length(rows), length(columns)
            hidden = mode != 1 and hidden_by_pattern(mode, *sizes, a.preTokens, a.nextTokens)
            if mode < 2:
                mask = as_scores(a.attenMask, count, q.shape[2])
                hidden = part_for(mask, index, *where).bool() | hidden
        inputs = q[b, :, rows], keys[c][:, columns], values[c][:, columns]
        out[b, :, rows], maximum, total = attend(*inputs, a.scale, bias, hidden, a.learnableSink)
        log_total[b, :, rows] = maximum + total.log()
    return out, log_total


def reference(a, incremental):
    layout, out_layout = a.inputLayout.split("_")[0], a.inputLayout.split("_")[-1]
    # With integer inputs alone, the dtype of a scale tells how precise the reference is to be.
    model = next(it for it in (a.query, a.quantScale1, a.dequantScaleQuery) if is_float(it))
    q = a.query.to(wide(model).dtype) * factor(a.deqScale1)
    q = q if a.dequantScaleQuery is None else q * a.dequantScaleQuery[..., None]
    q = to_bnsd(q, layout, a.numHeads)
    if a.queryRope is not None:
        q = torch.cat([q, to_bnsd(wide(a.queryRope), layout, a.numHeads)], -1)
    lengths = a.actualSeqLengths, a.actualSeqLengthsKv
    out, log_total = attend_all(a, q, *(lengths[::-1] if incremental else lengths))

    out = out * factor(a.quantScale1) * factor(a.deqScale2)
    if a.quantScale2 is not None:
        shape = (-1, 1, out.shape[-1]) if a.quantScale2.numel() > 1 else ()
        out = out * a.quantScale2.reshape(shape)
        out = out + (0 if a.quantOffset2 is None else a.quantOffset2.reshape(shape))
        out = out.clamp(-128, 127)
        out = out if out.dtype == torch.float64 else out.round().to(torch.int8)
    elif out.dtype != torch.float64:
        out = out.to(a.query.dtype if is_float(a.query) else torch.float16)
    results = {"attentionOut": from_bnsd(out, out_layout)}
    if a.softmaxLseFlag:
        results["softmaxLseOut"] = from_bnsd(log_total, "TND" if "T" in layout else "BNSD")
    return results


def is_float(x):
    return x is not None and x.is_floating_point()


def close_or_rounded(found, native, truth):
    """The truth of a code is its value before rounding, so that a near tie may go either way."""
    if found.dtype == torch.int8:
        return (found - truth).abs() > 0.501
    return CLOSE(found, native, truth)


# ---- Samples ----

MODES = "antiquant", "keyAntiquant", "valueAntiquant", "queryQuant", "sparse"
DEFAULTS = {f"{it}Mode": 0 for it in MODES} | {
    "preTokens": FAR,
    "nextTokens": FAR,
    "innerPrecise": 0,
    "blockSize": 0,
    "pseType": 0,
    "softmaxLseFlag": False,
}


class Maker(Tensors):
    def scales(self, *shape, size=0.01):
        return self.g.tensor(shape, self.dtype, size / 2, size)

    def call(self, layout, batch, heads, queries, keys, width, codes=None, rope=0, **more):
        heads, key_heads = heads if isinstance(heads, tuple) else (heads, 0)
        width, value_width = width if isinstance(width, tuple) else (width, width)
        own = layout.split("_")[0]

        def cache(width, dtype=codes):
            stored = width // 8 if dtype == torch.int32 else width
            if "blockTable" not in more:
                return from_bnsd(
                    self.tensor(batch, key_heads or heads, keys, stored, dtype=dtype), own
                )
            pages = self.tensor(keys, key_heads or heads, more["blockSize"], stored, dtype=dtype)
            if page_layout == "NZ":
                return pages.unflatten(-1, (-1, 8)).transpose(2, 3).contiguous()
            return from_bnsd(pages, page_layout)

        page_layout = more.pop("pages", "BSH")
        sample = {
            "query": from_bnsd(self.tensor(batch, heads, queries, width), own),
            "key": [cache(width)],
            "value": [cache(value_width)],
            "numHeads": heads,
            "numKeyValueHeads": key_heads,
            "inputLayout": layout,
            "scale": width**-0.5,
        }
        if rope:
            sample["queryRope"] = from_bnsd(self.tensor(batch, heads, queries, rope), own)
            sample["keyRope"] = cache(rope, None)
        return sample | more

    def paged(self, size, lengths, pages="BSH"):
        """For a cache of 9 blocks. Entries beyond the lengths are out of range."""
        table = self.g.tensor((len(lengths), -(-max(lengths) // size) + 1), torch.int32, 0, 8)
        for row, used in zip(table, lengths, strict=True):
            row[-(-used // size) :] = -1
        return {
            "blockTable": table,
            "blockSize": size,
            "actualSeqLengthsKv": lengths,
            "pages": pages,
        }

    def decoding(self, mode, *shape, size=0.01):
        return {
            f"{side}Antiquant{name}": value
            for side in ("key", "value")
            for name, value in (
                ("Scale", self.scales(*shape, size=size)),
                ("Offset", self.tensor(*shape) if side == "key" else None),
                ("Mode", mode),
            )
        }

    def int8(self, queries, **more):
        sample = self.call("BNSD", 2, 2, queries, 30, 16, torch.int8, **more)
        return sample | {"query": self.tensor(2, 2, queries, 16, dtype=torch.int8)}


def plain_cases(m):
    """The second to fourth are llama.cpp's."""
    band = {"preTokens": 30, "nextTokens": 2}
    blind = causal_bias(40, 256, m.dtype, 100)
    blind[..., 5, :] = -math.inf
    return [
        m.call("BNSD", 2, 2, 1, 5, 8),
        m.call("BSND", 1, (9, 3), 1, 512, 64, pseShift=causal_bias(1, 512, m.dtype, 300)),
        m.call("BSND", 1, (9, 3), 40, 256, 64, pseShift=blind, preTokens=65535, innerPrecise=2),
        m.call("BSND", 2, (4, 1), 2, 131, 40, pseShift=m.tensor(1, 4, 2, 131)),
        m.call("BSH", 3, (5, 1), 1, 300, (19, 33), attenMask=m.mask(3, 310)),
        m.call("BNSD_BSND", 2, 2, 37, 100, 16, attenMask=m.mask(2, 40, 100), **band),
        m.call("BSH_NBSD", 2, 2, 5, 150, 8, **pattern(4, **band), softmaxLseFlag=True),
        m.call("NSD", 1, 2, 20, 900, 8, **pattern(3), softmaxLseFlag=True),
        m.call("BSND_BNSD", 3, 2, 20, 30, 8, actualSeqLengths=[20, 0, 7], actualSeqLengthsKv=[25]),
        m.call("BNSD", 1, 1, 3, 40, 576),
        m.call("BNSD", 0, 2, 1, 5, 8),
        m.call("BNSD", 2, 2, 0, 5, 8),
        m.call("BNSD", 2, 2, 1, 0, 8),
    ]


def arranged_cases(m):
    lengths = {"actualSeqLengths": [3, 18], "actualSeqLengthsKv": [40, 21]}
    paddings = {"queryPaddingSize": torch.tensor([2]), "kvPaddingSize": torch.tensor([7])}
    listed = {name: [m.tensor(1, 2, keys, 8) for keys in (9, 140, 0)] for name in ("key", "value")}
    ends = {"actualSeqLengths": [1, 1, 25], "softmaxLseFlag": True}
    return [
        m.call("BSH", 2, (4, 2), 1, 9, 32, **m.paged(16, [150, 3])),
        m.call("BNSD", 2, 2, 1, 9, 16, **m.paged(7, [20, 0], "NZ")),
        m.call(
            "BNSD", 2, 2, 1, 50, 8, actualSeqLengthsKv=[40, 21], kvPaddingSize=torch.tensor([7])
        ),
        m.call("BNSD", 3, 2, 1, 1, 8, pseShift=m.tensor(3, 2, 1, 140), **listed),
        m.call("BSND", 2, 2, 20, 50, 8, attenMask=m.mask(20, 50), **lengths, **paddings),
        m.call(
            "TND", 1, (2, 1), 25, 9, 16, **m.paged(32, [70, 5, 110], "BNSD"), **ends, **pattern(3)
        ),
        m.call("NTD_TND", 1, 2, 27, 60, (24, 16), actualSeqLengthsKv=[9, 20, 58], **ends),
    ]


def quantised_cases(m):
    def joint(*shape):
        return {"antiquantScale": m.scales(2, *shape), "antiquantOffset": m.tensor(2, *shape)}

    one = torch.ones(1)
    bits = (one / 5000).view(torch.int32).long()
    full = {"deqScale1": bits, "quantScale1": 127 * one, "deqScale2": one / 9000}
    by_channel = {"quantScale2": m.scales(2, 1, 8, size=900), "quantOffset2": m.tensor(2, 1, 8)}
    return [
        m.call("BSH", 2, (4, 2), 1, 140, 16, torch.int8, **joint(32)),
        m.call("BNSD", 2, 2, 1, 20, 8, **by_channel),
        m.int8(1, **full),
        m.int8(20, **full, quantScale2=50 * one),
        m.call("BNSD", 2, 1, 15, 30, 12, torch.int8, **joint(2, 30), antiquantMode=1),
    ]


def later_cases(m):
    """For the arguments that the versions of FusedInferAttentionScore add."""
    prefix = {f"{it}SharedPrefix": m.tensor(1, 2, 12, 8) for it in ("key", "value")}
    prefix |= {"actualSharedPrefixLen": [10], "actualSeqLengthsKv": [20, 4]}
    by_row = {"dequantScaleQuery": m.scales(2, 2, 3), "queryQuantMode": 3}
    return {
        "V2": [
            m.call("BNSD", 2, 2, 14, 20, 8, **prefix, **pattern(3)),
            m.call("BNSD", 2, 2, 1, 30, 32, torch.int32, **m.decoding(0, 1, size=0.2)),
            m.call("BSH", 2, (4, 2), 9, 30, 8, torch.int8, **m.decoding(2, 2)),
            m.call(
                "BSH", 2, 2, 1, 9, 8, torch.int8, **m.decoding(3, 2, 2, 24), **m.paged(8, [13, 9])
            ),
            m.call("BSH", 2, 2, 1, 9, 8, torch.int8, **m.decoding(4, 9, 8), **m.paged(8, [13, 30])),
            m.call(
                "BSH", 2, 2, 1, 9, 8, torch.int8, **m.decoding(5, 9, 2, 8), **m.paged(8, [13, 30])
            ),
        ],
        "V3": [
            m.call("BSND", 2, (16, 1), 1, 9, 32, rope=8, **m.paged(16, [100, 33])),
            m.call("BNSD", 1, 2, 2, 40, 3, rope=8),
        ],
        "V4": [
            m.call("BNSD", 1, 2, 1, 300, 8, learnableSink=4 * m.tensor(2), softmaxLseFlag=True),
            m.int8(3, **by_row, **m.decoding(0, 1)),
        ],
        "V5": [m.call("BNSD", 1, 2, 3, 9, 8, pseShift=m.tensor(1, 2, 3, 9), pseType=1)],
    }


def adapted(name, case):
    """The case as that operator takes it, or None."""
    case = dict(case)
    if "Prompt" in name:
        if len(case["key"]) > 1:
            return None
        case["key"], case["value"] = case["key"][0], case["value"][0]
    if "Incre" in name:
        layout = case["inputLayout"].split("_")[0]
        if "T" in layout or case["query"].shape[layout.index("S")] != 1:
            return None
        if "actualSeqLengthsKv" in case:
            case["actualSeqLengths"] = case.pop("actualSeqLengthsKv")
    fits = set(case) <= parameter_names(name)
    return complete(name, DEFAULTS, case) if fits else None


def samples_of(name):
    def samples(g, dtype):
        m = Maker(g, dtype)
        cases = plain_cases(m)
        if name.endswith("ScoreV2"):
            cases += later_cases(m)["V2"]
        elif "Fused" in name and name[-1].isdigit():
            cases = cases[:1] + later_cases(m)[name[-2:]]
        else:
            cases = cases[: 1 if "Fused" in name else 6] + arranged_cases(m) + quantised_cases(m)
        yield from thinned([it for case in cases if (it := adapted(name, case))], dtype)

    return samples


def refusals_of(name):
    some, table = torch.zeros(3, 3), torch.zeros(2, 1, dtype=torch.int32)
    lengths = "actualSeqLengths" if "Incre" in name else "actualSeqLengthsKv"
    refusals = [
        Refusal("inputLayout", {"inputLayout": "SBH"}),
        Refusal("does not have 3 heads", {"numHeads": 3}),
        Refusal("does not have 1 heads", {"numKeyValueHeads": 1}),
        Refusal("sparseMode is 5", {"sparseMode": 5}),
        Refusal("compressed mask", {"attenMask": some.bool(), "sparseMode": 2}),
        Refusal("but the scores are", {"attenMask": some.bool()}),
        Refusal(r"\[1\] is 6, but must be from 0 to 5", {lengths: [1, 6]}),
        Refusal("deqScale1 is given", {"deqScale1": some}),
        Refusal("must be int8", {"quantScale2": torch.ones(1)}),
        Refusal("not quantised", {"antiquantScale": torch.ones(2)}),
        Refusal("blockSize is 4", {"blockTable": table, "blockSize": 4, lengths: [1]}),
        Refusal("key lengths is null", {"blockTable": table, "blockSize": 5}, NULLPTR),
        Refusal("needs the sequences' lengths", {"kvPaddingSize": torch.tensor([0])}),
        Refusal("softmaxLseOut is null", {"softmaxLseFlag": True}, NULLPTR),
        Refusal("keyRopeAntiquantScale is not implemented", {"keyRopeAntiquantScale": some}),
        Refusal("qStartIdx .* not implemented", {"qStartIdx": [1]}),
    ]
    if "Incre" in name:
        refusals.append(Refusal("one position", {"query": torch.zeros(2, 2, 3, 8)}))
    return applicable(name, refusals)


for name in OPERATORS:
    if name.startswith(("aclnnFusedInferAttention", "aclnnPromptFlash", "aclnnIncreFlash")):
        entry(
            name,
            by_name(name, lambda a, name=name: reference(a, "Incre" in name)),
            samples_of(name),
            FLOATS,
            accuracy=close_or_rounded,
            refusals=refusals_of(name),
        )
