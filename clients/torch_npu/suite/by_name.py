"""The calls that torch_npu sends as graph operators, by their type names."""

import torch
import torch_npu
from torch.nn import functional
from torch.testing import assert_close


def test_moves() -> None:
    x = torch.randn(2, 4, 6, 5)
    device = x.to("npu")
    assert_close(torch_npu.npu_transpose(device, (2, 0, 1, 3)).cpu(), x.permute(2, 0, 1, 3))
    assert_close(torch_npu.npu_slice(device, [0, 1, 2, 0], [2, 2, 3, 5]).cpu(), x[:, 1:3, 2:5])
    assert_close(torch_npu.npu_broadcast(device[0, 0, 0], [4, 5]).cpu(), x[0, 0, 0].expand(4, 5))
    padded = functional.pad(x[0, 0], (0, 1, 1, 2))
    assert_close(torch_npu.npu_pad(device[0, 0], [1, 2, 0, 1]).cpu(), padded)


def test_swish_and_batched_product() -> None:
    x = torch.randn(2, 4, 6, 5)
    device = x.to("npu")
    assert_close(torch_npu.npu_silu(device).cpu(), functional.silu(x))
    assert_close(torch_npu.npu_bmmV2(device, device.mT, []).cpu(), x @ x.mT)


def test_convolution_and_its_gradients() -> None:
    inputs = [torch.randn(it, requires_grad=True) for it in ((2, 4, 6, 5), (3, 4, 3, 3), (3,))]
    options = (2, 1), (1, 0), (1, 1), 1
    expected = functional.conv2d(inputs[0], inputs[1], inputs[2], *options)
    outer = torch.randn_like(expected)
    x, weight, bias = (it.detach().to("npu") for it in inputs)
    assert_close(torch_npu.npu_conv2d(x, weight, bias, *options).cpu(), expected)
    found = torch.ops.npu.npu_conv2d_backward(x, outer.to("npu"), weight, *options, [True] * 3)
    assert_close([it.cpu() for it in found], list(torch.autograd.grad(expected, inputs, outer)))


def test_convolution_in_three_dimensions() -> None:
    x, weight = torch.randn(1, 2, 4, 4, 4), torch.randn(3, 2, 2, 2, 2)
    options = [2, 2, 2], None, [1, 1, 1], [0, 1, 0]
    found = torch.ops.aten.slow_conv3d_forward(x.to("npu"), weight.to("npu"), *options)
    assert_close(found.cpu(), functional.conv3d(x, weight, padding=(0, 1, 0)))
