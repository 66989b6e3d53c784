import itertools
import math

import torch

from tests.harness import ALL_FLOATS, HALVES, Out, Refusal, entry
from tests.harness.dtypes import as_computed
from tests.harness.library import NULLPTR

aten = torch.ops.aten
MASKS = list(itertools.product([True, False], repeat=3))
# Columns: narrow, folded, ragged and in several parts. Runs: ragged, and long enough for parts.
SHAPES = (
    (4, 3, 5),
    (2, 1),
    (700, 3),
    (37, 50),
    (9, 1030),
    (520, 130),
    (5, 70, 2, 3),
    (3, 5, 7, 7),
    (2, 3, 2, 1, 2, 3, 2, 2),
    (67, 1, 1000),
    (1, 1, 70001),
    (3, 40, 16, 16),
)


def other_dims(x):
    return [dim for dim in range(x.dim()) if dim != 1]


def per_channel(values, x):
    return values.reshape([1, -1] + [1] * (x.dim() - 2))


def batches(g, dtype, shapes=SHAPES):
    """Each input, with a maker of parameters, which beside halves are float32 every other time."""
    for index, shape in enumerate(shapes):
        parameters = torch.float32 if dtype in HALVES and index % 2 else dtype
        x = g.tensor(shape, torch.float64)
        x += per_channel(g.tensor(shape[1:2], torch.float64), x)

        def parameter(low=-2, high=2, optional=False, count=shape[1], it=parameters, index=index):
            absent = optional and index > 0 and g.rng.random() < 0.3
            return None if absent else g.tensor((count,), it, low, high)

        yield x.to(dtype), parameter


