"""Convolution and pooling: channels-last, extreme shapes, random options and bad indices."""

import pytest
import torch

from tests.harness.call import Call, Out
from tests.harness.dtypes import FLOATS
from tests.harness.layouts import arranged, random_layout
from tests.harness.library import AclError
from tests.harness.samples import FULL, Generator
from tests.operators.convolution import Layer, backward_sample
from tests.test_operators import ENTRIES, Case

DATA_FAULT = 507035


def channels_last(_name, shape):
    return arranged(shape, order=[0, *range(2, len(shape)), 1] if len(shape) > 2 else None)


def check_layer(libraries, g, layer, dtype, layout):
    Case(ENTRIES["aclnnConvolution"], layer.sample(g, dtype)).check_on_all(libraries, layout)
    gradients = backward_sample(g, layer, dtype, [True] * 3)
    Case(ENTRIES["aclnnConvolutionBackward"], gradients).check_on_all(libraries, layout)


@pytest.mark.parametrize("dtype", FLOATS if FULL else FLOATS[:1], ids=str)
@pytest.mark.parametrize(
    "layer",
    [
        Layer((2, 40, 20, 19), (48, 40, 3, 3), padding=(1,)),
        Layer((1, 32, 13, 12), (32, 32, 3, 3), (2,), (1,)),
        Layer((2, 24, 12, 12), (32, 24, 1, 1)),
        Layer((3, 200, 12, 11), (200, 1, 3, 3), padding=(1,), groups=200),
        Layer((9, 70, 5, 5), (70, 1, 1, 2), (2,), groups=70),
    ],
    ids=["dense", "strided", "pointwise", "depthwise", "depthwise with idle phases"],
)
def test_channels_last_convolution(libraries, layer, dtype):
    check_layer(libraries, Generator(str(layer)), layer, dtype, channels_last)


