import math

import torch

from tests.harness import ALL_FLOATS, CLOSE, EXACT, HALVES, Out, Refusal, entry
from tests.harness.dtypes import as_computed
from tests.harness.layouts import FILLER

aten = torch.ops.aten
POOLED = (*ALL_FLOATS, torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)

# The shape, kernelSize, stride, padding, dilation and ceilMode.
WINDOWS = {
    2: [
        ((2, 3, 7, 8), [3, 2], [2, 1], [1, 0], [1, 2], False),
        ((5, 6, 5), [2], [], [0], [1], True),
        ((0, 2, 4, 4), [2, 2], [2, 2], [1, 1], [1, 1], False),
        ((1, 40, 9, 11), [3, 4], [3, 2], [1, 2], [2, 1], True),
        ((2, 2, 5, 6), [1, 1], [2, 3], [0, 0], [1, 1], True),
        ((2, 9, 7, 7), [7, 7], [1, 1], [0, 0], [1, 1], False),
        ((1, 3, 1, 4001), [1, 5], [1, 7], [0, 2], [1, 3], False),
        ((2, 16, 41, 37), [3, 3], [2, 2], [1, 1], [1, 1], False),
    ],
    3: [
        ((2, 3, 5, 7, 6), [2, 3, 2], [1, 2, 2], [1, 1, 0], [2, 1, 1], False),
        ((2, 4, 5, 3), [2], [], [0], [1], True),
        ((1, 19, 12, 13, 14), [3, 3, 3], [2, 1, 3], [1, 0, 1], [1, 2, 1], True),
    ],
}
# The shape and outputSize.
DIVISIONS = {
    2: [
        ((2, 3, 7, 8), [3, 5]),
        ((4, 3, 2), [7, 5]),
        ((0, 2, 4, 4), [2, 2]),
        ((3, 37, 7, 7), [1, 1]),
        ((1, 18, 50, 45), [7, 44]),
    ],
    3: [((2, 3, 5, 7, 4), [2, 3, 6]), ((2, 3, 4, 5), [1, 1, 1]), ((1, 9, 14, 15, 16), [5, 15, 3])],
}


def in_float32(function):
    """Halves are rounded once, where PyTorch's kernels may round each partial sum, or lack them."""

    def reference(first, *others):
        if first.dtype not in HALVES:
            return function(first, *others)
        results = function(*map(as_computed, (first, *others)))
        if torch.is_tensor(results):
            return results.to(first.dtype)
        return [it if it is None else it.to(first.dtype) for it in results]

    return reference


def with_specials(g, x):
    specials = g.specials(x.dtype)
    picks = torch.randint(len(specials), x.shape, generator=g.torch)
    return torch.where(g.tensor(x.shape, torch.bool), specials[picks], x)


def images(g, dtype, cases):
    """Each case with a tensor for its shape, and then the first with special values."""
    for shape, *options in cases:
        yield g.tensor(shape, dtype), *options
    shape, *options = cases[0]
    yield with_specials(g, g.tensor(shape, dtype)), *options


def gradient_samples(forward_samples, pool):
    def samples(g, dtype):
        for sample in forward_samples(g, dtype):
            results = pool(*sample.values())
            out, *indices = results if isinstance(results, tuple) else (results,)
            found = {"indices": indices[0]} if indices else {}
            yield sample | found | {"gradOutput": g.tensor(out.shape, dtype)}

    return samples


def window_refusals(dims, padding="padding"):
    return [
        Refusal("kernelSize has 4 entries", {"kernelSize": [2] * 4}),
        Refusal(r"stride is \[0\], but its entries must be 1 to", {"stride": [0]}),
        Refusal(rf"{padding} is \[-1\]", {padding: [-1]}),
        Refusal(f"{padding} has 3, which is more than half", {padding: [3]}),
        Refusal("self has an extent of .* but a window spans", {"kernelSize": [20]}),
        Refusal("must not be empty", {"self": torch.ones((2, 3) + (0,) * dims)}),
    ]


# ---- Averages


def summable(x):
    """Sums of the largest values would overflow, in some orders or in all."""
    if x.is_floating_point():
        return torch.where(x.abs() == torch.finfo(x.dtype).max, 1, x)
    return x >> 8 if x.dtype == torch.int64 else x


def average_samples(dims):
    def samples(g, dtype):
        for i, (x, size, stride, padding, _, ceil) in enumerate(images(g, dtype, WINDOWS[dims])):
            yield {
                "self": summable(x),
                "kernelSize": size,
                "stride": stride,
                "padding": padding,
                "ceilMode": ceil,
                "countIncludePad": i % 2 == 1 or i == 2,
                "divisorOverride": {4: -3, 6: 7}.get(i, 0),
            } | ({"cubeMathType": i % 4} if dims == 2 else {})

    return samples


