import itertools

import torch

from tests.harness import ALL_FLOATS, CLOSE, EXACT, FLOATS, Out, Refusal, entry
from tests.harness.dtypes import as_computed
from tests.harness.library import NULLPTR

from .row_samples import (
    ROW_SHAPES,
    output_gradient,
    parameter_dtype,
    special_rows,
    with_sum_dtype,
)


def layer_norm(x, row_shape, weight, bias, eps):
    wide_x, weight, bias = map(as_computed, (x, weight, bias))
    y, mean, rstd = torch.native_layer_norm(wide_x, row_shape, weight, bias, eps)
    # Where a row holds an infinity, PyTorch's mean is that or NaN, depending on its position.
    plain_mean = wide_x.mean(tuple(range(-len(row_shape), 0)), keepdim=True)
    return y.to(x.dtype), torch.where(plain_mean.isinf(), plain_mean, mean), rstd


def layer_sample(g, x, row_shape, optional=True):
    weight, bias = (
        None
        if optional and g.rng.random() < 0.25
        else g.tensor(row_shape, parameter_dtype(g, x.dtype))
        for _ in range(2)
    )
    eps = g.rng.choice([1e-5, 0.25])
    return {"input": x, "normalizedShape": [*row_shape], "weight": weight, "bias": bias, "eps": eps}


def layer_samples(g, dtype):
    for i, (leading, row_shape) in enumerate(ROW_SHAPES):
        x = g.tensor(leading + row_shape, dtype) + g.rng.choice([0, 20])
        statistics = {name: Out(parameter_dtype(g, dtype)) for name in ("meanOut", "rstdOut")}
        yield layer_sample(g, x, row_shape, optional=i > 0) | statistics
    dropped = {"meanOut": Out(shape=(2, 3)), "rstdOut": Out(shape=(2, 3))}
    yield layer_sample(g, g.tensor((2, 3, 7), dtype), (7,)) | dropped
    for length in 21, 53:
        yield layer_sample(g, special_rows(g, dtype, length), (length,))


def samples_without_statistics(g, dtype):
    yield from layer_samples(g, dtype)
    for absent in {"meanOut": None}, {"rstdOut": None}, {"meanOut": None, "rstdOut": None}:
        yield layer_sample(g, g.tensor((5, 37), dtype), (37,)) | absent


LAYER_REFUSALS = [
    Refusal("normalizedShape is empty", {"normalizedShape": []}),
    Refusal(r"normalizedShape is \[3\], but input is \[3, 5\]", {"normalizedShape": [3]}),
    Refusal(r"normalizedShape is \[1, 3, 5\], but input", {"normalizedShape": [1, 3, 5]}),
    Refusal(r"weight is \[1, 5\], but must be \[5\]", {"weight": torch.ones(1, 5)}),
    Refusal("bias is float16, but must be float32", {"bias": torch.ones(5).half()}),
]
FORWARD_REFUSALS = [
    *LAYER_REFUSALS,
    Refusal("out is float16, but input is float32", {"out": Out(torch.float16, (3, 5))}),
    Refusal(r"meanOut is \[1, 3\], but input has \[3\]", {"meanOut": Out(torch.float32, (1, 3))}),
]

entry(
    "aclnnLayerNorm", layer_norm, samples_without_statistics, ALL_FLOATS, refusals=FORWARD_REFUSALS
)
entry("aclnnFastLayerNorm", layer_norm, layer_samples, ALL_FLOATS, refusals=FORWARD_REFUSALS)


# ---- After an addition ----


def add_layer_norm(x1, x2, gamma, beta, bias, epsilon, additional_output):
    # The sum is defined in float32, whatever the precision of this reference.
    total = x1.float() + x2.float()
    total = total if bias is None else total + bias.float()
    total = total.to(epsilon.sum_dtype).to(torch.promote_types(x1.dtype, x2.dtype))
    results = layer_norm(total, gamma.shape, gamma, beta, epsilon)
    return *results, total if additional_output else None


def add_sample(g, x1, row_shape, **changes):
    gamma, beta, bias = (g.tensor(row_shape, parameter_dtype(g, x1.dtype)) for _ in range(3))
    sample = {"x1": x1, "x2": g.tensor(x1.shape, x1.dtype), "gamma": gamma, "beta": beta}
    sample |= {"bias": g.rng.choice([bias, None]), "epsilon": 1e-5, "additionalOutput": True}
    return sample | changes


