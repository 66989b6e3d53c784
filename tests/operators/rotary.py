"""Rotary position embeddings, and the splitting of a projection into heads."""

import torch

from tests.harness import ALL_FLOATS, FLOATS, Out, Refusal, entry

from .attention_reference import wide

MODES = "half", "interleave", "quarter"
# The shapes of x and of the angles.
SHAPES = (
    ((2, 3, 2, 8), (1, 3, 1, 8)),
    ((12,), (12,)),
    ((3, 2, 76), (2, 76)),
    ((2, 0, 8), (8,)),
    ((5, 4), (5, 1)),
    ((70, 5, 128), (70, 1, 128)),
)


def rotate(x, mode):
    if mode == 1:
        return torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    if mode == 2:
        a, b, c, d = x.chunk(4, -1)
        return torch.cat([-b, a, -d, c], -1)
    a, b = x.chunk(2, -1)
    return torch.cat([-b, a], -1)


def rotary(x, cos, sin, mode, matrix=None):
    y = wide(torch.cat([x[..., ::2], x[..., 1::2]], -1) if mode == 3 else x)
    turned = rotate(y, mode) if matrix is None else y @ wide(matrix)
    return (y * wide(cos) + turned * wide(sin)).to(x.dtype)


def rotary_gradients(dy, cos, sin, x, mode):
    leaves = [wide(it).clone().requires_grad_() for it in (dy if x is None else x, cos, sin)]
    gradients = [
        it.to(dy.dtype) for it in torch.autograd.grad(rotary(*leaves, mode), leaves, wide(dy))
    ]
    return gradients if x is not None else (gradients[0], None, None)


def samples(g, dtype, shapes=SHAPES):
    for shape, angles in shapes:
        for mode in range(4):
            tensors = {it: g.tensor(angles, dtype, -1, 1) for it in ("cos", "sin")}
            yield {"x": g.tensor(shape, dtype), "mode": mode, **tensors}


def special_samples(g, dtype):
    yield from samples(g, dtype)
    values = g.specials(dtype)
    x = torch.cartesian_prod(values, values)
    angles = torch.full((2,), 0.5, dtype=dtype)
    yield {"x": x, "cos": angles, "sin": angles, "mode": 1}


def matrix_samples(g, dtype):
    for index, sample in enumerate(samples(g, dtype, SHAPES[:3])):
        width = sample["x"].shape[-1]
        yield sample | {"rotate": g.tensor((width, width), dtype, -0.3, 0.3) if index % 3 else None}


def gradient_samples(g, dtype):
    for index, sample in enumerate(samples(g, dtype, SHAPES[:5])):
        sample["dy"] = g.tensor(sample["x"].shape, dtype)
        unwritten = Out(dtype, tuple(sample["cos"].shape))
        yield sample | (
            {"x": None, "dcosOut": unwritten, "dsinOut": unwritten} if index % 3 == 1 else {}
        )


REFUSALS = [
    Refusal("mode is 4", {"mode": 4}),
    Refusal("cos is float16", {"cos": Out(torch.float16, (1, 3, 1, 8))}),
    Refusal("does not broadcast", dict.fromkeys(("cos", "sin"), torch.ones(4, 8))),
    Refusal("multiple of 2", dict.fromkeys(("x", "dy", "cos", "sin"), torch.ones(3))),
]
entry("aclnnRotaryPositionEmbedding", rotary, special_samples, FLOATS, refusals=REFUSALS)
entry("aclnnRotaryPositionEmbeddingV2", rotary, matrix_samples, FLOATS, refusals=REFUSALS)
entry(
    "aclnnRotaryPositionEmbeddingGrad",
    rotary_gradients,
    gradient_samples,
    FLOATS,
    refusals=REFUSALS,
)


def rotate_both(query, key, cos, sin, layout, mode="half"):
    def turned(x):
        if layout != 1 or x.dim() == 4:
            return rotary(x, cos, sin, MODES.index(mode))
        heads = x.unflatten(-1, (-1, cos.shape[-1]))
        return rotary(heads, cos[:, :, None], sin[:, :, None], MODES.index(mode)).flatten(-2)

    return turned(query), turned(key)


def in_place_samples(g, dtype):
    cases = [
        (1, (2, 3, 4, 8), (2, 3, 2, 8), (2, 3, 1, 8)),
        (1, (2, 3, 48), (2, 3, 12), (1, 3, 12)),
        (2, (3, 2, 4, 64), (3, 2, 1, 64), (3, 1, 1, 64)),
        (3, (2, 4, 3, 20), (2, 2, 3, 20), (2, 1, 3, 20)),
        (4, (9, 4, 128), (9, 2, 128), (9, 1, 128)),
    ]
    for index, (layout, query, key, angles) in enumerate(cases):
        shapes = {"queryRef": query, "keyRef": key, "cos": angles, "sin": angles}
        tensors = {name: g.tensor(shape, dtype, -1, 1) for name, shape in shapes.items()}
        yield tensors | {"layout": layout, "rotaryMode": MODES[index % 3]}


BAD_LAYOUTS = [Refusal("layout is 5", {"layout": 5}), Refusal("must have rank 3", {"layout": 4})]
entry("aclnnApplyRotaryPosEmb", rotate_both, in_place_samples, FLOATS, refusals=BAD_LAYOUTS)
entry(
    "aclnnApplyRotaryPosEmbV2",
    rotate_both,
    in_place_samples,
    FLOATS,
    refusals=[*BAD_LAYOUTS, Refusal("rotaryMode", {"rotaryMode": "third"})],
)


def projection_samples(g, dtype):
    for batch, tokens, heads, width in (2, 3, 2, 4), (1, 1, 1, 1), (3, 33, 5, 17):
        size = 3 * heads * width
        tensors = {
            "qkv": g.tensor((batch, tokens, size), dtype),
            "qkvBias": g.tensor((size,), dtype),
        }
        yield tensors | {"numHeads": heads}


entry(
    "aclnnTransformBiasRescaleQkv",
    lambda qkv, bias, heads: [
        it.to(qkv.dtype) for it in torch._transform_bias_rescale_qkv(wide(qkv), wide(bias), heads)
    ],
    projection_samples,
    ALL_FLOATS,
    refusals=[Refusal("does not have 15 heads", {"numHeads": 5})],
)