def average(dims):
    def reference(x, size, stride, padding, ceil, padded, divisor, *_):
        wide = x if x.is_floating_point() else x.long()
        pool = getattr(aten, f"avg_pool{dims}d")
        return pool(wide, size, stride, padding, ceil, padded, divisor or None).to(x.dtype)

    return in_float32(reference)


def average_backward(dims):
    def reference(dy, x, size, stride, padding, ceil, padded, divisor, *_):
        pool = getattr(aten, f"avg_pool{dims}d_backward")
        return pool(dy, x, size, stride, padding, ceil, padded, divisor or None)

    return in_float32(reference)


def adaptive_samples(dims):
    def samples(g, dtype):
        for x, size in images(g, dtype, DIVISIONS[dims]):
            yield {"self": x, "outputSize": size}

    return samples


def adaptive_average_samples(dims):
    def samples(g, dtype):
        for shape, size in DIVISIONS[dims]:
            yield {"self": g.tensor(shape, dtype), "outputSize": size}

    return samples


ADAPTIVE_REFUSALS = [
    Refusal("outputSize has 1 entries", {"outputSize": [2]}),
    Refusal(r"self is \[4\], but must have rank", {"self": torch.ones(4)}),
]

for dims in 2, 3:
    entry(
        f"aclnnAvgPool{dims}d",
        average(dims),
        average_samples(dims),
        POOLED,
        refusals=window_refusals(dims),
    )
    entry(
        f"aclnnAvgPool{dims}dBackward",
        average_backward(dims),
        gradient_samples(average_samples(dims), average(dims)),
        ALL_FLOATS,
        refusals=[Refusal("gradOutput is .* but must be", {"stride": [5]})],
    )
    adaptive_average = in_float32(getattr(aten, f"_adaptive_avg_pool{dims}d"))
    entry(
        f"aclnnAdaptiveAvgPool{dims}d",
        adaptive_average,
        adaptive_average_samples(dims),
        ALL_FLOATS,
        refusals=ADAPTIVE_REFUSALS,
    )
    entry(
        f"aclnnAdaptiveAvgPool{dims}dBackward",
        in_float32(getattr(aten, f"_adaptive_avg_pool{dims}d_backward")),
        gradient_samples(adaptive_average_samples(dims), adaptive_average),
        ALL_FLOATS,
        refusals=[Refusal("gradOutput is", {"gradOutput": torch.ones((2,) * (dims + 2))})],
    )


# ---- Maxima


def maximum_samples(dims):
    def samples(g, dtype):
        for x, *options in images(g, dtype, WINDOWS[dims]):
            names = "kernelSize", "stride", "padding", "dilation", "ceilMode"
            yield {"self": x, **dict(zip(names, options, strict=True))}

    return samples


def with_narrow_indices(forward_samples):
    def samples(g, dtype):
        for i, sample in enumerate(forward_samples(g, dtype)):
            if i % 2 == 0:
                given = sample.get("indices")
                sample["indices"] = Out(torch.int32) if given is None else given.int()
            yield sample

    return samples


def ranked(pool, dims):
    """For the kernels that PyTorch has only for floats: integers are pooled by their ranks."""

    def reference(x, size):
        if x.is_floating_point():
            return pool(x, size)
        _, indices = pool(x.unique(return_inverse=True)[1].double(), size)
        return x.flatten(-dims).gather(-1, indices.flatten(-dims)).view(indices.shape), indices

    return reference


def maximum_backward(dims):
    pool = getattr(aten, f"max_pool{dims}d_with_indices_backward")
    return in_float32(lambda dy, x, indices, *options: pool(dy, x, *options, indices.long()))


def adaptive_maximum_backward(dims):
    pool = getattr(aten, f"adaptive_max_pool{dims}d_backward")
    return in_float32(lambda dy, x, indices: pool(dy, x, indices.long()))


def unpool_samples(dims):
    def samples(g, dtype):
        for shape, size in DIVISIONS[dims]:
            planes, pooled = shape[:-dims], min(math.prod(size), math.prod(shape[-dims:]))
            order = g.tensor((*planes, math.prod(shape[-dims:])), torch.float64).argsort()
            indices = order[..., :pooled].reshape(*planes, *[1] * (dims - 1), pooled)
            yield {
                "self": with_specials(g, g.tensor(indices.shape, dtype)),
                "indices": indices,
                "outputSize": list(shape[-dims:]),
                "gradOutput": g.tensor(shape, dtype),
                "stride": [2, 2, 2],
                "padding": [0, 0, 0],
            }

    return with_narrow_indices(samples)


