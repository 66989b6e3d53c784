"""What the operators' random samples seldom reach: channels-last, and smooth or wild grids."""

import itertools
import math

import pytest
import torch

from tests.harness.call import Out, run
from tests.harness.samples import Generator
from tests.test_operators import ENTRIES, Case
from tests.test_windows import channels_last

LINEAR, NEAREST, CUBIC = range(3)


@pytest.mark.parametrize("name", ["aclnnUpsampleNearest2d", "aclnnUpsampleNearestExact3d"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8])
def test_channels_last_nearest(libraries, name, dtype):
    for sample in ENTRIES[name].samples(Generator(name), dtype):
        Case(ENTRIES[name], sample).check_on_all(libraries, channels_last)


@pytest.mark.parametrize("shape", [(2, 3, 29, 43), (1, 2, 5, 9, 27)])
@pytest.mark.parametrize("padding", range(3))
def test_a_grid_that_lies_mostly_inside(libraries, shape, padding):
    g, axes = Generator("turn"), len(shape) - 2
    theta = torch.eye(axes, axes + 1) + g.tensor((shape[0], axes, axes + 1), torch.float32, 0, 0.2)
    sample = {
        "input": g.tensor(shape, torch.float32),
        "grid": torch.nn.functional.affine_grid(theta, shape, align_corners=False),
        "interpolationMode": LINEAR,
        "paddingMode": padding,
        "alignCorners": False,
    }
    Case(ENTRIES[f"aclnnGridSampler{axes}D"], sample).check_on_all(libraries)


def test_points_outside_the_image_take_nothing_from_it(each_isa):
    image = torch.full((1, 2, 3, 3), math.nan)
    far = [-math.inf, -1e30, -9.0, 9.0, 3e9, math.inf]
    grid = torch.tensor([[[(it, 0.0) for it in far], [(0.0, it) for it in far]]])
    gradient = torch.full((1, 2, 2, len(far)), math.inf)
    for library, mode in itertools.product(each_isa, (LINEAR, NEAREST, CUBIC)):
        given = {"input": image, "grid": grid, "interpolationMode": mode, "paddingMode": 0}
        given["alignCorners"] = False
        found = run(library, "aclnnGridSampler2D", **given, out=Out(image.dtype, gradient.shape))
        found |= run(
            library,
            "aclnnGridSampler2DBackward",
            **given,
            gradOutput=gradient,
            outputMask=[True, True],
            gradInput=Out(image.dtype, image.shape),
            gradGrid=Out(grid.dtype, grid.shape),
        )
        for name, it in found.items():
            assert (it == 0).all(), (name, mode)
