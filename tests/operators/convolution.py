import math
from dataclasses import dataclass

import torch
from torch.nn.functional import fold, unfold

from tests.harness import ALL_FLOATS, COMPLEX, EXACT, STANDARD, Out, Refusal, entry
from tests.harness.dtypes import FLOATS
from tests.harness.library import NULLPTR
from tests.operators.pool import aten, in_float32, with_specials

CONVOLVED = (*ALL_FLOATS, torch.int64)


@dataclass
class Layer:
    image: tuple
    weight: tuple
    stride: tuple = (1,)
    padding: tuple = (0,)
    dilation: tuple = (1,)
    groups: int = 1
    # Of a transposed convolution.
    output_padding: tuple = None

    def sample(self, g, dtype):
        transposed = self.output_padding is not None
        outputs = self.weight[1] * self.groups if transposed else self.weight[0]
        return {
            "input": g.tensor(self.image, dtype, -3, 3),
            "weight": g.tensor(self.weight, dtype, -1, 1),
            "bias": g.tensor((outputs,), dtype, -3, 3),
            "stride": list(self.stride),
            "padding": list(self.padding),
            "dilation": list(self.dilation),
            "transposed": transposed,
            "outputPadding": list(self.output_padding or [0]),
            "groups": self.groups,
            "cubeMathType": g.rng.randrange(4),
        }


LAYERS = [
    Layer((2, 4, 7, 6), (6, 2, 3, 2), (2, 1), (1, 2), (1, 2), 2),
    Layer((2, 3, 11), (5, 3, 4), (3,), (5,)),
    Layer((0, 3, 5, 5), (4, 3, 3, 3)),
    Layer((1, 2, 5, 6, 7), (19, 2, 2, 3, 2), (1, 2, 3), (1, 0, 1), (2, 1, 2)),
    # Several blocks of channels, and of taps; taps that share no patch.
    Layer((2, 70, 7, 7), (37, 70, 3, 3), padding=(1,)),
    Layer((1, 2, 400), (3, 2, 311), (2,), (3,)),
    Layer((1, 5, 3, 90), (8, 5, 2, 3), (1, 4), (9, 20), (18, 34)),
    # One tap.
    Layer((2, 300, 5, 4), (20, 300, 1, 1)),
    Layer((2, 9, 11, 10), (21, 9, 1, 1)),
    Layer((2, 9, 9, 8), (33, 9, 1, 1), (2,)),
    # Lanes across groups.
    Layer((2, 21, 9, 10), (21, 1, 3, 3), padding=(1,), groups=21),
    Layer((1, 12, 13), (18, 2, 4), (2,), (1,), groups=6),
    # Transposed, with phases that have no taps.
    Layer((2, 4, 5, 4), (4, 9, 3, 4), (2, 3), (1, 2), (1, 2), 2, (1, 2)),
    Layer((1, 3, 6), (3, 2, 2), (6,), (0,), (4,), 1, (5,)),
    Layer((1, 6, 3, 4, 2), (6, 1, 2, 3, 1), (1, 2, 2), (0, 2, 0), (3, 1, 1), 6, (2, 0, 1)),
    # Several tiles, and several parts of the weight's gradient.
    Layer((2, 3, 61, 59), (16, 3, 7, 7), (2,), (3,)),
]


def convolution_samples(g, dtype):
    for i, layer in enumerate(LAYERS):
        yield layer.sample(g, dtype) | ({"bias": None} if i % 3 == 2 else {})
    sample = LAYERS[0].sample(g, dtype)
    if dtype.is_floating_point:
        sample["input"].view(-1)[[3, 100, 200]] = torch.tensor([math.nan, math.inf, -math.inf]).to(
            dtype
        )
    yield sample
    yield LAYERS[0].sample(g, dtype) | {"padding": [0, 2, 3, 1]}
    if dtype in FLOATS:
        other = FLOATS[FLOATS.index(dtype) - 1]
        yield sample | {name: sample[name].to(other) for name in ("weight", "bias")}