def unpool(x, indices, size, *_):
    planes = x.new_zeros((*x.shape[: -len(size)], math.prod(size)))
    planes.scatter_(-1, indices.long().flatten(-len(size)), x.flatten(-len(size)))
    return planes.unflatten(-1, size)


def unpool_backward(dy, x, indices, size, *_):
    return dy.flatten(-len(size)).gather(-1, indices.long().flatten(-len(size))).view(x.shape)


for dims, name in (2, "aclnnMaxPool2dWithIndices"), (3, "aclnnMaxPool3dWithArgmax"):
    maximum = getattr(aten, f"max_pool{dims}d_with_indices")
    entry(
        name,
        maximum,
        with_narrow_indices(maximum_samples(dims)),
        POOLED,
        accuracy=EXACT,
        refusals=[*window_refusals(dims), Refusal(r"dilation is \[0\]", {"dilation": [0]})],
    )
    entry(
        f"{name}Backward",
        maximum_backward(dims),
        with_narrow_indices(gradient_samples(maximum_samples(dims), maximum)),
        ALL_FLOATS,
        accuracy=CLOSE,
        refusals=[Refusal("indices is", {"indices": torch.ones(3, dtype=torch.int32)})],
    )
    adaptive_maximum = ranked(getattr(aten, f"adaptive_max_pool{dims}d"), dims)
    entry(
        f"aclnnAdaptiveMaxPool{dims}d",
        adaptive_maximum,
        with_narrow_indices(adaptive_samples(dims)),
        POOLED,
        accuracy=EXACT,
        refusals=ADAPTIVE_REFUSALS,
    )
    entry(
        f"aclnnAdaptiveMaxPool{dims}dBackward",
        adaptive_maximum_backward(dims),
        with_narrow_indices(gradient_samples(adaptive_samples(dims), adaptive_maximum)),
        ALL_FLOATS,
    )
    for suffix, reference in ("", unpool), ("Backward", unpool_backward):
        entry(
            f"aclnnMaxUnpool{dims}d{suffix}",
            reference,
            unpool_samples(dims),
            POOLED,
            accuracy=EXACT,
            refusals=[Refusal("but must be", {"outputSize": [9] * dims})],
        )


def padded_samples(g, dtype):
    for sample in maximum_samples(2)(g, dtype):
        pads = sample.pop("padding")
        pads = pads[:1] * 4 if len(set(pads)) == 1 else pads
        yield sample | {"autoPad": 0, "pads": pads, "ceilMode": 0x500 + sample["ceilMode"]}


entry(
    "aclnnMaxPool",
    lambda x, size, stride, _, pads, dilation, ceil: aten.max_pool2d_with_indices(
        x, size, stride, pads[:2], dilation, bool(ceil & 0xFF)
    )[0],
    padded_samples,
    POOLED,
    accuracy=EXACT,
    refusals=[
        *window_refusals(2, "pads"),
        Refusal("autoPad is 1", {"autoPad": 1}),
        Refusal("only if they are equal", {"pads": [1, 1, 0, 0]}),
    ],
)


def masked_maximum(x, size, *options):
    out, indices = aten.max_pool2d_with_indices(x, size, *options)
    taps, windows = size[0] * size[-1], math.prod(out.shape[-2:])
    shape = *out.shape[:-2], taps, 32 * (math.ceil(windows / 16) + 1)
    mask = torch.full(shape, FILLER, dtype=torch.int8)
    if taps > 1:
        mask.flatten(-2)[..., : 4 * windows] = indices.int().flatten(-2).view(torch.int8)
    return out, mask


def masked_maximum_backward(dy, x, _mask, *options):
    indices = aten.max_pool2d_with_indices(x, *options)[1]
    return aten.max_pool2d_with_indices_backward(dy, x, *options, indices)


entry(
    "aclnnMaxPool2dWithMask",
    masked_maximum,
    maximum_samples(2),
    POOLED,
    accuracy=EXACT,
    refusals=[Refusal("indices is int32", {"indices": Out(torch.int32, (2, 3, 4, 6))})],
)
entry(
    "aclnnMaxPool2dWithMaskBackward",
    in_float32(masked_maximum_backward),
    gradient_samples(maximum_samples(2), masked_maximum),
    ALL_FLOATS,
)
