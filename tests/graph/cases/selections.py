"""Operators that rearrange or pick elements."""

import numpy as np
import torch

from tests.harness.dtypes import FLOATS

from .sample import BOOL, F16, F32, I32, I64, Sample, ints, rand, samples


@samples("Fill", (F16, F32, I64, BOOL))
def _(dtype):
    for shape, value in ((3, 70), ()), ((0, 2), (1,)), ((1,), (1,)):
        inputs = [ints(*shape), rand(value, dtype, 1, 9)]
        yield Sample(inputs, lambda _, it, shape=shape: it.expand(shape), dtypes=(dtype,))


@samples("ConfusionTransposeD", (F16, I32))
def _(dtype):
    x, perm = rand((2, 3, 20), dtype), [2, 0, 1]
    first = {"perm": perm, "shape": [8, 15], "transpose_first": True}
    yield Sample([x], lambda x: x.permute(perm).reshape(8, 15), first)
    last = {"perm": perm, "shape": [6, 4, 5], "transpose_first": False}
    yield Sample([x], lambda x: x.reshape(6, 4, 5).permute(perm), last)


def slicing_sample(x, expression):
    def mask(test):
        return sum(1 << at for at, it in enumerate(expression) if test(it))

    ranges = [it if isinstance(it, slice) else slice(1, 1) for it in expression]
    begin = [
        i if isinstance(i, int) else it.start or 0 for i, it in zip(expression, ranges, strict=True)
    ]
    bounds = begin, [it.stop or 0 for it in ranges], [it.step or 1 for it in ranges]
    masks = {
        "begin_mask": mask(lambda it: isinstance(it, slice) and it.start is None),
        "end_mask": mask(lambda it: isinstance(it, slice) and it.stop is None),
        "ellipsis_mask": mask(lambda it: it is ...),
        "new_axis_mask": mask(lambda it: it is None),
        "shrink_axis_mask": mask(lambda it: isinstance(it, int)),
    }
    inputs = [x, *(ints(*it) for it in bounds)]
    return Sample(inputs, lambda x, *_: torch.from_numpy(np.array(x.numpy()[expression])), masks)


@samples("StridedSlice", (F16, I64))
def _(dtype):
    x = rand((4, 5, 37), dtype, -99, 99)
    for expression in (
        np.s_[1:3, 0:99:2, -30:-2:7],
        np.s_[::-1, 3:-99:-2, 99:4:-5],
        np.s_[None, -1, ..., None, :9],
        np.s_[3:1, 1:3:-1],
        np.s_[2, 0, 36],
        np.s_[:, :: 2**62],
    ):
        yield slicing_sample(x, expression)


@samples("OneHotD", (F32, I32))
def _(dtype):
    inputs = [
        ints(0, 4, 2, -1, 5, 1, dtype=I32).view(2, 3),
        ints(7, dtype=dtype),
        ints(-2, dtype=dtype),
    ]
    for axis in -1, 0, 1:

        def reference(x, on, off, axis=axis):
            return torch.where(x[..., None] == torch.arange(5), on, off).movedim(-1, axis)

        yield Sample(inputs, reference, {"depth": 5, "axis": axis})


@samples("SortV2")
def _(dtype):
    x = rand((3, 70), dtype)
    yield Sample([x], lambda x: x.sort().values)
    yield Sample([x], lambda x: x.sort(0, True).values, {"axis": 0, "descending": True})


for kind, extreme in ("ArgMaxWithValue", torch.max), ("ArgMinWithValue", torch.min):

    @samples(kind, (*FLOATS, I32))
    def _(dtype, extreme=extreme):
        for dim, keep in (-1, False), (1, True):

            def reference(x, dim=dim, keep=keep):
                values, indices = extreme(x, dim, keep)
                return indices.int(), values

            yield Sample(
                [rand((2, 5, 70), dtype)], reference, {"dimension": dim, "keep_dims": keep}
            )