@in_float32
def convolution(x, weight, bias, stride, padding, *others):
    if len(padding) == 4:
        x, padding = torch.nn.functional.pad(x, padding[2:] + padding[:2]), [0]
    options = stride, padding, *others
    if x.dtype == torch.int64:
        # PyTorch lacks some integer kernels, and float64 holds these sums exactly.
        wide = [it if it is None else it.double() for it in (x, weight, bias)]
        return aten.convolution(*wide, *options[:-1]).long()
    bias = bias if bias is None else bias.to(x.dtype)
    return aten.convolution(x, weight.to(x.dtype), bias, *options[:-1])


REFUSALS = [
    Refusal("groups is 0", {"groups": 0}),
    Refusal("no multiple of groups, 4", {"groups": 4}),
    Refusal("input has 4 channels, but weight, .* takes 6", {"groups": 3}),
    Refusal("stride has 3 entries, but must have 1 or 2", {"stride": [1, 1, 1]}),
    Refusal(r"stride is \[1, 0\]", {"stride": [1, 0]}),
    Refusal(r"padding is \[-1\]", {"padding": [-1]}),
    Refusal("input has an extent of 9 with its padding, but a window spans 19", {"dilation": [9]}),
    Refusal("input is .* must have rank 4", {"input": torch.ones(4, 7, 6)}),
    Refusal("weight is float64", {"weight": torch.ones(6, 2, 3, 2).double()}),
    Refusal("extent 2 must be 1 to", {"weight": torch.ones(6, 2, 0, 2)}),
    Refusal("cubeMathType is 9", {"cubeMathType": 9}),
    Refusal(
        "outputPadding has 2",
        {"transposed": True, "weight": torch.ones(4, 3, 3, 2), "outputPadding": [2]},
    ),
]

entry(
    "aclnnConvolution",
    convolution,
    convolution_samples,
    CONVOLVED,
    refusals=[*REFUSALS, Refusal(r"bias is \[5\], but must be \[6\]", {"bias": torch.ones(5)})],
)


def backward_sample(g, layer, dtype, mask):
    sample = layer.sample(g, dtype)
    shape = convolution(*sample.values()).shape
    gradient = g.tensor(shape, dtype, -1, 1)
    return sample | {"gradOutput": gradient, "biasSizes": [shape[1]], "outputMask": mask}


def backward_samples(g, dtype):
    masks = [[True] * 3] * len(LAYERS) + [[True, False, False], [False, True, True]]
    for layer, mask in zip(LAYERS + LAYERS[:2], masks, strict=True):
        yield backward_sample(g, layer, dtype, mask)


@in_float32
def convolution_backward(*arguments):
    *arguments, mask, _ = arguments
    results = aten.convolution_backward(*arguments, [True] * 3)
    return [it if wanted else None for it, wanted in zip(results, mask, strict=True)]


entry(
    "aclnnConvolutionBackward",
    convolution_backward,
    backward_samples,
    ALL_FLOATS,
    refusals=[
        *REFUSALS,
        Refusal("outputMask has 1 entries", {"outputMask": [True]}),
        Refusal(r"biasSizes is \[5\], but gradOutput has 6", {"biasSizes": [5]}),
        Refusal("gradWeight is null", {"gradWeight": None}, NULLPTR),
    ],
)


def depthwise_samples(g, dtype):
    for layer in (
        Layer((2, 3, 6, 7), (6, 1, 3, 2), (2, 1), (1, 0), (1, 2), 3),
        Layer((1, 35, 30, 31), (35, 1, 5, 5), (2,), (2,), groups=35),
    ):
        sample = layer.sample(g, dtype)
        yield sample | {"self": sample["input"], "kernelSize": list(layer.weight[2:])}