def gradient_like(g, x):
    """Scaled so that sums over a channel stay near 1, where the absolute tolerance is meant for."""
    bound = min(1, 16 / math.sqrt(max(1, x.numel() // max(1, x.shape[1]))))
    return g.tensor(x.shape, x.dtype, -bound, bound)


def statistics_of(x, like):
    variance, mean = torch.var_mean(x.double(), other_dims(x), correction=0)
    return mean.to(like.dtype), (variance + 1e-5).rsqrt().to(like.dtype)


# ---- The whole operator ----


def batch_norm(x, weight, bias, mean, variance, training, momentum, eps):
    if x.numel() == 0:
        return mean, variance, x, torch.zeros_like(mean), torch.zeros_like(mean)
    out, *saved = aten.native_batch_norm(x, weight, bias, mean, variance, training, momentum, eps)
    if training:
        return mean, variance, out, *saved
    return None, None, out, mean, (as_computed(variance) + eps).rsqrt()


def forward_samples(g, dtype):
    def sample(x, parameter, training=True, **changes):
        running = not training or parameter(optional=True) is not None
        return {
            "input": x,
            "weight": parameter(optional=True),
            "bias": parameter(optional=True),
            "runningMean": parameter() if running else None,
            "runningVar": parameter(0.5, 2) if running else None,
            "training": training,
            "momentum": g.rng.choice([0.1, 1.0]),
            "eps": 1e-5,
        } | changes

    for x, parameter in batches(g, dtype):
        yield sample(x, parameter)
    for x, parameter in batches(g, dtype, SHAPES[::2]):
        yield sample(x, parameter, training=False)
    for x, parameter in batches(g, dtype, [(0, 3, 4)]):
        yield sample(x, parameter)
    for x, parameter in batches(g, dtype, [(6, 4), (2, 4, 40)]):
        x[:, 0] = 2
        x[1, 1] = math.nan
        x[1, 2] = math.inf
        yield sample(x, parameter, eps=0.0)
        yield sample(x, parameter, training=False)


entry(
    "aclnnBatchNorm",
    batch_norm,
    forward_samples,
    ALL_FLOATS,
    refusals=[
        Refusal(r"weight is \[4\], but needs 3 elements", {"weight": torch.ones(4)}),
        Refusal("bias is float64", {"bias": torch.ones(3, dtype=torch.float64)}),
        Refusal("input.*rank", {"input": torch.ones(3)}),
        Refusal(r"saveMean is \[0\]", {"saveMean": Out(torch.float32, (0,))}),
        Refusal("runningVar is null", {"training": False, "runningVar": None}, NULLPTR),
    ],
)


def batch_norm_backward(dy, x, weight, mean, variance, saved_mean, invstd, training, eps, mask):
    if x.numel() == 0:
        results = x, torch.zeros_like(saved_mean), torch.zeros_like(saved_mean)
    else:
        weight = torch.ones_like(mean) if weight is None else weight
        results = aten.native_batch_norm_backward(
            dy, x, weight, mean, variance, saved_mean, invstd, training, eps, [True] * 3
        )
    return [it if wanted else None for it, wanted in zip(results, mask, strict=True)]


def backward_samples(g, dtype, shapes=SHAPES):
    def sample(x, parameter, training, mask):
        saved = statistics_of(x, parameter()) if x.numel() else (parameter(), parameter())
        return {
            "gradOutput": gradient_like(g, x),
            "input": x,
            "weight": parameter(optional=True),
            "runningMean": parameter(),
            "runningVar": parameter(4, 16),
            "saveMean": saved[0] if training else None,
            "saveInvstd": saved[1] if training else None,
            "training": training,
            "eps": 1e-5,
            "outputMask": list(mask),
        }

    for x, parameter in batches(g, dtype, [*shapes, (0, 3, 4)]):
        yield sample(x, parameter, True, MASKS[0])
    for mask, (x, parameter) in zip(MASKS, batches(g, dtype, SHAPES), strict=False):
        yield sample(x, parameter, g.rng.random() < 0.5, mask)
    for x, parameter in batches(g, dtype, [(3, 2, 40)]):
        x[0, 0, 0] = math.nan
        yield sample(x, parameter, False, MASKS[0])


BACKWARD_REFUSALS = [
    Refusal("outputMask", {"outputMask": [True, True]}),
    Refusal(r"gradOutput is \[4, 3\]", {"gradOutput": torch.ones(4, 3)}),
    Refusal("gradBias is null", {"gradBias": None}, NULLPTR),
    Refusal("saveInvstd is null", {"saveInvstd": None}, NULLPTR),
    Refusal("runningMean is null", {"training": False, "runningMean": None}, NULLPTR),
]
entry(
    "aclnnBatchNormBackward",
    batch_norm_backward,
    backward_samples,
    ALL_FLOATS,
    refusals=BACKWARD_REFUSALS,
)
entry(
    "aclnnFastBatchNormBackward",
    batch_norm_backward,
    lambda g, dtype: itertools.islice(backward_samples(g, dtype, SHAPES[:2]), 6),
    ALL_FLOATS,
    refusals=BACKWARD_REFUSALS,
)

# ---- The pieces of synchronised batch norm, which PyTorch has only for GPUs ----

FEW_SHAPES = ((4, 3, 5), (37, 50), (3, 5, 7, 7), (6, 40, 16, 16))


def stats(x, eps):
    variance, mean = torch.var_mean(as_computed(x), other_dims(x), correction=0)
    return mean, (variance + eps).rsqrt()


entry(
    "aclnnBatchNormStats",
    stats,
    lambda g, dtype: ({"input": x, "eps": 1e-3} for x, _ in batches(g, dtype, FEW_SHAPES)),
    ALL_FLOATS,
)


def reduce_samples(g, dtype):
    for shape in (*FEW_SHAPES, (0, 3)):
        yield {"x": g.tensor(shape, dtype, 0, 2)}
    yield {"x": torch.tensor([[1, math.inf, math.nan], [2, 3, 4]], dtype=dtype)}


entry(
    "aclnnBatchNormReduce",
    lambda x: (as_computed(x).sum(other_dims(x)), as_computed(x).square().sum(other_dims(x))),
    reduce_samples,
    ALL_FLOATS,
)


def gathered(mean, variance, count, running_mean, running_var, momentum, eps):
    def updated(running, value):
        return None if running is None else torch.lerp(as_computed(running), value, momentum)

    unbiased = variance * count / (count - 1)
    running = updated(running_mean, mean), updated(running_var, unbiased)
    return *running, mean, (variance + eps).rsqrt()


def gather_moments(_x, means, invstds, running_mean, running_var, momentum, eps, counts):
    means, invstds = as_computed(means[counts > 0]), as_computed(invstds[counts > 0])
    counts = counts[counts > 0].to(means.dtype)[:, None]
    mean = (means * counts).sum(0) / counts.sum()
    variance = ((invstds**-2 - eps + (means - mean) ** 2) * counts).sum(0) / counts.sum()
    return gathered(mean, variance, counts.sum(), running_mean, running_var, momentum, eps)


def gather_moments_samples(g, dtype):
    for channels, counts in (3, [4, 6]), (300, [5]), (7, [100, 0, 3]):
        shape = len(counts), channels
        means = g.tensor(shape, dtype)
        means[torch.tensor(counts) == 0] = math.nan
        yield {
            "input": torch.zeros(2, channels, dtype=dtype),
            "mean": means,
            "invstd": g.tensor(shape, dtype, 0.5, 2),
            "runningMean": g.tensor((channels,), dtype) if channels != 7 else None,
            "runningVar": g.tensor((channels,), dtype, 0.5, 2),
            "momentum": 0.1,
            "eps": 1e-3,
            "counts": torch.tensor(counts, dtype=dtype if channels == 7 else torch.int64),
        }


entry(
    "aclnnBatchNormGatherStatsWithCounts",
    gather_moments,
    gather_moments_samples,
    ALL_FLOATS,
    refusals=[
        Refusal(r"counts is \[3\]", {"counts": torch.ones(3)}),
        Refusal("input has 4 channels", {"input": torch.ones(2, 4)}),
        Refusal(r"invstd is \[3\]", {"invstd": torch.ones(3)}),
    ],
)


def gather_sums(sums, squares, counts, running_mean, running_var, momentum, eps):
    count = counts.sum().item()
    mean = as_computed(sums).sum(0) / count
    variance = (as_computed(squares).sum(0) / count - mean**2).clamp(min=0)
    return gathered(mean, variance, count, running_mean, running_var, momentum, eps)


def gather_sums_samples(g, dtype):
    for channels, counts in (3, [4, 6]), (300, [5]), (7, [100, 0, 3]):
        parts = [g.tensor((count, channels), torch.float64) for count in counts]
        squares = torch.stack([it.square().sum(0) for it in parts])
        squares[:, 0] = 0  # as if rounding had made the variance negative
        yield {
            "totalSum": torch.stack([it.sum(0) for it in parts]).to(dtype),
            "totalSquareSum": squares.to(dtype),
            "sampleCount": torch.tensor(counts, dtype=torch.int32),
            "runningMean": g.tensor((channels,), dtype),
            "runningVar": g.tensor((channels,), dtype, 0.5, 2),
            "momentum": 0.25,
            "eps": 2.0**-10,
        }


entry(
    "aclnnSyncBatchNormGatherStats",
    gather_sums,
    gather_sums_samples,
    ALL_FLOATS,
    refusals=[
        Refusal(r"sampleCount is \[3\]", {"sampleCount": torch.ones(3, dtype=torch.int32)}),
        Refusal("totalSum.*rank", {"totalSum": torch.ones(3)}),
    ],
)


def elemt(x, weight, bias, mean, invstd, _eps):
    out = (as_computed(x) - per_channel(mean, x)) * per_channel(invstd, x)
    out = out if weight is None else out * per_channel(weight, x)
    return (out if bias is None else out + per_channel(bias, x)).to(x.dtype)


def elemt_samples(g, dtype):
    for x, parameter in batches(g, dtype, (*FEW_SHAPES, (0, 3))):
        yield {
            "input": x,
            "weight": parameter(optional=True),
            "bias": parameter(optional=True),
            "mean": parameter(),
            "invstd": parameter(0.25, 1),
            "eps": 0.5,
        }


entry(
    "aclnnBatchNormElemt",
    elemt,
    elemt_samples,
    ALL_FLOATS,
    refusals=[Refusal(r"mean is \[2\], but needs 3", {"mean": torch.ones(2)})],
)


def gradient_sample(g, x, parameter):
    mean, invstd = statistics_of(x, parameter())
    return {
        "gradOutput": gradient_like(g, x),
        "input": x,
        "mean": mean,
        "invstd": invstd,
        "weight": parameter(optional=True),
    }


def reduce_backward(dy, x, mean, invstd, _weight, for_input, for_weight, for_bias):
    sum_dy = as_computed(dy).sum(other_dims(x))
    sum_dy_xmu = (dy * (as_computed(x) - per_channel(mean, x))).sum(other_dims(x))
    results = sum_dy, sum_dy_xmu, sum_dy_xmu * invstd, sum_dy
    mask = for_input, for_input, for_weight, for_bias
    return [it if wanted else None for it, wanted in zip(results, mask, strict=True)]


def reduce_backward_samples(g, dtype):
    for mask, (x, parameter) in zip(MASKS, batches(g, dtype, FEW_SHAPES * 2), strict=True):
        flags = dict(zip(("inputG", "weightG", "biasG"), mask, strict=True))
        yield gradient_sample(g, x / 4, parameter) | flags


entry(
    "aclnnBatchNormReduceBackward",
    reduce_backward,
    reduce_backward_samples,
    ALL_FLOATS,
    refusals=[Refusal("sumDyXmu is null", {"sumDyXmu": None}, NULLPTR)],
)


def elemt_backward(dy, x, mean, invstd, weight, sum_dy, sum_dy_xmu, count):
    mean, invstd, sum_dy, sum_dy_xmu = (
        per_channel(as_computed(it), x) for it in (mean, invstd, sum_dy, sum_dy_xmu)
    )
    out = (dy - (sum_dy + (x - mean) * invstd**2 * sum_dy_xmu) / count.sum()) * invstd
    return (out if weight is None else out * per_channel(weight, x)).to(x.dtype)


def elemt_backward_samples(g, dtype):
    for x, parameter in batches(g, dtype, FEW_SHAPES):
        yield gradient_sample(g, x, parameter) | {
            "sumDy": parameter(-20, 20),
            "sumDyXmu": parameter(-50, 50),
            "count": torch.tensor([20, 30], dtype=torch.int32),
        }


entry(
    "aclnnBatchNormElemtBackward",
    elemt_backward,
    elemt_backward_samples,
    ALL_FLOATS,
    refusals=[Refusal("count is bool", {"count": torch.ones(2, dtype=torch.bool)})],
)
