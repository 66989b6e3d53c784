"""What it means to match the CPU."""

from typing import Any

import torch

DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def precision(device: str, dtype: torch.dtype) -> Any:
    """Halves are reached through autocast."""
    halves = dtype.itemsize == 2
    return torch.autocast(device, dtype if halves else None, enabled=halves)


def relative_error(found: torch.Tensor, exact: torch.Tensor) -> float:
    return float((found.cpu().double() - exact).norm() / exact.norm())


def assert_matches(on_npu: torch.Tensor, on_cpu: torch.Tensor, exact: torch.Tensor) -> None:
    """Against a float64 run, the device may err twice as much as the CPU does in the same dtype."""
    assert exact.dtype == torch.float64
    assert on_npu.shape == exact.shape
    ours, theirs = relative_error(on_npu, exact), relative_error(on_cpu, exact)
    print(f"relative error: npu {ours:.2e}, cpu {theirs:.2e}")
    assert ours <= 2 * theirs