entry(
    "aclnnConvDepthwise2d",
    lambda x, weight, _, bias, *options: convolution(
        x, weight, bias, *options[:3], False, [0], x.shape[1], 0
    ),
    depthwise_samples,
    CONVOLVED,
    refusals=[Refusal(r"weight is .* but must be \[6, 1, 3, 3\]", {"kernelSize": [3]})],
)


def tbc_samples(g, dtype):
    for length, batch, inputs, outputs, taps, pad in (6, 2, 3, 4, 3, 1), (45, 5, 20, 33, 4, 0):
        x = g.tensor((length, batch, inputs), dtype, -3, 3)
        yield {
            "self": x,
            "input": x,
            "weight": g.tensor((taps, inputs, outputs), dtype, -1, 1),
            "bias": g.tensor((outputs,), dtype, -3, 3),
            "gradOutput": g.tensor((length + 2 * pad - taps + 1, batch, outputs), dtype, -1, 1),
            "pad": pad,
            "cubeMathType": 0,
        }


TBC_REFUSALS = [
    Refusal("pad is -1", {"pad": -1}),
    Refusal(r"weight is \[3, 2, 4\], but must be \[3, 3, 4\]", {"weight": torch.ones(3, 2, 4)}),
]
entry(
    "aclnnConvTbc",
    in_float32(lambda *arguments: torch.conv_tbc(*arguments[:-1])),
    tbc_samples,
    CONVOLVED,
    refusals=TBC_REFUSALS,
)
entry(
    "aclnnConvTbcBackward",
    in_float32(lambda *arguments: aten.conv_tbc_backward(*arguments[:-1])),
    tbc_samples,
    ALL_FLOATS,
    refusals=TBC_REFUSALS,
)

# The image, kernelSize, dilation, padding and stride.
UNFOLDINGS = [
    ((2, 3, 6, 7), [3, 2], [1, 2], [1, 0], [2, 1]),
    ((2, 5, 4), [2, 2], [1, 1], [0, 0], [2, 2]),
    ((0, 2, 3, 3), [2, 2], [1, 1], [0, 0], [1, 1]),
    ((1, 2, 3, 20), [3, 5], [1, 2], [0, 4], [1, 5]),
    ((2, 5, 31, 33), [3, 3], [1, 1], [1, 1], [1, 1]),
]
OPTIONS = "kernelSize", "dilation", "padding", "stride"


def image_samples(g, dtype):
    for shape, *options in UNFOLDINGS:
        image = with_specials(g, g.tensor(shape, dtype))
        yield {"self": image, **dict(zip(OPTIONS, options, strict=True))}


def image_to_columns(x, *options):
    """Unfolds the elements' numbers, as PyTorch lacks most dtypes. Padding is number 0."""
    numbers = torch.arange(1, x.numel() + 1, dtype=torch.float64).view(x.shape)
    elements = torch.cat([x.new_zeros(1), x.flatten()])
    return elements[unfold(numbers, *options).long()]


def column_samples(g, dtype):
    for shape, *options in UNFOLDINGS:
        yield {
            "gradOutput": g.tensor(unfold(torch.ones(shape), *options).shape, dtype),
            "outputSize": list(shape[-2:]),
            **dict(zip(OPTIONS, options, strict=True)),
        }


entry(
    "aclnnIm2col",
    image_to_columns,
    image_samples,
    STANDARD,
    accuracy=EXACT,
    refusals=[
        Refusal("a window spans 9", {"kernelSize": [9, 1]}),
        Refusal(r"dilation is \[0\]", {"dilation": [0]}),
        Refusal("out is float16", {"out": Out(torch.float16, (2, 18, 15))}),
    ],
)
entry(
    "aclnnIm2colBackward",
    in_float32(fold),
    column_samples,
    (*ALL_FLOATS, *COMPLEX, torch.bool),
    refusals=[Refusal("gradOutput is .* but must be", {"stride": [1, 1]})],
)
