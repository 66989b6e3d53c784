import itertools
import re

import torch

from tests.harness import ALL_FLOATS, CLOSE, EXACT, HALVES, Out, Refusal, entry
from tests.harness.library import OPERATORS

aten = torch.ops.aten

# An input's shape, and the factors of its axes. Without a factor's help, sizes would round apart.
CASES = {
    1: [((2, 3, 5), [1.7]), ((1, 5, 2500), [0.6]), ((3, 2, 1), [4]), ((0, 2, 4), [2])],
    2: [
        ((2, 3, 4, 5), [1.7, 0.6]),
        ((2, 19, 9, 21), [2, 2]),
        ((1, 3, 67, 70), [0.13, 0.25]),
        ((3, 1, 6, 1), [1, 5]),
        ((1, 2, 3, 1100), [3.5, 1]),
        ((1, 2, 5, 4), [1, 1]),
    ],
    3: [((2, 3, 3, 4, 5), [1.7, 0.6, 1.5]), ((1, 17, 6, 5, 9), [0.5, 3, 2])],
}


def in_float(function, *arguments):
    """PyTorch lacks some of these in the halves, and rounds its weights in others."""
    dtype = arguments[0].dtype
    if dtype not in HALVES:
        return function(*arguments)
    results = function(*(it.float() if torch.is_tensor(it) else it for it in arguments))
    return results.to(dtype) if torch.is_tensor(results) else [it.to(dtype) for it in results]


def aten_name(name):
    found = re.match(r"aclnnUpsample(\w+?)(Exact)?(\dd)(AA)?(Backward|Grad)?", name)
    base, exact, axes, antialias, backward = found.groups()
    text = f"upsample_{base.lower()}{'_exact' * bool(exact)}{axes}{'_aa' * bool(antialias)}"
    return "_" * bool(exact or antialias) + text + "_backward" * bool(backward)


def upsampling(name):
    names = [it.name for it in OPERATORS[name].parameters]
    scale_names = [it for it in names if it.startswith("scale")]
    axes = int(re.search(r"(\d)d", name)[1])
    function = getattr(aten, aten_name(name)).default

    def reference(*arguments):
        count = len(arguments) - len(scale_names)
        scales = [it if it > 0 else None for it in arguments[count:]]
        return in_float(function, *arguments[:count], *scales)

    def samples(g, dtype):
        for (shape, factors), given in itertools.product(CASES[axes], (False, True)):
            size = [int(n * factor) for n, factor in zip(shape[2:], factors, strict=True)]
            scales = factors if given else [g.rng.choice([0, -1])] * axes
            sample = {"outputSize": size} | dict(zip(scale_names, map(float, scales), strict=False))
            if "alignCorners" in names:
                sample["alignCorners"] = g.rng.random() < 0.4
            if "self" in names:
                yield sample | {"self": g.tensor(shape, dtype)}
            else:
                gradient = g.tensor((*shape[:2], *size), dtype)
                yield sample | {"gradOutput": gradient, "inputSize": list(shape)}

    selects = "Nearest" in name and "self" in names
    refusals = [
        Refusal("must be positive", {"outputSize": [0] * axes}),
        Refusal("outputSize", {"outputSize": [3] * (axes + 1)}),
    ]
    dtypes = (*ALL_FLOATS, torch.uint8) if selects else ALL_FLOATS
    entry(name, reference, samples, dtypes, accuracy=EXACT if selects else CLOSE, refusals=refusals)


for each in OPERATORS:
    if each.startswith("aclnnUpsample"):
        upsampling(each)

GRIDS = {
    2: [((2, 3, 4, 5), (3, 6)), ((1, 21, 9, 1), (19, 17)), ((0, 2, 3, 3), (2, 2))],
    3: [((2, 3, 3, 4, 5), (2, 3, 4)), ((1, 18, 1, 6, 5), (7, 6, 8))],
}


def grid_samples(axes, backward):
    def samples(g, dtype):
        for interpolation, padding in itertools.product(range(5 - axes), range(3)):
            shape, size = GRIDS[axes][(interpolation + padding) % len(GRIDS[axes])]
            # Halves often lie exactly on a pixel, where slopes jump and roundings decide.
            grid = g.tensor((shape[0], *size, axes), torch.float64, -2.7, 2.7)
            grid = ((grid * 32).floor() + 0.5) / 32
            sample = {
                "input": g.tensor(shape, dtype),
                "grid": grid.to(dtype),
                "interpolationMode": interpolation,
                "paddingMode": padding,
                "alignCorners": g.rng.random() < 0.5,
            }
            if backward:
                sample["gradOutput"] = g.tensor((*shape[:2], *size), dtype)
                sample["gradInput"], sample["gradGrid"] = Out(dtype, shape), Out(dtype, grid.shape)
                sample["outputMask"] = [padding != 1, interpolation + padding != 2]
            yield sample

    return samples


def grid_sampling(axes):
    def forward(*arguments):
        return in_float(getattr(aten, f"grid_sampler_{axes}d"), *arguments)

    def backward(*arguments):
        function = getattr(aten, f"grid_sampler_{axes}d_backward")
        results = in_float(function, *arguments[:-1], [True, True])
        return [it if wanted else None for it, wanted in zip(results, arguments[-1], strict=True)]

    refusals = [
        Refusal("interpolationMode is", {"interpolationMode": 5 - axes}),
        Refusal("paddingMode is 3", {"paddingMode": 3}),
    ]
    for suffix, function in ("", forward), ("Backward", backward):
        entry(
            f"aclnnGridSampler{axes}D{suffix}",
            function,
            grid_samples(axes, bool(suffix)),
            ALL_FLOATS,
            refusals=refusals,
        )


grid_sampling(2)
grid_sampling(3)


def affine_samples(g, dtype):
    for size in [2, 3, 4, 5], [1, 1, 1, 70], [3, 2, 2, 5, 3]:
        for align in False, True:
            theta = g.tensor((size[0], len(size) - 2, len(size) - 1), dtype)
            yield {"theta": theta, "size": size, "alignCorners": align}


entry(
    "aclnnAffineGrid",
    lambda *arguments: in_float(aten.affine_grid_generator, *arguments),
    affine_samples,
    ALL_FLOATS,
    refusals=[Refusal("the length of size is 3", {"size": [2, 3, 4]})],
)
