"""Fills of tensors that overlap themselves, against PyTorch on the same strides."""

import pytest
import torch

from tests.harness.call import Call, Out
from tests.harness.layouts import FILLER, Layout, dense
from tests.harness.library import INVALID, AclError
from tests.harness.samples import Generator

pytestmark = pytest.mark.filterwarnings("ignore:Use of .* on expanded tensors")

LAYOUTS = {
    "expanded": ((5, 4), (0, 2)),
    "one element": ((5, 4), (0, 0)),
    "windows": ((9, 4), (2, 1)),
    "windows with gaps": ((3, 9, 4), (50, 6, 2)),
    "tangled": ((2, 1, 5, 4), (2, 4, 3, 7)),
    "tangled and expanded": ((6, 3, 6), (2, 0, 3)),
    "cube": ((4, 4, 4), (1, 1, 2)),
    "large": ((3, 2, 70000), (35000, 0, 1)),
}
each_layout = pytest.mark.parametrize(("shape", "strides"), LAYOUTS.values(), ids=LAYOUTS)


def with_strides(strides, shape):
    length = 3 + sum(stride * (extent - 1) for extent, stride in zip(shape, strides, strict=True))
    layout = Layout(strides, 1, length)
    return lambda name, own: layout if name in ("selfRef", "x[0]", "out") else dense(own)


def check(library, shape, strides, name, reference, **arguments):
    """The tensor starts as distinct numbers, and the harness watches the bytes between them."""
    layout = with_strides(strides, shape)
    x = torch.arange(2.0, 2 + layout("selfRef", shape).length).as_strided(shape, strides, 1)
    key = "x[0]" if "Foreach" in name else "selfRef"
    arguments |= {"x": [x], "selfRef": x}
    with Call(library, name, arguments, layout) as call:
        call.run()
        found = call.read([key])[key]
    assert torch.equal(found, reference(x))


@each_layout
def test_whole_fills(library, shape, strides):
    for name, value, arguments in [
        ("aclnnInplaceZero", 0, {}),
        ("aclnnForeachZeroInplace", 0, {}),
        ("aclnnInplaceOne", 1, {}),
        ("aclnnInplaceFillScalar", -1.5, {"value": -1.5}),
        ("aclnnInplaceFillTensor", -7, {"value": torch.tensor([-7])}),
    ]:
        check(library, shape, strides, name, lambda x, it=value: x.fill_(it), **arguments)


@each_layout
def test_masked_fills(library, shape, strides):
    g = Generator("masked fills")
    for name, value, mask_shape, dtype in [
        ("aclnnInplaceMaskedFillScalar", -1.5, shape, torch.bool),
        ("aclnnInplaceMaskedFillTensor", torch.tensor(-1.5), shape[-1:], torch.uint8),
    ]:
        mask = g.tensor(mask_shape, torch.float32, 0, 1) < 0.2
        mask.view(-1)[-1] = True
        arguments = {"mask": mask.to(dtype), "value": value}
        check(
            library, shape, strides, name, lambda x, it=mask: x.masked_fill_(it, -1.5), **arguments
        )


@each_layout
def test_fills_by_index(library, shape, strides):
    index = torch.tensor([-1, 0])
    for dim in range(len(shape)):
        for name, given in [
            ("aclnnInplaceIndexFill", index),
            ("aclnnInplaceIndexFillTensor", index.tolist()),
        ]:
            arguments = {"dim": dim, "index": given, "value": -1.5}
            check(
                library,
                shape,
                strides,
                name,
                lambda x, it=dim: x.index_fill_(it, index, -1.5),
                **arguments,
            )


@pytest.mark.parametrize("layout", ["expanded", "one element", "windows", "cube"])
def test_fills_of_the_diagonal(library, layout):
    arguments = {"value": -1.5, "wrap": False}
    check(
        library,
        *LAYOUTS[layout],
        "aclnnInplaceFillDiagonal",
        lambda x: x.fill_diagonal_(-1.5),
        **arguments,
    )


def test_windows_of_any_size_are_filled(library):
    shape = 5000, 5000
    arguments = {"selfRef": Out(torch.int8, shape)}
    with Call(library, "aclnnInplaceOne", arguments, with_strides((1, 1), shape)) as call:
        call.run()
        assert call.storages[0].download().tolist() == [FILLER, *[1] * 9999, FILLER]


def refusal(library, name, shape, strides, **arguments):
    layout = with_strides(strides, shape)
    with Call(library, name, arguments, layout) as call, pytest.raises(AclError) as caught:
        call.plan()
    assert caught.value.status == INVALID
    return str(caught.value)


def test_a_fill_in_too_many_pieces_is_refused(library):
    x = Out(torch.int8, (5000, 5000))
    message = refusal(library, "aclnnInplaceZero", x.shape, (2, 3), selfRef=x)
    assert "selfRef overlaps itself in more than 4096 pieces" in message


def test_a_fill_that_also_copies_is_refused(library):
    arguments = {"self": torch.ones(5, 4), "dim": 0, "value": 2, "out": Out(torch.float32, (5, 4))}
    for name, index in ("aclnnIndexFill", torch.tensor([1])), ("aclnnIndexFillTensor", [1]):
        message = refusal(library, name, (5, 4), (0, 1), index=index, **arguments)
        assert "out overlaps itself" in message
