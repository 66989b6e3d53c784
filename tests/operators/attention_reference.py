"""Attention with whole score matrices, one sequence at a time."""

import math
from types import SimpleNamespace

import torch

from tests.harness.library import OPERATORS


class Arguments(SimpleNamespace):
    """By name. What a version of an operator lacks is None."""

    def __getattr__(self, name):
        return None


def by_name(name, reference):
    """Adapts a reference that takes Arguments and returns a dict."""
    parameters = OPERATORS[name].parameters

    def positional(*values):
        inputs = [it.name for it in parameters if it.is_input]
        results = reference(Arguments(**dict(zip(inputs, values, strict=True))))
        return [results.get(it.name) for it in parameters if it.is_output]

    return positional


def wide(x):
    return x if x.dtype == torch.float64 else x.float()


def to_bnsd(x, layout, heads):
    if "H" in layout:
        x, layout = x.unflatten(-1, (heads, x.shape[-1] // heads)), layout.replace("H", "ND")
    if "B" not in layout:
        x, layout = x[None], "B" + layout.replace("T", "S")
    return x.permute([layout.index(it) for it in "BNSD"])


def from_bnsd(x, layout):
    letters = layout.replace("H", "ND").replace("T", "S")
    x = x if "B" in letters else x[0]
    x = x.permute(["BNSD"[-len(letters) :].index(it) for it in letters])
    return (x.flatten(-2) if "H" in layout else x).contiguous()


def spans(ends):
    """Of packed sequences. Zeros at the end stand for empty ones."""
    ends = [max(ends[: i + 1]) for i in range(len(ends))]
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def length(span):
    return span.stop - span.start


def hidden_by_pattern(mode, queries, keys, before, after, prefix=0):
    i, j = torch.arange(queries)[:, None], torch.arange(keys)
    distance = j - i - (0 if mode in (0, 2) else keys - queries)
    if mode in (0, 4):
        return (distance < -before) | (distance > after)
    return (distance > 0) & (j >= prefix)


def part_for(x, batch, queries, keys):
    """Of a bias or a mask of rank 4."""
    x = x[batch if x.shape[0] > 1 else 0]
    x = x[:, queries] if x.shape[1] > 1 else x
    return x[..., keys] if x.shape[2] > 1 else x


def attend(q, k, v, scale, bias=0, hidden=None, sink=None, kept=1):
    """For one sequence, [N, S, D]. Returns the output, and each row's maximum and total."""
    k, v = (it.repeat_interleave(q.shape[0] // k.shape[0], 0) for it in (k, v))
    scores = q @ k.mT * scale + bias
    if hidden is not None:
        scores = scores.masked_fill(hidden, -math.inf)
    extra = torch.full((q.shape[0],), -math.inf) if sink is None else sink
    scores = torch.cat([scores, extra.to(q.dtype)[:, None, None].expand(*q.shape[:2], 1)], -1)
    maximum = scores.detach().amax(-1, keepdim=True)
    weights = (scores - maximum.nan_to_num(neginf=0)).exp()
    total = weights.sum(-1, keepdim=True)
    return (weights[..., :-1] / total.where(total != 0, 1) * kept) @ v, maximum, total
