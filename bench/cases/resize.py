"""Interpolation and grid sampling."""

import torch

from bench.registry import Setup, Shape, Work, benchmark, random

aten = torch.ops.aten
IMAGES = ((4, 64, 56, 56),)
DTYPES = torch.float32, torch.bfloat16
LAYOUTS = {"": torch.contiguous_format, ", channels last": torch.channels_last}


def upsampling(label: str, operator: str, name: str, factor: float) -> None:
    for suffix, layout in LAYOUTS.items():
        dtypes = DTYPES[:1] if name.endswith("aa") else DTYPES

        @benchmark(label + suffix, shapes=IMAGES, dtypes=dtypes)
        def setup(shape: Shape, dtype: torch.dtype, layout: torch.memory_format = layout) -> Work:
            size = [int(n * factor) for n in shape[2:]]
            small = random(shape, dtype).contiguous(memory_format=layout)
            large = random((*shape[:2], *size), dtype).contiguous(memory_format=layout)
            align = [] if "nearest" in name else [False]
            common = {"outputSize": size, "alignCorners": False, "scalesH": 0.0, "scalesW": 0.0}
            function = getattr(aten, name)
            if name.endswith("backward"):
                own = {"gradOutput": large, "inputSize": list(shape), "gradInput": small}
                return Work(
                    operator,
                    common | own,
                    lambda: function.grad_input(large, size, shape, *align, grad_input=small),
                )
            arguments = common | {"self": small, "out": large}
            return Work(operator, arguments, lambda: function.out(small, size, *align, out=large))


upsampling("upsample nearest", "aclnnUpsampleNearest2d", "upsample_nearest2d", 2)
upsampling("upsample nearest by 1.5", "aclnnUpsampleNearest2d", "upsample_nearest2d", 1.5)
upsampling("upsample bilinear", "aclnnUpsampleBilinear2d", "upsample_bilinear2d", 2)
upsampling("upsample bicubic", "aclnnUpsampleBicubic2d", "upsample_bicubic2d", 1.5)
upsampling("upsample antialiased", "aclnnUpsampleBilinear2dAA", "_upsample_bilinear2d_aa", 0.4)
upsampling(
    "upsample backward", "aclnnUpsampleBilinear2dBackward", "upsample_bilinear2d_backward", 2
)

SAMPLING = {"interpolationMode": 0, "paddingMode": 0, "alignCorners": False}
SAMPLED = (4, 32, 56, 56), (4, 3, 224, 224)


def turn(shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    """For each image or volume, a matrix that turns it a little."""
    axes = len(shape) - 2
    matrix = torch.eye(axes, axes + 1, dtype=dtype)
    matrix[:2, :2] = torch.tensor([[0.9, 0.2], [-0.2, 0.9]])
    return matrix.repeat(shape[0], 1, 1)


def grid_for(shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    return torch.nn.functional.affine_grid(turn(shape, dtype), list(shape), align_corners=False)


@benchmark("affine_grid", shapes=SAMPLED[1:], dtypes=DTYPES[:1])
def affine_grid(shape: Shape, dtype: torch.dtype) -> Work:
    inputs = {"theta": turn(shape, dtype), "size": list(shape), "alignCorners": False}
    arguments = inputs | {"out": grid_for(shape, dtype)}
    return Work("aclnnAffineGrid", arguments, lambda: aten.affine_grid_generator(*inputs.values()))


def sampling(mode: int) -> Setup:
    def setup(shape: Shape, dtype: torch.dtype) -> Work:
        x, grid = random(shape, dtype), grid_for(shape, dtype)
        tensors = {"input": x, "grid": grid, "out": torch.empty_like(x)}
        return Work(
            f"aclnnGridSampler{len(shape) - 2}D",
            SAMPLING | tensors | {"interpolationMode": mode},
            lambda: torch.grid_sampler(x, grid, mode, 0, False),
        )

    return setup


benchmark("grid_sample", shapes=(*SAMPLED, (2, 4, 32, 32, 32)), dtypes=DTYPES[:1])(sampling(0))
benchmark("grid_sample nearest", shapes=SAMPLED, dtypes=DTYPES[:1])(sampling(1))
benchmark("grid_sample bicubic", shapes=SAMPLED, dtypes=DTYPES[:1])(sampling(2))


@benchmark("grid_sample backward", shapes=SAMPLED, dtypes=DTYPES[:1])
def grid_sample_backward(shape: Shape, dtype: torch.dtype) -> Work:
    x, grid, gradient = random(shape, dtype), grid_for(shape, dtype), random(shape, dtype)
    inputs = {"gradOutput": gradient, "input": x, "grid": grid, "outputMask": [True, True]}
    outputs = {"gradInput": torch.empty_like(x), "gradGrid": torch.empty_like(grid)}
    return Work(
        "aclnnGridSampler2DBackward",
        SAMPLING | inputs | outputs,
        lambda: aten.grid_sampler_2d_backward(gradient, x, grid, 0, 0, False, [True, True]),
    )
