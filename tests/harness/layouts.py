"""Ways to lay a tensor out in device memory."""

import math
from dataclasses import dataclass

import numpy as np
import torch

FILLER = 0x7B  # large in every dtype, and no valid bool


@dataclass(frozen=True)
class Layout:
    """Strides, offset and the length of the storage, in elements."""

    strides: tuple
    offset: int
    length: int

    def window(self, storage, shape, itemsize):
        """The tensor's bytes within a storage, with one more dimension for those of an element."""
        strides = [s * itemsize if n > 1 else 0 for n, s in zip(shape, self.strides, strict=True)]
        start = storage[self.offset * itemsize :]
        return np.lib.stride_tricks.as_strided(start, (*shape, itemsize), (*strides, 1))

    def shifted(self, elements, length):
        return Layout(self.strides, self.offset + elements, length)


def arranged(shape, order=None, padding=0, step=1, flipped=(), offset=0):
    """`order` lists dimensions from the outermost; rows are padded and elements stepped over."""
    strides = [0] * len(shape)
    length = step
    for position, dim in enumerate(reversed(order or range(len(shape)))):
        strides[dim] = length
        length *= max(shape[dim], 1) + (padding if position == 0 else 0)
    length += offset
    for dim in flipped:
        offset += strides[dim] * max(shape[dim] - 1, 0)
        strides[dim] = -strides[dim]
    return Layout(tuple(strides), offset, length if math.prod(shape) else 0)


def dense(shape):
    return arranged(shape)


def random_layout(rng, shape):
    dims = list(range(len(shape)))
    layout = arranged(
        shape,
        order=rng.sample(dims, len(dims)) if rng.random() < 0.5 else None,
        padding=rng.choice([0, 0, 1, 5]),
        step=rng.choice([1, 1, 1, 2]),
        flipped=[dim for dim in dims if rng.random() < 0.08],
        offset=rng.choice([0, 1, 7]),
    )
    # The stride of a dimension of extent 1 must be ignored.
    strides = [
        rng.choice([stride, 0, 1 << 60]) if extent == 1 else stride
        for extent, stride in zip(shape, layout.strides, strict=True)
    ]
    return Layout(tuple(strides), layout.offset, layout.length)


def with_dense_rows(layout, shape):
    """Elements that share bytes cannot be strided along the last dimension."""
    if not shape or layout.strides[-1] == 1:
        return layout
    return arranged(shape, padding=3, offset=1)


def in_nibbles(layout, shape):
    """The layout and shape of the four-bit elements in these bytes."""
    if not shape:
        return layout, shape
    strides = (*(2 * stride for stride in layout.strides[:-1]), 1)
    return Layout(strides, 2 * layout.offset, 2 * layout.length), (*shape[:-1], 2 * shape[-1])


def bytes_of(tensor):
    if tensor.element_size() == 1:
        tensor = tensor.view(torch.uint8)
    flat = (
        tensor.resolve_conj().resolve_neg().reshape(-1).clone(memory_format=torch.contiguous_format)
    )
    return flat.view(torch.uint8).numpy().reshape(*tensor.shape, tensor.element_size())


def tensor_from(window, dtype):
    if window.size == 0:
        return torch.empty(window.shape[:-1], dtype=dtype)
    flat = torch.from_numpy(window.copy().reshape(-1))
    return flat.view(dtype).reshape(window.shape[:-1])
