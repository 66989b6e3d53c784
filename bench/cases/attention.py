"""Attention and rotary embedding. A shape is batch, heads, key heads, queries, keys, head size."""

import math
from typing import Any

import torch

from bench.registry import Setup, Shape, Work, benchmark, random
from tests.harness.library import OPERATORS

LONG: Shape = (1, 8, 8, 1024, 1024, 64)
SHORT: tuple[Shape, ...] = (
    (32, 12, 12, 16, 16, 64),
    (8, 12, 12, 64, 64, 64),
    (2, 8, 8, 250, 250, 80),
)
DECODING: tuple[Shape, ...] = (
    (1, 9, 3, 1, 256, 64),
    (1, 9, 3, 1, 2048, 64),
    (4, 32, 8, 1, 1024, 128),
)
PROMPT: Shape = (1, 9, 3, 512, 512, 64)
FAR = 2147483647
flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
flash_backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward


def inputs(shape: Shape, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    batch, heads, key_heads, queries, keys, width = shape
    key, value = (random((batch, key_heads, keys, width), dtype, -1, 1) for _ in range(2))
    return random((batch, heads, queries, width), dtype, -1, 1), key, value


def training_arguments(shape: Shape, causal: bool) -> dict[str, Any]:
    return dict.fromkeys(("pse", "dropMask", "paddingMask", "prefix", "softmaxIn")) | {
        "attenMask": torch.ones(2048, 2048, dtype=torch.bool).triu(1) if causal else None,
        "scale": shape[-1] ** -0.5,
        "keepProb": 1,
        "preTokens": FAR,
        "nextTokens": 0 if causal else FAR,
        "headNum": shape[1],
        "inputLayout": "BNSD",
        "innerPrecise": 0,
        "sparseMode": 2 if causal else 0,
    }


def forward(causal: bool) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        q, k, v = inputs(shape, dtype)
        statistic = torch.empty(*q.shape[:3], 8)
        arguments = training_arguments(shape, causal) | {"query": q, "key": k, "value": v}
        arguments |= {"softmaxMaxOut": statistic, "softmaxSumOut": statistic}
        arguments |= {"softmaxOut": q.new_empty(0), "attentionOut": torch.empty_like(q)}
        flops = (2 if causal else 4) * q.numel() * k.shape[2]
        return Work(
            "aclnnFlashAttentionScore", arguments, lambda: flash(q, k, v, 0.0, causal), flops=flops
        )

    return setup


def backward(causal: bool) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        q, k, v = inputs(shape, dtype)
        out, log_total = flash(q, k, v, 0.0, causal)
        dy = torch.empty_like(out).copy_(random(q.shape, dtype))
        maximum = log_total[..., None].repeat(1, 1, 1, 8)
        arguments = training_arguments(shape, causal) | {"query": q, "key": k, "value": v, "dy": dy}
        arguments |= {"softmaxMax": maximum, "softmaxSum": torch.ones_like(maximum)}
        arguments |= {
            "attentionIn": out,
            "dqOut": q,
            "dkOut": k,
            "dvOut": v,
            "dpseOut": q.new_empty(0),
        }
        return Work(
            "aclnnFlashAttentionScoreGrad",
            arguments,
            lambda: flash_backward(dy, q, k, v, out, log_total, 0.0, causal),
        )

    return setup


benchmark("attention", shapes=(LONG,), dtypes=(torch.float32,), everywhere=1.1)(forward(False))
benchmark("attention", shapes=(LONG,), dtypes=(torch.float16, torch.bfloat16), everywhere=1.25)(
    forward(False)
)
benchmark("attention_short", shapes=SHORT)(forward(False))
benchmark("attention_causal", shapes=(LONG, SHORT[1]))(forward(True))
benchmark("attention_backward", shapes=(LONG, *SHORT))(backward(False))
benchmark("attention_backward_causal", shapes=(LONG, SHORT[1]))(backward(True))


@benchmark("attention_cached", shapes=(*DECODING, PROMPT), dtypes=(torch.float16,))
def cached(shape: Shape, dtype: torch.dtype) -> Work:
    """As llama.cpp calls it: heads side by side in the cache, and a causal mask as the bias."""
    q, k, v = inputs(shape, dtype)
    _, heads, key_heads, queries, keys, width = shape
    hidden = torch.ones(queries, keys, dtype=torch.bool).triu(max(keys - queries - 20, 0) + 1)
    bias = torch.zeros(1, 1, queries, keys, dtype=dtype).masked_fill(hidden, -math.inf)
    query, key, value = (it.transpose(1, 2).contiguous() for it in (q, k, v))
    parameters = OPERATORS["aclnnFusedInferAttentionScoreV2"].parameters
    arguments: dict[str, Any] = {it.name: None if it.optional else 0 for it in parameters}
    arguments |= {"query": query, "key": [key], "value": [value], "pseShift": bias}
    arguments |= {"numHeads": heads, "numKeyValueHeads": key_heads, "scale": width**-0.5}
    arguments |= {"inputLayout": "BSND", "attentionOut": torch.empty_like(query)}
    return Work(
        "aclnnFusedInferAttentionScoreV2", arguments, lambda: flash(q, k, v, attn_mask=bias)
    )


def rotary(mode: int) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x = random(shape, dtype)
        cos, sin = (random((1, shape[1], 1, shape[3]), dtype, -1, 1) for _ in range(2))
        out = torch.empty_like(x)
        pairs = [torch.unflatten(it, -1, (-1, 2) if mode else (2, -1)) for it in (x, sin, out)]
        (a, b), (sin_a, sin_b), (out_a, out_b) = (it.unbind(-1 if mode else -2) for it in pairs)

        def theirs() -> None:
            torch.mul(x, cos, out=out)
            out_a.addcmul_(b, sin_a, value=-1)
            out_b.addcmul_(a, sin_b)

        arguments = {"x": x, "cos": cos, "sin": sin, "mode": mode, "yOut": out}
        return Work("aclnnRotaryPositionEmbedding", arguments, theirs)

    return setup


for mode, name in enumerate(("half", "interleave")):
    benchmark(f"rotary_{name}", shapes=((1, 1, 9, 64), (1, 512, 32, 128)))(rotary(mode))