def add_samples(g, dtype):
    unasked = {"additionalOutput": False, "xOut": Out(dtype, ())}
    for i, (leading, row_shape) in enumerate(ROW_SHAPES):
        x1 = g.tensor(leading + row_shape, dtype) + g.rng.choice([0, 20])
        yield add_sample(g, x1, row_shape, **(unasked if i > 0 and g.rng.random() < 0.4 else {}))
    for other in FLOATS:
        if other != dtype:
            mixed = {"x2": g.tensor((5, 37), other), "xOut": Out(torch.float32)}
            yield add_sample(g, g.tensor((5, 37), dtype), (37,), **mixed)
    yield add_sample(g, special_rows(g, dtype, 21), (21,))


entry(
    "aclnnAddLayerNorm",
    add_layer_norm,
    with_sum_dtype(add_samples),
    FLOATS,
    accuracy=(CLOSE, CLOSE, CLOSE, EXACT),
    refusals=[
        Refusal(r"x2 is \[5\], but x1 is \[3, 5\]", {"x2": torch.ones(5)}),
        Refusal(r"gamma is \[4\], but x1 ends in \[5\]", {"gamma": torch.ones(4)}),
        Refusal(r"beta is \[1, 5\], but gamma is \[5\]", {"beta": torch.ones(1, 5)}),
        Refusal(r"bias is \[3, 5\], but gamma is \[5\]", {"bias": torch.ones(3, 5)}),
        Refusal("meanOut is float16, but must be float32", {"meanOut": Out(torch.float16, (3, 1))}),
        Refusal(
            "yOut is float16, but must be float32",
            {"x1": torch.ones(3, 5).half(), "yOut": Out(torch.float16, (3, 5))},
        ),
    ],
)


# ---- Gradients ----


def layer_norm_backward(dy, x, row_shape, mean, rstd, weight, _bias, mask):
    dtype = x.dtype
    dy, x, mean, rstd, weight = map(as_computed, (dy, x, mean, rstd, weight))
    ones = torch.ones(row_shape, dtype=x.dtype)
    dx, dweight, dbias = torch.ops.aten.native_layer_norm_backward(
        dy, x, row_shape, mean, rstd, ones if weight is None else weight, ones, [True] * 3
    )
    gradients = dx.to(dtype), dweight, dbias
    return [it if wanted else None for it, wanted in zip(gradients, mask, strict=True)]


def backward_sample(g, forward, mask):
    x = forward["input"]
    names = "input", "normalizedShape", "weight", "bias"
    _, mean, rstd = layer_norm(*(forward[name] for name in names), forward["eps"])
    sample = {name: forward[name] for name in names}
    sample |= {"gradOutput": output_gradient(g, x), "outputMask": list(mask)}
    sample |= {"mean": mean.to(parameter_dtype(g, x.dtype))}
    sample |= {"rstd": rstd.to(parameter_dtype(g, x.dtype))}
    shapes = x.shape, forward["normalizedShape"], forward["normalizedShape"]
    dtypes = x.dtype, parameter_dtype(g, x.dtype), parameter_dtype(g, x.dtype)
    for i, name in enumerate(("gradInput", "gradWeight", "gradBias")):
        given = mask[i] or g.rng.random() < 0.5
        sample[name] = Out(dtypes[i], tuple(shapes[i])) if given else None
    return sample


def backward_samples(g, dtype):
    for mask in itertools.product((True, False), repeat=3):
        yield backward_sample(
            g, layer_sample(g, g.tensor((3, 5), dtype), (5,), not all(mask)), mask
        )
    for forward in layer_samples(g, dtype):
        yield backward_sample(g, forward, (True,) * 3)
    long_rows = layer_sample(g, g.tensor((3, 8200), dtype), (8200,))
    yield backward_sample(g, long_rows, (False, False, True))


entry(
    "aclnnLayerNormBackward",
    layer_norm_backward,
    backward_samples,
    ALL_FLOATS,
    refusals=[
        *LAYER_REFUSALS,
        Refusal("outputMask has 2 entries, but must have 3", {"outputMask": [True, True]}),
        Refusal(r"gradOutput is \[5\], but input is \[3, 5\]", {"gradOutput": torch.ones(5)}),
        Refusal(r"rstd is \[5\], but input has \[3\] rows", {"rstd": torch.ones(5)}),
        *(
            Refusal(f"{it} is null", {it: None}, NULLPTR)
            for it in ("gradInput", "gradWeight", "gradBias")
        ),
    ],
)