def random_layer(rng):
    dims = rng.randint(1, 3)
    groups = rng.choice([1, 1, 2, 5, 19])
    inputs, outputs = (rng.choice([1, 2, 3, 9, 17] + [40] * (groups == 1)) for _ in range(2))
    taps, stride = ([rng.randint(1, 4) for _ in range(dims)] for _ in range(2))
    dilation = [rng.choice([1, 1, 2, 3] + [17] * (dims < 3)) for _ in range(dims)]
    spans = [(k - 1) * d + 1 for k, d in zip(taps, dilation, strict=True)]
    extents = [rng.randint(1, (70, 12, 5)[dims - 1]) for _ in range(dims)]
    image = rng.randint(1, 3), groups * inputs, *extents
    if rng.random() < 0.5:
        least = [max(span - n + 1, 0) // 2 for span, n in zip(spans, extents, strict=True)]
        padding = [it + rng.randint(0, 3) for it in least]
        return Layer(image, (groups * outputs, inputs, *taps), stride, padding, dilation, groups)
    padding = [rng.randint(0, (span - 1) // 2) for span in spans]
    weight = groups * inputs, outputs, *taps
    return Layer(image, weight, stride, padding, dilation, groups, [*map(rng.randrange, stride)])


def test_random_convolutions(libraries):
    g = Generator("convolutions")
    for _ in range(150 if FULL else 12):
        layer, dtype = random_layer(g.rng), g.rng.choice([*FLOATS, torch.float64])
        seed = g.rng.random()
        layout = g.rng.choice(
            [None, channels_last, lambda *key, s=seed: random_layout(Generator(s, key).rng, key[1])]
        )
        check_layer(libraries, g, layer, dtype, layout)


def test_convolution_needs_no_workspace(library):
    sample = Layer((2, 8, 40, 40), (8, 8, 3, 3)).sample(Generator(), torch.float16)
    with Call(
        library, "aclnnConvolution", sample | {"out": Out(torch.float16, (2, 8, 38, 38))}
    ) as call:
        call.run()
    assert call.workspace_size == 0


@pytest.mark.parametrize("transposed", [False, True])
def test_convolution_of_nothing_is_the_bias(library, transposed):
    layer = Layer(
        (2, 0, 4),
        (0, 3, 2) if transposed else (3, 0, 2),
        output_padding=(0,) if transposed else None,
    )
    sample = layer.sample(Generator(), torch.float32)
    shape = 2, 3, 5 if transposed else 3
    with Call(library, "aclnnConvolution", sample | {"out": Out(torch.float32, shape)}) as call:
        call.run()
        assert torch.equal(call.read(["out"])["out"], sample["bias"][:, None].expand(shape))


@pytest.mark.parametrize(
    "name",
    [
        "aclnnAvgPool2d",
        "aclnnAvgPool2dBackward",
        "aclnnMaxPool2dWithIndices",
        "aclnnMaxPool2dWithIndicesBackward",
        "aclnnAdaptiveMaxPool3d",
    ],
)
def test_channels_last_pooling(libraries, name):
    for dtype in torch.float32, torch.bfloat16:
        for sample in ENTRIES[name].samples(Generator(name), dtype):
            if sample["self"].numel() > 3000:
                Case(ENTRIES[name], sample).check_on_all(libraries, channels_last)


@pytest.mark.parametrize("name", ["aclnnAdaptiveMaxPool2d", "aclnnAdaptiveAvgPool2d"])
def test_windows_too_large_to_stage(libraries, name):
    x = Generator(name).tensor((2, 3, 100_001), torch.float32)
    Case(ENTRIES[name], {"self": x, "outputSize": [1, 2]}).check_on_all(libraries)


def test_planes_too_large_to_stage(library):
    g = Generator("planes")
    sample = {
        "gradOutput": g.tensor((1, 30, 30), torch.float16),
        "self": torch.zeros((1, 1500, 1500), dtype=torch.float16),
        "indices": g.tensor((1, 30, 30), torch.int64, 0, 1500 * 1500 - 1),
    }
    Case(ENTRIES["aclnnAdaptiveMaxPool2dBackward"], sample).check(library)


def test_a_gradient_passes_over_index_minus_one(library):
    arguments = {
        "gradOutput": torch.tensor([[[1.0, 2, 4]]]),
        "self": torch.zeros(1, 1, 3),
        "indices": torch.tensor([[[2, -1, 2]]]),
        "gradInput": Out(torch.float32, (1, 1, 3)),
    }
    with Call(library, "aclnnAdaptiveMaxPool2dBackward", arguments) as call:
        call.run()
        assert call.read(["gradInput"])["gradInput"].flatten().tolist() == [0, 0, 5]


@pytest.mark.parametrize("value", [-2, 400, 1 << 40, -(1 << 63)])
@pytest.mark.parametrize(
    "name", ["aclnnMaxUnpool2d", "aclnnMaxUnpool2dBackward", "aclnnAdaptiveMaxPool2dBackward"]
)
def test_the_first_index_outside_its_plane_is_reported(library, name, value):
    pooled, image = torch.ones(3, 50, 10, 10), torch.ones(3, 50, 20, 20)
    indices = torch.zeros(pooled.shape, dtype=torch.int64)
    indices.view(-1)[[7001, 14_999]] = torch.tensor([value, -9])
    result, gradient = (pooled, image) if "Unpool" in name else (image, pooled)
    arguments = {"self": result, "indices": indices, "outputSize": [20, 20], "gradOutput": gradient}
    output = "gradInput" if name.endswith("Backward") else "out"
    shape = result.shape if output == "gradInput" else image.shape
    with Call(library, name, arguments | {output: Out(torch.float32, tuple(shape))}) as call:
        with pytest.raises(AclError, match=rf"indices\[7001\] is {value}, .* below 400") as caught:
            call.run()
        call.read([output])
    assert caught.value.status == DATA_FAULT
